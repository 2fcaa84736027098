//! Times a trial against the old side.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::bench::{self, Outcome, Subject};
use crate::project::Project;
use crate::toolchain::{Workload, progress};

#[derive(Clone)]
pub struct Timing {
    pub workload: Workload,
    /// For each trial.
    pub budget: Duration,
}

/// A build's time over the old side's.
#[derive(Clone, Serialize)]
pub struct Timed {
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
    /// Whose time it is. `None` for the whole program's.
    pub function: Option<String>,
    pub over_layouts: bool,
}

pub struct Timer {
    pub(super) timing: Timing,
    pub(super) function: Option<String>,
    pub(super) layouts: bool,
    /// The new side's time over the old one's.
    pub(super) ratio: f64,
}

impl Timer {
    pub(super) fn time(&self, projects: [Arc<Project>; 2]) -> Result<Timed> {
        // A trial only has to be told from the two sides, which lets its timing end early.
        let threshold = (self.ratio.cbrt() - 1.0).max(0.01);
        let sampling = self.function.is_some();
        let options = bench::Options {
            budget: self.timing.budget,
            layouts: self.layouts,
            threshold,
            sampling,
            ..Default::default()
        };
        let outcome = race(projects, &self.timing.workload, &options)?;
        let over_layouts = outcome.over_layouts.is_some();
        let Some(name) = &self.function else {
            return Ok(Timed {
                ratio: outcome.ratio,
                interval: outcome.interval,
                function: None,
                over_layouts,
            });
        };
        let own = outcome.functions.iter().find(|function| function.name == *name).map(|own| &own.change);
        let (ratio, interval) = own
            .and_then(|own| Some((own.ratio.filter(|ratio| *ratio > 0.0)?, own.interval)))
            .with_context(|| format!("no time was sampled in {name}"))?;
        Ok(Timed { ratio, interval, function: Some(name.clone()), over_layouts })
    }
}

pub(super) fn race(
    [old, new]: [Arc<Project>; 2],
    workload: &Workload,
    options: &bench::Options,
) -> Result<Outcome> {
    let _shown = progress::waiting("timing a trial".into());
    let subjects = [Subject::built("the old build", old)?, Subject::built("the changed build", new)?];
    bench::compare(&subjects, workload, options, &|_| {})
}
