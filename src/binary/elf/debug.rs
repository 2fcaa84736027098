//! An ELF file's DWARF, with the parts of it that lie in other files.

use std::path::Path;

use anyhow::{Context, Result, bail};
use gimli::{DwarfPackage, LittleEndian};
use object::{Object as _, ObjectSection, elf};

use super::machine::Machine;
use super::{debug_files, flags, relocate};
use crate::binary::debug::Source;
use crate::binary::dwarf::sections::{is_needed, read};
use crate::binary::dwarf::{Code, Dwarf, DwarfSource, Reader, UnitRef, Units};
use crate::binary::image::Image;
use crate::binary::layout::Layout;
use crate::binary::loader::DebugOpener;
use crate::binary::store::Store;
use crate::binary::{Parsed, text};

pub struct Opener<'a> {
    pub machine: &'static Machine,
    /// The object's own file.
    pub path: Option<&'a Path>,
    /// That or its separate debug file, with its path.
    pub described_by: (Option<&'a Path>, &'a [u8]),
}

impl DebugOpener for Opener<'_> {
    fn open<'s>(&'s self, image: &'s Image, store: &'s Store) -> Result<Option<Box<dyn Source + 's>>> {
        let (path, file) = (self.described_by.0, Parsed::parse(self.described_by.1)?);
        if !file.has_debug_symbols() {
            return Ok(None);
        }
        let mut dwarf = whole(&file, self.machine, store)?;
        if let Some(supplement) = debug_files::supplement(&file, path, store) {
            dwarf.set_sup(whole(&supplement, self.machine, store)?);
        }
        let package = debug_files::package(self.path, store).map(|file| {
            let empty = Reader::new(&[], LittleEndian);
            DwarfPackage::load(|id| unrelocated(&file, id.dwo_name(), store), empty)
        });
        let package = package.transpose().context("its .dwp file")?;
        let path = self.path;
        let find_split = move |unit: UnitRef<'_, 's>| split_unit(unit, package.as_ref(), path, store);
        Ok(Some(Box::new(DwarfSource::new(dwarf, Code::of(image), Some(Box::new(find_split)))?)))
    }
}

fn whole<'a>(file: &Parsed<'a>, machine: &Machine, store: &'a Store) -> Result<Dwarf<'a>> {
    let layout = Layout::new(file, machine.reach, super::is_loaded)?;
    Dwarf::load(|id| {
        let section = is_needed(id).then(|| find(file, id.name())).flatten();
        read(section, store, |section, bytes| relocate::apply(file, machine, &layout, section.index(), bytes))
    })
}

/// A section of a `.dwo` or `.dwp` file.
fn unrelocated<'a>(file: &Parsed<'a>, name: Option<&str>, store: &'a Store) -> Result<Reader<'a>> {
    read(name.and_then(|name| find(file, name)), store, |_, _| Ok(()))
}

fn find<'a, 'f>(file: &'f Parsed<'a>, name: &str) -> Option<object::Section<'a, 'f>> {
    // Type units come in sections of the same name: in groups, or before the compilation unit's.
    let section = (file.sections())
        .filter(|section| !flags(section).contains(elf::SHF_GROUP))
        .filter(|section| section.name_bytes() == Ok(name.as_bytes()))
        .last();
    // Looking up by name also finds the old compressed form, `.zdebug_*`.
    section.or_else(|| file.section_by_name(name))
}

fn split_unit<'a>(
    skeleton: UnitRef<'_, 'a>,
    package: Option<&DwarfPackage<Reader<'a>>>,
    path: Option<&Path>,
    store: &'a Store,
) -> Result<Option<Units<'a>>> {
    let (Some(id), Some(name)) = (skeleton.dwo_id, skeleton.dwo_name()?) else { return Ok(None) };
    if let Some(package) = package
        && let Some(dwarf) = package.find_cu(id, skeleton.dwarf)?
        && let Some(found) = Units::split_half(dwarf, skeleton)
    {
        return Ok(Some(found));
    }

    let name = skeleton.attr_string(name)?.to_string_lossy();
    let name = Path::new(&*name);
    let recorded = Path::new(&*skeleton.comp_dir.map(|dir| text(dir.slice())).unwrap_or_default()).join(name);
    // A build that was copied elsewhere has its `.dwo` files near the object.
    let folder = path.and_then(Path::parent).unwrap_or(Path::new(""));
    for candidate in [&recorded, &folder.join(name), &folder.join(name.file_name().unwrap_or_default())] {
        let Some(file) = debug_files::open(candidate, store) else { continue };
        let mut dwarf = Dwarf::load(|id| unrelocated(&file, id.dwo_name().filter(|_| is_needed(id)), store))?;
        dwarf.make_dwo(skeleton.dwarf);
        if let Some(found) = Units::split_half(dwarf, skeleton) {
            return Ok(Some(found));
        }
    }
    bail!(
        "{} is missing or comes from another build, so inlined calls are unknown; keep it beside the object",
        recorded.display()
    )
}
