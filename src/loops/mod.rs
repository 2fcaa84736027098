//! The vocabulary that readers, the comparison and reports share.
//!
//! A *source loop* is a `for` or `while` in the user's code. The compiler turns it into *machine
//! loops*. One *trip* of a machine loop takes II cycles and performs `unroll` source *iterations*;
//! the quotient is its EII.
//!
//! These are working types, free to change. `schema` says what is written of them.

mod both;
mod code;
mod cost;
mod function;
pub mod source;
mod traits;
pub mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use both::Both;
pub use code::{Code, Contents, Digest, Mix, Work};
pub use cost::{Bound, BoundKind, Leeway, LeewayKind, Way};
pub use function::{Body, FunctionSummary, is_unnamed};
pub use traits::{Call, Placement, Traits};

/// All the loops of one side of a comparison.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    /// What the user called it: a path or a compile line.
    pub name: String,
    pub compiler: Option<String>,
    /// The processor family, where the compiler's version means nothing without it.
    pub target: Option<String>,
    pub options: Vec<String>,
    /// The options of each file, by `Origin::path`, where the files record their own.
    pub unit_options: BTreeMap<String, Vec<String>>,
    pub basis: Basis,
    /// The CPU model behind estimated figures.
    pub cpu: Option<String>,
    /// What made those figures. A ratio needs the same on both sides.
    pub method: Option<Method>,
    pub loops: Vec<Loop>,
    /// Every function of machine code, if the reader was asked for them.
    pub functions: Vec<FunctionSummary>,
    pub sources: Sources,
    /// Whether its start-up code makes the CPU flush denormal numbers to zero, where that is known.
    pub flushes_denormals: Option<bool>,
    /// Code beside the input that was not read, since it is of another kind.
    pub ignored: Option<String>,
    /// Source loops of which no machine loop is left, though their code is.
    pub flattened: Vec<Flattened>,
    /// For a Git revision, the folder under which its sources lie at their whole paths.
    pub mirror: Option<std::path::PathBuf>,
    /// Advice and limits that concern the whole build.
    pub notes: Vec<String>,
    /// What could not be read. Any entry makes the build incomplete.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    /// The version of the analysis of machine code.
    pub analysis: u32,
    /// The CPU model's figures. Unknown for a user's model in a baseline of the first release.
    pub model: Option<Digest>,
}

/// The source functions, as `file:function`, whose text did or did not inform the analysis.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    pub read: BTreeSet<String>,
    pub unread: BTreeSet<String>,
    /// The names of the files that are there, but are not what was compiled.
    pub stale: BTreeSet<String>,
}

/// Where a build's figures come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// The compiler printed them.
    Stated,
    /// A CPU model gave them.
    #[default]
    Estimated,
}

/// One machine loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loop {
    /// The source path as the build recorded it.
    pub file: Option<String>,
    /// The folder that a relative `file` starts from.
    pub directory: Option<String>,
    pub line: Option<u32>,
    /// The line is a best clue, not one that the compiler gave for this loop.
    pub line_is_guess: bool,
    /// The containing symbol, demangled and without clone suffixes.
    pub function: String,
    /// The inlined calls that lead from `function` to the loop, outermost first.
    pub inlined: Vec<InlinedCall>,
    /// It has no line, but is known to come from the precompiled standard library.
    pub precompiled: bool,
    /// Numbers the machine loops of one file and line, in order of appearance.
    pub implementation: u32,
    pub role: Role,
    pub status: Status,
    /// Why a figure is missing.
    pub why_unknown: Option<String>,
    pub ii: Option<f64>,
    pub unroll: Option<u32>,
    /// No second clue confirms `unroll`, so a comparison checks it against the other build.
    pub unroll_is_guess: bool,
    pub eii: Option<f64>,
    /// The II of the cheapest and the dearest path, where the body branches.
    pub ii_range: Option<(f64, f64)>,
    /// What `ii` leaves out. Any entry makes it a lower bound.
    pub left_out: Vec<String>,
    /// The limits on II, largest first.
    pub bounds: Vec<Bound>,
    pub traits: Traits,
    pub origin: Origin,
    /// The link addresses of its code, inner loops included, in order.
    pub ranges: Vec<Range<u64>>,
    /// The position in `Build::loops` of the machine loop that encloses this one.
    pub parent: Option<usize>,
    /// Filled only when the reader was asked for bodies.
    pub body: Vec<BodyLine>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InlinedCall {
    pub callee: String,
    /// The line of the call, in the caller.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// Carries the source loop's steady state.
    #[default]
    Main,
    /// Runs instead of the main loop after a run-time check.
    Alternative,
    /// Finishes the iterations that the main loop left.
    Remainder,
    /// Runs a few iterations before the main loop.
    Peel,
}

impl serde::Serialize for Role {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.word().serialize(serializer)
    }
}

impl Role {
    pub fn word(self) -> &'static str {
        match self {
            Role::Main => "main",
            Role::Alternative => "alternative",
            Role::Remainder => "remainder",
            Role::Peel => "peel",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    Ok,
    /// The compiler did not try to pipeline the loop.
    Disqualified,
    /// The compiler tried, and found no schedule.
    Failed,
    #[default]
    Unknown,
}

/// Where a machine loop was found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The listing or object file.
    pub path: String,
    /// The line in a listing, or the link address of the loop's header.
    pub position: u64,
}

/// A line of a loop's disassembly or of the compiler's report on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyLine {
    pub address: Option<u64>,
    pub text: String,
    /// The line takes part in the bound that sets II.
    pub binds: bool,
    /// The line is not on the representative path, so II does not count it.
    pub off_path: bool,
    /// The line that it comes from, in the function that has the loop.
    pub source_line: Option<u32>,
    /// Its own line, if it was inlined at `source_line` from another function of the same file.
    pub inlined_line: Option<u32>,
    /// The address that it jumps or branches to.
    pub target: Option<u64>,
    /// The address of the indirect jump that ends its block, if one does.
    pub dispatch: Option<u64>,
    pub in_inner_loop: bool,
    /// It accesses a fixed slot of the stack frame.
    pub is_spill: bool,
    /// What it did in a counted run, if there was one.
    pub usage: Option<Usage>,
}

/// What an instruction did in a run. Events are 0 unless the run was simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub count: u64,
    pub cycles: f64,
    pub mispredictions: f64,
    pub l1_misses: f64,
}

/// Straight-line code in one function, by which a loop that vanished can be traced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flattened {
    pub function: String,
    pub file: String,
    pub line: u32,
    /// The library routine that does the loop's work now.
    pub call: Option<String>,
}
