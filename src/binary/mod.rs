//! ELF objects: their functions, bytes and inline stacks.
//!
//! Whatever the kind of file, the rest of the program sees a linked image: an unlinked object is
//! given addresses and has its relocations applied, to code, tables and debug information alike.

mod archive;
mod cold;
mod debug;
mod file;
mod functions;
mod image;
mod imports;
mod layout;
mod names;
mod object;
mod producer;
mod relocate;
mod unwind;

pub use self::object::Object;
pub use debug::{DebugInfo, Frame};
pub use file::{File, architecture_of, is_binary};
pub use functions::Function;
pub use names::{base_name, display_name, never_returns};
pub use producer::Producer;

/// Every supported architecture is 64-bit and little-endian.
type Elf<'a> = ::object::read::elf::ElfFile64<'a, ::object::LittleEndian>;
const LE: ::object::LittleEndian = ::object::LittleEndian;

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

/// The last of the `items`, which are sorted by `start`, that starts at or before `address`.
fn last_from<T>(items: &[T], address: u64, start: impl Fn(&T) -> u64) -> Option<&T> {
    items[..items.partition_point(|item| start(item) <= address)].last()
}
