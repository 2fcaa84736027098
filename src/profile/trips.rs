//! How often a loop was entered and went round, from its function's counts.

use super::paths::{self, Path};
use super::{CountedBlock, CountedFunction};
use crate::flow::Forest;
use crate::isa::Instruction;

pub struct CountedLoop {
    /// The link address of its header.
    pub address: u64,
    pub entries: u64,
    pub trips: u64,
    pub(super) paths: Vec<Path>,
}

impl CountedLoop {
    pub(super) fn of(
        function: &CountedFunction,
        forest: &Forest,
        index: usize,
        code: &[Vec<Instruction>],
    ) -> Self {
        let node = &forest.loops[index];
        let header = &function.blocks[node.header];
        let leaving = |&at: &usize| {
            let staying = function.blocks[at].next.iter().filter(|edge| forest.contains(index, edge.0));
            staying.fold(function.blocks[at].count, |left, edge| left.saturating_sub(edge.1))
        };
        // What enters a loop leaves it, or ends in it.
        let entries = node.blocks.iter().map(leaving).fold(0, u64::saturating_add);
        // Unoptimised code tests before the body, so its header runs once more than the body does.
        let body: usize = node.blocks[1..].iter().map(|&at| code[at].len()).sum();
        let only_tests = code[node.header].len() < body
            && code[node.header].iter().all(|each| each.memory.is_none_or(|access| !access.stores))
            && node.blocks.iter().all(|&at| !has_test_back_to(&function.blocks[at], node.header));
        let trips = header.count - if only_tests { leaving(&node.header) } else { 0 };
        CountedLoop {
            address: header.address,
            entries,
            trips,
            paths: paths::hottest(function, forest, index),
        }
    }
}

fn has_test_back_to(block: &CountedBlock, header: usize) -> bool {
    block.next.len() > 1 && block.next.iter().any(|edge| edge.0 == header)
}
