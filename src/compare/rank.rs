//! Which of two rows a reader should see first, where no run says what they cost.

use std::cmp::Ordering;

use super::{LoopRef, Row, Verdict};
use crate::cause::CauseKind;
use crate::loops::Basis;

/// What a loop is taken to run if its trips vary: iterations of its own, and trips of each loop around it.
const OWN_ITERATIONS: f64 = 100.0;
const OUTER_TRIPS: f64 = 3.0;
/// A function's callers may repeat it as often as any constant trips do, so those count only up to this many times more.
const MOST_CREDIT: f64 = 4.0;
/// Deeper nests are mostly control flow, such as the states of a parser.
const DEEPEST_COUNTED: usize = 2;

/// Compared in order. Smaller comes first.
#[derive(PartialEq, PartialOrd)]
pub struct Key {
    is_aside: bool,
    verdict: Verdict,
    only_moved: bool,
    less_loss: f64,
}

impl Key {
    pub fn of(row: &Row, basis: Basis) -> Key {
        let loss = match basis {
            Basis::Estimated => likely_loss(row),
            _ if !matches!(row.verdict, Verdict::Degraded | Verdict::Improved) => 0.0,
            // As in loopdiff. A loop that lost or gained its figure altogether comes first.
            Basis::Stated => row.eiis().map_or(f64::INFINITY, |(old, new)| (old - new).abs()),
        };
        let is_aside = row.verdict == Verdict::Same
            || basis == Basis::Estimated && (row.is_covered || row.subject().is_library());
        // One that can only have got faster is no candidate for a loss.
        let is_no_loss = row.verdict == Verdict::Unknown && !row.may_be_slower_than(0.0);
        let verdict = if is_no_loss { Verdict::OnlyNew } else { row.verdict };
        // Rounding lets equal changes tie, whatever their last bits.
        Key {
            is_aside: is_aside || row.only_moved(),
            verdict,
            only_moved: row.only_moved(),
            less_loss: -(loss * 1e9).round(),
        }
    }

    pub fn order(&self, other: &Key) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// The share of the dearer side's time that the change accounts for, times how often the loop is likely to
/// run, times how sure that is. The share counts twice, since a small one is also within the model's error.
fn likely_loss(row: &Row) -> f64 {
    let share = |ratio: f64| 1.0 - ratio.min(1.0 / ratio);
    // Any edit can move a loop again, so what an address adds to a change of code does not raise its rank.
    let by_address = row.pair().filter(|_| row.verdict == Verdict::Degraded && !row.only_moved());
    let by_address = by_address.map_or(1.0, |(old, new)| new.placement_factor() / old.placement_factor());
    let share = |ratio: f64| share(ratio / by_address.max(1.0));
    let change = match (row.verdict, row.ratio_range) {
        (Verdict::Same, _) => {
            f64::from(u8::from(row.causes.iter().any(|cause| cause.kind() == CauseKind::Denormals)))
        }
        (Verdict::Improved, Some((_, high))) => share(high),
        (Verdict::Degraded, Some((low, _))) => share(low),
        // A range without end says only that little is known.
        (_, Some((low, high))) if high.is_finite() => {
            share(high.max(1.0)) * if low < 0.5 { 0.5 } else { 1.0 }
        }
        _ => row.ratio().map_or(0.1, share),
    };
    let sides = || row.old.iter().chain(&row.new);
    let doubts = [
        (row.doubt.is_some(), 0.1),
        (sides().any(|side| side.code().is_some_and(|code| code.paths > 1)), 0.5),
        (sides().any(|side| !side.left_out.is_empty()), 0.25),
        (sides().any(|side| side.line.is_none() || side.line_is_guess), 0.5),
    ];
    let certainty: f64 =
        doubts.into_iter().filter_map(|(applies, factor)| applies.then_some(factor)).product();
    change * change * certainty * sides().map(iterations).fold(0.0, f64::max)
}

/// How often a loop is likely to run, for each call of its function.
pub fn iterations(side: &LoopRef) -> f64 {
    let count = |at: usize, usual: f64| {
        let found = &side.build.loops[at];
        let known = found
            .code()
            .and_then(|code| code.trips)
            .map(|trips| f64::from(trips) * f64::from(found.unroll.unwrap_or(1)));
        known.map_or(usual, |known| known.min(MOST_CREDIT * usual))
    };
    let around = side.build.outwards(side.index).skip(1).take(DEEPEST_COUNTED);
    count(side.index, OWN_ITERATIONS) * around.map(|at| count(at, OUTER_TRIPS)).product::<f64>()
}
