//! What the loader of a file format is given, and what it gives back.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::Producer;
use super::debug::Source;
use super::file::Store;
use super::functions::Start;
use super::image::Image;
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
