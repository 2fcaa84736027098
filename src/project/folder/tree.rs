//! The files of a project, and their copy.
//!
//! A copy lies at its original's whole path under the mirror's folder, so that paths with `..` still work.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::stamps::Stamps;
use super::{cargo, git, marks};
use crate::binary;
use crate::project::files::{long_ago, symlink};

/// Folders that no build needs, by their names and by a file that they hold.
const SKIPPED: [&str; 5] = [".git", ".hg", ".svn", ".jj", "CMakeFiles"];
const MARKS_OF_A_BUILD: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private"];

pub struct Tree {
    pub folder: PathBuf,
    /// What is copied: first the folder that holds the whole project, then whatever else it refers to.
    roots: Vec<PathBuf>,
    pub commit: Option<String>,
}

impl Tree {
    pub fn new(folder: &Path, revision: Option<&str>) -> Result<Tree> {
        let folder = folder.canonicalize().with_context(|| format!("cannot read {}", folder.display()))?;
        let (root, commit) = match revision {
            Some(revision) => (git::top(&folder)?, Some(git::commit(&folder, revision)?)),
            None => (git::tracking(&folder).unwrap_or_else(|| outermost(&folder)), None),
        };
        let mut roots = vec![root];
        roots.extend(cargo::needed_from_outside(&folder, &roots[0]));
        Ok(Tree { folder, roots, commit })
    }

    /// The text of one of the folder's own files.
    pub fn read(&self, name: &str) -> Option<String> {
        match &self.commit {
            Some(commit) => git::show(&self.folder, commit, name),
            None => crate::text::read(&self.folder.join(name)).ok(),
        }
    }

    /// What is taken from the disk, and not from Git.
    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        let is_wanted = |entry: &DirEntry| {
            let path = entry.path();
            let is_build =
                || entry.file_type().is_dir() && MARKS_OF_A_BUILD.iter().any(|mark| path.join(mark).exists());
            let is_skipped = SKIPPED.iter().chain(&MARKS_OF_A_BUILD).any(|name| entry.file_name() == *name);
            let is_cache = || crate::toolchain::cache_folder().is_some_and(|cache| cache == path);
            self.folder.starts_with(path)
                || !(is_skipped || is_build() && !marks::has_own(path) || is_cache())
        };
        let roots = self.roots.iter().skip(usize::from(self.commit.is_some()));
        roots.flat_map(move |root| WalkDir::new(root).into_iter().filter_entry(is_wanted)).flatten()
    }

    pub fn stamps(&self) -> Stamps {
        Stamps::of(self.entries().map(DirEntry::into_path).filter(|path| path.is_file()))
    }

    /// Gives the copy of the folder.
    pub fn copy_into(&self, mirror: &Path) -> Result<PathBuf> {
        let inside = |path: &Path| mirror.join(path.iter().skip(1).collect::<PathBuf>());
        if let Some(commit) = &self.commit {
            git::export(&self.roots[0], commit, &inside(&self.roots[0]))?;
        }
        for entry in self.entries() {
            let (path, copy) = (entry.path(), inside(entry.path()));
            let copied = || -> Result<()> {
                fs::create_dir_all(if entry.file_type().is_dir() {
                    &copy
                } else {
                    copy.parent().unwrap_or(mirror)
                })?;
                if entry.path_is_symlink() && entry.depth() > 0 {
                    // A link into the project must lead into the copy, or the build would write through it.
                    let target = path.canonicalize().or_else(|_| path.read_link())?;
                    let is_ours = self.roots.iter().any(|root| target.starts_with(root));
                    symlink(&if is_ours { inside(&target) } else { target }, &copy)?;
                } else if path.is_file() {
                    copy_file(path, &copy)?;
                }
                Ok(())
            };
            copied().with_context(|| format!("cannot copy {} to build it", path.display()))?;
        }
        Ok(inside(&self.folder))
    }
}

/// Dates are kept, since `make` goes by them. But compiled code is made to look stale: it is from another
/// compiler, yet it cannot be left out, as the project may have no rule for it.
fn copy_file(path: &Path, copy: &Path) -> Result<()> {
    fs::copy(path, copy)?;
    let mut head = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut head)?;
    let stands_for_code =
        ["lo", "la", "mod", "gch", "pch"].iter().any(|kind| path.extension() == Some(kind.as_ref()));
    let date =
        if binary::is_binary(&head) || stands_for_code { long_ago() } else { path.metadata()?.modified()? };
    Ok(File::open(copy)?.set_modified(date)?)
}

/// Outside Git, a part such as `build/cmake` belongs to the nearby folder above that has a build file too.
fn outermost(folder: &Path) -> PathBuf {
    let is_personal = |above: &Path| {
        std::env::home_dir().is_some_and(|home| home.starts_with(above)) || above == std::env::temp_dir()
    };
    let above = folder.ancestors().skip(1).take(2).find(|above| marks::has_own(above) && !is_personal(above));
    above.map_or_else(|| folder.into(), outermost)
}
