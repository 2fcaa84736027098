//! Decides whether a source file is the text that a function was compiled from.
//!
//! A file's date proves nothing: a checkout touches it, and an edit can be older than a copy of the program.
//! GCC records no checksum. But the line table gives a line and a column for each instruction, and in
//! the true text every one of them is the start of a token. Hardly any edit that moves code keeps that so.
//! CodeView often has no columns, but it does have a checksum.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::outline::Outline;
use crate::binary::{Checksum, Frame, base_name};
use crate::loops::{Sources, source};

const LARGEST_SOURCE: u64 = 64 << 20;

/// Reads each source file once.
pub struct Texts {
    read: Mutex<FxHashMap<Arc<str>, ReadOnce>>,
    checked: Mutex<FxHashMap<(Arc<str>, Checksum), bool>>,
    mirror: Option<PathBuf>,
}

type ReadOnce = Arc<OnceLock<Option<Arc<Outline>>>>;

/// The outline that may be used for each source function, by its file and name.
pub type Outlines = FxHashMap<(Arc<str>, Arc<str>), Arc<Outline>>;

impl Texts {
    pub fn new(mirror: Option<PathBuf>) -> Self {
        Texts { read: Mutex::default(), checked: Mutex::default(), mirror }
    }

    /// For the frames of one machine function. `unread` are source functions to do without.
    pub fn outlines<'f>(
        &self,
        frames: impl Iterator<Item = &'f Frame>,
        checksum: impl Fn(&str) -> Option<Checksum>,
        unread: &BTreeSet<String>,
    ) -> (Outlines, Sources) {
        let mut by_file: FxHashMap<&Arc<str>, Vec<&Frame>> = FxHashMap::default();
        frames
            .filter(|frame| frame.line != 0)
            .for_each(|frame| by_file.entry(&frame.file).or_default().push(frame));
        let (mut outlines, mut sources) = (Outlines::default(), Sources::default());
        for (file, frames) in by_file.into_iter().filter(|(file, _)| !source::is_library(file)) {
            let outline = self.outline(file);
            let has_columns = frames.iter().any(|frame| frame.column != 0);
            let checksum = checksum(file).filter(|_| !has_columns);
            let fits = outline.as_ref().is_none_or(|outline| match checksum {
                Some(checksum) => self.has_checksum(file, checksum),
                None => frames.iter().all(|frame| outline.has_code_at((frame.line, frame.column))),
            });
            sources.stale.extend((!fits).then(|| source::file_name(file).into()));
            let outline = outline.filter(|_| fits && (has_columns || checksum.is_some()));
            let mut functions: Vec<&Arc<str>> = frames.iter().map(|frame| &frame.function).collect();
            functions.dedup();
            functions.sort_unstable();
            functions.dedup();
            for function in functions {
                let key = format!("{}:{}", source::file_name(file), base_name(function));
                match outline.as_ref().filter(|_| !unread.contains(&key)) {
                    Some(outline) => {
                        outlines.insert((file.clone(), function.clone()), outline.clone());
                        sources.read.insert(key)
                    }
                    None => sources.unread.insert(key),
                };
            }
        }
        (outlines, sources)
    }

    fn has_checksum(&self, file: &Arc<str>, checksum: Checksum) -> bool {
        let text = || std::fs::read(source::text_path(Path::new(&**file), self.mirror.as_deref()));
        let mut checked = self.checked.lock().expect("no holder panics");
        *checked
            .entry((file.clone(), checksum))
            .or_insert_with(|| text().is_ok_and(|text| checksum.fits(&text)))
    }

    fn outline(&self, file: &Arc<str>) -> Option<Arc<Outline>> {
        let cell = self.read.lock().expect("no holder panics").entry(file.clone()).or_default().clone();
        let read = || {
            let path = &source::text_path(Path::new(&**file), self.mirror.as_deref());
            path.metadata().ok().filter(|found| found.is_file() && found.len() <= LARGEST_SOURCE)?;
            Some(Arc::new(Outline::parse(crate::text::bytes(std::fs::File::open(path).ok()?).ok()?, path)))
        };
        cell.get_or_init(read).clone()
    }
}
