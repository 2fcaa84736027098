//! A unit's line table, sorted by address.

use std::sync::Arc;

use anyhow::Result;
use gimli::ColumnType;

use super::{Code, UnitRef};
use crate::binary::paths::join;
use crate::binary::{last_from, text};

#[derive(Clone, Copy, Default)]
pub struct Position {
    /// An index into the unit's table of files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A row of the line table. GCC gives an address several; the last describes its instruction.
struct Entry {
    address: u64,
    file: u32,
    line: u32,
    column: u16,
    /// Marks the first address after a run of code, and describes nothing.
    is_end: bool,
}

#[derive(Default)]
pub struct Lines {
    files: Vec<Arc<str>>,
    entries: Vec<Entry>,
}

impl Lines {
    pub fn read(unit: UnitRef, code: &Code) -> Result<Lines> {
        let Some(program) = unit.line_program.clone() else { return Ok(Lines::default()) };
        let mut rows = program.rows();
        let mut sequences = Vec::new();
        let mut sequence = Vec::new();
        while let Some((_, row)) = rows.next_row()? {
            if row.end_sequence() {
                // A row at the very end would otherwise be credited to the next function.
                while sequence.pop_if(|last: &mut Entry| last.address >= row.address()).is_some() {}
            }
            sequence.push(Entry {
                address: row.address(),
                file: row.file_index() as u32,
                line: row.line().map_or(0, |line| line.get() as u32),
                column: match row.column() {
                    ColumnType::LeftEdge => 0,
                    ColumnType::Column(column) => column.get().try_into().unwrap_or(u16::MAX),
                },
                is_end: row.end_sequence(),
            });
            if row.end_sequence() {
                sequences.push(std::mem::take(&mut sequence));
            }
        }
        sequences.retain(|sequence| sequence.len() > 1 && code.starts_at(sequence[0].address));
        sequences.sort_by_key(|sequence| sequence[0].address);
        let mut entries: Vec<Entry> = Vec::with_capacity(sequences.iter().map(Vec::len).sum());
        for sequence in sequences {
            // Functions that the linker has folded into one are described once each.
            if entries.last().is_none_or(|end| end.address <= sequence[0].address) {
                entries.extend(sequence);
            }
        }
        Ok(Lines { files: files(unit, rows.header()), entries })
    }

    pub fn file(&self, index: u32) -> Arc<str> {
        self.files.get(index as usize).cloned().unwrap_or_default()
    }

    pub fn position_at(&self, address: u64) -> Option<Position> {
        let entry = last_from(&self.entries, address, |entry| entry.address).filter(|entry| !entry.is_end)?;
        Some(Position { file: entry.file, line: entry.line, column: entry.column.into() })
    }
}

fn files<'a>(unit: UnitRef<'_, 'a>, header: &gimli::LineProgramHeader<super::Reader<'a>>) -> Vec<Arc<str>> {
    let path = |index| {
        let file = header.file(index)?;
        // Directory 0 is the compilation's own, and the others are relative to it.
        let folders = [Some(0), Some(file.directory_index()).filter(|index| *index > 0)];
        let folders = folders.into_iter().flatten().filter_map(|index| header.directory(index));
        let parts = folders.chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
        Some(join(&parts.map(|part| text(part.slice())).collect::<Vec<_>>()).into())
    };
    // Files count from 1 before DWARF 5.
    (0..=header.file_names().len() as u64).map(|index| path(index).unwrap_or_default()).collect()
}
