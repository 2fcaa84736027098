//! Whether a pair of loops got slower.
//!
//! A verdict must hold for any ordinary input. So `same_work` makes both figures cover the same work, `range`
//! finds the ratios that the data could give, and the verdict is the one that the whole range has.

mod hazards;
pub mod lone;
mod range;
pub mod same_work;
pub mod unchanged;

use super::causes::{PerIteration, decider};
use super::{Cause, LoopRef, Row, Verdict};
use crate::cause::{ShapeChange, Shift};
use crate::loops::{BoundKind, Leeway, Loop, Status};
pub use hazards::BRANCH_CYCLES;
pub use range::Case;

/// Ways with less of their source in common are not the same way.
const LEAST_LIKENESS: f64 = 0.6;

/// Levels a pair, and tells whether it still needs judging: it does not if it is the same code, or if its
/// figures were made in different ways.
pub fn prepare(row: &mut Row, in_same_function: bool, threshold: f64) -> bool {
    let (Some(old), Some(new)) = (&mut row.old, &mut row.new) else { return true };
    let is_one_method = old.build.method == new.build.method;
    if unchanged::is_unchanged(old, new, in_same_function) {
        unchanged::level(old, new, is_one_method);
        row.verdict = by_cycles(old.placement_factor(), new.placement_factor(), threshold);
        row.is_unchanged = true;
        return false;
    }
    if !is_one_method && !are_costed_alike(old, new) {
        (row.verdict, row.has_ratio, row.causes) =
            (Verdict::Unknown, false, vec![ShapeChange::OlderBaseline.into()]);
        return false;
    }
    true
}

/// Every version of the analysis leaves a plain innermost loop to the model alone.
fn are_costed_alike(old: &LoopRef, new: &LoopRef) -> bool {
    let model = |side: &LoopRef| side.build.method?.model;
    let is_plain = |side: &Loop| {
        side.left_out.is_empty()
            && side.traits.calls.is_empty()
            && side.code().is_some_and(|code| code.inner_trips.is_empty())
            && side.bounds.iter().all(|bound| bound.kind != BoundKind::Memory)
    };
    model(old).is_some() && model(old) == model(new) && is_plain(old) && is_plain(new)
}

