//! Statistics as a web page.

use super::{
    PATH_CHANGES, ShortFiles, average_trips, basis, cycles, figures, function_route, hot_paths, label,
    path_change, path_route, path_trips, ratio, role, share, simulated_columns, title,
};
use crate::profile::{Difference, Heading, Summary, Tally};
use crate::report::format::{grouped, shortened, signed};
use crate::report::html::{Axis, Cell, Element, Page, Plot, Point, Table, Tone, element};
use crate::report::table::Align::{self, Left, Right};

/// A large program runs far more functions and lines than a page can hold.
const MOST_ROWS: usize = 2000;
const MOST_POINTS: usize = 500;
const BINS_SHOWN: usize = 12;
/// Smaller changes are drawn as none.
const THRESHOLD: f64 = 0.05;

pub fn html(summary: &Summary) -> String {
    let (heading, totals, files) = (&summary.heading, &summary.totals, ShortFiles::of(summary));
    let busiest = summary.functions.first().map_or(String::new(), |function| {
        format!(
            "; {} ran {} of them",
            shortened(&function.name, 60),
            share(function.tally.instructions(), totals.instructions())
        )
    });
    let answer = format!(
        "{} instructions, in an estimated {} cycles{busiest}.",
        grouped(totals.instructions()),
        cycles(totals.cycles)
    );
    let mut page = Page::new(&format!("cyclediff stats: {}", heading.counts_file), &answer);
    introduce(&mut page, &[heading]);
    let terms = figures([totals]).into_iter().map(|(label, [figure])| (label, figure.text));
    page.push(element("div").attr("class", "columns").children([function_plot(summary), definitions(terms)]));
    page.push(definitions(
        totals
            .breakdowns()
            .filter(|(_, bins)| !bins.is_empty())
            .map(|(name, bins)| (label(name), super::largest_bins(&bins, BINS_SHOWN))),
    ));

    let functions =
        summary.functions.iter().map(|row| (&row.tally, [Cell::name(&row.name), Cell::text(&row.object)]));
    tallies(&mut page, heading, "Functions", ["Function", "Object"], functions);
    loops(&mut page, summary, &files);
    paths(&mut page, summary);
    let lines = summary.lines.iter().map(|row| (&row.tally, [Cell::name(&files.line(&row.file, row.line))]));
    tallies(&mut page, heading, "Source lines", ["Line"], lines);
    tallies(
        &mut page,
        heading,
        "Objects",
        ["Object"],
        summary.objects.iter().map(|row| (&row.tally, [Cell::name(&row.path)])),
    );
    page.finish()
}

pub fn difference_html(difference: &Difference) -> String {
    let nothing = Tally::default();
    let [old, new] = difference.totals.sides().map(|side| side.unwrap_or(&nothing));
    let largest = difference.functions.first().filter(|row| row.change.instructions_added() != 0);
    let answer = format!(
        "The new run has {:.2}× the instructions and an estimated {:.2}× the cycles{}.",
        new.instructions() as f64 / old.instructions().max(1) as f64,
        new.cycles / old.cycles.max(1.0),
        largest.map_or(String::new(), |row| format!("; {} changed most", shortened(&row.name, 60))),
    );
    let names = [&difference.old, &difference.new].map(|heading| &heading.counts_file);
    let mut page = Page::new(&format!("cyclediff stats: {} against {}", names[0], names[1]), &answer);
    introduce(&mut page, &[&difference.old, &difference.new]);
    let terms = figures([old, new]).into_iter();
    let terms = terms
        .map(|(label, [old, new])| (label, format!("{} → {} ({})", old.text, new.text, ratio(&old, &new))));
    page.push(
        element("div").attr("class", "columns").children([change_plot(difference), definitions(terms)]),
    );

    let figures = [
        "Change",
        "Old instructions",
        "New instructions",
        "Old calls",
        "New calls",
        "Old cycles",
        "New cycles",
    ];
    let mut table = Table::new(&columns(&["Function", "Object"], &figures));
    for row in difference.functions.iter().take(MOST_ROWS) {
        let both = |value: fn(&Tally) -> u64| {
            row.change.sides().map(|side| side.map_or(Cell::number("-", None), |side| count(value(side))))
        };
        let added = row.change.instructions_added();
        let first = [
            Cell::name(&row.name),
            Cell::text(&row.object),
            Cell::number(&signed(added), Some(added as f64)),
        ];
        let pairs = [
            both(Tally::instructions),
            both(|side| side.get("calls")),
            both(|side| side.cycles.round() as u64),
        ];
        table.row(first.into_iter().chain(pairs.into_iter().flatten()));
    }
    section(&mut page, "Functions", table, difference.functions.len());
    let (paths, mut table) = (difference.paths.as_deref().unwrap_or_default(), Table::new(&PATH_CHANGES));
    for path in paths.iter().take(MOST_ROWS) {
        let [change, _, _, function, route] = path_change(path);
        let change = Cell::number(&change, Some(path.new as f64 - path.old as f64));
        table.row([change, count(path.old), count(path.new), Cell::name(&function), Cell::text(&route)]);
    }
    section(&mut page, "Paths", table, paths.len());
    page.finish()
}

fn introduce(page: &mut Page, headings: &[&Heading]) {
    headings.iter().for_each(|heading| page.paragraph(&title(heading)));
    page.paragraph(&basis(headings[0]));
    headings.iter().flat_map(|heading| &heading.notes).for_each(|note| page.warning(note));
}

