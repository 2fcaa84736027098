//! A thread's hold on its address space: the ways out of translated code and back in.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;

use super::Space;
use crate::count::cache::Place;
use crate::count::kernel::{Registers, Shared, Tracee};
use crate::count::observe::{Observer, Tape};
use crate::count::record::Record;
use crate::count::translate::layout::area;
use crate::count::translate::{Budget, Position, Style, routines};

pub struct Seat {
    pub space: Rc<RefCell<Space>>,
    process: usize,
    berth: Berth,
    /// A simulated thread goes back and forth between two caches. This is the other one.
    idle: Option<Berth>,
    observer: Observer,
}

/// Its place in one cache.
struct Berth {
    cache: usize,
    area: Shared,
    tape: Tape,
}

impl Berth {
    fn take(space: &mut Space, cache: usize, tracee: Tracee, process: usize) -> Result<Berth> {
        let area = space.take_area((cache, process), tracee)?;
        area.store(area::PATIENCE, routines::SEEN);
        Ok(Berth { cache, tape: Tape::new(area.clone(), space.caches[cache].style), area })
    }
}

impl Seat {
    pub fn take(
        space: Rc<RefCell<Space>>,
        tracee: Tracee,
        process: usize,
        record: &mut Record,
    ) -> Result<Seat> {
        let observer = Observer::new(record);
        let cache = space.borrow_mut().cache_in(observer.style(), tracee)?;
        let berth = Berth::take(&mut space.borrow_mut(), cache, tracee, process)?;
        Ok(Seat { space, process, berth, idle: None, observer })
    }

    pub fn vacate(mut self, record: &mut Record) -> Result<()> {
        self.read_all(None, record);
        self.observer.finish(self.process, record);
        let mut berths = self.idle.into_iter().chain([self.berth]);
        berths.try_for_each(|berth| {
            self.space.borrow_mut().return_area((berth.cache, self.process), berth.area, record)
        })
    }

    /// What translated code needs in `gs`.
    pub fn segment_base(&self) -> u64 {
        self.berth.area.address
    }

    /// The cache offset of an address, if it is in this thread's cache.
    pub fn offset(&self, address: u64) -> Option<u32> {
        self.space.borrow().caches[self.berth.cache].offset(address)
    }

    pub fn address(&self, offset: u32) -> u64 {
        self.space.borrow().caches[self.berth.cache].address(offset)
    }

    pub fn locate(&self, registers: Registers) -> Place {
        self.space.borrow().caches[self.berth.cache].locate(&self.berth.area, registers)
    }

    /// Accounts for the thread's leaving the cache at `place`, and learns from a miss there.
    pub fn leave(&mut self, place: &Place, tracee: Tracee, record: &mut Record) -> Result<()> {
        // Whatever it asked no longer stands.
        self.berth.area.store(area::PATIENCE, routines::SEEN);
        self.observe(place.position, record);
        let space = &mut *self.space.borrow_mut();
        let address = place.native.rip;
        let target = match place.position {
            Position::Dispatching | Position::Guessing { .. } => {
                space.region(address, tracee, &mut record.objects)?
            }
            _ => None,
        };
        let target = target.map(|region| region.origin.locate(address));
        let is_current = space.is_current(self.berth.cache);
        let cache = &mut space.caches[self.berth.cache];
        let stay = space.stays.get_mut(&(self.berth.cache, self.process)).expect("a seat has a stay");
        stay.tally.leave(cache, place, target);
        if let Some(location) = target.filter(|_| is_current) {
            cache.add_edge(place.site, address, location);
        }
        Ok(())
    }

    /// Whether the thread, which is running, has missed and waits for `answer`.
    pub fn is_asking(&self) -> bool {
        self.berth.area.load(area::PATIENCE) == routines::UNSEEN
    }

    /// Without an answer, the thread stops, and all that could go wrong here is met again then.
    pub fn answer(&mut self, tracee: Tracee, record: &mut Record) {
        self.berth.area.store(area::PATIENCE, routines::SEEN);
        if let Some(offset) = self.way_on(tracee, record) {
            self.berth.area.store(area::ANSWER, self.address(offset));
        }
    }

