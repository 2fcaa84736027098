//! x86-64 in ELF files.

use object::{Object as _, elf};

use super::machine::{Machine, Site};
use crate::binary::patch::Patch;
use crate::binary::x86_64::{REACH, stubs};
use crate::isa::x86::SYSTEM_V;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: elf::EM_X86_64,
    name: "x86-64",
    target: |file| match file.is_64() {
        true => Ok(Target {
            architecture: Architecture::X86_64,
            abi: &SYSTEM_V,
            pointer_bytes: 8,
            usual_cpu: None,
        }),
        false => Err("32-bit x86-64 (x32)".into()),
    },
    reach: REACH,
    entry: Some,
    code_mark: None,
    relocate,
    relative: elf::R_X86_64_RELATIVE,
    indirect: elf::R_X86_64_IRELATIVE,
    slots: &[elf::R_X86_64_GLOB_DAT, elf::R_X86_64_JUMP_SLOT],
    // Whatever a linker puts before the jump, it starts stubs at multiples of 8 or 16 bytes.
    stubs: |plt| stubs(plt, 8),
};

fn relocate(site: &Site, _: u64, _: &[Site]) -> Option<Patch> {
    use elf::*;
    let &Site { kind, target, slot, place, got, addend, .. } = site;
    Some(match kind {
        R_X86_64_64 | R_X86_64_DTPOFF64 | R_X86_64_TPOFF64 => Patch::word(8, target),
        R_X86_64_32 | R_X86_64_32S | R_X86_64_DTPOFF32 | R_X86_64_TPOFF32 => Patch::word(4, target),
        R_X86_64_PC64 => Patch::word(8, target.wrapping_sub(place)),
        R_X86_64_PC32 | R_X86_64_PLT32 => Patch::word(4, target.wrapping_sub(place)),
        R_X86_64_PC16 => Patch::word(2, target.wrapping_sub(place)),
        R_X86_64_PC8 => Patch::word(1, target.wrapping_sub(place)),
        R_X86_64_GOTPCREL
        | R_X86_64_GOTPCRELX
        | R_X86_64_REX_GOTPCRELX
        | R_X86_64_GOTTPOFF
        | R_X86_64_TLSGD
        | R_X86_64_TLSLD
        | R_X86_64_GOTPC32_TLSDESC => Patch::word(4, slot.wrapping_sub(place)),
        R_X86_64_GOTPCREL64 => Patch::word(8, slot.wrapping_sub(place)),
        R_X86_64_GOT64 | R_X86_64_GOTPLT64 => Patch::word(8, slot.wrapping_sub(got)),
        R_X86_64_GOTOFF64 | R_X86_64_PLTOFF64 => Patch::word(8, target.wrapping_sub(got)),
        R_X86_64_GOTPC32 => Patch::word(4, got.wrapping_add_signed(addend).wrapping_sub(place)),
        R_X86_64_GOTPC64 => Patch::word(8, got.wrapping_add_signed(addend).wrapping_sub(place)),
        _ => return None,
    })
}