fn definitions(terms: impl Iterator<Item = (String, String)>) -> Element {
    element("dl")
        .children(terms.flat_map(|(term, text)| [element("dt").text(&term), element("dd").text(&text)]))
}

fn columns<'a>(names: &[&'a str], figures: &[&'a str]) -> Vec<(&'a str, Align)> {
    names.iter().map(|&name| (name, Left)).chain(figures.iter().map(|&name| (name, Right))).collect()
}

fn count(count: u64) -> Cell {
    Cell::number(&grouped(count), Some(count as f64))
}

fn section(page: &mut Page, heading: &str, table: Table, rows: usize) {
    if rows > 0 {
        page.heading(heading);
        page.push(table.finish());
    }
    if rows > MOST_ROWS {
        page.paragraph(&format!("These are the first {MOST_ROWS} of {rows}; CSV and JSON have them all."));
    }
}

fn tallies<'a, const N: usize>(
    page: &mut Page,
    heading: &Heading,
    title: &str,
    names: [&str; N],
    rows: impl ExactSizeIterator<Item = (&'a Tally, [Cell; N])>,
) {
    let statistics = super::columns(heading);
    let titles: Vec<_> = ["Instructions"]
        .into_iter()
        .chain(statistics.iter().map(|column| column.0))
        .chain(["Est. cycles"])
        .collect();
    let (mut table, all) = (Table::new(&columns(&names, &titles)), rows.len());
    for (tally, names) in rows.take(MOST_ROWS) {
        let counts =
            [tally.instructions()].into_iter().chain(statistics.iter().map(|column| tally.get(column.1)));
        table.row(names.into_iter().chain(counts.chain([tally.cycles.round() as u64]).map(count)));
    }
    section(page, title, table, all);
}

fn loops(page: &mut Page, summary: &Summary, files: &ShortFiles) {
    let simulated = simulated_columns(&summary.heading);
    let mut figures = vec!["Instructions", "Est. cycles", "Entries", "Trips", "Average trips"];
    figures.extend(simulated.iter().map(|column| column.0));
    let mut table = Table::new(
        &[columns(&["Loop", "Function", "Role"], &figures), vec![("Hottest path", Left)]].concat(),
    );
    for row in summary.loops.iter().take(MOST_ROWS) {
        let names = [Cell::name(&files.place(row)), Cell::name(&row.function), Cell::text(&role(row))];
        let counts =
            [row.tally.instructions(), row.tally.cycles.round() as u64, row.entries, row.trips].map(count);
        let average = Cell::number(&average_trips(row), row.average_trips);
        let events = simulated.iter().map(|column| count(row.tally.get(column.1)));
        let hottest = row.paths.first().filter(|_| row.paths.len() > 1);
        let path =
            hottest.map_or(String::new(), |path| format!("{} trips: {}", path_trips(path), path_route(path)));
        table.row(names.into_iter().chain(counts).chain([average]).chain(events).chain([Cell::text(&path)]));
    }
    section(page, "Loops", table, summary.loops.len());
}

fn paths(page: &mut Page, summary: &Summary) {
    let (paths, mut table) =
        (hot_paths(summary), Table::new(&columns(&["Function", "Path"], &["Instructions", "Count"])));
    for (function, path) in paths.iter().take(MOST_ROWS) {
        let names = [Cell::name(function), Cell::text(&function_route(path))];
        table.row(names.into_iter().chain([path.instructions, path.row.at_least].map(count)));
    }
    section(page, "Paths", table, paths.len());
}

fn axis(label: &str) -> Axis {
    Axis { label: label.into(), is_logarithmic: true, ..Axis::default() }
}

fn function_plot(summary: &Summary) -> Element {
    let called = summary.functions.iter().filter(|row| row.tally.get("calls") > 0 && row.tally.cycles > 0.0);
    let points = called.take(MOST_POINTS).map(|row| Point {
        x: row.tally.get("calls") as f64,
        y: row.tally.cycles / row.tally.get("calls") as f64,
        weight: Some(row.tally.cycles),
        tooltip: format!("{}: {} cycles", shortened(&row.name, 60), cycles(row.tally.cycles)),
        ..Point::default()
    });
    Plot {
        x: axis("calls"),
        y: axis("estimated cycles a call"),
        points: points.collect(),
        has_diagonal: false,
        legend: Vec::new(),
        caption: "Each point is a function, without what it calls. Area shows its cycles in the run.".into(),
    }
    .finish()
}

fn change_plot(difference: &Difference) -> Element {
    let points = difference.functions.iter().filter_map(|row| {
        let (old, new) = (row.change.old.as_ref()?.cycles.max(1.0), row.change.new.as_ref()?.cycles.max(1.0));
        let tone = match () {
            () if new > old * (1.0 + THRESHOLD) => Tone::Worse,
            () if old > new * (1.0 + THRESHOLD) => Tone::Better,
            () => Tone::Neutral,
        };
        let tooltip = format!("{}: {} to {}", shortened(&row.name, 60), cycles(old), cycles(new));
        Some(Point { x: old, y: new, weight: Some(old.max(new)), tone, tooltip, target: None })
    });
    Plot {
        x: axis("old estimated cycles"),
        y: axis("new estimated cycles"),
        points: points.take(MOST_POINTS).collect(),
        has_diagonal: true,
        legend: [(Tone::Worse, "more"), (Tone::Better, "fewer"), (Tone::Neutral, "same")]
            .map(|(tone, name)| (tone, name.into()))
            .into(),
        caption: "Each point is a function. Above the line is slower. Area shows cycles in the run.".into(),
    }
    .finish()
}
