//! The executable mappings of an address space, as `/proc` lists them.
//!
//! That list takes as long to read as it is, and a JIT may make a mapping for each function. But private, anonymous memory
//! needs no look at it, since the call that makes it executable says all that there is to know.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::memory::Memory;
use crate::count::kernel::Tracee;
use crate::count::record::{Objects, Origin, overlap};

#[derive(Clone)]
pub struct Region {
    pub origin: Origin,
    /// Whether its bytes can change without a system call that we watch.
    pub changeable: bool,
}

#[derive(Default)]
pub struct Regions {
    /// Those that have been needed, and have not changed since, by their starts.
    known: BTreeMap<u64, Region>,
    /// Ranges that do not overlap, and cover all that is not private and anonymous: the end of each by its start.
    backed: BTreeMap<u64, u64>,
    /// Of every file that code was taken from.
    inodes: FxHashSet<u64>,
}

impl Regions {
    /// `None` if the address is not executable.
    pub fn find(
        &mut self,
        address: u64,
        tracee: Tracee,
        memory: &Memory,
        objects: &mut Objects,
    ) -> Result<Option<Region>> {
        if let Some(known) = self.known(address) {
            return Ok(Some(known.clone()));
        }
        let maps = std::fs::read(tracee.file("maps")).context("its mappings cannot be read from /proc")?;
        let mappings = || maps.lines().filter_map(Mapping::parse);
        let backed = mappings().filter(|mapping| mapping.inode != 0 || !mapping.name.is_empty());
        self.backed = backed.map(|mapping| (mapping.range.start, mapping.range.end)).collect();
        let holder = mappings().find(|mapping| mapping.range.contains(&address));
        let Some(mapping) = holder.filter(|mapping| mapping.permissions.contains('x')) else {
            return Ok(None);
        };
        let mut region = mapping.region(tracee, memory, objects);
        if mapping.inode != 0 {
            let is_alias = |other: Mapping| other.inode == mapping.inode && other.permissions.contains('s');
            region.changeable |= mappings().any(is_alias) || is_open_for_writing(tracee, mapping.inode);
            self.inodes.insert(mapping.inode);
        }
        self.forget(&mapping.range);
        self.known.insert(mapping.range.start, region.clone());
        Ok(Some(region))
    }

    pub fn known(&self, address: u64) -> Option<&Region> {
        self.last_in(&(address..address.saturating_add(1)))
    }

    fn last_in(&self, range: &Range<u64>) -> Option<&Region> {
        let (_, last) = self.known.range(..range.end).next_back()?;
        overlap(&last.origin.range, range).then_some(last)
    }

    pub fn overlaps(&self, range: &Range<u64>) -> bool {
        self.last_in(range).is_some()
    }

    /// What lies on either side stays known.
    pub fn forget(&mut self, range: &Range<u64>) {
        while let Some(Region { origin, changeable }) =
            self.last_in(range).filter(|_| !range.is_empty()).cloned()
        {
            self.known.remove(&origin.range.start);
            for range in [origin.range.start..range.start, range.end..origin.range.end] {
                if !range.is_empty() {
                    let origin = Origin { start: origin.locate(range.start), range };
                    self.known.insert(origin.range.start, Region { origin, changeable });
                }
            }
        }
    }

    pub fn may_be_backed(&self, range: &Range<u64>) -> bool {
        self.backed.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    pub fn add_backed(&mut self, mut range: Range<u64>) {
        while let Some((&start, &end)) =
            self.backed.range(..range.end).next_back().filter(|(_, end)| **end > range.start)
        {
            self.backed.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.backed.insert(range.start, range.end);
    }

    /// It is joined with its like on either side, as the kernel does.
    pub fn add_if_anonymous(&mut self, mut range: Range<u64>, changeable: bool, objects: &mut Objects) {
        if range.is_empty() || self.may_be_backed(&range) {
            return;
        }
        for neighbour in [range.start.wrapping_sub(1), range.end] {
            let alike = self.known(neighbour).filter(|region| region.changeable == changeable);
            if let Some(other) =
                alike.map(|region| &region.origin.range).filter(|other| !self.may_be_backed(other))
            {
                range = range.start.min(other.start)..range.end.max(other.end);
            }
        }
        self.forget(&range);
        let origin = Origin { start: objects.generated(range.start), range };
        self.known.insert(origin.range.start, Region { origin, changeable });
    }

    pub fn has_inode(&self, inode: u64) -> bool {
        self.inodes.contains(&inode)
    }
}

fn is_open_for_writing(tracee: Tracee, inode: u64) -> bool {
    let descriptors = std::fs::read_dir(tracee.file("fd")).into_iter().flatten().flatten();
    let mut files = descriptors.filter_map(|entry| tracee.written_file(entry.file_name().display()));
    files.any(|(_, file)| file.ino() == inode)
}

struct Mapping<'a> {
    range: Range<u64>,
    permissions: &'a str,
    offset: u64,
    inode: u64,
    name: &'a [u8],
}

impl Mapping<'_> {
    fn parse(line: &[u8]) -> Option<Mapping<'_>> {
        let mut fields = line.splitn_str(6, " ");
        let mut text = || str::from_utf8(fields.next()?).ok();
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        let (start, end) = text()?.split_once('-')?;
        let (permissions, offset, _device, inode) = (text()?, hex(text()?)?, text()?, text()?.parse().ok()?);
        let name = fields.next().unwrap_or_default().trim_ascii_start();
        Some(Mapping { range: hex(start)?..hex(end)?, permissions, offset, inode, name })
    }

    fn region(&self, tracee: Tracee, memory: &Memory, objects: &mut Objects) -> Region {
        let offsets = self.offset..self.offset + (self.range.end - self.range.start);
        let start = match self.name {
            b"[vdso]" => objects.in_vdso(|| memory.read(self.range.clone())),
            _ => self.open(tracee).and_then(|(path, file)| objects.in_file(path, file, offsets)),
        };
        // A file that is not an ordinary library may well be written through another mapping.
        let is_scratch_file = self.inode != 0 && (start.is_none() || self.name.starts_with(b"/memfd:"));
        let start = start.unwrap_or_else(|| objects.generated(self.range.start));
        Region {
            origin: Origin { range: self.range.clone(), start },
            changeable: self.permissions.contains(['w', 's']) || is_scratch_file,
        }
    }

    /// The file's name, and the file, even if that name is gone.
    fn open(&self, tracee: Tracee) -> Option<(&Path, File)> {
        let name = self.name.strip_suffix(b" (deleted)").unwrap_or(self.name);
        let path = Path::new(OsStr::from_bytes(name));
        let link = tracee.file(&format!("map_files/{:x}-{:x}", self.range.start, self.range.end));
        let is_same = |other: &PathBuf| other.metadata().is_ok_and(|found| found.ino() == self.inode);
        // Some layered file systems show other inode numbers in `maps`.
        let by_name = (name == self.name && path.is_absolute()).then(|| path.into());
        let found = [path.into(), link, tracee.file("exe")].into_iter().find(is_same).or(by_name);
        Some((path, File::open(found.filter(|found| found.is_file())?).ok()?))
    }
}
