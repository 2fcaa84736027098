//! RISC-V in ELF files.

use object::{Object as _, elf};

use super::attributes::{self, Attribute};
use super::machine::{Machine, Site};
use crate::binary::Parsed;
use crate::binary::image::Section;
use crate::binary::patch::Patch;
use crate::isa::riscv::ABI;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: elf::EM_RISCV,
    name: "RISC-V",
    target,
    reach: 1 << 30,
    entry: Some,
    code_mark: Some(b'x'),
    relocate,
    relative: elf::R_RISCV_RELATIVE,
    indirect: elf::R_RISCV_IRELATIVE,
    slots: &[elf::R_RISCV_JUMP_SLOT, elf::R_RISCV_32, elf::R_RISCV_64],
    stubs,
};

fn target(file: &Parsed) -> Result<Target, String> {
    const ARCHITECTURE_TAG: u64 = 5;
    // These take the codes of other instructions, so they would be misread.
    if let Some(Attribute::Text(all)) =
        attributes::find(file, ".riscv.attributes", ARCHITECTURE_TAG, |tag| tag % 2 == 1)
        && let Some(name) = ["zcmp", "zcmt", "zfinx", "xtheadvector"].iter().find(|&name| all.contains(name))
    {
        return Err(format!("RISC-V with the {name} extension"));
    }
    let (architecture, pointer_bytes) =
        if file.is_64() { (Architecture::RiscV64, 8) } else { (Architecture::RiscV32, 4) };
    Ok(Target { architecture, abi: &ABI, pointer_bytes, usual_cpu: None })
}

/// Since a linker may shorten the code, even jumps within a function and lengths in the debug information are relocated.
fn relocate(site: &Site, stored: u64, all: &[Site]) -> Option<Patch> {
    use elf::*;
    let &Site { kind, target, place, .. } = site;
    let distance = target.wrapping_sub(place);
    Some(match kind {
        R_RISCV_64 => Patch::word(8, target),
        R_RISCV_32 | R_RISCV_SET32 => Patch::word(4, target),
        R_RISCV_SET16 => Patch::word(2, target),
        R_RISCV_SET8 => Patch::word(1, target),
        R_RISCV_SET6 => Patch { bytes: 1, mask: 0x3f, bits: target },
        R_RISCV_32_PCREL => Patch::word(4, distance),
        R_RISCV_ADD64 => Patch::word(8, stored.wrapping_add(target)),
        R_RISCV_ADD32 => Patch::word(4, stored.wrapping_add(target)),
        R_RISCV_ADD16 => Patch::word(2, stored.wrapping_add(target)),
        R_RISCV_ADD8 => Patch::word(1, stored.wrapping_add(target)),
        R_RISCV_SUB64 => Patch::word(8, stored.wrapping_sub(target)),
        R_RISCV_SUB32 => Patch::word(4, stored.wrapping_sub(target)),
        R_RISCV_SUB16 => Patch::word(2, stored.wrapping_sub(target)),
        R_RISCV_SUB8 => Patch::word(1, stored.wrapping_sub(target)),
        R_RISCV_SUB6 => Patch { bytes: 1, mask: 0x3f, bits: stored.wrapping_sub(target) },
        R_RISCV_SUB_ULEB128 => {
            let minuend = at(place, all).find(|other| other.kind == R_RISCV_SET_ULEB128)?;
            leb128(stored, minuend.target.wrapping_sub(target))
        }
        R_RISCV_BRANCH => Patch::scattered(4, distance, &[(31, 12, 1), (25, 5, 6), (8, 1, 4), (7, 11, 1)]),
        R_RISCV_JAL => Patch::scattered(4, distance, &[(31, 20, 1), (21, 1, 10), (20, 11, 1), (12, 12, 8)]),
        R_RISCV_RVC_BRANCH => {
            Patch::scattered(2, distance, &[(12, 8, 1), (10, 3, 2), (5, 6, 2), (3, 1, 2), (2, 5, 1)])
        }
        R_RISCV_RVC_JUMP => {
            let pieces =
                [(12, 11, 1), (11, 4, 1), (9, 8, 2), (8, 10, 1), (7, 6, 1), (6, 7, 1), (3, 1, 3), (2, 5, 1)];
            Patch::scattered(2, distance, &pieces)
        }
        R_RISCV_CALL | R_RISCV_CALL_PLT => {
            let (first, second) = (upper(distance), lower(distance));
            Patch {
                bytes: 8,
                mask: first.mask | second.mask << 32,
                bits: first.bits & first.mask | second.bits << 32,
            }
        }
        R_RISCV_HI20 | R_RISCV_TPREL_HI20 => upper(target),
        R_RISCV_LO12_I | R_RISCV_TPREL_LO12_I => lower(target),
        R_RISCV_LO12_S | R_RISCV_TPREL_LO12_S => lower_of_store(target),
        // These name the `auipc` that has the upper bits.
        R_RISCV_PCREL_LO12_I => lower(at(target, all).find_map(from_counter)?),
        R_RISCV_PCREL_LO12_S => lower_of_store(at(target, all).find_map(from_counter)?),
        _ => upper(from_counter(site)?),
    })
}

fn at(place: u64, all: &[Site]) -> impl Iterator<Item = &Site> {
    all[all.partition_point(|site| site.place < place)..].iter().take_while(move |site| site.place == place)
}

/// The distance that an `auipc` and its partner span.
fn from_counter(site: &Site) -> Option<u64> {
    match site.kind {
        elf::R_RISCV_PCREL_HI20 => Some(site.target.wrapping_sub(site.place)),
        elf::R_RISCV_GOT_HI20 | elf::R_RISCV_TLS_GOT_HI20 => Some(site.slot.wrapping_sub(site.place)),
        _ => None,
    }
}

/// The lower bits are signed, so the upper ones are rounded.
fn upper(value: u64) -> Patch {
    Patch::field(12, 20, value.wrapping_add(0x800) >> 12)
}

fn lower(value: u64) -> Patch {
    Patch::field(20, 12, value)
}

fn lower_of_store(value: u64) -> Patch {
    Patch::scattered(4, value, &[(25, 5, 7), (7, 0, 5)])
}

/// The number keeps the length that it has.
fn leb128(stored: u64, value: u64) -> Patch {
    let bytes = (1 + stored.to_le_bytes().iter().take_while(|&byte| byte & 0x80 != 0).count()).min(8);
    Patch::scattered(bytes, value, &Vec::from_iter((0..bytes as u32).map(|byte| (8 * byte, 7 * byte, 7))))
}

/// Each `auipc t3, upper; ld t3, lower(t3)`, as the address of its stub and that of its slot.
fn stubs(section: &Section) -> Vec<(u64, u64)> {
    let words: Vec<i32> = section.bytes.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word)).collect();
    let stub = |(index, pair): (usize, &[i32])| {
        let address = section.address + 4 * index as u64;
        let slot = address.wrapping_add_signed(i64::from(pair[0] & !0xfff) + i64::from(pair[1] >> 20));
        (pair[0] & 0xfff == 0xe17 && pair[1] & 0xf_8fff == 0xe_0e03).then_some((address, slot))
    };
    words.windows(2).enumerate().filter_map(stub).collect()
}
