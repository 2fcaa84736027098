//! What is known of a loop that was read from machine code.

use super::Way;

/// A hash that is short enough for any reader of JSON to keep exactly.
pub type Digest = u64;

/// Counts are for one trip along the representative path.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// Equal for loops with the same instructions, whatever their addresses and registers.
    pub hash: u32,
    /// Equal for the same machine code, wherever it lies. The first release saved none.
    pub digest: Option<Digest>,
    /// The same for the whole function.
    pub function_digest: Option<Digest>,
    /// II without the placement bound.
    pub ii_anywhere: f64,
    /// The ways round the loop.
    pub paths: u32,
    /// Those that were priced, the representative first.
    pub ways: Vec<Way>,
    /// The compiler made a version of the loop for each outcome of a test that does not change in it.
    pub is_unswitched: bool,
    /// How many iterations of the loop around it each trip serves, if that is several.
    pub jammed: u32,
    /// The trips of one entry, if the code fixes them.
    pub trips: Option<u32>,
    /// Its trips vary, but only with the counter of the loop around it, whose trips are constant.
    pub is_triangular: bool,
    /// The distinct steps of its addresses, in bytes a trip, smallest first.
    pub strides: Vec<u64>,
    /// The widest vector that does work. Zero in a scalar loop.
    pub vector_bytes: u16,
    pub mix: Mix,
    pub work: Work,
    pub contents: Contents,
    /// The source lines of the representative path, as distances from the loop's own line.
    pub lines_on_path: Vec<i32>,
    /// The same for the lines that only other paths have.
    pub lines_off_path: Vec<i32>,
    /// The functions that are inlined into its body.
    pub inlined_callees: Vec<String>,
    /// The instructions of the dependency chain, where that sets II.
    pub chain: Vec<String>,
    pub chain_through_memory: bool,
    /// An instruction of the chain that waits for a value which it does not need.
    pub false_dependency: Option<String>,
    /// A store, then a load that needs both its bytes and others.
    pub straddle: Option<(String, String)>,
    /// The mnemonic that takes the most cycles of a trip, among those that take several each.
    pub slowest: Option<(String, f64)>,
    /// The mnemonics that II leaves out: their time varies, or the model lacks it.
    pub unpriced: Vec<String>,
    /// The trips of each inner loop that II includes.
    pub inner_trips: Vec<u32>,
    /// The cycles of all those trips, were each loop to run alone.
    pub included_cycles: f64,
    /// The cycles of one trip of each inner loop that II leaves out.
    pub inner_cycles: f64,
    /// How many source loops those are.
    pub inner_loops: u32,
    /// The largest unroll factor among them.
    pub inner_unroll: u32,
    /// The cache lines that a trip fetches for one element each, as in a walk down a column.
    pub far_lines: u32,
    /// The accesses that may do so too. Their steps are not known, or the loop is a version for a step of one,
    /// and another version takes any.
    pub maybe_far_lines: u32,
    /// Its trips are constant, and all that they touch fits the first cache.
    pub fits_cache: bool,
}

/// What a trip does for the program. A compiler reorders this work, but seldom adds to it or saves any,
/// so it shows how many source iterations two loops have to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// Floating-point operations, one for each lane.
    pub additions: f64,
    pub multiplications: f64,
    pub divisions: f64,
    /// At addresses that change from trip to trip.
    pub bytes_loaded: f64,
    pub bytes_stored: f64,
}

impl Work {
    pub fn add(&mut self, other: Work, times: f64) {
        self.additions += other.additions * times;
        self.multiplications += other.multiplications * times;
        self.divisions += other.divisions * times;
        self.bytes_loaded += other.bytes_loaded * times;
        self.bytes_stored += other.bytes_stored * times;
    }
}

/// What a reader of the disassembly finds in the loop, on any path and in its inner loops.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// Sorted, and each once.
    pub callees: Vec<String>,
    /// Those of the callees whose code is in the same object, and short enough to be priced. Sorted.
    pub callee_digests: Vec<Digest>,
    pub prefetches: u32,
    /// Stores that go round the caches.
    pub streaming_stores: u32,
    pub indirect_jumps: u32,
}

impl super::Loop {
    pub fn code(&self) -> Option<&Code> {
        self.traits.code.as_deref()
    }

    /// How many times dearer its address makes it.
    pub fn placement_factor(&self) -> f64 {
        let factor = self.ii.zip(self.code()).map(|(ii, code)| ii / code.ii_anywhere);
        factor.filter(|factor| factor.is_finite()).unwrap_or(1.0)
    }

    /// Its source lines, on any path and in its inner loops, with its own.
    pub fn lines(&self) -> impl Iterator<Item = i64> {
        let distances =
            self.code().into_iter().flat_map(|code| code.lines_on_path.iter().chain(&code.lines_off_path));
        let own = self.line.map(i64::from);
        distances
            .filter(|&&distance| distance != 0)
            .filter_map(move |&distance| Some(own? + i64::from(distance)))
            .chain(own)
    }

    /// Costs the loop as if its address were not known.
    pub fn forget_placement(&mut self) {
        self.traits.placement = None;
        self.bounds.retain(|bound| bound.kind != super::BoundKind::Placement);
        self.ii = self.ii.map(|ii| self.code().map_or(ii, |code| code.ii_anywhere));
        self.ii_range = self.ii_range.zip(self.ii).map(|((low, high), ii)| (low.min(ii), high));
        self.eii = self.ii.zip(self.unroll).map(|(ii, unroll)| ii / f64::from(unroll));
    }
}

/// How many instructions of each kind a trip has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mix {
    pub loads: u32,
    pub stores: u32,
    /// Loads and stores of a fixed slot of the stack frame.
    pub stack_accesses: u32,
    pub multiplications: u32,
    pub divisions: u32,
    pub gathers: u32,
    pub shuffles: u32,
    pub conditional_moves: u32,
    /// Conditional branches that stay in the loop either way.
    pub branches: u32,
    /// Conditional branches to a panic, a trap or an abort.
    pub checks: u32,
}
