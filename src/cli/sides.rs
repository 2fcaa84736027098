//! The two sides of a comparison, given as files or built from source, and how to run them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::config::Config;
use super::output;
pub use crate::investigation::Side;
use crate::investigation::{self, Provenance, SidePlan};
use crate::project::{Folder, Need, Recipe, SourceList, folder};
use crate::toolchain::{CompileLine, Workload};

#[derive(clap::Args, Clone)]
pub struct Sides {
    /// OLD and NEW; or, with --old and --new, a project's folder or source files
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Build the old side with this compiler and these flags
    #[arg(long, value_name = "'CC FLAGS'", requires = "new", allow_hyphen_values = true)]
    pub old: Option<CompileLine>,
    /// The same for the new side
    #[arg(long, value_name = "'CC FLAGS'", requires = "old", allow_hyphen_values = true)]
    pub new: Option<CompileLine>,
    /// Build both sides with this line: two revisions, or OLD and NEW, which are sources or projects
    #[arg(long, value_name = "'CC FLAGS'", conflicts_with_all = ["old", "new"], allow_hyphen_values = true)]
    pub cc: Option<CompileLine>,
    /// Build the old side from this Git revision [default: the files as they are]
    #[arg(long, value_name = "REV", help_heading = "Projects")]
    pub old_rev: Option<String>,
    /// The same for the new side
    #[arg(long, value_name = "REV", help_heading = "Projects")]
    pub new_rev: Option<String>,
    /// Build the project with this shell command, which runs in a copy of its folder
    #[arg(long, value_name = "'COMMAND'", help_heading = "Projects")]
    pub build: Option<String>,
    /// Which of the project's programs to take
    #[arg(long, value_name = "NAME", help_heading = "Projects")]
    pub program: Option<String>,
    /// A shell command that builds the program OLD in your own tree; it must give $LDFLAGS to the linker
    #[arg(long, value_name = "COMMAND", requires = "new_build", help_heading = "Projects")]
    #[arg(conflicts_with_all = ["old", "new", "cc", "old_rev", "new_rev", "build", "program"])]
    pub old_build: Option<String>,
    /// The same for NEW
    #[arg(long, value_name = "COMMAND", requires = "old_build", help_heading = "Projects")]
    pub new_build: Option<String>,
}

impl Sides {
    /// Whether the paths are what we build from.
    pub fn builds(&self) -> bool {
        self.has_one_origin() || self.cc.is_some() || self.build.is_some() || self.old_build.is_some()
    }

    /// Whether both sides are built from the same paths.
    fn has_one_origin(&self) -> bool {
        self.old.is_some() || self.old_rev.is_some() || self.new_rev.is_some()
    }

    pub fn has_same_sources(&self) -> bool {
        self.has_one_origin() && self.old_rev == self.new_rev
    }

    /// With what `cyclediff.toml` says of how to build a project.
    pub fn configured(&self, config: &Config) -> Sides {
        let is_project =
            self.builds() && self.old_build.is_none() && self.paths.iter().all(|path| path.is_dir());
        let or = |given: &Option<String>, set: &Option<String>| {
            given.clone().or(set.clone().filter(|_| is_project))
        };
        Sides {
            build: or(&self.build, &config.build),
            program: or(&self.program, &config.program),
            ..self.clone()
        }
    }

    /// Each side's machine code. Sources need no `main`.
    pub fn objects(&self) -> Result<[Side; 2]> {
        self.prepare(Need::Code)
    }

    /// Each side as a program.
    pub fn programs(&self) -> Result<[Side; 2]> {
        self.prepare(Need::Program)
    }

    pub fn prepare(&self, need: Need) -> Result<[Side; 2]> {
        let sides = investigation::prepare(&self.plans()?, need)?;
        let projects = sides.iter().filter_map(|side| side.project.as_ref());
        projects.flat_map(|project| &project.warnings).for_each(|warning| output::warn(warning));
        Ok(sides)
    }

