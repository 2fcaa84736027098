//! Links compiled code into a program, as often as wanted.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{CompileLine, Family, Flag, Language, flags, process};

/// Objects, and the command that links them.
#[derive(Clone, Debug)]
pub struct Linkable {
    /// The linker's driver and the flags that precede the objects.
    pub(super) driver: CompileLine,
    pub objects: Vec<PathBuf>,
    /// Libraries serve only the objects before them.
    pub(super) libraries: Vec<String>,
    pub(super) environment: Vec<(String, String)>,
}

impl Linkable {
    /// Objects that a C compiler, or `llc`, made of `sources` with `line`.
    pub fn new(line: &CompileLine, objects: Vec<PathBuf>, sources: &[PathBuf]) -> Result<Self> {
        let line = match line.family()? {
            // Its code is position-dependent unless it is told otherwise.
            Family::Llc => "cc -no-pie".parse()?,
            Family::Clang => line.without_outputs().plus(["-g", "-Qunused-arguments"]),
            Family::Gcc | Family::Rustc => line.without_outputs().plus(["-g"]),
        };
        let (before, mut libraries) = split_at_libraries(line.parsed());
        if !line.flags().iter().any(|flag| flag == "-nostdlib" || flag == "-nodefaultlibs") {
            let links_cpp = line.words().iter().any(|word| word.contains("++") && !word.starts_with('-'));
            if !links_cpp && sources.iter().any(|source| Language::of(source) == Some(Language::Cpp)) {
                libraries.push("-lstdc++".into());
            }
            libraries.push("-lm".into());
        }
        Ok(Linkable { driver: line.with_flags(before), objects, libraries, environment: Vec::new() })
    }

    /// The C compiler that runs the linker.
    pub fn driver(&self) -> &CompileLine {
        &self.driver
    }

    /// Links a program. `padding` is an object to put before each of the others.
    pub fn link(&self, program: &Path, padding: Option<&Path>) -> Result<()> {
        let mut command = self.command(program);
        for object in &self.objects {
            command.args(padding).arg(object);
        }
        let linked = process::output(command.args(&self.libraries), self.driver.timeout());
        linked
            .map(drop)
            .context("cannot link a program; it needs a `main`, and its libraries in the compile line")
    }

    /// Runs link-time optimization into one object, which needs no `main` and keeps every global function.
    pub(super) fn link_partly(&self, object: &Path, family: Family) -> Result<()> {
        let mut command = self.command(object);
        command.args(&self.objects).args(["-r", "-nostdlib"]);
        if family == Family::Gcc {
            command.arg("-flinker-output=nolto-rel");
        }
        let linked = process::output(&mut command, self.driver.timeout());
        linked.map(drop).context("cannot run link-time optimization")
    }

    fn command(&self, output: &Path) -> Command {
        let mut command = self.driver.command();
        command.envs(self.environment.iter().cloned()).arg("-o").arg(output);
        command.envs(output.parent().map(|folder| ("TMPDIR", OsString::from(folder))));
        command
    }
}

/// Parts the flags at the first library, keeping their order: `-Wl,-Bstatic -lz` depends on it.
fn split_at_libraries(mut flags: Vec<Flag>) -> (Vec<String>, Vec<String>) {
    // `-x c++` would have the objects compiled as source.
    flags.retain(|flag| flag.value("-x").is_none());
    let is_library = |flag: &Flag| {
        flag.file().is_some()
            || ["-l", "-Wl,", "-Xlinker"].iter().any(|start| flag.first().starts_with(start))
    };
    let after = flags.split_off(flags.iter().position(is_library).unwrap_or(flags.len()));
    (flags::words(flags), flags::words(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_follow_the_objects_and_a_flag_keeps_its_value() {
        let line: CompileLine = "cc -x c -mllvm -loop-flag -O2 -Wl,-Bstatic -lz -flto".parse().unwrap();
        let (before, after) = split_at_libraries(line.parsed());
        assert_eq!(before, ["-mllvm", "-loop-flag", "-O2"]);
        assert_eq!(after, ["-Wl,-Bstatic", "-lz", "-flto"]);
    }
}
