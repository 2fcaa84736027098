//! An interpreter's cycles by handler.
//!
//! Compilers share and duplicate the handlers' code freely, and give it all sorts of source lines. So a handler is what runs
//! from a target of an indirect jump up to the next such jump, and the sides' handlers pair by how often they were entered.

use std::ops::Range;

use super::account::Account;
use super::spending::Entered;
use crate::compare::weight::Handler;
use crate::isa::Flow;
use crate::loops::Both;
use crate::profile::{CountedFunction, Estimate};

/// For each block, the mean cycles from its start to the next indirect jump. Empty if the function has no dispatch.
pub fn cycles_to_dispatch(function: &CountedFunction, estimate: &Estimate) -> Vec<f64> {
    /// Enough for all but a long inner loop, which has a row of its own.
    const PASSES: usize = 16;
    let blocks = &function.blocks;
    let is_dispatch = |at: usize| dispatches(estimate, at);
    if !(0..blocks.len()).any(|at| is_dispatch(at) && !blocks[at].next.is_empty()) {
        return Vec::new();
    }
    let mut onward = vec![0.0; blocks.len()];
    for _ in 0..PASSES {
        for &at in estimate.forest.order.iter().rev().filter(|&&at| at < blocks.len()) {
            let next = blocks[at].next.iter().filter(|_| !is_dispatch(at));
            let later: f64 = next.map(|&(next, count)| count as f64 * onward[next]).sum();
            onward[at] = (estimate.cycles[at] + later) / blocks[at].count as f64;
        }
    }
    onward
}

fn dispatches(estimate: &Estimate, block: usize) -> bool {
    estimate.code[block].last().is_some_and(|last| last.flow == Flow::IndirectJump)
}

/// The blocks from `start` to the next indirect jump, along the edges that were taken most.
pub fn likeliest_path(function: &CountedFunction, estimate: &Estimate, start: usize) -> Vec<Range<u64>> {
    const MOST_BLOCKS: usize = 32;
    let mut path = vec![start];
    let mut at = start;
    while !dispatches(estimate, at) && path.len() < MOST_BLOCKS {
        let onward = function.blocks[at].next.iter().filter(|edge| !path.contains(&edge.0));
        let Some(&(next, _)) = onward.max_by_key(|edge| edge.1) else { break };
        path.push(next);
        at = next;
    }
    path.into_iter().map(|at| function.blocks[at].address..function.blocks[at].end()).collect()
}

/// Those that pair, with the largest change first.
pub fn of(account: &Account) -> Vec<Handler> {
    let [old, new] = &account.sides;
    let mut unpaired: Vec<&Entered> = old.handlers.values().collect();
    let mut handlers = Vec::new();
    for own in new.handlers.values().filter(|_| new.dispatches()) {
        let alike = unpaired.iter().enumerate().filter(|(_, other)| other.entries == own.entries);
        let Some((at, _)) = alike.min_by_key(|(_, other)| other.line.abs_diff(own.line)) else { continue };
        let pair = [unpaired.swap_remove(at), own];
        let [old, new] = pair.map(|each| (each.entries as f64 * each.cycles_an_entry).round());
        handlers.push(Handler {
            line: own.line,
            entries: own.entries,
            cycles: Both { old, new },
            cycles_lost: new - old,
            paths: pair.map(|each| each.path.clone()),
        });
    }
    handlers.sort_by(|a, b| b.cycles_lost.abs().total_cmp(&a.cycles_lost.abs()));
    handlers
}
