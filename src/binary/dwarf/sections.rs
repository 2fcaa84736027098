//! Loads DWARF sections: decompressed, and with relocations applied.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use gimli::{LittleEndian, SectionId};
use object::ObjectSection;

use super::Reader;
use crate::binary::file::Store;
use crate::binary::text;

/// Variables' locations, macros and types are most of the bytes, and of no use here.
pub fn is_needed(id: SectionId) -> bool {
    use SectionId::*;
    matches!(
        id,
        DebugAbbrev
            | DebugAddr
            | DebugInfo
            | DebugLine
            | DebugLineStr
            | DebugRanges
            | DebugRngLists
            | DebugStr
            | DebugStrOffsets
    )
}

/// A missing section is empty.
pub fn read<'a>(
    section: Option<object::Section<'a, '_>>,
    store: &'a Store,
    relocate: impl Fn(&object::Section, &mut Cow<[u8]>) -> Result<()>,
) -> Result<Reader<'a>> {
    let Some(section) = section else { return Ok(Reader::new(&[], LittleEndian)) };
    let read = || {
        let stored = section.compressed_data()?;
        let most = (1024 * stored.data.len() as u64).max(1 << 26);
        ensure!(stored.uncompressed_size <= most, "its stated size is impossibly large");
        let mut bytes = stored.decompress()?;
        relocate(&section, &mut bytes)?;
        Ok(store.hold(bytes))
    };
    let name = || format!("section {}", text(section.name_bytes().unwrap_or_default()));
    Ok(Reader::new(read().with_context(name)?, LittleEndian))
}
