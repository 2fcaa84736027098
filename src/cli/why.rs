//! The `why` command.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::bundle;
use super::config::Settings;
use super::output::{self, Format, Output};
use super::sides::{Running, Sides, seconds};
use crate::compare::gate::Percent;
use crate::investigation::why::{Question, answer};
use crate::report::document::Extent;
use crate::toolchain::interrupt;
use crate::{bench, report};

/// Is it slower, in which loop, why, and which flag or pass did it?
///
/// Builds both sides, times them over layouts, explains each loop that lost time, and looks for its pass. Every
/// remedy is confirmed by building and timing it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cyclediff why --old 'gcc-11 -O2' --new 'gcc-12 -O2' examples/sort.c
  cyclediff why --old gcc-11 --new gcc-12 lua/ -- bench.lua
  cargo cyclediff why --old 'rustc +1.81' --new 'rustc +1.82' -- input.bin")]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// Start nothing new after this long; the first builds do not count
    #[arg(long, value_name = "SECONDS", default_value = "180", value_parser = seconds)]
    budget: Duration,
    /// Call a smaller change the same [default: 2%]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// Write what a compiler bug report on the first finding needs into DIR
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.bundle.as_deref().map(bundle::check).transpose()?;
    let config = args.settings.config()?;
    let (filter, workload) = (args.settings.filter(&config)?, args.running.workload()?);
    let options = bench::Options {
        budget: args.budget,
        threshold: config.timing_threshold(args.threshold)?,
        function_order: true,
        ..Default::default()
    };
    ensure!(!args.settings.names_several_cpus(), "`why` takes one --cpu");
    let sides = args.sides.configured(&config).programs()?;
    let _deferral = interrupt::defer();
    let question = Question {
        sides: &sides,
        has_same_sources: args.sides.has_same_sources(),
        workload,
        options,
        filter: &filter,
        cpu: args.settings.cpus(&config).into_iter().next(),
        with_ir: args.bundle.is_some(),
    };
    let mut printed = 0;
    let answered = answer(&question, |why| {
        if args.format == Format::Text && args.output.output.is_none() {
            let text =
                args.output.report(Format::Text, false, why, |extent| report::why::findings(why, extent))?;
            args.output.write(&text[printed..])?;
            printed = text.len();
        }
        Ok(())
    });
    let why = match answered {
        Err(_) if interrupt::requested() => {
            output::warn("interrupted before any pair of runs was timed");
            return Ok(interrupt::EXIT_CODE.into());
        }
        why => why?,
    };
    let report =
        args.output.report(args.format, false, &why, |extent| report::why::document(&why, extent))?;
    args.output.write(&report[printed..])?;
    if let Some(folder) = &args.bundle {
        let files = why.findings.first().and_then(|first| first.blame.as_ref()).map(report::passes::bundle);
        if files.is_none() {
            output::warn("no loop was blamed, so the bundle has only the timings");
        }
        bundle::write(
            folder,
            &report::passes::with_timings(
                files,
                &report::why::document(&why, Extent::All),
                report::json::document(&why.timing)?,
            ),
        )?;
    }
    Ok(if interrupt::requested() { interrupt::EXIT_CODE.into() } else { ExitCode::SUCCESS })
}
