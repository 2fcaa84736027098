//! One source loop at length: its reasons, its figures and its annotated code.

use rayon::prelude::*;

use super::headline::incompleteness;
use super::rows::{self, label};
use crate::compare::{Comparison, LoopRef, Row};
use crate::loops::BodyLine;
use crate::report::annotated::{self, USUAL_LINES, dispatch};
use crate::report::document::{Cell, Column, Document, Extent, Item, TableRow};
use crate::report::format::{self, counted, grouped, shortened};
use crate::report::source::SourceFiles;

const MOST_OTHERS: usize = 5;

/// The comparisons should have been narrowed to one source loop. Its hottest copy is shown, or with `--all` each.
pub fn one_loop(comparisons: &[Comparison], extent: Extent) -> Document {
    let first = &comparisons[0];
    let mut document =
        Document::new(format!("cyclediff: {} against {}", first.old.name, first.new.name), extent);
    document.warnings(incompleteness(first)).sides([first.old, first.new].map(format::title));
    let mut sources = SourceFiles::default();
    for comparison in comparisons {
        let cpu = comparison.run.as_ref().and_then(|run| run.simulation.as_ref());
        let simulated =
            cpu.map(|each| format!(" The run's cycles are {}.", format::simulated(&each.cpu, each.share)));
        document.line(format!(
            "Cycles are {}.{}",
            format::basis(comparison.new),
            simulated.unwrap_or_default()
        ));
        let mut rows: Vec<&Row> = comparison.rows.iter().collect();
        // The ranking goes by loss, but here the reader wants the copy that runs most.
        let cycles = |row: &Row| row.cost().map_or(0.0, |cost| cost.cycles.old.max(cost.cycles.new));
        rows.sort_by(|a, b| cycles(b).total_cmp(&cycles(a)).then(a.is_covered.cmp(&b.is_covered)));
        let is_all = extent == Extent::All;
        let (shown, rest) = rows.split_at(if is_all { rows.len() } else { rows.len().min(1) });
        for row in shown {
            document.section().headline(title(row));
            describe(&mut document, row, &mut sources, extent.rows(USUAL_LINES));
        }
        others(&mut document, rest, &mut sources);
        document.section();
    }
    document
}

fn others(document: &mut Document, rows: &[&Row], sources: &mut SourceFiles) {
    let opens = document.is_page();
    let prefix = document.items.len();
    let row = |(at, row): (usize, &&Row)| TableRow {
        id: Some(format!("copy-{prefix}-{at}")),
        details: if opens { details(row, sources) } else { Vec::new() },
        ..vec![Cell::text(title(row))].into()
    };
    let title = format!("{} of it", counted(rows.len(), "other machine loop"));
    document.ranking((&title, MOST_OTHERS), [Column::words("")], rows.iter().enumerate().map(row));
}

/// What each row of a page opens to. A loop that never ran has no row.
pub fn of_each(rows: &[Row]) -> Vec<Vec<Item>> {
    let of_row =
        |sources: &mut SourceFiles, row: &Row| if row.ran() { details(row, sources) } else { Vec::new() };
    rows.par_iter().with_min_len(256).map_init(SourceFiles::default, of_row).collect()
}

fn details(row: &Row, sources: &mut SourceFiles) -> Vec<Item> {
    let mut details = Document::default();
    describe(details.titled(&row.subject().function), row, sources, 2 * USUAL_LINES);
    details.items
}

/// With a run, the figures are the run's alone. The static ones stand above the code.
fn title(row: &Row) -> String {
    let [old, new] = rows::eiis(row);
    let mut title =
        format!("{} in {}: {}", label(row), rows::function(row, 80), rows::heading(row).to_lowercase());
    match row.cost().filter(|_| row.ran()) {
        Some(cost) => {
            let [old, new] = [cost.cycles.old, cost.cycles.new].map(|cycles| grouped(cycles as u64));
            title += &format!(", {old} to {new} cycles in the run");
        }
        None if row.pair().is_some() => title += &format!(", EII {old} to {new}"),
        None => {}
    }
    title.extend(Some(rows::ratio(row)).filter(|ratio| ratio != "-").map(|ratio| format!(" ({ratio})")));
    title
}

fn describe(document: &mut Document, row: &Row, sources: &mut SourceFiles, most_lines: usize) {
    document.items.extend(rows::remarks(row).iter().map(|remark| Item::Bullet(shortened(remark, 400))));
    let source = row.source_file().map_or(&[][..], |path| sources.lines(&path));
    if row.subject().line.is_some() && source.is_empty() {
        document.push(Item::Bullet("The source is not at hand.".into()));
    }
    let handlers = row.weight.as_ref().map_or(&[][..], |weight| &weight.handlers);
    if !handlers.is_empty() {
        dispatch::ranking(document, handlers, source);
    }
    if handlers.is_empty() || document.extent == Extent::All {
        annotated::add(document, row.hottest(), source, most_lines);
    } else {
        dispatch::handlers(
            document,
            handlers,
            [&row.old, &row.new].map(code_of_function),
            source,
            most_lines,
        );
    }
}

/// Handlers make loops of many shapes, so one may lie in any loop of the function.
fn code_of_function<'a>(side: &Option<LoopRef<'a>>) -> Vec<&'a BodyLine> {
    let Some(own) = side else { return Vec::new() };
    let loops = own
        .build
        .loops
        .iter()
        .filter(|found| found.function == own.function && found.origin.path == own.origin.path);
    loops.flat_map(|found| &found.body).collect()
}
