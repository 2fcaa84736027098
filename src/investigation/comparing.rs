//! Reads two sides, compares them for each CPU model, and keeps the rows that were asked for.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::{Side, weighing};
use crate::compare::{self, Comparison, Filter, Location, Row};
use crate::cpu::{BUILT_IN, ablest};
use crate::inputs;
use crate::loops::{Basis, Build};
use crate::weigh::Runs;

pub struct Request<'a> {
    /// The models, which may be none.
    pub cpus: &'a [String],
    pub threshold: Option<f64>,
    /// A gate must see every change that is over its limit.
    pub gate_limit: Option<f64>,
    pub counts_library: bool,
    pub counts_placement: bool,
    pub runs: Option<&'a Runs>,
}

/// The old and the new build, once for each of the models.
pub fn read(sides: &[Side; 2], mut options: inputs::Options, cpus: &[String]) -> Result<Vec<[Build; 2]>> {
    // A saved build fixes the model, whatever this host is.
    let saved_cpu = || sides.iter().find_map(|side| inputs::baseline_cpu(side.paths.first()?));
    options.native.cpu = options.native.cpu.or_else(saved_cpu);
    let mut builds = vec![read_sides(sides, &options)?];
    if builds[0][0].basis == Basis::Estimated {
        for cpu in cpus.iter().skip(1) {
            options.native.cpu = Some(cpu.clone());
            builds.push(read_sides(sides, &options)?);
        }
    }
    Ok(builds)
}

pub fn compare<'a>(builds: &'a [[Build; 2]], request: &Request) -> Result<Vec<Comparison<'a>>> {
    let compare = |(at, [old, new]): (usize, &'a [Build; 2])| {
        let threshold = request.threshold.unwrap_or(compare::default_threshold(new));
        let threshold = threshold.min(request.gate_limit.unwrap_or(f64::INFINITY));
        let mut comparison = compare::compare(old, new, &compare::Options { threshold: Some(threshold) });
        if let Some(runs) = request.runs {
            weighing::weigh(
                &mut comparison,
                runs,
                request.cpus.get(at).map(String::as_str),
                request.counts_placement,
            )?;
        }
        comparison.counts_library = request.counts_library;
        Ok(comparison)
    };
    builds.iter().enumerate().map(compare).collect()
}

/// Applies the filter. False if it leaves none of the loops.
pub fn filter(comparison: &mut Comparison, filter: &Filter) -> bool {
    let had_loops = !comparison.rows.is_empty();
    comparison.rows.retain(|row| filter.keeps_row(row));
    comparison.functions.retain(|change| filter.keeps_named(&change.function, change.file.as_deref()));
    comparison.run.iter_mut().for_each(|run| run.functions.retain(|each| filter.keeps_function(each)));
    let is_emptied = had_loops && comparison.rows.is_empty();
    if is_emptied {
        comparison.same_functions = 0;
    }
    !is_emptied
}

fn read_sides(sides: &[Side; 2], options: &inputs::Options) -> Result<[Build; 2]> {
    let files = sides.each_ref().map(|side| (&*side.name, &*side.paths));
    let mut builds = inputs::read_both(files, sides.each_ref().map(Side::mirror), options)?;
    for (build, side) in builds.iter_mut().zip(sides) {
        side.name_origins(build);
        build.mirror = side.mirror();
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
        if a != b && options.native.cpu.is_none() {
            let mut options = options.clone();
            options.native.cpu = ablest([&**a, b].into_iter()).map(String::from);
            return read_sides(sides, &options);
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

/// Keeps the rows of one source loop: that which starts at `location`, or else the innermost that has code from there.
pub fn narrow(comparison: &mut Comparison, location: &Location) -> Result<()> {
    const MOST_SUGGESTED: usize = 5;
    let subjects = comparison.rows.iter().map(|row| row.subject()).filter(|found| location.is_file_of(found));
    let mut lines = Vec::from_iter(subjects.filter_map(|found| found.line).collect::<BTreeSet<_>>());
    // Reports give the new line, so the old one counts only where no new loop is.
    let is_old_start = |row: &Row| row.old.as_ref().is_some_and(|old| location.matches(old));
    if !lines.contains(&location.line) && comparison.rows.iter().any(is_old_start) {
        comparison.rows.retain(is_old_start);
    } else {
        let around = comparison.rows.iter().map(Row::subject).filter(|found| location.is_file_of(found));
        let around = around.filter(|found| found.lines().any(|line| line == i64::from(location.line)));
        let start = around
            .min_by_key(|found| (found.line != Some(location.line), found.lines().count()))
            .and_then(|found| found.line);
        comparison.rows.retain(|row| {
            start.is_some() && row.subject().line == start && location.is_file_of(row.subject())
        });
    }
    if !comparison.rows.is_empty() {
        return Ok(());
    }
    ensure!(!lines.is_empty(), "no loop is in a file that ends in {}; was it built with -g?", location.file);
    lines.sort_by_key(|line| line.abs_diff(location.line));
    let nearest: Vec<_> = lines.iter().take(MOST_SUGGESTED).map(u32::to_string).collect();
    bail!("no loop has code from {location}; the nearest start at line {}", nearest.join(", "))
}
