//! The few system calls that concern us. All others, known or not, run without a stop.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use anyhow::{Result, ensure};
use libc::{
    SYS_arch_prctl, SYS_clone, SYS_clone3, SYS_creat, SYS_madvise, SYS_mmap, SYS_mprotect, SYS_mremap,
    SYS_munmap, SYS_open, SYS_openat, SYS_openat2, SYS_pkey_mprotect, SYS_prctl, SYS_ptrace, SYS_rseq,
    SYS_rt_sigreturn, SYS_shmat,
};

use super::Tracer;
use super::thread::{Goal, Thread};
use crate::count::cache::Place;
use crate::count::kernel::{Registers, may_trace_any};
use crate::count::space::Space;
use crate::count::translate::layout::PAGE;

const ARCH_SET_GS: u64 = 0x1001;
const ARCH_SHSTK_ENABLE: u64 = 0x5001;
const PR_SET_DUMPABLE: u64 = libc::PR_SET_DUMPABLE as u64;
/// The kernel's own results for a call that it will restart, unless a handler's flags forbid that.
const RESTARTING: Range<i64> = -516..-511;
const ERESTARTNOHAND: i64 = 514;

/// The calls that trap, each with the low byte of its third argument.
pub fn watched() -> Vec<(u16, u8)> {
    let mappings = [SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_pkey_mprotect, SYS_shmat];
    let others = [SYS_rt_sigreturn, SYS_rseq, SYS_arch_prctl, SYS_prctl, SYS_ptrace, SYS_clone, SYS_clone3];
    let always = mappings.into_iter().chain(others).chain([SYS_creat, SYS_open, SYS_openat2]);
    let for_writing = (0..=u8::MAX).filter(|&flags| opens_for_writing(flags.into()));
    let discarding = [libc::MADV_DONTNEED, libc::MADV_DONTNEED_LOCKED];
    (always.flat_map(|number| (0..=u8::MAX).map(move |argument| (number as u16, argument))))
        .chain(for_writing.map(|flags| (SYS_openat as u16, flags)))
        .chain(discarding.map(|advice| (SYS_madvise as u16, advice as u8)))
        .collect()
}

fn opens_for_writing(flags: u64) -> bool {
    flags as i32 & libc::O_ACCMODE != libc::O_RDONLY
}

/// Whether `mmap` with these flags gives private, anonymous memory.
fn is_anonymous(flags: u64) -> bool {
    const KIND: i32 = libc::MAP_TYPE | libc::MAP_ANONYMOUS | libc::MAP_HUGETLB;
    flags as i32 & KIND == libc::MAP_PRIVATE | libc::MAP_ANONYMOUS
}

/// Whether a watched call is worth one more stop. Most only concern the program's data.
#[allow(non_upper_case_globals)]
fn needs_result(space: &Space, number: i64, registers: &Registers) -> bool {
    let has = |argument: u64, flag: i32| argument as i32 & flag != 0;
    let range = pages(registers.rdi, registers.rsi);
    let touches_code = space.depends_on(&range);
    match number {
        SYS_arch_prctl | SYS_prctl | SYS_clone | SYS_clone3 => false,
        SYS_open => opens_for_writing(registers.rsi),
        SYS_munmap | SYS_madvise => touches_code,
        SYS_mremap => {
            touches_code
                || has(registers.r10, libc::MREMAP_FIXED)
                || registers.rsi == 0
                || space.may_be_backed(&range)
        }
        SYS_mmap if !is_anonymous(registers.r10) => true,
        SYS_mmap | SYS_mprotect | SYS_pkey_mprotect => touches_code || has(registers.rdx, libc::PROT_EXEC),
        _ => true,
    }
}

/// Makes a call that failed with EINTR start again, unless a handler runs first.
pub fn restart_if_interrupted(registers: &mut Registers) {
    if registers.orig_rax as i64 >= 0 && registers.rax as i64 == -i64::from(libc::EINTR) {
        registers.rax = -ERESTARTNOHAND as u64;
    }
}

