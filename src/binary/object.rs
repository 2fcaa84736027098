//! One ELF object, seen as linked.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use object::{Object as _, ObjectKind};
use rustc_hash::FxHashMap;

use super::debug::{self, DebugInfo};
use super::file::{Bytes, Store};
use super::functions::{self, Function, Naming};
use super::image::Image;
use super::layout::Layout;
use super::{Elf, Producer, imports};
use crate::isa::Architecture;

pub struct Object<'a> {
    /// The file's path; `lib.a(x.o)` for a member of an archive.
    pub name: String,
    pub architecture: Architecture,
    /// An executable or a shared library. If not, its addresses are our own invention.
    pub linked: bool,
    /// Sorted by entry address.
    pub functions: Vec<Function>,
    index: functions::Index,
    imports: FxHashMap<u64, String>,
    pub(super) path: Option<Arc<Path>>,
    pub(super) elf: Elf<'a>,
    pub(super) image: Image<'a>,
    pub(super) debug_file: Option<(Arc<Path>, Bytes)>,
    pub(super) store: Store,
}

impl<'a> Object<'a> {
    pub(super) fn read(
        name: String,
        path: Option<Arc<Path>>,
        architecture: Architecture,
        elf: Elf<'a>,
        naming: Naming,
    ) -> Result<Object<'a>> {
        let layout = Layout::new(&elf)?;
        let mut image = Image::new(&elf, &layout)?;
        let dynamic = imports::dynamic_relocations(&elf)?;
        image.apply_relative(&dynamic);

        let linked = elf.kind() != ObjectKind::Relocatable;
        let debug_file = debug::separate_file(&elf, path.as_deref());
        let fuller_symbols = (debug_file.as_ref())
            .and_then(|(_, bytes)| Elf::parse((**bytes).as_ref()).ok())
            .filter(|other| linked && other.elf_symbol_table().len() > elf.elf_symbol_table().len());
        let functions = functions::find(
            &elf,
            fuller_symbols.as_ref().unwrap_or(&elf),
            &layout,
            &image,
            architecture.isa(),
            naming,
        );
        Ok(Object {
            name,
            architecture,
            linked,
            index: functions::Index::new(&functions),
            functions,
            imports: imports::names(&elf, &layout, &image, &dynamic),
            path,
            elf,
            image,
            debug_file,
            store: Store::default(),
        })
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
        name(address).or_else(|| name(self.pointer_at(address)?))
    }

    /// What a slot of the GOT holds.
    pub fn pointer_at(&self, slot: u64) -> Option<u64> {
        self.image.section_at(slot).filter(|section| section.name == ".got")?;
        Some(u64::from_le_bytes(*self.bytes_at(slot)?.first_chunk()?))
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

    /// The compiler of most of the code, by the debug information or else by `.comment`.
    pub fn producer(&self, debug: Option<&DebugInfo>) -> Producer {
        debug.and_then(DebugInfo::producer).unwrap_or_else(|| Producer::from_comment(&self.elf))
    }

    /// `None` if there is none. Ask once and share the result: it reads each unit on first use.
    pub fn debug_info(&self) -> Result<Option<DebugInfo<'_>>> {
        DebugInfo::new(self).map_err(|error| {
            anyhow!("{}: the debug information is corrupt ({error:#}); build or copy it again", self.name)
        })
    }
}
