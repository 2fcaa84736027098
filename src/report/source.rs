//! The source text of loops, where it can still be found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::compare::Row;
use crate::loops::source;

const LINES_BEFORE: usize = 2;
const MOST_LINES: usize = 30;
const WIDEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Serialize)]
pub struct Excerpt {
    pub path: String,
    /// The number of the first line.
    pub first: usize,
    pub lines: Vec<String>,
}

/// Reads each source file once.
#[derive(Default)]
pub struct Sources(HashMap<PathBuf, Option<Vec<String>>>);

impl Sources {
    /// The loop's statement, judged by indentation, after a little of what precedes it.
    pub fn excerpt(&mut self, row: &Row) -> Option<Excerpt> {
        let (found, build) = (row.subject(), row.new.as_ref().or(row.old.as_ref())?.build);
        let text_of = |path: &Path| source::text_path(path, build.mirror.as_deref());
        let at = usize::try_from(found.line?).ok()?.checked_sub(1)?;
        let recorded = source::normalize(found.file.as_deref()?);
        // A listing that names no source file lends its own name, but the line is not one of its lines.
        (found.code().is_some() || !Path::new(&found.origin.path).ends_with(&recorded)).then_some(())?;
        let beside_build = Path::new(&found.origin.path).with_file_name(&recorded);
        let mut candidates = [found.source_path()?.into(), beside_build, recorded.into()].into_iter();
        let path = candidates
            .find(|path| self.0.entry(text_of(path)).or_insert_with_key(|path| read_lines(path)).is_some())?;
        let lines = self.0[&text_of(&path)].as_ref()?;

        let indent = |line: &str| line.len() - line.trim_start().len();
        let depth = indent(lines.get(at)?);
        let is_inside = |line: &&String| {
            indent(line) > depth || line.trim_start().starts_with(['{', '#']) || line.is_empty()
        };
        let mut end = at + 1 + lines[at + 1..].iter().take(MOST_LINES).take_while(is_inside).count();
        if lines.get(end).is_some_and(|line| indent(line) == depth && line.trim_start().starts_with('}')) {
            end += 1;
        }
        while end > at + 1 && lines[end - 1].is_empty() {
            end -= 1;
        }
        let start = at.saturating_sub(LINES_BEFORE);
        Some(Excerpt {
            path: path.display().to_string(),
            first: start + 1,
            lines: lines[start..end].to_vec(),
        })
    }
}

pub(super) fn read_lines(path: &Path) -> Option<Vec<String>> {
    // The path comes out of a build's files, and could name a pipe or a device.
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let text = crate::text::read(path).ok()?;
    let tidy = |line: &str| line.trim_end().replace('\t', "    ").chars().take(WIDEST_LINE).collect();
    Some(text.lines().map(tidy).collect())
}
