//! Runs compilers, linkers and users' programs. Knows nothing of analysis.

mod alias;
mod assemble;
mod compile;
pub mod flags;
mod guardian;
pub mod interrupt;
mod line;
mod link;
mod outputs;
pub mod process;
mod rust;
mod scratch;
mod workload;

pub use assemble::assemble;
pub use compile::{Recipe, as_operand};
pub use flags::{Flag, Language};
pub use line::{CompileLine, Family};
pub use link::Linkable;
pub use scratch::Scratch;
pub use workload::Workload;
