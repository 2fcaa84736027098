//! Runs compilers, linkers and users' programs. Knows nothing of analysis.

mod alias;
mod assemble;
pub mod flags;
mod guardian;
pub mod interrupt;
mod line;
mod outputs;
mod paths;
pub mod process;
pub mod progress;
mod scratch;
mod workload;

pub use assemble::assemble;
pub use flags::{Family, Flag, Language};
pub use line::CompileLine;
pub use outputs::remove as without_outputs;
pub use paths::{as_operand, cache_folder, find_on_path, search_path};
pub use scratch::Scratch;
pub use workload::Workload;
