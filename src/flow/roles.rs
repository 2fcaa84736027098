//! Which of a source loop's machine loops carries its steady state, and what the others are for.
//!
//! Roles follow from which loop can reach which. Dominance and address order would mislead, since
//! the scalar tail is also entered directly when the count is small.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Forest, Graph};
use crate::loops::Role;

/// How many blocks on a sibling is sought.
const WIDEST_SEARCH: usize = 400;

/// One of the machine loops that were made from one source loop.
pub struct Member {
    pub index: usize,
    pub pace: Pace,
    /// That of the fastest loop inside it.
    pub inner: Pace,
    /// Whether its trips are a count divided by its pace, which leaves less than one trip's work.
    pub takes_bulk: bool,
    /// A version that was made for a stride of one is what ordinary input takes.
    pub has_fixed_strides: bool,
    /// How much of the source it holds: of several versions, the most general is the main one.
    pub lines: usize,
}

impl Member {
    fn is_nest(&self) -> bool {
        self.inner.iterations > 0
    }
}

/// Ordered from slow to fast.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pace {
    pub is_vector: bool,
    /// Source iterations a trip.
    pub iterations: u32,
}

/// `members` share their enclosing loop.
pub fn roles(graph: &Graph, forest: &Forest, members: &[Member]) -> Vec<Role> {
    if members.len() < 2 {
        return vec![Role::Main; members.len()];
    }
    let positions: FxHashMap<usize, usize> =
        members.iter().enumerate().map(|(at, each)| (each.index, at)).collect();
    // For each member, those that control can come from and those that it can go on to.
    let (mut before, mut after) = (vec![Vec::new(); members.len()], vec![Vec::new(); members.len()]);
    for (from, member) in members.iter().enumerate() {
        for &to in loops_after(graph, forest, member.index).iter().filter_map(|index| positions.get(index)) {
            before[to].push(from);
            after[from].push(to);
        }
    }
    // Clang may unroll a remainder further than the loop that it follows.
    let follows_bulk = |(member, before): (&Member, &Vec<usize>)| {
        let is_bulk = |bulk: &Member| bulk.takes_bulk && bulk.pace.iterations < member.pace.iterations;
        !member.pace.is_vector && before.iter().any(|&at| is_bulk(&members[at]))
    };
    let is_leftover: Vec<bool> = members.iter().zip(&before).map(follows_bulk).collect();
    let standing = |&at: &usize| {
        let each = &members[at];
        (each.pace.max(each.inner), each.has_fixed_strides, each.lines, Reverse(each.index))
    };
    let main = (0..members.len()).filter(|&at| !is_leftover[at]).max_by_key(standing).unwrap_or(0);
    let role = |at: usize| {
        let is_faster = |&other: &usize| {
            !is_leftover[other]
                && members[other].pace > members[at].pace
                && members[other].is_nest() >= members[at].is_nest()
        };
        if is_leftover[at] || before[at].iter().any(is_faster) {
            Role::Remainder
        } else if after[at].iter().any(is_faster) {
            Role::Peel
        } else if at == main || before[at].contains(&main) || after[at].contains(&main) {
            Role::Main
        } else {
            Role::Alternative
        }
    };
    (0..members.len()).map(role).collect()
}

/// The loops that control can enter after loop `index`, in the same trip of the loop around it.
pub fn loops_after(graph: &Graph, forest: &Forest, index: usize) -> Vec<usize> {
    let node = &forest.loops[index];
    let in_this_trip = |block: usize| {
        node.parent
            .is_none_or(|parent| forest.loops[parent].header != block && forest.contains(parent, block))
    };
    let mut blocks = node.blocks.clone();
    let mut seen: FxHashSet<usize> = blocks.iter().copied().collect();
    let mut next = 0;
    while let Some(&block) = blocks.get(next).filter(|_| next < node.blocks.len() + WIDEST_SEARCH) {
        blocks
            .extend(graph.blocks[block].successors.iter().filter(|&&to| in_this_trip(to) && seen.insert(to)));
        next += 1;
    }
    let headed =
        |&block: &usize| forest.innermost[block].filter(|&inner| forest.loops[inner].header == block);
    blocks[node.blocks.len()..].iter().filter_map(headed).collect()
}
