//! An address space, which threads and the children of `vfork` share.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod memory;
mod pool;
mod regions;
mod seat;

use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use self::memory::Memory;
use self::pool::Pool;
use self::regions::{Region, Regions};
pub use self::seat::Seat;
use super::cache::{Cache, Tally};
use super::kernel::{Shared, Tracee};
use super::record::{Objects, Record, overlap};
use super::translate::Source;
use super::translate::layout::cache;

const EVERYTHING: Range<u64> = 0..u64::MAX;

pub struct Space {
    pub memory: Memory,
    /// The object that holds the entry point.
    pub program: Option<usize>,
    pool: Pool,
    regions: Regions,
    /// All but the current one are spent, and last only until their threads have moved on.
    caches: Vec<Cache>,
    current: usize,
    /// By cache and process.
    stays: FxHashMap<(usize, usize), Stay>,
    /// Zeroed, and ready for any thread.
    spare_areas: Vec<Shared>,
    /// Any of its code may be written to behind our back.
    suspect: bool,
}

/// One process's use of one cache.
#[derive(Default)]
struct Stay {
    tally: Tally,
    threads: usize,
    /// The areas of threads that have left, with their counts. New threads count on in them.
    idle_areas: Vec<Shared>,
}

impl Space {
    /// For a process that has just been forked or has executed a program. `watched` is as for a cache.
    pub fn new(tracee: Tracee, watched: Vec<(u16, u8)>, objects: &mut Objects) -> Result<Space> {
        let (memory, mut regions) = (Memory::open(tracee)?, Regions::default());
        let entry = entry_point(tracee)?;
        let program = regions.find(entry, tracee, &memory, objects)?.map(|region| region.origin.start.object);
        // Within 2 GB of a position-independent program, its variables stay in reach of `rip`. Those
        // of any other have 32-bit addresses, so then the kernel may put us near the libraries.
        const BELOW_PROGRAM: u64 = cache::SIZE as u64 + (512 << 20);
        let hint = if entry >> 32 == 0 { 0 } else { entry - BELOW_PROGRAM };
        let (pool, code) = memory.with_gadget(entry, || Pool::open(tracee, entry, hint))?;
        Ok(Space {
            memory,
            program,
            pool,
            regions,
            caches: vec![Cache::new(code, watched)],
            current: 0,
            stays: FxHashMap::default(),
            spare_areas: Vec::new(),
            suspect: false,
        })
    }

    /// The mappings in `range` have changed.
    pub fn invalidate(&mut self, range: &Range<u64>) {
        self.regions.forget(range);
        self.caches[self.current].invalidate(range);
    }

    /// From now on, every block checks its bytes.
    pub fn suspect(&mut self) {
        if !std::mem::replace(&mut self.suspect, true) {
            self.invalidate(&EVERYTHING);
        }
    }

    pub fn is_suspect(&self) -> bool {
        self.suspect
    }

    /// The address space that counting takes in it.
    pub fn overhead(&self) -> u64 {
        self.pool.bytes()
    }

    pub fn runs_file(&self, inode: u64) -> bool {
        self.regions.has_inode(inode)
    }

    /// Whether we rely on what is mapped in `range`.
    pub fn depends_on(&self, range: &Range<u64>) -> bool {
        self.regions.overlaps(range)
            || self.caches[self.current].depends_on(range)
            || self.overlaps_cache(range)
    }

    pub fn overlaps_cache(&self, range: &Range<u64>) -> bool {
        self.caches.iter().any(|cache| overlap(&cache.memory.range(), range))
    }

    fn region(&mut self, address: u64, tracee: Tracee, objects: &mut Objects) -> Result<Option<Region>> {
        self.regions.find(address, tracee, &self.memory, objects)
    }

    /// The offset of the translation of `address` in the current cache, if there can be one.
    fn translation(&mut self, address: u64, tracee: Tracee, objects: &mut Objects) -> Result<Option<u32>> {
        const LONGEST_INSTRUCTION: u64 = 15;
        if let Some(entry) = self.caches[self.current].entry(address) {
            return Ok(Some(entry));
        }
        let Some(Region { origin, changeable, .. }) = self.region(address, tracee, objects)? else {
            return Ok(None);
        };
        let translate = |space: &mut Space, range, checked| {
            let read = |range| space.memory.read(range);
            let cache = &mut space.caches[space.current];
            cache.translate(address, Source::new(&read, range, checked), origin.clone());
            cache.entry(address)
        };
        let entry = translate(self, origin.range.clone(), changeable || self.suspect);
        // The instruction may run on into the next mapping.
        if entry.is_none() && self.region(origin.range.end, tracee, objects)?.is_some() {
            return Ok(translate(self, address..address + LONGEST_INSTRUCTION, true));
        }
        Ok(entry)
    }

    /// Replaces a spent cache. Its threads trap at their next blocks, and are moved over then.
    fn renew_cache(&mut self, tracee: Tracee) -> Result<()> {
        let spent = &mut self.caches[self.current];
        if !spent.is_spent() {
            return Ok(());
        }
        spent.invalidate(&EVERYTHING);
        let is_free = |index: &usize| *index != self.current && self.stays.keys().all(|key| key.0 != *index);
        if let Some(free) = (0..self.caches.len()).find(is_free) {
            self.current = free;
        } else {
            let code = self.pool.add_cache(tracee)?;
            self.caches.push(Cache::new(code, self.caches[self.current].watched.clone()));
            self.current = self.caches.len() - 1;
        }
        Ok(())
    }

    /// An area for a thread of `process` in the current cache.
    fn take_area(&mut self, tracee: Tracee, process: usize) -> Result<Shared> {
        let key = (self.current, process);
        let idle = self.stays.get_mut(&key).and_then(|stay| stay.idle_areas.pop());
        let area = match idle.or_else(|| self.spare_areas.pop()) {
            Some(area) => area,
            None => self.pool.add_area(tracee)?,
        };
        self.stays.entry(key).or_default().threads += 1;
        Ok(area)
    }

    /// When the last thread of a process leaves a cache, its counts go into the record.
    fn return_area(&mut self, key: (usize, usize), area: Shared, record: &mut Record) -> Result<()> {
        let mut stay = self.stays.remove(&key).expect("the area came from a stay");
        stay.idle_areas.push(area);
        stay.threads -= 1;
        if stay.threads > 0 {
            self.stays.insert(key, stay);
            return Ok(());
        }
        let (index, process) = key;
        let cache = &mut self.caches[index];
        for area in stay.idle_areas {
            stay.tally.absorb(cache, &area);
            area.clear()?;
            self.spare_areas.push(area);
        }
        record.add(process, |add| stay.tally.spans(cache, add));
        if index != self.current && self.stays.keys().all(|key| key.0 != index) {
            cache.memory.clear()?;
            *cache = Cache::new(cache.memory.clone(), cache.watched.clone());
        }
        Ok(())
    }
}

fn entry_point(tracee: Tracee) -> Result<u64> {
    let vector = std::fs::read(tracee.file("auxv")).context("counting needs /proc")?;
    let words: Vec<_> = vector.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
    let entry = words.as_chunks().0.iter().find(|[key, _]| *key == libc::AT_ENTRY);
    Ok(entry.context("it has no entry point")?[1])
}
