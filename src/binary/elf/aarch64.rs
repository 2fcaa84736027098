//! AArch64 in ELF files.

use object::{Object as _, elf};

use super::machine::{Machine, Site};
use crate::binary::aarch64::{REACH, in_page, pages, split_field, stubs};
use crate::binary::patch::Patch;
use crate::isa::aarch64::AAPCS64;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: elf::EM_AARCH64,
    name: "AArch64",
    target: |file| match file.is_64() {
        true => Ok(Target {
            architecture: Architecture::AArch64,
            abi: &AAPCS64,
            pointer_bytes: 8,
            usual_cpu: None,
        }),
        false => Err("32-bit AArch64 (ILP32)".into()),
    },
    reach: REACH,
    entry: Some,
    code_mark: Some(b'x'),
    relocate,
    relative: elf::R_AARCH64_RELATIVE,
    indirect: elf::R_AARCH64_IRELATIVE,
    slots: &[elf::R_AARCH64_GLOB_DAT, elf::R_AARCH64_JUMP_SLOT],
    stubs,
};

fn relocate(site: &Site, _: u64, _: &[Site]) -> Option<Patch> {
    use elf::*;
    let &Site { kind, target, slot, place, .. } = site;
    let distance = target.wrapping_sub(place);
    Some(match kind {
        R_AARCH64_ABS64 => Patch::word(8, target),
        R_AARCH64_ABS32 => Patch::word(4, target),
        R_AARCH64_PREL64 => Patch::word(8, distance),
        R_AARCH64_PREL32 => Patch::word(4, distance),
        R_AARCH64_PREL16 => Patch::word(2, distance),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => Patch::field(0, 26, distance >> 2),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => Patch::field(5, 19, distance >> 2),
        R_AARCH64_TSTBR14 => Patch::field(5, 14, distance >> 2),
        R_AARCH64_GOT_LD_PREL19 => Patch::field(5, 19, slot.wrapping_sub(place) >> 2),
        R_AARCH64_ADR_PREL_LO21 => split_field(distance),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC => pages(place, target),
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21 => pages(place, slot),
        R_AARCH64_LD64_GOT_LO12_NC | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC => in_page(slot, 3),
        R_AARCH64_ADD_ABS_LO12_NC
        | R_AARCH64_LDST8_ABS_LO12_NC
        | R_AARCH64_TLSLE_ADD_TPREL_LO12
        | R_AARCH64_TLSLE_ADD_TPREL_LO12_NC => in_page(target, 0),
        R_AARCH64_LDST16_ABS_LO12_NC => in_page(target, 1),
        R_AARCH64_LDST32_ABS_LO12_NC => in_page(target, 2),
        R_AARCH64_LDST64_ABS_LO12_NC => in_page(target, 3),
        R_AARCH64_LDST128_ABS_LO12_NC => in_page(target, 4),
        R_AARCH64_TLSLE_ADD_TPREL_HI12 => in_page(target >> 12, 0),
        R_AARCH64_MOVW_UABS_G0 | R_AARCH64_MOVW_UABS_G0_NC => Patch::field(5, 16, target),
        R_AARCH64_MOVW_UABS_G1 | R_AARCH64_MOVW_UABS_G1_NC => Patch::field(5, 16, target >> 16),
        R_AARCH64_MOVW_UABS_G2 | R_AARCH64_MOVW_UABS_G2_NC => Patch::field(5, 16, target >> 32),
        R_AARCH64_MOVW_UABS_G3 => Patch::field(5, 16, target >> 48),
        _ => return None,
    })
}
