//! Runs a program under translation and counts its blocks and edges.
//!
//! The program is started with a real `exec`, under `ptrace`. Its code is copied, block by block as
//! it is reached, into a cache in memory that we share with it, with an increment added to each block.
//! Its threads then run in the cache at full speed, and stop only for new code, for signals and for a
//! few system calls. Hot code is translated once more, with fewer counters. Everything that the program can read, its stack included, stays as it would be.
//!
//! | Module | Job |
//! |---|---|
//! | `translate` | Instructions into instructions that count |
//! | `cache` | Where translations lie, how they are linked, and what their counters mean |
//! | `space` | An address space: its mappings, its caches and its threads' counters |
//! | `trace` | The life of processes and threads, signals and system calls |
//! | `observe` | Records of blocks and addresses, into a simulation and into paths |
//! | `record` | From counters to the counts file |
//! | `kernel` | System interfaces, and all `unsafe` |

mod cache;
mod child;
mod kernel;
mod observe;
mod program;
mod record;
mod space;
mod trace;
mod translate;

pub use child::{in_child, simulated_in_child};

use crate::profile::file::Counts;

cfg_select! {
    all(target_os = "linux", target_arch = "x86_64") => {
        pub use kernel::die_by;
        pub use trace::run;
    }
    _ => {
        pub fn run(_: &[std::ffi::OsString], _: &Options) -> anyhow::Result<Outcome> {
            anyhow::bail!("`count` is unsupported on this host; it needs Linux on x86-64")
        }

        pub fn die_by(_: i32) {}
    }
}

#[derive(Default)]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]
pub struct Options {
    /// What the program gets as its own name, if not the command's first word.
    pub argv0: Option<std::ffi::OsString>,
    pub wanted: Wanted,
}

/// What is recorded besides the counts.
#[derive(Clone, Default)]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), allow(dead_code))]
pub struct Wanted {
    /// The CPU to simulate.
    pub simulation: Option<std::rc::Rc<crate::cpu::Model>>,
    pub paths: bool,
    /// For tests: all code that has run is taken to be hot, and stops decide when, not the clock.
    pub is_eager: bool,
}

pub struct Outcome {
    pub counts: Counts,
    /// Why the command could not be counted to its end.
    pub failure: Option<String>,
    /// What counting did to single processes.
    pub warnings: Vec<String>,
}
