//! The figures and the opening that all reports of `stats` share.

use crate::profile::statistics::{Bin, RATIOS, SIMULATED, STATISTICS};
use crate::profile::{Heading, Tally};
use crate::report::document::{Cell, Column, Document, Table};
use crate::report::format;

pub const TOP_ROWS: usize = 20;
pub const WIDEST_NAME: usize = 70;
pub const MOST_POINTS: usize = 500;
const BINS_SHOWN: usize = 10;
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

pub fn simulated_columns(heading: &Heading) -> &'static [(&'static str, &'static str)] {
    if heading.simulation.is_some() { &SIMULATED_COLUMNS } else { &[] }
}

pub fn columns(heading: &Heading) -> Vec<(&'static str, &'static str)> {
    [&COLUMNS, simulated_columns(heading)].concat()
}

/// What ran, and how it ended.
pub fn title(heading: &Heading) -> String {
    let command = format::shortened(&shell_words::join(&heading.command), 200);
    format!("{}: {command} ({})", heading.counts_file, heading.processes[0].ending)
}

pub fn basis(heading: &Heading) -> String {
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

fn label(name: &str) -> String {
    name.replace('_', " ")
}

/// Each figure's label, and its value in each tally. Those that are nothing in all are left out.
pub fn figures<const N: usize>(tallies: [&Tally; N]) -> Vec<(String, [Cell; N])> {
    let mut figures = Vec::new();
    for (at, statistic) in STATISTICS.iter().enumerate() {
        if ALWAYS_SHOWN.contains(&statistic.name) || tallies.iter().any(|tally| tally.counts[at] > 0) {
            figures.push((label(statistic.name), tallies.map(|tally| Cell::count(tally.counts[at]))));
        }
    }
    for statistic in SIMULATED.iter().filter(|_| tallies.iter().any(|tally| tally.simulated.is_some())) {
        figures.push((label(statistic.name), tallies.map(|tally| Cell::count(tally.get(statistic.name)))));
    }
    for ratio in RATIOS {
        figures.push((
            label(ratio.name),
            tallies.map(|tally| Cell::optional(tally.ratio(ratio), format::number)),
        ));
    }
    figures.push(("estimated cycles".into(), tallies.map(|tally| cycles(tally.cycles))));
    figures
}

/// All the statistics of one tally.
pub fn totals(document: &mut Document, tally: &Tally) {
    let rows = figures([tally]).into_iter().map(|(label, [figure])| vec![Cell::text(label), figure]);
    document.table(Table::fixed([Column::words("Total"), Column::figures("")], rows));
    let most = if document.is_page() { BINS_SHOWN } else { document.extent.rows(BINS_SHOWN) };
    let breakdowns = tally.breakdowns().filter(|(_, bins)| !bins.is_empty());
    let rows =
        breakdowns.map(|(name, bins)| [label(name), largest_bins(&bins, most)].map(Cell::text).to_vec());
    document.section().table(Table::fixed(["", ""].map(Column::words), rows));
}

/// The shares of the `most` largest bins, in their own order.
fn largest_bins(bins: &[(Bin, u64)], most: usize) -> String {
    let all = bins.iter().map(|bin| bin.1).fold(0, u64::saturating_add);
    let mut largest: Vec<_> = bins.iter().collect();
    largest.sort_by_key(|bin| std::cmp::Reverse(bin.1));
    largest.truncate(most);
    let shown = bins.iter().filter(|bin| largest.contains(bin));
    let parts = shown.map(|(bin, count)| format!("{bin}: {}", share(*count, all).text));
    parts.chain((bins.len() > most).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}

pub fn cycles(cycles: f64) -> Cell {
    Cell::count(cycles.round() as u64)
}

pub fn share(part: u64, whole: u64) -> Cell {
    Cell::share(part as f64 / whole.max(1) as f64)
}

/// A function with its object.
pub fn function(name: &str, object: &str) -> Cell {
    Cell::text(format!("{} ({object})", format::short_name(name, WIDEST_NAME)))
        .standing_for(format!("{name} ({object})"))
}
