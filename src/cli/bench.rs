//! The `bench` command.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::config::ConfigFile;
use super::output::{Format, Output};
use super::sides::{Running, Side, Sides, seconds};
use crate::bench::{self, Outcome};
use crate::compare::gate::Percent;
use crate::investigation::timing;
use crate::report;
use crate::toolchain::{Workload, interrupt};

const EXAMPLES: &str = "Examples:
  cyclediff bench --old 'cc -O1' --new 'cc -O2' examples/sort.c --budget 5
  cyclediff bench ./old ./new -- input.txt
  cyclediff bench --old gcc-11 --new gcc-12 lua/ -- bench.lua";

/// Time two programs: is it really slower, in which function, or is it placement luck?
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// Stop after this long, if the answer is not clear sooner
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    budget: Duration,
    /// Call a smaller change the same [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// Fix the order of the runs, their environments and the layouts [default: random]
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
    /// Count one more run of each side, for exact calls and instructions and the time of a call
    #[arg(long)]
    calls: bool,
    /// Time the programs only as built
    #[arg(long)]
    no_layouts: bool,
    /// Time only the whole programs, not their functions and loops
    #[arg(long)]
    no_sampling: bool,
    /// List every function and loop, not only the top 10
    #[arg(long)]
    all: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    config: ConfigFile,
    #[command(flatten)]
    running: Running,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let config = args.config.read()?;
    args.sides = args.sides.configured(&config);
    args.threshold = Some(Percent(config.timing_threshold(args.threshold)?));
    let workload = args.running.workload()?;
    let sides = args.sides.programs()?;
    let deferral = interrupt::defer();
    let status = measure_and_report(&args, &sides, &workload);
    // A project's last build, which undoes the padding, may be long, so it follows the report.
    drop((sides, deferral));
    status
}

fn measure_and_report(args: &Args, sides: &[Side; 2], workload: &Workload) -> Result<ExitCode> {
    let outcome = match measure(args, sides, workload) {
        Err(_) if interrupt::requested() => {
            super::output::warn("interrupted before any pair of runs was timed");
            return Ok(ExitCode::from(interrupt::EXIT_CODE));
        }
        outcome => outcome?,
    };
    let document = |extent| report::bench::document(&outcome, extent);
    args.output.write(&args.output.report(args.format, args.all, &outcome, document)?)?;
    Ok(if interrupt::requested() { interrupt::EXIT_CODE.into() } else { ExitCode::SUCCESS })
}

fn measure(args: &Args, sides: &[Side; 2], workload: &Workload) -> Result<Outcome> {
    let defaults = bench::Options::default();
    let options = bench::Options {
        threshold: args.threshold.map_or(defaults.threshold, |threshold| threshold.0),
        budget: args.budget,
        seed: args.seed.unwrap_or(defaults.seed),
        sampling: !args.no_sampling,
        layouts: !args.no_layouts,
        function_order: true,
        ..defaults
    };
    let mut outcome = timing::measure(sides, workload, &options, args.calls)?;
    if outcome.over_layouts.is_none() && !outcome.placement.is_empty() {
        outcome.proofs = proofs(args, &outcome);
    }
    Ok(outcome)
}

/// The commands that would time these sides over layouts, as far as we can know them.
fn proofs(args: &Args, outcome: &Outcome) -> Vec<String> {
    let quoted = |text: &str| shell_words::quote(text).into_owned();
    if args.sides.builds() {
        let words = std::env::args_os().skip(1).filter(|word| word != "--no-layouts");
        let words: Vec<_> = words.map(|word| quoted(&word.to_string_lossy())).collect();
        return if args.no_layouts { vec![format!("cyclediff {}", words.join(" "))] } else { Vec::new() };
    }
    let [old, new] = outcome.sides.each().map(|side| quoted(&side.name));
    let source = outcome.placement[0].source.file.as_deref().map_or("SOURCE".into(), quoted);
    let running =
        args.running.words().into_iter().map(|word| format!(" {}", quoted(&word))).collect::<String>();
    vec![
        format!("cyclediff bench --old 'OLD_CC FLAGS' --new 'NEW_CC FLAGS' {source}{running}"),
        format!("cyclediff bench --old-build 'BUILD_OLD' --new-build 'BUILD_NEW' {old} {new}{running}"),
    ]
}
