//! The reports of a comparison.
//!
//! Functions that take several comparisons get one for each CPU model, of the same two builds.

mod by_cpu;
mod data;
mod detail;
mod functions;
mod headline;
mod loopdiff;
mod overview;
mod plot;
mod rows;
mod sarif;
mod weighed;

pub use data::{csv, json};
pub use detail::one_loop;
pub use headline::caveats;
pub use loopdiff::loopdiff;
pub use overview::overview;
pub use rows::place;
pub use sarif::sarif;
pub use weighed::difference;
