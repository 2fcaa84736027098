//! For one compiler: its passes, how to build without each, and the code around one.

pub mod gcc;
pub mod gcc_dump;
pub mod llvm;
pub mod llvm_dump;
mod switch;

use anyhow::Result;

pub use switch::{Dump, Edit, Focus, Stage, Switch, Switchboard};

use crate::toolchain::{CompileLine, Family};

/// `line` is a unit's whole line.
pub fn of(line: &CompileLine, is_optimized_at_link: bool) -> Result<Box<dyn Switchboard>> {
    let line = line.clone();
    Ok(match line.family()? {
        Family::Gcc => Box::new(gcc::Gcc { line }),
        family => Box::new(llvm::Llvm { line, family, is_optimized_at_link }),
    })
}
