//! How threads and processes begin, change programs and end.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::Tracer;
use super::syscalls::{clone_flags, watched};
use super::thread::{Goal, Thread};
use crate::count::kernel::{Registers, Resume, Tracee, signal_name};
use crate::count::program;
use crate::count::space::{Seat, Space};
use crate::profile::file::{Ending, Executions, Process};

/// The code segment of 64-bit programs.
const LONG_MODE: u64 = 0x33;

impl Tracer {
    pub(super) fn add_process(&mut self, id: Tracee, parent: Option<usize>) -> usize {
        let inherited = parent.map(|parent| &self.record.processes[parent]);
        self.record.processes.push(Process {
            pid: id.number(),
            parent,
            command: inherited.map(|parent| parent.command.clone()).unwrap_or_default(),
            program: inherited.and_then(|parent| parent.program),
            threads: 1,
            ending: Ending::Unknown,
            incomplete: None,
            executions: Executions::default(),
        });
        self.processes.insert(id, self.record.processes.len() - 1);
        self.record.processes.len() - 1
    }

    pub(super) fn on_spawn(&mut self, parent: &mut Thread) -> Result<()> {
        let (child, registers) = (parent.id.other()?, parent.id.registers()?);
        // It may have been killed and reaped already.
        if !child.is_ours() {
            return Ok(());
        }
        let flags = clone_flags(parent, registers.orig_rax as i64, &registers)?;
        let process = if flags & libc::CLONE_THREAD == 0 {
            self.add_process(child, Some(parent.process))
        } else {
            self.record.processes[parent.process].threads += 1;
            parent.process
        };
        let seat = parent.seat()?;
        let goal = Goal::Begin {
            at: seat.locate(registers).native.rip,
            shared: (flags & libc::CLONE_VM != 0).then(|| seat.space.clone()),
            suspect: seat.space.borrow().is_suspect(),
        };
        self.threads.insert(child, Thread::new(child, process, goal));
        if let Some(stop) = self.unannounced.remove(&child) {
            self.answer(child, stop);
        }
        Ok(())
    }

    /// A forked process starts with an empty cache: most soon run another program.
    pub(super) fn on_birth(&mut self, thread: &mut Thread) -> Result<()> {
        let Goal::Begin { at, shared, suspect } = std::mem::replace(&mut thread.goal, Goal::Run) else {
            return Ok(());
        };
        let native = Registers { rip: at, rcx: at, ..thread.id.registers()? };
        thread.id.set_registers(native)?;
        let space = shared.map_or_else(|| self.new_space(thread.id), Ok)?;
        if suspect {
            space.borrow_mut().suspect();
        }
        thread.seat = Some(Seat::take(space, thread.id, thread.process, &mut self.record)?);
        thread.enter(native, &mut self.record)
    }

    fn new_space(&mut self, id: Tracee) -> Result<Rc<RefCell<Space>>> {
        Ok(Rc::new(RefCell::new(Space::new(id, watched(), &mut self.record)?)))
    }

    /// Whichever thread executes a program takes over the ID of its process.
    pub(super) fn rename_executor(&mut self, id: Tracee) -> Result<()> {
        let renamed = self.threads.remove(&id.other()?).map(|thread| Thread { id, ..thread });
        match renamed.and_then(|thread| self.threads.insert(id, thread)) {
            Some(mut displaced) => displaced.vacate(&mut self.record),
            None => Ok(()),
        }
    }

    pub(super) fn on_exec(&mut self, thread: &mut Thread) -> Result<()> {
        thread.goal = Goal::StartProgram;
        thread.vacate(&mut self.record)
    }

    pub(super) fn start_program(&mut self, thread: &mut Thread, registers: Registers) -> Result<()> {
        let words = std::fs::read(thread.id.file("cmdline")).unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        self.record.processes[thread.process].command =
            words.split_terminator('\0').map(Into::into).collect();
        ensure!(
            !program::loses_privileges(thread.id),
            "it is setuid or setgid, and tracing would take its privileges away"
        );
        if registers.cs != LONG_MODE {
            self.record.processes[thread.process].program = None;
            return self.give_up(thread, "it is a 32-bit program");
        }
        let space = self.new_space(thread.id)?;
        self.record.processes[thread.process].program = space.borrow().program;
        thread.seat = Some(Seat::take(space, thread.id, thread.process, &mut self.record)?);
        self.has_started = true;
        thread.enter(registers, &mut self.record)
    }

    pub(super) fn on_exiting(&mut self, id: Tracee) -> Result<()> {
        self.unannounced.remove(&id);
        let mut thread = self.threads.remove(&id);
        if let (Some(Thread { seat: Some(seat), delivery, .. }), Ok(registers)) =
            (&mut thread, id.registers())
        {
            let place = delivery.as_ref().map_or_else(|| seat.locate(registers), |it| it.place);
            seat.leave(&place, id, &mut self.record)?;
        }
        // Its counters outlive it, so it can give up its memory while we gather them.
        let resumed = id.resume(Resume::Run);
        thread.map_or(Ok(()), |mut thread| thread.vacate(&mut self.record))?;
        Ok(resumed?)
    }

    pub(super) fn on_end(&mut self, id: Tracee, ending: Ending) -> Result<()> {
        self.unannounced.remove(&id);
        if let Some(index) = self.processes.remove(&id) {
            let process = &mut self.record.processes[index];
            process.ending = ending;
            if let Ending::Signal(signal) = ending {
                process.incomplete.get_or_insert_with(|| format!("killed by {}", signal_name(signal.into())));
            }
        }
        self.threads.remove(&id).map_or(Ok(()), |mut thread| thread.vacate(&mut self.record))
    }
}
