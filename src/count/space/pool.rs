//! How we come to share memory with the program: by making system calls in its name.
//!
//! All of it is one `memfd`, whose descriptor the program holds only while it has a single thread.
//! Later parts are mapped by duplicating the last page with `mremap`, since a descriptor of ours
//! would race with the other threads' `open` and `dup2`.

use std::fs::File;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use libc::{SYS_close, SYS_madvise, SYS_memfd_create, SYS_mmap, SYS_mprotect, SYS_mremap};
use nix::errno::Errno;

use crate::count::kernel::{Registers, Resume, Shared, Stop, Tracee};
use crate::count::translate::layout::{PAGE, cache};
use crate::count::translate::routines::GADGET;

const CODE: u64 = (libc::PROT_READ | libc::PROT_EXEC) as u64;
const DATA: u64 = (libc::PROT_READ | libc::PROT_WRITE) as u64;

pub struct Pool {
    file: Rc<File>,
    /// The program's address for the end of the file.
    end: u64,
    /// The first cache, whose gadget makes the later calls.
    first: u64,
}

impl Pool {
    /// Also gives the first cache, which lies at `hint` if that is free.
    pub fn open(tracee: Tracee, gadget: u64, hint: u64) -> Result<(Pool, Shared)> {
        with_calls(tracee, gadget, |call| {
            let size = cache::SIZE.into();
            let descriptor = call(SYS_memfd_create, &[gadget + 2, libc::MFD_CLOEXEC.into()])?;
            let file =
                File::options().read(true).write(true).open(tracee.file(&format!("fd/{descriptor}")))?;
            file.set_len(size)?;
            let file = Rc::new(file);
            let first = call(SYS_mmap, &[hint, size, CODE, libc::MAP_SHARED as u64, descriptor])?;
            call(SYS_close, &[descriptor])?;
            for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
                call(SYS_madvise, &[first, size, advice as u64])?;
            }
            let shared = Shared::new(&file, 0..size, first)?;
            Ok((Pool { file, end: first + size, first }, shared))
        })
    }

    /// The address space that it takes in the program.
    pub fn bytes(&self) -> u64 {
        self.file.metadata().map_or(0, |file| file.len())
    }

    pub fn add_cache(&mut self, tracee: Tracee) -> Result<Shared> {
        self.add(tracee, cache::SIZE.into(), CODE)
    }

    pub fn add_area(&mut self, tracee: Tracee, bytes: u32) -> Result<Shared> {
        self.add(tracee, bytes.into(), DATA)
    }

    fn add(&mut self, tracee: Tracee, size: u64, protection: u64) -> Result<Shared> {
        with_calls(tracee, self.first + u64::from(GADGET), |call| {
            let offset = self.file.metadata()?.len();
            self.file.set_len(offset + size)?;
            let start =
                PAGE + call(SYS_mremap, &[self.end - PAGE, 0, PAGE + size, libc::MREMAP_MAYMOVE as u64])?;
            call(SYS_mprotect, &[start, size, protection])?;
            self.end = start + size;
            Ok(Shared::new(&self.file, offset..offset + size, start)?)
        })
    }
}

type Call<'a> = &'a dyn Fn(i64, &[u64]) -> Result<u64>;

/// Lets `work` make system calls in a stopped thread, which is then put back as it was.
fn with_calls<T>(tracee: Tracee, gadget: u64, work: impl FnOnce(Call) -> Result<T>) -> Result<T> {
    tracee.finish_trap()?;
    let (registers, mask) = (tracee.registers()?, tracee.replace_mask(u64::MAX)?);
    let at_gadget = Registers { rip: gadget, ..registers };
    let result = work(&|number, arguments| call(tracee, at_gadget, number, arguments)).context(
        "counting needs memfd_create, mmap, mremap and /proc, and a sandbox or a limit (ulimit -f, -n, -v) forbids one",
    )?;
    tracee.replace_mask(mask)?;
    tracee.set_registers(registers)?;
    Ok(result)
}

/// Has a thread make a system call, with the instruction that `registers` points to.
fn call(tracee: Tracee, registers: Registers, number: i64, arguments: &[u64]) -> Result<u64> {
    let [rdi, rsi, rdx, r10, r8, r9] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    let rax = number as u64;
    tracee.set_registers(Registers { rax, orig_rax: u64::MAX, rdi, rsi, rdx, r10, r8, r9, ..registers })?;
    let (mut stops, mut suspend) = (0, false);
    while stops < 2 {
        tracee.resume(Resume::ToSyscall)?;
        match tracee.peek()? {
            Stop::Syscall => stops += 1,
            // This one cannot be blocked, so it is put off.
            Stop::Signal(libc::SIGSTOP) | Stop::Suspended => suspend = true,
            Stop::Paused => {}
            _ => bail!("system call {number} was refused"),
        }
    }
    if suspend {
        tracee.signal_thread(libc::SIGSTOP);
    }
    match tracee.registers()?.rax as i64 {
        error @ -4095..0 => bail!("system call {number} failed: {}", Errno::from_raw(-error as i32).desc()),
        result => Ok(result as u64),
    }
}
