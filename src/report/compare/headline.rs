//! The answer in a few sentences, with all that the comparison could not judge.

use super::rows::{eiis, place};
use super::weighed;
use crate::compare::{Comparison, Row, Verdict, option_changes};
use crate::loops::Basis;
use crate::report::document::Link;
use crate::report::format::{self, counted};

/// With a link to the loop that it names, by `ids`, which has one for each row or none.
pub fn headline(comparison: &Comparison, ids: &[String]) -> (String, Option<Link>) {
    if let Some(run) = &comparison.run {
        return weighed::headline(comparison, run, ids);
    }
    let rows = || comparison.own_rows().filter(|row| !row.only_moved());
    let count = |verdict| rows().filter(|row| row.verdict == verdict).count();
    let (slower, faster) = (count(Verdict::Degraded), count(Verdict::Improved));
    let open = rows().filter(|row| is_open(row, comparison)).count();
    let all = comparison.own_rows().count();
    let loops = counted(all, "loop");
    let is_unseen =
        comparison.own_functions().any(|each| each.is_unjudged() || each.verdict == Verdict::Degraded)
            || comparison.old.ignored.is_some()
            || comparison.new.ignored.is_some();
    let and_faster = if faster > 0 { format!(", and {faster} got faster") } else { String::new() };
    let by_code = if rows().count() < all { " through a change of code" } else { "" };
    let mut sentences = vec![match (slower, faster) {
        _ if all == 0 => "There are no loops to compare".into(),
        (0, _) if open > 0 => format!("{open} of {loops} changed and could not be judged{and_faster}"),
        (0, _) if is_unseen => {
            format!("{} of {loops} {} no slower", all - faster, if all - faster == 1 { "is" } else { "are" })
                + &and_faster
        }
        (0, 0) => format!("None of {loops} got slower or faster{by_code}"),
        (0, _) => format!("None of {loops} got slower{by_code}{and_faster}"),
        (_, 0) => format!("{slower} of {loops} got slower"),
        _ => format!("{slower} of {loops} got slower and {faster} faster"),
    }];
    let mut link = None;
    if let Some(worst) = rows().find(|row| row.verdict == Verdict::Degraded) {
        let id = comparison.rows.iter().zip(ids).find(|(row, _)| std::ptr::eq(*row, worst));
        link = id.map(|(_, id)| Link { words: place(worst), id: id.clone() });
        let lead = if slower == 1 { ":" } else { "; the worst is" };
        let [old, new] = eiis(worst);
        let unit = if worst.subject().eii.is_some() { " cycles an iteration" } else { "" };
        sentences[0] += &match worst.pair() {
            Some(_) => format!("{lead} {}, from {old} to {new}{unit}", place(worst)),
            None => format!("{lead} {}", place(worst)),
        };
        sentences.extend((open > 0).then(|| format!("{open} more changed and could not be judged")));
    }
    sentences.extend(caveats(comparison).iter().map(|caveat| format::capitalized(caveat)));
    (sentences.join(". ") + ".", link)
}

fn is_open(row: &Row, comparison: &Comparison) -> bool {
    row.verdict != Verdict::Degraded && row.may_be_slower_than(comparison.threshold)
}

/// What may have got slower outside the loops that the gate judges.
pub fn caveats(comparison: &Comparison) -> Vec<String> {
    let functions = |count| format!("outside loops, {}", counted(count, "function"));
    let dearer = comparison.own_functions().filter(|each| each.verdict == Verdict::Degraded).count();
    let open = comparison.own_functions().filter(|each| each.is_unjudged()).count();
    let in_library = |row: &&Row| comparison.is_aside(row) && !row.is_covered && !row.only_moved();
    let library =
        comparison.rows.iter().filter(in_library).filter(|row| row.verdict == Verdict::Degraded).count();
    let denormals =
        [comparison.old, comparison.new].map(|build| build.flushes_denormals) == [Some(true), Some(false)];
    let caveats = [
        (dearer > 0).then(|| format!("{} got dearer", functions(dearer))),
        (open > 0).then(|| format!("{} came, went or changed, and could not be judged", functions(open))),
        (library > 0).then(|| format!("{} of the standard library got slower (--library-loops counts them)", counted(library, "loop"))),
        denormals.then(|| "the start-up code that flushes denormals to zero is gone, so arithmetic on tiny values is slower".into()),
        comparison.new.ignored.clone().or(comparison.old.ignored.clone()),
    ];
    caveats.into_iter().flatten().collect()
}

/// What the figures are, and how many loops the headline leaves unmentioned.
pub fn method(comparison: &Comparison) -> String {
    if let Some(run) = &comparison.run {
        return weighed::method(comparison, run);
    }
    let own = |is_counted: &dyn Fn(&Row) -> bool| comparison.own_rows().filter(|row| is_counted(row)).count();
    let aside = |is_covered| {
        comparison
            .rows
            .iter()
            .filter(|row| comparison.is_aside(row) && row.subject().is_library() != is_covered)
            .count()
    };
    let has_verdict =
        |row: &Row| matches!(row.verdict, Verdict::Degraded | Verdict::Improved | Verdict::Same);
    let rest = [
        (own(&|row| row.verdict == Verdict::Same), "the same"),
        (own(&|row| row.verdict != Verdict::Same && row.only_moved()), "only moved"),
        (own(&|row| !has_verdict(row) && !is_open(row, comparison)), "the same or faster"),
        (aside(true), "spoken for by their nest or main version"),
        (aside(false), "in the standard library"),
    ];
    let rest: Vec<_> =
        rest.iter().filter(|part| part.0 > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let mut text = if rest.is_empty() { String::new() } else { format!("Others: {}. ", rest.join(", ")) };
    text += &format!("Figures are cycles a source iteration (EII), {}", format::basis(comparison.new));
    if comparison.threshold > 0.0 {
        text += &format!("; a change under {} counts as none", format::percent(comparison.threshold));
    }
    text + "."
}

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
