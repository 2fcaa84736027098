//! The loader of COFF objects and of the PE programs that are linked from them, for x86-64 and AArch64.

mod aarch64;
mod bounds;
mod debug;
mod imports;
mod relocate;
mod x86_64;

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use object::{Object as _, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, pe};

use super::image::{Content, Image, Section};
use super::layout::{Layout, ensure_apart};
use super::loader::{Input, Loaded, Refusal, Start};
use super::patch::Patch;
use super::{Parsed, Producer, text};
use crate::isa::Target;

static MACHINES: [Machine; 2] = [x86_64::MACHINE, aarch64::MACHINE];

/// All that the loader has to know of an instruction set.
struct Machine {
    number: pe::Machine,
    target: Target,
    reach: u64,
    relocate: fn(&relocate::Site) -> Option<Patch>,
    /// What may be the linker's stubs, each as its address and that of its slot.
    stubs: fn(&Section) -> Vec<(u64, u64)>,
    /// The code ranges in a `.pdata` table, given the address that it counts from.
    unwound: fn(&[u8], u64, &Image) -> Vec<Range<u64>>,
    /// Whether compilers put a function's jump tables after its code.
    has_tables_in_code: bool,
}

/// Goes by the header alone, so that a foreign file is named even if we cannot parse it.
fn machine(bytes: &[u8]) -> Result<&'static Machine> {
    let at = match bytes {
        [b'M', b'Z', ..] => {
            let header = super::patch::stored(bytes, 0x3c) as u32 as usize;
            bytes.get(header..).filter(|rest| rest.starts_with(b"PE\0\0")).context("it has no PE header")?;
            header + 4
        }
        [0, 0, 0xff, 0xff, ..] => 6,
        _ => 0,
    };
    let number = bytes.get(at..).and_then(<[u8]>::first_chunk).context("its header is cut short")?;
    let name = match pe::Machine(u16::from_le_bytes(*number)) {
        number if let Some(machine) = MACHINES.iter().find(|each| each.number == number) => {
            return Ok(machine);
        }
        pe::IMAGE_FILE_MACHINE_I386 => "32-bit x86",
        pe::IMAGE_FILE_MACHINE_ARM | pe::IMAGE_FILE_MACHINE_ARMNT => "32-bit Arm in PE/COFF",
        pe::IMAGE_FILE_MACHINE_ARM64EC | pe::IMAGE_FILE_MACHINE_ARM64X => "Arm64EC",
        number => &format!("PE/COFF machine {:#x}", number.0),
    };
    bail!(Refusal::of_architecture(name, "x86-64 or AArch64"))
}

pub fn target(bytes: &[u8]) -> Result<Target> {
    Ok(machine(bytes)?.target)
}

/// A file with the addresses that we give it.
struct Placed<'a> {
    file: Parsed<'a>,
    machine: &'static Machine,
    layout: Layout,
}

impl<'a> Placed<'a> {
    fn new(bytes: &'a [u8]) -> Result<Placed<'a>> {
        let machine = machine(bytes)?;
        let file = Parsed::parse(bytes)?;
        ensure_apart(&file, bytes.len())?;
        let mut layout = Layout::new(&file, machine.reach, is_loaded)?;
        // MSVC's jump tables count from this symbol, and an object's relative addresses count from zero.
        if let Some(base) = file.symbol_by_name("__ImageBase")
            && let Some(address) = layout.symbols.get_mut(base.index().0)
        {
            *address = 0;
        }
        Ok(Placed { file, machine, layout })
    }

    fn contents(&self, section: &object::Section<'a, '_>) -> Result<Cow<'a, [u8]>> {
        let mut bytes = Cow::from(section.data()?);
        relocate::apply(self, section.index(), &mut bytes)?;
        Ok(bytes)
    }

