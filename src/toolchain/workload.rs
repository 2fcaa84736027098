//! How to run a user's program, and whether two runs did the same.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::Scratch;
use super::process::{self, Captured, Finished};
use crate::binary;
use crate::isa::Architecture;

#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub arguments: Vec<OsString>,
    /// A regular file, so that every run reads the same.
    pub stdin: Option<PathBuf>,
    pub ignore_output: bool,
    pub timeout: Option<Duration>,
    /// Holds the copy of an input that could be read only once.
    _scratch: Option<Arc<Scratch>>,
    #[cfg(unix)]
    alias: Arc<std::sync::OnceLock<super::alias::Alias>>,
}

impl Workload {
    pub fn new(arguments: Vec<OsString>, ignore_output: bool, timeout: Option<Duration>) -> Self {
        Workload { arguments, ignore_output, timeout, ..Workload::default() }
    }

    /// Feeds each run from `path`, which may be a pipe.
    pub fn reading(self, path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut input = File::open(path).with_context(unreadable)?;
        if input.metadata()?.is_file() && !path.starts_with("/dev") {
            return Ok(Workload { stdin: Some(path.into()), ..self });
        }
        let scratch = Scratch::new()?;
        let copy = scratch.path().join("stdin");
        std::io::copy(&mut input, &mut File::create(&copy)?).with_context(unreadable)?;
        Ok(Workload { stdin: Some(copy), _scratch: Some(Arc::new(scratch)), ..self })
    }

    /// The command for one run of `program`.
    pub fn command(&self, program: &Path) -> Result<Command> {
        refuse_foreign(program)?;
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut command = self.fed(process::command(program))?;
        #[cfg_attr(not(unix), expect(unused_variables))]
        let name = self.name_for(program)?;
        #[cfg(unix)]
        std::os::unix::process::CommandExt::arg0(&mut command, name);
        Ok(command)
    }

    /// The `argv[0]` for the next run, which is of `program`. It is the same for every side.
    pub fn name_for(&self, program: &Path) -> Result<PathBuf> {
        cfg_select! {
            unix => match self.alias.get() {
                Some(alias) => alias.point_at(program),
                None => {
                    let alias = super::alias::Alias::new(program)?;
                    self.alias.get_or_init(|| alias).point_at(program)
                }
            },
            _ => Ok(program.into()),
        }
    }

    /// Gives a command the arguments and the input.
    pub fn fed(&self, mut command: Command) -> Result<Command> {
        command.args(&self.arguments);
        if let Some(path) = &self.stdin {
            command.stdin(File::open(path).with_context(|| format!("cannot read {}", path.display()))?);
        }
        Ok(command)
    }

    pub fn run(&self, program: &Path) -> Result<Finished> {
        process::run(&mut self.command(program)?, self.timeout)
    }

    /// How two runs differ in their ending or, unless that is excused, in their output.
    pub fn difference(&self, first: &Finished, second: &Finished) -> Result<Option<String>> {
        if first.ending != second.ending {
            return Ok(Some(format!("one {}, the other {}", first.ending, second.ending)));
        }
        if self.ignore_output {
            return Ok(None);
        }
        let streams = [("output", &first.stdout, &second.stdout), ("error", &first.stderr, &second.stderr)];
        for (name, first, second) in streams {
            if let Some(place) = first_difference(first, second)? {
                return Ok(Some(format!("standard {name} differs at {place}")));
            }
        }
        Ok(None)
    }
}

/// Where an emulator is installed such a program would start, and its times would be the emulator's.
fn refuse_foreign(program: &Path) -> Result<()> {
    let Some(foreign) = binary::architecture_of(program).filter(|&own| Some(own) != Architecture::of_host())
    else {
        return Ok(());
    };
    let (name, architecture) = (program.file_name().unwrap_or_default().display(), foreign.isa().name());
    bail!(
        "{name} is an {architecture} program, and timing it needs an {architecture} machine; \
         run this command on one, or compare the loops without a run: cyclediff OLD NEW"
    )
}

/// The first line on which two streams differ, and how each has it.
fn first_difference(first: &Captured, second: &Captured) -> Result<Option<String>> {
    use std::io::Read;
    /// Output need not be text, so a "line" is cut at this length.
    const PIECE_BYTES: u64 = 1 << 16;
    let mut readers = [BufReader::new(first.reader()?), BufReader::new(second.reader()?)];
    let mut pieces = [Vec::new(), Vec::new()];
    let mut line = 1;
    loop {
        for (reader, piece) in readers.iter_mut().zip(&mut pieces) {
            piece.clear();
            reader.take(PIECE_BYTES).read_until(b'\n', piece)?;
        }
        if pieces[0] != pieces[1] {
            let agreeing = pieces[0].iter().zip(&pieces[1]).take_while(|(a, b)| a == b).count();
            let start = agreeing.saturating_sub(40);
            let [first, second] =
                pieces.each_ref().map(|piece| piece[start..piece.len().min(start + 60)].as_bstr());
            return Ok(Some(format!("line {line}: {first:?} against {second:?}")));
        }
        if pieces[0].is_empty() {
            return Ok(None);
        }
        line += usize::from(pieces[0].ends_with(b"\n"));
    }
}
