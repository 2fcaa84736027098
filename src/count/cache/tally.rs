//! Turns one process's counters for one cache into exact counts.
//!
//! Most counters move when their block starts. A thread that leaves the block midway, for a signal handler
//! or for good, makes a *cut*: the instructions from there on ran once less. Coming back from the
//! handler undoes the cut, so a signal leaves no trace in the counts.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Cache, Place};
use crate::count::kernel::Shared;
use crate::count::record::{Location, Origin, Span};
use crate::count::translate::layout::area;
use crate::count::translate::{Counter, Flow, Position, Turn};

#[derive(Default)]
pub struct Tally {
    /// How often each block started, in so far as no thread's counter holds it.
    starts: Vec<u64>,
    /// By block and offset.
    cuts: BTreeMap<(u32, u16), i64>,
    /// By the number of the edge.
    edges: Vec<u64>,
    /// The indirect branches that the tracer took for a thread, by block and target.
    missed: BTreeMap<(u32, u64, Option<Location>), u64>,
    /// How to go on from each address at which a cut was made.
    resumptions: FxHashMap<u64, Resumption>,
}

/// Some of a block's bytes, which ran `count` times.
pub(super) struct Ran<'a> {
    pub block: u32,
    pub bytes: Range<usize>,
    pub count: u64,
    /// How they were left.
    pub flow: Flow,
    pub taken: u64,
    pub targets: &'a [Target],
}

pub(super) struct Target {
    pub address: u64,
    /// `None` for a direct branch, or where there is no code.
    location: Option<Location>,
    pub count: u64,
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
            // The way to it was taken, though nothing of this block ran.
            Position::Starting { block: index }
            | Position::Changed { block: index }
            | Position::Recorded { block: index }
                if block(index).private =>
            {
                self.start_and_cut(cache, index, 0)
            }
            Position::Inside { block: index, offset } if block(index).counter == Counter::AtExit => {
                self.start_and_cut(cache, index, offset);
            }
            Position::Inside { block, offset } => {
                *self.cuts.entry((block, offset)).or_default() += 1;
                self.resumptions.insert(place.native.rip, Resumption { block, offset, code: place.restart });
            }
            Position::Leaving { block } => self.starts[block as usize] += 1,
            Position::Retired { block, offset } => *self.cuts.entry((block, offset)).or_default() += 1,
            // Site 0 is that of returns.
            Position::Dispatching | Position::Guessing { .. } if place.site > 0 => {
                *self.missed.entry((place.site - 1, place.native.rip, target)).or_default() += 1;
            }
            _ => {}
        }
    }

    /// For a block that is left before its counter has moved.
    fn start_and_cut(&mut self, cache: &Cache, block: u32, offset: u16) {
        self.starts[block as usize] +=
            u64::from(cache.blocks[block as usize].block.counter != Counter::Derived);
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

    /// Adds the counters of one thread's area.
    pub fn absorb(&mut self, cache: &Cache, area: &Shared) -> std::io::Result<()> {
        self.starts.resize(cache.blocks.len(), 0);
        self.edges.resize(cache.edges.len(), 0);
        area.add_words(area::block_counter(0), &mut self.starts)?;
        area.add_words(area::edge_counter(0), &mut self.edges)
    }

    pub(super) fn low_halves(&self) -> [Vec<u32>; 2] {
        [&self.starts, &self.edges].map(|counters| counters.iter().map(|&count| count as u32).collect())
    }

    /// What the counters have gained since they had these `low_halves`, if that is less than 2³¹.
    pub(super) fn since(mut self, low_halves: &[Vec<u32>; 2]) -> Tally {
        for (counters, earlier) in [&mut self.starts, &mut self.edges].into_iter().zip(low_halves) {
            for (count, earlier) in counters.iter_mut().zip(earlier).filter(|(count, _)| **count > 0) {
                // The counters of a process that has left are gone.
                *count = (*count as u32).wrapping_sub(*earlier).cast_signed().max(0) as u64;
            }
        }
        self
    }

    /// Gives each stretch of instructions that ran. Call it once every area is absorbed.
    pub fn spans(self, cache: &Cache, mut record: impl FnMut(Span)) {
        let mut batch = 0;
        self.walk(cache, 1, |ran| {
            batch += cache.batches[batch..].iter().take_while(|batch| batch.blocks.end <= ran.block).count();
            let (origin, address) =
                (&cache.batches[batch].origin, cache.blocks[ran.block as usize].block.address);
            let locate = |target: &Target| match ran.flow.direct_target() {
                Some(_) => cache.direct_target(origin, target.address),
                None => target.location,
            };
            record(Span {
                location: origin.locate(address + ran.bytes.start as u64),
                bytes: &cache.original(ran.block)[ran.bytes],
                count: ran.count,
                taken: ran.taken,
                targets: ran
                    .targets
                    .iter()
                    .filter_map(|target| Some((locate(target)?, target.count)))
                    .collect(),
            });
        });
    }

    /// Visits the blocks that started at least `least` times, or were cut, in order.
    pub(super) fn walk(mut self, cache: &Cache, least: u64, mut visit: impl FnMut(Ran)) {
        let counted =
            cache.edges.iter().zip(&self.edges).filter(|(edge, count)| edge.site > 0 && **count > 0);
        let mut edges = Vec::from_iter(self.missed);
        edges
            .extend(counted.map(|(edge, &count)| ((edge.site - 1, edge.target, Some(edge.location)), count)));
        edges.sort_unstable();
        for &((block, ..), count) in &edges {
            if cache.blocks[block as usize].block.counter == Counter::AtExit {
                self.starts[block as usize] += count;
            }
        }
        let (mut cuts, mut edges) = (self.cuts.into_iter().peekable(), edges.into_iter().peekable());
        let mut targets = Vec::new();
        for block in 0..cache.block_count() {
            let (mut start, mut count) = (0, self.starts[block as usize]);
            let is_cut = cuts.peek().is_some_and(|((next, _), _)| *next == block);
            if count < least && !is_cut {
                while edges.next_if(|((next, ..), _)| *next == block).is_some() {}
                continue;
            }
            while let Some(((_, offset), cut)) = cuts.next_if(|((next, _), _)| *next == block) {
                if cut != 0 {
                    visit(Ran {
                        block,
                        bytes: start..offset.into(),
                        count,
                        flow: Flow::Next,
                        taken: 0,
                        targets: &[],
                    });
                    (start, count) = (offset.into(), count.saturating_sub_signed(cut));
                }
            }
            targets.clear();
            while let Some(((_, address, location), count)) = edges.next_if(|((next, ..), _)| *next == block)
            {
                targets.push(Target { address, location, count });
            }
            let bytes = cache.original(block);
            let flow = cache.blocks[block as usize]
                .block
                .last_instruction(bytes)
                .as_ref()
                .map_or(Flow::Next, Flow::of);
            let taken = derive(cache, block, flow, count, &mut self.starts, &mut targets);
            visit(Ran { block, bytes: start..bytes.len(), count, flow, taken, targets: &targets });
        }
    }
}

