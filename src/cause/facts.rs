//! What each cause consists of.
//!
//! `is_worse` means that the new side is the slower one, and `is_new` that it is the one with the thing named.

use super::shift::Shift;
use crate::loops::{Leeway, Role};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Code(CodeChange),
    Risk(Risk),
    Shape(ShapeChange),
    Stated(StatedChange),
    Run(RunChange),
    /// A transformation, and the harm that it led to.
    LedTo(Box<Cause>, Box<Cause>),
    /// The cause of the inner loop at a line.
    OfInnerLoop(u32, Box<Cause>),
}

/// A difference between two sides' instructions. Figures are estimated, for an iteration.
#[derive(Clone, Debug, PartialEq)]
pub enum CodeChange {
    HiddenByPlacement,
    /// `addresses` are known if the code is the same.
    Placement {
        is_worse: bool,
        addresses: Option<[u64; 2]>,
        penalty: String,
        remedy: String,
    },
    /// The code costs more, but its address adds more still. `code` has the cycles without that.
    AlsoMisplaced {
        is_worse: bool,
        code: Shift,
        penalty: String,
    },
    Stride(Stride),
    /// A `rep` instruction on the slower side, for calls or plain moves on the other.
    Repeated {
        is_worse: bool,
        name: String,
        callees: Vec<String>,
        cycles: Option<Shift>,
    },
    Straddle {
        is_worse: bool,
        load: String,
        store: String,
        cycles: Option<Shift>,
    },
    Calls {
        is_worse: bool,
        callees: Vec<String>,
        is_inlining: bool,
        calls: Option<Shift>,
    },
    CalleeCost {
        callees: Vec<String>,
        cycles: Shift,
    },
    Count(Counted, Shift),
    SlowInstruction {
        is_worse: bool,
        mnemonic: String,
        cycles: f64,
    },
    /// `bits` are 0 for scalar code.
    Vectors {
        bits: Shift,
        unroll: Option<Shift>,
    },
    /// The vectorized side is the slower.
    CostlyVectors {
        bits: Shift,
        unroll: Option<Shift>,
        shuffles: Option<Shift>,
        instructions: Option<Shift>,
    },
    /// `links` are the slower side's, and come round again if it `repeats`.
    Chain {
        source: ChainSource,
        cycles: Shift,
        links: Vec<String>,
        repeats: bool,
    },
    InnerUnrolling {
        trips: u32,
        is_new: bool,
        instructions: Option<Shift>,
    },
    InnerLoops(Shift),
    Unrolling(Shift),
    Branch {
        moves: Shift,
        branches: Shift,
    },
    Instructions {
        all: Shift,
        parts: Vec<(&'static str, Shift)>,
    },
    Limit {
        is_worse: bool,
        name: String,
        cycles: Option<Shift>,
    },
    /// The rest are for one call of a function, outside its loops.
    FunctionCalls {
        is_new: bool,
        callees: Vec<String>,
        instructions: Option<Shift>,
    },
    FunctionPaths {
        cheapest: Option<Shift>,
        dearest: Option<Shift>,
    },
    FunctionCallees(Vec<String>),
    FunctionInstructions(Option<Shift>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counted {
    Gathers,
    Divisions,
    Checks,
    Spills,
    Shuffles,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChainSource {
    Results,
    Memory,
    /// What waits needlessly.
    FalseDependency(String),
}

/// A stride that leaves the cache line on one side.
#[derive(Clone, Debug, PartialEq)]
pub struct Stride {
    pub is_new: bool,
    /// `None` for a step that only the run knows.
    pub bytes: [Option<u64>; 2],
    pub is_interchanged: bool,
}

/// What decides, where the code alone does not.
#[derive(Clone, Debug, PartialEq)]
pub enum Risk {
    Recursion {
        function: String,
        is_inlined_now: bool,
    },
    /// One side branches where the other does not.
    Branch {
        is_new: bool,
        other: Branchless,
        wins: BranchWins,
    },
    LoopExits {
        is_new: bool,
    },
    IndirectJump {
        is_new: bool,
        replaces_table: bool,
    },
    Dispatch(Shift),
    Stride(Stride),
    Prefetches(Shift),
    StreamingStores(Shift),
    /// The rest of one side's trip is known, but not this.
    Call {
        is_new: bool,
        callee: String,
        other: OtherSide,
    },
    Instruction {
        is_new: bool,
        name: String,
    },
    InnerLoop {
        is_new: bool,
    },
    /// Both sides have something of unknown cost, and these are the cycles around it.
    Around(Leeway, Option<Shift>),
    NoSlowerPath {
        best: f64,
    },
    /// The slower path has the lines `taken`, or else lacks those `skipped`.
    SlowerPath {
        taken: Vec<i64>,
        skipped: Vec<i64>,
        ratio: f64,
        other_ratio: f64,
    },
    /// A version of a loop that ordinary input seldom takes, told on its own row or on the main one.
    MinorVersion {
        role: Role,
        is_own_row: bool,
        cycles: Shift,
    },
    Denormals,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branchless {
    Masked,
    ConditionalMove,
    Straight,
}

/// On which of its paths a predicted branch is the faster.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BranchWins {
    Never,
    Sometimes,
    Always,
}

/// What the side without a call does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtherSide {
    Inlines,
    CallsLess,
    Lacks,
}

/// What became of a loop or its nest, or why the two sides cannot be compared.
#[derive(Clone, Debug, PartialEq)]
pub enum ShapeChange {
    Interchanged {
        is_matched: bool,
    },
    /// A loop of the nest is fully unrolled on one side: an inner one of these trips, or else an outer one.
    Flattened {
        is_new: bool,
        trips: Option<u32>,
    },
    Depth(Shift),
    /// The machine loops that do the work.
    Split(Shift),
    Jammed {
        is_new: bool,
        factor: f64,
        is_vector: bool,
    },
    InNest {
        line: Option<u32>,
    },
    /// In these four, `is_new` tells which side has the loop.
    LibraryCall {
        is_new: bool,
        routine: String,
        is_length_known: bool,
    },
    Unrolled {
        is_new: bool,
        iterations: Option<u32>,
    },
    LoneVersion {
        is_new: bool,
        role: Role,
    },
    LoneLoop {
        is_new: bool,
        iterations: Option<u32>,
    },
    LoneFunction {
        is_new: bool,
    },
    /// How many source lines each side holds.
    OtherLines(Shift),
    Trips(Shift),
    NoFigure {
        is_new: bool,
        why: String,
    },
    OlderBaseline,
}

/// A difference in what a compiler says of a loop. Figures are its own.
#[derive(Clone, Debug, PartialEq)]
pub enum StatedChange {
    /// One side has no pipeline: its compiler tried and failed, or did not try.
    Unpipelined {
        is_new: bool,
        has_tried: bool,
        why: String,
    },
    Unrolling {
        factor: Shift,
        ii: Option<[f64; 2]>,
    },
    Dependency(StatedBound),
    Resources {
        bound: StatedBound,
        units: String,
        part: UnitsPart,
    },
    Scheduling {
        is_new: bool,
        for_registers: bool,
        ii: f64,
        bound: f64,
        attempts: Option<String>,
    },
    Unexplained(Shift),
    Advice(String),
    Options(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StatedBound {
    pub a_trip: Shift,
    /// Where unrolling changed too.
    pub an_iteration: Option<Shift>,
}

/// The part that some functional units play in II.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnitsPart {
    SetOnlyTheBound,
    StillLimit,
    NowLimit,
    NoLongerLimit,
}

/// What two runs show. Figures are counted, simulated or timed, for the whole run.
#[derive(Clone, Debug, PartialEq)]
pub enum RunChange {
    Mispredicts {
        event: Event,
        why: WhyMispredicted,
    },
    /// `level` counts caches from 0, and is `None` for lines that were prefetched.
    Misses {
        event: Event,
        level: Option<usize>,
        why: WhyMissed,
    },
    FailedForward(Event),
    Repeats {
        is_new: bool,
        times: f64,
        bytes: f64,
    },
    UncountedRepeats {
        is_new: bool,
        times: f64,
    },
    EvenBranch {
        is_new: bool,
        times: f64,
        rarer_share: f64,
        cycles_at_risk: f64,
    },
    /// `mix` has the kinds of instruction that changed most, and by how many.
    Instructions {
        all: Shift,
        mix: Vec<(&'static str, f64)>,
    },
    /// Cycles an instruction, and what limits each side's hot paths.
    Pace {
        cycles: Shift,
        limits: [Option<String>; 2],
    },
    /// `bytes` and `instructions` are for one call.
    NewCalls {
        is_new: bool,
        callee: String,
        calls: f64,
        bytes: Option<f64>,
        instructions: f64,
        replaced: Replaced,
    },
    /// A main loop that did only `share` of the iterations, of which there were `each_entry` at a time.
    IdleMainLoop {
        is_new: bool,
        line: Option<u32>,
        unroll: u32,
        share: f64,
        each_entry: f64,
        is_short: bool,
    },
    CountedWithLoop(Option<u32>),
    CountedWithFunction(String),
    /// Offsets in a cache line, and the size of the boundary that it now crosses.
    Moved {
        offsets: Option<Shift>,
        boundary: Option<u64>,
    },
}

/// Something that happens to one instruction of the slower side.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub is_new: bool,
    pub culprit: Operation,
    pub line: Option<(String, u32)>,
    pub address: u64,
    /// Of its executions.
    pub share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Branch,
    IndirectJump,
    IndirectCall,
    Return,
    Load,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyMispredicted {
    FewerJumps(Shift),
    ConditionalMove,
    Vectorized,
    InAll(Shift),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyMissed {
    Prefetches,
    Stride(Shift),
    LinesInAll(Option<Shift>),
}

/// What the other side has in place of a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replaced {
    Loop(Option<u32>),
    InlineCode,
}

macro_rules! family {
    ($($variant:ident($family:ty)),*) => {$(
        impl From<$family> for Cause {
            fn from(cause: $family) -> Cause {
                Cause::$variant(cause)
            }
        }
    )*};
}
family!(Code(CodeChange), Risk(Risk), Shape(ShapeChange), Stated(StatedChange), Run(RunChange));
