//! Chooses the loop, and the yardstick by which trials are judged.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::Request;
use super::target::Target;
use super::timer::{Part, Timer, Timing, race};
use super::trials::Trial;
use crate::bench::{self, Change, Function, Outcome};
use crate::compare::{self, Verdict};
use crate::loops::Build;
use crate::native;

/// The two sides set the scale for every trial, so they get this many times a trial's budget.
const SIDES_BUDGET: u32 = 4;

/// A trial with time for fewer is timed only as built, since it would get no interval over layouts.
const PAIRS_FOR_LAYOUTS: f64 = 24.0;

/// From this ratio on, the program's time is as clear as a loop's, and does not depend on how loops pair.
const LARGE_LOSS: f64 = 1.3;

/// Ratios are the new side's over the old one's.
#[derive(Serialize)]
#[serde(tag = "judged_by", rename_all = "snake_case")]
pub enum Measure {
    /// The static model's cycles an iteration.
    Cost { ratio: f64 },
    /// The model sees no slowdown, so trials are told apart by the loop's instructions.
    Code,
    /// Nor do its instructions differ, so trials are told apart by the cache lines that it spans.
    Placement,
    Time {
        #[serde(skip)]
        timer: Timer,
        ratio: f64,
    },
}

/// The two sides, and what they show.
pub struct Finding {
    pub sides: [Trial; 2],
    pub options: native::Options,
    pub target: Option<Target>,
    /// Or why there is nothing to blame.
    pub measure: Result<Measure, String>,
}

pub fn find(request: &Request) -> Result<Finding> {
    let raced = request.timing.as_ref().filter(|_| request.times.is_none()).map(|timing| {
        let options =
            bench::Options { budget: timing.budget * SIDES_BUDGET, layouts: false, ..Default::default() };
        race(request.projects.clone(), &timing.workload, &options)
    });
    let raced = raced.transpose()?;
    let outcome = request.times.or(raced.as_ref());
    let hot = outcome.filter(|outcome| !outcome.functions.is_empty() && raced.is_none());
    let hot: Option<BTreeSet<_>> =
        hot.map(|outcome| outcome.functions.iter().map(|function| function.name.clone()).collect());
    let read = |options: &native::Options| -> Result<[Trial; 2]> {
        let [old, new] = request.projects.clone().map(|project| Trial::read(project, options, hot.as_ref()));
        Ok([old?, new?])
    };
    let mut options = native::Options {
        cpu: request.cpu.clone(),
        bodies: true,
        ignore_placement: true,
        ..Default::default()
    };
    let mut sides = read(&options)?;
    let mut target = choose(request, builds(&sides), None)?;
    let mut measure = yardstick(target.as_ref(), builds(&sides));
    // Nearly every trial moves the loop by chance, so its address counts only if nothing else may be slower.
    let may_be_slower = |target: &Target| !matches!(target.verdict, Verdict::Same | Verdict::Improved);
    if !(matches!(measure, Ok(Measure::Cost { .. } | Measure::Code))
        && target.as_ref().is_some_and(may_be_slower))
    {
        let in_place = native::Options { ignore_placement: false, ..options.clone() };
        let placed = read(&in_place)?;
        let moved = choose(request, builds(&placed), None)?;
        let by_place = yardstick(moved.as_ref(), builds(&placed));
        if measure.is_err() || matches!(by_place, Ok(Measure::Cost { .. })) {
            (options, target, measure, sides) = (in_place, moved, by_place, placed);
        }
    }
    if request.location.is_none() && target.as_ref().is_some_and(|found| found.verdict == Verdict::Improved) {
        measure =
            Err("No loop is slower by the model, and this one is faster. If its speed depends on data, \
                       give --bench;\nto learn what changed its code, name it with --loop."
                .into());
    }
    let mut finding = Finding { sides, options, target, measure };
    if let Some((timing, outcome)) = request.timing.as_ref().zip(outcome) {
        time(request, timing, outcome, &mut finding)?;
    }
    Ok(finding)
}

fn builds(sides: &[Trial; 2]) -> [&Build; 2] {
    sides.each_ref().map(|side| &side.build)
}

fn yardstick(target: Option<&Target>, [old, new]: [&Build; 2]) -> Result<Measure, String> {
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
    Target::choose(
        &compare::compare(old, new, &compare::Options::default()),
        request.location,
        request.filter,
        function,
    )
}

/// Lets the clock overrule the model.
fn time(request: &Request, timing: &Timing, outcome: &Outcome, finding: &mut Finding) -> Result<()> {
    let is_slower = |function: &&Function| function.change.verdict == bench::Verdict::Slower;
    let mut slower: Vec<_> = outcome.functions.iter().filter(is_slower).collect();
    slower.sort_by(|a, b| b.change.seconds_lost().total_cmp(&a.change.seconds_lost()));
    // Of a loop's copies, the one that lost the time.
    for function in slower {
        let copy = choose(request, builds(&finding.sides), Some(&function.name))?;
        if copy.as_ref().is_some_and(|copy| copy.function == function.name) {
            finding.target = copy;
            break;
        }
    }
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
    let function = Part { function: Some(target.function.clone()), line: None };
    let own_loop = Part { line: Some(target.line), ..function.clone() };
    let slower = |part: &Part| part.change(outcome).filter(|change| change.verdict == bench::Verdict::Slower);
    // A cure shows best in the part that lost most for its size, and hardly in a whole of which it is little.
    let stands_out =
        |change: &Change| change.ratio.is_some_and(|ratio| ratio.ln() > 2.0 * outcome.ratio.ln());
    let part = if outcome.ratio < LARGE_LOSS && slower(&own_loop).is_some_and(stands_out) {
        own_loop
    } else if is_alone
        || slower(&function).is_some_and(|own| own.seconds_lost() < outcome.sampled_loss() * 2.0 / 3.0)
    {
        function
    } else {
        Part::default()
    };
    let (part, verdict, ratio) = match part.change(outcome).and_then(|own| Some((own.verdict, own.ratio?))) {
        Some((verdict, ratio)) => (part, verdict, ratio),
        None => (Part::default(), outcome.verdict, outcome.ratio),
    };
    finding.measure = match verdict {
        bench::Verdict::Slower => {
            let pair_seconds = outcome.seconds / outcome.samples.len() as f64;
            let has_room = timing.budget.as_secs_f64() >= PAIRS_FOR_LAYOUTS * pair_seconds;
            let layouts = outcome.over_layouts.is_some() && has_room;
            Ok(Measure::Time {
                timer: Timer { timing: timing.clone(), part, layouts, program_ratio: outcome.ratio },
                ratio,
            })
        }
        bench::Verdict::Inconclusive => {
            Err(format!("The timing is inconclusive (new over old: {ratio:.2}); give a larger --budget."))
        }
        _ => Err(format!("By the clock, the new build is no slower here (new over old: {ratio:.2}).")),
    };
    Ok(())
}
