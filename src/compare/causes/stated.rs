//! Causes drawn from the figures that a compiler states: its bounds, attempts and advice.

use super::options::option_changes;
use crate::cause::{Cause, Shift, StatedBound, StatedChange, UnitsPart};
use crate::compare::{LoopRef, Row, Verdict};
use crate::loops::{Bound, BoundKind, Loop, Status};

pub fn explain(row: &Row) -> Vec<Cause> {
    let (Some(old), Some(new), Verdict::Degraded | Verdict::Improved) = (&row.old, &row.new, row.verdict)
    else {
        return Vec::new();
    };
    let mut causes = Vec::from_iter(pipelining(old, new));
    let mut weighed = [unrolling(old, new), dependency(old, new), resources(old, new), scheduling(old, new)];
    let direction = if row.verdict == Verdict::Degraded { 1.0 } else { -1.0 };
    let weight =
        |cause: &Option<(f64, StatedChange)>| cause.as_ref().map_or(0.0, |(cycles, _)| cycles * direction);
    weighed.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    causes.extend(weighed.into_iter().flatten().map(|(_, cause)| cause));
    if causes.is_empty() {
        causes.extend(
            Shift::between([old, new].map(|side| side.ii.unwrap_or_default())).map(StatedChange::Unexplained),
        );
    }
    causes.extend(new.traits.advice.iter().cloned().map(StatedChange::Advice));
    causes.extend(options(old, new));
    causes.into_iter().map(Cause::Stated).collect()
}

fn unroll(found: &Loop) -> f64 {
    found.unroll.unwrap_or(1).into()
}

fn bound(found: &Loop, kind: BoundKind) -> Option<&Bound> {
    found.bounds.iter().find(|bound| bound.kind == kind)
}

/// The least II that the bounds allow.
fn floor(found: &Loop) -> Option<f64> {
    found.bounds.first().map(|bound| bound.cycles.max(1.0))
}

fn pipelining(old: &Loop, new: &Loop) -> Option<StatedChange> {
    let is_unpipelined =
        |(_, found): &(bool, &Loop)| matches!(found.status, Status::Disqualified | Status::Failed);
    let (is_new, found) = [(true, new), (false, old)].into_iter().find(is_unpipelined)?;
    Some(StatedChange::Unpipelined {
        is_new,
        has_tried: found.status == Status::Failed,
        why: found.why_unpipelined(),
    })
}

// Each cause below comes with the cycles an iteration that it accounts for.

fn unrolling(old: &Loop, new: &Loop) -> Option<(f64, StatedChange)> {
    let (from, to) = (unroll(old), unroll(new));
    // A block without bounds ends before the compiler has weighed unrolling.
    let is_known =
        |found: &Loop| found.status == Status::Ok || !found.bounds.is_empty() || unroll(found) > 1.0;
    (is_known(old) && is_known(new)).then_some(())?;
    let cycles = old.ii.map_or(0.0, |ii| ii / to - ii / from);
    let ii = old.ii.zip(new.ii).map(<[f64; 2]>::from);
    Some((cycles, StatedChange::Unrolling { factor: Shift::of(from, to)?, ii }))
}

/// What a bound adds to an iteration, if it changed and sets II on either side.
fn bound_change(old: &Loop, new: &Loop, kind: BoundKind) -> Option<(f64, StatedBound)> {
    let (from, to) = (bound(old, kind)?.cycles, bound(new, kind)?.cycles);
    let binds = Some(from) == floor(old) || Some(to) == floor(new);
    let each = Shift::of(from / unroll(old), to / unroll(new)).filter(|_| binds)?;
    let change = StatedBound {
        a_trip: Shift::of(from, to)?,
        an_iteration: (unroll(old) != unroll(new)).then_some(each),
    };
    // A rise matters only above the old II's floor, and a fall only down to the new one.
    let effective = if to > from { to - floor(old)? } else { floor(new)? - from };
    Some((effective / unroll(new), change))
}

fn dependency(old: &Loop, new: &Loop) -> Option<(f64, StatedChange)> {
    let (cycles, change) = bound_change(old, new, BoundKind::Dependency)?;
    Some((cycles, StatedChange::Dependency(change)))
}

fn resources(old: &Loop, new: &Loop) -> Option<(f64, StatedChange)> {
    let (cycles, change) = bound_change(old, new, BoundKind::Resource)?;
    let (before, now) = (bound(old, BoundKind::Resource)?, bound(new, BoundKind::Resource)?);
    let (part, units) = match (Some(before.cycles) == floor(old), Some(now.cycles) == floor(new)) {
        (_, true) if new.ii.is_none_or(|ii| ii > now.cycles) => (UnitsPart::SetOnlyTheBound, now),
        (true, true) if before.name.contains(&now.name) => (UnitsPart::StillLimit, now),
        (_, true) => (UnitsPart::NowLimit, now),
        _ => (UnitsPart::NoLongerLimit, before),
    };
    Some((cycles, StatedChange::Resources { bound: change, units: units.name.clone(), part }))
}

/// The cycles by which the scheduler missed the bounds.
fn scheduling(old: &Loop, new: &Loop) -> Option<(f64, StatedChange)> {
    let miss = |found: &Loop| Some((found.ii? - floor(found)?).max(0.0) / unroll(found));
    let cycles = miss(new)? - miss(old)?;
    (cycles != 0.0).then_some(())?;
    let worse = if cycles > 0.0 { new } else { old };
    let failed = &worse.traits.failed_schedules;
    let change = StatedChange::Scheduling {
        is_new: cycles > 0.0,
        // The listing's own words are the only clue.
        for_registers: failed.iter().any(|(_, reason)| reason.to_lowercase().contains("register")),
        ii: worse.ii?,
        bound: floor(worse)?,
        attempts: (!failed.is_empty()).then(|| worse.failed_attempts()),
    };
    Some((cycles, change))
}

fn options(old: &LoopRef, new: &LoopRef) -> Option<StatedChange> {
    let [old, new] = [old, new].map(|side| side.build.unit_options.get(&side.origin.path));
    let changes = option_changes(old?, new?);
    (!changes.is_empty()).then_some(StatedChange::Options(changes))
}