/// The flags of the call `number`, which makes a thread or a process.
#[allow(non_upper_case_globals)]
pub fn clone_flags(thread: &Thread, number: i64, registers: &Registers) -> Result<i32> {
    Ok(match number {
        SYS_clone => registers.rdi as i32,
        SYS_clone3 => {
            let bytes =
                thread.seat()?.space.borrow().memory.read(registers.rdi..registers.rdi.saturating_add(4));
            bytes.try_into().map_or(0, i32::from_le_bytes)
        }
        libc::SYS_vfork => libc::CLONE_VM,
        _ => 0,
    })
}

fn pages(start: u64, length: u64) -> Range<u64> {
    start..start.saturating_add(length).checked_next_multiple_of(PAGE).unwrap_or(u64::MAX)
}

// The calls are named as in `libc`.
#[allow(non_upper_case_globals)]
impl Tracer {
    pub(super) fn before_syscall(&mut self, thread: &mut Thread, place: &Place) -> Result<()> {
        let registers = place.native;
        let (number, after) = (i64::from(registers.rax as u32), thread.seat()?.address(place.end));
        let mut decline = |thread: &mut Thread, note| {
            self.record.note(note);
            thread.jump(Registers { rax: -libc::ENOSYS as u64, r11: registers.eflags, ..registers }, after)
        };
        match (number, registers.rdi) {
            (SYS_rseq, _) => decline(thread, "restartable sequences (rseq) were declined"),
            (SYS_arch_prctl, ARCH_SHSTK_ENABLE) => decline(thread, "a shadow stack was declined"),
            (SYS_arch_prctl, ARCH_SET_GS) => self.give_up(thread, "it uses the gs segment, which counting needs"),
            (SYS_ptrace, _) => self.give_up(thread, "it uses ptrace, which counting needs"),
            (SYS_prctl, PR_SET_DUMPABLE) if registers.rsi == 0 && !may_trace_any() => {
                self.give_up(thread, "it makes itself undumpable, so counting it needs CAP_SYS_PTRACE")
            }
            (SYS_clone | SYS_clone3, _) if clone_flags(thread, number, &registers)? & libc::CLONE_UNTRACED != 0 => {
                self.give_up(
                    thread,
                    "it starts a thread that cannot be traced (for LeakSanitizer, set ASAN_OPTIONS=detect_leaks=0)",
                )
            }
            _ => {
                let may_run_out = matches!(number, SYS_mmap | SYS_mremap) && thread.id.address_space().is_some();
                if may_run_out || needs_result(&thread.seat()?.space.borrow(), number, &registers) {
                    thread.goal = Goal::LeaveSyscall(number);
                }
                // The thread is at the entry to the trap's call, which becomes the program's.
                let (rax, r11) = (-libc::ENOSYS as u64, registers.eflags);
                let entered = Registers { rip: after, rcx: after, orig_rax: registers.rax, rax, r11, ..registers };
                Ok(thread.id.set_registers(entered)?)
            }
        }
    }

    pub(super) fn on_syscall(&mut self, thread: &mut Thread) -> Result<()> {
        let registers = thread.id.registers()?;
        match thread.goal {
            Goal::StartProgram => self.start_program(thread, registers),
            Goal::LeaveSyscall(number) => self.after_syscall(thread, number, registers),
            _ => {
                thread.goal = Goal::LeaveSyscall(i64::from(registers.orig_rax as u32));
                Ok(())
            }
        }
    }

