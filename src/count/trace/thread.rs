//! One traced thread.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::count::cache::Place;
use crate::count::kernel::{Registers, Resume, Stop, Tracee};
use crate::count::record::Record;
use crate::count::space::{Seat, Space};

pub struct Thread {
    pub id: Tracee,
    /// An index into the record's processes.
    pub process: usize,
    /// None until it first runs translated code.
    pub seat: Option<Seat>,
    pub goal: Goal,
    pub delivery: Option<Delivery>,
}

/// A signal that has been let through, to a thread that will pause next.
pub struct Delivery {
    pub signal: i32,
    pub translated: Registers,
    pub place: Place,
}

/// What its next stop is expected to be.
pub enum Goal {
    /// Its first. It is to start at the address `at`, in a new address space or in `shared`.
    Begin { at: u64, shared: Option<Rc<RefCell<Space>>>, suspect: bool },
    /// None in particular.
    Run,
    /// The entry to a watched system call that the kernel restarts.
    EnterSyscall,
    /// The exit from it.
    LeaveSyscall(i64),
    /// The exit from an `exec` that has succeeded.
    StartProgram,
    /// It is to try an instruction that has no translation, which most likely faults.
    Step { at: u64 },
    /// None: it is native again, and waits for the rest of its process.
    Detach,
}

impl Thread {
    pub fn new(id: Tracee, process: usize, goal: Goal) -> Thread {
        Thread { id, process, seat: None, goal, delivery: None }
    }

    pub fn seat(&self) -> Result<&Seat> {
        self.seat.as_ref().context("a thread stopped before it was set up")
    }

    pub fn seat_mut(&mut self) -> Result<&mut Seat> {
        self.seat.as_mut().context("a thread stopped before it was set up")
    }

    pub fn resume(&self, from: Stop) -> Result<()> {
        let how = match (&self.goal, &self.delivery, from) {
            (Goal::Detach, ..) => return Ok(()),
            (_, _, Stop::Suspended) => Resume::Listen,
            (_, Some(delivery), _) => Resume::Deliver(delivery.signal),
            (_, _, Stop::Signal(signal)) if self.seat.is_none() => Resume::Deliver(signal),
            (Goal::EnterSyscall | Goal::LeaveSyscall(_) | Goal::StartProgram, ..) => Resume::ToSyscall,
            (Goal::Step { .. }, ..) => Resume::Step,
            (Goal::Run | Goal::Begin { .. }, ..) => Resume::Run,
        };
        Ok(self.id.resume(how)?)
    }

    /// Takes it out of the cache at `place`, and gives it the program's own registers.
    pub fn leave(&mut self, place: &Place, record: &mut Record) -> Result<()> {
        self.id.set_registers(place.native)?;
        let id = self.id;
        self.seat_mut()?.leave(place, id, record)
    }

    /// Makes it go on, in translation, from the program's own registers.
    pub fn enter(&mut self, native: Registers, record: &mut Record) -> Result<()> {
        let id = self.id;
        match self.seat_mut()?.translation(native.rip, id, record)? {
            Some(code) => self.jump(native, code),
            None => {
                self.id.finish_trap()?;
                self.goal = Goal::Step { at: native.rip };
                Ok(self.id.set_registers(Registers { gs_base: 0, orig_rax: u64::MAX, ..native })?)
            }
        }
    }

    /// Makes it run from an address in its cache.
    pub fn jump(&mut self, registers: Registers, rip: u64) -> Result<()> {
        self.goal = Goal::Run;
        // Without `orig_rax` the kernel does not try to restart a system call.
        let gs_base = self.seat()?.segment_base();
        Ok(self.id.set_registers(Registers { rip, gs_base, orig_rax: u64::MAX, ..registers })?)
    }

    pub fn vacate(&mut self, record: &mut Record) -> Result<()> {
        self.seat.take().map_or(Ok(()), |seat| seat.vacate(record))
    }
}
