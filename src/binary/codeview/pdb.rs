//! Takes the streams that we need out of a PDB file.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use ms_codeview::parser::Parser;
use pdb2::{FallibleIterator, PDB, StreamIndex};

use super::{CodeView, Module, Types};
use crate::binary::patch::stored;
use crate::binary::store::Store;

const DIRECTORY: StreamIndex = StreamIndex(1);
const TYPES: StreamIndex = StreamIndex(2);
const MODULES: StreamIndex = StreamIndex(3);
const IDS: StreamIndex = StreamIndex(4);

/// `None` if the file is from another build. `segments` are the addresses of the program's sections.
pub fn read<'a>(
    bytes: &[u8],
    guid: [u8; 16],
    age: u32,
    segments: Vec<u64>,
    store: &'a Store,
) -> Result<Option<CodeView<'a>>> {
    let mut file = PDB::open(Cursor::new(bytes))?;
    let (identity, index) = (file.pdb_information()?, file.debug_information()?);
    // An incremental link keeps the GUID and raises the age.
    if identity.guid.to_bytes_le() != guid || index.age().unwrap_or(identity.age) != age {
        return Ok(None);
    }
    let mut total = 0;
    let mut stream = |index: StreamIndex| -> Result<&'a [u8]> {
        let stream = file.raw_stream(index)?.map(|stream| stream.as_slice().to_vec()).unwrap_or_default();
        total += stream.len();
        ensure!(total <= bytes.len(), "its streams overlap");
        Ok(store.keep(Box::new(stream)))
    };

    let mut modules = Vec::new();
    let mut entries = index.modules()?;
    while let Some(entry) = entries.next()? {
        let sizes = entry.info();
        let mut parser = Parser::new(stream(sizes.stream)?);
        let symbols = parser.bytes(sizes.symbols_size as usize)?.get(4..).unwrap_or_default();
        let mut module = Module { symbols: vec![symbols], ..Module::default() };
        parser.skip(sizes.lines_size as usize)?;
        module.add_subsections(parser.bytes(sizes.c13_lines_size as usize)?)?;
        modules.push(module);
    }
    // The crate has no way to ask for these as bytes, so we step over their headers.
    let publics = StreamIndex(stored(stream(MODULES)?, 20) as u16);
    let records = |stream: &'a [u8]| stream.get(stored(stream, 4) as u32 as usize..).unwrap_or_default();
    let types = Types::new(records(stream(TYPES)?), records(stream(IDS)?));
    let names = named(stream(DIRECTORY)?, b"/names").context("its names are missing")?;
    let strings = stream(names)?.get(12..).context("its names are cut short")?;
    Ok(Some(CodeView::new(modules, segments, strings, stream(publics)?, types)))
}

/// Looks through the hash table of named streams. The crate's own search panics on a damaged one.
fn named(directory: &[u8], name: &[u8]) -> Option<StreamIndex> {
    let mut parser = Parser::new(directory.get(28..)?);
    let size = parser.u32().ok()?;
    let names = parser.bytes(size as usize).ok()?;
    let (count, _capacity) = (parser.u32().ok()?, parser.u32().ok()?);
    for _bit_set in ["present", "deleted"] {
        let words = parser.u32().ok()?;
        parser.skip(4 * words as usize).ok()?;
    }
    let mut entries = (0..count).map_while(|_| parser.u32().ok().zip(parser.u32().ok()));
    let is_it =
        |at: u32| names.get(at as usize..).and_then(|rest| rest.strip_prefix(name)?.first()) == Some(&0);
    entries.find(|(at, _)| is_it(*at)).map(|(_, stream)| StreamIndex(stream as u16))
}