    fn way_on(&mut self, tracee: Tracee, record: &mut Record) -> Option<u32> {
        let (space, index) = (&mut *self.space.borrow_mut(), self.berth.cache);
        let cache = &space.caches[index];
        let (address, site) =
            cache.question(&self.berth.area).filter(|_| space.is_current(index) && !cache.is_spent())?;
        // What is simulated depends on which blocks are translated together, and must not depend on timing.
        let budget = if cache.style == Style::default() { Budget::WAITING } else { Budget::STOPPED };
        let entry = space.translation(index, address, budget, tracee, &mut record.objects).ok()??;
        self.berth.tape.arm(&space.caches[index]);
        let Some(site) = site else { return Some(entry) };
        let location = space.region(address, tracee, &mut record.objects).ok()??.origin.locate(address);
        Some(space.caches[index].add_edge(site, address, location))
    }

    fn observe(&mut self, position: Position, record: &mut Record) {
        match position {
            Position::Recorded { .. } => self.read_all(Some(0), record),
            Position::Inside { offset, .. } => self.read_all(Some(offset), record),
            Position::Full { .. } => {
                self.collect(record);
                self.observer.end_window(&mut self.berth.tape);
            }
            Position::Ringing { block } => {
                let cache = &self.space.borrow().caches[self.berth.cache];
                self.observer.ring(&mut self.berth.tape, cache, block);
            }
            _ => {}
        }
    }

    /// Reads the records that were collected. The thread may be running.
    pub fn catch_up(&mut self, record: &mut Record) {
        for berth in self.idle.iter_mut().chain([&mut self.berth]) {
            self.observer.read(&mut berth.tape, &self.space.borrow().caches[berth.cache], None, record);
        }
    }

    fn collect(&mut self, record: &mut Record) {
        self.catch_up(record);
        self.observer.collect(&mut self.berth.tape);
    }

    /// The last block ran only up to the offset `cut`, if there is one.
    fn read_all(&mut self, cut: Option<u16>, record: &mut Record) {
        self.collect(record);
        self.observer.read(&mut self.berth.tape, &self.space.borrow().caches[self.berth.cache], cut, record);
    }

    /// The thread has left the cache with the stack pointer `stack`, for a signal handler.
    pub fn enter_handler(&mut self, stack: u64, record: &mut Record) {
        self.read_all(None, record);
        self.observer.enter_handler(stack);
    }

    /// The thread is back from a signal handler. Gives where it can go on, if it left the middle of a block there.
    pub fn leave_handler(&mut self, registers: &Registers, record: &mut Record) -> Option<u64> {
        self.read_all(None, record);
        self.observer.leave_handler(registers.rsp);
        let space = &mut *self.space.borrow_mut();
        // The block's record has been read, so its rest must have one of its own.
        let cache = Some(&space.caches[self.berth.cache]).filter(|cache| !cache.style.has_records)?;
        let tally = &mut space.stays.get_mut(&(self.berth.cache, self.process))?.tally;
        tally.resume(cache, registers.rip).map(|offset| cache.address(offset))
    }

    /// The block found its bytes changed, or is dead already.
    pub fn invalidate_block(&self, block: u32) {
        self.space.borrow_mut().caches[self.berth.cache].invalidate_block(block);
    }

    /// The translation of `address`, if it is executable and can be translated. The thread must have
    /// left the cache, since it may be moved to another.
    pub fn translation(&mut self, address: u64, tracee: Tracee, record: &mut Record) -> Result<Option<u64>> {
        let cache = self.space.borrow_mut().cache_in(self.observer.style(), tracee)?;
        if cache != self.berth.cache {
            self.move_to(cache, tracee, record)?;
        }
        let offset = self.space.borrow_mut().translation(
            cache,
            address,
            Budget::STOPPED,
            tracee,
            &mut record.objects,
        )?;
        self.berth.tape.arm(&self.space.borrow().caches[cache]);
        Ok(offset.map(|offset| self.address(offset)))
    }

    fn move_to(&mut self, cache: usize, tracee: Tracee, record: &mut Record) -> Result<()> {
        if !self.berth.tape.is_empty() || !self.space.borrow().is_current(self.berth.cache) {
            self.read_all(None, record);
        }
        let space = &mut *self.space.borrow_mut();
        let next = match self.idle.take_if(|idle| idle.cache == cache) {
            Some(idle) => idle,
            None => Berth::take(space, cache, tracee, self.process)?,
        };
        let left = std::mem::replace(&mut self.berth, next);
        let spent = if space.is_current(left.cache) { self.idle.replace(left) } else { Some(left) };
        spent.map_or(Ok(()), |berth| space.return_area((berth.cache, self.process), berth.area, record))
    }
}
