//! The tables that a Mach-O file's load commands lead to.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use object::macho::{self, DataInCodeEntry, LinkeditDataCommand, LoadCommandType};
use object::read::macho::{Fixup, Section as _};
use object::{Endianness, Object as _, ObjectSection, ObjectSegment, SymbolIndex, pod};

use super::{LE, MachO};
use crate::binary::image::Image;
use crate::binary::patch::Patch;

fn command<'a, T: pod::Pod>(file: &MachO<'a>, kind: LoadCommandType) -> Result<Option<&'a T>> {
    let mut commands = file.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        if command.cmd() == kind {
            return Ok(Some(command.data()?));
        }
    }
    Ok(None)
}

fn table<'a>(file: &MachO<'a>, kind: LoadCommandType) -> Result<Option<&'a LinkeditDataCommand<Endianness>>> {
    command(file, kind)
}

/// The address from which the tables count. An object has none.
fn base(file: &MachO) -> u64 {
    file.segments().find(|segment| segment.name() == Ok(Some("__TEXT"))).map_or(0, |text| text.address())
}

/// From the list of function starts, which survives stripping.
pub fn function_ranges(file: &MachO, image: &Image) -> Result<Vec<Range<u64>>> {
    let Some(table) = table(file, macho::LC_FUNCTION_STARTS)? else { return Ok(Vec::new()) };
    let starts: Vec<u64> = table.function_starts(LE, file.data(), base(file))?.collect::<Result<_, _>>()?;
    let ends = starts.iter().skip(1).chain([&u64::MAX]);
    let range = |(&start, &next): (&u64, &u64)| Some(start..next.min(image.code_at(start)?.range().end));
    Ok(starts.iter().zip(ends).filter_map(range).collect())
}

/// On x86-64, jump tables lie in the code.
pub fn data_marks(file: &MachO, shift: u64) -> Result<Vec<(u64, bool)>> {
    let Some(table) = table(file, macho::LC_DATA_IN_CODE)? else { return Ok(Vec::new()) };
    let entries: &[DataInCodeEntry<Endianness>] =
        pod::slice_from_all_bytes(table.data(LE, file.data())?).ok().context("a table is cut short")?;
    let base = base(file).wrapping_add(shift);
    let marks = |entry: &DataInCodeEntry<_>| {
        let start = base.wrapping_add(entry.offset.get(LE).into());
        (start, start.wrapping_add(entry.length.get(LE).into()))
    };
    let mut tables: Vec<_> = entries.iter().map(marks).collect();
    // One table may start where another ends.
    tables.dedup_by(|next, first| {
        let touches = next.0 == first.1;
        first.1 = if touches { next.1 } else { first.1 };
        touches
    });
    Ok(tables.into_iter().flat_map(|(start, end)| [(start, true), (end, false)]).collect())
}

/// The symbol of each stub and slot.
pub fn imports<'a>(file: &MachO<'a>) -> Result<Vec<(u64, &'a [u8])>> {
    let Some(dynamic) = command::<macho::DysymtabCommand<Endianness>>(file, macho::LC_DYSYMTAB)? else {
        return Ok(Vec::new());
    };
    let (all, symbols) = (dynamic.indirect_symbols(LE, file.data())?, file.macho_symbol_table());
    let mut imports = Vec::new();
    for section in file.sections() {
        let entries = section.macho_section().indirect_symbols(LE, all)?;
        for (position, entry) in entries.iter().enumerate() {
            let Some(index) = entry.get(LE).index() else { continue };
            let name = symbols.symbol_name(LE, symbols.symbol(SymbolIndex(index as usize))?)?;
            let offset = section.size() / entries.len() as u64 * position as u64;
            imports.push((section.address().wrapping_add(offset), name));
        }
        ensure!(imports.len() <= all.len(), "its sections share their imports");
    }
    Ok(imports)
}

/// Since macOS 12, pointers are stored as links of a chain. The table of a computed `goto` is made of them.
pub fn rebase(file: &MachO, image: &mut Image) -> Result<()> {
    let Some(table) = table(file, macho::LC_DYLD_CHAINED_FIXUPS)? else { return Ok(()) };
    let (base, segments) = (base(file), file.segments().collect::<Vec<_>>());
    for chains in table.chained_fixups(LE, file.data())?.segments(LE)? {
        let chains = chains?;
        let segment = segments.get(chains.index() as usize).context("a fixup has no segment")?;
        for fixup in chains.fixups(LE, base, segment.data()?) {
            let (offset, fixup) = fixup?;
            let pointer = match fixup {
                Fixup::Rebase(rebase) => base.wrapping_add(rebase.target_offset),
                _ => 0,
            };
            image.patch(segment.address().wrapping_add(offset), Patch::word(8, pointer));
        }
    }
    Ok(())
}
