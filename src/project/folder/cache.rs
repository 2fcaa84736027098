//! The builds that are kept in the user's cache folder.
//!
//! An entry never changes once it is finished, and a command holds a shared lock on each that it uses. A stale
//! one is not rebuilt but succeeded by another, so no command waits for one that is only running programs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::toolchain::{cache_folder, progress};

const LIMIT_VARIABLE: &str = "CYCLEDIFF_CACHE_MB";
const DEFAULT_LIMIT_MB: u64 = 10_000;
/// Files of an entry. The record is written last, and its date is that of the last use.
const RECORD: &str = "record.json";
const SIZE: &str = "size";
const LOCK: &str = "lock";

pub struct CacheUsage {
    pub folder: PathBuf,
    pub builds: usize,
    pub bytes: u64,
    pub limit: u64,
}

/// The right to build one kind of side, which one command has at a time.
pub(super) struct CacheSlot {
    name: String,
    _lock: File,
}

pub(super) struct CachedBuild {
    path: PathBuf,
    _lock: File,
}

fn folder() -> Result<PathBuf> {
    let advice = "set XDG_CACHE_HOME to a writable folder";
    let folder = cache_folder()
        .with_context(|| format!("there is no home folder to build in; {advice}"))?
        .join("builds");
    let mut builder = fs::DirBuilder::new();
    // It holds copies of the user's sources.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let made = builder.recursive(true).create(&folder).and_then(|()| folder.canonicalize());
    made.with_context(|| format!("cannot create {}; {advice}", folder.display()))
}

fn open(path: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).open(path);
    file.with_context(|| format!("cannot write {}", path.display()))
}

/// Held while entries are made, claimed or removed.
fn lock_all() -> Result<File> {
    let file = open(&folder()?.join(LOCK))?;
    file.lock()?;
    Ok(file)
}

fn entries() -> Result<Vec<PathBuf>> {
    Ok(folder()?.read_dir()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect())
}

impl CacheSlot {
    pub fn lock(key: &str) -> Result<CacheSlot> {
        let digest = Sha256::digest(format!("{} {key}", env!("CARGO_PKG_VERSION")));
        let name: String = digest[..10].iter().map(|byte| format!("{byte:02x}")).collect();
        // Few locks serve all keys, since a lock's file can never be removed safely.
        let lock = open(&folder()?.join(format!("{LOCK}-{}", &name[..2])))?;
        if lock.try_lock().is_err() {
            let _shown = progress::waiting("waiting for another command's build".into());
            lock.lock()?;
        }
        Ok(CacheSlot { name, _lock: lock })
    }

    /// An entry of which `fresh` makes something. Stale ones are removed.
    pub fn find<T>(&self, fresh: impl Fn(&CachedBuild) -> Option<T>) -> Result<Option<(CachedBuild, T)>> {
        let _all = lock_all()?;
        let is_ours = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&self.name))
        };
        for path in entries()?.into_iter().filter(is_ours) {
            let entry = CachedBuild::claim(path.clone())?;
            if let Some(found) = fresh(&entry) {
                open(&path.join(RECORD))?.set_modified(SystemTime::now())?;
                return Ok(Some((entry, found)));
            }
            drop(entry);
            remove_if_idle(&path);
        }
        Ok(None)
    }

    pub fn create(&self) -> Result<CachedBuild> {
        limit()?;
        let _all = lock_all()?;
        let path = tempfile::Builder::new().prefix(&format!("{}-", self.name)).tempdir_in(folder()?)?.keep();
        CachedBuild::claim(path)
    }
}

impl CachedBuild {
    fn claim(path: PathBuf) -> Result<CachedBuild> {
        let lock = open(&path.join(LOCK))?;
        lock.lock_shared()?;
        Ok(CachedBuild { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn record(&self) -> Option<Vec<u8>> {
        fs::read(self.path.join(RECORD)).ok()
    }

    pub fn finish(&self, record: &[u8]) -> Result<()> {
        let draft = self.path.join("draft");
        fs::write(self.path.join(SIZE), measure(&self.path).to_string())
            .and_then(|()| fs::write(&draft, record))
            .and_then(|()| fs::rename(draft, self.path.join(RECORD)))
            .with_context(|| format!("cannot write in {}", self.path.display()))?;
        trim(limit()?)
    }
}

impl Drop for CachedBuild {
    fn drop(&mut self) {
        // A failed build is of no use.
        if !self.path.join(RECORD).exists() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

fn measure(entry: &Path) -> u64 {
    // What the shim keeps are hard links, mostly.
    let files =
        WalkDir::new(entry).into_iter().flatten().filter_map(|file| file.path().symlink_metadata().ok());
    #[cfg(unix)]
    return files.map(|file| file.len() / std::os::unix::fs::MetadataExt::nlink(&file).max(1)).sum();
    #[cfg(not(unix))]
    return files.map(|file| file.len()).sum();
}

fn size(entry: &Path) -> u64 {
    crate::text::read(&entry.join(SIZE))
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or_else(|| measure(entry))
}

fn remove_if_idle(entry: &Path) -> bool {
    let Some(_lock) = open(&entry.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok()) else {
        return false;
    };
    // First, so that what an interruption leaves is not taken for a build.
    let _ = fs::remove_file(entry.join(RECORD));
    fs::remove_dir_all(entry).is_ok()
}

fn limit() -> Result<u64> {
    let megabytes = std::env::var(LIMIT_VARIABLE).map_or(Ok(DEFAULT_LIMIT_MB), |text| text.parse::<u64>());
    Ok(megabytes
        .with_context(|| format!("{LIMIT_VARIABLE} must be a number of megabytes"))?
        .saturating_mul(1_000_000))
}

/// Removes unfinished builds, and then those unused for longest, but none that a command is using.
pub fn trim(most_bytes: u64) -> Result<()> {
    let _all = lock_all()?;
    let used = |path: &Path| path.join(RECORD).metadata().and_then(|record| record.modified()).ok();
    let mut entries: Vec<_> = entries()?.into_iter().map(|path| (used(&path), size(&path), path)).collect();
    entries.sort();
    let mut total: u64 = entries.iter().map(|entry| entry.1).sum();
    for (used, size, path) in entries {
        if (used.is_none() || total > most_bytes) && remove_if_idle(&path) {
            total -= size;
        }
    }
    Ok(())
}

pub fn usage() -> Result<CacheUsage> {
    let entries = entries()?;
    let bytes = entries.iter().map(|entry| size(entry)).sum();
    Ok(CacheUsage { folder: folder()?, builds: entries.len(), bytes, limit: limit()? })
}
