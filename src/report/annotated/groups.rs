//! Sorts two loops' instructions by the source lines that they come from.

use std::collections::BTreeMap;

use crate::loops::{BodyLine, Loop};

/// A line of the loop's function, and one of a function that is inlined there, as the new side numbers them.
pub type Lines = (Option<u32>, Option<u32>);

/// Both sides' instructions for each. Code that has no line goes with that of the instruction before it.
pub fn by_line(sides: [Option<&Loop>; 2]) -> BTreeMap<Lines, [Vec<&BodyLine>; 2]> {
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

    let mut by_line: BTreeMap<Lines, [Vec<&BodyLine>; 2]> = BTreeMap::new();
    for (side, found) in sides.into_iter().enumerate().filter_map(|(side, found)| Some((side, found?))) {
        let moved = |line: Option<u32>| {
            let line = u32::try_from(i64::from(line?) + if side == 0 { shift } else { 0 });
            line.ok().filter(|&line| has_lines && line > 0)
        };
        let mut placed = found.body.iter().find(|each| each.source_line.is_some());
        for each in &found.body {
            placed = each.source_line.map_or(placed, |_| Some(each));
            let lines =
                placed.map_or((None, None), |each| (moved(each.source_line), moved(each.inlined_line)));
            by_line.entry(lines).or_default()[side].push(each);
        }
    }
    by_line
}
