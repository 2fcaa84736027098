//! Programs that cannot be counted.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use nix::unistd::{AccessFlags, access, getegid, geteuid};

use super::kernel::Tracee;

/// Refuses the command's program before it starts. One that is missing is left for `exec` to report.
pub fn check(name: &OsStr) -> Result<()> {
    let Some(path) = find(Path::new(name)) else { return Ok(()) };
    let shown = path.display();
    ensure!(
        path.metadata()?.mode() & (libc::S_ISUID | libc::S_ISGID) == 0,
        "{shown} is setuid or setgid, and tracing would take its privileges away; count a plain copy of it"
    );
    let mut header = [0; 20];
    let _ = std::fs::File::open(&path).and_then(|mut file| file.read_exact(&mut header));
    match header {
        [0x7f, b'E', b'L', b'F', 2, .., 62, 0] => Ok(()),
        [0x7f, b'E', b'L', b'F', 1, ..] => bail!("{shown} is a 32-bit program; build it for x86-64"),
        [0x7f, b'E', b'L', b'F', ..] => bail!(
            "{shown} is for another architecture, and counting needs an x86-64 program; build it for x86-64, \
             or compare the loops without a run: cyclediff OLD NEW"
        ),
        _ => Ok(()),
    }
}

/// Whether tracing keeps a program from the privileges that it would have had.
pub fn loses_privileges(tracee: Tracee) -> bool {
    let differs = |file: std::fs::Metadata| {
        file.mode() & libc::S_ISUID != 0 && file.uid() != geteuid().as_raw()
            || file.mode() & libc::S_ISGID != 0 && file.gid() != getegid().as_raw()
    };
    tracee.file("exe").metadata().is_ok_and(differs) && !tracee.may_gain_privileges()
}

fn find(name: &Path) -> Option<PathBuf> {
    let is_path = name.as_os_str().as_encoded_bytes().contains(&b'/');
    let folders = std::env::var_os("PATH").filter(|_| !is_path).unwrap_or_default();
    (std::env::split_paths(&folders).map(|folder| folder.join(name)))
        .find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok())
}
