//! The `count` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::{tell, warn, write_whole};
use crate::count::{self, Outcome};
use crate::cpu::Model;
use crate::profile::file::Ending;

pub const COUNTING_FAILED: u8 = 125;

/// Run a program and count its blocks and branches, libraries and child processes included
///
/// Needs no recompiling, symbols or root; x86-64 Linux only. Ends as the program did, or with 125 if
/// counting itself failed.
#[derive(clap::Args)]
#[command(after_help = "Example:
  cyclediff count -o gzip.counts -- gzip -9 -c /bin/sh > /dev/null
  cyclediff stats gzip.counts")]
pub struct Args {
    /// Write the counts to FILE
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Also simulate a core: mispredictions, cache misses and the cycles that they cost
    #[arg(long)]
    simulate: bool,
    /// The CPU to simulate: a name from `cyclediff cpu list`, `native` or a file
    #[arg(long, value_name = "NAME", requires = "simulate")]
    cpu: Option<String>,
    /// Also count each acyclic path through each loop and function, exactly
    #[arg(long)]
    paths: bool,

    /// For tests: translate all code as hot code is
    #[arg(long, hide = true)]
    eager: bool,
    /// Give the program NAME as its own name, in argv[0]
    #[arg(long, value_name = "NAME")]
    argv0: Option<OsString>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    Ok(ExitCode::from(match record(&args) {
        Ok(Ending::Exit(code)) => code,
        Ok(Ending::Signal(signal)) => {
            count::die_by(signal.into());
            128 + signal
        }
        Ok(Ending::Unknown) => COUNTING_FAILED,
        Err(error) => {
            tell("error", &format!("{error:#}"));
            COUNTING_FAILED
        }
    }))
}

fn record(args: &Args) -> Result<Ending> {
    let model = args
        .simulate
        .then(|| Model::select(args.cpu.as_deref(), crate::profile::ARCHITECTURE))
        .transpose()?;
    let wanted = count::Wanted { simulation: model.map(Into::into), paths: args.paths, is_eager: args.eager };
    let Outcome { counts, failure, warnings } =
        count::run(&args.command, &count::Options { argv0: args.argv0.clone(), wanted })?;
    write_whole(&args.output, &counts.to_bytes()?)?;
    if let Some(failure) = failure {
        bail!("{failure}; {} holds the counts so far", args.output.display());
    }
    warnings.iter().for_each(|warning| warn(warning));
    Ok(counts.root().ending)
}
