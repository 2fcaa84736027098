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

/// On a full disk a process's output is lost in silence, and with it the message that would say so.
/// `capture` is a temporary file.
pub(super) fn ensure_room(capture: &std::fs::File, has_failed: bool) -> Result<()> {
    /// A process that fails removes its unfinished files, which frees a little.
    const LEAST_AFTER_FAILURE: u64 = 1 << 20;
    let least = if has_failed { LEAST_AFTER_FAILURE } else { 1 };
    anyhow::ensure!(
        free_bytes(capture).is_none_or(|free| free >= least),
        "no space is left in {}; free some, or set TMPDIR to another folder",
        std::env::temp_dir().display()
    );
    Ok(())
}

#[cfg(target_os = "linux")]
fn free_bytes(file: &std::fs::File) -> Option<u64> {
    let disk = rustix::fs::fstatvfs(file).ok().filter(|disk| disk.f_blocks > 0)?;
    let blocks = if nix::unistd::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
    Some(blocks.saturating_mul(disk.f_frsize))
}

#[cfg(not(target_os = "linux"))]
fn free_bytes(_: &std::fs::File) -> Option<u64> {
    None
}
