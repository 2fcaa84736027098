//! Experiments on a compiler's flags, stages and passes.

pub mod ablate;
pub mod blame;
mod blocks;
mod digest;
mod hints;
mod ir;
mod module;
mod opt;
mod pipeline;
mod slice;
mod switchboard;
mod tools;
pub mod trace;
mod version;

pub use ir::diff;
pub use module::Module;
pub use opt::Opt;
pub use tools::Tools;
