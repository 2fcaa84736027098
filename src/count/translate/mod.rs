//! Turns the program's instructions into code that does the same and counts. It only makes bytes,
//! and knows nothing of processes.
//!
//! Each piece of translated code comes with marks, which say for every address in it what the
//! program's own state is. They are how a thread can be stopped anywhere, by a signal or a crash,
//! and shown its original registers. Marks are not kept: emitting a piece again reproduces them.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod assembler;
mod block;
mod check;
mod discover;
mod indirect;
mod instruction;
pub mod layout;
mod plan;
mod relocate;
pub mod routines;
mod source;
mod tracing;
mod tree;

pub use assembler::{Assembler, FLAGS, JMP, Link, Mark, Position, Style};
pub use check::with_saved_flags;
pub use discover::{Budget, discover};
pub use instruction::{Flow, decoder};
pub use plan::{Counter, Plan, TranslatedBlock, Turn};
pub use source::{Pages, Source};
pub use tree::{Forester, Profile};
