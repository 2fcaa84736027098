//! Reads relocations in each of their encodings, and applies those of an unlinked object.

use std::borrow::Cow;

use anyhow::{Context, Result};
use object::SectionIndex;
use object::elf::RelocationType;
use object::read::elf::{Crel, ElfFile, FileHeader, SectionHeader};

use super::machine::{Machine, Site};
use crate::binary::layout::Layout;
use crate::binary::{Parsed, patch};

pub struct Entry {
    pub kind: RelocationType,
    pub offset: u64,
    pub symbol: usize,
    /// `None` where the place holds it (REL).
    pub addend: Option<i64>,
}

/// The entries of a relocation section. Any other section has none.
pub fn entries(file: &Parsed, index: SectionIndex) -> Result<Vec<Entry>> {
    fn read<Header: FileHeader>(elf: &ElfFile<Header>, index: SectionIndex) -> Result<Vec<Entry>> {
        let (header, order, bytes) = (elf.elf_section_table().section(index)?, elf.endian(), elf.data());
        let entry = |raw: Crel, has_addend: bool| Entry {
            kind: raw.r_type,
            offset: raw.r_offset,
            symbol: raw.r_sym as usize,
            addend: has_addend.then_some(raw.r_addend),
        };
        if let Some((all, _)) = header.rela(order, bytes)? {
            return Ok(all.iter().map(|raw| entry(Crel::from_rela(raw, order, false), true)).collect());
        }
        if let Some((all, _)) = header.rel(order, bytes)? {
            return Ok(all.iter().map(|raw| entry(Crel::from_rel(raw, order), false)).collect());
        }
        let mut entries = Vec::new();
        if let Some((compact, _)) = header.crel(order, bytes)? {
            let has_addends = compact.is_rela();
            for raw in compact {
                entries.push(entry(raw?, has_addends));
            }
        }
        Ok(entries)
    }
    in_either_class!(file, elf => read(elf, index))
}

/// Brings the contents of a section to their linked form.
pub fn apply(
    file: &Parsed,
    machine: &Machine,
    layout: &Layout,
    section: SectionIndex,
    bytes: &mut Cow<[u8]>,
) -> Result<()> {
    if layout.symbols.is_empty() {
        return Ok(());
    }
    let start = layout.section(section.0, 0);
    let tables = in_either_class!(file, elf => elf.elf_relocation_sections());
    let mut sites = Vec::new();
    for table in std::iter::successors(tables.get(section), |table| tables.get(*table)) {
        for entry in entries(file, table)? {
            let symbol = layout.symbols.get(entry.symbol).context("a relocation has no symbol")?;
            let addend = entry.addend.unwrap_or(0);
            sites.push(Site {
                kind: entry.kind,
                target: symbol.wrapping_add_signed(addend),
                slot: layout.slot(entry.symbol).wrapping_add_signed(addend),
                place: start.wrapping_add(entry.offset),
                got: layout.got,
                addend,
                holds_addend: entry.addend.is_none(),
            });
        }
    }
    sites.sort_by_key(|site| site.place);
    for site in &sites {
        let offset = site.place.wrapping_sub(start);
        let stored = patch::stored(bytes, offset);
        if let Some(patch) = (machine.relocate)(site, stored, &sites) {
            let patch = if site.holds_addend { patch.added_to(stored) } else { patch };
            patch.write(bytes.to_mut(), offset).context("a relocation is outside its section")?;
        }
    }
    Ok(())
}
