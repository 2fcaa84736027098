//! A pair of loops side by side, under the source lines that they come from.
//!
//! Compilers order instructions as they like, so two listings in address order seldom line up. Grouped by
//! source line they do, and what is left to differ is what matters.

mod align;
mod fold;
mod groups;

use super::document::{Bar, CodeLine, Document, Heading, Item, Quoted, SideBySide};
use super::format::{self, compact, counted, number, shortened};
use crate::loops::{Loop, Role};
use align::{Aligned, Copies};
use fold::Group;

/// With the figures above them, about two screens.
pub const USUAL_LINES: usize = 70;
/// An instruction is marked for an event that this share of its executions have.
const FREQUENT: f64 = 0.02;
/// One that has this share of its loop's time stands out.
const HOT: f64 = 0.1;
const MOST_LEFT_OUT: usize = 3;
const MARKS: [(char, &str); 5] = [
    ('*', "sets II"),
    ('s', "spills"),
    ('!', "mispredicts"),
    ('m', "misses the cache"),
    ('~', "is off the path that II is for"),
];

/// Adds about `most` lines of code, and their key. `source` is empty if the file is not at hand.
pub fn add(document: &mut Document, sides: [Option<&Loop>; 2], source: &[String], most: usize) {
    let bodies = sides.map(|side| side.map_or(&[][..], |found| &found.body));
    let cycles =
        bodies.map(|body| body.iter().filter_map(|each| each.usage).map(|usage| usage.cycles).sum::<f64>());
    let folds_copies = sides.map(|side| {
        side.is_some_and(|found| {
            found.code().is_some() && (found.unroll > Some(1) || found.body.len() > USUAL_LINES)
        })
    });
    let groups = groups::by_line(sides).into_iter();
    let groups: Vec<_> =
        groups.map(|(number, code)| Group { number, code: align::align(&code, folds_copies) }).collect();
    let writer = Writer { source, cycles, is_alone: bodies.iter().any(|body| body.is_empty()) };
    let mut lines = writer.lines(&groups, &fold::choose(&groups, most));
    // A compiler's report has no lines, so the loop's own stands above it.
    if let Some(own) = sides[1].or(sides[0]).and_then(|found| found.line)
        && !source.is_empty()
        && groups.iter().all(|group| group.number.is_none())
    {
        lines.insert(0, writer.source_line(own, &[]));
    }
    let key = key(&lines, cycles != [0.0; 2]);
    let headings = [heading("Old", sides[0]), heading("New", sides[1])];
    document.section().push(Item::Loops(SideBySide { headings, lines })).section().lines(0, key);
}

/// Explains only what the reader will meet.
fn key(lines: &[CodeLine], has_run: bool) -> Vec<String> {
    let quoted = lines.iter().flat_map(|line| match line {
        CodeLine::Code { sides, .. } => &sides[..],
        _ => &[],
    });
    let quoted = quoted.flatten();
    let used = MARKS.iter().filter(|(mark, _)| quoted.clone().any(|each| each.marks.contains(*mark)));
    let mut marks: Vec<_> = used.map(|(mark, meaning)| format!("{mark} {meaning}")).collect();
    marks.extend(quoted.clone().any(|each| each.copies > 1).then(|| "×N stands for N copies".into()));
    let run = "Before each instruction: its share of this loop's cycles in the run, and how often it ran.";
    [(!marks.is_empty()).then(|| marks.join(";  ")), has_run.then(|| run.into())]
        .into_iter()
        .flatten()
        .collect()
}

fn heading(name: &str, found: Option<&Loop>) -> Heading {
    let Some(found) = found else {
        return Heading { lines: vec![format!("{name}: no such loop")], bars: Vec::new() };
    };
    let unroll = found.unroll.map_or("?".into(), |unroll| unroll.to_string());
    let [ii, eii] = [found.ii, found.eii].map(|cycles| format::cost(found, cycles));
    let role = if found.role == Role::Main { String::new() } else { format!(" ({})", found.role.word()) };
    let mut lines = vec![format!("{name}{role}: II {ii}, unroll {unroll}, EII {eii}")];
    lines.extend(
        found.ii_range.map(|(low, high)| format!("II is {} to {} over its paths", number(low), number(high))),
    );
    lines.extend(
        found.left_out.iter().take(MOST_LEFT_OUT).map(|what| format!("leaves out {}", shortened(what, 44))),
    );
    lines.extend(found.body.is_empty().then(|| "a saved build keeps no code".into()));
    // Bars are to scale for one iteration, so that unrolling does not mislead the eye.
    let bars = found.bounds.iter().map(|bound| Bar {
        name: bound.name.clone(),
        figure: number(bound.cycles),
        length: bound.cycles / f64::from(found.unroll.unwrap_or(1)),
    });
    Heading { lines, bars: bars.collect() }
}

