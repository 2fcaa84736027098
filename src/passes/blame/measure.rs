//! Chooses the loop, and the yardstick by which trials are judged.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Request;
use super::judge::Trial;
use super::target::Target;
use crate::bench::{self, Outcome, Subject};
use crate::compare::{self, Verdict};
use crate::loops::Build;
use crate::native;
use crate::project::Sources;
use crate::toolchain::Workload;
use crate::toolchain::progress;

/// The two sides set the scale for every trial, so they get this many times a trial's budget.
const SIDES_BUDGET: u32 = 4;

#[derive(Clone)]
pub struct Timing {
    pub workload: Workload,
    /// For each trial.
    pub budget: Duration,
}

/// Ratios are the new side's over the old one's.
#[derive(Serialize)]
#[serde(tag = "judged_by", rename_all = "snake_case")]
pub enum Measure<'a> {
    /// The static model's cycles an iteration.
    Cost { ratio: f64 },
    /// The model sees no slowdown, so trials are told apart by the loop's instructions.
    Code,
    /// Nor do its instructions differ, so trials are told apart by the cache lines that it spans.
    Placement,
    Time {
        #[serde(skip)]
        timer: Timer<'a>,
        ratio: f64,
    },
}

pub struct Timer<'a> {
    timing: &'a Timing,
    /// Whose time counts. `None` for the whole program's.
    function: Option<String>,
}

/// The two sides, and what they show.
pub struct Finding<'a> {
    pub sides: [Trial; 2],
    pub options: native::Options,
    pub target: Option<Target>,
    /// Or why there is nothing to blame.
    pub measure: Result<Measure<'a>, String>,
}

pub fn find<'a>(request: &'a Request) -> Result<Finding<'a>> {
    let shown = progress::waiting("building both sides".into());
    let mut options = native::Options {
        cpu: request.cpu.clone(),
        bodies: true,
        ignore_placement: true,
        ..Default::default()
    };
    let side = |at: usize| {
        let recipe = Sources::new(request.lines[at].clone(), request.sources.into());
        Trial::new(|_| Ok(recipe), &options, request.timing.is_some())
    };
    let (old, new) = rayon::join(|| side(0), || side(1));
    let mut sides = [old?, new?];
    let mut target = choose(request, builds(&sides), None)?;
    let mut measure = yardstick(target.as_ref(), builds(&sides));
    // Nearly every trial moves the loop by chance, so its address counts only if nothing else may be slower.
    let may_be_slower = |target: &Target| !matches!(target.verdict, Verdict::Same | Verdict::Improved);
    if !(matches!(measure, Ok(Measure::Cost { .. } | Measure::Code))
        && target.as_ref().is_some_and(may_be_slower))
    {
        let in_place = native::Options { ignore_placement: false, ..options.clone() };
        let placed = [sides[0].read(&in_place)?, sides[1].read(&in_place)?];
        let moved = choose(request, placed.each_ref(), None)?;
        let by_place = yardstick(moved.as_ref(), placed.each_ref());
        if measure.is_err() || matches!(by_place, Ok(Measure::Cost { .. })) {
            (options, target, measure) = (in_place, moved, by_place);
            [sides[0].build, sides[1].build] = placed;
        }
    }
    if request.location.is_none() && target.as_ref().is_some_and(|found| found.verdict == Verdict::Improved) {
        measure =
            Err("No loop is slower by the model, and this one is faster. If its speed depends on data, \
                       give --bench;\nto learn what changed its code, name it with --loop."
                .into());
    }
    drop(shown);
    let mut finding = Finding { sides, options, target, measure };
    if let Some(timing) = &request.timing {
        time(request, timing, &mut finding)?;
    }
    Ok(finding)
}

fn builds(sides: &[Trial; 2]) -> [&Build; 2] {
    sides.each_ref().map(|side| &side.build)
}

fn yardstick(target: Option<&Target>, [old, new]: [&Build; 2]) -> Result<Measure<'static>, String> {
    match target {
        None => Err("No loop differs between the two builds.".into()),
        Some(Target { verdict: Verdict::Degraded, ratio: Some(ratio), .. }) => {
            Ok(Measure::Cost { ratio: *ratio })
        }
        Some(target) if target.mnemonics(old) != target.mnemonics(new) => Ok(Measure::Code),
        Some(target) if target.cache_lines(old) < target.cache_lines(new) => Ok(Measure::Placement),
        Some(_) => {
            Err("The loop has the same instructions in both builds, and is no slower by the model.".into())
        }
    }
}

fn choose(request: &Request, [old, new]: [&Build; 2], function: Option<&str>) -> Result<Option<Target>> {
    Target::choose(&compare::compare(old, new, &compare::Options::default()), request.location, function)
}

/// Lets the clock overrule the model.
fn time<'a>(request: &Request, timing: &'a Timing, finding: &mut Finding<'a>) -> Result<()> {
    let outcome = race(finding.sides.each_ref(), &timing.workload, timing.budget * SIDES_BUDGET)?;
    let slower =
        outcome.functions.iter().filter(|function| function.change.verdict == bench::Verdict::Slower);
    let worst = slower.max_by(|a, b| a.change.seconds_lost().total_cmp(&b.change.seconds_lost()));
    finding.target = choose(request, builds(&finding.sides), worst.map(|function| function.name.as_str()))?;
    let Some(target) = &finding.target else { return Ok(()) };
    // A function's own time leaves out the calls that it makes.
    let in_function = |side: &Trial| {
        side.build
            .loops
            .iter()
            .any(|found| found.function == target.function && !found.traits.calls.is_empty())
    };
    let is_alone =
        !finding.sides.iter().any(in_function) && target.sides().all(|side| side.function == target.function);
    let own = outcome.functions.iter().find(|function| function.name == target.function && is_alone);
    let (function, verdict, ratio) = match own.and_then(|own| Some((own, own.change.ratio?))) {
        Some((own, ratio)) => (Some(own.name.clone()), own.change.verdict, ratio),
        None => (None, outcome.verdict, outcome.ratio),
    };
    finding.measure = match verdict {
        bench::Verdict::Slower => Ok(Measure::Time { timer: Timer { timing, function }, ratio }),
        bench::Verdict::Inconclusive => {
            Err(format!("The timing is inconclusive (new over old: {ratio:.2}); give a larger --budget."))
        }
        _ => Err(format!("By the clock, the new build is no slower here (new over old: {ratio:.2}).")),
    };
    Ok(())
}

impl Timer<'_> {
    /// The second trial's time over the first one's.
    pub fn ratio(&self, trials: [&Trial; 2]) -> Result<f64> {
        let outcome = race(trials, &self.timing.workload, self.timing.budget)?;
        let Some(name) = &self.function else { return Ok(outcome.ratio) };
        let own = outcome.functions.iter().find(|function| function.name == *name);
        own.and_then(|own| own.change.ratio).with_context(|| format!("no time was sampled in {name}"))
    }
}

fn race([old, new]: [&Trial; 2], workload: &Workload, budget: Duration) -> Result<Outcome> {
    let _shown = progress::waiting("timing".into());
    let subject = |name, trial: &Trial| {
        anyhow::Ok(Subject::fixed(name, trial.program.as_ref().context("no program was linked")?.program()?))
    };
    let subjects = [subject("the old build", old)?, subject("the changed build", new)?];
    bench::compare(&subjects, workload, &bench::Options { budget, ..Default::default() }, &|_| {})
}
