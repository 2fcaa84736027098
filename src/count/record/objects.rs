//! The files that code came from. Each is identified when it first runs, and kept open, so that its
//! symbols can be read at the end even if it was deleted meanwhile.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, elf};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Location, Spans, overlap};
use crate::binary;
use crate::profile::file::{Identity, Object, StoredFunction};

#[derive(Default)]
pub struct Objects {
    list: Vec<Known>,
    numbers: FxHashMap<Key, usize>,
}

struct Known {
    object: Object,
    content: Content,
    segments: Vec<Segment>,
    /// The ranges of all functions in order, each with its function's entry, once they are needed.
    ranges: Option<Vec<(Range<u64>, u64)>>,
}

enum Content {
    File { path: PathBuf, file: File, version: Version },
    Bytes(Vec<u8>),
    None,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    File(Version),
    Vdso,
    Generated,
}

/// Device, inode, size and time of the last write.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Version(u64, u64, u64, i64, i64);

impl From<Metadata> for Version {
    fn from(file: Metadata) -> Version {
        Version(file.dev(), file.ino(), file.size(), file.mtime(), file.mtime_nsec())
    }
}

struct Segment {
    offsets: Range<u64>,
    address: u64,
    is_code: bool,
}

impl Objects {
    /// Where the bytes at `offsets` in an open file start, unless it is no ELF file that loads them.
    pub fn in_file(&mut self, path: &Path, file: File, offsets: Range<u64>) -> Option<Location> {
        let version = file.metadata().ok()?.into();
        let object = self.number(Key::File(version), || {
            let mapped = binary::File::open(&reopened(&file)).ok()?;
            let content = Content::File { path: path.into(), file, version };
            Known::new(&path.to_string_lossy(), mapped.bytes(), content)
        })?;
        self.locate(object, offsets)
    }

    pub fn in_vdso(&mut self, read: impl FnOnce() -> Vec<u8>) -> Option<Location> {
        let object = self.number(Key::Vdso, || {
            let bytes = read();
            Known::new("[vdso]", &bytes, Content::Bytes(bytes.clone()))
        })?;
        self.locate(object, 0..1)
    }

    pub fn generated(&mut self, address: u64) -> Location {
        let object = self.number(Key::Generated, || {
            let object = Object { path: "[generated]".into(), identity: Identity::None };
            Some(Known { object, content: Content::None, segments: Vec::new(), ranges: None })
        });
        Location { object: object.expect("it was just made"), address }
    }

    fn number(&mut self, key: Key, make: impl FnOnce() -> Option<Known>) -> Option<usize> {
        if !self.numbers.contains_key(&key) {
            self.list.push(make()?);
        }
        Some(*self.numbers.entry(key).or_insert(self.list.len() - 1))
    }

    fn locate(&self, object: usize, offsets: Range<u64>) -> Option<Location> {
        // Two segments can share a page of the file.
        let segment = (self.list[object].segments.iter())
            .filter(|segment| overlap(&segment.offsets, &offsets))
            .max_by_key(|segment| segment.is_code)?;
        let address = segment.address.wrapping_add(offsets.start).wrapping_sub(segment.offsets.start);
        Some(Location { object, address })
    }

    /// The object of an instruction, and the entry of its function if it is in one.
    pub fn function_entry(&mut self, at: Location) -> (usize, Option<u64>) {
        let known = &mut self.list[at.object];
        if known.ranges.is_none() {
            known.ranges = Some(known.all_ranges().unwrap_or_default());
        }
        let ranges = known.ranges.as_deref().unwrap_or_default();
        let before = ranges[..ranges.partition_point(|(range, _)| range.start <= at.address)].last();
        (at.object, before.filter(|(range, _)| range.contains(&at.address)).map(|(_, entry)| *entry))
    }

    /// The objects, and the functions in which the `spans` lie.
    pub(super) fn finish(self, spans: &Spans, notes: &mut Vec<String>) -> (Vec<Object>, Symbols) {
        let mut by_object = vec![Vec::new(); self.list.len()];
        for (start, bytes) in spans.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            by_object[start.object].push(start.address..start.address + bytes.len() as u64);
        }
        let mut symbols = Symbols::default();
        let functions = |(number, known): (usize, &Known)| known.functions(number, &by_object[number]);
        let found: Vec<_> = self.list.par_iter().enumerate().map(functions).collect();
        for (known, functions) in self.list.iter().zip(found) {
            match functions {
                Ok(functions) => functions.into_iter().for_each(|function| symbols.add(function)),
                Err(error) => notes.push(format!("{} has no function names: {error:#}", known.object.path)),
            }
        }
        (self.list.into_iter().map(|known| known.object).collect(), symbols)
    }
}

