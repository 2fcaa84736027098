//! Turns one process's counters for one cache into exact counts.
//!
//! Most counters move when their block starts. A thread that leaves the block midway, for a signal handler
//! or for good, makes a *cut*: the instructions from there on ran once less. Coming back from the
//! handler undoes the cut, so a signal leaves no trace in the counts.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Cache, Place};
use crate::count::kernel::Shared;
use crate::count::record::{Location, Span};
use crate::count::translate::layout::area;
use crate::count::translate::{Counter, Flow, Position, decoder};

#[derive(Default)]
pub struct Tally {
    /// How often each block started, in so far as no thread's counter holds it.
    starts: Vec<u64>,
    /// By block and offset.
    cuts: BTreeMap<(u32, u16), i64>,
    /// By block and target.
    edges: BTreeMap<(u32, Location), u64>,
    /// How to go on from each address at which a cut was made.
    resumptions: FxHashMap<u64, Resumption>,
}

struct Resumption {
    block: u32,
    offset: u16,
    code: u32,
}

impl Tally {
    /// Accounts for a thread that is taken out of the cache. `target` is where it is in the objects.
    pub fn leave(&mut self, cache: &Cache, place: &Place, target: Option<Location>) {
        self.starts.resize(cache.blocks.len(), 0);
        let block = |index: u32| cache.blocks[index as usize].block;
        match place.position {
            // The branch before it was not taken, though nothing of this block ran.
            Position::Starting { block: index } | Position::Recorded { block: index }
                if block(index).private =>
            {
                self.start_and_cut(index, 0)
            }
            Position::Inside { block: index, offset } if block(index).counter == Counter::AtExit => {
                self.start_and_cut(index, offset);
            }
            Position::Inside { block, offset } => {
                *self.cuts.entry((block, offset)).or_default() += 1;
                self.resumptions.insert(place.native.rip, Resumption { block, offset, code: place.restart });
            }
            Position::Leaving { block } => self.starts[block as usize] += 1,
            Position::Dispatching => self.add_edge(place.site, target, 1),
            _ => {}
        }
    }

    /// For a block that is left before its counter has moved.
    fn start_and_cut(&mut self, block: u32, offset: u16) {
        self.starts[block as usize] += 1;
        *self.cuts.entry((block, offset)).or_default() += 1;
    }

    /// The cache offset at which a thread can go on in the middle of a block.
    pub fn resume(&mut self, cache: &Cache, address: u64) -> Option<u32> {
        let &Resumption { block, offset, code } = self.resumptions.get(&address)?;
        if cache.blocks[block as usize].block.checked || !cache.batches[cache.batch_of(block)].live {
            return None;
        }
        *self.cuts.entry((block, offset)).or_default() -= 1;
        Some(code)
    }

    fn add_edge(&mut self, site: u32, target: Option<Location>, count: u64) {
        // Site 0 is that of returns.
        let Some(block) = site.checked_sub(1).filter(|_| count > 0) else { return };
        self.starts[block as usize] += count;
        if let Some(target) = target {
            *self.edges.entry((block, target)).or_default() += count;
        }
    }

    /// Adds the counters of one thread's area.
    pub fn absorb(&mut self, cache: &Cache, area: &Shared) {
        self.starts.resize(cache.blocks.len(), 0);
        for (block, starts) in (0..).zip(&mut self.starts) {
            *starts += area.load(area::block_counter(block));
        }
        for (index, edge) in (0..).zip(&cache.edges) {
            self.add_edge(edge.site, Some(edge.location), area.load(area::edge_counter(index)));
        }
    }

    /// Gives each stretch of instructions that ran. Call it once every area is absorbed.
    pub fn spans(&self, cache: &Cache, mut record: impl FnMut(Span)) {
        for batch in &cache.batches {
            for index in batch.blocks.clone() {
                let mut count = self.starts[index as usize];
                let mut cuts = self.cuts.range((index, 0)..=(index, u16::MAX)).peekable();
                if count == 0 && cuts.peek().is_none() {
                    continue;
                }
                let (address, bytes) = (cache.blocks[index as usize].block.address, cache.original(index));
                let span = |range: std::ops::Range<usize>, count| Span {
                    location: batch.origin.locate(address + range.start as u64),
                    bytes: &bytes[range],
                    count,
                    taken: 0,
                    targets: Vec::new(),
                };
                let mut start = 0;
                for (&(_, offset), &cut) in cuts.filter(|(_, cut)| **cut != 0) {
                    record(span(start..offset.into(), count));
                    (start, count) = (offset.into(), count.saturating_sub_signed(cut));
                }
                let (taken, targets) = self.exits(cache, index, count);
                record(Span { taken, targets, ..span(start..bytes.len(), count) });
            }
        }
    }

    /// How often the branch of a block that ran to its end `count` times was taken, and where it led.
    fn exits(&self, cache: &Cache, block: u32, count: u64) -> (u64, Vec<(Location, u64)>) {
        let last =
            decoder(cache.original(block), cache.blocks[block as usize].block.address).into_iter().last();
        let direct = |target, count| Vec::from_iter(cache.direct_target(block, target).map(|to| (to, count)));
        match last.as_ref().map(Flow::of) {
            Some(Flow::Branch(target)) => {
                let taken = count.saturating_sub(self.starts[block as usize + 1]);
                (taken, direct(target, taken))
            }
            Some(Flow::Jump(target) | Flow::Call(target)) => (0, direct(target, count)),
            _ => {
                let edges = self.edges.range((block, Location::default())..(block + 1, Location::default()));
                (0, edges.map(|(&(_, target), &count)| (target, count)).collect())
            }
        }
    }
}

impl Cache {
    fn direct_target(&self, block: u32, target: u64) -> Option<Location> {
        let origin = |block| &self.batches[self.batch_of(block)].origin;
        let own = origin(block);
        let holder = if own.range.contains(&target) { own } else { origin(self.entries.get(&target)?.block) };
        Some(holder.locate(target))
    }
}
