//! What an outcome means, in words.

use super::figures::{interval, ratio};
use crate::bench::{Moved, Outcome, StopReason, Verdict};
use crate::report::format::{counted, percent};

/// One sentence, which opens with the verdict.
pub fn answer(outcome: &Outcome) -> String {
    let over = outcome.over_layouts.as_ref().map(|over| format!(" over {} layouts", over.layouts));
    let range = match outcome.interval {
        Some(_) => format!("{} interval {}", percent(outcome.confidence), interval(outcome.interval)),
        None => "no interval yet".into(),
    };
    let (times, over) = (ratio(outcome.ratio), over.unwrap_or_default());
    let as_built = format!("as built, new takes {} times as long as old", ratio(outcome.as_built.ratio));
    let finding = match outcome.verdict {
        Verdict::Slower | Verdict::Faster => format!("new takes {times} times as long as old{over}"),
        Verdict::Same => {
            format!("new is within {} of old{over}, at {times} times", percent(outcome.threshold))
        }
        Verdict::Layout => format!("it is placement luck; {as_built}, but {times} times{over}"),
        Verdict::Inconclusive if outcome.as_built.verdict.is_change() && !over.is_empty() => {
            format!("{as_built}, and so far {times} times{over}")
        }
        Verdict::Inconclusive if outcome.as_built.verdict.is_change() => {
            format!("{as_built}, which may be placement luck")
        }
        Verdict::Inconclusive => format!("the ratio so far is {times}{over}"),
    };
    format!("{}: {finding} ({range}).", outcome.verdict.word())
}

/// A paragraph for each loop whose address matters. The outcome's `proofs` follow the last.
pub fn placement(outcome: &Outcome) -> Vec<Vec<String>> {
    let mut paragraphs: Vec<_> = outcome.placement.iter().map(moved).collect();
    if let Some(last) = paragraphs.last_mut().filter(|_| !outcome.proofs.is_empty()) {
        last.push("One placement a side cannot prove that this is luck. Timing many layouts can:".into());
    }
    paragraphs
}

fn moved(moved: &Moved) -> Vec<String> {
    let opening = if moved.same_instructions { "Same instructions, different time" } else { "Placement" };
    let (source, [old, new]) = (&moved.source, moved.extents.each());
    let slower = if moved.ratio > 1.0 { "it now crosses" } else { "it no longer crosses" };
    let crossing = match moved.boundary {
        Some(boundary) => format!("{slower} the {}-byte boundary at {:#x}", boundary.bytes, boundary.address),
        None => "it crosses no more boundaries where it is slower".into(),
    };
    let mut sentences = vec![
        format!(
            "{opening}: as built, the loop at {} in {} takes {} times as long.",
            source.label,
            source.function,
            ratio(moved.ratio)
        ),
        format!(
            "Its {} bytes moved from offset {} to offset {} of a cache line, and {crossing}.",
            new.bytes,
            old.line_offset(),
            new.line_offset()
        ),
    ];
    if moved.pinned {
        sentences.push(
            "No layout moved it, as its code is aligned to a cache line or in a library; -falign-loops can."
                .into(),
        );
    }
    sentences
}

pub fn method(outcome: &Outcome) -> String {
    let why = match outcome.stopped {
        StopReason::Settled => "the interval was tight enough",
        StopReason::Budget => "the budget ran out",
        StopReason::Interrupted => "interrupted",
    };
    let pairs = counted(outcome.samples.len(), "pair");
    format!("Timed {pairs} of runs in {:.1} s, until {why}. Seed {}.", outcome.seconds, outcome.seed)
}
