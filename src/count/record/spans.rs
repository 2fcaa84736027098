//! The distinct stretches of code that ran. A large program has a million, so they are packed.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Location;

/// A span without bytes stands for a target.
#[derive(Default)]
pub struct Spans {
    /// Each with its share of `bytes`.
    list: Vec<(Location, Range<u32>)>,
    bytes: Vec<u8>,
}

impl Spans {
    pub fn get(&self, number: usize) -> (Location, &[u8]) {
        let (location, share) = &self.list[number];
        (*location, &self.bytes[share.start as usize..share.end as usize])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Location, &[u8])> {
        (0..self.list.len()).map(|number| self.get(number))
    }
}

/// The number of each span, by its hash or else by the first free value after that.
#[derive(Default)]
pub struct Numbers(FxHashMap<u32, u32>);

impl Numbers {
    /// Adds the span if it is new.
    pub fn of(&mut self, span: (Location, &[u8]), spans: &mut Spans) -> usize {
        let mut hash = FxBuildHasher.hash_one(span) as u32;
        loop {
            match self.0.entry(hash) {
                Entry::Occupied(known) if spans.get(*known.get() as usize) == span => {
                    return *known.get() as usize;
                }
                Entry::Occupied(_) => hash = hash.wrapping_add(1),
                Entry::Vacant(free) => {
                    let start = spans.bytes.len() as u32;
                    spans.bytes.extend_from_slice(span.1);
                    spans.list.push((span.0, start..spans.bytes.len() as u32));
                    return *free.insert(spans.list.len() as u32 - 1) as usize;
                }
            }
        }
    }
}
