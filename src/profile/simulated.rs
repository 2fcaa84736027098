//! From the samples of a simulation to figures for the whole run.
//!
//! Each block's exact count scales its own samples, so it does not matter how the windows fell among the blocks.

use super::function::{CountedBlock, Simulated};
use crate::simulate::{Events, Sampled};

/// A few samples may all be a block's first, cold runs. This many are trusted half for executions beyond their own.
const HALF_TRUSTED_SAMPLES: f64 = 16.0;

/// Shares a recorded block's samples among the `blocks` into which it was cut.
pub(super) fn share_out(sampled: &Sampled, blocks: &mut [CountedBlock]) {
    let (start, count) = (blocks[0].address, blocks[0].count as f64);
    let bytes: usize = blocks.iter().map(|block| block.bytes.len()).sum();
    let trust = sampled.samples as f64 / (sampled.samples as f64 + HALF_TRUSTED_SAMPLES);
    let covered = count.min(sampled.weight + (count - sampled.weight).max(0.0) * trust);
    let scale = covered / sampled.weight;
    for block in blocks {
        let mut own =
            Simulated { coverage: covered / count, samples: sampled.samples, ..Simulated::default() };
        own.cycles.add(&sampled.cycles, scale * block.bytes.len() as f64 / bytes as f64);
        for (offset, events) in &sampled.events {
            let address = start.wrapping_add((*offset).into());
            if (block.address..block.end()).contains(&address) {
                let mut scaled = Events::default();
                scaled.add(events, scale);
                own.events.push((address, scaled));
            }
        }
        block.simulated = Some(Box::new(own));
    }
}
