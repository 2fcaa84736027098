//! The counts file: what one run executed, with all that is needed to read it anywhere.
//!
//! These types are stored field by field, in order (see `docs/count.md`). To change one is to make
//! a new version of the format, and the old one must stay readable. So add a section instead.

mod encoding;
mod executions;
mod identity;
mod sections;

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(unused_imports, reason = "only the counter uses it")
)]
pub use executions::{Execution, Executions, Target};
pub use identity::Identity;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(unused_imports))]
pub use sections::{Path, Sections, Simulation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// The command as it was given.
    pub command: Vec<String>,
    /// Ways in which the run differed from a native one.
    pub notes: Vec<String>,
    pub objects: Vec<Object>,
    /// The functions of which some block ran.
    pub functions: Vec<StoredFunction>,
    /// The blocks that ran, sorted by object and address.
    pub blocks: Vec<StoredBlock>,
    /// In the order of their starts. The first, which always exists, is the command itself.
    pub processes: Vec<Process>,
    /// Stored after all the rest.
    #[serde(skip)]
    pub sections: Sections,
}

/// A program, a library, `[vdso]`, or `[generated]` for all code that no ELF file holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub path: String,
    pub identity: Identity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFunction {
    /// An index into `Counts::objects`.
    pub object: usize,
    /// Mangled, as in the symbol table. `sub_<address>` if only the unwind tables know of it, and
    /// `<name>@plt` for a stub.
    pub symbol: String,
    /// Link addresses: the range that starts with its entry, then any others, such as `.cold` parts.
    pub ranges: Vec<Range<u64>>,
}

/// x86-64 instructions that always ran together. Only the last can be a branch, call or return.
///
/// Two blocks share bytes only if the program rewrote its code or jumped into the middle of an
/// instruction. Even then, each execution of an instruction is counted in exactly one block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredBlock {
    /// An index into `Counts::objects`.
    pub object: usize,
    /// An index into `Counts::functions`.
    pub function: Option<usize>,
    /// The link address; for generated code, the address at run time.
    pub address: u64,
    pub bytes: Vec<u8>,
}

/// One process with all its threads, from its `fork` through any `exec` to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// An index into `Counts::processes`.
    pub parent: Option<usize>,
    /// The name of the last program that it ran. Only the command itself has its arguments too.
    pub command: Vec<String>,
    /// That program, as an index into `Counts::objects`.
    pub program: Option<usize>,
    pub threads: u32,
    pub ending: Ending,
    /// Why these are not the counts of a whole run, such as "killed by SIGSEGV".
    pub incomplete: Option<String>,
    pub executions: Executions,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exit(u8),
    Signal(u8),
    /// It went on uncounted; see `Process::incomplete`.
    Unknown,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Exit(code) => write!(f, "exit status {code}"),
            Ending::Signal(number) => write!(f, "signal {number}"),
            Ending::Unknown => write!(f, "an unknown ending"),
        }
    }
}

impl Counts {
    /// Arguments that the user never typed may hold secrets. Older files have them.
    pub fn without_unseen_arguments(mut self) -> Counts {
        let others = self.processes.iter_mut().filter(|process| process.command != self.command);
        others.for_each(|process| process.command.truncate(1));
        self
    }

    /// The process that the command started as.
    pub fn root(&self) -> &Process {
        &self.processes[0]
    }
}
