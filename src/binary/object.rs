//! One object of any format, seen as linked.

use anyhow::{Result, anyhow};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

use super::debug::{Checksum, Frame, Source};
use super::functions::{self, Function, Naming};
use super::image::{Content, Image};
use super::loader::{DebugOpener, Loaded, Refusal};
use super::store::Store;
use super::{Producer, patch};
use crate::isa::{Flow, Target};

pub struct Object<'a> {
    /// The file's path; `lib.a(x.o)` for a member of an archive.
    pub name: String,
    pub target: Target,
    /// An executable or a shared library. If not, its addresses are our own invention.
    pub linked: bool,
    /// Sorted by entry address.
    pub functions: Vec<Function>,
    index: functions::Index,
    imports: FxHashMap<u64, String>,
    image: Image<'a>,
    producer: Producer,
    debug: Box<dyn DebugOpener + 'a>,
    store: Store,
}

impl<'a> Object<'a> {
    pub(super) fn new(name: String, mut loaded: Loaded<'a>, naming: Naming) -> Object<'a> {
        let functions = functions::find(&mut loaded, naming);
        let Loaded { target, linked, image, imports, producer, debug, .. } = loaded;
        let (index, store) = (functions::Index::new(&functions), Store::default());
        Object { name, target, linked, functions, index, imports, image, producer, debug, store }
    }

    /// The code or constant data from `address` to the end of its section.
    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.image.bytes_at(address)
    }

    /// The function whose ranges hold `address`.
    pub fn function_at(&self, address: u64) -> Option<&Function> {
        self.index.position(address).map(|position| &self.functions[position])
    }

    /// The display name of what a call to `address`, or through a GOT slot there, reaches.
    pub fn name_at(&self, address: u64) -> Option<&str> {
        let name = |address| match self.function_at(address) {
            Some(function) => Some(&*function.name),
            None => self.imports.get(&address).map(String::as_str),
        };
        // Linkers put jumps between functions: for incremental linking, or where a call falls short.
        let jump = || match self.target.architecture.isa().scan(self.bytes_at(address)?, address)? {
            (_, Flow::Jump(target)) => self.image.code_at(address).and(Some(target)),
            _ => None,
        };
        name(address).or_else(|| name(self.pointer_at(address).or_else(jump)?))
    }

    /// What a slot of the GOT holds.
    pub fn pointer_at(&self, slot: u64) -> Option<u64> {
        self.image.section_at(slot).filter(|section| section.content == Content::Slots)?;
        Some(patch::stored(self.bytes_at(slot)?.get(..self.target.pointer_bytes.into())?, 0))
    }

    /// The address is final modulo this power of two, however the code is linked and loaded.
    pub fn alignment_at(&self, address: u64) -> u64 {
        const PAGE: u64 = 4096;
        match self.image.section_at(address) {
            _ if self.linked => PAGE,
            Some(section) => 1 << (section.alignment | section.address | PAGE).trailing_zeros(),
            None => 1,
        }
    }

    /// The section that holds `address`, and the offset into it. For an unlinked object, this is
    /// the position that other tools show.
    pub fn section_at(&self, address: u64) -> Option<(&str, u64)> {
        self.image.section_at(address).map(|section| (&*section.name, address - section.address))
    }

    /// The compiler of most of the code, by the debug information or else by a note of the file.
    pub fn producer(&self, debug: Option<&DebugInfo>) -> Producer {
        debug.and_then(DebugInfo::producer).unwrap_or_else(|| self.producer.clone())
    }

    /// `None` if there is none. Ask once and share the result: it reads each unit on first use.
    pub fn debug_info(&self) -> Result<Option<DebugInfo<'_>>> {
        let source = self.debug.open(&self.image, &self.store).map_err(|error| {
            if error.is::<Refusal>() {
                return anyhow!("{}: {error}", self.name);
            }
            anyhow!("{}: the debug information is corrupt ({error:#}); build or copy it again", self.name)
        })?;
        Ok(source.map(|source| DebugInfo { object: self, source }))
    }
}

pub struct DebugInfo<'a> {
    object: &'a Object<'a>,
    source: Box<dyn Source + 'a>,
}

impl DebugInfo<'_> {
    /// The inline stack at an instruction, innermost first. Empty where nothing is recorded.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let function = self.object.function_at(address).filter(|function| function.named);
        self.source.frames(address, function.map(|function| &*function.name))
    }

    /// Whether the source of the call at `address` declares that `callee` never returns.
    pub fn never_returns(&self, address: u64, callee: &str) -> bool {
        self.source.never_returns(address, callee)
    }

    /// For a source file of the function at `address`. Only CodeView's is read, which may have no columns.
    pub fn checksum(&self, address: u64, file: &str) -> Option<Checksum> {
        self.source.checksum(address, file)
    }

    /// What has turned out to be missing or unreadable in the units used so far.
    pub fn problems(&self) -> Vec<String> {
        let problems = self.source.problems();
        let more = match problems.len() {
            0 | 1 => String::new(),
            count => format!(" (and {} more like it)", count - 1),
        };
        problems.first().map(|first| format!("{}: {first}{more}", self.object.name)).into_iter().collect()
    }

    fn producer(&self) -> Option<Producer> {
        let mut totals = BTreeMap::new();
        for (line, bytes) in self.source.producers() {
            *totals.entry(line).or_insert(0) += bytes;
        }
        (totals.into_iter())
            .map(|(line, bytes)| (Producer::parse(&line), bytes))
            .filter(|(producer, _)| producer.compiler.is_some())
            .max_by_key(|(_, bytes)| *bytes)
            .map(|(producer, _)| producer)
    }
}
