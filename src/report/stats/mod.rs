//! A run's statistics in each format, and the wording that they share.

mod annotated;
mod callgrind;
pub mod csv;
mod difference;
mod page;
mod text;

use std::collections::HashMap;

use super::format::{self, grouped};
use super::table::Align::{self, Left, Right};
use super::table::printable;
use crate::loops::Role;
use crate::loops::source::short_names;
use crate::profile::statistics::{Bin, RATIOS, SIMULATED, STATISTICS};
use crate::profile::{FunctionPath, Heading, LoopRow, PathChange, PathRow, Summary, Tally};
pub use annotated::annotated;
pub use callgrind::callgrind;
pub use difference::difference;
pub use page::{difference_html, html};
pub use text::text;

const WIDEST_NAME: usize = 70;
/// These are worth saying even when they are zero.
const ALWAYS_SHOWN: [&str; 5] = ["instructions", "branches", "flops", "loads", "stores"];

/// The title and statistic of each column that follows the instructions in a table.
const COLUMNS: [(&str, &str); 6] = [
    ("Calls", "calls"),
    ("Flops", "flops"),
    ("Loads", "loads"),
    ("Stores", "stores"),
    ("Branches", "branches"),
    ("Taken", "branches_taken"),
];

const SIMULATED_COLUMNS: [(&str, &str); 3] =
    [("Mispredicted", "mispredictions"), ("L1 misses", "l1_misses"), ("Cache misses", "cache_misses")];

fn simulated_columns(heading: &Heading) -> &'static [(&'static str, &'static str)] {
    if heading.simulation.is_some() { &SIMULATED_COLUMNS } else { &[] }
}

fn columns(heading: &Heading) -> Vec<(&'static str, &'static str)> {
    [&COLUMNS, simulated_columns(heading)].concat()
}

/// What ran, and how it ended.
fn title(heading: &Heading) -> String {
    let command = format::shortened(&shell_words::join(&heading.command), 200);
    format!("{}: {command} ({})", heading.counts_file, heading.processes[0].ending)
}

fn basis(heading: &Heading) -> String {
    let estimate =
        format!("Cycles are an estimate for {}, without cache misses or mispredictions", heading.cpu);
    match &heading.simulation {
        None => format!("{estimate}; the rest is counted."),
        Some(simulation) if *simulation.cpu == heading.cpu => {
            format!(
                "Cycles, mispredictions and misses are {}; the rest is counted.",
                format::simulated(&simulation.cpu, simulation.share)
            )
        }
        Some(simulation) => format!(
            "{estimate}. Those are {}; the rest is counted.",
            format::simulated(&simulation.cpu, simulation.share)
        ),
    }
}

fn notes(heading: &Heading) -> String {
    heading.notes.iter().map(|note| format!("Note: {}\n", printable(note))).collect()
}

fn label(name: &str) -> String {
    name.replace('_', " ")
}

/// Each figure's label, and its value in each tally. Those that are nothing in all are left out.
fn figures<const N: usize>(tallies: [&Tally; N]) -> Vec<(String, [Figure; N])> {
    let mut figures = Vec::new();
    for (at, statistic) in STATISTICS.iter().enumerate() {
        if ALWAYS_SHOWN.contains(&statistic.name) || tallies.iter().any(|tally| tally.counts[at] > 0) {
            figures.push((label(statistic.name), tallies.map(|tally| Figure::count(tally.counts[at]))));
        }
    }
    for statistic in SIMULATED.iter().filter(|_| tallies.iter().any(|tally| tally.simulated.is_some())) {
        figures.push((label(statistic.name), tallies.map(|tally| Figure::count(tally.get(statistic.name)))));
    }
    for ratio in RATIOS {
        let figure = |value: Option<f64>| Figure { value, text: value.map_or("-".into(), format::number) };
        figures.push((label(ratio.name), tallies.map(|tally| figure(tally.ratio(ratio)))));
    }
    figures
        .push(("estimated cycles".into(), tallies.map(|tally| Figure::count(tally.cycles.round() as u64))));
    figures
}

struct Figure {
    value: Option<f64>,
    text: String,
}

impl Figure {
    fn count(count: u64) -> Figure {
        Figure { value: Some(count as f64), text: grouped(count) }
    }
}

fn ratio(old: &Figure, new: &Figure) -> String {
    let ratio = old.value.zip(new.value).map(|(old, new)| new / old).filter(|ratio| ratio.is_finite());
    ratio.map_or("-".into(), |ratio| format!("{ratio:.2}×"))
}

