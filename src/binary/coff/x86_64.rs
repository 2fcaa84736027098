//! x86-64 in COFF and PE files.

use std::ops::Range;

use object::pe;

use super::relocate::{SEGMENT, Site};
use super::{Machine, words};
use crate::binary::image::Image;
use crate::binary::patch::Patch;
use crate::binary::x86_64::{REACH, stubs};
use crate::isa::x86::WINDOWS;
use crate::isa::{Architecture, Target};

pub const MACHINE: Machine = Machine {
    number: pe::IMAGE_FILE_MACHINE_AMD64,
    target: Target { architecture: Architecture::X86_64, abi: &WINDOWS, pointer_bytes: 8, usual_cpu: None },
    reach: REACH,
    relocate,
    stubs: |section| stubs(section, 1),
    unwound,
    has_tables_in_code: true,
};

fn relocate(&Site { kind, target, place, .. }: &Site) -> Option<Patch> {
    use pe::*;
    Some(match kind {
        IMAGE_REL_AMD64_ADDR64 => Patch::word(8, target),
        IMAGE_REL_AMD64_ADDR32 | IMAGE_REL_AMD64_ADDR32NB | IMAGE_REL_AMD64_SECREL => Patch::word(4, target),
        IMAGE_REL_AMD64_SECTION => Patch::word(2, SEGMENT),
        // Each kind stands for one more byte of the instruction after the displacement.
        _ if (IMAGE_REL_AMD64_REL32.0..=IMAGE_REL_AMD64_REL32_5.0).contains(&kind.0) => {
            Patch::word(4, target.wrapping_sub(place + 4 + u64::from(kind.0 - IMAGE_REL_AMD64_REL32.0)))
        }
        _ => return None,
    })
}

/// MSVC gives a function a further, chained entry wherever it saves more registers.
fn unwound(table: &[u8], base: u64, image: &Image) -> Vec<Range<u64>> {
    const CHAINED: u8 = 4 << 3;
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for entry in words(table) {
        let [start, end, details] = entry.map(|offset| base.wrapping_add(offset));
        let is_chained = image.bytes_at(details).is_some_and(|bytes| bytes[0] & CHAINED != 0);
        match ranges.last_mut() {
            Some(last) if is_chained && last.end == start => last.end = end,
            _ => ranges.push(start..end),
        }
    }
    ranges
}
