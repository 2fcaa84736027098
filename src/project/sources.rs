//! A list of sources and one compile line, as the user gives them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::toolchain::CompileLine;

#[derive(Clone, Debug)]
pub struct SourceList {
    pub line: CompileLine,
    pub files: Vec<PathBuf>,
    /// Names the program and, in Rust, the crate. Two sides must share it for their symbols to pair.
    pub stem: String,
}

impl SourceList {
    pub fn new(line: CompileLine, files: Vec<PathBuf>) -> Self {
        let stem = files.first().map_or_else(|| "program".into(), |source| stem(source));
        SourceList { line, files, stem }
    }
}

fn stem(source: &Path) -> String {
    source.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// An object's path for each source. Sources in different folders may share a name.
pub(super) fn object_paths(sources: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
    let mut taken = HashSet::new();
    let name = |source: &PathBuf| {
        let (stem, mut copy) = (stem(source), 1);
        let mut name = format!("{stem}.o");
        while !taken.insert(name.clone()) {
            copy += 1;
            name = format!("{stem}-{copy}.o");
        }
        folder.join(name)
    };
    sources.iter().map(name).collect()
}
