//! The order of the steps of each command.

mod sides;
pub mod timing;

pub use sides::{Origin, Plan, Side, descriptions, prepare};
