//! The Thumb code of Cortex-M cores in ELF files. Addends are held in the instructions.

use object::elf;

use super::attributes::{self, Attribute};
use super::machine::{Machine, Site};
use crate::binary::Parsed;
use crate::binary::patch::Patch;
use crate::isa::thumb::AAPCS;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: elf::EM_ARM,
    name: "Cortex-M",
    target,
    reach: 1 << 24,
    entry: |value| (value & 1 == 1).then_some(value & !1),
    code_mark: Some(b't'),
    relocate,
    relative: elf::R_ARM_RELATIVE,
    indirect: elf::R_ARM_IRELATIVE,
    slots: &[elf::R_ARM_GLOB_DAT, elf::R_ARM_JUMP_SLOT],
    // Firmware is linked statically.
    stubs: |_| Vec::new(),
};

/// The tags and values are those of the addenda to Arm's ABI.
fn target(file: &Parsed) -> Result<Target, String> {
    let number =
        |tag| match attributes::find(file, ".ARM.attributes", tag, |tag| matches!(tag, 4 | 5 | 65 | 67)) {
            Some(Attribute::Number(number)) => number,
            _ => 0,
        };
    let (version, profile, floats) = (number(6), number(7), number(10));
    let usual_cpu = match version {
        11 | 12 => "cortex-m0plus",
        _ if profile != u64::from(b'M') => return Err("32-bit Arm of another profile than Cortex-M".into()),
        21.. => "cortex-m55",
        // Version 5 of the floating-point unit.
        _ if floats >= 7 => "cortex-m7",
        _ => "cortex-m4",
    };
    Ok(Target {
        architecture: Architecture::Thumb,
        abi: &AAPCS,
        pointer_bytes: 4,
        usual_cpu: Some(usual_cpu),
    })
}

/// Where an instruction has the bits of a number. The upper half of a wide one comes first in memory.
type Pieces = &'static [(u32, u32, u32)];

const HALF_WORD: Pieces = &[(0, 12, 4), (10, 11, 1), (28, 8, 3), (16, 0, 8)];
const FAR_JUMP: Pieces = &[(10, 24, 1), (29, 23, 1), (27, 22, 1), (0, 12, 10), (16, 1, 11)];
const BRANCH: Pieces = &[(10, 20, 1), (27, 19, 1), (29, 18, 1), (0, 12, 6), (16, 1, 11)];

fn relocate(site: &Site, stored: u64, _: &[Site]) -> Option<Patch> {
    use elf::*;
    let &Site { kind, target, slot, place, got, .. } = site;
    let distance = (target & !1).wrapping_sub(place);
    let held = |pieces: Pieces, bits: u32| {
        let value = pieces
            .iter()
            .fold(0, |all, &(at, from, width)| all | (stored >> at & ((1 << width) - 1)) << from);
        ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
    };
    // A far jump has two bits inverted unless it goes backwards.
    let flipped = |offset: u64| if offset >> 24 & 1 == 0 { offset ^ 3 << 22 } else { offset };
    let half_word = |origin: u64, shift: u32| {
        Patch::scattered(4, target.wrapping_sub(origin).wrapping_add(held(HALF_WORD, 16)) >> shift, HALF_WORD)
    };
    Some(match kind {
        R_ARM_ABS32 | R_ARM_TARGET1 => Patch::word(4, target),
        R_ARM_REL32 => Patch::word(4, target.wrapping_sub(place)),
        R_ARM_GOT32 => Patch::word(4, slot.wrapping_sub(got)),
        R_ARM_GOT_PREL => Patch::word(4, slot.wrapping_sub(place)),
        R_ARM_THM_PC22 | R_ARM_THM_JUMP24 => {
            Patch::scattered(4, flipped(distance.wrapping_add(flipped(held(FAR_JUMP, 25)))), FAR_JUMP)
        }
        R_ARM_THM_JUMP19 => Patch::scattered(4, distance.wrapping_add(held(BRANCH, 21)), BRANCH),
        R_ARM_THM_PC11 => Patch::scattered(2, distance.wrapping_add(held(&[(0, 1, 11)], 12)), &[(0, 1, 11)]),
        R_ARM_THM_MOVW_ABS_NC => half_word(0, 0),
        R_ARM_THM_MOVT_ABS => half_word(0, 16),
        R_ARM_THM_MOVW_PREL_NC => half_word(place, 0),
        R_ARM_THM_MOVT_PREL => half_word(place, 16),
        _ => return None,
    })
}
