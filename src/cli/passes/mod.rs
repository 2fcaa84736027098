//! The `passes` commands.

mod ablate;
mod blame;
mod trace;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::output::Output;
use super::sides::seconds;
use crate::passes::{Opt, Tools};
use crate::report::json;
use crate::toolchain::CompileLine;

/// Find which flag, stage or pass did it, what a pass does, and whether it helps
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclediff passes blame --old 'gcc -O3' --new 'gcc -O2' examples/kernels.c
  cyclediff passes trace --passes sroa,instcombine examples/kernels.c
  cyclediff passes ablate --passes 'default<O2>' examples/kernels.c")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Blame(Box<blame::Args>),
    Trace(Box<trace::Args>),
    Ablate(Box<ablate::Args>),
}

pub fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::Blame(args) => blame::run(*args),
        Command::Trace(args) => trace::run(*args),
        Command::Ablate(args) => ablate::run(*args),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// A pipeline, and the tools to run it with.
#[derive(clap::Args)]
struct Llvm {
    /// The pipeline, as `opt -passes` takes it
    #[arg(long, value_name = "PIPELINE")]
    passes: String,
    /// The compile line for source input [default: the Clang that matches `opt`, at -O2]
    #[arg(long, value_name = "'CC FLAGS'", allow_hyphen_values = true)]
    cc: Option<CompileLine>,
    /// The `opt` to run [default: the one that matches the compiler, or the IR]
    #[arg(long, value_name = "PATH")]
    opt: Option<PathBuf>,
    #[command(flatten)]
    patience: Patience,
}

impl Llvm {
    fn tools(&self, input: &Path, suits: fn(&Opt) -> bool) -> Result<Tools> {
        Tools::choose(self.opt.as_deref(), self.cc.as_ref(), input, self.patience.build_timeout, suits)
    }
}

#[derive(clap::Args)]
struct Patience {
    /// Give up on a run of the compiler or `opt` that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    build_timeout: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
struct Report {
    /// The report's format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
}

impl Report {
    fn write<T: Serialize>(&self, result: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        self.output.write(&match self.format {
            Format::Text => text(result),
            Format::Json => json::document(result)?,
        })
    }
}
