//! The mispredictions and cache misses that only one loop of a pair risks.
//!
//! The model takes every branch to be predicted and every load to hit. That is fair where both sides run
//! the same risk. Where they do not, the difference is a leeway of the side that is exposed.

use crate::compare::causes::PerIteration;
use crate::loops::{Leeway, LeewayKind};

/// What a branch that goes each way at random adds: half a misprediction.
pub const BRANCH_CYCLES: f64 = 9.0;
/// An indirect jump can be mispredicted every time.
const INDIRECT_JUMP_CYCLES: f64 = 2.0 * BRANCH_CYCLES;
/// What a line from the last cache adds, when such misses overlap.
const FAR_LINE_CYCLES: f64 = 10.0;
/// What a load from memory adds, when nothing overlaps it.
const MEMORY_CYCLES: f64 = 200.0;

/// For an iteration of `side`.
pub fn of(side: PerIteration, other: PerIteration) -> Vec<Leeway> {
    use LeewayKind::*;
    let branches = side.each(|mix| mix.branches) - other.each(|mix| mix.branches);
    let mut hazards =
        vec![(Branch, branches.min(1.0) * f64::from(side.branches_where_selects(other)), BRANCH_CYCLES)];
    if side.has_contents() && other.has_contents() {
        let (own, theirs) = (&side.code.contents, &other.code.contents);
        // The loop around another touches a row at a time, whatever the order of the two.
        let is_exposed = !side.code.fits_cache && side.code.inner_loops == 0;
        let far_lines = if is_exposed { side.far_lines_beyond(other) } else { 0.0 };
        let lacks = |own: u32, theirs: u32| f64::from(own == 0 && theirs > 0);
        // Stores that go round the caches pay only for data that would not have stayed there.
        let streams = lacks(own.streaming_stores, theirs.streaming_stores)
            + lacks(theirs.streaming_stores, own.streaming_stores);
        let stores = if own.streaming_stores > 0 { StreamingStores } else { CachedStores };
        hazards.extend([
            (IndirectJump, f64::from(side.jumps_worse_than(other)), INDIRECT_JUMP_CYCLES),
            (Stride, far_lines, FAR_LINE_CYCLES),
            (NoPrefetch, lacks(own.prefetches, theirs.prefetches) / other.unroll, MEMORY_CYCLES),
            (stores, streams * side.code.work.bytes_stored / 64.0 / side.unroll, FAR_LINE_CYCLES),
        ]);
    }
    let leeway =
        |(kind, times, most)| Leeway { kind, name: String::new(), times, least: 0.0, most: Some(most) };
    hazards.into_iter().filter(|hazard| hazard.1 > 0.0).map(leeway).collect()
}