/// For a block that ran to its end `count` times, works out the ways that have no counters: the start of the next block, and
/// one more of its `targets`. Gives how often its branch was taken.
fn derive(
    cache: &Cache,
    block: u32,
    flow: Flow,
    count: u64,
    starts: &mut [u64],
    targets: &mut Vec<Target>,
) -> u64 {
    let (next, turn) = (block as usize + 1, cache.plans.get(&block).map_or(&Turn::Usual, |plan| &plan.turn));
    match turn {
        Turn::Join => starts[next] = count,
        &Turn::Branch { other: Some(other), .. } => {
            starts[next] = count.saturating_sub(starts[other as usize])
        }
        Turn::Guess(guesses) => {
            let rest = count.saturating_sub(targets.iter().map(|target| target.count).sum());
            let derived = guesses.iter().filter(|guess| guess.counter == Counter::Derived);
            let edges = derived.map(|guess| &cache.edges[guess.edge as usize]);
            targets.extend(edges.map(|edge| Target {
                address: edge.target,
                location: Some(edge.location),
                count: rest,
            }));
        }
        _ => {}
    }
    let taken = match (flow, turn) {
        (Flow::Branch(_), Turn::Branch { inverted: true, .. }) => starts[next].min(count),
        (Flow::Branch(_), _) => count.saturating_sub(starts[next]),
        _ => 0,
    };
    let count = if matches!(flow, Flow::Branch(_)) { taken } else { count };
    targets.extend(flow.direct_target().map(|address| Target { address, location: None, count }));
    taken
}

impl Cache {
    fn direct_target(&self, own: &Origin, target: u64) -> Option<Location> {
        let holder = match own.range.contains(&target) {
            true => own,
            false => &self.batches[self.batch_of(self.entries.get(&target)?.block)].origin,
        };
        Some(holder.locate(target))
    }
}
