//! Plans the second translation of hot code, from what its first has counted.
//!
//! A *tree* is a block that other code can lead to, its *root*, and private copies of the blocks that mostly follow it.
//! The likelier way of each branch comes straight after it and has no counter: it ran as often as the branch, less the
//! other way. So the usual path through a tree costs one increment and takes no jump. An indirect branch first tries
//! its commonest targets. A plan decides only the speed; whichever way the program goes, it is counted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::check::{Loans, left_alone};
use super::instruction::{Flow, decoder, may_change_code};
use super::layout::PAGE;
use super::plan::{Counter, Guess, Plan, TranslatedBlock, Turn};
use super::source::{Scan, Source};

/// A tree gets its own copy of a block if it brings this share of the block's arrivals, so few copies are made.
const SHARE: f64 = 0.3;
const MOST_BLOCKS: usize = 256;
const MOST_TRIPS: usize = 4;
const MOST_UNROLLED_BYTES: u64 = 512;
/// `jrcxz` reaches no more.
const MOST_GUESSES: usize = 3;

/// What ran lately. A block is known by its end, since those that overlap share it.
#[derive(Default)]
pub struct Profile {
    /// How often the branch before an address fell through, and how often it was taken.
    branches: FxHashMap<u64, [u64; 2]>,
    targets: FxHashMap<u64, BTreeMap<u64, u64>>,
    arrivals: FxHashMap<u64, u64>,
    /// The targets of calls and indirect jumps, and then those of jumps backwards.
    seeds: Vec<(bool, u64)>,
}

impl Profile {
    /// A block that ends at `end` ran `count` times, and went to these `targets`.
    pub fn add(&mut self, end: u64, flow: Flow, count: u64, targets: impl Iterator<Item = (u64, u64)>) {
        let mut jumps = 0;
        for (target, count) in targets {
            jumps += count;
            *self.arrivals.entry(target).or_default() += count;
            match flow {
                Flow::Branch(_) | Flow::Jump(_) => {
                    self.seeds.extend((target < end).then_some((true, target)))
                }
                _ => self.seeds.push((false, target)),
            }
            if matches!(flow, Flow::IndirectCall | Flow::IndirectJump) {
                *self.targets.entry(end).or_default().entry(target).or_default() += count;
            }
        }
        let onwards = match flow {
            Flow::Branch(_) => {
                let ways = self.branches.entry(end).or_default();
                *ways = [ways[0] + count.saturating_sub(jumps), ways[1] + jumps];
                count.saturating_sub(jumps)
            }
            Flow::Call(_) | Flow::IndirectCall | Flow::Syscall => count,
            _ => return,
        };
        *self.arrivals.entry(end).or_default() += onwards;
    }

    /// Those of the indirect branch before `end`, with their counts, the commonest first.
    pub fn targets(&self, end: u64) -> Vec<(u64, u64)> {
        let mut targets =
            Vec::from_iter(self.targets.get(&end).into_iter().flatten().map(|(&to, &count)| (to, count)));
        targets.sort_by_key(|&(_, count)| Reverse(count));
        targets
    }

    fn arrivals(&self, address: u64) -> f64 {
        self.arrivals.get(&address).map_or(0.0, |&count| count as f64)
    }
}

/// Chooses the roots, and grows a tree from each.
pub struct Forester<'a> {
    profile: &'a Profile,
    /// How often code must have run to be hot.
    hot: f64,
    seeds: std::vec::IntoIter<(bool, u64)>,
    /// Where trees lead that have been grown.
    exits: VecDeque<u64>,
    roots: FxHashSet<u64>,
    /// How many of the arrivals at an address go to copies in trees.
    absorbed: FxHashMap<u64, f64>,
}

/// A way that a tree can go on, and how often it would.
#[derive(Clone, Copy)]
struct Way {
    address: u64,
    count: f64,
}

