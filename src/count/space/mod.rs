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
use super::translate::layout::{area, cache};
use super::translate::{Budget, Pages, Source, Style};

const EVERYTHING: Range<u64> = 0..u64::MAX;

pub struct Space {
    pub memory: Memory,
    /// The object that holds the entry point.
    pub program: Option<usize>,
    pool: Pool,
    regions: Regions,
    pages: Pages,
    /// All but the current ones are spent, and last only until their threads have moved on.
    caches: Vec<Cache>,
    /// One for each style that is in use.
    current: Vec<usize>,
    area_bytes: u32,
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
    /// The areas of its threads, by their addresses.
    busy_areas: FxHashMap<u64, Shared>,
    /// The areas of threads that have left, with their counts. New threads count on in them.
    idle_areas: Vec<Shared>,
}

impl Space {
    /// For a process that has just been forked or has executed a program. `watched` is as for a cache.
    pub fn new(tracee: Tracee, watched: Vec<(u16, u8)>, record: &mut Record) -> Result<Space> {
        let (style, objects) = (record.wanted.usual_style(), &mut record.objects);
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
            pages: Pages::default(),
            caches: vec![Cache::new(code, style, watched)],
            current: vec![0],
            area_bytes: if style == Style::default() { area::SIZE } else { area::OBSERVED_SIZE },
            stays: FxHashMap::default(),
            spare_areas: Vec::new(),
            suspect: false,
        })
    }

    /// The mappings in `range` have changed.
    pub fn invalidate(&mut self, range: &Range<u64>) {
        self.regions.forget(range);
        self.pages.clear();
        self.current.iter().for_each(|&cache| self.caches[cache].invalidate(range));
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
            || self.current.iter().any(|&cache| self.caches[cache].depends_on(range))
            || self.overlaps_cache(range)
    }

    pub fn overlaps_cache(&self, range: &Range<u64>) -> bool {
        self.caches.iter().any(|cache| overlap(&cache.memory.range(), range))
    }

    fn region(&mut self, address: u64, tracee: Tracee, objects: &mut Objects) -> Result<Option<Region>> {
        // A page is read only up to the end of its region, which may now grow.
        if self.regions.known(address).is_none() {
            self.pages.clear();
        }
        self.regions.find(address, tracee, &self.memory, objects)
    }

    /// The offset of the translation of `address` in a cache, if there can be one.
    fn translation(
        &mut self,
        cache: usize,
        address: u64,
        budget: Budget,
        tracee: Tracee,
        objects: &mut Objects,
    ) -> Result<Option<u32>> {
        const LONGEST_INSTRUCTION: u64 = 15;
        if let Some(entry) = self.caches[cache].entry(address) {
            return Ok(Some(entry));
        }
        let Some(Region { origin, changeable, .. }) = self.region(address, tracee, objects)? else {
            return Ok(None);
        };
        self.pages.trim();
        let translate = |space: &mut Space, range, checked| {
            let read = |range| space.memory.read(range);
            let cache = &mut space.caches[cache];
            cache.translate(
                address,
                Source::new(&read, range, checked, &space.pages),
                origin.clone(),
                budget,
            );
            cache.entry(address)
        };
        let entry = translate(self, origin.range.clone(), changeable || self.suspect);
        // The instruction may run on into the next mapping.
        if entry.is_none() && self.region(origin.range.end, tracee, objects)?.is_some() {
            return Ok(translate(self, address..address + LONGEST_INSTRUCTION, true));
        }
        Ok(entry)
    }

    /// Translates hot code again, if that is due. Records and alarms go by the blocks of the first translation, so they get no trees.
    pub fn renew_trees(&mut self, is_eager: bool) -> Result<bool> {
        let Some(&index) = self.current.iter().find(|&&cache| self.caches[cache].style == Style::default())
        else {
            return Ok(false);
        };
        let stays = self.stays.iter().filter(|(key, _)| key.0 == index).map(|(_, stay)| stay);
        let areas = Vec::from_iter(stays.flat_map(|stay| stay.busy_areas.values().chain(&stay.idle_areas)));
        let read = |range| self.memory.read(range);
        let mapping = |address| {
            let Region { origin, changeable } = self.regions.known(address)?;
            Some((
                Source::new(&read, origin.range.clone(), *changeable || self.suspect, &self.pages),
                origin.clone(),
            ))
        };
        Ok(self.caches[index].renew_trees(&areas, is_eager, mapping)?)
    }

    /// A call has made the memory in `range` executable. It must have been invalidated.
    pub fn made_executable(&mut self, range: Range<u64>, is_writable: bool, objects: &mut Objects) {
        self.regions.add_if_anonymous(range, is_writable, objects);
    }

    /// A call has mapped something other than private, anonymous memory.
    pub fn mapped_backed(&mut self, range: Range<u64>) {
        self.regions.add_backed(range);
    }

    pub fn may_be_backed(&self, range: &Range<u64>) -> bool {
        self.regions.may_be_backed(range)
    }

    fn is_current(&self, cache: usize) -> bool {
        self.current.contains(&cache)
    }

    /// The current cache of a style. A spent one is replaced: its threads trap at their next blocks, and move over then.
    fn cache_in(&mut self, style: Style, tracee: Tracee) -> Result<usize> {
        let former = self.current.iter().copied().find(|&cache| self.caches[cache].style == style);
        match former {
            Some(cache) if !self.caches[cache].is_spent() => return Ok(cache),
            Some(spent) => self.caches[spent].invalidate(&EVERYTHING),
            None => {}
        }
        let is_free = |&cache: &usize| {
            self.caches[cache].style == style
                && !self.is_current(cache)
                && self.stays.keys().all(|key| key.0 != cache)
        };
        let fresh = (0..self.caches.len()).find(is_free).unwrap_or(self.caches.len());
        if fresh == self.caches.len() {
            self.caches.push(Cache::new(self.pool.add_cache(tracee)?, style, self.caches[0].watched.clone()));
        }
        self.current.retain(|&cache| Some(cache) != former);
        self.current.push(fresh);
        Ok(fresh)
    }

    /// An area for a thread, by its cache and process.
    fn take_area(&mut self, key: (usize, usize), tracee: Tracee) -> Result<Shared> {
        let idle = self.stays.get_mut(&key).and_then(|stay| stay.idle_areas.pop());
        let area = match idle.or_else(|| self.spare_areas.pop()) {
            Some(area) => area,
            None => self.pool.add_area(tracee, self.area_bytes)?,
        };
        self.stays.entry(key).or_default().busy_areas.insert(area.address, area.clone());
        Ok(area)
    }

    /// When the last thread of a process leaves a cache, its counts go into the record.
    fn return_area(&mut self, key: (usize, usize), area: Shared, record: &mut Record) -> Result<()> {
        let mut stay = self.stays.remove(&key).expect("the area came from a stay");
        stay.busy_areas.remove(&area.address);
        stay.idle_areas.push(area);
        if !stay.busy_areas.is_empty() {
            self.stays.insert(key, stay);
            return Ok(());
        }
        let (index, process) = key;
        let is_current = self.is_current(index);
        let cache = &mut self.caches[index];
        for area in stay.idle_areas {
            stay.tally.absorb(cache, &area)?;
            area.clear()?;
            self.spare_areas.push(area);
        }
        record.add(process, |add| stay.tally.spans(cache, add));
        if !is_current && self.stays.keys().all(|key| key.0 != index) {
            cache.memory.clear()?;
            *cache = Cache::new(cache.memory.clone(), cache.style, cache.watched.clone());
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
