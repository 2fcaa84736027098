//! The loader of Mach-O files, for x86-64 and AArch64.

mod debug;
mod debug_map;
mod linked;
mod relocate;
pub mod universal;

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use object::read::macho::{MachHeader, MachOFile64};
use object::{Endianness, Object as _, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, macho};

use super::image::{Content, Image, Section};
use super::layout::{Layout, ensure_apart};
use super::loader::{Input, Loaded, Refusal, Start};
use super::{Parsed, Producer, aarch64, display_name, text};
use crate::isa::aarch64::AAPCS64_PLATFORM;
use crate::isa::x86::SYSTEM_V;
use crate::isa::{Architecture, Target};

type MachO<'a> = MachOFile64<'a, Endianness>;
const LE: Endianness = Endianness::Little;

struct Machine {
    cpu: macho::CpuType,
    target: Target,
    relocate: relocate::Rule,
}

static MACHINES: [Machine; 2] = [
    Machine {
        cpu: macho::CPU_TYPE_X86_64,
        target: Target {
            architecture: Architecture::X86_64,
            abi: &SYSTEM_V,
            pointer_bytes: 8,
            usual_cpu: None,
        },
        relocate: relocate::x86_64,
    },
    Machine {
        cpu: macho::CPU_TYPE_ARM64,
        target: Target {
            architecture: Architecture::AArch64,
            abi: &AAPCS64_PLATFORM,
            pointer_bytes: 8,
            usual_cpu: None,
        },
        relocate: relocate::aarch64,
    },
];

fn machine_for(cpu: macho::CpuType) -> Result<&'static Machine> {
    let name = match cpu {
        _ if let Some(machine) = MACHINES.iter().find(|machine| machine.cpu == cpu) => return Ok(machine),
        macho::CPU_TYPE_X86 => "32-bit x86",
        macho::CPU_TYPE_ARM => "32-bit Arm in Mach-O",
        macho::CPU_TYPE_ARM64_32 => "32-bit AArch64 (arm64_32)",
        macho::CPU_TYPE_POWERPC | macho::CPU_TYPE_POWERPC64 => "PowerPC",
        _ => &format!("Mach-O CPU type {}", cpu.0),
    };
    bail!(Refusal::of_architecture(name, "x86-64 or AArch64"))
}

pub fn target(bytes: &[u8]) -> Result<Target> {
    Ok(machine(bytes)?.target)
}

fn machine(bytes: &[u8]) -> Result<&'static Machine> {
    let &[first, _, _, _, cpu @ ..] = bytes.first_chunk::<8>().context("its header is cut short")?;
    machine_for(macho::CpuType(if first == 0xfe { u32::from_be_bytes(cpu) } else { u32::from_le_bytes(cpu) }))
}

/// One architecture's file, with the addresses that we give it.
struct Placed<'a> {
    file: Parsed<'a>,
    machine: &'static Machine,
    layout: Layout,
}

impl<'a> Placed<'a> {
    fn new(bytes: &'a [u8]) -> Result<Placed<'a>> {
        let (machine, file) = (machine(bytes)?, Parsed::MachO64(MachO::parse(bytes)?));
        ensure!(file.is_little_endian(), "its header has the wrong byte order");
        let is_loaded = |section: &object::Section| !flags(section).contains(macho::S_ATTR_DEBUG);
        Ok(Placed { layout: Layout::new(&file, aarch64::REACH, is_loaded)?, file, machine })
    }

    fn raw(&self) -> &MachO<'a> {
        let Parsed::MachO64(raw) = &self.file else { unreachable!("`new` has made it so") };
        raw
    }

    fn image(&self) -> Result<Image<'a>> {
        ensure_apart(&self.file, self.raw().data().len())?;
        let mut sections = vec![self.layout.got_section()];
        for section in self.file.sections() {
            let name = text(section.name_bytes()?);
            let Some(content) = content(&section, &name) else { continue };
            let mut bytes = Cow::from(section.data()?);
            relocate::apply(self, section.index(), &mut bytes)?;
            let address = self.layout.section(section.index().0, section.address());
            sections.push(Section { name, address, bytes, alignment: section.align().max(1), content });
        }
        Image::new(sections)
    }

    /// Symbols have no types or sizes. Those that start with `l` or `L` are the assembler's own labels.
    fn starts(&self) -> Vec<Start<'a>> {
        let start = |symbol: object::Symbol<'a, '_>| {
            let name = symbol.name_bytes().ok().filter(|name| !matches!(name, [] | [b'l' | b'L', ..]))?;
            symbol.section_index()?;
            let name = without_prefix(name);
            let rank = Start::rank(name, true, symbol.is_local(), symbol.is_weak());
            Some(Start { address: self.layout.symbol(&symbol), size: 0, symbol: text(name), file: 0, rank })
        };
        self.file.symbols().filter_map(start).collect()
    }
}

pub fn load(Input { bytes, path, store }: Input<'_>) -> Result<Loaded<'_>> {
    let placed = Placed::new(bytes)?;
    if placed.file.kind() == ObjectKind::Core {
        bail!(Refusal("this is a core dump; give the program itself".into()));
    }
    let linked = placed.file.kind() != ObjectKind::Relocatable;
    let mut image = placed.image()?;
    linked::rebase(placed.raw(), &mut image)?;
    let bundle = debug::bundle(&placed.file, path, store);
    let mut symbols = placed.starts();
    // The bundle keeps what `strip` has taken.
    symbols.extend(bundle.and_then(|bytes| Placed::new(bytes).ok()).iter().flat_map(Placed::starts));
    let imports = match linked {
        true => linked::imports(placed.raw())?,
        false => placed.layout.undefined(&placed.file).collect(),
    };
    let name = |(address, symbol)| (address, display_name(&text(without_prefix(symbol))));
    Ok(Loaded {
        target: placed.machine.target,
        linked,
        symbols,
        unwound: linked::function_ranges(placed.raw(), &image)?,
        data_marks: linked::data_marks(placed.raw(), placed.layout.shift)?,
        imports: imports.into_iter().map(name).collect(),
        image,
        producer: Producer::default(),
        debug: Box::new(debug::Opener { bytes: bundle.unwrap_or(bytes), path }),
    })
}

pub fn is_debug_only(bytes: &[u8]) -> bool {
    let header = macho::MachHeader64::<Endianness>::parse(bytes, 0);
    header.is_ok_and(|header| header.filetype(LE) == macho::MH_DSYM)
}

/// C's names get an underscore before them.
fn without_prefix(symbol: &[u8]) -> &[u8] {
    symbol.strip_prefix(b"_").filter(|rest| !rest.is_empty()).unwrap_or(symbol)
}

fn flags(section: &object::Section) -> macho::SectionFlags {
    match section.flags() {
        SectionFlags::MachO { flags, .. } => flags,
        _ => macho::SectionFlags(0),
    }
}

fn content(section: &object::Section, name: &str) -> Option<Content> {
    let flags = flags(section);
    let segment = section.segment_name_bytes().ok().flatten().unwrap_or_default();
    Some(match flags.typ() {
        macho::S_SYMBOL_STUBS => Content::Stubs,
        macho::S_NON_LAZY_SYMBOL_POINTERS => Content::Slots,
        _ if matches!(name, "__stub_helper" | "__objc_stubs") => Content::Stubs,
        _ if flags.intersects(macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS) => {
            Content::Code
        }
        _ if name == "__const" || segment == b"__TEXT" && name != "__eh_frame" => Content::Constants,
        _ => return None,
    })
}
