//! The bounds that stores set after they leave their ports.

use super::file::Parameter;
use super::price::Priced;
use super::{Forward, Limit, Model, positions};
use crate::isa::{Access, RegSet};
use crate::loops::BoundKind;

pub const FAILED_FORWARDS_BOUND: &str = "failed store forwarding";

/// A load that straddles a store waits until that reaches the cache, and holds up the stores after it.
pub fn failed_forwards(model: &Model, forwards: &[Forward]) -> Limit {
    let failed: Vec<_> = forwards.iter().filter(|forward| forward.straddles).collect();
    // Waits overlap unless one's store follows the other's load. All that span the back edge do.
    let (mut within, across): (Vec<&Forward>, Vec<_>) = failed.iter().partition(|forward| forward.trips == 0);
    within.sort_by_key(|forward| forward.load);
    let mut count = across.iter().map(|forward| 1.0 / f64::from(forward.trips)).fold(0.0, f64::max);
    let mut free = 0;
    for forward in within {
        if forward.store >= free {
            (count, free) = (count + 1.0, forward.load);
        }
    }
    let instructions = failed.iter().flat_map(|forward| [forward.store, forward.load]).collect();
    let cycles = count * model.core(Parameter::FailedForwardCycles);
    Limit::new(BoundKind::Resource, FAILED_FORWARDS_BOUND, cycles, instructions)
}

/// The cache takes two stores at once only if they follow each other and lie close together.
pub fn commits(model: &Model, code: &[Priced]) -> Limit {
    let store = |each: &Priced| each.instruction.memory.filter(|access| access.stores);
    let reach = model.core(Parameter::StorePairBytes) as u64;
    let close = |&(from, a): &(usize, Access), &(to, b): &(usize, Access)| {
        // A register that is given another address says nothing of the last one.
        let moves_it = |each: &Priced| {
            let stepped = RegSet::from_iter(each.instruction.stepped_register());
            !((each.instruction.writes - stepped) & b.registers()).is_empty()
        };
        (a.base, a.index) == (b.base, b.index)
            && a.displacement.abs_diff(b.displacement) < reach
            && !code[from + 1..to].iter().any(moves_it)
    };
    let mut stores = code.iter().enumerate().filter_map(|(at, each)| Some((at, store(each)?))).peekable();
    let mut commits = 0.0;
    while let Some(first) = stores.next() {
        stores.next_if(|second| close(&first, second));
        commits += 1.0;
    }
    let cycles = commits * model.core(Parameter::StoreCommitCycles)
        + lone_narrow_stores(code.iter().filter_map(store)) * model.core(Parameter::NarrowStoreCycles);
    Limit::new(
        BoundKind::Resource,
        "stores to the cache",
        cycles,
        positions(code, |each| store(each).is_some()),
    )
}

/// The stores of under four bytes that cannot be merged with the store before them, as it is to another array.
fn lone_narrow_stores(stores: impl DoubleEndedIterator<Item = Access> + Clone) -> f64 {
    let before = stores.clone().next_back().into_iter().chain(stores.clone());
    stores.zip(before).filter(|(store, before)| store.bytes < 4 && store.base != before.base).count() as f64
}
