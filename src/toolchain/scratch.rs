//! Temporary folders that Ctrl-C does not leave behind.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::interrupt::registry;

/// A temporary folder, removed when this is dropped or the program is interrupted.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut registry = registry();
        let folder = tempfile::Builder::new().prefix("cyclediff-").tempdir();
        let folder = folder.context("cannot make a temporary folder; set TMPDIR to a writable one")?.keep();
        registry.add_folder(&folder);
        Ok(Scratch(folder))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
        registry().remove_folder(&self.0);
    }
}
