//! Tidies up after a death that no handler sees: SIGKILL, or the kernel running out of memory.
//!
//! `PR_SET_PDEATHSIG` would reach only direct children, and remove no folder. So a shell outlives us, in a
//! process group of its own. We keep telling it what there is to undo, and it does that when its input ends.

#![cfg(unix)]

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};

use bstr::ByteSlice;

pub struct Guardian(ChildStdin);

impl Guardian {
    pub fn start() -> Option<Guardian> {
        let mut shell = Command::new("/bin/sh");
        shell.env_clear().current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut input = shell.spawn().ok()?.stdin?;
        input.write_all(b"trap tidy EXIT\n").ok()?;
        Some(Guardian(input))
    }

    /// Replaces what it is to undo. An order that our death cuts short is no command, so the last one holds.
    pub fn watch(&mut self, groups: &[u32], folders: &[PathBuf]) {
        let mut order = b"tidy() { :\n".to_vec();
        for group in groups {
            order.extend(format!("kill -s KILL -- -{group}\n").bytes());
        }
        for folder in folders {
            let quoted = folder.as_os_str().as_bytes().replace("'", r"'\''");
            let remove = [b"command -p rm -rf -- '", &*quoted, b"'"].concat();
            // A dying compiler may still add a file while the folder is being emptied.
            order.extend([&*remove, b" || { command -p sleep 1; ", &remove, b"; }\n"].concat());
        }
        order.extend(b"}\n");
        let _ = self.0.write_all(&order);
    }
}
