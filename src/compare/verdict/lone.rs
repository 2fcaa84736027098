//! Judges a loop that only one build has, against what does its work in the other.

use super::by_cycles;
use crate::compare::causes::{PerIteration, Traces};
use crate::compare::{Row, Verdict};
use crate::cpu;
use crate::loops::{BoundKind, Leeway, LeewayKind, Role};

/// The iterations of a short and of a long run of a loop whose trips vary.
const RUNS: [f64; 2] = [4.0, 4096.0];
/// The other side's figure is rough, so a smaller change is not believed.
const LEAST_CHANGE: f64 = 0.5;

/// `other` are the traces of the build that lacks the loop.
pub fn judge(row: &mut Row, other: &Traces, threshold: f64) {
    let is_new = row.new.is_some();
    row.verdict = if is_new { Verdict::OnlyNew } else { Verdict::OnlyOld };
    let side = PerIteration::of(row.subject())
        .filter(|side| side.found.role == Role::Main && side.found.left_out.is_empty());
    let Some((low, high)) =
        side.and_then(|side| over_routine(side, other).or_else(|| over_straight_code(side, other)))
    else {
        return;
    };
    let (low, high) = if is_new { (low, high) } else { (1.0 / high, 1.0 / low) };
    (row.ratio_range, row.has_ratio) = (Some((low, high)), false);
    match [low, high].map(|ratio| by_cycles(1.0, ratio, threshold.max(LEAST_CHANGE))) {
        [Verdict::Degraded, _] => row.verdict = Verdict::Degraded,
        [_, Verdict::Improved] => row.verdict = Verdict::Improved,
        _ => {}
    }
}

/// The routines were timed on a core that reorders, and tell nothing of a small one.
fn has_routine_prices(side: PerIteration) -> bool {
    side.found.bounds.iter().all(|bound| bound.name != cpu::IN_ORDER_BOUND)
}

/// The loop's time over that of the library routine that replaces it.
fn over_routine(side: PerIteration, other: &Traces) -> Option<(f64, f64)> {
    let routine = cpu::routine(other.routine_for(side.found)?).filter(|_| has_routine_prices(side))?;
    let work = side.code.work;
    let bytes = Some(if work.bytes_stored > 0.0 { work.bytes_stored } else { work.bytes_loaded })
        .filter(|&bytes| bytes > 0.0)?;
    let runs =
        side.code.trips.map_or(RUNS.map(|iterations| iterations / side.unroll), |trips| [trips.into(); 2]);
    // A loop that waits for the caches says that the routine would too.
    let is_starved = side.found.bounds.first().is_some_and(|bound| bound.kind == BoundKind::Memory);
    let [short, long] = runs.map(|trips| {
        trips * side.code.ii_anywhere / (routine.cycles + trips * bytes * routine.cycles_a_byte)
    });
    Some(if is_starved { (1.0, long.max(1.0)) } else { (short.min(long), short.max(long)) })
}

/// The time of a loop with constant trips over that of the whole function in which it is unrolled. The code
/// around the loop is not priced, so there is no most.
fn over_straight_code(side: PerIteration, other: &Traces) -> Option<(f64, f64)> {
    let body = other
        .body_of(&side.found.function)
        .filter(|body| body.left_out.is_empty() && side.code.paths == 1)?;
    let throughput = side
        .found
        .bounds
        .iter()
        .find(|bound| matches!(bound.kind, BoundKind::Resource | BoundKind::Issue))?;
    let trips = side.code.trips.filter(|_| side.found.parent.is_none())?;
    Some((f64::from(trips) * throughput.cycles / body.cycles.1, f64::INFINITY))
        .filter(|range| range.0.is_finite())
}

/// The stores of `other` that `side` leaves to a library routine outside its loop. `traces` are its own.
pub fn split_off(side: PerIteration, other: PerIteration, traces: &Traces) -> Option<Leeway> {
    let stored = |side: PerIteration| side.code.work.bytes_stored / side.unroll;
    let bytes = Some(stored(other) - stored(side)).filter(|&bytes| bytes >= 0.5)?;
    let name = traces
        .routine_for(other.found)
        .filter(|name| !side.code.contents.callees.iter().any(|own| own == name))?;
    let least = bytes * cpu::routine(name).filter(|_| has_routine_prices(side))?.cycles_a_byte;
    Some(Leeway { kind: LeewayKind::Call, name: name.into(), times: 1.0, least, most: Some(4.0 * least) })
}
