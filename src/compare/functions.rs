//! Compares the code that lies outside loops, by function, since callers pay for it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::verdict::by_cycles;
use super::verdict::unchanged::names_another;
use super::{Cause, Verdict};
use crate::cause::{CodeChange, ShapeChange, Shift};
use crate::loops::{Body, Build, FunctionSummary, is_unnamed, source};

/// A body's cycles leave out how its instructions wait for each other, so a smaller change is not believed.
const LEAST_CHANGE: f64 = 0.2;
/// What calling costs, whatever the body.
const CALL_CYCLES: f64 = 4.0;

/// A function that is not the same code in both builds.
#[derive(Clone, Debug, Serialize)]
pub struct FunctionChange {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// It belongs to the standard library.
    pub library: bool,
    pub verdict: Verdict,
    /// Those of its dearest path.
    pub old_cycles: Option<f64>,
    pub new_cycles: Option<f64>,
    pub ratio: Option<f64>,
    pub causes: Vec<Cause>,
}

impl FunctionChange {
    pub fn is_unjudged(&self) -> bool {
        matches!(self.verdict, Verdict::Unknown | Verdict::OnlyOld | Verdict::OnlyNew)
    }
}

/// The changes, dearest first, and how many functions are the same code.
pub fn compare(builds: [&Build; 2], threshold: f64) -> (Vec<FunctionChange>, usize) {
    if builds.iter().any(|build| build.functions.is_empty()) {
        return Default::default();
    }
    let is_one_method = builds[0].method == builds[1].method;
    let mut left: [Vec<&FunctionSummary>; 2] = builds.map(|build| build.functions.iter().collect());
    let named = |each: &FunctionSummary| Some(each.name.clone()).filter(|name| !is_unnamed(name));
    let mut pairs = take_pairs(&mut left, |each| Some((named(each)?, each.digest)));
    pairs.extend(take_pairs(&mut left, |each| {
        Some((named(each)?, each.file.as_deref().map(|file| source::file_name(file).to_string())))
    }));
    pairs.extend(take_pairs(&mut left, named));
    // Renamed or stripped.
    pairs.extend(take_pairs(&mut left, |each| Some(each.digest)));

    let (mut changes, mut same) = (Vec::new(), 0);
    let names = builds.map(|build| build.functions.iter().map(|each| &each.name).collect::<BTreeSet<_>>());
    for [old, new] in pairs {
        // Work moves into and out of a loop that is reshaped, so then the loop's row speaks for the function.
        if old.loops != new.loops {
            continue;
        }
        let (a, b) = (&old.body, &new.body);
        // A callee of the build's own that the other lacks is reported itself, unless it was only renamed.
        let calls_another = |side: usize, ours: &Body, theirs: &Body| {
            let is_kept = |name: &&String| !names[side].contains(name) || names[1 - side].contains(name);
            names_another(&Vec::from_iter(ours.callees.iter().filter(is_kept).cloned()), &theirs.callees)
        };
        if old.digest == new.digest && !calls_another(0, a, b) && !calls_another(1, b, a) {
            same += usize::from(new.loops.is_none());
        } else if new.loops.is_none() || is_one_method && a != b {
            changes.push(judge(new, [a, b], is_one_method, threshold.max(LEAST_CHANGE)));
        }
    }
    for (side, left) in left.iter().enumerate() {
        // A stripped file does not show the functions that lack unwind entries.
        let is_stripped = builds[1 - side].functions.iter().any(|each| is_unnamed(&each.name));
        let lone =
            left.iter().filter(|each| each.loops.is_none() && (is_unnamed(&each.name) || !is_stripped));
        changes.extend(lone.map(|each| alone(each, side)));
    }
    let loss = |change: &FunctionChange| change.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    changes.sort_by(|a, b| {
        (a.library, a.verdict).cmp(&(b.library, b.verdict)).then(loss(b).total_cmp(&loss(a)))
    });
    (changes, same)
}

