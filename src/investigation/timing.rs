//! Times two sides, and gives the time to their functions and loops.

use std::cell::Cell;
use std::io::{IsTerminal, Write};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Side, descriptions};
use crate::bench::{self, Outcome, Progress};
use crate::toolchain::Workload;

const SECONDS_A_LOG_LINE: f64 = 10.0;

/// With `calls`, one more run of each side is counted.
pub fn measure(
    sides: &[Side; 2],
    workload: &Workload,
    options: &bench::Options,
    calls: bool,
) -> Result<Outcome> {
    let contenders = sides.each_ref().map(Side::contender);
    // It is drawn only between runs, so that it takes no time from them.
    let style = ProgressStyle::with_template("{bar:40} {percent}% of the budget, {msg}")?;
    let bar = ProgressBar::new(options.budget.as_millis() as u64).with_style(style);
    bar.set_message("warming up");
    let logged = Cell::new(0.0);
    let outcome = bench::compare(&contenders, workload, options, &|Progress { seconds, pairs }| {
        bar.set_position((seconds * 1000.0) as u64);
        bar.set_message(format!("pairs: {pairs}"));
        if !std::io::stderr().is_terminal() && seconds >= logged.get() + SECONDS_A_LOG_LINE {
            logged.set(seconds);
            let _ = writeln!(std::io::stderr(), "progress: timing, {} ({seconds:.0} s)", bar.message());
        }
    });
    bar.finish_and_clear();
    let mut outcome = outcome?;
    if calls && let Err(error) = bench::calls::add(&mut outcome, &contenders, workload) {
        outcome.notes.push(format!("No counts: {error:#}."));
    }
    if let Err(error) = bench::loops::add(&mut outcome, &contenders) {
        outcome.notes.push(format!("No times by loop: {error:#}."));
    }
    outcome.notes.extend(descriptions(sides));
    Ok(outcome)
}
