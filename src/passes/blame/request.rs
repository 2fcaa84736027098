//! What is asked of blame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::timer::TrialTiming;
use crate::bench::Outcome;
use crate::compare::{Cause, Filter, Location};
use crate::passes::Opt;
use crate::project::Project;
use crate::toolchain::CompileLine;

pub struct Request<'a> {
    /// The old and the new.
    pub projects: [Arc<Project>; 2],
    /// Their lines, with the time-out.
    pub lines: [CompileLine; 2],
    /// What the user called them.
    pub names: [&'a str; 2],
    pub has_same_sources: bool,
    pub location: Option<&'a Location>,
    /// A function to blame as a whole, in place of a loop.
    pub function: Option<&'a str>,
    pub filter: &'a Filter,
    /// What a run has shown about the loop.
    pub causes: &'a [Cause],
    /// To be used for the compilers of their versions.
    pub opts: Vec<Opt>,
    pub cpu: Option<String>,
    pub timing: Option<TrialTiming>,
    /// The two sides' times, if they have been taken.
    pub times: Option<&'a Outcome>,
    /// No trial starts after it.
    pub deadline: Option<Instant>,
    /// For each run of a tool.
    pub timeout: Duration,
    /// Whether to fill `Compilation::files`.
    pub with_ir: bool,
}
