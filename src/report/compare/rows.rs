//! A row of a comparison in words and cells.

use crate::compare::weight::Version;
use crate::compare::{Cause, Comparison, Row, Verdict};
use crate::loops::{Loop, Role, Status};
use crate::report::document::{Cell, Ids, Tone};
use crate::report::format::{self, grouped};

const WIDEST_FUNCTION: usize = 36;

pub fn place(row: &Row) -> String {
    format::place(row.short_file(), row.subject())
}

/// The place, with the role of a loop that is not the main one.
pub fn label(row: &Row) -> String {
    match row.subject().role {
        Role::Main => place(row),
        role => format!("{} ({})", place(row), role.word()),
    }
}

pub fn eiis(row: &Row) -> [String; 2] {
    [&row.old, &row.new].map(|side| format::eii(side.as_deref()))
}

pub fn ratio(row: &Row) -> String {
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
pub fn function(row: &Row, widest: usize) -> String {
    let found = row.subject();
    let own = format::short_name(found.owner(), widest);
    let Some((call, outer)) = found.inlined.split_last() else { return own };
    let caller = outer.last().map_or(&found.function, |call| &call.callee);
    format!("{own} ← {}:{}", format::shortened(crate::binary::base_name(caller), widest / 2), call.line)
}

/// The first cause, after any warning that the row should not be taken at face value.
pub fn reason(row: &Row) -> String {
    let cause = row.reason();
    let accepted = row.accepted.as_ref().map(|_| "[accepted]");
    let doubt = row.doubt.map(|_| "[uncertain pairing]");
    accepted.into_iter().chain(doubt).chain([cause.as_str()]).collect::<Vec<_>>().join(" ")
}

/// All that there is to say about a row's change.
pub fn remarks(row: &Row) -> Vec<String> {
    // Figures from the code and from a run can point different ways, so each says which it is.
    let say = |cause: &Cause| match (row.weight.is_some() && row.ran(), cause.is_counted()) {
        (false, _) => cause.to_string(),
        (true, false) => format!("in the code: {cause}"),
        (true, true) => format!("in the run: {cause}"),
    };
    let mut remarks: Vec<_> = row.causes.iter().map(say).collect();
    if let Some((old, new)) = row.pair() {
        if let Some(line) = old.line.filter(|_| old.line != new.line) {
            remarks.push(format!("it was at line {line} in the old build"));
        }
        if old.function != new.function {
            remarks.push(format!("it was in {} in the old build", old.function));
        }
    }
    remarks.extend(versions(row));
    remarks.extend(row.doubt.map(|doubt| format!("uncertain pairing: {doubt}")));
    remarks.extend(row.accepted.as_ref().map(|why| format!("accepted: {why}")));
    remarks
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Degraded => "degraded",
        Verdict::Improved => "improved",
        Verdict::Same => "same",
        Verdict::OnlyOld => "only_old",
        Verdict::OnlyNew => "only_new",
        Verdict::Unknown => "unknown",
    }
}

pub fn heading(row: &Row) -> &'static str {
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
pub fn changed<'c, 'a>(comparison: &'c Comparison<'a>, all: bool) -> Vec<&'c Row<'a>> {
    let is_shown = |row: &&Row| row.verdict != Verdict::Same && (all || !comparison.is_aside(row));
    let mut rows: Vec<_> = comparison.rows.iter().filter(is_shown).collect();
    rows.sort_by_key(|row| (row.only_moved(), (!row.only_moved()).then_some(row.verdict)));
    rows
}

/// How much each of a loop's machine loops ran.
fn versions(row: &Row) -> Vec<String> {
    let Some(weight) = &row.weight else { return Vec::new() };
    if !weight.ran {
        return vec!["it never ran".into()];
    }
    let describe = |versions: &Vec<Version>| {
        let each = versions.iter().map(|version| {
            let [trips, entries] = [version.trips, version.entries].map(grouped);
            format!("{}, {trips} trips in {entries} entries", version.role.word())
        });
        versions.iter().any(|version| version.trips > 0).then(|| each.collect::<Vec<_>>().join("; "))
    };
    match [&weight.versions.old, &weight.versions.new].map(describe) {
        // A dispatch has no one header whose trips would count its work.
        _ if !weight.handlers.is_empty() => Vec::new(),
        [Some(old), Some(new)] if old == new => vec![format!("both runs: {old}")],
        sides => ["old", "new"]
            .iter()
            .zip(sides)
            .filter_map(|(side, text)| Some(format!("{side} run: {}", text?)))
            .collect(),
    }
}

pub fn function_cell(row: &Row) -> Cell {
    Cell::text(function(row, WIDEST_FUNCTION)).standing_for(function(row, 200))
}

pub fn ratio_cell(row: &Row) -> Cell {
    let of_costs = || row.pair().and_then(|(old, new)| Some(cost(new)? / cost(old)?));
    // A row without a verdict must not sort among those that have one.
    let is_judged = row.weight.is_some() || row.verdict != Verdict::Unknown;
    Cell::figure(ratio(row), row.ratio().or_else(of_costs).filter(|ratio| is_judged && !ratio.is_nan()))
}

/// The EII to plot and sort by. A loop that is not pipelined costs more than any that is.
pub fn cost(found: &Loop) -> Option<f64> {
    found.eii.or(matches!(found.status, Status::Disqualified | Status::Failed).then_some(f64::INFINITY))
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Degraded => Tone::Worse,
        Verdict::Improved => Tone::Better,
        _ => Tone::Neutral,
    }
}

/// What a page calls each of the comparison's rows.
pub fn ids(comparison: &Comparison) -> Vec<String> {
    let mut ids = Ids::default();
    comparison
        .rows
        .iter()
        .map(|row| ids.of(&format!("loop-{}-{}", place(row), row.subject().implementation)))
        .collect()
}
