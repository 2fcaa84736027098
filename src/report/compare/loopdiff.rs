//! Stated figures in the layout of TI's loopdiff, which scripts rely on, and then the reasons.

use super::headline::{caveats, incompleteness, notes};
use super::rows::{self, changed, eiis, label, remarks};
use crate::compare::{Comparison, Row, Verdict};
use crate::report::format::{self, printable};

const CHANGE_WIDTHS: [usize; 5] = [13, 13, 7, 6, 6];
const UNIQUE_WIDTHS: [usize; 3] = [7, 6, 6];

pub fn loopdiff(comparison: &Comparison) -> String {
    let summary = comparison.summary();
    let share = 100.0 * summary.same as f64 / summary.loops.max(1) as f64;
    let mut out = format!(
        "Found {} loops.\n{}, or {share:.1}%, have the same performance.\n",
        summary.loops, summary.same
    );
    let [old, new] = headings(comparison);
    let with = |verdict| comparison.rows.iter().filter(move |row| row.verdict == verdict);

    for (verdict, title) in [(Verdict::Degraded, "Degraded"), (Verdict::Improved, "Improved")] {
        let header = line(&CHANGE_WIDTHS, &[&old, &new, "Delta", "Line", "Impl", "File"]);
        out += &format!("\n\nLoops Which {title}\n\n{header}{}\n", "-".repeat(50));
        for row in with(verdict) {
            let [old, new] = eiis(row);
            let delta = row.eiis().map_or("NA".into(), |(old, new)| format::number(old - new));
            out += &line(&CHANGE_WIDTHS, &[&[old, new, delta][..], &position(row)].concat());
        }
    }
    for (verdict, version) in [(Verdict::OnlyOld, &old), (Verdict::OnlyNew, &new)] {
        let header = line(&UNIQUE_WIDTHS, &["EII", "Line", "Impl", "File"]);
        let title = format!("Summary of Software Pipelined Loops Unique to Version {}", printable(version));
        out += &format!("\n\n{title}\n\n{header}{}\n", "-".repeat(24));
        for row in with(verdict) {
            out += &line(&UNIQUE_WIDTHS, &[&[format::eii(Some(row.subject()))][..], &position(row)].concat());
        }
    }
    out + &reasons(comparison) + &closing(comparison)
}

/// The versions; if those are equal, the folders' names, or as much of their paths as differs.
fn headings(comparison: &Comparison) -> [String; 2] {
    let builds = [comparison.old, comparison.new];
    if let [Some(old), Some(new)] = builds.map(|build| &build.compiler)
        && old != new
    {
        return [old.clone(), new.clone()];
    }
    let paths = builds.map(|build| crate::loops::source::normalize(&build.name));
    let short = crate::loops::source::short_names(paths.iter().map(String::as_str));
    [0, 1].map(|side| match short[paths[side].as_str()] {
        "" => builds[side].name.clone(),
        name => name.into(),
    })
}

fn position(row: &Row) -> [String; 3] {
    let subject = row.subject();
    let line = subject.line.map_or("?".into(), |line| line.to_string());
    [line, subject.implementation.to_string(), row.short_file().unwrap_or("?").into()]
}

/// Pads each cell but the last to its width, with at least one blank after it.
fn line(widths: &[usize], cells: &[impl AsRef<str>]) -> String {
    let mut line = String::new();
    for (index, cell) in cells.iter().map(|cell| printable(cell.as_ref())).enumerate() {
        line += &match widths.get(index) {
            Some(width) => format!("{cell:<0$} ", width - 1),
            None => format!("{cell}\n"),
        };
    }
    line
}

fn reasons(comparison: &Comparison) -> String {
    let mut rows = changed(comparison, true);
    rows.retain(|row| row.pair().is_some());
    rows.extend(comparison.rows.iter().filter(|row| row.verdict == Verdict::Same && row.doubt.is_some()));
    let mut out = String::new();
    for row in rows {
        let ([old, new], subject) = (eiis(row), row.subject());
        let (label, verdict) = (label(row), rows::verdict(row.verdict));
        let title = format!(
            "{label} in {}, impl {}: {verdict}, {old} to {new}",
            subject.function, subject.implementation
        );
        out += &format!("\n{}\n", printable(&title));
        out.extend(remarks(row).iter().map(|remark| format!("  - {}\n", printable(remark))));
    }
    if out.is_empty() { out } else { format!("\n\nWhy Loops Changed\n{out}") }
}

/// This layout has no headline to put the caveats in.
fn closing(comparison: &Comparison) -> String {
    let notes = notes(comparison).into_iter().chain(caveats(comparison)).map(|note| format!("Note: {note}"));
    let lines: String =
        notes.chain(incompleteness(comparison)).map(|line| format!("{}\n", printable(&line))).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
