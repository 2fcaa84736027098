//! AArch64 in COFF and PE files.

use std::ops::Range;

use object::pe;

use super::relocate::{SEGMENT, Site};
use super::{Machine, words};
use crate::binary::aarch64::{REACH, in_page, pages, scale, split_field, split_value, stubs};
use crate::binary::image::Image;
use crate::binary::patch::{Patch, stored};
use crate::isa::aarch64::AAPCS64_PLATFORM;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: pe::IMAGE_FILE_MACHINE_ARM64,
    target: Target {
        architecture: Architecture::AArch64,
        abi: &AAPCS64_PLATFORM,
        pointer_bytes: 8,
        usual_cpu: None,
    },
    reach: REACH,
    relocate,
    stubs,
    unwound,
    has_tables_in_code: false,
};

fn relocate(&Site { kind, target, place, stored }: &Site) -> Option<Patch> {
    use pe::*;
    let distance = target.wrapping_sub(place);
    let offset = u64::from(stored >> 10 & 0xfff) << scale(stored);
    Some(match kind {
        IMAGE_REL_ARM64_ADDR64 => Patch::word(8, target),
        IMAGE_REL_ARM64_ADDR32 | IMAGE_REL_ARM64_ADDR32NB | IMAGE_REL_ARM64_SECREL => Patch::word(4, target),
        IMAGE_REL_ARM64_SECTION => Patch::word(2, SEGMENT),
        IMAGE_REL_ARM64_REL32 => Patch::word(4, distance.wrapping_sub(4)),
        IMAGE_REL_ARM64_BRANCH26 => Patch::field(0, 26, distance >> 2),
        IMAGE_REL_ARM64_BRANCH19 => Patch::field(5, 19, distance >> 2),
        IMAGE_REL_ARM64_BRANCH14 => Patch::field(5, 14, distance >> 2),
        IMAGE_REL_ARM64_REL21 => split_field(distance.wrapping_add_signed(split_value(stored))),
        IMAGE_REL_ARM64_PAGEBASE_REL21 => pages(place, target.wrapping_add_signed(split_value(stored))),
        IMAGE_REL_ARM64_PAGEOFFSET_12A
        | IMAGE_REL_ARM64_PAGEOFFSET_12L
        | IMAGE_REL_ARM64_SECREL_LOW12A
        | IMAGE_REL_ARM64_SECREL_LOW12L => in_page(target.wrapping_add(offset), scale(stored)),
        IMAGE_REL_ARM64_SECREL_HIGH12A => in_page(target >> 12, 0),
        _ => return None,
    })
}

/// An entry holds the number of instructions, or says where to find it.
fn unwound(table: &[u8], base: u64, image: &Image) -> Vec<Range<u64>> {
    let range = |[start, details]: [u64; 2]| {
        let instructions = match details & 3 {
            0 => stored(image.bytes_at(base.wrapping_add(details))?, 0) & 0x3_ffff,
            _ => details >> 2 & 0x7ff,
        };
        Some(base.wrapping_add(start)..base.wrapping_add(start + 4 * instructions))
    };
    words(table).filter_map(range).collect()
}
