//! The counts file, and all that is derived from it.
//!
//! `Run` turns a file's blocks into a counted graph for each function. From that graph alone come the
//! statistics, the loops, their paths and the cycles. The binaries, where they are still the ones that
//! ran, add only source lines and the roles of loops.

mod annotate;
mod binaries;
mod cycles;
mod difference;
pub mod file;
mod function;
mod graphs;
mod loops;
mod paths;
mod run;
mod simulated;
mod source;
pub mod statistics;
mod summary;
mod tally;
mod trips;
mod usage;

pub use annotate::{Annotated, ListedEvents, ListedInstruction, Listing, annotate};
pub use binaries::Binaries;
pub use cycles::Estimate;
pub use difference::{Difference, PathChange, shared_names, shared_object_names, why_unsimulated};
pub use function::{ARCHITECTURE, CountedBlock, CountedFunction};
pub use loops::{FunctionPath, LoopRow, PathRow};
pub use run::{Run, Simulation};
pub use source::{Position, Source};
pub use summary::{Heading, Summary};
pub use tally::Tally;
pub use usage::mark_loops;
