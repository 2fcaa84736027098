//! Finds the code that is hot, and puts trees in its place while the threads run on; see `translate::tree`.

use rustc_hash::FxHashMap;

use super::{Cache, Tally};
use crate::count::kernel::Shared;
use crate::count::record::Origin;
use crate::count::translate::layout::{MOST_BLOCKS, MOST_EDGES, cache};
use crate::count::translate::{Forester, Profile, Source, Turn};

/// The executions of a block that cost about as much time as it takes to translate it again.
const HOT: u64 = 2000;
/// How many times more it costs to run a first translation that compares its bytes.
const COST_OF_CHECKS: u64 = 8;

/// The counters as they were when trees were last grown.
#[derive(Default)]
pub(super) struct Past {
    /// Their low halves.
    counters: [Vec<u32>; 2],
    rounds: u32,
}

impl Cache {
    /// Grows new trees, if what ran since the last would have gained enough by them, and tells whether it did.
    /// `mapping` tells what holds an address.
    pub fn renew_trees<'a>(
        &mut self,
        areas: &[&Shared],
        is_eager: bool,
        mapping: impl Fn(u64) -> Option<(Source<'a>, Origin)>,
    ) -> std::io::Result<bool> {
        let hot = if is_eager { 1 } else { HOT };
        let counters = || {
            let mut counters = Tally::default();
            areas.iter().try_for_each(|area| counters.absorb(self, area)).map(|()| counters)
        };
        let (mut blocks, mut waste) = (0, 0);
        counters()?.since(&self.past.counters).walk(self, hot, |ran| {
            let block = &self.blocks[ran.block as usize].block;
            blocks += 1;
            waste += match self.plans.get(&ran.block).map(|plan| &plan.turn) {
                None => ran.count * if block.checked { COST_OF_CHECKS } else { 1 },
                Some(&Turn::Branch { inverted, other: Some(_) }) => {
                    let unlikely = if inverted { ran.count - ran.taken } else { ran.taken };
                    unlikely.saturating_sub(ran.count - unlikely)
                }
                Some(Turn::Guess(guesses)) if !guesses.is_empty() => {
                    let missed = ran
                        .targets
                        .iter()
                        .filter(|to| guesses.iter().all(|guess| guess.target != to.address));
                    missed.map(|to| to.count).sum::<u64>().saturating_sub(ran.count / 4) * 4
                }
                _ => 0,
            };
        });
        // Old trees keep their memory, so each round must gain more than the one before.
        let cost = (blocks * HOT) as f64 * 1.05_f64.powi(self.past.rounds as i32);
        let is_due = waste as f64 > if is_eager { 0.0 } else { cost };
        if is_due {
            let (now, mut profile) = (counters()?, Profile::default());
            let past = Past { counters: now.low_halves(), rounds: self.past.rounds + 1 };
            now.since(&self.past.counters).walk(self, hot.div_ceil(16), |ran| {
                let targets = ran.targets.iter().map(|target| (target.address, target.count));
                profile.add(self.blocks[ran.block as usize].block.end(), ran.flow, ran.count, targets);
            });
            self.past = past;
            self.grow_trees(&profile, hot, mapping);
        }
        Ok(is_due)
    }

    fn grow_trees<'a>(
        &mut self,
        profile: &Profile,
        hot: u64,
        mapping: impl Fn(u64) -> Option<(Source<'a>, Origin)>,
    ) {
        let (mut forester, mut sources) = (Forester::new(profile, hot), FxHashMap::default());
        let (mut code, first) = (self.assembler(), self.block_count());
        let mut unguessed = Vec::new();
        while let Some(root) = forester.next_root() {
            let has_room = code.here() < cache::CODE_SIZE / 4
                && self.block_count() < MOST_BLOCKS / 2
                && self.edges.len() + unguessed.len() < MOST_EDGES as usize / 2;
            let Some((source, origin)) = mapping(root).filter(|_| has_room) else { continue };
            let source = sources.entry(origin.range.start).or_insert(source);
            let start = self.block_count();
            let (blocks, plans): (Vec<_>, Vec<_>) = forester.grow(root, source, start).into_iter().unzip();
            for ((index, block), mut plan) in (start..).zip(&blocks).zip(plans) {
                if let Turn::Guess(guesses) = &mut plan.turn {
                    let locate = |target| mapping(target).map(|(_, origin)| origin.locate(target));
                    guesses.retain_mut(|guess| {
                        let edge =
                            locate(guess.target).map(|to| self.number_edge(index + 1, guess.target, to));
                        edge.inspect(|&edge| guess.edge = edge).is_some()
                    });
                    // The last to be added is the first of its chain.
                    let rest = profile.targets(block.end()).into_iter().skip(guesses.len()).rev();
                    unguessed
                        .extend(rest.filter_map(|(target, _)| Some((index + 1, target, locate(target)?))));
                }
                self.plans.insert(index, plan);
            }
            self.add_batch(&mut code, blocks, source, origin);
        }
        let changes = self.enter(first);
        self.append(code);
        for (site, target, location) in unguessed.into_iter().take(MOST_EDGES as usize / 4) {
            self.add_edge(site, target, location);
        }
        self.apply(changes);
    }
}
