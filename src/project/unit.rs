//! One source, and how it is compiled.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::toolset::{Invocation, Toolset};
use crate::toolchain::{CompileLine, Family, Flag, as_operand, process};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    /// As the build named it. For Rust, the root of a crate.
    pub source: PathBuf,
    /// For Rust, the crate's library or program.
    pub object: PathBuf,
    pub(super) call: Invocation,
    /// The project's own, without those that write files.
    pub(super) flags: Vec<Flag>,
}

impl Unit {
    pub(super) fn line(&self, toolset: &Toolset) -> Result<CompileLine> {
        toolset.compile_line(&self.call, &self.flags)
    }

    /// The source, from our own folder.
    pub fn path(&self) -> PathBuf {
        self.call.folder.as_deref().unwrap_or(Path::new("")).join(&self.source)
    }

    /// Makes its object, and gives what the compiler said.
    pub(super) fn compile(&self, toolset: &Toolset) -> Result<String> {
        let folder = self.object.parent().unwrap_or(&self.object);
        let line = self.line(toolset)?.confined(&self.source, folder);
        let line = match toolset.line.family()? {
            Family::Llc => line.plus(["-filetype=obj"]),
            // Flags for the linker must not trip `-Werror`.
            Family::Clang => line.plus(["-c", "-Qunused-arguments"]),
            Family::Gcc | Family::Rustc => line.plus(["-c"]),
        };
        toolset.profiles.supply(&std::path::absolute(self.path())?, &self.object)?;
        let mut command = line.command();
        command.arg(as_operand(&self.source)).arg("-o").arg(&self.object).env("TMPDIR", folder);
        let finished = process::output(&mut command, line.timeout())?;
        ensure!(self.object.exists(), "`{}` made no object file of it; is it source code?", toolset.line);
        finished.stderr.text()
    }
}