/// Pairs those with equal keys, in order, and leaves the rest.
fn take_pairs<'a, K: Ord>(
    left: &mut [Vec<&'a FunctionSummary>; 2],
    key: impl Fn(&FunctionSummary) -> Option<K>,
) -> Vec<[&'a FunctionSummary; 2]> {
    let mut groups: BTreeMap<K, [Vec<&FunctionSummary>; 2]> = BTreeMap::new();
    for (side, left) in left.iter_mut().enumerate() {
        left.retain(|&each| key(each).map(|key| groups.entry(key).or_default()[side].push(each)).is_none());
    }
    let mut pairs = Vec::new();
    for group in groups.into_values() {
        let count = group[0].len().min(group[1].len());
        pairs.extend((0..count).map(|at| [group[0][at], group[1][at]]));
        left.iter_mut().zip(&group).for_each(|(left, group)| left.extend(&group[count..]));
    }
    pairs
}

fn change_of(function: &FunctionSummary, verdict: Verdict, cause: Cause) -> FunctionChange {
    let FunctionSummary { name, file, line, precompiled, .. } = function.clone();
    let library = precompiled || source::is_library_code(file.as_deref(), &name);
    FunctionChange {
        function: name,
        file,
        line,
        library,
        verdict,
        old_cycles: None,
        new_cycles: None,
        ratio: None,
        causes: vec![cause],
    }
}

fn alone(function: &FunctionSummary, side: usize) -> FunctionChange {
    change_of(
        function,
        [Verdict::OnlyOld, Verdict::OnlyNew][side],
        ShapeChange::LoneFunction { is_new: side == 1 }.into(),
    )
}

fn judge(
    function: &FunctionSummary,
    [old, new]: [&Body; 2],
    is_one_method: bool,
    threshold: f64,
) -> FunctionChange {
    if !is_one_method {
        return change_of(function, Verdict::Unknown, ShapeChange::OlderBaseline.into());
    }
    let of = |old: f64, new: f64| by_cycles(CALL_CYCLES + old, CALL_CYCLES + new, threshold);
    let only_in =
        |a: &[String], b: &[String]| a.iter().filter(|each| !b.contains(each)).cloned().collect::<Vec<_>>();
    let [lost, gained] = [only_in(&old.left_out, &new.left_out), only_in(&new.left_out, &old.left_out)];
    let verdict = match (of(old.cycles.0, new.cycles.0), of(old.cycles.1, new.cycles.1)) {
        (Verdict::Same | Verdict::Degraded, Verdict::Degraded) if lost.is_empty() => Verdict::Degraded,
        (Verdict::Degraded, _) | (_, Verdict::Degraded) => Verdict::Unknown,
        _ if !gained.is_empty() => Verdict::Unknown,
        (_, dearest) => dearest,
    };
    let [dropped, added] = [only_in(&old.callees, &new.callees), only_in(&new.callees, &old.callees)];
    let instructions = Shift::of(old.instructions, new.instructions);
    let cause = match (&dropped[..], &added[..]) {
        (_, [_, ..]) => CodeChange::FunctionCalls { is_new: true, callees: added, instructions },
        ([_, ..], _) => CodeChange::FunctionCalls { is_new: false, callees: dropped, instructions },
        _ if verdict == Verdict::Unknown
            || verdict == Verdict::Degraded && new.instructions < old.instructions =>
        {
            let [cheapest, dearest] =
                [Shift::of(old.cycles.0, new.cycles.0), Shift::of(old.cycles.1, new.cycles.1)];
            CodeChange::FunctionPaths { cheapest, dearest }
        }
        _ if instructions.is_none() && !new.callees.is_empty() => {
            CodeChange::FunctionCallees(new.callees.clone())
        }
        _ => CodeChange::FunctionInstructions(instructions),
    };
    let is_whole = old.left_out.is_empty() && new.left_out.is_empty();
    FunctionChange {
        old_cycles: Some(old.cycles.1),
        new_cycles: Some(new.cycles.1),
        ratio: Some(new.cycles.1 / old.cycles.1).filter(|ratio| is_whole && ratio.is_normal()),
        ..change_of(function, verdict, cause.into())
    }
}
