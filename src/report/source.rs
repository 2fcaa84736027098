//! The source text of loops, where it can still be found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::compare::Row;
use crate::loops::source;

const WIDEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 64 << 20;

/// Reads each source file once.
#[derive(Default)]
pub struct Sources(HashMap<PathBuf, Option<Vec<String>>>);

impl Sources {
    /// The lines of the file that a row's loop is in, unless that is no longer what was compiled.
    pub fn of(&mut self, row: &Row) -> Option<&[String]> {
        let (found, build) = (row.subject(), row.new.as_ref().or(row.old.as_ref())?.build);
        let text_of = |path: &Path| source::text_path(path, build.mirror.as_deref());
        (!build.lacks_source_of(found)).then_some(())?;
        let recorded = source::normalize(found.file.as_deref()?);
        // A listing that names no source file lends its own name, but the line is not one of its lines.
        (found.code().is_some() || !Path::new(&found.origin.path).ends_with(&recorded)).then_some(())?;
        let beside_build = Path::new(&found.origin.path).with_file_name(&recorded);
        let mut candidates = [found.source_path()?.into(), beside_build, recorded.into()].into_iter();
        let path = candidates
            .find(|path| self.0.entry(text_of(path)).or_insert_with_key(|path| read_lines(path)).is_some())?;
        self.0[&text_of(&path)].as_deref()
    }
}

pub(super) fn read_lines(path: &Path) -> Option<Vec<String>> {
    // The path comes out of a build's files, and could name a pipe or a device.
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let text = crate::text::read(path).ok()?;
    let tidy = |line: &str| line.trim_end().replace('\t', "    ").chars().take(WIDEST_LINE).collect();
    Some(text.lines().map(tidy).collect())
}
