//! The `passes` commands.

mod ablate;
mod blame;
mod options;
mod trace;

use std::process::ExitCode;

use anyhow::Result;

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
