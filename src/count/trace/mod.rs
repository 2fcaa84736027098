//! The tracer: one loop that answers every stop of every thread.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod family;
mod release;
mod signals;
mod supervise;
mod syscalls;
mod thread;

use std::ffi::OsString;

use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use nix::sys::personality::{self, Persona};
use rustc_hash::FxHashMap;

use self::supervise::Supervisor;
use self::thread::{Goal, Thread};
use super::kernel::{Inbox, NO_SECCOMP, Stop, Tracee, launch};
use super::record::Record;
use super::{Options, Outcome, program};
use crate::profile::file::{Ending, Process};

/// Counts a command to its end. This takes over the calling process's signals and children.
pub fn run(command: &[OsString], options: &Options) -> Result<Outcome> {
    let name = command.first().context("no command was given")?;
    program::check(name)?;
    let inbox = Inbox::open()?;
    let has_fixed_addresses = options.wanted.simulation.is_some() && fix_addresses();
    let root = launch(command, options, &inbox)?;

    let mut tracer = Tracer::new(root, Record::new(options.wanted.clone()));
    if options.wanted.simulation.is_some() && !has_fixed_addresses {
        tracer
            .record
            .note("address randomization could not be turned off, so the simulation may vary a little");
    }
    let mut supervisor = Supervisor::new(inbox);
    while !tracer.processes.is_empty() {
        if let Some((id, stop)) = supervisor.next_stop(&mut tracer)? {
            tracer.answer(id, stop);
        }
    }
    let Tracer { record, failure, has_started, .. } = tracer;
    match (has_started, &failure, record.processes[0].ending) {
        (false, Some(failure), _) => bail!("{failure}"),
        (false, None, Ending::Exit(NO_SECCOMP)) => {
            bail!("counting needs a seccomp filter, which this kernel or sandbox forbids")
        }
        (false, None, Ending::Exit(error)) => {
            bail!("cannot run {}: {}", name.display(), Errno::from_raw(error.into()).desc())
        }
        _ => {}
    }
    let command = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let counts = record.finish(command);
    Ok(Outcome { warnings: counts.processes.iter().filter_map(warning).collect(), counts, failure })
}

/// Turns address randomization off in the programs that we start. Some sandboxes forbid that.
fn fix_addresses() -> bool {
    personality::get().and_then(|now| personality::set(now | Persona::ADDR_NO_RANDOMIZE)).is_ok()
}

fn warning(process: &Process) -> Option<String> {
    const OUT_OF_TIME: Ending = Ending::Signal(libc::SIGXCPU as u8);
    let what = match process.ending {
        Ending::Unknown => process.incomplete.as_deref()?,
        OUT_OF_TIME => "reached its limit on processor time, of which counting takes more; raise `ulimit -t`",
        _ => return None,
    };
    Some(format!("{} (process {}) {what}", process.command.first().map_or("", String::as_str), process.pid))
}

struct Tracer {
    root: Tracee,
    /// Those that have not ended, by process ID, as indices into `record.processes`.
    processes: FxHashMap<Tracee, usize>,
    /// All but the one that is being answered.
    threads: FxHashMap<Tracee, Thread>,
    /// The first stops of threads whose parents have not yet told of them.
    unannounced: FxHashMap<Tracee, Stop>,
    /// Processes that are to go on uncounted.
    leaving: Vec<usize>,
    record: Record,
    /// Whether the command's program has begun to run.
    has_started: bool,
    failure: Option<String>,
    /// Whether every process is to be killed.
    aborted: bool,
}

impl Tracer {
    fn new(root: Tracee, record: Record) -> Tracer {
        let mut tracer = Tracer {
            root,
            processes: FxHashMap::default(),
            threads: FxHashMap::default(),
            unannounced: FxHashMap::default(),
            leaving: Vec::new(),
            record,
            has_started: false,
            failure: None,
            aborted: false,
        };
        let process = tracer.add_process(root, None);
        tracer.threads.insert(root, Thread::new(root, process, Goal::Run));
        tracer
    }

    fn answer(&mut self, id: Tracee, stop: Stop) {
        let Err(error) = self.try_answer(id, stop) else { return };
        // Anything can fail for a thread that is killed while we hold it. Its end is reported next.
        let is_dying = id.signal_info().map_or(true, |info| info.code() >> 8 == libc::PTRACE_EVENT_EXIT);
        if !is_dying {
            let process = self.threads.get(&id).map_or(0, |thread| thread.process);
            let failure = format!("cannot count {}: {error:#}", self.name(process));
            self.abort(&failure);
            self.failure.get_or_insert(failure);
        }
    }

    fn try_answer(&mut self, id: Tracee, stop: Stop) -> Result<()> {
        match stop {
            Stop::Ended(ending) => return self.on_end(id, ending),
            Stop::Exiting => return self.on_exiting(id),
            Stop::Executed => self.rename_executor(id)?,
            _ => {}
        }
        let Some(mut thread) = self.threads.remove(&id) else {
            self.unannounced.insert(id, stop);
            return Ok(());
        };
        let answered = match stop {
            Stop::Signal(signal) => self.on_signal(&mut thread, signal),
            Stop::Trapped => self.on_trap(&mut thread),
            Stop::Syscall => self.on_syscall(&mut thread),
            Stop::Spawned => self.on_spawn(&mut thread),
            Stop::Executed => self.on_exec(&mut thread),
            _ => self.on_pause(&mut thread, stop),
        };
        let resumed = answered.and_then(|()| thread.resume(stop));
        thread.seat.iter_mut().for_each(|seat| seat.catch_up(&mut self.record));
        self.threads.insert(id, thread);
        resumed?;
        self.detach_released();
        Ok(())
    }

    fn on_pause(&mut self, thread: &mut Thread, stop: Stop) -> Result<()> {
        if matches!(thread.goal, Goal::Begin { .. }) {
            self.on_birth(thread)?;
        }
        self.after_delivery(thread)?;
        if stop == Stop::Paused && self.leaving.contains(&thread.process) && thread.seat.is_some() {
            self.release(thread)?;
        }
        Ok(())
    }

    /// Tells whether any were grown.
    fn renew_trees(&self) -> Result<bool> {
        let spaces = self.threads.values().filter_map(|thread| Some(&thread.seat.as_ref()?.space));
        let distinct = FxHashMap::from_iter(spaces.map(|space| (space.as_ptr(), space)));
        distinct.values().try_fold(false, |any, space| {
            Ok(space.borrow_mut().renew_trees(self.record.wanted.is_eager)? || any)
        })
    }

    fn name(&self, process: usize) -> String {
        let process = &self.record.processes[process];
        process.command.first().cloned().unwrap_or_else(|| "the command".into())
    }
}
