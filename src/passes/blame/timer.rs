//! Times a trial against the old side.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::bench::{self, Contender, LoopTime, Outcome, TimeChange};
use crate::project::Project;
use crate::toolchain::{Workload, progress};

#[derive(Clone)]
pub struct TrialTiming {
    pub workload: Workload,
    /// For each trial.
    pub budget: Duration,
}

/// Whose time counts.
#[derive(Clone, Default, Serialize)]
pub struct TimedPart {
    /// `None` for the whole program.
    pub function: Option<String>,
    /// The line of one loop in the function.
    pub line: Option<u32>,
}

/// A build's time over the old side's.
#[derive(Clone, Serialize)]
pub struct TrialTime {
    #[serde(flatten)]
    pub part: TimedPart,
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
    pub program_ratio: f64,
    pub over_layouts: bool,
}

pub struct Timer {
    pub(super) timing: TrialTiming,
    pub(super) part: TimedPart,
    pub(super) layouts: bool,
    /// The new program's time over the old one's.
    pub(super) program_ratio: f64,
}

impl TimedPart {
    /// Its times in an outcome, unless it is the whole program.
    pub(super) fn change<'a>(&self, outcome: &'a Outcome) -> Option<&'a TimeChange> {
        let name = self.function.as_ref()?;
        match self.line {
            Some(line) => {
                let is_it =
                    |time: &&LoopTime| time.source.function == *name && time.source.line == Some(line);
                outcome.loops.iter().find(is_it).map(|time| &time.change)
            }
            None => outcome.functions.iter().find(|own| own.name == *name).map(|own| &own.change),
        }
    }
}

impl Timer {
    pub(super) fn time(&self, projects: [Arc<Project>; 2]) -> Result<TrialTime> {
        let options = bench::Options {
            budget: self.timing.budget,
            layouts: self.layouts,
            // A trial only has to be told from the two sides, which lets its timing end early.
            threshold: (self.program_ratio.cbrt() - 1.0).max(0.01),
            sampling: self.part.function.is_some(),
            ..Default::default()
        };
        let outcome = race(projects, &self.timing.workload, &options)?;
        let (ratio, interval) = match &self.part.function {
            None => (outcome.ratio, outcome.interval),
            Some(name) => (self.part.change(&outcome))
                .and_then(|own| Some((own.ratio.filter(|ratio| *ratio > 0.0)?, own.interval)))
                .with_context(|| match self.part.line {
                    Some(line) => format!("the loop at line {line} of {name} had no time of its own"),
                    None => format!("no time was sampled in {name}"),
                })?,
        };
        let over_layouts = outcome.over_layouts.is_some();
        Ok(TrialTime { part: self.part.clone(), ratio, interval, program_ratio: outcome.ratio, over_layouts })
    }
}

pub(super) fn race(
    [old, new]: [Arc<Project>; 2],
    workload: &Workload,
    options: &bench::Options,
) -> Result<Outcome> {
    let _shown = progress::waiting("timing a trial".into());
    let contenders = [Contender::built("the old build", old)?, Contender::built("the changed build", new)?];
    let mut outcome = bench::compare(&contenders, workload, options, &|_| {})?;
    bench::loops::add(&mut outcome, &contenders)?;
    Ok(outcome)
}
