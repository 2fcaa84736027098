//! One name, in `argv[0]`, for all the programs that a workload runs.
//!
//! Programs print their name, and its length moves their stack, so both sides must get the same. But compilers
//! and interpreters also find their own files by it, and one side's path would lead the other to the wrong ones.
//! So the name is a path through a link, which before each run is pointed at the program that runs.

#![cfg(unix)]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Scratch;

#[derive(Debug)]
pub struct Alias {
    scratch: Scratch,
    /// The first program that ran, whose file name all get.
    first: PathBuf,
}

impl Alias {
    pub fn new(first: &Path) -> Result<Alias> {
        Ok(Alias { scratch: Scratch::new()?, first: std::path::absolute(first)? })
    }

    /// The name for `program`. It leads there until the next call.
    pub fn point_at(&self, program: &Path) -> Result<PathBuf> {
        let program = std::path::absolute(program)?;
        let is_first = || program.canonicalize().ok() == self.first.canonicalize().ok();
        // One file under two names, as `xz` and `unxz` are, acts by its name.
        let named = if is_first() { &program } else { &self.first };
        let name = named.file_name().context("a program's path ends in its name")?;
        let folder = self.scratch.path().join("bin");
        let _ = std::fs::remove_dir_all(&folder);
        match program.parent().filter(|_| program.file_name() == Some(name)) {
            Some(own) => symlink(own, &folder)?,
            None => std::fs::create_dir(&folder).and_then(|()| symlink(&program, folder.join(name)))?,
        }
        Ok(folder.join(name))
    }
}
