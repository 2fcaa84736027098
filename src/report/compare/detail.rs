//! One source loop at length: its source, its reasons, and both bodies side by side.

use super::{eiis, incompleteness, label, ratio, remarks, verdict};
use crate::compare::{Comparison, Row};
use crate::loops::{BodyLine, Loop};
use crate::report::format::{self, number};
use crate::report::source::Sources;
use crate::report::table::{Align, Table, printable};

/// Shows every row, so the comparison should have been narrowed to one loop.
pub fn detail(comparison: &Comparison) -> String {
    let [old, new] = [comparison.old, comparison.new].map(format::title);
    let basis = format::basis(comparison.new);
    let mut out =
        format!("old: {}\nnew: {}\nCycles are {}.\n", printable(&old), printable(&new), printable(&basis));
    let mut rows: Vec<&Row> = comparison.rows.iter().collect();
    rows.sort_by_key(|row| (row.short_file(), row.subject().line, row.subject().role));
    for of_line in
        rows.chunk_by(|a, b| (a.short_file(), a.subject().line) == (b.short_file(), b.subject().line))
    {
        out += &source(of_line[0]);
        out.extend(of_line.iter().map(|row| machine_loop(row)));
    }
    out += "\n* marks what sets II; ~ marks code off the path that II is for.\n";
    out.extend(incompleteness(comparison).map(|text| format!("{}\n", printable(&text))));
    out
}

fn source(row: &Row) -> String {
    let found = row.subject();
    let Some(excerpt) = Sources::default().excerpt(row) else {
        return format!("\nThe source is not at {}.\n", printable(&found.source_path().unwrap_or_default()));
    };
    let mut out = format!("\n{}\n", printable(&excerpt.path));
    for (number, text) in (excerpt.first..).zip(&excerpt.lines) {
        let mark = if u32::try_from(number).ok() == found.line { '>' } else { ' ' };
        out += format!("{mark} {number:>5}  {}", printable(text)).trim_end();
        out += "\n";
    }
    out
}

fn machine_loop(row: &Row) -> String {
    let [old, new] = eiis(row);
    let mut title = format!("{} in {}: {}", label(row), row.subject().function, verdict(row.verdict));
    if row.pair().is_some() {
        title += &format!(", EII {old} to {new}");
    }
    title.extend(Some(ratio(row)).filter(|ratio| ratio != "-").map(|ratio| format!(" ({ratio})")));
    let mut out = format!("\n{}\n", printable(&title));
    out.extend(remarks(row).iter().map(|remark| format!("  - {}\n", printable(remark))));

    let sides = [&row.old, &row.new].map(|side| side.as_deref());
    let mut table = Table::new(&[("  Old", Align::Left), ("|", Align::Left), ("  New", Align::Left)]);
    for [left, right] in [sides.map(figures), sides.map(body)] {
        for index in 0..left.len().max(right.len()) {
            table.row([
                left.get(index).map_or("", String::as_str),
                "|",
                right.get(index).map_or("", String::as_str),
            ]);
        }
    }
    format!("{out}\n{table}")
}

fn figures(found: Option<&Loop>) -> Vec<String> {
    let Some(found) = found else { return vec!["  no such loop".into()] };
    let mut lines: Vec<_> = super::figures(found).iter().map(|line| format!("  {line}")).collect();
    for (index, bound) in found.bounds.iter().enumerate() {
        lines.push(format!(
            "{} {:>6}  {}",
            if index == 0 { '*' } else { ' ' },
            number(bound.cycles),
            bound.name
        ));
    }
    lines
}

fn body(found: Option<&Loop>) -> Vec<String> {
    const WIDEST: usize = 80;
    let line = |line: &BodyLine| format::shortened(&super::body_line(line), WIDEST);
    let lines = match found {
        Some(found) if found.body.is_empty() => vec!["  (a saved build keeps no code)".into()],
        _ => found.iter().flat_map(|found| &found.body).map(line).collect(),
    };
    [vec![String::new()], lines].concat()
}
