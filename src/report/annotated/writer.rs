//! Turns aligned instructions into the lines of a document, with their figures and marks.

use std::collections::{BTreeMap, BTreeSet};

use super::align::{Aligned, Copies};
use super::fold::Group;
use crate::loops::{BodyLine, BoundKind, Loop};
use crate::report::document::{CodeLine, Document, Heading, Item, Quoted, SideBySide};
use crate::report::format::{compact, counted};

/// An instruction is marked for an event that this share of its executions have.
const FREQUENT: f64 = 0.02;
/// One that has this share of its loop's time stands out.
const HOT: f64 = 0.1;
/// Where more kinds of instruction than this share the ports that set II, marking them all would say nothing.
const MOST_BINDING_KINDS: usize = 6;
/// A jump may go to the padding before its target.
const LONGEST_PADDING: u64 = 16;
/// An instruction without a line takes that of one of the next few.
const NEAREST: usize = 8;
const MARKS: [(char, &str); 5] = [
    ('*', "sets II"),
    ('s', "spills"),
    ('!', "mispredicts"),
    ('m', "misses the cache"),
    ('~', "is off the path that II is for"),
];

pub struct Writer<'a> {
    source: &'a [String],
    /// Each side's, in the run. They are 0 without one.
    cycles: [f64; 2],
    /// Only one side has code, so nothing can be said to differ.
    is_alone: bool,
    by_address: [BTreeMap<u64, &'a BodyLine>; 2],
    /// For each side, whether to mark what sets II. None where no II is shown.
    marks_binding: Option<[bool; 2]>,
}

impl<'a> Writer<'a> {
    pub fn new(bodies: &[Vec<&'a BodyLine>; 2], source: &'a [String]) -> Self {
        let cycles =
            |body: &Vec<&BodyLine>| body.iter().filter_map(|each| each.usage).map(|usage| usage.cycles).sum();
        let by_address =
            |body: &Vec<&'a BodyLine>| body.iter().filter_map(|&each| Some((each.address?, each))).collect();
        Writer {
            source,
            cycles: bodies.each_ref().map(cycles),
            is_alone: bodies.iter().any(Vec::is_empty),
            by_address: bodies.each_ref().map(by_address),
            marks_binding: None,
        }
    }

    /// Marks the instructions that set each loop's II, if they are a chain or of few kinds.
    pub fn marking(self, sides: [Option<&Loop>; 2]) -> Self {
        let is_telling = |found: &Loop| {
            let kinds = found.body.iter().filter(|each| each.binds).map(|each| each.text.split(' ').next());
            found.bounds.first().is_none_or(|bound| bound.kind == BoundKind::Dependency)
                || kinds.collect::<BTreeSet<_>>().len() <= MOST_BINDING_KINDS
        };
        Writer { marks_binding: Some(sides.map(|side| side.is_some_and(is_telling))), ..self }
    }

    /// With a key that explains only what the reader will meet.
    pub fn add(&self, document: &mut Document, headings: [Heading; 2], lines: Vec<CodeLine>) {
        let quoted = lines.iter().flat_map(|line| match line {
            CodeLine::Code { sides, .. } => &sides[..],
            _ => &[],
        });
        let quoted = quoted.flatten();
        let used = MARKS.iter().filter(|(mark, _)| quoted.clone().any(|each| each.marks.contains(*mark)));
        let mut marks: Vec<_> = used.map(|(mark, meaning)| format!("{mark} {meaning}")).collect();
        marks.extend(quoted.clone().any(|each| each.copies > 1).then(|| "×N stands for N copies".into()));
        let run =
            "Before each instruction: its share of this loop's cycles in the run, and how often it ran.";
        let key =
            [(!marks.is_empty()).then(|| marks.join(";  ")), (self.cycles != [0.0; 2]).then(|| run.into())];
        document
            .section()
            .push(Item::Loops(SideBySide { headings, lines }))
            .section()
            .lines(0, key.iter().flatten());
    }

    pub fn lines(&self, groups: &[Group], is_shown: &[Vec<bool>]) -> Vec<CodeLine> {
        let pairs: Vec<_> = groups.iter().zip(is_shown).collect();
        let is_folded = |(_, is_shown): &(&Group, &Vec<bool>)| !is_shown.contains(&true);
        let (mut lines, mut open) = (Vec::new(), None);
        for run in pairs.chunk_by(|a, b| is_folded(a) && is_folded(b)) {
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
            if let Some(number) = group.number.filter(|&number| open.replace(number) != Some(number)) {
                let from = groups.partition_point(|other| other.number < group.number);
                let of_line = groups[from..].iter().take_while(|other| other.number == group.number);
                lines.push(self.source_line(number, self.cost(of_line.flat_map(|other| &other.code))));
            }
            lines.extend(group.inlined.map(|number| CodeLine::Inlined { number, text: self.text(number) }));
            let with = |wanted| {
                group.code.iter().zip(is_shown).filter(move |each| *each.1 == wanted).map(|each| each.0)
            };
            lines.extend(with(true).map(|each| self.code(each)));
            lines.extend(
                is_shown.contains(&false).then(|| self.folded("also ", &with(false).collect::<Vec<_>>())),
            );
        }
        lines
    }

    fn text(&self, number: u32) -> String {
        self.source.get((number as usize).wrapping_sub(1)).map_or("", |text| text.trim()).into()
    }

    pub fn source_line(&self, number: u32, cost: Option<String>) -> CodeLine {
        CodeLine::Source { number, text: self.text(number), cost }
    }

    pub fn code(&self, each: &Aligned) -> CodeLine {
        CodeLine::Code {
            sides: [0, 1].map(|side| each.sides[side].as_ref().map(|copies| self.quoted(copies, side))),
            is_same: each.is_same || self.is_alone,
        }
    }

    /// The cycles of some code in the run, if it has any.
    fn cost<'c>(&self, code: impl Iterator<Item = &'c Aligned<'c>>) -> Option<String> {
        let [old, new] =
            code.map(Aligned::cycles).fold([0.0; 2], |sum, each| [sum[0] + each[0], sum[1] + each[1]]);
        (old + new > 0.0).then(|| format!("{} → {} cycles", compact(old), compact(new)))
    }