    pub fn plans(&self) -> Result<[SidePlan; 2]> {
        let paths = self.paths_of_each()?;
        let stem = paths[0].first().and_then(|path| path.file_stem()).unwrap_or_default().to_string_lossy();
        let plan = |at: usize| {
            let line = [&self.old, &self.new][at].as_ref().or(self.cc.as_ref());
            let revision = [&self.old_rev, &self.new_rev][at];
            let origin = match (&paths[at][..], line, [&self.old_build, &self.new_build][at]) {
                ([product], _, Some(command)) => {
                    Provenance::Built(Recipe::InPlace { command: command.clone(), product: product.clone() })
                }
                ([path], ..) if self.builds() && path.is_dir() => Provenance::Built(Recipe::Folder(Folder {
                    path: path.clone(),
                    line: line.cloned(),
                    revision: revision.clone(),
                    command: self.build.clone(),
                    program: self.program.clone(),
                })),
                _ if [&self.old_rev, &self.new_rev, &self.build, &self.program]
                    .iter()
                    .any(|flag| flag.is_some()) =>
                {
                    bail!(
                        "--old-rev, --new-rev, --build and --program are for a project; name its folder, and how the sides differ"
                    )
                }
                (files, Some(line), _) => Provenance::Built(Recipe::Sources(SourceList {
                    line: line.clone(),
                    files: files.into(),
                    stem: stem.to_string(),
                })),
                (files, None, _) => Provenance::Given(files[0].clone()),
            };
            Ok(SidePlan { name: self.name(at, &paths), origin })
        };
        Ok([plan(0)?, plan(1)?])
    }

    fn paths_of_each(&self) -> Result<[Vec<PathBuf>; 2]> {
        match &self.paths[..] {
            [] if self.has_one_origin() => {
                let here = folder::around_here(self.old.as_ref().or(self.cc.as_ref()));
                let here = here.or_else(|| self.build.as_ref().map(|_| ".".into()));
                let here = here.context("name a project's folder, or at least one source file to build")?;
                Ok([vec![here.clone()], vec![here]])
            }
            paths if self.has_one_origin() => Ok([paths.into(), paths.into()]),
            [old, new] => Ok([vec![old.clone()], vec![new.clone()]]),
            paths => {
                ensure!(
                    paths.len() != 1 || !paths[0].is_dir(),
                    "say how the project's sides differ, with --old and --new or with --old-rev"
                );
                bail!(
                    "expected two paths, OLD and NEW, but got {}; a program's own arguments go after `--`",
                    paths.len()
                )
            }
        }
    }

    /// What tells a side from the other.
    fn name(&self, at: usize, paths: &[Vec<PathBuf>; 2]) -> String {
        let revision = [&self.old_rev, &self.new_rev][at].as_deref();
        match ([&self.old, &self.new][at], revision, [&self.old_build, &self.new_build][at]) {
            (Some(line), Some(revision), _) => format!("{line} at {revision}"),
            (Some(line), None, _) => line.to_string(),
            _ if self.has_one_origin() => revision.unwrap_or("the working tree").into(),
            (_, _, Some(command)) if paths[0] == paths[1] => command.clone(),
            _ => paths[at][0].display().to_string(),
        }
    }
}

#[derive(clap::Args)]
pub struct Running {
    /// Feed FILE to every run as its standard input
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// Let the runs print different things, such as their own timings
    #[arg(long)]
    pub ignore_output: bool,
    /// Give up on a run that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub timeout: Duration,
    /// Arguments for the programs
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

impl Running {
    pub fn workload(&self) -> Result<Workload> {
        let workload = Workload::new(self.arguments.clone(), self.ignore_output, Some(self.timeout));
        match &self.stdin {
            Some(path) => workload.reading(path),
            None => Ok(workload),
        }
    }

    /// The words that would run programs in the same way from another command.
    pub fn words(&self) -> Vec<String> {
        let stdin = self.stdin.iter().flat_map(|path| ["--stdin".into(), path.display().to_string()]);
        let flags = [("--ignore-output", self.ignore_output), ("--", !self.arguments.is_empty())];
        let flags = flags.into_iter().filter(|(_, given)| *given).map(|(flag, _)| flag.into());
        stdin.chain(flags).chain(self.arguments.iter().map(|word| word.to_string_lossy().into())).collect()
    }
}

/// Parses a flag's value in seconds, with or without an `s`.
pub fn seconds(text: &str) -> Result<Duration> {
    let number = text.trim_end_matches('s').parse::<f64>().ok().filter(|number| (1e-6..1e9).contains(number));
    number.map(Duration::from_secs_f64).context("expected a positive number of seconds, such as 30 or 0.5")
}
