//! Which loads of a trip read what a store of it, or of an earlier trip, wrote.

use std::cmp::Reverse;

use super::linear::Linear;
use super::symbolic::{Observed, overlap};
use crate::isa::{Forward, Instruction};

/// A store further back than this has left the store buffer, or is hidden by the trips between.
const FARTHEST_FORWARD: i64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stored {
    address: Linear,
    /// Trips back, and the instruction.
    age: (u32, Reverse<usize>),
}

/// For each register that the last trip loads, the latest store that overlaps its bytes.
pub fn forwards(code: &[&Instruction], seen: &[Vec<Observed>], strides: &[Option<i64>]) -> Vec<Forward> {
    let last = seen.len() - 1;
    let mut stores: Vec<Stored> = Vec::new();
    let storing: Vec<usize> =
        (0..code.len()).filter(|&at| code[at].memory.is_some_and(|m| m.stores)).collect();
    for back in 0..=FARTHEST_FORWARD {
        for &at in &storing {
            let address = match (last.checked_sub(back as usize), strides[at]) {
                (Some(trip), _) => seen[trip][at].address,
                (None, Some(stride)) if stride != 0 => {
                    seen[last][at].address.and_then(|latest| latest.plus(&Linear::constant(stride), -back))
                }
                _ => None,
            };
            stores.extend(address.map(|address| Stored { address, age: (back as u32, Reverse(at)) }));
        }
    }
    stores.sort_unstable();
    let bytes = |at: usize| code[at].memory.map_or(0, |access| access.bytes);
    let widest = storing.iter().map(|&at| i64::from(bytes(at))).max().unwrap_or(1);
    let forward = |(load, part): (usize, u32)| {
        let width = bytes(load) / code[load].accesses() as u16;
        let address = seen[last][load].address?.plus(&Linear::constant(width.into()), part.into())?;
        let feeds = |&&Stored { address: stored, age: (_, Reverse(store)) }: &&Stored| {
            // Accesses that move at different paces meet once, not in every trip.
            let keep_pace = strides[store].zip(strides[load]).is_none_or(|(a, b)| a == b);
            keep_pace && overlap(&stored, bytes(store), &address, width)
        };
        let from = |offset: i64| {
            let mut bound = address;
            bound.constant = bound.constant.saturating_add(offset);
            stores.partition_point(|each| each.address < bound)
        };
        let start = from(1 - widest);
        let mut near = &stores[start..from(width.into()).max(start)];
        let latest_at_each_address = std::iter::from_fn(|| {
            let first = near.first()?.address;
            let alike = near.split_off(..near.partition_point(|each| each.address == first))?;
            Some(alike[alike.partition_point(|each| each.age <= (0, Reverse(load)))..].iter().find(feeds))
        });
        let &Stored { address: stored, age: (trips, Reverse(store)) } =
            latest_at_each_address.flatten().min_by_key(|each| each.age)?;
        let offset = address.constant.wrapping_sub(stored.constant);
        let straddles = offset < 0 || offset + i64::from(width) > bytes(store).into();
        Some(Forward { store, load, trips, straddles })
    };
    let loads = (0..code.len()).filter(|&at| code[at].memory.is_some_and(|access| access.loads));
    let parts = loads.flat_map(|load| (0..code[load].accesses()).map(move |part| (load, part)));
    let mut forwards: Vec<Forward> = parts.filter_map(forward).collect();
    forwards.dedup();
    forwards
}
