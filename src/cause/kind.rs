//! The kinds of cause.

use super::facts::*;

/// Scripts know these by their names in snake case, so none may be renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CauseKind {
    Advice,
    Bound,
    BoundsChecks,
    Branch,
    CacheMisses,
    Call,
    CallsReplaceCode,
    CountedElsewhere,
    CyclesPerInstruction,
    Denormals,
    Dependency,
    Dispatch,
    Disqualified,
    Distribution,
    Division,
    FalseDependency,
    FullyUnrolled,
    Fusion,
    Gather,
    IndirectJump,
    InnerLoops,
    Instructions,
    InstructionsExecuted,
    Interchange,
    LibraryCall,
    LowerBound,
    MemoryDependency,
    Misprediction,
    MispredictionRisk,
    Nest,
    NoFigure,
    OlderBaseline,
    Options,
    OuterVectorization,
    Paths,
    Pipelined,
    Placement,
    Prefetch,
    Recursion,
    RegisterPressure,
    Rep,
    Resources,
    RunTimeCheckFails,
    Schedule,
    ScheduleFailed,
    ShortTrips,
    Shuffles,
    SlowInstruction,
    Spills,
    StoreForwarding,
    StreamingStores,
    Stride,
    Trips,
    UncountedRep,
    Unpaired,
    UnrollAndJam,
    Unrolling,
    Vectorization,
    Version,
}

impl Cause {
    pub fn kind(&self) -> CauseKind {
        match self {
            Cause::Code(cause) => cause.kind(),
            Cause::Risk(cause) => cause.kind(),
            Cause::Shape(cause) => cause.kind(),
            Cause::Stated(cause) => cause.kind(),
            Cause::Run(cause) => cause.kind(),
            Cause::LedTo(_, cause) | Cause::OfInnerLoop(_, cause) => cause.kind(),
        }
    }
}

impl CodeChange {
    fn kind(&self) -> CauseKind {
        match self {
            Self::HiddenByPlacement | Self::Placement { .. } | Self::AlsoMisplaced { .. } => {
                CauseKind::Placement
            }
            Self::Stride(_) => CauseKind::Stride,
            Self::Repeated { .. } | Self::SlowInstruction { .. } => CauseKind::SlowInstruction,
            Self::Straddle { .. } => CauseKind::StoreForwarding,
            Self::Calls { .. }
            | Self::CalleeCost { .. }
            | Self::FunctionCalls { .. }
            | Self::FunctionCallees(_) => CauseKind::Call,
            Self::Count(Counted::Gathers, _) => CauseKind::Gather,
            Self::Count(Counted::Divisions, _) => CauseKind::Division,
            Self::Count(Counted::Checks, _) => CauseKind::BoundsChecks,
            Self::Count(Counted::Spills, _) => CauseKind::Spills,
            Self::Count(Counted::Shuffles, _) => CauseKind::Shuffles,
            Self::Vectors { .. } | Self::CostlyVectors { .. } => CauseKind::Vectorization,
            Self::Chain { source: ChainSource::Results, .. } => CauseKind::Dependency,
            Self::Chain { source: ChainSource::Memory, .. } => CauseKind::MemoryDependency,
            Self::Chain { .. } => CauseKind::FalseDependency,
            Self::InnerUnrolling { .. } | Self::Unrolling(_) => CauseKind::Unrolling,
            Self::InnerLoops(_) => CauseKind::InnerLoops,
            Self::Branch { .. } => CauseKind::Branch,
            Self::Instructions { .. } | Self::FunctionInstructions(_) => CauseKind::Instructions,
            Self::Limit { .. } => CauseKind::Bound,
            Self::FunctionPaths { .. } => CauseKind::Paths,
        }
    }
}

