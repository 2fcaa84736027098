//! One thread under `ptrace`. Signals are plain numbers here, because `nix` has no real-time ones.

use std::fmt;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::Result;
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::SignalInfo;
use crate::count::translate::layout::PAGE;
use crate::profile::file::Ending;

pub type Registers = libc::user_regs_struct;

/// A general register, by its number in the instruction encoding.
pub fn register(registers: &mut Registers, number: u8) -> &mut u64 {
    let Registers { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, .. } =
        registers;
    [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15]
        .into_iter()
        .nth(number.into())
        .expect("there are 16 registers")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// The thread is gone.
    Ended(Ending),
    /// It is about to go, and its registers can still be read.
    Exiting,
    /// A signal is about to be delivered.
    Signal(i32),
    /// At the entry to or the exit from a system call.
    Syscall,
    /// At the entry to the system call by which translated code calls on us; see `filter`.
    Trapped,
    /// It has made a thread or a process.
    Spawned,
    Executed,
    /// It is new, or was interrupted by us, or woke from a stop.
    Paused,
    /// Job control has stopped its process.
    Suspended,
}

impl Stop {
    /// From the status of a ptrace stop: an event in the second byte, and a signal in the first.
    fn of(status: i32) -> Stop {
        match (status >> 8, status & 0xff) {
            (0, signal) if signal == libc::SIGTRAP | 0x80 => Stop::Syscall,
            (0, signal) => Stop::Signal(signal),
            (libc::PTRACE_EVENT_EXIT, _) => Stop::Exiting,
            (libc::PTRACE_EVENT_SECCOMP, _) => Stop::Trapped,
            (libc::PTRACE_EVENT_EXEC, _) => Stop::Executed,
            (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Stop::Paused,
            (libc::PTRACE_EVENT_STOP, _) => Stop::Suspended,
            _ => Stop::Spawned,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Resume {
    Run,
    /// Run, and deliver this signal.
    Deliver(i32),
    ToSyscall,
    Step,
    /// Stay suspended until SIGCONT.
    Listen,
    Detach,
}

/// Its ID is positive, so a signal for it can never reach a process group, or every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tracee(i32);

impl fmt::Display for Tracee {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Tracee {
    pub(super) fn new(id: i32) -> Result<Tracee> {
        if id > 0 { Ok(Tracee(id)) } else { Err(Errno::ESRCH) }
    }

    pub fn number(self) -> u32 {
        self.0.unsigned_abs()
    }

    fn pid(self) -> Pid {
        Pid::from_raw(self.0)
    }

    /// One of its files in `/proc`.
    pub fn file(self, name: &str) -> PathBuf {
        format!("/proc/{self}/{name}").into()
    }

    /// The path and metadata of the file behind one of its descriptors, if that is open for writing.
    pub fn written_file(self, descriptor: impl fmt::Display) -> Option<(PathBuf, Metadata)> {
        let link = self.file(&format!("fd/{descriptor}"));
        link.symlink_metadata().ok().filter(|access| access.mode() & libc::S_IWUSR != 0)?;
        Some((link.read_link().ok()?, link.metadata().ok().filter(Metadata::is_file)?))
    }

    /// Traces it and all its descendants, which the kernel kills if we die.
    pub(super) fn seize(self) -> Result<()> {
        use ptrace::Options as O;
        let family = O::PTRACE_O_TRACECLONE | O::PTRACE_O_TRACEFORK | O::PTRACE_O_TRACEVFORK;
        let life = O::PTRACE_O_TRACEEXEC | O::PTRACE_O_TRACEEXIT | O::PTRACE_O_EXITKILL;
        ptrace::seize(self.pid(), family | life | O::PTRACE_O_TRACESYSGOOD | O::PTRACE_O_TRACESECCOMP)
    }

    pub fn registers(self) -> Result<Registers> {
        ptrace::getregs(self.pid())
    }

    pub fn set_registers(self, registers: Registers) -> Result<()> {
        ptrace::setregs(self.pid(), registers)
    }

    pub fn signal_info(self) -> Result<SignalInfo> {
        ptrace::getsiginfo(self.pid()).map(SignalInfo)
    }

    pub fn set_signal_info(self, info: &SignalInfo) -> Result<()> {
        ptrace::setsiginfo(self.pid(), &info.0)
    }

    /// The new thread at `Stop::Spawned`; its own former ID at `Stop::Executed`.
    pub fn other(self) -> Result<Tracee> {
        ptrace::getevent(self.pid()).and_then(|id| Tracee::new(id as i32))
    }

    /// Whether its end is still to be reported. Until then, no other process can take its ID.
    pub fn is_ours(self) -> bool {
        wait(libc::P_PID, self.0, libc::WNOHANG | libc::WNOWAIT).is_ok()
    }

    /// Whether this signal waits for some thread of its process.
    pub fn has_pending(self, signal: i32) -> bool {
        status_bit(&self.file("status"), "ShdPnd:", signal - 1)
    }

    pub fn signal_process(self, signal: i32) {
        if self.is_ours() {
            // SAFETY: `kill` takes no pointer.
            unsafe { libc::kill(self.0, signal) };
        }
    }

    pub fn signal_thread(self, signal: i32) {
        if self.is_ours() {
            // SAFETY: `tkill` takes no pointer.
            unsafe { libc::syscall(libc::SYS_tkill, self.0, signal) };
        }
    }

    /// Its limit on address space and how much of that it has taken, in bytes, if there is a limit.
    pub fn address_space(self) -> Option<(u64, u64)> {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: the call only writes to a live local.
        unsafe { libc::prlimit(self.0, libc::RLIMIT_AS, std::ptr::null(), &raw mut limit) };
        let limit = Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)?;
        let pages: u64 = std::fs::read_to_string(self.file("statm")).ok()?.split(' ').next()?.parse().ok()?;
        Some((limit, pages * PAGE))
    }

    /// Whether a setuid program that it runs gets its privileges.
    pub fn may_gain_privileges(self) -> bool {
        nix::unistd::geteuid().is_root() && !status_bit(&self.file("status"), "NoNewPrivs:", 0)
    }

    /// At `Stop::Trapped` it is inside a system call, whose end would be taken for the stop that is awaited next.
    /// This brings it to that end.
    pub fn finish_trap(self) -> Result<()> {
        if self.signal_info()?.code() >> 8 == libc::PTRACE_EVENT_SECCOMP {
            self.set_registers(Registers { orig_rax: u64::MAX, ..self.registers()? })?;
            self.resume(Resume::ToSyscall)?;
            self.peek()?;
        }
        Ok(())
    }

    /// Makes it pause before it runs another instruction.
    pub fn interrupt(self) -> Result<()> {
        ptrace::interrupt(self.pid())
    }

    pub fn resume(self, how: Resume) -> Result<()> {
        let (request, signal) = match how {
            Resume::Run => (libc::PTRACE_CONT, 0),
            Resume::Deliver(signal) => (libc::PTRACE_CONT, signal),
            Resume::ToSyscall => (libc::PTRACE_SYSCALL, 0),
            Resume::Step => (libc::PTRACE_SINGLESTEP, 0),
            Resume::Listen => (libc::PTRACE_LISTEN, 0),
            Resume::Detach => (libc::PTRACE_DETACH, 0),
        };
        // SAFETY: these requests take no pointer.
        Errno::result(unsafe { libc::ptrace(request, self.0, 0_usize, signal as usize) }).map(drop)
    }

    /// Sets the mask of blocked signals, and gives the old one.
    pub fn replace_mask(self, mask: u64) -> Result<u64> {
        let mut old = 0_u64;
        // SAFETY: each request reads or writes the 8 bytes that it is told of, in a live local.
        unsafe {
            Errno::result(libc::ptrace(libc::PTRACE_GETSIGMASK, self.0, 8_usize, &raw mut old))?;
            Errno::result(libc::ptrace(libc::PTRACE_SETSIGMASK, self.0, 8_usize, &raw const mask))?;
        }
        Ok(old)
    }

    /// The next stop of any thread, if one is waiting.
    pub fn poll() -> Result<Option<(Tracee, Stop)>> {
        wait(libc::P_ALL, 0, libc::WNOHANG)
    }

    /// Waits for it to stop. Unless it is resumed first, `poll` will report that stop too.
    pub fn peek(self) -> Result<Stop> {
        // It is mostly there within microseconds, which is sooner than we would wake.
        for _ in 0..100 {
            if let Some((_, stop)) = wait(libc::P_PID, self.0, libc::WNOWAIT | libc::WNOHANG)? {
                return Ok(stop);
            }
            std::thread::yield_now();
        }
        Ok(wait(libc::P_PID, self.0, libc::WNOWAIT)?.ok_or(Errno::ECHILD)?.1)
    }
}

/// Whether we have CAP_SYS_PTRACE, without which an undumpable process is closed to us.
pub fn may_trace_any() -> bool {
    const CAP_SYS_PTRACE: i32 = 19;
    status_bit("/proc/self/status".as_ref(), "CapEff:", CAP_SYS_PTRACE)
}

/// One bit of a mask in a status file of `/proc`.
fn status_bit(path: &Path, field: &str, bit: i32) -> bool {
    let status = std::fs::read(path).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let digits = status.lines().find_map(|line| line.strip_prefix(field));
    let mask = digits.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> bit & 1 == 1)
}

fn wait(kind: libc::idtype_t, id: i32, flags: i32) -> Result<Option<(Tracee, Stop)>> {
    let mut info = SignalInfo::empty();
    // SAFETY: `info` is a valid place to write to. Where `waitid` fills it in, it describes a
    // child, and otherwise it stays zero.
    let (pid, status) = unsafe {
        Errno::result(libc::waitid(kind, id as u32, &raw mut info.0, libc::WEXITED | libc::__WALL | flags))?;
        (info.0.si_pid(), info.0.si_status())
    };
    let stop = match info.code() {
        libc::CLD_EXITED => Stop::Ended(Ending::Exit(status as u8)),
        libc::CLD_KILLED | libc::CLD_DUMPED => Stop::Ended(Ending::Signal(status as u8)),
        _ => Stop::of(status),
    };
    Ok(Tracee::new(pid).ok().map(|tracee| (tracee, stop)))
}
