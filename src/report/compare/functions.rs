//! The functions whose code outside loops may have got slower, as the rows of a table.

use crate::compare::{Comparison, FunctionChange, Verdict};
use crate::loops::source::file_name;
use crate::report::document::{Cell, Column, Document};
use crate::report::format::{number, times};

const TOP_ROWS: usize = 5;

pub fn add(document: &mut Document, comparison: &Comparison) {
    let cells = |change: &&FunctionChange| {
        let [old, new] = [change.old_cycles, change.new_cycles].map(|cycles| Cell::optional(cycles, number));
        let ratio = Cell::optional(change.ratio.filter(|_| !change.is_unjudged()), times);
        let source = change
            .file
            .as_deref()
            .zip(change.line)
            .map_or("-".into(), |(file, line)| format!("{}:{line}", file_name(file)));
        let reason = change.causes.first().map(|cause| cause.brief()).unwrap_or_default();
        vec![
            old,
            new,
            ratio,
            Cell::text(source),
            Cell::function(&change.function, 36),
            Cell::short(&reason, 160),
        ]
    };
    let changes =
        comparison.own_functions().filter(|each| each.verdict == Verdict::Degraded || each.is_unjudged());
    let figures = ["Old", "New", "Ratio"].map(Column::figures);
    let columns =
        [figures, [Column::names("Source"), Column::names("Function"), Column::words("Reason")]].concat();
    let rows: Vec<_> = changes.collect();
    document.ranking(("Code outside loops, in cycles a call", TOP_ROWS), columns, rows.iter().map(cells));
}
