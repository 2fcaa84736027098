//! The report of `bench`. Every format shows the same sentences and tables.

mod figures;
mod markdown;
mod page;
pub(super) mod sentences;
mod tables;

use std::fmt::Write;

use anyhow::Result;

pub use markdown::markdown;
pub use page::html;

use super::table::{Table, printable};
use crate::bench::Outcome;

/// The functions, and the loops, that are shown unless all are asked for.
pub const TOP_ROWS: usize = 10;

pub fn text(outcome: &Outcome, most_rows: usize) -> Result<String> {
    let mut out = sentences::answer(outcome) + "\n";
    if let Some(advice) = &outcome.advice {
        writeln!(out, "{advice}")?;
    }
    let [old, new] = outcome.sides.each().map(|side| printable(&side.name));
    writeln!(out, "\nold: {old}\nnew: {new}")?;
    for sheet in tables::all(outcome, most_rows) {
        let mut table = Table::new(&sheet.headings());
        sheet.rows.iter().for_each(|row| table.row(row));
        write!(out, "\n{table}")?;
        if sheet.more > 0 {
            writeln!(out, "... and {} more; --all shows them.", sheet.more)?;
        }
    }
    for paragraph in sentences::placement(outcome) {
        writeln!(out)?;
        for sentence in &paragraph {
            writeln!(out, "{}", printable(sentence))?;
        }
    }
    for command in &outcome.proofs {
        writeln!(out, "  {}", printable(command))?;
    }
    writeln!(out)?;
    for note in &outcome.notes {
        writeln!(out, "{}", printable(note))?;
    }
    writeln!(out, "{}", sentences::method(outcome))?;
    Ok(out)
}
