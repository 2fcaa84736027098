//! Starts the command, traced from before its `exec`, with all that we ourselves inherited.

use std::ffi::{CString, OsString};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork};

use super::signals::restore_default;
use super::{Inbox, Tracee};
use crate::count::Options;

// Before `main`, Rust ignores SIGPIPE and opens /dev/null for a closed standard stream. The program
// must inherit neither, so the state is noted earlier still.
static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);
static STREAM_WAS_CLOSED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

// SAFETY: the loader calls each function in this section once, and this one needs no runtime.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = note_inheritance;

extern "C" fn note_inheritance() {
    // SAFETY: both calls only ask, and `action` is plain data.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &raw mut action);
        SIGPIPE_WAS_IGNORED.store(action.sa_sigaction == libc::SIG_IGN, Relaxed);
        for (stream, closed) in (0..).zip(&STREAM_WAS_CLOSED) {
            closed.store(libc::fcntl(stream, libc::F_GETFD) < 0, Relaxed);
        }
    }
}

/// What the child exits with if it can have no filter. No error has this number.
pub const NO_SECCOMP: u8 = 255;

/// If the `exec` fails, the child exits with the error's number.
pub fn launch(command: &[OsString], options: &Options, inbox: &Inbox) -> Result<Tracee> {
    let words = command.iter().map(|word| CString::new(word.as_bytes())).collect::<Result<Vec<_>, _>>()?;
    let name = options.argv0.as_ref().map(|name| CString::new(name.as_bytes())).transpose()?;
    let given = [name.as_ref().unwrap_or(&words[0])].into_iter().chain(&words[1..]);
    let pointers: Vec<_> = given.map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
    let (mut wait_for_go, mut go) = std::io::pipe()?;

    // SAFETY: the child only makes system calls, and neither allocates nor takes a lock.
    let ForkResult::Parent { child } = unsafe { fork() }.context("cannot start a process")? else {
        drop(go);
        if !SIGPIPE_WAS_IGNORED.load(Relaxed) {
            restore_default(libc::SIGPIPE);
        }
        let is_traced = wait_for_go.read_exact(&mut [0]).is_ok();
        let _ = inbox.former_mask.thread_set_mask();
        // SAFETY: the streams are not used again, and `pointers` is a list of strings that ends in null.
        unsafe {
            for (stream, _) in (0..).zip(&STREAM_WAS_CLOSED).filter(|(_, closed)| closed.load(Relaxed)) {
                libc::close(stream);
            }
            if is_traced {
                if !super::filter::install() {
                    libc::_exit(NO_SECCOMP.into());
                }
                libc::execvp(words[0].as_ptr(), pointers.as_ptr());
            }
            libc::_exit(Errno::last_raw())
        }
    };

    // If SIGCHLD were ignored, no stop would wake us.
    restore_default(libc::SIGCHLD);
    // We keep a file open for each process and each library.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let _ = setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files);

    let tracee = Tracee::new(child.as_raw())?;
    if let Err(error) = tracee.seize() {
        drop(go);
        waitpid(child, None)?;
        return Err(error).context(
            "counting needs ptrace, which is forbidden here; run outside any debugger, allow it in the \
             sandbox (Docker: --cap-add=SYS_PTRACE), or set kernel.yama.ptrace_scope to 1 or less",
        );
    }
    go.write_all(&[0])?;
    Ok(tracee)
}
