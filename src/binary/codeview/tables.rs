//! A module's lines, as one sorted table for each depth of inlining.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use ms_codeview::parser::Parser;
use ms_codeview::syms::{InlineSite, InlineSite2, OffsetSegment, SymKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::annotations::{Stretch, stretches};
use super::{CodeView, procedure};
use crate::binary::paths::join;
use crate::binary::{Checksum, Frame, last_from, text};

/// Deeper inline stacks are cut short, which bounds the cost of a look-up.
const MAX_DEPTH: usize = 256;

struct LineRow {
    code: Range<u64>,
    /// In the outermost table, `function` is left empty.
    frame: Frame,
}

#[derive(Default)]
pub struct Tables {
    by_depth: Vec<Vec<LineRow>>,
    pub checksums: FxHashMap<Arc<str>, Checksum>,
}

impl Tables {
    pub fn read(whole: &CodeView, module: usize) -> Result<Tables> {
        let (files, with_lines, tables) = Default::default();
        let mut reader = Reader { whole, module, files, with_lines, tables };
        for lines in &whole.modules[module].lines {
            reader.add_lines(lines)?;
        }
        reader.add_inlined_calls()?;
        reader.tables.by_depth.iter_mut().for_each(|rows| rows.sort_by_key(|row| row.code.start));
        Ok(reader.tables)
    }

    /// Outermost first.
    pub fn frames(&self, address: u64) -> impl Iterator<Item = &Frame> {
        self.by_depth.iter().map_while(move |rows| {
            let row = last_from(rows, address, |row| row.code.start)?;
            row.code.contains(&address).then_some(&row.frame)
        })
    }
}

struct Reader<'r, 'a> {
    whole: &'r CodeView<'a>,
    module: usize,
    files: FxHashMap<u32, Arc<str>>,
    /// The functions whose lines have been read.
    with_lines: FxHashSet<u64>,
    tables: Tables,
}

impl Reader<'_, '_> {
    fn add_lines(&mut self, bytes: &[u8]) -> Result<()> {
        const HAS_COLUMNS: u16 = 1;
        /// Lines with which MSVC tells the debugger what to step into or over.
        const HIDDEN: [u32; 2] = [0xfe_efee, 0xf0_0f00];
        let mut parser = Parser::new(bytes);
        let (place, flags, size) = (parser.copy::<OffsetSegment>()?, parser.u16()?, parser.u32()?);
        // Where the linker has folded functions into one, each may still have its records.
        let Some(start) = self.whole.address(place).filter(|start| self.with_lines.insert(*start)) else {
            return Ok(());
        };
        let mut rows = Vec::new();
        while !parser.is_empty() {
            let (file, count, _) = (self.file(parser.u32()?), parser.u32()? as usize, parser.u32()?);
            let mut lines = Parser::new(parser.bytes(8 * count)?);
            for _ in 0..count {
                let (offset, line) = (lines.u32()?, lines.u32()? & 0xff_ffff);
                let column = if flags & HAS_COLUMNS != 0 { parser.u32()? & 0xffff } else { 0 };
                let line = if HIDDEN.contains(&line) { 0 } else { line };
                rows.push((offset, Frame { function: Arc::default(), file: file.clone(), line, column }));
            }
        }
        rows.sort_by_key(|(offset, _)| *offset);
        let ends: Vec<u32> = rows.iter().skip(1).map(|(offset, _)| *offset).chain([size]).collect();
        for ((offset, frame), end) in rows.into_iter().zip(ends).filter(|((offset, _), end)| offset < end) {
            self.add(0, start, offset..end, frame);
        }
        Ok(())
    }

    fn add_inlined_calls(&mut self) -> Result<()> {
        let (whole, beginnings) = (self.whole, self.beginnings()?);
        let mut names: FxHashMap<u32, Arc<str>> = FxHashMap::default();
        let (mut function, mut depth) = (None, 0_usize);
        for record in whole.modules[self.module].records() {
            let (callee, program) = match record.kind {
                SymKind::S_INLINESITE => {
                    let site: InlineSite = record.parse_as()?;
                    (site.fixed.inlinee.get(), site.binary_annotations)
                }
                SymKind::S_INLINESITE2 => {
                    let site: InlineSite2 = record.parse_as()?;
                    (site.fixed.inlinee.get(), site.binary_annotations)
                }
                SymKind::S_INLINESITE_END => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
                _ => {
                    if let Some(found) = procedure(&record) {
                        let start = whole
                            .address(found.fixed.offset_segment)
                            .filter(|start| self.with_lines.remove(start));
                        (function, depth) = (start.map(|start| (start, found.fixed.proc_len.get())), 0);
                    }
                    continue;
                }
            };
            depth += 1;
            let (Some((start, size)), Some(&(file, line))) = (function, beginnings.get(&callee)) else {
                continue;
            };
            let name = names
                .entry(callee)
                .or_insert_with(|| whole.types.function_name(callee).unwrap_or_default().into());
            for Stretch { code, file, line, column } in stretches(program, file, line, size) {
                let frame = Frame { function: name.clone(), file: self.file(file), line, column };
                self.add(depth, start, code, frame);
            }
        }
        Ok(())
    }

    fn add(&mut self, depth: usize, start: u64, code: Range<u32>, frame: Frame) {
        if depth < MAX_DEPTH {
            let by_depth = &mut self.tables.by_depth;
            by_depth.resize_with(by_depth.len().max(depth + 1), Vec::new);
            let code = start.saturating_add(code.start.into())..start.saturating_add(code.end.into());
            by_depth[depth].push(LineRow { code, frame });
        }
    }

    /// The file and line at which each inlined function begins.
    fn beginnings(&self) -> Result<FxHashMap<u32, (u32, u32)>> {
        let mut beginnings = FxHashMap::default();
        for bytes in &self.whole.modules[self.module].inlinees {
            let mut parser = Parser::new(bytes);
            let lists_more_files = parser.u32()? == 1;
            while !parser.is_empty() {
                beginnings.insert(parser.u32()?, (parser.u32()?, parser.u32()?));
                let more = if lists_more_files { parser.u32()? as usize } else { 0 };
                parser.skip(4 * more)?;
            }
        }
        Ok(beginnings)
    }

    fn file(&mut self, id: u32) -> Arc<str> {
        let mut read = || {
            let mut entry = Parser::new(self.whole.modules[self.module].files.get(id as usize..)?);
            let name = text(Parser::new(self.whole.strings.get(entry.u32().ok()? as usize..)?).strz().ok()?);
            // `join` takes a backslash for a separator only in a path from a drive or a share.
            let name = if name.starts_with(r"\\") { name } else { name.replace('\\', "/").into() };
            let path: Arc<str> = join(&[name]).into();
            let checksum = match entry.array().ok()? {
                [16, 1] => entry.array().ok().map(Checksum::Md5),
                [32, 3] => entry.array().ok().map(Checksum::Sha256),
                _ => None,
            };
            self.tables.checksums.extend(checksum.map(|checksum| (path.clone(), checksum)));
            Some(path)
        };
        self.files.entry(id).or_insert_with(|| read().unwrap_or_default()).clone()
    }
}
