//! Two runs side by side.

use super::paths::route;
use super::tallies::{self, MOST_POINTS, TOP_ROWS, WIDEST_NAME, cycles};
use crate::profile::{Difference, PathChange, Tally};
use crate::report::document::{Axis, Cell, Column, Document, Extent, Plot, Point, Table, Tone};
use crate::report::format::{shortened, signed, times};

/// Smaller changes are drawn as none.
const THRESHOLD: f64 = 0.05;

pub fn difference(difference: &Difference, extent: Extent) -> Document {
    let Difference { old, new, .. } = difference;
    let mut document =
        Document::new(format!("cyclediff stats: {} against {}", old.counts_file, new.counts_file), extent);
    let nothing = Tally::default();
    let totals = difference.totals.sides().map(|side| side.unwrap_or(&nothing));
    document
        .headline(headline(difference, totals))
        .sides([old, new].map(tallies::title))
        .line(tallies::basis(new));
    let notes = old.notes.iter().chain(new.notes.iter().filter(|note| !old.notes.contains(note)));
    document.warnings(notes.map(|note| format!("Note: {note}")));

    let rows = tallies::figures(totals).into_iter().map(|(label, [old, new])| {
        let ratio = old.value.zip(new.value).map(|(old, new)| new / old).filter(|ratio| ratio.is_finite());
        vec![Cell::text(label), old, new, Cell::optional(ratio, times)]
    });
    let columns = [&[Column::words("Total")][..], &["Old", "New", "Ratio"].map(Column::figures)].concat();
    document.section().plots(|| vec![plot(difference)]).table(Table::fixed(columns, rows));
    functions(&mut document, difference);
    if let Some(all) = &difference.paths {
        paths(&mut document, all);
    }
    document
}

fn headline(difference: &Difference, [old, new]: [&Tally; 2]) -> String {
    let largest = difference.functions.first().filter(|row| row.change.instructions_added() != 0);
    format!(
        "The new run has {} the instructions and an estimated {} the cycles{}.",
        times(new.instructions() as f64 / old.instructions().max(1) as f64),
        times(new.cycles / old.cycles.max(1.0)),
        largest.map_or(String::new(), |row| format!("; {} changed most", shortened(&row.name, 60))),
    )
}

fn change(change: i128) -> Cell {
    Cell::figure(signed(change), change as f64)
}

fn functions(document: &mut Document, difference: &Difference) {
    let rows = difference.functions.iter().map(|row| {
        let both =
            |cell: fn(&Tally) -> Cell| row.change.sides().map(|side| side.map_or(Cell::text("-"), cell));
        let mut cells = vec![change(row.change.instructions_added())];
        cells.extend(both(|side| Cell::count(side.instructions())));
        cells.extend(both(|side| Cell::count(side.get("calls"))));
        cells.extend(both(|side| cycles(side.cycles)));
        cells.push(tallies::function(&row.name, &row.object));
        cells
    });
    let figures = [
        "Change",
        "Old instructions",
        "New instructions",
        "Old calls",
        "New calls",
        "Old cycles",
        "New cycles",
    ];
    document.ranking(
        ("Functions", TOP_ROWS),
        [&figures.map(Column::figures)[..], &[Column::names("Function")]].concat(),
        rows,
    );
}

fn paths(document: &mut Document, paths: &[PathChange]) {
    let changed: Vec<_> = paths.iter().filter(|path| path.old != path.new).collect();
    if changed.is_empty() {
        document.section().line("Every path ran as often as before.");
    }
    let rows = changed.into_iter().map(|path| {
        vec![
            change(i128::from(path.new) - i128::from(path.old)),
            Cell::count(path.old),
            Cell::count(path.new),
            Cell::short(&path.function, WIDEST_NAME),
            Cell::text(route(path.file.as_deref(), &path.lines, &path.blocks)),
        ]
    });
    let figures = ["Change", "Old count", "New count"].map(Column::figures);
    document.ranking(
        ("Paths", TOP_ROWS),
        [&figures[..], &[Column::names("Function"), Column::words("Path")]].concat(),
        rows,
    );
}

fn plot(difference: &Difference) -> Plot {
    let points = difference.functions.iter().filter_map(|row| {
        let (old, new) = (row.change.old.as_ref()?.cycles.max(1.0), row.change.new.as_ref()?.cycles.max(1.0));
        let tone = match () {
            () if new > old * (1.0 + THRESHOLD) => Tone::Worse,
            () if old > new * (1.0 + THRESHOLD) => Tone::Better,
            () => Tone::Neutral,
        };
        let tooltip = format!("{}: {} to {}", shortened(&row.name, 60), cycles(old).text, cycles(new).text);
        Some(Point { x: old, y: new, weight: Some(old.max(new)), tone, tooltip, target: None })
    });
    Plot {
        x: Axis::logarithmic("old estimated cycles"),
        y: Axis::logarithmic("new estimated cycles"),
        points: points.take(MOST_POINTS).collect(),
        has_diagonal: true,
        legend: vec![(Tone::Worse, "more"), (Tone::Better, "fewer"), (Tone::Neutral, "same")],
        caption: "Each point is a function. Above the line is slower. Area shows cycles in the run.".into(),
    }
}
