//! Restates what the observers found, which goes by spans, for the blocks of the counts file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::blocks::Division;
use crate::profile::file::Path;
use crate::simulate::Sampled;

pub(super) fn sampled(by_span: BTreeMap<usize, Sampled>, division: &Division) -> Vec<(usize, Sampled)> {
    let mut by_block = BTreeMap::<usize, Sampled>::new();
    for (span, sampled) in by_span {
        let length: u32 = division.pieces(span).map(|piece| piece.length).sum();
        let mut start = 0;
        for piece in division.pieces(span) {
            let sum = by_block.entry(piece.block as usize).or_default();
            if piece.offset == 0 {
                sum.samples += sampled.samples;
                sum.weight += sampled.weight;
            }
            sum.cycles.add(&sampled.cycles, f64::from(piece.length) / f64::from(length));
            let own = start..start + piece.length;
            for (offset, events) in sampled.events.iter().filter(|(offset, _)| own.contains(offset)) {
                sum.events_at(offset - start + piece.offset).add(events, 1.0);
            }
            start = own.end;
        }
    }
    by_block.into_iter().filter(|(_, sampled)| sampled.samples > 0).collect()
}

pub(super) fn paths(by_spans: FxHashMap<Box<[u32]>, u64>, division: &Division) -> Vec<Path> {
    let mut by_blocks = BTreeMap::<Vec<usize>, u64>::new();
    for (spans, count) in by_spans {
        let pieces = spans.iter().flat_map(|&span| division.pieces(span as usize));
        let blocks = pieces.filter(|piece| piece.offset == 0).map(|piece| piece.block as usize).collect();
        *by_blocks.entry(blocks).or_default() += count;
    }
    by_blocks
        .into_iter()
        .filter(|(blocks, _)| !blocks.is_empty())
        .map(|(blocks, count)| Path { blocks, count })
        .collect()
}
