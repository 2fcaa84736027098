//! Arguments, wiring and exit codes.

mod bench;
mod bundle;
mod cache;
mod compare;
mod config;
mod count;
mod cpu;
mod destination;
mod gate;
mod guard;
mod loopdiff;
mod loops;
mod manual;
mod output;
mod passes;
mod sides;
mod stats;
mod weigh;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::project::folder::shim;

const BAD_INPUT: u8 = 2;

const EXAMPLES: &str = "Examples:
  cyclediff --old 'cc -O3' --new 'cc -O1' examples/kernels.c
  cyclediff examples/ti/old examples/ti/new
  cyclediff examples/ti/old examples/ti/new --loop filter.c:13
  cyclediff examples/ti/old examples/ti/new --fail-over 10% --format markdown

Exit codes: 0 done; 1 a gate tripped; 2 bad usage or input.";

/// Which loops got slower after a compiler change, whether it matters, and why
///
/// Without a command, compares the loops of OLD and NEW by their cycles for one source iteration. Each
/// is a folder, program, library, object, archive, assembly listing, or a baseline that `loops` saved.
/// Given one path, none or more than two, compares the TI listings of the two compiler versions there.
#[derive(Parser)]
#[command(name = "cyclediff", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compare: compare::Args,
}

#[derive(Subcommand)]
enum Command {
    Why(Box<why::Args>),
    Loops(loops::Args),
    Count(count::Args),
    Stats(stats::Args),
    Bench(Box<bench::Args>),
    Passes(passes::Args),
    Cpu(cpu::Args),
    Cache(cache::Args),
    Completions(manual::Completions),
    Man(manual::ManPage),
}

fn is_command(word: &std::ffi::OsStr) -> bool {
    word.to_str().is_some_and(Command::has_subcommand)
}

pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == shim::FLAG) {
        return shim::run(std::env::args_os().skip(2).collect())
            .unwrap_or_else(|error| fail(&error, BAD_INPUT));
    }
    let matches = Cli::command().get_matches_from(loopdiff::respell(std::env::args_os()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let failure =
        if matches!(cli.command, Some(Command::Count(_))) { count::COUNTING_FAILED } else { BAD_INPUT };
    guard::check_outputs(&matches).and_then(|()| dispatch(cli)).unwrap_or_else(|error| fail(&error, failure))
}

fn fail(error: &anyhow::Error, code: u8) -> ExitCode {
    output::tell("error", &format!("{error:#}"));
    ExitCode::from(code)
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        None => compare::run(cli.compare),
        Some(Command::Why(args)) => why::run(*args),
        Some(Command::Loops(args)) => loops::run(args),
        Some(Command::Count(args)) => count::run(args),
        Some(Command::Stats(args)) => stats::run(args),
        Some(Command::Bench(args)) => bench::run(*args),
        Some(Command::Passes(args)) => passes::run(args),
        Some(Command::Cpu(args)) => cpu::run(args),
        Some(Command::Cache(args)) => cache::run(args),
        Some(Command::Completions(args)) => manual::completions(args, Cli::command()),
        Some(Command::Man(args)) => manual::man_page(args, Cli::command()),
    }
}
