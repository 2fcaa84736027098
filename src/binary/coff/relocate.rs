//! Applies the relocations of a COFF object. The place holds the addend.

use std::borrow::Cow;

use anyhow::{Context, Result};
use object::{Object as _, SectionIndex, pe};

use super::Placed;
use crate::binary::Parsed;
use crate::binary::patch;

/// The number by which CodeView knows the whole of an object's image. With it, an offset into a section
/// becomes an address. DWARF's sections lie at zero, so for them it stays an offset.
pub const SEGMENT: u64 = 1;

pub struct Site {
    pub kind: pe::RelocationType,
    /// The symbol's address.
    pub target: u64,
    pub place: u64,
    /// What is now at the place. A patch of a whole word is added to it.
    pub stored: u32,
}

pub fn apply(placed: &Placed, section: SectionIndex, bytes: &mut Cow<[u8]>) -> Result<()> {
    const LE: object::LittleEndian = object::LittleEndian;
    let entries = match &placed.file {
        Parsed::Coff(file) => file.section_by_index(section)?.coff_relocations()?,
        Parsed::CoffBig(file) => file.section_by_index(section)?.coff_relocations()?,
        _ => &[],
    };
    for entry in entries {
        let symbol = placed.layout.symbols.get(entry.symbol_table_index.get(LE) as usize);
        let offset = entry.virtual_address.get(LE).into();
        let stored = patch::stored(bytes, offset);
        let site = Site {
            kind: entry.typ.get(LE),
            target: *symbol.context("a relocation has no symbol")?,
            place: placed.layout.section(section.0, 0) + offset,
            stored: stored as u32,
        };
        if let Some(patch) = (placed.machine.relocate)(&site) {
            let written = patch.added_to(stored).write(bytes.to_mut(), offset);
            written.context("a relocation is outside its section")?;
        }
    }
    Ok(())
}
