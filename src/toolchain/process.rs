//! Runs a process to its end, with a time-out and its output captured, and leaves no child behind.
//!
//! Output goes to unnamed files, not pipes. A pipe needs a reader that competes with the program being
//! timed, and stays open for as long as any grandchild holds it.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::interrupt::{kill_group, registry};

/// How much of a failed process's output a message shows.
const EXCERPT_BYTES: u64 = 6000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
}

impl std::fmt::Display for Ending {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Ending::Exited(status) => match status.code() {
                Some(code) => write!(out, "exited with status {code}"),
                None => write!(out, "was ended by {status}"),
            },
            Ending::TimedOut(limit) => write!(out, "timed out after {} s", limit.as_secs_f64()),
        }
    }
}

/// One output stream of a finished process. It stays on disk until it is asked for.
#[derive(Debug)]
pub struct Captured(File);

impl Captured {
    /// Reads the stream from its start.
    pub fn reader(&self) -> Result<impl Read + '_> {
        (&self.0).rewind()?;
        Ok(&self.0)
    }

    pub fn text(&self) -> Result<String> {
        read_text(self.reader()?)
    }

    /// The whole of a short stream, or both ends of a long one.
    pub fn excerpt(&self) -> Result<String> {
        if self.0.metadata()?.len() <= EXCERPT_BYTES {
            return self.text();
        }
        let head = read_text(self.reader()?.take(EXCERPT_BYTES / 2))?;
        (&self.0).seek(SeekFrom::End(-(EXCERPT_BYTES as i64) / 2))?;
        Ok(format!("{head}\n[...]\n{}", read_text(&self.0)?))
    }
}

fn read_text(mut reader: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    /// Wall-clock time.
    pub seconds: f64,
    pub stdout: Captured,
    pub stderr: Captured,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }

    /// Turns a failure into an error that shows the command and what it said.
    pub fn checked(self, command: &Command) -> Result<Self> {
        if self.succeeded() {
            return Ok(self);
        }
        let said = self.stderr.excerpt()?;
        let said = if said.trim().is_empty() { self.stdout.excerpt()? } else { said };
        let message = format!("`{}` {}\n{said}", quoted(command), self.ending);
        bail!("{}", message.trim_end())
    }
}

/// The command as one would type it.
pub fn quoted(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    shell_words::join(words.map(|word| word.to_string_lossy()))
}

/// A command that reads no input: a child in its own process group would hang on the terminal.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(std::process::Stdio::null());
    command
}

/// Runs a tool that must succeed.
pub fn output(command: &mut Command, timeout: Option<Duration>) -> Result<Finished> {
    run(command, timeout)?.checked(command)
}

/// Runs a command. It is an error only if it cannot start, or the user interrupts it.
pub fn run(command: &mut Command, timeout: Option<Duration>) -> Result<Finished> {
    let capture =
        || tempfile::tempfile().context("cannot make a temporary file; set TMPDIR to a writable folder");
    let (stdout, stderr) = (capture()?, capture()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let (mut child, started) = start(command)?;
    let id = child.id();
    let (done, awaited) = channel::<()>();
    let watchdog = timeout.map(|limit| {
        std::thread::spawn(move || {
            let expired = awaited.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            expired.then(|| kill_group(id)).map(|()| Ending::TimedOut(limit))
        })
    });
    let status = child.wait();
    let seconds = started.elapsed().as_secs_f64();
    drop(done);
    let timed_out = watchdog.and_then(|thread| thread.join().ok().flatten());
    // Whatever the child left running in the background.
    #[cfg(unix)]
    kill_group(id);
    registry().remove_child(id);
    ensure!(!registry().stops_processes(), "interrupted");
    let ending = timed_out.unwrap_or(Ending::Exited(status?));
    super::scratch::ensure_room(&stdout, !matches!(ending, Ending::Exited(status) if status.success()))?;
    Ok(Finished { ending, seconds, stdout: Captured(stdout), stderr: Captured(stderr) })
}

fn start(command: &mut Command) -> Result<(Child, Instant)> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut registry = registry();
    ensure!(!registry.stops_processes(), "interrupted");
    let started = Instant::now();
    let child = command.spawn().map_err(|error| {
        let program = command.get_program().display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("cannot find `{program}`; install it, or give its full path"),
            _ => anyhow!("cannot run `{program}`: {error}; it must be an executable for this machine"),
        }
    })?;
    registry.add_child(child.id());
    Ok((child, started))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut shell = command("sh");
        shell.args(["-c", script]);
        shell
    }

    #[test]
    fn a_failure_shows_the_command_and_its_output() {
        let message = output(&mut shell("echo sorry >&2; exit 3"), None).unwrap_err().to_string();
        assert_eq!(message, "`sh -c 'echo sorry >&2; exit 3'` exited with status 3\nsorry");
    }

    #[test]
    fn a_time_out_ends_grandchildren_too() {
        // The pipe reaches its end only when the last process that inherited it is gone.
        let (mut reader, writer) = std::io::pipe().unwrap();
        let limit = Duration::from_millis(100);
        let ending = run(shell("exec 3<&0; sleep 1000 & wait").stdin(writer), Some(limit)).unwrap().ending;
        assert_eq!(ending, Ending::TimedOut(limit));
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    }
}
