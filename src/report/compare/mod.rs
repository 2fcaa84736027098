//! A comparison in each format, and the wording that they share.
//!
//! Functions that take several comparisons get one for each CPU model, of the same two builds.

mod annotated;
mod data;
mod detail;
mod functions;
mod headline;
mod loopdiff;
mod markdown;
mod page;
mod sarif;
mod text;
mod weighed;

use std::collections::HashMap;

use super::format::{self, counted};
use crate::compare::{Comparison, Row, Verdict, option_changes};
use crate::loops::{Basis, Loop, Role};
pub use data::{csv, json};
pub use detail::detail;
use headline::method;
pub use headline::{caveats, headline};
pub use markdown::markdown;
pub use page::html;
pub use sarif::sarif;
pub use text::{View, text_for_each_cpu};
pub use weighed::difference;

/// Advice and limits, each once.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let (old, new) = (comparison.old, comparison.new);
    let mut notes = Vec::new();
    // Stated figures give the options of each loop's own file, among its causes.
    if new.basis == Basis::Estimated && !old.options.is_empty() && !new.options.is_empty() {
        let changes = option_changes(&old.options, &new.options);
        notes.extend((!changes.is_empty()).then(|| format!("options differ: {}", changes.join("; "))));
    }
    notes.extend(comparison.notes.iter().cloned());
    for (side, build, other) in [("old", old, new), ("new", new, old)] {
        for note in &build.notes {
            let note =
                if other.notes.contains(note) { note.clone() } else { format!("{side} build: {note}") };
            notes.extend((!notes.contains(&note)).then_some(note));
        }
    }
    notes
}

/// Says that input was lost, if it was.
pub fn incompleteness(comparison: &Comparison) -> Option<String> {
    let mut warnings = comparison.old.warnings.iter().chain(&comparison.new.warnings);
    let first = warnings.next()?.lines().next()?;
    let more = match warnings.count() {
        0 => String::new(),
        count => format!(" (and {})", counted(count, "more warning")),
    };
    Some(format!("This comparison is incomplete: {first}{more}"))
}

pub fn place(row: &Row) -> String {
    format::place(row.short_file(), row.subject())
}

/// The place, with the role of a loop that is not the main one.
fn label(row: &Row) -> String {
    match row.subject().role {
        Role::Main => place(row),
        role => format!("{} ({})", place(row), role.word()),
    }
}

fn eiis(row: &Row) -> [String; 2] {
    [&row.old, &row.new].map(|side| format::eii(side.as_deref()))
}

fn ratio(row: &Row) -> String {
    let is_bounded = |ratio: f64| (0.005..f64::INFINITY).contains(&ratio);
    match row.ratio_range.filter(|_| row.weight.is_none()) {
        Some((low, high)) if is_bounded(low) && is_bounded(high) => format!("{low:.2}–{high:.2}×"),
        Some((low, _)) if is_bounded(low) => format!("≥{low:.2}×"),
        Some((_, high)) if is_bounded(high) => format!("≤{high:.2}×"),
        Some(_) => "-".into(),
        None => row.ratio().map_or("-".into(), |ratio| format!("{ratio:.2}×")),
    }
}

/// The function that the loop's author wrote it in and, if that was inlined, the call that brought it here.
fn function(row: &Row, widest: usize) -> String {
    let found = row.subject();
    let own = format::shortened(found.owner(), widest);
    let Some((call, outer)) = found.inlined.split_last() else { return own };
    let caller = outer.last().map_or(&found.function, |call| &call.callee);
    format!("{own} ← {}:{}", format::shortened(crate::binary::base_name(caller), widest / 2), call.line)
}

/// A loop's cost, and what qualifies it.
fn figures(found: &Loop) -> Vec<String> {
    let unroll = found.unroll.map_or("?".into(), |unroll| unroll.to_string());
    let [ii, eii] = [found.ii, found.eii].map(|cycles| format::cost(found, cycles));
    let mut lines = vec![format!("II {ii}, unroll {unroll}, EII {eii}")];
    let range = found.ii_range.map(|(low, high)| [low, high].map(format::number));
    lines.extend(range.map(|[low, high]| format!("II is {low} to {high} over its paths")));
    lines.extend(found.left_out.iter().map(|what| format!("leaves out {}", format::shortened(what, 60))));
    lines
}

/// The first cause, after any warning that the row should not be taken at face value.
fn reason(row: &Row) -> String {
    // A dependency chain can run to pages, and a loop's own view has all of it.
    const WIDEST: usize = 200;
    let cause = match row.reason().split_once("; it ").filter(|_| row.reason().chars().count() > WIDEST) {
        Some((change, _)) => change.to_string(),
        None => row.reason().to_string(),
    };
    let accepted = row.accepted.as_ref().map(|_| "[accepted]");
    let doubt = row.doubt.map(|_| "[uncertain pairing]");
    accepted.into_iter().chain(doubt).chain([cause.as_str()]).collect::<Vec<_>>().join(" ")
}

