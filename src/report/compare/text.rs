//! The comparison for a terminal.

use super::{
    ByCpu, FOLDING_KEY, Folded, changed, difference, eiis, fold, functions, heading, headline,
    incompleteness, label, loopdiff, method, notes, weighed,
};
use crate::compare::{Comparison, Row, Verdict};
use crate::loops::Basis;
use crate::report::format;
use crate::report::table::{Align, Table, printable};

const TOP_ROWS: usize = 20;
const TOP_FUNCTIONS: usize = 5;
const WIDEST_FUNCTION: usize = 36;

#[derive(Clone, Copy, Default)]
pub struct View {
    /// Show every changed loop, not only the top rows.
    pub all: bool,
    /// The report goes to a terminal that shows bold and dim text.
    pub is_styled: bool,
}

impl View {
    pub(super) fn bold(&self, text: &str) -> String {
        self.styled(1, text)
    }

    pub(super) fn dim(&self, text: &str) -> String {
        self.styled(2, text)
    }

    fn styled(&self, style: u8, text: &str) -> String {
        if self.is_styled { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }

    fn most_rows(&self) -> usize {
        if self.all { usize::MAX } else { TOP_ROWS }
    }
}

fn text(comparison: &Comparison, view: &View) -> String {
    let report = match comparison.new.basis {
        Basis::Stated => loopdiff::tables(comparison),
        Basis::Estimated => sides(comparison) + &changes(comparison, view),
    };
    report + &closing(comparison)
}

pub fn text_for_each_cpu(comparisons: &[Comparison], view: &View) -> String {
    let first = &comparisons[0];
    if comparisons.len() == 1 {
        return text(first, view);
    }
    let mut out = sides(first);
    for comparison in comparisons {
        let cpu = printable(comparison.new.cpu.as_deref().unwrap_or_default());
        out += &format!("\n== {cpu} ==\n{}", changes(comparison, view));
    }
    out + &disagreements(comparisons, view) + &closing(first)
}

fn sides(comparison: &Comparison) -> String {
    let [old, new] = [comparison.old, comparison.new].map(format::title);
    let difference =
        difference(comparison).map(|text| format!("{}\n\n", printable(&text))).unwrap_or_default();
    format!("{difference}old: {}\nnew: {}\n", printable(&old), printable(&new))
}

fn changes(comparison: &Comparison, view: &View) -> String {
    let mut out = format!("\n{}\n{}\n", printable(&headline(comparison)), printable(&method(comparison)));
    if let Some(run) = &comparison.run {
        let mut table = Table::new(&weighed::COLUMNS);
        weighed::rows(comparison, run, view.most_rows()).into_iter().for_each(|row| table.row(row));
        return format!("{out}\n{table}{}", hint(weighed::largest_change(comparison)));
    }
    let rows = changed(comparison, view.all);
    let count = changed(comparison, true).len();
    let mut shown =
        if view.all { rows.into_iter().map(|row| Folded { row, others: 0 }).collect() } else { fold(rows) };
    shown.truncate(view.most_rows());
    for section in shown.chunk_by(|a, b| heading(a.row) == heading(b.row)) {
        out += &format!("\n{}\n{}", heading(section[0].row), table(section));
    }
    let functions = functions::rows(comparison);
    let shown_functions = functions.len().min(if view.all { usize::MAX } else { TOP_FUNCTIONS });
    let more = count + functions.len() - shown.len() - shown_functions;
    if shown_functions > 0 {
        let mut table = Table::new(&functions::COLUMNS);
        functions.into_iter().take(shown_functions).for_each(|row| table.row(row));
        out += &format!("\n{}\n{table}", functions::TITLE);
    }
    if more > 0 {
        out += &format!("\n… and {more} more; --all lists them.\n");
    }
    if shown.iter().any(|each| each.others > 0) {
        out += &format!("{FOLDING_KEY}\n");
    }
    out + &hint(shown.first().map(|each| each.row))
}

fn hint(row: Option<&Row>) -> String {
    let place = row.filter(|row| row.subject().line.is_some()).map(super::place);
    place
        .map(|place| format!("\nTo see a loop's code, add --loop {}\n", printable(&place)))
        .unwrap_or_default()
}

fn table(rows: &[Folded]) -> Table {
    let columns = [
        ("Old", Align::Right),
        ("New", Align::Right),
        ("Ratio", Align::Right),
        ("Loop", Align::Left),
        ("Function", Align::Left),
        ("Reason", Align::Left),
    ];
    let mut table = Table::new(&columns);
    for folded @ Folded { row, .. } in rows {
        let [old, new] = eiis(row);
        let function = super::function(row, WIDEST_FUNCTION) + &folded.suffix();
        table.row([old, new, super::ratio(row), label(row), function, super::reason(row)]);
    }
    table
}

/// The loops whose verdict depends on the CPU.
fn disagreements(comparisons: &[Comparison], view: &View) -> String {
    let by_cpu = ByCpu::new(comparisons);
    let verdict = |row: Option<&Row>| row.map_or(Verdict::Unknown, |row| row.verdict);
    let differs = |row: &&Row| by_cpu.of(row).any(|(_, other)| verdict(other) != row.verdict);
    let rows: Vec<_> = comparisons[0].rows.iter().filter(differs).collect();
    if rows.is_empty() {
        return "\nEvery loop has the same verdict on all these CPUs.\n".into();
    }
    let cpus = by_cpu.0.iter().map(|(cpu, _)| *cpu);
    let columns: Vec<_> = cpus.chain(["Loop", "Function"]).map(|name| (name, Align::Left)).collect();
    let mut table = Table::new(&columns);
    for row in rows.iter().take(view.most_rows()) {
        let describe = |(_, row): (_, Option<&Row>)| {
            format!("{} {}", super::verdict(verdict(row)), row.map(super::ratio).unwrap_or_default())
        };
        let function = super::function(row, WIDEST_FUNCTION);
        table.row(by_cpu.of(row).map(describe).chain([label(row), function]));
    }
    format!("\nThe verdict depends on the CPU for {}\n{table}", format::counted(rows.len(), "loop"))
}

fn closing(comparison: &Comparison) -> String {
    let notes = notes(comparison).into_iter().map(|note| format!("Note: {note}"));
    // loopdiff's layout has no headline to say it in.
    let caveats = super::caveats(comparison).into_iter().filter(|_| comparison.new.basis == Basis::Stated);
    let lines: String = notes
        .chain(caveats.map(|caveat| format!("Note: {caveat}")))
        .chain(incompleteness(comparison))
        .map(|line| format!("{}\n", printable(&line)))
        .collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
