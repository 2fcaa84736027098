//! Apple's linker leaves DWARF in the objects, and notes which object each function came from.
//!
//! It also notes their dates, but those prove nothing and are often zero. So an object is believed if
//! its code is the program's.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use object::{Object as _, ObjectMap, ObjectMapEntry, ObjectSection, ObjectSymbol};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Placed, relocate, universal};
use crate::binary::archive::{self, Content};
use crate::binary::debug::{Frame, Problems, Source};
use crate::binary::dwarf::{DwarfSource, sections};
use crate::binary::image::Image;
use crate::binary::store::{Store, map};
use crate::binary::text;

pub struct DebugMap<'a> {
    map: ObjectMap<'a>,
    /// For each object, its functions.
    functions: Vec<Vec<ObjectMapEntry<'a>>>,
    origins: Vec<OnceLock<Option<Origin<'a>>>>,
    /// By recorded path. Many objects come from one archive.
    containers: FxHashMap<&'a [u8], OnceLock<Members<'a>>>,
    folder: &'a Path,
    image: &'a Image<'a>,
    store: &'a Store,
    problems: Problems,
}

/// The candidates for each name of a member, or under `None` for a file that is no archive.
type Members<'a> = FxHashMap<Option<&'a [u8]>, Vec<&'a [u8]>>;

struct Origin<'a> {
    dwarf: DwarfSource<'a>,
    /// By a function's address in the program, its address in the object.
    addresses: FxHashMap<u64, u64>,
}

impl<'a> DebugMap<'a> {
    pub fn new(
        program: &Placed<'a>,
        path: Option<&'a Path>,
        image: &'a Image<'a>,
        store: &'a Store,
    ) -> Option<DebugMap<'a>> {
        let map = Some(program.file.object_map()).filter(|map| !map.objects().is_empty())?;
        let mut functions = vec![Vec::new(); map.objects().len()];
        for entry in map.symbols().iter().filter(|entry| image.code_at(entry.address()).is_some()) {
            functions[entry.object_index()].push(*entry);
        }
        Some(DebugMap {
            functions,
            origins: map.objects().iter().map(|_| OnceLock::new()).collect(),
            containers: map.objects().iter().map(|object| (object.path(), OnceLock::new())).collect(),
            map,
            folder: path.and_then(Path::parent).unwrap_or(Path::new("")),
            image,
            store,
            problems: Problems::default(),
        })
    }

    /// The DWARF that describes an address of the program, and the address that it knows it by.
    fn locate(&self, address: u64) -> Option<(&DwarfSource<'a>, u64)> {
        let function = self.map.get(address)?;
        let origin = self.origin(function.object_index())?;
        let start = origin.addresses.get(&function.address())?;
        Some((&origin.dwarf, start.wrapping_add(address - function.address())))
    }

    fn origin(&self, index: usize) -> Option<&Origin<'a>> {
        // Reading DWARF is parallel, so a thread that waited here could be handed a job that comes here too.
        if self.origins[index].get().is_none() {
            _ = self.origins[index].set(self.problems.or_note(self.open(index)));
        }
        self.origins[index].get()?.as_ref()
    }

    fn open(&self, index: usize) -> Result<Option<Origin<'a>>> {
        let recorded = &self.map.objects()[index];
        let members = self.containers[recorded.path()].get_or_init(|| self.members(recorded.path()));
        for bytes in members.get(&recorded.member()).into_iter().flatten() {
            let Ok(object) = Placed::new(bytes) else { continue };
            if let Some(addresses) = matched(&object, &self.functions[index], self.image)
                && let Some(dwarf) = dwarf(&object, &object.image()?, self.store)?
            {
                return Ok(Some(Origin { dwarf, addresses }));
            }
        }
        let member = recorded.member().map(|name| format!("({})", text(name))).unwrap_or_default();
        Err(anyhow!(
            "{}{member} is missing or comes from another build, so its lines are unknown; \
             run dsymutil after linking, or keep the objects",
            text(recorded.path())
        ))
    }

    fn members(&self, recorded: &[u8]) -> Members<'a> {
        let recorded = text(recorded);
        let recorded = Path::new(&*recorded);
        // A build that was copied elsewhere has its objects near the program.
        let beside = self.folder.join(recorded.file_name().unwrap_or_default());
        let files = [self.folder.join(recorded), beside].into_iter().filter_map(|path| map(&path).ok());
        let mut members = Members::default();
        for bytes in files.flat_map(|file| universal::or_whole(self.store.keep(file))) {
            members.entry(None).or_default().push(bytes);
            for member in archive::members(bytes).into_iter().flatten() {
                if let Content::Here(bytes) = member.content {
                    members.entry(Some(member.name)).or_default().push(bytes);
                }
            }
        }
        members
    }
}