/// The shares of the `most` largest bins, in their own order.
fn largest_bins(bins: &[(Bin, u64)], most: usize) -> String {
    let all = bins.iter().map(|bin| bin.1).fold(0, u64::saturating_add);
    let mut largest: Vec<_> = bins.iter().collect();
    largest.sort_by_key(|bin| std::cmp::Reverse(bin.1));
    largest.truncate(most);
    let shown = bins.iter().filter(|bin| largest.contains(bin));
    let parts = shown.map(|(bin, count)| format!("{bin}: {}", share(*count, all)));
    parts.chain((bins.len() > most).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}

fn cycles(cycles: f64) -> String {
    grouped(cycles.round() as u64)
}

fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Just enough of each source path to tell it from the others.
struct ShortFiles<'a>(HashMap<&'a str, &'a str>);

impl<'a> ShortFiles<'a> {
    fn of(summary: &'a Summary) -> Self {
        let of_loops = summary.loops.iter().filter_map(|row| row.file.as_deref());
        ShortFiles(short_names(summary.lines.iter().map(|row| &*row.file).chain(of_loops)))
    }

    fn line(&self, file: &str, line: u32) -> String {
        format!("{}:{line}", self.0.get(file).unwrap_or(&file))
    }

    fn place(&self, row: &LoopRow) -> String {
        match (&row.file, row.line) {
            (Some(file), Some(line)) => self.line(file, line),
            _ => format!("{}+{:#x}", row.object, row.address),
        }
    }
}

/// The role, and how much of the source loop's work was done in it.
fn role(row: &LoopRow) -> String {
    let share = row.share_of_iterations.or(row.share_of_instructions).filter(|&share| share < 1.0);
    match (row.role.map(Role::word), share) {
        (Some(role), Some(share)) => format!("{role} {}", format::percent(share)),
        (role, _) => role.unwrap_or("-").into(),
    }
}

fn path_trips(path: &PathRow) -> String {
    let (least, most) = (grouped(path.at_least), grouped(path.at_most));
    if least == most { least } else { format!("{least} to {most}") }
}

fn path_route(path: &PathRow) -> String {
    let mut route = elided(path.blocks.iter().map(|address| format!("{address:#x}")).collect());
    if path.leaves {
        route += " and out";
    }
    if !path.lines.is_empty() {
        route += &format!(" (lines {})", elided(path.lines.iter().map(u32::to_string).collect()));
    }
    route
}

/// Each with its function, and those that ran the most instructions first.
fn hot_paths(summary: &Summary) -> Vec<(&str, &FunctionPath)> {
    let functions = summary.functions.iter();
    let mut paths: Vec<_> = functions
        .flat_map(|function| function.paths.iter().flatten().map(|path| (&*function.name, path)))
        .collect();
    paths.sort_by_key(|(_, path)| std::cmp::Reverse(path.instructions));
    paths
}

/// A path by its source lines, such as `sort.c:12-14, 17`, or else by its blocks.
fn route(file: Option<&str>, lines: &[u32], blocks: &[u64]) -> String {
    let Some(file) = file.filter(|_| !lines.is_empty()) else {
        return elided(blocks.iter().map(|address| format!("{address:#x}")).collect());
    };
    let stretches = lines.chunk_by(|a, b| a + 1 == *b).map(|stretch| match stretch {
        [first, .., last] => format!("{first}-{last}"),
        _ => stretch[0].to_string(),
    });
    format!("{}:{}", file.rsplit('/').next().unwrap_or(file), stretches.collect::<Vec<_>>().join(", "))
}

fn function_route(path: &FunctionPath) -> String {
    route(path.file.as_deref(), &path.row.lines, &path.row.blocks)
        + if path.row.leaves { " and out" } else { "" }
}

/// The cells under `PATH_CHANGES`.
fn path_change(path: &PathChange) -> [String; 5] {
    let change = format::signed(i128::from(path.new) - i128::from(path.old));
    let (function, route) = (
        format::shortened(&path.function, WIDEST_NAME),
        route(path.file.as_deref(), &path.lines, &path.blocks),
    );
    [change, grouped(path.old), grouped(path.new), function, route]
}

const PATH_CHANGES: [(&str, Align); 5] =
    [("Change", Right), ("Old count", Right), ("New count", Right), ("Function", Left), ("Path", Left)];

/// A list, without its middle if it is long.
fn elided(mut words: Vec<String>) -> String {
    const AT_EACH_END: usize = 3;
    if words.len() > 2 * AT_EACH_END + 1 {
        words.splice(AT_EACH_END..words.len() - AT_EACH_END, ["…".into()]);
    }
    words.join(" ")
}

fn average_trips(row: &LoopRow) -> String {
    match row.average_trips {
        Some(average) if average < 100.0 => format!("{average:.1}"),
        Some(average) => grouped(average.round() as u64),
        None => "-".into(),
    }
}
