//! Names the hot loops whose address, and not their code, seems to set their time.

use super::layout::LINE_BYTES;
use super::places::{Boundary, CodeRange, LoopPlace, Moved};
use super::shares::TimeChange;
use super::{Outcome, Verdict};
use crate::loops::Both;
use crate::loops::Loop;

/// The windows in which processors fetch and cache code, the most telling first.
const BOUNDARIES: [u64; 2] = [LINE_BYTES as u64, 32];
/// A loop is named only if it holds this share of the difference as built.
const LEAST_SHARE: f64 = 0.25;

/// A loop whose time differs as built.
pub struct Suspect<'a> {
    pub source: LoopPlace,
    pub as_built: TimeChange,
    /// Its hottest machine loop on each side.
    pub loops: [&'a Loop; 2],
    pub pinned: bool,
}

fn extra_boundary(slow: CodeRange, fast: CodeRange) -> Option<Boundary> {
    let bytes = BOUNDARIES.into_iter().find(|&bytes| slow.crossings(bytes) > fast.crossings(bytes))?;
    Some(Boundary { bytes, address: slow.last() / bytes * bytes })
}

pub fn examine(suspect: Suspect, outcome: &Outcome) -> Option<Moved> {
    let (whole, ratio) = (&outcome.as_built, suspect.as_built.ratio?);
    let share = suspect.as_built.seconds_lost() / (whole.times.new.seconds - whole.times.old.seconds);
    let [old, new] = [CodeRange::of(suspect.loops[0])?, CodeRange::of(suspect.loops[1])?];
    if !whole.verdict.is_change() || share < LEAST_SHARE || old.line_offset() == new.line_offset() {
        return None;
    }
    let hashes = suspect.loops.map(|found| found.traits.code.as_ref().map(|code| code.hash));
    let same_instructions = hashes[0].is_some() && hashes[0] == hashes[1];
    let boundary = if ratio > 1.0 { extra_boundary(new, old) } else { extra_boundary(old, new) };
    let is_placement = match outcome.verdict {
        Verdict::Layout => true,
        _ if !same_instructions || does_other_work(&suspect.source, outcome) => false,
        _ if outcome.over_layouts.is_none() || suspect.pinned => true,
        // It moved through every place in a line, so placement explains only what went away.
        _ => whole
            .interval
            .zip(outcome.interval)
            .is_some_and(|([low, high], over)| if ratio > 1.0 { low > over[1] } else { high < over[0] }),
    };
    let (source, pinned) = (suspect.source, suspect.pinned);
    is_placement.then_some(Moved {
        source,
        ratio,
        seconds_lost: suspect.as_built.seconds_lost(),
        same_instructions,
        extents: Both { old, new },
        boundary,
        pinned,
    })
}

/// Counts can show that the same loop simply ran more often.
fn does_other_work(source: &LoopPlace, outcome: &Outcome) -> bool {
    let function = outcome.functions.iter().find(|function| function.name == source.function);
    function.and_then(|function| function.counted).is_some_and(|Both { old, new }| {
        (new.instructions as f64 / old.instructions as f64).ln().abs() > outcome.standard.log_threshold()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boundary_is_crossed_only_by_a_byte_beyond_it() {
        let at = |address| CodeRange { address, bytes: 16 };
        assert_eq!(extra_boundary(at(0x1030), at(0x1000)), None);
        assert_eq!(extra_boundary(at(0x1031), at(0x1000)), Some(Boundary { bytes: 64, address: 0x1040 }));
        assert_eq!(extra_boundary(at(0x1018), at(0x1000)), Some(Boundary { bytes: 32, address: 0x1020 }));
        assert_eq!(extra_boundary(at(0x1038), at(0x1078)), None);
    }
}
