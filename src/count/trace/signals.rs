//! Delivers signals as if there were no translation.
//!
//! The obvious way is to wrap the program's handlers and build their frames ourselves, which means
//! redoing masks, alternate stacks and restarts. Instead the kernel does all of it. The thread gets
//! the program's own registers, the signal is let through, and the thread is paused again before it
//! runs an instruction. If it is then in a handler, the frame holds original addresses and we enter
//! the handler's translation; otherwise it gets back the registers that it had. `rt_sigreturn` is a
//! watched call, after which we enter whatever the frame says.

use anyhow::{Result, ensure};

use super::Tracer;
use super::syscalls::restart_if_interrupted;
use super::thread::{Delivery, Goal, Thread};
use crate::count::kernel::Registers;
use crate::count::translate::{Position, decoder, routines};

impl Tracer {
    pub(super) fn on_signal(&mut self, thread: &mut Thread, signal: i32) -> Result<()> {
        let Some(seat) = &thread.seat else { return Ok(()) };
        let registers = thread.id.registers()?;
        let place = seat.locate(registers);
        let mut info = thread.id.signal_info()?;
        let is_fault =
            info.code() > 0 && matches!(signal, libc::SIGILL | libc::SIGFPE | libc::SIGTRAP | libc::SIGSYS);
        let in_trap = |offset| (routines::TRAP..routines::END).contains(&offset);
        ensure!(
            !(is_fault && seat.offset(registers.rip).is_some_and(in_trap)),
            "its sandbox forbids getpid, which counting needs"
        );
        match (signal, info.code()) {
            (libc::SIGTRAP, libc::TRAP_TRACE) => return self.on_step(thread),
            // The kernel reports a step over a system call, here `int 0x80`, as a breakpoint.
            (libc::SIGTRAP, libc::TRAP_BRKPT) if matches!(thread.goal, Goal::Step { .. }) => {
                return self.on_step(thread);
            }
            _ if is_fault && seat.offset(*info.address()).is_some() => {
                *info.address() = place.native.rip;
                thread.id.set_signal_info(&info)?;
            }
            _ => {}
        }
        thread.id.set_registers(place.native)?;
        thread.id.interrupt()?;
        thread.delivery = Some(Delivery { signal, translated: registers, place });
        Ok(())
    }

    pub(super) fn after_delivery(&mut self, thread: &mut Thread) -> Result<()> {
        if thread.delivery.is_none() {
            return Ok(());
        }
        let now = thread.id.registers()?;
        let Some(Delivery { signal, mut translated, place }) = thread.delivery.take() else { return Ok(()) };
        if (now.rip, now.rsp) != (place.native.rip, place.native.rsp) {
            let (id, seat) = (thread.id, thread.seat_mut()?);
            seat.leave(&place, id, &mut self.record)?;
            seat.enter_handler(place.native.rsp, &mut self.record);
            return thread.enter(now, &mut self.record);
        }
        // An ignored signal wakes only a traced thread. Those of job control wake any, and those of
        // a timer could put off a call's timeout for ever.
        let job_control = [libc::SIGSTOP, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU, libc::SIGCONT];
        if !job_control.contains(&signal) && signal != libc::SIGALRM {
            restart_if_interrupted(&mut translated);
        }
        Ok(thread.id.set_registers(translated)?)
    }

    /// Translated code has called on us.
    pub(super) fn on_trap(&mut self, thread: &mut Thread) -> Result<()> {
        let registers = thread.id.registers()?;
        let seat = thread.seat.as_ref().filter(|seat| seat.offset(registers.rip) == Some(routines::TRAPPED));
        let Some(place) = &seat.map(|seat| seat.locate(registers)) else {
            // A filter of the program's own asks for a tracer. Without one, the call fails with ENOSYS.
            return Ok(thread.id.set_registers(Registers { orig_rax: u64::MAX, ..registers })?);
        };
        match place.position {
            Position::Inside { .. } => return self.before_syscall(thread, place),
            Position::Changed { block } => thread.seat()?.invalidate_block(block),
            _ => {}
        }
        thread.leave(place, &mut self.record)?;
        thread.enter(place.native, &mut self.record)
    }

    /// An instruction has run with the trap flag set.
    fn on_step(&mut self, thread: &mut Thread) -> Result<()> {
        let Goal::Step { at } = thread.goal else {
            anyhow::bail!("it single-steps itself with the trap flag");
        };
        let bytes = thread.seat()?.space.borrow().memory.read(at..at.saturating_add(15));
        let instruction = decoder(&bytes, at).decode();
        self.give_up(thread, &format!("the instruction `{instruction}` at {at:#x} cannot be translated"))
    }
}
