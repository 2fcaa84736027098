//! Gives a loop a header of its own where the code has none.
//!
//! If nothing is left to do between the top of an outer loop and the top of its inner loop, both
//! back edges go to one block, and the nest looks like a single loop with two paths. And where each
//! handler of an interpreter has its own indirect jump, every handler looks like a way into the loop.

use std::collections::BTreeMap;

use super::Graph;
use super::graph::Block;
use crate::isa::Instruction;

impl Graph {
    /// Puts a *landing*, an empty instruction in a block of its own, before each of these headers.
    /// All edges to a header go to its landing, except those from the blocks that are listed with it.
    pub fn add_landings(&mut self, inner_latches: &BTreeMap<usize, Vec<usize>>) {
        let headers: Vec<usize> = inner_latches.keys().copied().collect();
        let renumber = |block: usize| block + headers.partition_point(|&header| header <= block);
        let way_in = |from: Option<usize>, to: usize| {
            let lands =
                inner_latches.get(&to).is_some_and(|own| from.is_none_or(|from| !own.contains(&from)));
            renumber(to) - usize::from(lands)
        };
        let (mut instructions, mut blocks) = (Vec::new(), Vec::new());
        for (number, block) in self.blocks.iter().enumerate() {
            let mut add = |code: &[Instruction], block: Block| {
                blocks.push(Block { span: instructions.len()..instructions.len() + code.len(), ..block });
                instructions.extend_from_slice(code);
            };
            if inner_latches.contains_key(&number) {
                let successors = vec![renumber(number)];
                add(&[landing(&self.code(number)[0])], Block { successors, ..Block::default() });
            }
            let successors = block.successors.iter().map(|&to| way_in(Some(number), to)).collect();
            let Block { aborts, guessed, .. } = *block;
            add(self.code(number), Block { successors, aborts, guessed, ..Block::default() });
        }
        *self = Graph { instructions, blocks, entry: way_in(None, self.entry) };
        self.find_predecessors();
    }

    /// Leads indirect jumps that have the same targets through one landing, which then heads their loop.
    pub(super) fn add_dispatch(&mut self, jumps: &[usize], mut successors: Vec<usize>) {
        if jumps.len() > 1 && successors.len() > 2 {
            let (hub, at) = (self.blocks.len(), self.instructions.len());
            // At the very end, it leaves the instructions in address order.
            let last = &self.instructions[at - 1];
            self.instructions.push(Instruction { address: last.end(), ..landing(last) });
            self.blocks.push(Block { span: at..at + 1, successors, ..Block::default() });
            successors = vec![hub];
        }
        jumps.iter().for_each(|&jump| self.blocks[jump].successors.clone_from(&successors));
    }
}

fn landing(before: &Instruction) -> Instruction {
    Instruction {
        form: before.form,
        plain_form: before.plain_form,
        ..Instruction::plain(before.address, 0, before.mode)
    }
}

impl Instruction {
    /// False for a landing.
    pub fn is_real(&self) -> bool {
        self.length > 0
    }
}