impl<'a> Forester<'a> {
    pub fn new(profile: &'a Profile, hot: u64) -> Forester<'a> {
        let mut seeds = profile.seeds.clone();
        seeds.sort_unstable();
        let (exits, roots, absorbed) = Default::default();
        Forester { profile, hot: hot as f64, seeds: seeds.into_iter(), exits, roots, absorbed }
    }

    pub fn next_root(&mut self) -> Option<u64> {
        loop {
            let root = self.exits.pop_front().or_else(|| Some(self.seeds.next()?.1))?;
            if self.unabsorbed(root) >= self.hot && self.roots.insert(root) {
                return Some(root);
            }
        }
    }

    fn unabsorbed(&self, address: u64) -> f64 {
        self.profile.arrivals(address) - self.absorbed.get(&address).unwrap_or(&0.0)
    }

    /// The blocks of the tree, of which the root will have the index `first`; none if it cannot be translated.
    pub fn grow(&mut self, root: u64, source: &mut Source, first: u32) -> Vec<(TranslatedBlock, Plan)> {
        let mut tree = Vec::new();
        if scan(source, root).end == root {
            return tree;
        }
        // The unlikely ways, each with the block that branches to it.
        let mut forks = VecDeque::new();
        self.follow(Way { address: root, count: self.unabsorbed(root) }, true, source, &mut tree, &mut forks);
        while let Some((parent, way)) = forks.pop_front() {
            let index = first + tree.len() as u32;
            if let Turn::Branch { other, .. } = &mut tree[parent].1.turn {
                *other = Some(index);
            }
            let is_copied = self.copies(way, source, &tree);
            self.follow(way, is_copied, source, &mut tree, &mut forks);
        }
        tree[0].0.private = false;
        if source.checked {
            place_checks(&mut tree, source);
        }
        tree
    }

    /// Whether the tree gets a copy of what lies that way. If not, that may become a root.
    fn copies(&mut self, way: Way, source: &mut Source, tree: &[(TranslatedBlock, Plan)]) -> bool {
        let is_copied = way.count >= (self.hot / 4.0).max(SHARE * self.profile.arrivals(way.address))
            && tree.len() < MOST_BLOCKS
            && (tree[0].0.address != way.address || source.checked && may_unroll(tree))
            && scan(source, way.address).end != way.address;
        match is_copied {
            true => *self.absorbed.entry(way.address).or_default() += way.count,
            false => self.exits.push_back(way.address),
        }
        is_copied
    }

    /// Adds a block with a counter, and those that most likely follow it. If `way` is not copied, that is one empty block.
    fn follow(
        &mut self,
        mut way: Way,
        mut is_copied: bool,
        source: &mut Source,
        tree: &mut Vec<(TranslatedBlock, Plan)>,
        forks: &mut VecDeque<(usize, Way)>,
    ) {
        let mut is_derived = false;
        loop {
            let Way { address, count } = way;
            let copy = is_copied.then(|| scan(source, address));
            let (end, flow) = copy.map_or((address, Flow::Next), |copy| (copy.end, copy.flow));
            let counter = match (is_derived, &copy) {
                (true, _) => Counter::Derived,
                (_, Some(copy)) => source.counter(copy),
                _ => source.counter_before(address),
            };
            let block = TranslatedBlock {
                address,
                length: (end - address) as u16,
                verbatim: copy.map_or(0, |copy| copy.verbatim),
                private: true,
                checked: source.checked && is_copied,
                counter,
                has_alarm: false,
                falls_through: false,
            };
            let at = tree.len();
            tree.push((block, Plan::default()));
            if matches!(flow, Flow::IndirectCall | Flow::IndirectJump) {
                tree[at].1.turn = Turn::Guess(self.guesses(end, counter, source));
            }
            way = Way { address: end, count };
            match flow {
                _ if !is_copied => return,
                Flow::Branch(target) => {
                    let [falls, jumps] =
                        self.profile.branches.get(&end).unwrap_or(&[1, 1]).map(|ways| ways as f64);
                    let part = |address, ways: f64| Way { address, count: count * ways / (falls + jumps) };
                    let mut ways = [part(end, falls), part(target, jumps)];
                    let bytes = &source.bytes_from(address)[..block.length.into()];
                    let is_jcc =
                        block.last_instruction(bytes).is_some_and(|last| last.is_jcc_short_or_near());
                    let is_taken = is_jcc && jumps > falls;
                    ways.rotate_left(is_taken.into());
                    is_derived = is_jcc && self.copies(ways[0], source, tree);
                    // If the likely way leaves the tree, the branch itself takes it there.
                    let leaves = is_jcc && !is_derived;
                    way = ways[usize::from(leaves)];
                    is_copied = is_derived || self.copies(way, source, tree);
                    forks.extend(is_derived.then_some((at, ways[1])));
                    tree[at].1.turn = Turn::Branch { inverted: is_taken != leaves, other: None };
                }
                Flow::Next | Flow::Jump(_) => {
                    way.address = flow.direct_target().unwrap_or(end);
                    if !self.copies(way, source, tree) {
                        return;
                    }
                    (tree[at].1.turn, is_derived) = (Turn::Join, true);
                }
                // Not every call returns.
                Flow::Call(_) | Flow::IndirectCall if self.copies(way, source, tree) => is_derived = false,
                Flow::Syscall => return self.exits.push_back(end),
                _ => return,
            }
            tree[at].0.falls_through = true;
        }
    }

    fn guesses(&self, end: u64, own: Counter, source: &mut Source) -> Vec<Guess> {
        let mut targets = self.profile.targets(end);
        let total: u64 = targets.iter().map(|(_, count)| count).sum();
        targets.truncate(MOST_GUESSES);
        targets.retain(|(_, count)| *count >= total / 32);
        if targets.iter().map(|(_, count)| count).sum::<u64>() < total / 2 {
            return Vec::new();
        }
        let guess = |(rank, (target, _))| {
            source.depend_on(target);
            let is_derived = rank == 0 && own != Counter::AtExit;
            Guess {
                target,
                edge: 0,
                counter: if is_derived { Counter::Derived } else { source.counter_before(target) },
            }
        };
        targets.into_iter().enumerate().map(guess).collect()
    }
}

/// The trips of a short loop can share one comparison of its bytes.
fn may_unroll(tree: &[(TranslatedBlock, Plan)]) -> bool {
    let blocks = || tree.iter().map(|(block, _)| block);
    blocks().filter(|block| block.address == tree[0].0.address).count() < MOST_TRIPS
        && blocks().map(|block| u64::from(block.length)).sum::<u64>() < MOST_UNROLLED_BYTES
}

fn scan(source: &mut Source, start: u64) -> Scan {
    let checked = source.checked;
    source.scan(start, |instruction| checked && may_change_code(instruction))
}

/// One comparison serves the blocks that follow each other in one page, with nothing between that could change them.
fn place_checks(tree: &mut [(TranslatedBlock, Plan)], source: &mut Source) {
    let (mut checking, mut is_unchanged) = (0, false);
    // Of the registers that checks borrow: those that nothing has used since the last, and those that nothing has changed.
    let (mut unused, mut saved) = (0, 0);
    for at in 0..tree.len() {
        let block = tree[at].0;
        let bytes = Box::from(&source.bytes_from(block.address)[..block.length.into()]);
        let is_near =
            [block.address, block.end()].map(|at| at / PAGE) == [tree[checking].0.address / PAGE; 2];
        let is_derived = block.counter == Counter::Derived;
        if !(is_unchanged && is_near && is_derived) {
            if is_derived {
                let inherited = if checking + 1 == at && matches!(tree[checking].1.turn, Turn::Join) {
                    unused
                } else {
                    0
                };
                tree[checking].1.loans.kept = inherited;
                tree[at].1.loans = Loans { saved, inherited, kept: 0 };
            }
            (checking, unused, saved) = (at, u16::MAX, u16::MAX);
        }
        let own = left_alone(&bytes);
        (unused, saved) = (unused & own.0, saved & own.1);
        is_unchanged = !decoder(&bytes, 0).into_iter().last().is_some_and(|last| may_change_code(&last));
        let (expected, own) = (&mut tree[checking].1.expected, (block.address, bytes));
        if block.checked && !expected.contains(&own) {
            expected.push(own);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Pages;
    use super::*;

    #[test]
    fn the_usual_trip_of_a_loop_has_one_counter() {
        // 0: test eax, eax; jnz 6; 4: inc eax; 6: dec ecx; jnz 0; 10: ret
        let read = |_| vec![0x85, 0xc0, 0x75, 2, 0xff, 0xc0, 0xff, 0xc9, 0x75, 0xf6, 0xc3];
        let mut profile = Profile::default();
        profile.add(4, Flow::Branch(6), 1000, [(6, 999)].into_iter());
        profile.add(10, Flow::Branch(0), 1000, [(0, 999)].into_iter());
        let mut forester = Forester::new(&profile, 100);
        assert_eq!(forester.next_root(), Some(0));
        let tree = forester.grow(0, &mut Source::new(&read, 0..11, false, &Pages::default()), 0);
        let shape =
            Vec::from_iter(tree.iter().map(|(block, _)| (block.address, block.length, block.counter)));
        let rare = [(10, 0, Counter::Borrowing), (4, 0, Counter::Plain)];
        assert_eq!(shape, [[(0, 4, Counter::Plain), (6, 4, Counter::Derived)], rare].concat());
        assert_eq!(forester.next_root(), None);
    }
}
