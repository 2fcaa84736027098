//! Chooses the loop, and the yardstick by which trials are judged.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Serialize;

use super::hotspot::{Hotspot, Scope};
use super::request::Request;
use super::timer::{TimedPart, Timer, TrialTiming, race};
use super::trial::Trial;
use crate::bench::{self, FunctionTime, Outcome, TimeChange};
use crate::compare::{self, Verdict};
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
pub struct Scene {
    pub sides: [Trial; 2],
    pub options: native::Options,
    pub hotspot: Option<Hotspot>,
    /// Or why there is nothing to blame.
    pub measure: Result<Measure, String>,
}

pub fn find(request: &Request) -> Result<Scene> {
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
        functions: true,
        ignore_placement: true,
        ..Default::default()
    };
    let mut sides = read(&options)?;
    let mut hotspot = choose(request, &sides, None)?;
    let mut measure = yardstick(hotspot.as_ref(), &sides);
    // Nearly every trial moves the loop by chance, so its address counts only if nothing else may be slower.
    let may_be_slower = |hotspot: &Hotspot| !matches!(hotspot.verdict, Verdict::Same | Verdict::Improved);
    if !(matches!(measure, Ok(Measure::Cost { .. } | Measure::Code))
        && hotspot.as_ref().is_some_and(may_be_slower))
    {
        let in_place = native::Options { ignore_placement: false, ..options.clone() };
        let placed = read(&in_place)?;
        let moved = choose(request, &placed, None)?;
        let by_place = yardstick(moved.as_ref(), &placed);
        if measure.is_err() || matches!(by_place, Ok(Measure::Cost { .. })) {
            (options, hotspot, measure, sides) = (in_place, moved, by_place, placed);
        }
    }
    if request.location.is_none() && hotspot.as_ref().is_some_and(|found| found.verdict == Verdict::Improved)
    {
        measure =
            Err("No loop is slower by the model, and this one is faster. If its speed depends on data, \
                       give --bench;\nto learn what changed its code, name it with --loop."
                .into());
    }
    let mut scene = Scene { sides, options, hotspot, measure };
    if let Some((timing, outcome)) = request.timing.as_ref().zip(outcome) {
        time(request, timing, outcome, &mut scene)?;
    }
    Ok(scene)
}

fn yardstick(hotspot: Option<&Hotspot>, [old, new]: &[Trial; 2]) -> Result<Measure, String> {
    match hotspot {
        None => Err("No loop differs between the two builds.".into()),
        Some(Hotspot { verdict: Verdict::Degraded, ratio: Some(ratio), .. }) => {
            Ok(Measure::Cost { ratio: *ratio })
        }
        Some(hotspot) if hotspot.mnemonics(old) != hotspot.mnemonics(new) => Ok(Measure::Code),
        Some(hotspot) if hotspot.cache_lines(&old.build) < hotspot.cache_lines(&new.build) => {
            Ok(Measure::Placement)
        }
        Some(_) => {
            Err("The loop has the same instructions in both builds, and is no slower by the model.".into())
        }
    }
}

/// A loop; or a function, if that is asked for or is what got slower. `preferred` is a function that lost time.
fn choose(request: &Request, sides: &[Trial; 2], preferred: Option<&str>) -> Result<Option<Hotspot>> {
    let comparison = compare::compare(&sides[0].build, &sides[1].build, &compare::Options::default());
    if let Some(name) = request.function {
        let hotspot = Hotspot::of_function(&comparison, sides, name);
        return hotspot.map(Some).with_context(|| format!("{name} is not compiled from the sources"));
    }
    let found = Hotspot::choose(&comparison, request.location, request.filter, preferred)?;
    let is_enough =
        |found: &Hotspot| preferred.map_or(found.verdict == Verdict::Degraded, |name| found.function == name);
    if request.location.is_some() || found.as_ref().is_some_and(is_enough) {
        return Ok(found);
    }
    let worst = comparison.own_functions().find(|change| {
        request.filter.keeps_named(&change.function, change.file.as_deref())
            && preferred.map_or(
                change.verdict == Verdict::Degraded || found.is_none() && request.filter.chooses(),
                |name| {
                    change.function == name && !matches!(change.verdict, Verdict::OnlyOld | Verdict::OnlyNew)
                },
            )
    });
    Ok(worst.and_then(|change| Hotspot::of_function(&comparison, sides, &change.function)).or(found))
}

/// Lets the clock overrule the model.
fn time(request: &Request, timing: &TrialTiming, outcome: &Outcome, scene: &mut Scene) -> Result<()> {
    let is_slower = |function: &&FunctionTime| function.change.verdict == bench::Verdict::Slower;
    let mut slower: Vec<_> = outcome.functions.iter().filter(is_slower).collect();
    slower.sort_by(|a, b| b.change.seconds_lost().total_cmp(&a.change.seconds_lost()));
    // Of a loop's copies, the one that lost the time.
    for function in slower {
        let copy = choose(request, &scene.sides, Some(&function.name))?;
        if copy.as_ref().is_some_and(|copy| copy.function == function.name) {
            scene.hotspot = copy;
            break;
        }
    }
    let Some(hotspot) = &scene.hotspot else { return Ok(()) };
    // A function's own time leaves out the calls that it makes.
    let in_function = |side: &Trial| {
        let mut loops = side.build.loops.iter().filter(|found| found.function == hotspot.function);
        match hotspot.scope {
            Scope::Loop => loops.any(|found| !found.traits.calls.is_empty()),
            Scope::Function => side.machine_code(&hotspot.function).makes_calls,
        }
    };
    let is_alone =
        !scene.sides.iter().any(in_function) && hotspot.sides().all(|side| side.function == hotspot.function);
    let function = TimedPart { function: Some(hotspot.function.clone()), line: None };
    let own_loop = TimedPart { line: Some(hotspot.line), ..function.clone() };
    let slower =
        |part: &TimedPart| part.change(outcome).filter(|change| change.verdict == bench::Verdict::Slower);
    // A cure shows best in the part that lost most for its size, and hardly in a whole of which it is little.
    let stands_out =
        |change: &TimeChange| change.ratio.is_some_and(|ratio| ratio.ln() > 2.0 * outcome.ratio.ln());
    let part = if outcome.ratio < LARGE_LOSS && slower(&own_loop).is_some_and(stands_out) {
        own_loop
    } else if is_alone
        || slower(&function).is_some_and(|own| own.seconds_lost() < outcome.sampled_loss() * 2.0 / 3.0)
    {
        function
    } else {
        TimedPart::default()
    };
    let (part, verdict, ratio) = match part.change(outcome).and_then(|own| Some((own.verdict, own.ratio?))) {
        Some((verdict, ratio)) => (part, verdict, ratio),
        None => (TimedPart::default(), outcome.verdict, outcome.ratio),
    };
    scene.measure = match verdict {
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