fn reopened(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

impl Known {
    fn new(path: &str, bytes: &[u8], content: Content) -> Option<Known> {
        let elf = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
        let loaded =
            elf.elf_program_headers().iter().filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD);
        let segments = loaded.map(|header| {
            let (offset, size) = header.file_range(LittleEndian);
            Segment {
                offsets: offset..offset.saturating_add(size),
                address: header.p_vaddr(LittleEndian),
                is_code: header.p_flags(LittleEndian).contains(elf::PF_X),
            }
        });
        let object = Object { path: path.into(), identity: Identity::of(bytes) };
        Some(Known { object, content, segments: segments.collect(), ranges: None })
    }

    fn open(&self) -> Result<Option<binary::File>> {
        Ok(match &self.content {
            Content::None => None,
            Content::Bytes(bytes) => {
                Some(binary::File::from_bytes(&self.object.path, Box::new(bytes.clone())))
            }
            Content::File { path, file, version } => {
                ensure!(Version::from(file.metadata()?) == *version, "it was overwritten during the run");
                // Separate debug information, with its fuller symbols, is found by the real path.
                let is_in_place = path.metadata().is_ok_and(|found| Version::from(found) == *version);
                Some(binary::File::open(&if is_in_place { path.clone() } else { reopened(file) })?)
            }
        })
    }

    fn all_ranges(&self) -> Option<Vec<(Range<u64>, u64)>> {
        let file = self.open().ok()??.without_demangling();
        let object = file.objects().pop()?.ok()?;
        let mut ranges = Vec::new();
        for function in &object.functions {
            ranges.extend(function.ranges.iter().map(|range| (range.clone(), function.ranges[0].start)));
        }
        ranges.sort_by_key(|(range, _)| range.start);
        Some(ranges)
    }

    /// The functions that hold either end of any of the `ranges`, by their entries.
    fn functions(&self, number: usize, ranges: &[Range<u64>]) -> Result<Vec<StoredFunction>> {
        let Some(file) = self.open()? else { return Ok(Vec::new()) };
        let file = file.without_demangling();
        let object = file.objects().pop().context("it is empty")??;
        let mut found = BTreeMap::new();
        for range in ranges {
            let holders = [range.start, range.end - 1].map(|address| object.function_at(address));
            for function in holders.into_iter().flatten() {
                let entry = found.entry(function.ranges[0].start);
                entry.or_insert_with(|| (function.symbol.clone(), function.ranges.clone()));
            }
            if let (None, Some(name)) = (holders[0], object.name_at(range.start)) {
                found.insert(range.start, (format!("{name}@plt"), vec![range.clone()]));
            }
        }
        Ok(found
            .into_values()
            .map(|(symbol, ranges)| StoredFunction { object: number, symbol, ranges })
            .collect())
    }
}

/// The functions that ran.
#[derive(Default)]
pub(super) struct Symbols {
    pub functions: Vec<StoredFunction>,
    /// The end and the function of each range, by its start.
    ranges: BTreeMap<Location, (Location, usize)>,
}

impl Symbols {
    fn add(&mut self, function: StoredFunction) {
        let at = |address| Location { object: function.object, address };
        for range in &function.ranges {
            self.ranges.insert(at(range.start), (at(range.end), self.functions.len()));
        }
        self.functions.push(function);
    }

    /// Gives the functions at locations that come in order.
    pub fn in_order(&self) -> impl FnMut(Location) -> Option<usize> {
        let (mut ahead, mut latest) = (self.ranges.iter().peekable(), None);
        move |location| {
            while let Some((_, &range)) = ahead.next_if(|(start, _)| **start <= location) {
                latest = Some(range);
            }
            latest.filter(|&(end, _)| location < end).map(|(_, function)| function)
        }
    }

    pub fn boundaries(&self) -> impl Iterator<Item = Location> {
        self.ranges.iter().flat_map(|(&start, &(end, _))| [start, end])
    }
}
