//! For one compiler: its passes, how to build without each, and the code around one.

pub mod gcc;
pub mod llvm;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::cause::CauseKind;
use crate::toolchain::{CompileLine, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Frontend,
    Opt,
    Codegen,
}

/// One way to build without a pass, or without a part of it.
#[derive(Clone, Debug)]
pub struct Switch {
    /// `None` for a flag that is not known to stand for one.
    pub pass: Option<String>,
    pub stage: Stage,
    /// What a user would add to the line.
    pub flags: Vec<String>,
    /// The kinds of cause that the pass is known to bring about, or to prevent. `None` if it seldom matters.
    pub causes: Option<&'static [CauseKind]>,
}

/// A function's code before and after one run of a pass.
pub struct Run {
    pub before: String,
    pub after: String,
}

pub trait Switchboard {
    /// The likeliest first. Some may be unknown to this version, which then refuses them.
    fn switches(&self) -> Result<Vec<Switch>>;
    /// Each run of `pass` on the functions of `source` that have these names.
    fn runs(&self, pass: &str, source: &Path, functions: &[String]) -> Result<Vec<Run>>;
}

/// `line` is a unit's whole line.
pub fn of(line: &CompileLine, is_optimized_at_link: bool) -> Result<Box<dyn Switchboard>> {
    let line = line.clone();
    Ok(match line.family()? {
        Family::Gcc => Box::new(gcc::Gcc { line }),
        family => Box::new(llvm::Llvm { line, family, is_optimized_at_link }),
    })
}