    pub fn folded(&self, place: &str, code: &[&Aligned]) -> CodeLine {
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
        let binds = first.binds && self.marks_binding.is_some_and(|marks| marks[side]);
        let applies = [
            binds,
            first.is_spill,
            usage.is_some_and(|usage| is_frequent(usage.mispredictions, usage.count)),
            usage.is_some_and(|usage| is_frequent(usage.l1_misses, usage.count)),
            first.off_path && usage.is_none() && self.marks_binding.is_some(),
        ];
        let share = usage.map(|usage| usage.cycles / self.cycles[side].max(f64::MIN_POSITIVE));
        let figures = first
            .usage
            .zip(share)
            .map(|(own, share)| format!("{:>5.1}% {:>4}", 100.0 * share, compact(own.count as f64)));
        Quoted {
            figures: figures.unwrap_or_default(),
            marks: MARKS
                .iter()
                .zip(applies)
                .filter_map(|((mark, _), applies)| applies.then_some(mark))
                .collect(),
            text: self.with_destination(first, side).unwrap_or_else(|| first.text.clone()),
            copies: copies.all.len(),
            stands_out: share.map_or(binds || first.is_spill, |share| share >= HOT),
        }
    }

    /// No addresses are shown, so a jump names the line that it leads to.
    fn with_destination(&self, jump: &BodyLine, side: usize) -> Option<String> {
        let target = jump.target?;
        let operation = jump.text.strip_suffix(&format!("{target:#x}"))?;
        let landing = self.by_address[side].range(target..target.saturating_add(LONGEST_PADDING)).next();
        // Code that lies just before the loop is not padding inside it.
        let is_adjacent = |&(&address, _): &(&u64, _)| {
            address == target
                || self.by_address[side]
                    .range(..target)
                    .next_back()
                    .is_some_and(|(&before, _)| target - before < LONGEST_PADDING)
        };
        Some(match landing.filter(is_adjacent) {
            Some((&address, _)) => {
                let line = self.by_address[side]
                    .range(address..)
                    .take(NEAREST)
                    .find_map(|(_, each)| each.source_line)?;
                format!("{operation}→ line {line}")
            }
            None => format!("{operation}→ out"),
        })
    }
}