/// All that there is to say about a row's change.
fn remarks(row: &Row) -> Vec<String> {
    let mut remarks: Vec<_> = row.causes.iter().map(|cause| cause.text.clone()).collect();
    if let Some((old, new)) = row.pair() {
        if let Some(line) = old.line.filter(|_| old.line != new.line) {
            remarks.push(format!("it was at line {line} in the old build"));
        }
        if old.function != new.function {
            remarks.push(format!("it was in {} in the old build", old.function));
        }
    }
    remarks.extend(weighed::remarks(row));
    remarks.extend(row.doubt.map(|doubt| format!("uncertain pairing: {doubt}")));
    remarks.extend(row.accepted.as_ref().map(|why| format!("accepted: {why}")));
    remarks
}

fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Degraded => "degraded",
        Verdict::Improved => "improved",
        Verdict::Same => "same",
        Verdict::OnlyOld => "only_old",
        Verdict::OnlyNew => "only_new",
        Verdict::Unknown => "unknown",
    }
}

fn heading(row: &Row) -> &'static str {
    match row.verdict {
        _ if row.only_moved() => "Only moved",
        Verdict::Degraded => "Degraded",
        Verdict::Improved => "Improved",
        Verdict::Same => "Same",
        Verdict::OnlyOld => "Only in the old build",
        Verdict::OnlyNew => "Only in the new build",
        Verdict::Unknown => "Not judged",
    }
}

/// The rows that are not `same`, by section, each in rank order. Only `all` has those that are set aside.
fn changed<'c, 'a>(comparison: &'c Comparison<'a>, all: bool) -> Vec<&'c Row<'a>> {
    let is_shown = |row: &&Row| row.verdict != Verdict::Same && (all || !comparison.is_aside(row));
    let mut rows: Vec<_> = comparison.rows.iter().filter(is_shown).collect();
    rows.sort_by_key(|row| (row.only_moved(), (!row.only_moved()).then_some(row.verdict)));
    rows
}

/// A row, and how many more copies of its source loop it stands for.
struct Folded<'c, 'a> {
    row: &'c Row<'a>,
    others: usize,
}

impl Folded<'_, '_> {
    /// What follows the function's name.
    fn suffix(&self) -> String {
        if self.others == 0 { String::new() } else { format!(" +{}", self.others) }
    }
}

const FOLDING_KEY: &str = "+N stands for N more copies of that source loop, ranked lower.";

/// Lets the first copy of a source loop stand for those with the same verdict, since one loop that is
/// inlined in a hundred places would otherwise fill the report.
fn fold<'c, 'a>(rows: Vec<&'c Row<'a>>) -> Vec<Folded<'c, 'a>> {
    let mut positions = HashMap::new();
    let mut folded: Vec<Folded> = Vec::new();
    for row in rows {
        let Loop { line, role, .. } = *row.subject();
        let key = (heading(row), row.short_file(), line, role, row.accepted.is_some());
        let position = *positions.entry(key).or_insert(folded.len());
        match folded.get_mut(position).filter(|_| line.is_some()) {
            Some(first) => first.others += 1,
            None => folded.push(Folded { row, others: 0 }),
        }
    }
    folded
}

/// Finds the same pair of loops under each CPU model.
struct ByCpu<'c, 'a>(Vec<(&'c str, HashMap<LoopIndices, &'c Row<'a>>)>);

type LoopIndices = [Option<usize>; 2];

impl<'c, 'a> ByCpu<'c, 'a> {
    /// Empty for a single model.
    fn new(comparisons: &'c [Comparison<'a>]) -> Self {
        let index = |comparison: &'c Comparison<'a>| {
            let rows = comparison.rows.iter().map(|row| (Self::key(row), row)).collect();
            (comparison.new.cpu.as_deref().unwrap_or_default(), rows)
        };
        ByCpu(comparisons.iter().filter(|_| comparisons.len() > 1).map(index).collect())
    }

    fn key(row: &Row) -> LoopIndices {
        [&row.old, &row.new].map(|side| side.as_ref().map(|found| found.index))
    }

    fn of(&self, row: &Row) -> impl Iterator<Item = (&'c str, Option<&'c Row<'a>>)> {
        let key = Self::key(row);
        self.0.iter().map(move |(cpu, rows)| (*cpu, rows.get(&key).copied()))
    }
}
