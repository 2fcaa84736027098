//! The text of source files, where it can still be found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

const WIDEST_LINE: usize = 200;
const LARGEST_FILE: u64 = 64 << 20;

/// Reads each file once.
#[derive(Default)]
pub struct SourceFiles(HashMap<PathBuf, Vec<String>>);

impl SourceFiles {
    /// None if the file cannot be read.
    pub fn lines(&mut self, path: &Path) -> &[String] {
        self.0.entry(path.into()).or_insert_with(|| read_lines(path).unwrap_or_default())
    }
}

fn read_lines(path: &Path) -> Option<Vec<String>> {
    // The path comes out of a build's files, and could name a pipe or a device.
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let text = crate::text::read(path).ok()?;
    let tidy = |line: &str| line.trim_end().replace('\t', "    ").chars().take(WIDEST_LINE).collect();
    Some(text.lines().map(tidy).collect())
}
