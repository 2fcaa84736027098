//! Times two programs: is one really slower, in which function, or is it placement luck?
//!
//! `experiment` decides what to run and `runner` runs it. All else is worked out from the raw `samples`,
//! so it can be tested on invented ones.

pub mod calls;
mod contender;
mod evidence;
mod experiment;
mod functions;
mod hot;
mod layout;
pub mod loops;
mod options;
mod outcome;
mod outlined;
mod perf;
mod placement;
mod places;
mod processor;
mod runner;
mod samples;
mod shares;
#[cfg(test)]
mod simulations;
mod statistics;
mod symbols;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

pub use contender::Contender;
pub use experiment::StopReason;
pub use functions::{Counted, FunctionTime};
pub use layout::{LINE_BYTES, QUARTERS};
pub use options::Options;
pub use outcome::{Outcome, OverLayouts, ProgramTime};
pub use places::{LoopTime, Moved};
pub use runner::Progress;
pub use samples::{Counters, SIDES, TimedPair};
pub use shares::{Time, TimeChange};
pub use verdict::Verdict;

use crate::toolchain::Workload;
use crate::toolchain::process::{self, Finished};

/// Times the old program against the new. A run that fails, or whose output differs, is an error.
///
/// A caller that holds an `interrupt::Deferral` gets the results so far on Ctrl-C. No other child process
/// may run meanwhile.
pub fn compare(
    contenders: &[Contender; 2],
    workload: &Workload,
    options: &Options,
    progress: &dyn Fn(Progress),
) -> Result<Outcome> {
    let mut runner = runner::Runner::new(contenders, workload, options, progress)?;
    let record = experiment::conduct(&mut runner, options)?;
    let mut outcome = Outcome::new(record, contenders.each_ref().map(|contender| &*contender.name), options)?;
    outcome.notes.extend(runner.refusal.map(|refusal| format!("No times by function: {refusal}.")));
    outcome
        .notes
        .extend(runner.fixed_order.map(|why| format!("The layouts keep the order of functions: {why}.")));
    if !cfg!(target_os = "linux") && options.layouts && contenders.iter().all(Contender::is_built) {
        outcome.notes.push("No other layouts were timed: relinking needs Linux.".into());
    }
    let [old, new] = contenders;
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
