//! What every compiler's switchboard offers.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::cause::CauseKind;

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

/// The code to look for in a compiler's dumps.
pub struct Focus {
    /// The function that has it in the end, and then those in which a pass may meet it before inlining.
    pub functions: Vec<String>,
    /// The name of its source file, without folders.
    pub file: String,
    pub lines: RangeInclusive<u32>,
    pub is_loop: bool,
}

/// The code before and after one run of a pass.
pub struct Edit {
    pub before: String,
    pub after: String,
}

/// The code after one pass.
pub struct Dump {
    pub pass: String,
    pub stage: Stage,
    pub code: String,
    /// What each of its statements does, without the names of values.
    pub operations: Vec<String>,
}

pub trait Switchboard {
    /// The likeliest first. Some may be unknown to this version, which then refuses them.
    fn switches(&self) -> Result<Vec<Switch>>;
    /// What each run of `pass` does to the code.
    fn edits(&self, pass: &str, source: &Path, focus: &Focus) -> Result<Vec<Edit>>;
    /// The code after each pass, in order.
    fn dumps(&self, source: &Path, focus: &Focus) -> Result<Vec<Dump>>;
}
