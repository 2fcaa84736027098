//! One run's statistics for a terminal.

use super::{
    ShortFiles, WIDEST_NAME, average_trips, basis, columns, cycles, figures, function_route, hot_paths,
    label, largest_bins, notes, path_route, path_trips, role, share, simulated_columns, title,
};
use crate::profile::{Heading, Summary, Tally};
use crate::report::format::{grouped, shortened};
use crate::report::table::Align::{Left, Right};
use crate::report::table::{Table, printable};

const BINS_SHOWN: usize = 10;
const PATHS_SHOWN: usize = 5;
const LOOPS_WITH_PATHS: usize = 5;

/// Each table has at most `most` rows.
pub fn text(summary: &Summary, most: usize) -> String {
    let heading = &summary.heading;
    let files = ShortFiles::of(summary);
    let objects = summary.objects.iter().map(|row| (&row.tally, row.path.clone()));
    let functions = summary.functions.iter();
    let functions =
        functions.map(|row| (&row.tally, format!("{} ({})", shortened(&row.name, WIDEST_NAME), row.object)));
    let lines = summary.lines.iter().map(|row| (&row.tally, files.line(&row.file, row.line)));
    [
        format!("{}\n{}\n{}", printable(&title(heading)), printable(&basis(heading)), notes(heading)),
        details(&summary.totals, most),
        processes(heading, most),
        table("Object", objects, summary, most),
        table("Function", functions, summary, most),
        loops(summary, &files, most),
        paths(summary, &files, most),
        function_paths(summary, most),
        table("Line", lines, summary, most),
    ]
    .into_iter()
    .filter(|section| !section.is_empty())
    .collect::<Vec<_>>()
    .join("\n")
}

/// All the statistics of one tally.
pub(super) fn details(tally: &Tally, most: usize) -> String {
    let mut table = Table::new(&[("Total", Left), ("", Right)]);
    figures([tally]).into_iter().for_each(|(label, [figure])| table.row([label, figure.text]));
    let mut out = format!("{table}\n");
    for (name, bins) in tally.breakdowns().filter(|(_, bins)| !bins.is_empty()) {
        let most = if most == usize::MAX { most } else { BINS_SHOWN };
        out += &format!("{:<17}{}\n", label(name), largest_bins(&bins, most));
    }
    out
}

fn processes(heading: &Heading, most: usize) -> String {
    if heading.processes.len() == 1 {
        return String::new();
    }
    let mut table =
        Table::new(&[("Process", Right), ("Threads", Right), ("Ending", Left), ("Command", Left)]);
    for process in heading.processes.iter().take(most) {
        let command = shortened(&shell_words::join(&process.command), WIDEST_NAME);
        table.row([process.pid.to_string(), process.threads.to_string(), process.ending.clone(), command]);
    }
    format!("{table}{}All are summed; --process chooses one.\n", left_out(heading.processes.len(), most))
}

fn table<'a>(
    what: &str,
    rows: impl ExactSizeIterator<Item = (&'a Tally, String)>,
    summary: &Summary,
    most: usize,
) -> String {
    let (count, all, columns) = (rows.len(), summary.totals.instructions(), columns(&summary.heading));
    let titles = ["Instructions", "Share"]
        .into_iter()
        .chain(columns.iter().map(|column| column.0))
        .chain(["Est. cycles"]);
    let mut table = Table::new(&Vec::from_iter(titles.map(|title| (title, Right)).chain([(what, Left)])));
    for (tally, name) in rows.take(most) {
        let first = [grouped(tally.instructions()), share(tally.instructions(), all)];
        let counts = columns.iter().map(|column| grouped(tally.get(column.1)));
        table.row(first.into_iter().chain(counts).chain([cycles(tally.cycles), name]));
    }
    if count == 0 { String::new() } else { format!("{table}{}", left_out(count, most)) }
}

fn loops(summary: &Summary, files: &ShortFiles, most: usize) -> String {
    let figures = ["Instructions", "Share", "Est. cycles", "Entries", "Trips", "Average", "Unroll"]
        .map(|title| (title, Right));
    let simulated = simulated_columns(&summary.heading);
    let events: Vec<_> = simulated.iter().map(|column| (column.0, Right)).collect();
    let mut table =
        Table::new(&[&figures[..], &events, &[("Role", Left), ("Loop", Left), ("Function", Left)]].concat());
    for row in summary.loops.iter().take(most) {
        let figures = [
            grouped(row.tally.instructions()),
            share(row.tally.instructions(), summary.totals.instructions()),
            cycles(row.tally.cycles),
            grouped(row.entries),
            grouped(row.trips),
            average_trips(row),
            row.unroll.map_or("-".into(), |unroll| unroll.to_string()),
        ];
        let events = simulated.iter().map(|column| grouped(row.tally.get(column.1)));
        let names = [role(row), files.place(row), shortened(&row.function, WIDEST_NAME)];
        table.row(figures.into_iter().chain(events).chain(names));
    }
    if summary.loops.is_empty() {
        String::new()
    } else {
        format!("{table}{}", left_out(summary.loops.len(), most))
    }
}

fn paths(summary: &Summary, files: &ShortFiles, most: usize) -> String {
    let branching = summary.loops.iter().take(most).filter(|row| row.paths.len() > 1);
    let chosen: Vec<_> = branching.take(if most == usize::MAX { most } else { LOOPS_WITH_PATHS }).collect();
    let mut table = Table::new(&[("Loop", Left), ("Trips", Right), ("Hottest paths", Left)]);
    for row in &chosen {
        for (rank, path) in
            row.paths.iter().take(if most == usize::MAX { most } else { PATHS_SHOWN }).enumerate()
        {
            table.row([
                if rank == 0 { files.place(row) } else { String::new() },
                path_trips(path),
                path_route(path),
            ]);
        }
    }
    if chosen.is_empty() { String::new() } else { table.to_string() }
}

fn function_paths(summary: &Summary, most: usize) -> String {
    let paths = hot_paths(summary);
    let mut table = Table::new(&[
        ("Instructions", Right),
        ("Share", Right),
        ("Count", Right),
        ("Function", Left),
        ("Path", Left),
    ]);
    for (function, path) in paths.iter().take(most) {
        let share = share(path.instructions, summary.totals.instructions());
        let function = shortened(function, WIDEST_NAME);
        table.row([grouped(path.instructions), share, path_trips(&path.row), function, function_route(path)]);
    }
    if paths.is_empty() { String::new() } else { format!("{table}{}", left_out(paths.len(), most)) }
}

pub(super) fn left_out(count: usize, most: usize) -> String {
    if count > most { format!("… and {} more; --all lists them.\n", count - most) } else { String::new() }
}
