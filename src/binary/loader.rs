//! What the loader of a file format is given, and what it gives back.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Producer;
use super::debug::Source;
use super::image::Image;
use super::store::Store;
use crate::isa::Target;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub bytes: &'a [u8],
    /// The file in which they lie, beside which its debug files are sought.
    pub path: Option<&'a Path>,
    /// Keeps those files open.
    pub store: &'a Store,
}

pub struct Loaded<'a> {
    pub target: Target,
    pub linked: bool,
    pub image: Image<'a>,
    pub symbols: Vec<Start<'a>>,
    /// The code ranges of the unwind tables, in their order.
    pub unwound: Vec<Range<u64>>,
    /// From each address on, whether the bytes of a code section are data.
    pub data_marks: Vec<(u64, bool)>,
    /// The display names of the addresses through which code reaches other objects.
    pub imports: FxHashMap<u64, String>,
    /// As far as it is known without debug information.
    pub producer: Producer,
    pub debug: Box<dyn DebugOpener + 'a>,
}

/// Reads an object's debug information, which many commands never ask for.
pub trait DebugOpener: Send + Sync {
    /// `None` if there is none. `store` keeps what has to be decompressed or relocated.
    fn open<'s>(&'s self, image: &'s Image, store: &'s Store) -> Result<Option<Box<dyn Source + 's>>>;
}

/// Why a sound file cannot be read, with the next step. Any other error of a loader means damage.
#[derive(Debug)]
pub struct Refusal(pub String);

impl Refusal {
    pub fn of_architecture(name: &str, supported: &str) -> Refusal {
        Refusal(format!("the architecture, {name}, is not supported; build for {supported}"))
    }

    pub fn of_bytecode(kind: &str) -> Refusal {
        Refusal(format!(
            "this is {kind} for LTO, not machine code; give the linked program, or compile without -flto"
        ))
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// A place where a function, or a part of one, starts.
pub struct Start<'a> {
    pub address: u64,
    /// Zero if unknown.
    pub size: u64,
    /// Empty if the start comes from the unwind tables.
    pub symbol: Cow<'a, str>,
    /// Counts the source files in the symbol table, which tells static functions of one name apart.
    pub file: usize,
    /// Among symbols for one address, the lowest names the function.
    pub rank: u8,
}

impl Start<'_> {
    /// Prefers a symbol that is marked as a function, then one that a user may write, then a public one.
    pub fn rank(name: &[u8], is_typed: bool, is_local: bool, is_weak: bool) -> u8 {
        let is_reserved = name.starts_with(b"_") && !name.starts_with(b"_Z") && !name.starts_with(b"_R");
        let demerits = [!is_typed, is_reserved, is_local, is_weak];
        demerits.into_iter().fold(0, |rank, demerit| 2 * rank + u8::from(demerit))
    }
}
