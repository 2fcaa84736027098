//! Loads DWARF sections: decompressed, and with relocations applied.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use gimli::{LittleEndian, SectionId};
use object::{Object as _, ObjectSection};

use super::{Code, Dwarf, DwarfSource, Reader};
use crate::binary::image::Image;
use crate::binary::store::Store;
use crate::binary::{Parsed, text};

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

/// The DWARF of a file that has one section of each name, and none in other files.
pub fn whole<'a>(
    file: &Parsed<'a>,
    image: &Image,
    store: &'a Store,
    relocate: impl Fn(&object::Section, &mut Cow<[u8]>) -> Result<()>,
) -> Result<Option<DwarfSource<'a>>> {
    if file.section_by_name(".debug_info").is_none() {
        return Ok(None);
    }
    let dwarf =
        Dwarf::load(|id| read(file.section_by_name(id.name()).filter(|_| is_needed(id)), store, &relocate))?;
    DwarfSource::new(dwarf, Code::of(image), None).map(Some)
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