/// Where `object` has each of the program's `functions`, if it has the same code for all.
fn matched(object: &Placed, functions: &[ObjectMapEntry], program: &Image) -> Option<FxHashMap<u64, u64>> {
    let symbols: FxHashMap<_, _> =
        object.file.symbols().filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol))).collect();
    let mut relocated = FxHashMap::default();
    let mut addresses = FxHashMap::default();
    for function in functions {
        let symbol = symbols.get(function.name())?;
        let section = object.raw().section_by_index(symbol.section_index()?).ok()?;
        let is_relocated = relocated.entry(section.index()).or_insert_with(|| {
            let mut bytes = vec![false; section.data().map_or(0, <[u8]>::len)];
            for entry in section.macho_relocations().unwrap_or_default() {
                // The linker may also change the opcode before an x86-64 displacement.
                let at = entry.info(super::LE).r_address as usize;
                bytes.iter_mut().skip(at.saturating_sub(3)).take(7).for_each(|byte| *byte = true);
            }
            bytes
        });
        let start = usize::try_from(symbol.address().checked_sub(section.address())?).ok()?;
        let (own, linked) = (section.data().ok()?.get(start..)?, program.bytes_at(function.address())?);
        let pairs = own.iter().zip(linked).zip(&is_relocated[start..]).take(function.size() as usize);
        let differing =
            pairs.filter(|((own, linked), is_relocated)| own != linked && !**is_relocated).count();
        // On AArch64 it may rewrite a load that has no relocation.
        if differing as u64 > 4 + function.size() / 32 {
            return None;
        }
        addresses.insert(function.address(), object.layout.symbol(symbol));
    }
    Some(addresses)
}

impl Source for DebugMap<'_> {
    fn frames(&self, address: u64, outermost: Option<&str>) -> Vec<Frame> {
        self.locate(address).map(|(dwarf, address)| dwarf.frames(address, outermost)).unwrap_or_default()
    }

    fn never_returns(&self, address: u64, callee: &str) -> bool {
        self.locate(address).is_some_and(|(dwarf, address)| dwarf.never_returns(address, callee))
    }

    fn problems(&self) -> Vec<String> {
        let opened = self.origins.iter().filter_map(|origin| origin.get()?.as_ref());
        self.problems.list().into_iter().chain(opened.flat_map(|origin| origin.dwarf.problems())).collect()
    }

    fn producers(&self) -> Vec<(String, u64)> {
        let used = (0..self.origins.len()).into_par_iter().filter(|&index| !self.functions[index].is_empty());
        used.filter_map(|index| self.origin(index)).flat_map_iter(|origin| origin.dwarf.producers()).collect()
    }
}

/// That of one file: an object of the map, or a linked file that has its own.
pub fn dwarf<'a>(placed: &Placed<'a>, image: &Image, store: &'a Store) -> Result<Option<DwarfSource<'a>>> {
    sections::whole(&placed.file, image, store, |section, bytes| {
        relocate::apply(placed, section.index(), bytes)
    })
}