    fn image(&self) -> Result<Image<'a>> {
        let mut sections = Vec::new();
        for section in self.file.sections().filter(is_loaded) {
            let content = match characteristics(&section) {
                flags if flags.contains(pe::IMAGE_SCN_MEM_EXECUTE) => Content::Code,
                flags if !flags.contains(pe::IMAGE_SCN_MEM_WRITE) => Content::Constants,
                _ => continue,
            };
            sections.push(Section {
                name: text(section.name_bytes()?),
                address: self.layout.section(section.index().0, section.address()),
                bytes: self.contents(&section)?,
                alignment: section.align().max(1),
                content,
            });
        }
        Image::new(sections)
    }

    /// Objects have a symbol table, and so have MinGW's programs. A library's exports name a little more.
    fn starts(&self) -> Result<Vec<Start<'a>>> {
        let mut starts = Vec::new();
        let mut sources = 0;
        for symbol in self.file.symbols() {
            sources += usize::from(symbol.kind() == SymbolKind::File);
            let is_typed = symbol.kind() == SymbolKind::Text;
            if (is_typed || symbol.is_global())
                && symbol.section_index().is_some()
                && let Ok(name) = symbol.name_bytes()
            {
                let name = weak_name(name);
                let rank = Start::rank(name, is_typed, symbol.is_local(), symbol.is_weak());
                let address = self.layout.symbol(&symbol);
                starts.push(Start { address, size: 0, symbol: text(name), file: sources, rank });
            }
        }
        for export in self.file.exports()? {
            let export = export?;
            if let (object::NameOrOrdinal::Name(name), object::ExportTarget::Address { address }) =
                (export.name(), export.target())
            {
                let (symbol, rank) = (text(name).into_owned().into(), Start::rank(name, true, false, false));
                starts.push(Start { address, size: 0, symbol, file: sources, rank });
            }
        }
        Ok(starts)
    }
}

pub fn load(Input { bytes, path, store }: Input<'_>) -> Result<Loaded<'_>> {
    let placed = Placed::new(bytes)?;
    let Placed { file, machine, .. } = &placed;
    let (image, base) = (placed.image()?, file.relative_address_base());
    let debug = debug::Opener::new(bytes, &placed, path, store);
    let mut symbols = placed.starts()?;
    symbols.extend(debug.starts());
    let tables = image.sections.iter().filter(|section| section.name.starts_with(".pdata"));
    let mut loaded = Loaded {
        target: machine.target,
        linked: file.kind() != ObjectKind::Relocatable,
        symbols,
        unwound: tables.flat_map(|table| (machine.unwound)(&table.bytes, base, &image)).collect(),
        data_marks: Vec::new(),
        imports: imports::slots(&placed)?,
        image,
        producer: Producer::default(),
        debug: Box::new(debug),
    };
    loaded.symbols.retain(|start| loaded.image.code_at(start.address).is_some());
    loaded.unwound.sort_by_key(|range| range.start);
    if loaded.linked {
        let stubs = imports::stubs(&loaded, machine);
        // MinGW's symbol table names every function.
        if !file.symbols().any(|symbol| symbol.kind() == SymbolKind::Text) {
            bounds::add_leaves(&mut loaded, &stubs, base);
        }
        imports::add_stubs(&mut loaded, &stubs);
    }
    if machine.has_tables_in_code {
        bounds::mark_tables(&mut loaded, base);
    }
    Ok(loaded)
}

/// A weak function `f` is defined by another symbol, `.weak.f.` and something unique.
fn weak_name(symbol: &[u8]) -> &[u8] {
    symbol.strip_prefix(b".weak.").and_then(|rest| rest.split(|byte| *byte == b'.').next()).unwrap_or(symbol)
}

fn characteristics(section: &object::Section) -> pe::SectionFlags {
    match section.flags() {
        SectionFlags::Coff { characteristics } => characteristics,
        _ => pe::SectionFlags(0),
    }
}

fn is_loaded(section: &object::Section) -> bool {
    let flags = characteristics(section);
    flags.contains(pe::IMAGE_SCN_MEM_EXECUTE)
        || !flags
            .intersects(pe::IMAGE_SCN_MEM_DISCARDABLE | pe::IMAGE_SCN_LNK_REMOVE | pe::IMAGE_SCN_LNK_INFO)
}

/// The little-endian words of a table.
fn words<const N: usize>(table: &[u8]) -> impl Iterator<Item = [u64; N]> {
    let entries = table.as_chunks::<4>().0.as_chunks::<N>().0;
    entries.iter().map(|entry| entry.map(|word| u32::from_le_bytes(word).into()))
}
