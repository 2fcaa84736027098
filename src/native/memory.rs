//! What a loop's addresses say about the caches.
//!
//! A model takes every load to hit. Where constant trips show that a loop touches more lines than a cache
//! holds, or more than the few sets that its stride reaches, that is known to be false.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Motion, Stream};

const LINE_BYTES: u64 = 64;
/// Enough trips for the shortest stride to enter a new line.
const SAMPLED_TRIPS: u64 = LINE_BYTES;

struct Cache {
    lines: u64,
    ways: u64,
    /// What a line costs that it lacks: in a run that a prefetcher follows, and on its own.
    cycles_in_run: f64,
    cycles_alone: f64,
}

/// The smallest caches of the cores that have models, with the costs timed on Zen 3.
const CACHES: [Cache; 2] = [
    Cache { lines: 512, ways: 8, cycles_in_run: 2.0, cycles_alone: 3.0 },
    Cache { lines: 8192, ways: 8, cycles_in_run: 3.5, cycles_alone: 10.0 },
];

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// The lines that a trip fetches for one element each.
    pub far_lines: u32,
    /// Its trips are constant, and all that they touch fits the first cache.
    pub fits_cache: bool,
    /// What a trip must spend on fetching lines.
    pub cycles: f64,
}

/// The accesses that move together.
struct Walk<'a> {
    stride: u64,
    streams: Vec<&'a Stream>,
}

impl Walk<'_> {
    fn lines_of(&self, trip: u64) -> impl Iterator<Item = i64> {
        let moved = self.stride.wrapping_mul(trip) as i64;
        self.streams
            .iter()
            .map(move |stream| stream.start.1.wrapping_add(moved).div_euclid(LINE_BYTES as i64))
    }

    /// Whether it skips lines, and leaves most of the others unused.
    fn is_far(&self) -> bool {
        let lines_passed = (self.stride / LINE_BYTES) as f64;
        if lines_passed < 2.0 || lines_passed < 2.0 * self.new_lines_a_trip() {
            return false;
        }
        let starts: FxHashMap<i64, u16> =
            self.streams.iter().map(|stream| (stream.start.1, stream.bytes)).collect();
        let lines: FxHashSet<i64> = self.lines_of(0).collect();
        let used: u64 = starts.values().map(|&bytes| u64::from(bytes)).sum();
        2 * used <= lines.len() as u64 * LINE_BYTES && 4 * used <= self.stride
    }

    fn new_lines_a_trip(&self) -> f64 {
        // A stride of whole lines repeats its pattern at once.
        let trips = if self.stride.is_multiple_of(LINE_BYTES) { 4 } else { SAMPLED_TRIPS };
        let mut seen: FxHashSet<i64> = (0..trips).flat_map(|trip| self.lines_of(trip)).collect();
        (trips..2 * trips).flat_map(|trip| self.lines_of(trip)).filter(|&line| seen.insert(line)).count()
            as f64
            / trips as f64
    }

    /// Whether that many trips of one stream overfill the sets that its stride reaches.
    fn conflicts_in(&self, cache: &Cache, trips: u64) -> bool {
        let skipped_sets =
            ((1u64 << self.stride.trailing_zeros()) / LINE_BYTES).clamp(1, cache.lines / cache.ways);
        self.is_far() && trips > cache.lines / skipped_sets
    }
}

pub fn traffic(motion: &Motion, trips: Option<u32>) -> Traffic {
    let mut walks: Vec<Walk> = Vec::new();
    let mut streams: Vec<&Stream> = motion.streams.iter().collect();
    streams.sort_by_key(|stream| (stream.stride, stream.start));
    for together in streams.chunk_by(|a, b| (a.stride, a.start.0) == (b.stride, b.start.0)) {
        walks.push(Walk { stride: together[0].stride, streams: together.to_vec() });
    }
    let far = walks.iter().filter(|walk| walk.is_far()).map(|walk| walk.new_lines_a_trip().round() as u32);
    let far_lines = far.sum::<u32>() + motion.steady_irregular;
    let Some(trips) = trips.map(u64::from) else { return Traffic { far_lines, ..Traffic::default() } };

    let lines: Vec<f64> = walks.iter().map(Walk::new_lines_a_trip).collect();
    let footprint = lines.iter().sum::<f64>() * trips as f64;
    let cost = |walk: &Walk| {
        // Past its size, a cache still holds part of the data for a while.
        let is_missed =
            |cache: &&Cache| footprint > 2.0 * cache.lines as f64 || walk.conflicts_in(cache, trips);
        let missed = CACHES.iter().rfind(is_missed);
        missed.map_or(0.0, |cache| if walk.is_far() { cache.cycles_alone } else { cache.cycles_in_run })
    };
    let cycles = walks.iter().zip(&lines).fold(0.0, |sum, (walk, lines)| sum + cost(walk) * lines);
    let fits_cache = cycles == 0.0 && footprint <= CACHES[0].lines as f64 && motion.steady_irregular == 0;
    Traffic { far_lines, fits_cache, cycles }
}
