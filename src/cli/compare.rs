//! The comparison, which runs when no command is named.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::config::{Config, Reading};
use super::gate;
use super::output::{self, Output};
use super::sides::{Side, Sides};
use crate::compare::gate::Percent;
use crate::compare::{Comparison, Location};
use crate::investigation::{comparing, weighing};
use crate::loops::{Basis, Build};
use crate::report::render::Medium;
use crate::{inputs, report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// Show the source, reasons and code of the loop at or around this line; FILE is the end of a path
    #[arg(long = "loop", value_name = "FILE:LINE")]
    location: Option<Location>,
    /// List every changed loop, not only the top 20; with --loop, every copy and all its code
    #[arg(long)]
    all: bool,
    /// Count the standard library's loops as the program's own, in the report and the gate
    #[arg(long)]
    library_loops: bool,
    /// Call a smaller change the same [default: 5% for estimates, 0 for TI's stated figures]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<Percent>,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    output: Output,
    /// Print the loops of TI listings in loopdiff's CSV, for any number of compiler versions
    #[arg(short, long = "csv_dump", alias = "csv-dump", conflicts_with_all = ["format", "location", "old", "cc", "fail_over"])]
    csv_dump: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    gate: gate::Args,
    #[command(flatten)]
    weigh: super::weigh::Args,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
    Markdown,
    Html,
    /// For code scanning, which puts findings on the lines of a pull request
    Sarif,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let config = args.reading.config()?;
    args.sides = args.sides.configured(&config);
    if args.csv_dump {
        return dump(&args, &config);
    }
    let (filter, gate) = (args.reading.filter(&config)?, args.gate.gate(&config)?);
    let (sides, runs) =
        args.weigh.runs(&args.sides, args.reading.cpus(&config).first().map(String::as_str))?.unzip();
    // Freeing them just before the end would take a twentieth of the time.
    let builds = read_builds(&args, &config, sides.as_ref())?.leak();
    if let Some(runs) = &runs {
        for (at, builds) in builds.iter_mut().enumerate() {
            weighing::mark_loops(builds, runs, args.reading.cpus(&config).get(at).map(String::as_str))?;
        }
    }
    let warnings: BTreeSet<_> = builds[0].iter().flat_map(|build| &build.warnings).collect();
    warnings.into_iter().for_each(|warning| output::warn(warning));

    let request = comparing::Request {
        cpus: &args.reading.cpus(&config),
        threshold: args.threshold.or(config.threshold).map(|given| given.0),
        gate_limit: gate.as_ref().map(|gate| gate.limit.0),
        counts_library: args.library_loops || config.library_loops || filter.chooses(),
        counts_placement: !args.reading.ignores_placement(&config),
        runs: runs.as_ref(),
    };
    let mut comparisons = comparing::compare(builds, &request)?;
    gate::accept(&config.accept, &mut comparisons)?;
    for comparison in &mut comparisons {
        if !comparing::filter(comparison, &filter) {
            output::warn("the filters leave no loop; a pattern matches whole names, so try * around it");
        }
        if let Some(location) = &args.location {
            comparing::narrow(comparison, location)?;
        }
    }
    if matches!(args.format, Format::Csv | Format::Json) || args.location.is_some() {
        report::compare::difference(&comparisons[0]).inspect(|text| output::warn(text));
    }
    write(&args, &comparisons)?;
    gate.map_or(Ok(ExitCode::SUCCESS), |gate| gate::enforce(&gate, &comparisons))
}

fn write(args: &Args, comparisons: &[Comparison]) -> Result<()> {
    let document = |extent| match args.location {
        Some(_) => report::compare::one_loop(comparisons, extent),
        None => report::compare::overview(comparisons, extent),
    };
    let report = match args.format {
        Format::Text if args.location.is_none() && comparisons[0].new.basis == Basis::Stated => {
            Ok(report::compare::loopdiff(&comparisons[0]))
        }
        Format::Text => args.output.document(Medium::Text, args.all, document),
        Format::Markdown => args.output.document(Medium::Markdown, args.all, document),
        Format::Html => args.output.document(Medium::Html, args.all, document),
        Format::Csv => report::compare::csv(comparisons),
        Format::Json => return args.output.write_json(&report::compare::json(comparisons)),
        Format::Sarif => report::compare::sarif(comparisons, &std::env::current_dir()?),
    };
    args.output.write(&report?)
}

/// loopdiff searches the current folder when it is given none.
fn paths_or_here(args: &Args) -> Vec<PathBuf> {
    if args.sides.paths.is_empty() { vec![".".into()] } else { args.sides.paths.clone() }
}

fn dump(args: &Args, config: &Config) -> Result<ExitCode> {
    let (paths, filter) = (paths_or_here(args), args.reading.filter(config)?);
    let mut versions = inputs::read_versions(&paths, &args.reading.options(config, false))?;
    versions.warnings.iter().for_each(|warning| output::warn(warning));
    versions.builds.iter_mut().for_each(|build| build.retain_loops(|found| filter.keeps(found)));
    args.output.write(&report::loops::dump(&versions.builds))?;
    Ok(ExitCode::SUCCESS)
}

/// The old and the new build, once for each CPU model. `counted` are the sides that ran, if any did.
fn read_builds(args: &Args, config: &Config, counted: Option<&[Side; 2]>) -> Result<Vec<[Build; 2]>> {
    let options = args.reading.options(config, args.location.is_some() || args.format == Format::Html);
    if counted.is_none() && !args.sides.builds() && args.sides.paths.len() != 2 {
        let paths = paths_or_here(args);
        return Ok(vec![inputs::read_versions(&paths, &options)?.into_sides(&inputs::name(&paths))?]);
    }
    let sides = match counted {
        Some(sides) => sides,
        None => &args.sides.objects()?,
    };
    comparing::read(sides, options, &args.reading.cpus(config))
}
