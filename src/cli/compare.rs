//! The comparison, which runs when no command is named.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::config::{Config, Reading};
use super::gate;
use super::output::{self, Output};
use super::sides::{Side, Sides};
use crate::compare::gate::Percent;
use crate::compare::{self, Comparison, Location};
use crate::cpu::{BUILT_IN, Model};
use crate::loops::{Basis, Build};
use crate::profile::Run;
use crate::report::compare::View;
use crate::{inputs, report, weigh};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sides: Sides,
    /// Show one loop's source, reasons and code; FILE is the end of a path
    #[arg(long = "loop", value_name = "FILE:LINE")]
    location: Option<Location>,
    /// List every changed loop, not only the top 20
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
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let config = args.reading.config()?;
    args.sides = args.sides.configured(&config);
    if args.csv_dump {
        return dump(&args, &config);
    }
    let (filter, gate) = (args.reading.filter(&config)?, args.gate.gate(&config)?);
    let (sides, runs) = args.weigh.runs(&args.sides)?.unzip();
    let builds = read_builds(&args, &config, sides.as_ref())?;
    let warnings: BTreeSet<_> = builds[0].iter().flat_map(|build| &build.warnings).collect();
    warnings.into_iter().for_each(|warning| output::warn(warning));

    let mut comparisons = Vec::new();
    let cpus = args.reading.cpus(&config);
    for (at, [old, new]) in builds.iter().enumerate() {
        // A gate must see every change that is over its limit.
        let finest = gate.as_ref().map_or(f64::INFINITY, |gate| gate.limit.0);
        let threshold =
            args.threshold.or(config.threshold).map_or(compare::default_threshold(new), |given| given.0);
        let threshold = threshold.min(finest);
        let mut comparison = compare::compare(old, new, &compare::Options { threshold: Some(threshold) });
        if let Some(runs) = &runs {
            let model = Model::select(cpus.get(at).map(String::as_str), Run::ARCHITECTURE)?;
            let ignores_placement = args.reading.options(&config, false).native.ignore_placement;
            weigh::weigh(&mut comparison, runs, &model, !ignores_placement);
        }
        comparison.counts_library = args.library_loops || config.library_loops || filter.chooses();
        comparisons.push(comparison);
    }
    gate::accept(&config.accept, &mut comparisons)?;
    for comparison in &mut comparisons {
        let had_loops = !comparison.rows.is_empty();
        comparison.rows.retain(|row| filter.keeps_row(row));
        comparison.functions.retain(|change| filter.keeps_named(&change.function, change.file.as_deref()));
        if had_loops && comparison.rows.is_empty() {
            comparison.same_functions = 0;
        }
        comparison.run.iter_mut().for_each(|run| run.functions.retain(|each| filter.keeps_function(each)));
        if had_loops && comparison.rows.is_empty() {
            output::warn("the filters leave no loop; a pattern matches whole names, so try * around it");
        }
        if let Some(location) = &args.location {
            narrow(comparison, location)?;
        }
    }
    if matches!(args.format, Format::Csv | Format::Json) || args.location.is_some() {
        report::compare::difference(&comparisons[0]).inspect(|text| output::warn(text));
    }
    args.output.write(&render(&args, &comparisons)?)?;
    gate.map_or(Ok(ExitCode::SUCCESS), |gate| gate::enforce(&gate, &comparisons))
}

fn render(args: &Args, comparisons: &[Comparison]) -> Result<String> {
    Ok(match args.format {
        Format::Text if args.location.is_some() => {
            comparisons.iter().map(report::compare::detail).collect::<Vec<_>>().join("\n")
        }
        Format::Text => report::compare::text_for_each_cpu(comparisons, &View { all: args.all }),
        Format::Html => report::compare::html(comparisons)?,
        Format::Csv => report::compare::csv(comparisons)?,
        Format::Json => report::compare::json(comparisons)?,
        Format::Markdown => report::compare::markdown(comparisons),
    })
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
    let mut options = args.reading.options(config, args.location.is_some() || args.format == Format::Html);
    if counted.is_none() && !args.sides.builds() && args.sides.paths.len() != 2 {
        let paths = paths_or_here(args);
        return Ok(vec![inputs::read_versions(&paths, &options)?.into_sides(&inputs::name(&paths))?]);
    }
    let sides = match counted {
        Some(sides) => sides,
        None => &args.sides.objects()?,
    };
    // A saved build fixes the model, whatever this host is.
    let saved_cpu = || sides.iter().find_map(|side| inputs::baseline_cpu(side.paths.first()?));
    options.native.cpu = options.native.cpu.or_else(saved_cpu);
    let mut builds = vec![read_sides(sides, &options)?];
    if builds[0][0].basis == Basis::Estimated {
        for cpu in args.reading.cpus(config).into_iter().skip(1) {
            options.native.cpu = Some(cpu);
            builds.push(read_sides(sides, &options)?);
        }
    }
    Ok(builds)
}

fn read_sides(sides: &[Side; 2], options: &inputs::Options) -> Result<[Build; 2]> {
    let mut builds = inputs::read_both(sides.each_ref().map(|side| (&*side.name, &*side.paths)), options)?;
    for (build, side) in builds.iter_mut().zip(sides) {
        let names = |path: &PathBuf| (path.display().to_string(), side.shown(path).display().to_string());
        build.rename_origins(&side.paths.iter().map(names).collect::<HashMap<_, _>>());
        build.notes.extend(side.description().map(String::from));
    }
    let [old, new] = builds;
    ensure!(
        old.basis == new.basis,
        "TI listings cannot be compared with machine code, as {} and {} are",
        old.name,
        new.name
    );
    if let (Some(a), Some(b)) = (&old.cpu, &new.cpu) {
        let architecture =
            |cpu: &str| BUILT_IN.iter().find(|known| known.name == cpu).map(|known| known.architecture);
        if let Some((first, second)) = architecture(a).zip(architecture(b)).filter(|(a, b)| a != b) {
            let [first, second] = [first, second].map(|architecture| architecture.isa().name());
            bail!(
                "mixed architectures: {} is {first}, but {} is {second}; build both sides for one target",
                old.name,
                new.name
            );
        }
        ensure!(
            a == b,
            "{} is costed for {a} and {} for {b}; save a build with the --cpu that it is compared under",
            old.name,
            new.name
        );
    }
    Ok([old, new])
}

/// Keeps the rows of one source loop.
fn narrow(comparison: &mut Comparison, location: &Location) -> Result<()> {
    const MOST_SUGGESTED: usize = 5;
    let subjects = comparison.rows.iter().map(|row| row.subject()).filter(|found| location.is_file_of(found));
    let mut lines = Vec::from_iter(subjects.filter_map(|found| found.line).collect::<BTreeSet<_>>());
    // Reports give the new line, so the old one counts only where no new loop is.
    if lines.contains(&location.line) {
        comparison.rows.retain(|row| location.matches(row.subject()));
    } else {
        comparison.rows.retain(|row| row.old.as_ref().is_some_and(|old| location.matches(old)));
    }
    if !comparison.rows.is_empty() {
        return Ok(());
    }
    ensure!(!lines.is_empty(), "no loop is in a file that ends in {}; was it built with -g?", location.file);
    lines.sort_by_key(|line| line.abs_diff(location.line));
    let nearest: Vec<_> = lines.iter().take(MOST_SUGGESTED).map(u32::to_string).collect();
    bail!("no loop starts at {location}; the nearest start at line {}", nearest.join(", "))
}
