//! What each instruction of a build's loops did in a run.
//!
//! Cycles are known for a block, in which instructions overlap, so an instruction's own are a matter of
//! bookkeeping. What mispredictions and misses cost goes to the instructions that had them. The rest is shared by
//! what each would cost alone: its latency if it is on the chain that limits the loop, or else its slots and ports.

use std::collections::HashMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CountedBlock, CountedFunction, Estimate, Run};
use crate::cpu::Model;
use crate::isa::Instruction;
use crate::loops::{BoundKind, Build, Usage};
use crate::simulate::Events;

/// A position in `Run::objects`, and a link address.
type Site = (usize, u64);

/// Fills `BodyLine::usage`. `objects` has the position in `Run::objects` of each `Origin::path`.
pub fn mark_loops(build: &mut Build, run: &Run, objects: &HashMap<String, usize>, model: &Model) {
    let (mut listed, mut chains) = (FxHashSet::default(), FxHashSet::default());
    for found in &build.loops {
        let Some(&object) = objects.get(&found.origin.path) else { continue };
        let is_chain = found.bounds.first().is_some_and(|bound| bound.kind == BoundKind::Dependency);
        for line in &found.body {
            listed.extend(line.address.map(|address| (object, address)));
            chains.extend(line.address.filter(|_| is_chain && line.binds).map(|address| (object, address)));
        }
    }
    let has_loop = |function: &&CountedFunction| {
        function.blocks.iter().any(|block| listed.contains(&(function.object, block.address)))
    };
    let mut usages: FxHashMap<Site, Usage> = FxHashMap::default();
    let of_functions: Vec<_> =
        run.functions.par_iter().filter(has_loop).map(|each| of_function(each, model, &chains)).collect();
    usages.extend(of_functions.into_iter().flatten());
    for found in &mut build.loops {
        let Some(&object) = objects.get(&found.origin.path) else { continue };
        for line in &mut found.body {
            line.usage =
                line.address.map(|address| usages.get(&(object, address)).copied().unwrap_or_default());
        }
    }
}

fn of_function(function: &CountedFunction, model: &Model, chains: &FxHashSet<Site>) -> Vec<(Site, Usage)> {
    let estimate = Estimate::of(function, model);
    let of_block = |(at, block): (usize, &CountedBlock)| {
        let code: Vec<&Instruction> = estimate.code[at].iter().collect();
        let events: Vec<Events> = code.iter().map(|each| block.events_at(each.address)).collect();
        let alone = code.iter().zip(model.timings(&code).0).map(|(each, timing)| {
            let latency =
                if chains.contains(&(function.object, each.address)) { timing.latency } else { 0.0 };
            model.block_cycles(&[each]).max(latency)
        });
        let simulated = estimate.simulated[at];
        let by = |count: fn(&Events) -> f64| events.iter().map(count).collect();
        let claims = [
            (simulated.of_mispredictions, by(|each| each.mispredictions)),
            (simulated.of_misses, by(|each| each.misses.iter().sum::<f64>() + each.prefetched_lines)),
            (simulated.of_failed_forwards, by(|each| each.failed_forwards)),
            (f64::INFINITY, alone.collect()),
        ];
        let usage = |((each, events), cycles): ((&&Instruction, &Events), f64)| {
            let usage = Usage {
                count: block.count,
                cycles,
                mispredictions: events.mispredictions,
                l1_misses: events.misses[0],
            };
            ((function.object, each.address), usage)
        };
        code.iter().zip(&events).zip(share_out(estimate.cycles[at], &claims)).map(usage).collect::<Vec<_>>()
    };
    function.blocks.iter().enumerate().flat_map(of_block).collect()
}

/// Each claim in turn takes what it can of `cycles`, and spreads that by its weights.
fn share_out(mut cycles: f64, claims: &[(f64, Vec<f64>)]) -> Vec<f64> {
    let mut shares = vec![0.0; claims[0].1.len()];
    for (claim, weights) in claims {
        let (taken, sum) = (claim.min(cycles).max(0.0), weights.iter().sum::<f64>());
        if sum > 0.0 {
            shares.iter_mut().zip(weights).for_each(|(share, weight)| *share += taken * weight / sum);
            cycles -= taken;
        }
    }
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_take_their_cycles_first_and_nothing_is_lost() {
        let claims = [(6.0, vec![0.0, 1.0]), (9.0, vec![0.0, 0.0]), (f64::INFINITY, vec![3.0, 1.0])];
        assert_eq!(share_out(10.0, &claims), [3.0, 7.0]);
    }
}
