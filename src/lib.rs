//! cyclediff: which loops got slower, whether it matters, and why.
//!
//! `docs/architecture.md` shows how data flows between the modules below. This is a library only so that
//! the fuzz targets can link it: it offers no API.

mod bench;
mod binary;
mod calibrate;
mod cause;
mod cli;
mod compare;
mod count;
mod cpu;
mod flow;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod inputs;
mod investigation;
mod isa;
mod loops;
mod native;
mod passes;
mod profile;
mod project;
mod report;
mod schema;
mod simulate;
#[cfg(test)]
mod testing;
mod text;
mod ti;
mod toolchain;
mod weigh;

pub use cli::run;
