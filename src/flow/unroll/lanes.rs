//! The factor of a vector loop that has no scalar sibling to be measured against.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Clues, Site, Unroll, copies};
use crate::flow::Stream;
use crate::isa::{Access, Class};

/// Of one stride, from which the bytes of a trip are added up.
const MOST_STREAMS: usize = 64;

pub fn factor(clues: &Clues) -> Unroll {
    if let Some((step, scale)) = clues.motion.lane_mask {
        // A count of `2 * n` may be the source's, or stand for two lanes an iteration.
        return match (u32::try_from(step), scale) {
            (Ok(lanes), 0) => Unroll::Guess(lanes),
            (Ok(lanes), 1) => Unroll::Known(lanes),
            _ => Unroll::Unknown,
        };
    }
    let has_remainder =
        clues.remainder().any(|each| each.vector.is_none_or(|vector| vector.bytes < clues.vector_bytes));
    let lanes = elements_a_trip(clues);
    match clues.motion.count_divisor.filter(|&divisor| clues.steps_divide_by(divisor)) {
        Some(divisor) if has_remainder => Unroll::Known(divisor),
        Some(divisor) if !clues.has_sites() || lanes == Some(divisor) => Unroll::Guess(divisor),
        Some(_) => Unroll::Unknown,
        None if clues.motion.trips.is_some() || has_narrower_leftovers(clues) => {
            lanes.map_or(Unroll::Unknown, Unroll::Guess)
        }
        // With no remainder for a count that varies, the lanes hold parts of one iteration.
        None => Unroll::Guess(copies::factor(clues).factor().unwrap_or(1)),
    }
}

/// Whether code outside the loop accesses single elements where the loop accesses many at once.
pub fn has_narrower_leftovers(clues: &Clues) -> bool {
    let streams: FxHashSet<u64> = clues.motion.streams.iter().map(|stream| stream.address).collect();
    let mut narrowest: FxHashMap<Site, u16> = FxHashMap::default();
    for (each, site) in clues.body.iter().filter(|(each, _)| streams.contains(&each.address)) {
        if let Some((access, site)) = each.memory.zip(*site) {
            narrowest
                .entry(site)
                .and_modify(|bytes| *bytes = access.bytes.min(*bytes))
                .or_insert(access.bytes);
        }
    }
    let mut outside =
        clues.leftovers.iter().filter_map(|(each, site)| Some((each.memory?, *narrowest.get(site)?)));
    let is_narrower = |(access, inside): (Access, u16)| access.bytes < inside && inside >= 4;
    outside.any(is_narrower)
}

/// Takes the elements to lie next to each other, one for each iteration.
fn elements_a_trip(clues: &Clues) -> Option<u32> {
    let is_nested = |site: &Option<Site>| site.is_some_and(|site| clues.nested_sites.contains(&site));
    let has_vectors = clues.body.iter().any(|(each, _)| each.vector.is_some());
    if !has_vectors || clues.body.iter().any(|(each, site)| each.vector.is_some() && is_nested(site)) {
        return None;
    }
    let lanes = |shuffles: bool| {
        let chosen = clues.body.iter().filter(move |(each, _)| shuffles || each.class != Class::Shuffle);
        chosen.filter_map(|(each, _)| each.vector?.lane_bytes)
    };
    let strides = clues.motion.strides();
    let scales =
        clues.body.iter().filter_map(|(each, _)| each.memory.filter(|access| access.index.is_some()));
    // Where narrow values are widened, the narrowest lanes are in the shuffles that do it.
    let widens = strides.len() > 1 || lanes(false).next().is_none();
    let element =
        scales.map(|access| access.scale).min().filter(|&scale| scale > 1).or_else(|| lanes(widens).min())?;
    // A stride says how far a trip goes, not how much it touches on the way.
    let touched = |stride: &u64| {
        let streams = || clues.motion.streams.iter().filter(|stream| stream.stride == *stride);
        let with = |first: &Stream| {
            let is_near = |other: &&Stream| {
                let ahead = other.start.1.wrapping_sub(first.start.1) as u64;
                other.start.0 == first.start.0 && other.stores == first.stores && ahead < *stride
            };
            streams().filter(is_near).map(|stream| u64::from(stream.bytes)).sum::<u64>()
        };
        streams().take(MOST_STREAMS).map(with).max().unwrap_or(0).min(*stride)
    };
    let bytes = strides.first().map_or(clues.vector_bytes.into(), touched);
    u32::try_from(bytes / u64::from(element)).ok().filter(|&lanes| lanes > 0)
}
