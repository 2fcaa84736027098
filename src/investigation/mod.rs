//! The order of the steps of each command.

pub mod comparing;
mod findings;
mod sides;
pub mod timing;
pub mod weighing;
pub mod why;

pub use findings::Finding;
pub use sides::{Provenance, Side, SidePlan, blaming, descriptions, prepare};
pub use why::Why;
