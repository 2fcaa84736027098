//! What a binary adds to its counts: source lines, and the names and roles of loops.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binaries, file};
use crate::binary::{self, DebugInfo};
use crate::loops::Loop;
use crate::native;

/// A source file and line. Line 0 holds a file's instructions to which the compiler gave no line.
pub type Position = (Arc<str>, u32);

/// The default adds nothing.
#[derive(Default)]
pub struct Source<'a> {
    debug: Option<DebugInfo<'a>>,
    /// By the address of the header.
    loops: FxHashMap<u64, Loop>,
}

impl Source<'_> {
    /// Calls `read` with what is known of an object and of the loops of the functions with these `entries`, and notes what is not.
    pub fn with<T>(
        binaries: &Binaries,
        (object, entries): (&file::Object, &FxHashSet<u64>),
        notes: &mut Vec<String>,
        read: impl Fn(&Source) -> T,
    ) -> T {
        let mut with_file = |path: &Path| -> Result<T> {
            let file = binary::File::open(path)?.without_demangling();
            let object = file.objects().pop().context("the file holds no code")??;
            let source = Source { debug: object.debug_info()?, loops: loops(path, entries)? };
            let result = read(&source);
            notes.extend(source.debug.iter().flat_map(DebugInfo::problems));
            Ok(result)
        };
        let result = binaries.find(object).and_then(|path| path.map(&mut with_file).transpose());
        let note =
            |error| format!("{error:#}, so it gives no source lines or loop roles; --binary can name a copy");
        result
            .map_err(|error| notes.push(note(error)))
            .ok()
            .flatten()
            .unwrap_or_else(|| read(&Source::default()))
    }

    /// The instruction's own line, then those of the inlined calls that lead to it.
    pub fn positions(&self, address: u64) -> impl Iterator<Item = Position> {
        let frames = self.debug.as_ref().map_or(Vec::new(), |debug| debug.frames(address));
        frames.into_iter().filter(|frame| !frame.file.is_empty()).map(|frame| (frame.file, frame.line))
    }

    pub fn position(&self, address: u64) -> Option<Position> {
        self.positions(address).next()
    }

    /// The position, unless that is line 0.
    pub fn line(&self, address: u64) -> Option<Position> {
        self.position(address).filter(|position| position.1 > 0)
    }

    pub fn loop_at(&self, header: u64) -> Option<&Loop> {
        self.loops.get(&header)
    }
}

fn loops(path: &Path, entries: &FxHashSet<u64>) -> Result<FxHashMap<u64, Loop>> {
    if entries.is_empty() {
        return Ok(FxHashMap::default());
    }
    let chosen =
        |_: &binary::Object, function: &binary::Function| entries.contains(&function.ranges[0].start);
    let build = native::read_chosen(&[path.into()], &native::Options::default(), &chosen)?;
    Ok(build.loops.into_iter().map(|each| (each.origin.position, each)).collect())
}