impl Risk {
    fn kind(&self) -> CauseKind {
        match self {
            Self::Recursion { .. } => CauseKind::Recursion,
            Self::Branch { .. } => CauseKind::Branch,
            Self::LoopExits { .. } => CauseKind::ShortTrips,
            Self::IndirectJump { .. } => CauseKind::IndirectJump,
            Self::Dispatch(_) => CauseKind::Dispatch,
            Self::Stride(_) => CauseKind::Stride,
            Self::Prefetches(_) => CauseKind::Prefetch,
            Self::StreamingStores(_) => CauseKind::StreamingStores,
            Self::Call { .. } => CauseKind::Call,
            Self::Instruction { .. } | Self::InnerLoop { .. } | Self::Around(..) => CauseKind::LowerBound,
            Self::NoSlowerPath { .. } | Self::SlowerPath { .. } => CauseKind::Paths,
            Self::MinorVersion { .. } => CauseKind::Version,
            Self::Denormals => CauseKind::Denormals,
        }
    }
}

impl ShapeChange {
    fn kind(&self) -> CauseKind {
        match self {
            Self::Interchanged { .. } => CauseKind::Interchange,
            Self::Flattened { .. } => CauseKind::Unrolling,
            Self::Depth(_) | Self::InNest { .. } => CauseKind::Nest,
            Self::Split(loops) if loops.rose() => CauseKind::Distribution,
            Self::Split(_) => CauseKind::Fusion,
            Self::Jammed { is_vector: true, .. } => CauseKind::OuterVectorization,
            Self::Jammed { .. } => CauseKind::UnrollAndJam,
            Self::LibraryCall { .. } => CauseKind::LibraryCall,
            Self::Unrolled { .. } => CauseKind::FullyUnrolled,
            Self::LoneVersion { .. } => CauseKind::Version,
            Self::LoneLoop { .. } | Self::LoneFunction { .. } => CauseKind::Unpaired,
            Self::OtherLines(_) => CauseKind::Paths,
            Self::Trips(_) => CauseKind::Trips,
            Self::NoFigure { .. } => CauseKind::NoFigure,
            Self::OlderBaseline => CauseKind::OlderBaseline,
        }
    }
}

impl StatedChange {
    fn kind(&self) -> CauseKind {
        match self {
            Self::Unpipelined { is_new: false, .. } => CauseKind::Pipelined,
            Self::Unpipelined { has_tried: true, .. } => CauseKind::ScheduleFailed,
            Self::Unpipelined { .. } => CauseKind::Disqualified,
            Self::Unrolling { .. } => CauseKind::Unrolling,
            Self::Dependency(_) => CauseKind::Dependency,
            Self::Resources { .. } => CauseKind::Resources,
            Self::Scheduling { for_registers: true, .. } => CauseKind::RegisterPressure,
            Self::Scheduling { .. } | Self::Unexplained(_) => CauseKind::Schedule,
            Self::Advice(_) => CauseKind::Advice,
            Self::Options(_) => CauseKind::Options,
        }
    }
}

impl RunChange {
    fn kind(&self) -> CauseKind {
        match self {
            Self::Mispredicts { .. } => CauseKind::Misprediction,
            Self::Misses { .. } => CauseKind::CacheMisses,
            Self::FailedForward(_) => CauseKind::StoreForwarding,
            Self::Repeats { .. } => CauseKind::Rep,
            Self::UncountedRepeats { .. } => CauseKind::UncountedRep,
            Self::EvenBranch { .. } => CauseKind::MispredictionRisk,
            Self::Instructions { .. } => CauseKind::InstructionsExecuted,
            Self::Pace { .. } => CauseKind::CyclesPerInstruction,
            Self::NewCalls { .. } => CauseKind::CallsReplaceCode,
            Self::IdleMainLoop { is_short: true, .. } => CauseKind::ShortTrips,
            Self::IdleMainLoop { .. } => CauseKind::RunTimeCheckFails,
            Self::CountedWithLoop(_) | Self::CountedWithFunction(_) => CauseKind::CountedElsewhere,
            Self::Moved { .. } => CauseKind::Placement,
        }
    }
}
