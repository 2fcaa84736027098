//! The same pair of loops under each CPU model.

use std::collections::HashMap;

use super::rows::{self, label};
use crate::compare::{Comparison, Row, Verdict};
use crate::report::document::{Cell, Column, Document};
use crate::report::format::counted;

pub struct ByCpu<'c, 'a>(Vec<(&'c str, HashMap<LoopIndices, &'c Row<'a>>)>);

type LoopIndices = [Option<usize>; 2];

impl<'c, 'a> ByCpu<'c, 'a> {
    /// Empty for a single model.
    pub fn new(comparisons: &'c [Comparison<'a>]) -> Self {
        let index = |comparison: &'c Comparison<'a>| {
            let rows = comparison.rows.iter().map(|row| (Self::key(row), row)).collect();
            (comparison.new.cpu.as_deref().unwrap_or_default(), rows)
        };
        ByCpu(comparisons.iter().filter(|_| comparisons.len() > 1).map(index).collect())
    }

    fn key(row: &Row) -> LoopIndices {
        [&row.old, &row.new].map(|side| side.as_ref().map(|found| found.index))
    }

    pub fn of(&self, row: &Row) -> impl Iterator<Item = (&'c str, Option<&'c Row<'a>>)> {
        let key = Self::key(row);
        self.0.iter().map(move |(cpu, rows)| (*cpu, rows.get(&key).copied()))
    }
}

/// Adds the loops whose verdict depends on the CPU.
pub fn disagreements(document: &mut Document, comparisons: &[Comparison], top: usize) {
    let by_cpu = ByCpu::new(comparisons);
    let verdict = |row: Option<&Row>| row.map_or(Verdict::Unknown, |row| row.verdict);
    let differs = |row: &&Row| by_cpu.of(row).any(|(_, other)| verdict(other) != row.verdict);
    let differing: Vec<_> = comparisons[0].rows.iter().filter(differs).collect();
    if differing.is_empty() {
        document.section().line("Every loop has the same verdict on all these CPUs.");
    }
    let describe = |(_, row): (_, Option<&Row>)| {
        let text = format!("{} {}", rows::verdict(verdict(row)), row.map(rows::ratio).unwrap_or_default());
        Cell { tone: rows::tone(verdict(row)), ..Cell::text(text) }
    };
    let cells = |row: &&Row| -> Vec<Cell> {
        by_cpu.of(row).map(describe).chain([Cell::text(label(row)), rows::function_cell(row)]).collect()
    };
    let cpus = by_cpu.0.iter().map(|(cpu, _)| Column::words(*cpu));
    let columns: Vec<_> = cpus.chain(["Loop", "Function"].map(Column::names)).collect();
    let title = format!("The verdict depends on the CPU for {}", counted(differing.len(), "loop"));
    document.ranking((&title, top), columns, differing.iter().map(cells));
}
