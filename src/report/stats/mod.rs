//! The reports of `stats`: on one run, on two, and on one function.

mod annotated;
mod callgrind;
pub mod csv;
mod difference;
mod paths;
mod summary;
mod tallies;

pub use annotated::annotated;
pub use callgrind::callgrind;
pub use difference::difference;
pub use summary::summary;
pub use tallies::TOP_ROWS;
