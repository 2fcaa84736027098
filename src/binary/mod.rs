//! Compiled code: its functions, bytes and inline stacks.
//!
//! Each file format has a loader, which fills one neutral `Object`. Whatever the kind of file, the rest of
//! the program sees a linked image: an unlinked object is given addresses and has its relocations applied,
//! to code, tables and debug information alike.

mod aarch64;
mod archive;
mod codeview;
mod coff;
mod cold;
mod debug;
mod dwarf;
mod elf;
mod file;
mod functions;
mod image;
mod layout;
mod loader;
mod macho;
mod names;
mod object;
mod patch;
mod paths;
mod producer;
mod store;
mod unwind;
mod x86_64;

pub use self::object::{DebugInfo, Object};
pub use debug::{Checksum, Frame};
pub use file::{File, architecture_of, is_binary};
pub use functions::Function;
pub use names::{base_name, display_name, never_returns};
pub use producer::Producer;

/// A file of any format, with its headers read.
type Parsed<'a> = ::object::File<'a>;

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The last of the `items`, which are sorted by `start`, that starts at or before `address`.
fn last_from<T>(items: &[T], address: u64, start: impl Fn(&T) -> u64) -> Option<&T> {
    items[..items.partition_point(|item| start(item) <= address)].last()
}
