//! A pair of loops side by side, under the source lines that they come from.
//!
//! Compilers order instructions as they like, so two listings in address order seldom line up. Grouped by
//! source line they do, and what is left to differ is what matters. The terminal and the page show the same lines.

mod align;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::compare::Row;
use crate::loops::{BodyLine, Loop};
use crate::report::format::counted;
use crate::report::source::Sources;

/// With the figures above them, about two screens.
pub const USUAL_LINES: usize = 70;
pub const KEY: &str = "* sets II   s spills   ~ is off the path that II is for   ×N stands for N copies";

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// Its number, and its text if the file is at hand.
    Source(u32, String),
    /// Old, new, and whether they differ in no more than registers and addresses.
    Code(Option<Instruction>, Option<Instruction>, bool),
    /// What is left out here.
    Folded(String),
}

/// Its marks and its text.
#[derive(Serialize)]
pub struct Instruction(pub String, pub String);

/// Both sides' instructions of one source line.
struct Group<'a> {
    number: Option<u32>,
    code: [Vec<&'a BodyLine>; 2],
    lines: Vec<Line>,
}

impl Group<'_> {
    fn all(&self) -> impl Iterator<Item = &BodyLine> {
        self.code.iter().flatten().copied()
    }

    fn is_cold(&self) -> bool {
        self.all().all(|each| each.off_path)
    }

    /// Larger is shown first: by how likely it is to be the reason.
    fn interest(&self) -> [bool; 4] {
        let differs = self.lines.iter().any(|line| matches!(line, Line::Code(.., false)));
        let is_marked = self.all().any(|each| each.binds || each.is_spill);
        [!self.is_cold(), self.all().any(|each| !each.in_inner_loop), is_marked, differs]
    }
}

/// At most about `most` lines. The rest are folded.
pub fn lines(row: &Row, sources: &mut Sources, most: usize) -> Vec<Line> {
    let sides = [row.old.as_deref(), row.new.as_deref()];
    let mut groups = groups(sides);
    let mut order: Vec<usize> = (0..groups.len()).collect();
    let interests: Vec<_> = groups.iter().map(Group::interest).collect();
    order.sort_by(|&a, &b| interests[b].cmp(&interests[a]));
    // A short loop is shown whole. In a long one, the cold paths and the inner loops go first.
    let is_short = groups.iter().map(|group| group.lines.len() + 1).sum::<usize>() <= most;
    let (mut is_shown, mut room) = (vec![false; groups.len()], most);
    for at in order {
        let needed = (groups[at].lines.len() + 2).min(most / 2);
        if is_short || needed <= room && (interests[at][0] || room == most) {
            (is_shown[at], room) = (true, room.saturating_sub(needed));
            let kept = if is_short { usize::MAX } else { needed + room.min(groups[at].lines.len()) / 2 };
            if let Some(cut) = groups[at].lines.len().checked_sub(kept).filter(|&cut| cut > 0) {
                groups[at].lines.truncate(kept);
                groups[at].lines.push(Line::Folded(format!("{cut} more of this line's instructions")));
            }
            room = room.saturating_sub(groups[at].lines.len().saturating_sub(needed));
        }
    }

    let text = sources.of(row);
    let source = |number: u32| {
        Line::Source(number, text.and_then(|text| text.get(number as usize - 1).cloned()).unwrap_or_default())
    };
    let mut lines = Vec::new();
    let mut pairs: Vec<(Group, bool)> = groups.into_iter().zip(is_shown).collect();
    for run in pairs.chunk_by_mut(|a, b| a.1 == b.1) {
        if !run[0].1 {
            lines.push(folded(run));
            continue;
        }
        for (group, _) in run {
            lines.extend(group.number.map(source));
            lines.append(&mut group.lines);
        }
    }
    // A compiler's report has no lines, so the loop's own stands above it.
    if let (Some(number), Some(_), false) =
        (row.subject().line, text, lines.iter().any(|line| matches!(line, Line::Source(..))))
    {
        lines.insert(0, source(number));
    }
    lines
}

/// In source order. Code that has no line goes with that of the instruction before it.
fn groups<'a>(sides: [Option<&'a Loop>; 2]) -> Vec<Group<'a>> {
    let own_lines = sides.map(|side| side.and_then(|found| found.line));
    // A pair's lines differ either because the source moved, or because two compilers name it differently.
    let has_line = |side: usize, line: u32| {
        sides[side].is_some_and(|found| found.body.iter().any(|each| each.source_line == Some(line)))
    };
    let shared = |shift: i64| {
        let lines =
            sides[0].iter().flat_map(|found| &found.body).filter_map(|each| each.source_line).take(200);
        lines
            .filter(|&line| u32::try_from(i64::from(line) + shift).is_ok_and(|line| has_line(1, line)))
            .count()
    };
    let shift = own_lines[0].zip(own_lines[1]).map_or(0, |(old, new)| i64::from(new) - i64::from(old));
    let shift = if shift != 0 && shared(shift) > shared(0) { shift } else { 0 };
    let has_lines = sides.iter().flatten().all(|found| found.body.is_empty() || found.line.is_some());

    let mut by_line: BTreeMap<Option<u32>, [Vec<&BodyLine>; 2]> = BTreeMap::new();
    for (side, found) in sides.into_iter().enumerate().filter_map(|(side, found)| Some((side, found?))) {
        let mut line = found.body.iter().find_map(|each| each.source_line);
        for each in &found.body {
            line = each.source_line.or(line);
            let moved =
                line.and_then(|line| u32::try_from(i64::from(line) + if side == 0 { shift } else { 0 }).ok());
            by_line.entry(moved.filter(|&line| has_lines && line > 0)).or_default()[side].push(each);
        }
    }
    let folds_copies = sides.map(|side| {
        side.is_some_and(|found| {
            found.code().is_some() && (found.unroll > Some(1) || found.body.len() > USUAL_LINES)
        })
    });
    by_line
        .into_iter()
        .map(|(number, code)| Group { number, lines: align::side_by_side(&code, folds_copies), code })
        .collect()
}

fn folded(run: &[(Group, bool)]) -> Line {
    let groups = || run.iter().map(|(group, _)| group);
    let [old, new] = [0, 1].map(|side| groups().map(|group| group.code[side].len()).sum::<usize>());
    let place = match (run[0].0.number, run[run.len() - 1].0.number) {
        (Some(first), Some(last)) if first < last => format!("lines {first} to {last}: "),
        (_, Some(line)) => format!("line {line}: "),
        _ => String::new(),
    };
    let why = match () {
        () if groups().all(Group::is_cold) => " on cold paths",
        () if groups().flat_map(Group::all).all(|each| each.in_inner_loop) => " in inner loops",
        () => "",
    };
    Line::Folded(format!("{place}{old} → {}{why}", counted(new, "instruction")))
}