    fn after_syscall(&mut self, thread: &mut Thread, number: i64, registers: Registers) -> Result<()> {
        let Registers { rax: result, rdi, rsi, rdx, r10, .. } = registers;
        let succeeded = !(-4095..0).contains(&(result as i64));
        thread.goal = Goal::Run;
        let changed = match number {
            SYS_rt_sigreturn => {
                return match thread.seat_mut()?.leave_handler(&registers, &mut self.record) {
                    Some(code) => thread.jump(registers, code),
                    None => thread.enter(registers, &mut self.record),
                };
            }
            _ if RESTARTING.contains(&(result as i64)) => {
                thread.goal = Goal::EnterSyscall;
                return Ok(());
            }
            SYS_creat | SYS_open | SYS_openat | SYS_openat2 if succeeded => {
                self.on_open(thread, result);
                return Ok(());
            }
            SYS_shmat if succeeded => {
                let mut space = thread.seat()?.space.borrow_mut();
                // The call does not say where the segment ends.
                space.mapped_backed(result..u64::MAX);
                if rdx as i32 & libc::SHM_REMAP != 0 {
                    space.suspect();
                }
                return Ok(());
            }
            SYS_mmap | SYS_mremap if result as i64 == -i64::from(libc::ENOMEM) => {
                return self
                    .on_no_memory(thread, if number == SYS_mmap { rsi } else { rdx.saturating_sub(rsi) });
            }
            SYS_mmap if succeeded => vec![pages(result, rsi)],
            SYS_mremap if succeeded => vec![pages(rdi, rsi), pages(result, rdx)],
            SYS_munmap if succeeded => vec![pages(rdi, rsi)],
            // These can fail halfway.
            SYS_madvise | SYS_mprotect | SYS_pkey_mprotect => vec![pages(rdi, rsi)],
            _ => Vec::new(),
        };
        let mut space = thread.seat()?.space.borrow_mut();
        for range in changed {
            ensure!(
                !(succeeded && space.overlaps_cache(&range)),
                "it remapped the memory that counting uses"
            );
            space.invalidate(&range);
        }
        let range = pages(if number == SYS_mmap { result } else { rdi }, rsi);
        match number {
            _ if !succeeded => {}
            SYS_mmap if !is_anonymous(r10) => space.mapped_backed(range),
            SYS_mremap => space.mapped_backed(pages(result, rdx)),
            SYS_mmap | SYS_mprotect
                if rdx as i32 & !libc::PROT_WRITE == libc::PROT_READ | libc::PROT_EXEC =>
            {
                space.made_executable(range, rdx as i32 & libc::PROT_WRITE != 0, &mut self.record.objects);
            }
            _ => {}
        }
        Ok(())
    }

    /// A program may hide that an allocation failed. If it would have succeeded without us, the run is not the real one.
    fn on_no_memory(&mut self, thread: &Thread, wanted: u64) -> Result<()> {
        let Some((limit, taken)) = thread.id.address_space() else { return Ok(()) };
        let ours = thread.seat()?.space.borrow().overhead();
        let needed = taken.saturating_add(wanted);
        if (limit..=limit.saturating_add(ours)).contains(&needed) {
            let [limit, ours] = [limit, ours].map(|bytes| bytes >> 20);
            let reason = format!(
                "an allocation failed, because counting takes {ours} MB of an address space that is limited to \
                 {limit} MB; raise that limit (ulimit -v)"
            );
            self.failure.get_or_insert(format!("counting broke {}: {reason}", self.name(thread.process)));
            self.record.processes[thread.process].incomplete.get_or_insert(reason);
        }
        Ok(())
    }

    /// Read-only code can still be written: through `/proc/PID/mem`, or through the file that it maps.
    fn on_open(&mut self, thread: &Thread, descriptor: u64) {
        let Some((path, file)) = thread.id.written_file(descriptor) else { return };
        let is_memory = path.starts_with("/proc") && path.ends_with("mem");
        for seat in self.threads.values().chain([thread]).filter_map(|thread| thread.seat.as_ref()) {
            let mut space = seat.space.borrow_mut();
            if is_memory || space.runs_file(file.ino()) {
                space.suspect();
            }
        }
    }
}
