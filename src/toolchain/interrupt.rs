//! The program's one Ctrl-C mechanism.
//!
//! Children run in process groups of their own and temporary folders are removed by destructors, so a
//! plain death by signal would leave both behind. Everything of the kind is registered here. Ctrl-C, SIGTERM
//! or SIGHUP ends the children, removes the folders and exits. A command that has partial results to
//! give holds a [`Deferral`]: the first signal then only ends the children and raises [`requested`].
//! After SIGKILL, the `guardian` does the same.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

/// What shells report for a program that Ctrl-C ended.
pub const EXIT_CODE: u8 = 130;

/// What must not outlive the program.
pub(super) struct Registry {
    /// Each leads a process group.
    children: Vec<u32>,
    folders: Vec<PathBuf>,
    #[cfg(unix)]
    guardian: Option<super::guardian::Guardian>,
    requested: bool,
    /// Processes may run although a stop was requested.
    tidying: bool,
    deferrals: usize,
}

impl Registry {
    pub fn stops_processes(&self) -> bool {
        self.requested && !self.tidying
    }

    pub fn add_child(&mut self, child: u32) {
        self.children.push(child);
        self.tell_guardian();
    }

    pub fn remove_child(&mut self, child: u32) {
        self.children.retain(|&other| other != child);
        self.tell_guardian();
    }

    pub fn add_folder(&mut self, folder: &Path) {
        self.folders.push(folder.into());
        self.tell_guardian();
    }

    pub fn remove_folder(&mut self, folder: &Path) {
        self.folders.retain(|other| other != folder);
        self.tell_guardian();
    }

    fn tell_guardian(&mut self) {
        #[cfg(unix)]
        {
            self.guardian = self.guardian.take().or_else(super::guardian::Guardian::start);
            self.guardian.iter_mut().for_each(|guardian| guardian.watch(&self.children, &self.folders));
        }
    }
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    children: Vec::new(),
    folders: Vec::new(),
    #[cfg(unix)]
    guardian: None,
    requested: false,
    tidying: false,
    deferrals: 0,
});

/// Locks the registry. Create a child or folder while holding it, and no signal can come in between.
pub(super) fn registry() -> MutexGuard<'static, Registry> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        // Without a handler a signal still ends the program, only less tidily.
        let _ = ctrlc::set_handler(on_signal);
    });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn on_signal() {
    let mut registry = registry();
    let deferred = registry.deferrals > 0 && !registry.requested;
    registry.requested = true;
    registry.children.iter().copied().for_each(kill_group);
    if deferred {
        return;
    }
    for folder in &registry.folders {
        // A dying compiler may still add a file while the folder is being emptied.
        if std::fs::remove_dir_all(folder).is_err() {
            std::thread::sleep(Duration::from_millis(100));
            let _ = std::fs::remove_dir_all(folder);
        }
    }
    // Their IDs may soon be another's.
    registry.children.clear();
    registry.tell_guardian();
    std::process::exit(EXIT_CODE.into());
}

/// Ends a child and its descendants, if any are left.
pub(super) fn kill_group(leader: u32) {
    #[cfg(unix)]
    let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(leader as i32), nix::sys::signal::SIGKILL);
    #[cfg(not(unix))]
    let _ = std::process::Command::new("taskkill").args(["/T", "/F", "/PID", &leader.to_string()]).output();
}

/// Whether the user has asked to stop. From then on, every process fails to run.
pub fn requested() -> bool {
    registry().requested
}

/// Lets `tidy` run processes even after a Ctrl-C, to undo what was done. The next Ctrl-C exits.
pub fn tidying<T>(tidy: impl FnOnce() -> T) -> T {
    registry().tidying = true;
    let result = tidy();
    registry().tidying = false;
    result
}

/// While this lives, the first Ctrl-C lets the command finish with what it has. The second exits.
pub struct Deferral(());

pub fn defer() -> Deferral {
    registry().deferrals += 1;
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        registry().deferrals -= 1;
    }
}
