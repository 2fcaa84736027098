//! The comparison's main report: the answer, and the loops that changed.

use std::collections::HashMap;

use super::headline::{headline, incompleteness, method, notes};
use super::rows::{self, heading, label};
use super::{by_cpu, detail, functions, plot, weighed};
use crate::compare::{Comparison, Row};
use crate::report::document::{Cell, Column, Document, Extent, Item, Table, TableRow};
use crate::report::format;

const TOP_ROWS: usize = 20;

pub fn overview(comparisons: &[Comparison], extent: Extent) -> Document {
    let first = &comparisons[0];
    let mut document =
        Document::new(format!("cyclediff: {} against {}", first.old.name, first.new.name), extent);
    let ids = if document.is_page() { rows::ids(first) } else { Vec::new() };
    document.warnings(weighed::difference(first)).warnings(incompleteness(first));
    document
        .plots(|| vec![plot::plot(first, &ids)])
        .section()
        .sides([first.old, first.new].map(format::title));
    for (at, comparison) in comparisons.iter().enumerate() {
        // Only the first model's rows open, or a page would grow with each.
        let ids = if at == 0 { &ids[..] } else { &[] };
        let cpu = comparison.new.cpu.as_deref().unwrap_or_default();
        let (answer, link) = headline(comparison, ids);
        document.push(Item::Section((comparisons.len() > 1).then(|| format!("On {cpu}"))));
        document.push(Item::Headline(answer, link)).line(method(comparison));
        changes(&mut document, comparison, ids);
    }
    if comparisons.len() > 1 {
        by_cpu::disagreements(&mut document, comparisons, TOP_ROWS);
    }
    document.notes(&notes(first));
    document
}

/// With `ids`, each loop's row opens to its details.
fn changes(document: &mut Document, comparison: &Comparison, ids: &[String]) {
    let details = if ids.is_empty() { Vec::new() } else { detail::of_each(&comparison.rows) };
    let first = match &comparison.run {
        Some(run) => {
            let most = document.extent.rows(TOP_ROWS);
            document.section().table(weighed::table(comparison, run, most, ids, details));
            weighed::largest_change(comparison)
        }
        None if ids.is_empty() => sections(document, comparison),
        None => {
            document.section().table(every_loop(comparison, ids, details));
            None
        }
    };
    functions::add(document, comparison);
    if let Some(row) = first.filter(|row| row.subject().line.is_some()) {
        document.section().push(Item::Hint(format!("To see a loop's code, add --loop {}", rows::place(row))));
    }
}

fn columns() -> Vec<Column> {
    let names = [Column::names("Loop"), Column::names("Function"), Column::words("Reason")];
    [["Old", "New", "Ratio"].map(Column::figures), names].concat()
}

fn cells(row: &Row) -> Vec<Cell> {
    let [old, new] = [&row.old, &row.new]
        .map(|side| Cell::figure(format::eii(side.as_deref()), side.as_deref().and_then(rows::cost)));
    vec![
        old,
        new,
        rows::ratio_cell(row),
        Cell::text(label(row)),
        rows::function_cell(row),
        Cell::text(rows::reason(row)),
    ]
}

/// For each row, the position of the first copy of its source loop that has the same verdict. That one stands
/// for the others, since a loop that is inlined in a hundred places would otherwise fill the report.
fn first_copies<'c, 'a: 'c>(rows: impl Iterator<Item = &'c Row<'a>>) -> Vec<usize> {
    let mut firsts = HashMap::new();
    let first = |(at, row): (usize, &'c Row)| {
        let found = row.subject();
        let key = (heading(row), row.short_file(), found.line, found.role, row.accepted.is_some());
        if found.line.is_some() { *firsts.entry(key).or_insert(at) } else { at }
    };
    rows.enumerate().map(first).collect()
}

/// Adds a table for each verdict but `same`, and gives the first row.
fn sections<'c, 'a>(document: &mut Document, comparison: &'c Comparison<'a>) -> Option<&'c Row<'a>> {
    let is_all = document.extent > Extent::Top;
    let changed = rows::changed(comparison, is_all);
    let mut copies = vec![usize::from(is_all); changed.len()];
    if !is_all {
        first_copies(changed.iter().copied()).into_iter().for_each(|first| copies[first] += 1);
    }
    let shown = changed.into_iter().zip(copies).filter(|&(_, copies)| copies > 0);
    let shown: Vec<_> = shown.take(document.extent.rows(TOP_ROWS)).collect();
    let cells = |&(row, copies): &(&Row, usize)| {
        let mut cells = cells(row);
        cells[4].text.extend((copies > 1).then(|| format!(" +{}", copies - 1)));
        cells
    };
    for section in shown.chunk_by(|a, b| heading(a.0) == heading(b.0)) {
        document.titled(heading(section[0].0)).table(Table::new(columns(), section.iter().map(cells)));
    }
    document.section().left_out(rows::changed(comparison, true).len() - shown.len());
    if shown.iter().any(|&(_, copies)| copies > 1) {
        document.line("+N stands for N more copies of that source loop, ranked lower.");
    }
    shown.first().map(|&(row, _)| row)
}

/// One table, in which the reader picks the verdicts.
fn every_loop(comparison: &Comparison, ids: &[String], details: Vec<Vec<Item>>) -> Table {
    let firsts = first_copies(comparison.rows.iter());
    let row = |(at, (row, details)): (usize, (&Row, Vec<Item>))| {
        let kind = heading(row).to_lowercase();
        TableRow {
            cells: [vec![Cell { tone: rows::tone(row.verdict), ..Cell::text(&kind) }], cells(row)].concat(),
            id: Some(ids[at].clone()),
            kind: Some(kind),
            copy_of: (firsts[at] != at).then(|| ids[firsts[at]].clone()),
            details,
        }
    };
    Table::new(
        [vec![Column::words("Verdict")], columns()].concat(),
        comparison.rows.iter().zip(details).enumerate().map(row),
    )
}
