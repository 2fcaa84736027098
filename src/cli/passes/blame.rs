//! `passes blame`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::options::{Patience, Report};
use crate::cli::bundle;
use crate::cli::config::Settings;
use crate::cli::sides::{Running, Sides, seconds};
use crate::compare::Location;
use crate::investigation::blaming;
use crate::passes::Opt;
use crate::passes::blame::{Request, TrialTiming, blame};
use crate::project::Need;
use crate::report;
use crate::toolchain::Scratch;

/// Find the flag, stage or pass that made a loop slow
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclediff passes blame --old 'gcc -O3' --new 'gcc -O2' examples/kernels.c
  cyclediff passes blame --old 'clang-19 -O2' --new 'clang-22 -O2' --loop kernels.c:12 --bundle report examples/kernels.c")]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// The loop to blame [default: the worst]
    #[arg(long = "loop", value_name = "FILE:LINE")]
    location: Option<Location>,
    /// Time each trial instead of asking the model, for slowdowns that depend on data
    #[arg(long)]
    bench: bool,
    /// With --bench, the longest time to spend on one trial; the two sides get four times that
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = seconds)]
    budget: Duration,
    /// Write what a compiler bug report needs into DIR
    #[arg(long, value_name = "DIR")]
    bundle: Option<PathBuf>,
    /// An `opt` to use for the compiler of its version (repeatable) [default: each compiler's own]
    #[arg(long, value_name = "PATH")]
    opt: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    report: Report,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.bench || args.running.arguments.is_empty(), "the program's arguments need --bench");
    args.bundle.as_deref().map(bundle::check).transpose()?;
    let timeout = args.patience.build_timeout;
    let workload = args.bench.then(|| args.running.workload()).transpose()?;
    let config = args.settings.config()?;
    let filter = args.settings.filter(&config)?;
    ensure!(
        args.sides.builds() && args.sides.old_build.is_none(),
        "blame builds the sides itself; give --old and --new"
    );
    let sides =
        args.sides.configured(&config).prepare(if args.bench { Need::Program } else { Need::Code })?;
    let request = Request {
        location: args.location.as_ref(),
        opts: args.opt.iter().map(|path| Opt::at(path, timeout)).collect::<Result<_>>()?,
        cpu: args.settings.cpus(&config).into_iter().next(),
        timing: workload.map(|workload| TrialTiming { workload, budget: args.budget }),
        with_ir: args.bundle.is_some(),
        ..blaming(&sides, args.sides.has_same_sources(), &filter, timeout)
            .context("the sides were not built")?
    };
    let scratch = Scratch::new()?;
    let blamed = blame(&request, scratch.path())?;
    args.report.write(&blamed, report::passes::blame, None)?;
    args.bundle.as_ref().map_or(Ok(()), |folder| bundle::write(folder, &report::passes::bundle(&blamed)))
}