struct Writer<'a> {
    source: &'a [String],
    /// Each side's, in the run. They are 0 without one.
    cycles: [f64; 2],
    /// Only one side has code, so nothing can be said to differ.
    is_alone: bool,
}

impl Writer<'_> {
    fn lines(&self, groups: &[Group], is_shown: &[Vec<bool>]) -> Vec<CodeLine> {
        let groups: Vec<_> = groups.iter().zip(is_shown).collect();
        let is_folded = |(_, is_shown): &(&Group, &Vec<bool>)| !is_shown.contains(&true);
        let mut lines = Vec::new();
        for run in groups.chunk_by(|a, b| is_folded(a) && is_folded(b)) {
            let (group, is_shown) = run[0];
            if is_folded(&run[0]) {
                let place = match (group.number, run[run.len() - 1].0.number) {
                    (Some(first), Some(last)) if first < last => format!("lines {first} to {last}: "),
                    (_, Some(line)) => format!("line {line}: "),
                    _ => String::new(),
                };
                lines.push(
                    self.folded(&place, &run.iter().flat_map(|(group, _)| &group.code).collect::<Vec<_>>()),
                );
                continue;
            }
            lines.extend(group.number.map(|number| self.source_line(number, &group.code)));
            let with = |wanted| {
                group.code.iter().zip(is_shown).filter(move |each| *each.1 == wanted).map(|each| each.0)
            };
            lines.extend(with(true).map(|each| CodeLine::Code {
                sides: [0, 1].map(|side| each.sides[side].as_ref().map(|copies| self.quoted(copies, side))),
                is_same: each.is_same || self.is_alone,
            }));
            lines.extend(
                is_shown.contains(&false).then(|| self.folded("also ", &with(false).collect::<Vec<_>>())),
            );
        }
        lines
    }

    fn source_line(&self, number: u32, code: &[Aligned]) -> CodeLine {
        let text = self.source.get((number as usize).wrapping_sub(1)).map_or("", |text| text.trim());
        CodeLine::Source { number, text: text.into(), cost: self.cost(code.iter()) }
    }

    /// The cycles of some code in the run, if it has any.
    fn cost<'c>(&self, code: impl Iterator<Item = &'c Aligned<'c>>) -> Option<String> {
        let [old, new] =
            code.map(Aligned::cycles).fold([0.0; 2], |sum, each| [sum[0] + each[0], sum[1] + each[1]]);
        (old + new > 0.0).then(|| format!("{} → {} cycles", compact(old), compact(new)))
    }

    fn folded(&self, place: &str, code: &[&Aligned]) -> CodeLine {
        let count = |side: usize| {
            code.iter().filter_map(|each| each.sides[side].as_ref()).map(|each| each.all.len()).sum()
        };
        let why = match (code.iter().all(|each| each.is_cold()), self.cycles == [0.0; 2]) {
            (true, true) => " on cold paths",
            (true, false) => " that never ran",
            _ if code.iter().all(|each| each.is_inner()) => " in inner loops",
            _ => "",
        };
        let cost = self.cost(code.iter().copied()).map_or(String::new(), |cost| format!(", {cost}"));
        CodeLine::Folded(format!("{place}{} → {}{why}{cost}", count(0), counted(count(1), "instruction")))
    }

    fn quoted(&self, copies: &Copies, side: usize) -> Quoted {
        let (first, usage) = (copies.all[0], copies.usage());
        let is_frequent = |events: f64, count: u64| events > FREQUENT * count as f64;
        let applies = [
            first.binds,
            first.is_spill,
            usage.is_some_and(|usage| is_frequent(usage.mispredictions, usage.count)),
            usage.is_some_and(|usage| is_frequent(usage.l1_misses, usage.count)),
            first.off_path && usage.is_none(),
        ];
        let share = usage.map(|usage| usage.cycles / self.cycles[side].max(f64::MIN_POSITIVE));
        let figures = usage
            .zip(share)
            .map(|(usage, share)| format!("{:>5.1}% {:>4}", 100.0 * share, compact(usage.count as f64)));
        Quoted {
            figures: figures.unwrap_or_default(),
            marks: MARKS
                .iter()
                .zip(applies)
                .filter_map(|((mark, _), applies)| applies.then_some(mark))
                .collect(),
            text: first.text.clone(),
            copies: copies.all.len(),
            stands_out: share.map_or(first.binds || first.is_spill, |share| share >= HOT),
        }
    }
}
