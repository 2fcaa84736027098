//! Turns the program's instructions into code that does the same and counts. It only makes bytes,
//! and knows nothing of processes.
//!
//! Each piece of translated code comes with marks, which say for every address in it what the
//! program's own state is. They are how a thread can be stopped anywhere, by a signal or a crash,
//! and shown its original registers. Marks are not kept: emitting a piece again reproduces them.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod assembler;
mod block;
mod discover;
mod indirect;
mod instruction;
pub mod layout;
mod relocate;
pub mod routines;
mod tracing;

pub use assembler::{Assembler, Link, Mark, Position, Style};
pub use block::{Counter, TranslatedBlock};
pub use discover::{Source, discover};
pub use instruction::{Flow, decoder};
