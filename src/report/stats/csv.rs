//! Statistics as CSV. Columns are only ever added, so scripts should go by their names.

use anyhow::Result;

use crate::loops::Role;
use crate::profile::statistics::{BREAKDOWNS, RATIOS, SIMULATED, STATISTICS};
use crate::profile::{Annotated, Difference, ListedEvents, LoopRow, Summary, Tally};
use crate::report::csv::{cell, optional, table};

const PLACE: [&str; 6] = ["level", "object", "function", "file", "line", "address"];
const OF_LOOPS: [&str; 8] = [
    "role",
    "unroll",
    "entries",
    "trips",
    "average_trips",
    "iterations",
    "share_of_iterations",
    "share_of_instructions",
];

/// A row for the total, and for each object, function, loop and line. `level` says which.
pub fn summary(summary: &Summary) -> Result<String> {
    let row = |place: [&str; 6], of_loop: Option<&LoopRow>, tally: &Tally| {
        [&place.map(cell)[..], &of_loop.map(loop_cells).unwrap_or_default(), &tally_cells(tally)].concat()
    };
    let total = row(["total", "", "", "", "", ""], None, &summary.totals);
    let objects =
        summary.objects.iter().map(|each| row(["object", &each.name, "", "", "", ""], None, &each.tally));
    let functions = summary.functions.iter().map(|each| {
        row(
            ["function", &each.object, &each.name, "", "", &format!("{:#x}", each.address)],
            None,
            &each.tally,
        )
    });
    let loops = summary.loops.iter().map(|each| {
        let (file, address) = (each.file.as_deref().unwrap_or_default(), format!("{:#x}", each.address));
        row(
            ["loop", &each.object, &each.function, file, &optional(each.line), &address],
            Some(each),
            &each.tally,
        )
    });
    let lines = summary.lines.iter();
    let lines =
        lines.map(|each| row(["line", "", "", &each.file, &each.line.to_string(), ""], None, &each.tally));
    let header = [&PLACE[..], &OF_LOOPS, &tally_columns()].concat();
    table(&header, [total].into_iter().chain(objects).chain(functions).chain(loops).chain(lines))
}

/// Each statistic has an `old_` and a `new_` column, which is empty where the function did not run.
pub fn difference(difference: &Difference) -> Result<String> {
    let sided: Vec<_> =
        tally_columns().iter().flat_map(|name| [format!("old_{name}"), format!("new_{name}")]).collect();
    let header: Vec<&str> =
        ["level", "object", "function"].into_iter().chain(sided.iter().map(String::as_str)).collect();
    let functions =
        difference.functions.iter().map(|each| (["function", &each.object, &each.name], &each.change));
    let rows =
        [(["total", "", ""], &difference.totals)].into_iter().chain(functions).map(|(place, change)| {
            let [old, new] =
                change.sides().map(|side| side.map_or(vec![String::new(); sided.len() / 2], tally_cells));
            place
                .map(cell)
                .into_iter()
                .chain(old.into_iter().zip(new).flat_map(<[String; 2]>::from))
                .collect()
        });
    table(&header, rows)
}

/// A row for each instruction.
pub fn annotated(annotated: &Annotated) -> Result<String> {
    let rows = annotated.functions.iter().flat_map(|listing| {
        listing.disassembly.iter().map(|each| {
            let place = [&listing.object, &listing.name, each.file.as_deref().unwrap_or_default()].map(cell);
            let rest = [
                optional(each.line),
                format!("{:#x}", each.address),
                each.count.to_string(),
                optional(each.taken),
            ];
            let ListedEvents { mispredictions, l1_misses, l2_misses, cache_misses } = each.events;
            let events = [mispredictions, l1_misses, l2_misses, cache_misses].map(optional);
            [&place[..], &rest, &[cell(&each.text)], &events].concat()
        })
    });
    let counted = ["object", "function", "file", "line", "address", "count", "taken", "instruction"];
    table(&[&counted[..], &["mispredictions", "l1_misses", "l2_misses", "cache_misses"]].concat(), rows)
}

fn loop_cells(row: &LoopRow) -> [String; OF_LOOPS.len()] {
    [
        optional(row.role.map(Role::word)),
        optional(row.unroll),
        row.entries.to_string(),
        row.trips.to_string(),
        optional(row.average_trips),
        optional(row.iterations),
        optional(row.share_of_iterations),
        optional(row.share_of_instructions),
    ]
}

fn tally_columns() -> Vec<&'static str> {
    let counts = STATISTICS.iter().map(|each| each.name).chain(RATIOS.iter().map(|each| each.name));
    counts
        .chain(["estimated_cycles"])
        .chain(BREAKDOWNS.iter().map(|each| each.name))
        .chain(SIMULATED.iter().map(|each| each.name))
        .collect()
}

/// A breakdown is one cell, such as `mov=12 add=3`.
fn tally_cells(tally: &Tally) -> Vec<String> {
    let counts = tally.counts.iter().map(u64::to_string);
    let ratios = RATIOS.iter().map(|ratio| optional(tally.ratio(ratio)));
    let breakdowns = tally.breakdowns().map(|(_, bins)| {
        bins.iter().map(|(bin, count)| format!("{bin}={count}")).collect::<Vec<_>>().join(" ")
    });
    counts
        .chain(ratios)
        .chain([format!("{:.0}", tally.cycles.abs())])
        .chain(breakdowns)
        .chain(tally.simulated().map(|(_, count)| optional(count)))
        .collect()
}
