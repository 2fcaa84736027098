//! Applies the relocations of a Mach-O object. The place holds the addend, but for AArch64's instructions.

use std::borrow::Cow;

use anyhow::{Context, Result};
use object::macho::{self, RelocationInfo};
use object::{Object as _, SectionIndex};

use super::{LE, Placed};
use crate::binary::aarch64::{in_page, pages, scale};
use crate::binary::patch::{self, Patch};

pub type Rule = fn(&Site) -> Option<Patch>;

pub struct Site {
    entry: RelocationInfo,
    /// The symbol's address. For a reference to a section, how far that has moved.
    target: u64,
    slot: u64,
    place: u64,
    stored: u64,
    /// The entry before, which on AArch64 may give the addend.
    previous: Option<RelocationInfo>,
}

pub fn apply(placed: &Placed, section: SectionIndex, bytes: &mut Cow<[u8]>) -> Result<()> {
    let layout = &placed.layout;
    if layout.symbols.is_empty() {
        return Ok(());
    }
    let mut previous = None;
    for entry in placed.raw().section_by_index(section)?.macho_relocations()? {
        let entry = entry.info(LE);
        let (number, offset) = (entry.r_symbolnum as usize, u64::from(entry.r_address));
        let target = match entry.r_extern {
            true => *layout.symbols.get(number).context("a relocation has no symbol")?,
            // Debug sections stay where they are.
            false if layout.section(number, 0) == 0 => 0,
            false => layout.shift,
        };
        let (place, stored) = (layout.section(section.0, 0) + offset, patch::stored(bytes, offset));
        let site = Site { entry, target, slot: layout.slot(number), place, stored, previous };
        if let Some(patch) = (placed.machine.relocate)(&site) {
            let written = patch.added_to(stored).write(bytes.to_mut(), offset);
            written.context("a relocation is outside its section")?;
        }
        previous = Some(entry);
    }
    Ok(())
}

pub fn x86_64(site: &Site) -> Option<Patch> {
    use macho::*;
    let word = |value| Patch::word(1 << site.entry.r_length, value);
    let next = site.place + 4;
    Some(match site.entry.r_type {
        X86_64_RELOC_UNSIGNED => word(site.target),
        X86_64_RELOC_SUBTRACTOR => word(site.target.wrapping_neg()),
        // The assembler has worked out the distance to another section.
        _ if !site.entry.r_extern => return None,
        X86_64_RELOC_GOT_LOAD | X86_64_RELOC_GOT | X86_64_RELOC_TLV => word(site.slot.wrapping_sub(next)),
        X86_64_RELOC_BRANCH
        | X86_64_RELOC_SIGNED
        | X86_64_RELOC_SIGNED_1
        | X86_64_RELOC_SIGNED_2
        | X86_64_RELOC_SIGNED_4 => word(site.target.wrapping_sub(next)),
        _ => return None,
    })
}

pub fn aarch64(site: &Site) -> Option<Patch> {
    use macho::*;
    let &Site { slot, place, .. } = site;
    let addend = site.previous.filter(|entry| entry.r_type == ARM64_RELOC_ADDEND);
    let addend = addend.map_or(0, |entry| (entry.r_symbolnum << 8) as i32 >> 8);
    let target = site.target.wrapping_add_signed(addend.into());
    let word = |value| Patch::word(1 << site.entry.r_length, value);
    Some(match site.entry.r_type {
        ARM64_RELOC_UNSIGNED => word(target),
        ARM64_RELOC_SUBTRACTOR => word(target.wrapping_neg()),
        ARM64_RELOC_BRANCH26 => Patch::field(0, 26, target.wrapping_sub(place) >> 2),
        ARM64_RELOC_PAGE21 => pages(place, target),
        ARM64_RELOC_PAGEOFF12 => in_page(target, scale(site.stored as u32)),
        ARM64_RELOC_GOT_LOAD_PAGE21 | ARM64_RELOC_TLVP_LOAD_PAGE21 => pages(place, slot),
        ARM64_RELOC_GOT_LOAD_PAGEOFF12 | ARM64_RELOC_TLVP_LOAD_PAGEOFF12 => in_page(slot, 3),
        _ => return None,
    })
}
