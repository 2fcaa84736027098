//! The options that the `passes` commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::cli::output::{Format, Output};
use crate::cli::sides::seconds;
use crate::passes::{Opt, Tools};
use crate::project::{Folder, Need, Project};
use crate::report::document::{Document, Extent};
use crate::toolchain::CompileLine;

/// A pipeline, and the tools to run it with.
#[derive(clap::Args)]
pub struct LlvmOptions {
    /// The pipeline, as `opt -passes` takes it
    #[arg(long, value_name = "PIPELINE")]
    pub passes: String,
    /// The compile line for source input [default: the Clang that matches `opt`, at -O2]
    #[arg(long, value_name = "'CC FLAGS'", allow_hyphen_values = true)]
    cc: Option<CompileLine>,
    /// The `opt` to run [default: the one that matches the compiler, or the IR]
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    /// Take the input as a unit of this project, with the flags that its build gives it
    #[arg(long, value_name = "FOLDER", requires = "cc")]
    project: Option<PathBuf>,
    /// With --project, the shell command that builds it
    #[arg(long, value_name = "'COMMAND'", requires = "project")]
    build: Option<String>,
    /// With --project, the program that has the unit
    #[arg(long, value_name = "NAME", requires = "project")]
    program: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

/// The files to work on, and the tools for them.
pub struct LlvmInputs {
    pub tools: Tools,
    pub inputs: Vec<PathBuf>,
    /// The project that the input is a unit of.
    pub home: Option<(Project, usize)>,
}

impl LlvmOptions {
    pub fn work(&self, inputs: &[PathBuf], need: Need, suits: fn(&Opt) -> bool) -> Result<LlvmInputs> {
        let tools = |line: Option<&CompileLine>, input: &Path| {
            Tools::choose(self.opt.as_deref(), line, input, self.patience.build_timeout, suits)
        };
        let Some(path) = self.project.clone() else {
            return Ok(LlvmInputs {
                tools: tools(self.cc.as_ref(), &inputs[0])?,
                inputs: inputs.into(),
                home: None,
            });
        };
        ensure!(inputs.len() == 1, "name one source of the project");
        let folder = Folder {
            path,
            line: self.cc.clone(),
            revision: None,
            command: self.build.clone(),
            program: self.program.clone(),
        };
        let project = folder.build(need)?;
        let unit = project.unit_of(&inputs[0])?;
        let source = project.units[unit].path();
        let tools = tools(Some(&project.line_of(unit, project.line())?), &source)?;
        Ok(LlvmInputs { tools, inputs: vec![source], home: Some((project, unit)) })
    }
}

#[derive(clap::Args)]
pub struct Patience {
    /// Give up on a run of the compiler or `opt` that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub build_timeout: Duration,
}

#[derive(clap::Args)]
pub struct Report {
    /// The report's format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
}

impl Report {
    /// A report on a unit of `home` names the user's files, and not their copies.
    pub fn write<T: Serialize>(
        &self,
        result: &T,
        build: impl FnOnce(&T, Extent) -> Document,
        home: Option<&(Project, usize)>,
    ) -> Result<()> {
        let named = |text: &str| home.map_or(text.into(), |(project, _)| project.without_copy(text));
        let document = |extent| {
            let mut document = build(result, extent);
            document.reword(named);
            document
        };
        self.output.write(&named(&self.output.report(self.format, false, result, document)?))
    }
}
