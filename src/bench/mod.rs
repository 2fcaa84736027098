//! Times two programs: is one really slower, in which function, or is it placement luck?
//!
//! `experiment` decides what to run and `runner` runs it. All else is worked out from the raw `samples`,
//! so it can be tested on invented ones.

pub mod calls;
mod experiment;
mod functions;
mod hot;
mod layout;
pub mod loops;
mod outcome;
mod outlined;
mod perf;
mod placement;
mod processor;
mod runner;
mod samples;
mod shares;
#[cfg(test)]
mod simulations;
mod statistics;
mod subject;
mod symbols;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub use experiment::Stop;
pub use functions::Function;
pub use layout::{LINE_BYTES, QUARTERS};
pub use outcome::{Outcome, OverLayouts, Ratio};
pub use placement::Moved;
pub use samples::{Both, Counters, Pair};
pub use shares::{Change, Time};
pub use subject::Subject;
pub use verdict::Verdict;

use crate::toolchain::Workload;
use crate::toolchain::process::{self, Finished};

pub const SIDES: [&str; 2] = ["old", "new"];

#[derive(Clone, Debug)]
pub struct Options {
    /// The largest change that still counts as none: 0.02 for 2%.
    pub threshold: f64,
    /// Covers the warm-up, the runs and the links in other layouts.
    pub budget: Duration,
    /// More time, for when the budget gives no verdict.
    pub overtime: Duration,
    pub seed: u64,
    pub sampling: bool,
    /// Whether to link programs in many layouts, where both can be.
    pub layouts: bool,
    /// Whether layouts reorder the hot functions too. Each side must be as its own line built it.
    pub function_order: bool,
}

impl Default for Options {
    fn default() -> Self {
        let seed = rand::random::<u32>().into();
        Options {
            threshold: 0.02,
            budget: Duration::from_secs(30),
            overtime: Duration::ZERO,
            seed,
            sampling: true,
            layouts: true,
            function_order: false,
        }
    }
}

pub struct Progress {
    pub seconds: f64,
    pub pairs: usize,
}

/// Times the old program against the new. A run that fails, or whose output differs, is an error.
///
/// A caller that holds an `interrupt::Deferral` gets the results so far on Ctrl-C. No other child process
/// may run meanwhile.
pub fn compare(
    subjects: &[Subject; 2],
    workload: &Workload,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Outcome> {
    let mut runner = runner::Runner::new(subjects, workload, options, progress)?;
    let record = experiment::conduct(&mut runner, options)?;
    let mut outcome = Outcome::new(record, subjects.each_ref().map(|subject| &*subject.name), options)?;
    outcome.notes.extend(runner.refusal.map(|refusal| format!("No times by function: {refusal}.")));
    outcome
        .notes
        .extend(runner.fixed_order.map(|why| format!("The layouts keep the order of functions: {why}.")));
    let [old, new] = subjects;
    if old.is_in_place() && std::fs::read(&old.program)? == std::fs::read(&new.program)? {
        let note = "The two builds made the same bytes. If they should differ, have each compile afresh: \
                    make does not notice new flags.";
        outcome.notes.push(note.into());
    }
    Ok(outcome)
}

/// Runs a command once, with its threads and children, and gives the self time of each function in user
/// code, largest first. An error if sampling is forbidden.
pub fn profile(command: &mut Command, timeout: Option<Duration>) -> Result<(Finished, Vec<(String, f64)>)> {
    const PERIOD: f64 = 0.00025;
    let (finished, sampled) = perf::sample(PERIOD, || process::run(command, timeout))?;
    let no_program: Arc<Path> = Path::new("").into();
    let mut seconds = BTreeMap::<String, f64>::new();
    for hit in symbols::Namer::default().hits(&sampled.samples, PERIOD, &no_program, &no_program) {
        *seconds.entry(hit.site.function.to_string()).or_default() += hit.seconds;
    }
    let mut seconds: Vec<_> = seconds.into_iter().collect();
    seconds.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok((finished?, seconds))
}