/// Gives a level pair its verdict and range. Returns what decides, where the data do.
/// `outside` is work that each side does outside its loop, for an iteration.
pub fn judge(row: &mut Row, outside: [Option<Leeway>; 2], threshold: f64) -> Option<Cause> {
    let (old, new) = (row.old.as_deref()?, row.new.as_deref()?);
    let (Some(a), Some(b)) = (PerIteration::of(old), PerIteration::of(new)) else {
        row.verdict = without_estimates(old, new, threshold);
        let sides = [(false, old), (true, new)].into_iter().filter(|_| row.verdict == Verdict::Unknown);
        let (is_new, why) =
            sides.into_iter().find_map(|(is_new, found)| Some((is_new, found.why_unknown.clone()?)))?;
        return Some(ShapeChange::NoFigure { is_new, why }.into());
    };
    if let Some(cause) = other_source(a, b) {
        (row.verdict, row.has_ratio) = (Verdict::Unknown, false);
        return Some(cause);
    }
    let fewer_trips =
        row.old.as_ref().zip(row.new.as_ref()).and_then(|(old, new)| same_work::by_trips(old, new));
    let has_more_trips = a.code.hash == b.code.hash && fewer_trips.is_some_and(|share| share <= 0.5);
    if let Some((old, new)) = a.code.trips.zip(b.code.trips).filter(|(old, new)| has_more_trips && old < new)
    {
        (row.verdict, row.has_ratio) = (Verdict::Unknown, false);
        return Some(ShapeChange::Trips(Shift::of(old, new)?).into());
    }
    let mut hazards = [hazards::of(a, b), hazards::of(b, a)];
    hazards.iter_mut().zip(outside).for_each(|(hazards, outside)| hazards.extend(outside));
    let cases = range::cases([a, b], &hazards);
    let ends = || cases.iter().flat_map(|case| [case.range.0, case.range.1]);
    let (low, high) = (ends().fold(f64::INFINITY, f64::min), ends().fold(0.0, f64::max));
    let of = |ratio: f64| by_cycles(1.0, ratio, threshold);
    let in_place = new.placement_factor() / old.placement_factor();
    let is_bounded = [old, new].map(|side| side.left_out.is_empty());

    // If the usual way changed and none changed the other way, no input that takes it turns the verdict.
    let usual = cases
        .iter()
        .find(|case| case.is_usual && range::likeness(case.lines[0], case.lines[1]) >= LEAST_LIKENESS);
    let usual = usual.filter(|case| {
        of(case.range.0) == of(case.range.1)
            && [a, b].iter().all(|side| side.code.paths > 1 && side.code.vector_bytes == 0)
    });
    let usual = usual.filter(|case| of(case.ratio) == of(b.eii / a.eii / in_place));
    let (low, high) = match usual.map(|case| (of(case.range.0), case.range)) {
        Some((Verdict::Degraded, range)) if of(low) == Verdict::Same => range,
        Some((Verdict::Improved, range)) if of(high) == Verdict::Same => range,
        _ => (low, high),
    };
    // An address can tip a verdict, but cannot settle what the code leaves open.
    let (low, high) = if of(low) == of(high) && is_bounded == [true; 2] {
        if of(low) == Verdict::Degraded && of(low * in_place) != Verdict::Degraded {
            (row.verdict, row.ratio_range) = (Verdict::Unknown, Some((low * in_place, high)));
            return Some(Cause::Code(crate::cause::CodeChange::HiddenByPlacement));
        }
        (low * in_place, high * in_place)
    } else {
        (low, high)
    };
    // Where only some ways were priced, those of the two sides may all be mismatched.
    let is_sampled = [a, b].iter().any(|side| side.code.paths as usize > side.code.ways.len());
    let (low, high) = match (of(low), of(b.eii / a.eii), of(high)) {
        (Verdict::Degraded, Verdict::Improved, _) if is_sampled => (b.eii / a.eii, high),
        (_, Verdict::Degraded, Verdict::Improved) if is_sampled => (low, b.eii / a.eii),
        _ => (low, high),
    };
    let verdict = if of(low) == of(high) { of(low) } else { Verdict::Unknown };
    let is_wide = verdict == Verdict::Unknown || verdict != Verdict::Same && exceeds(high, low, threshold);
    let reason = is_wide.then(|| decider([a, b], &cases, of)).flatten();
    let flatters = |side: usize, is_cheaper: bool| !is_bounded[side] && is_cheaper;
    row.has_ratio = is_bounded != [false; 2] && !flatters(0, a.eii <= b.eii) && !flatters(1, b.eii <= a.eii);
    // The two representative ways may not be the same way.
    let is_stray = verdict != Verdict::Same
        && (exceeds(low, b.eii / a.eii, threshold) || exceeds(b.eii / a.eii, high, threshold));
    row.has_ratio &= !is_stray || verdict == Verdict::Unknown;
    (row.verdict, row.ratio_range) = (verdict, (is_wide || is_stray).then_some((low, high)));
    reason
}

/// A compiler may split one source loop into machine loops that each hold some of its branches.
fn other_source(old: PerIteration, new: PerIteration) -> Option<Cause> {
    let [old_lines, new_lines] = [old, new].map(|side| side.found.lines().count());
    let (fewer, more) = (old_lines.min(new_lines), old_lines.max(new_lines));
    // Vector code often lacks lines.
    let is_scalar = if old_lines < new_lines { old } else { new }.code.vector_bytes == 0;
    let lines = Shift::of(old_lines as f64, new_lines as f64)?;
    (is_scalar && fewer > 0 && more >= 2 * fewer + 3).then(|| ShapeChange::OtherLines(lines).into())
}

/// For stated figures, and where an estimate is missing.
fn without_estimates(old: &Loop, new: &Loop, threshold: f64) -> Verdict {
    let is_unpipelined = |found: &Loop| matches!(found.status, Status::Disqualified | Status::Failed);
    let shape = |found: &Loop| (found.ii, found.unroll, found.traits.instructions);
    match (old.eii, new.eii) {
        (Some(old), Some(new)) => by_cycles(old, new, threshold),
        (Some(_), None) if is_unpipelined(new) => Verdict::Degraded,
        (None, Some(_)) if is_unpipelined(old) => Verdict::Improved,
        _ if is_unpipelined(old) && is_unpipelined(new) => Verdict::Same,
        _ if old.code().is_none() && shape(old) == shape(new) => Verdict::Same,
        _ => Verdict::Unknown,
    }
}

pub fn by_cycles(old: f64, new: f64, threshold: f64) -> Verdict {
    if exceeds(new, old, threshold) {
        Verdict::Degraded
    } else if exceeds(old, new, threshold) {
        Verdict::Improved
    } else {
        Verdict::Same
    }
}

/// Whether `cost` is above `base` by at least the threshold, and by more than rounding.
fn exceeds(cost: f64, base: f64, threshold: f64) -> bool {
    const ROUNDING: f64 = 1e-6;
    cost > base * (1.0 + (threshold - ROUNDING).max(ROUNDING))
}
