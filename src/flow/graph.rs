//! A function's control-flow graph.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::isa::{Class, Flow, Instruction, Isa, Reg};

/// The program around a function.
pub trait Image {
    /// Code or constant data, from `address` to the end of its section.
    fn bytes_at(&self, address: u64) -> Option<&[u8]>;
    fn never_returns(&self, call: &Instruction) -> bool;
    /// Whether the callee goes on to one of the cases in a table that follows the call.
    fn switches(&self, call: &Instruction) -> bool;
}

/// Sorted targets, and the indirect jumps that have just those. All are positions of instructions.
pub type Dispatches = BTreeMap<Vec<usize>, Vec<usize>>;

pub struct Graph {
    /// In address order.
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub entry: usize,
}

#[derive(Default)]
pub struct Block {
    /// Positions in `Graph::instructions`.
    pub span: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    /// Ends in a trap, or in a call that never returns.
    pub aborts: bool,
    /// Ends in an indirect jump whose successors are a guess.
    pub guessed: bool,
}

/// A cheap test that spares most functions their full decoding: a cycle needs a backward edge.
pub fn may_loop(isa: &dyn Isa, image: &dyn Image, ranges: &[Range<u64>]) -> bool {
    let inside = |target| ranges.iter().any(|range| range.contains(&target));
    let mut found = false;
    sweep(image, ranges, |bytes, Range { start: address, .. }| {
        let (length, flow) = isa.scan(bytes, address)?;
        found |= match flow {
            Flow::Jump(target) | Flow::Branch(target, _) => target <= address && inside(target),
            flow => flow == Flow::IndirectJump,
        };
        Some(length)
    });
    found
}

/// Visits each instruction, with what is left of its range. `visit` gives its length, or `None` for a byte to step over.
pub fn sweep(
    image: &dyn Image,
    ranges: &[Range<u64>],
    mut visit: impl FnMut(&[u8], Range<u64>) -> Option<u8>,
) {
    for range in ranges {
        let bytes = image.bytes_at(range.start).unwrap_or_default();
        let length = range.end.saturating_sub(range.start).min(bytes.len() as u64) as usize;
        let mut offset = 0;
        while offset < length {
            offset +=
                usize::from(visit(&bytes[offset..], range.start + offset as u64..range.end).unwrap_or(1));
        }
    }
}

impl Graph {
    /// The position of the instruction that covers `address`.
    pub fn instruction_at(&self, address: u64) -> Option<usize> {
        let at = self.instructions.partition_point(|each| each.address <= address).checked_sub(1)?;
        (address < self.instructions[at].end()).then_some(at)
    }

    pub fn block_of(&self, instruction: usize) -> usize {
        self.blocks.partition_point(|block| block.span.end <= instruction)
    }

    pub fn code(&self, block: usize) -> &[Instruction] {
        &self.instructions[self.blocks[block].span.clone()]
    }

    /// The position of the block's last instruction.
    pub fn last(&self, block: usize) -> usize {
        self.blocks[block].span.end - 1
    }

    /// Whether it ends in a conditional return or tail call.
    pub fn may_leave(&self, block: usize) -> bool {
        matches!(self.instructions[self.last(block)].flow, Flow::Branch(to, _) if self.instruction_at(to).is_none())
    }

    /// Takes away the ways on from a block.
    pub fn end_at(&mut self, block: usize) {
        for next in std::mem::take(&mut self.blocks[block].successors) {
            self.blocks[next].predecessors.retain(|&from| from != block);
        }
    }

    /// The block in which control ends up if `block` leads straight to an abort.
    pub fn abort_from(&self, mut block: usize) -> Option<usize> {
        const SHARED_TAILS: usize = 4;
        for _ in 0..SHARED_TAILS {
            match self.blocks[block].successors[..] {
                [] => return self.blocks[block].aborts.then_some(block),
                [next] => block = next,
                _ => return None,
            }
        }
        None
    }

    /// Makes the blocks and edges. `aborts` has an entry for each real instruction.
    pub(super) fn cut(&mut self, entry: usize, aborts: &[bool], dispatches: &Dispatches) {
        let count = aborts.len();
        self.instructions.truncate(count);
        let target = |each: &Instruction| match each.flow {
            Flow::Jump(to) | Flow::Branch(to, _) => self.instruction_at(to),
            _ => None,
        };
        let targets: Vec<Option<usize>> = self.instructions.iter().map(target).collect();
        let falls_through = |at: usize| {
            let this = &self.instructions[at];
            !aborts[at]
                && this.flow.may_run_on()
                && self.instructions.get(at + 1).is_some_and(|next| next.address == this.end())
        };

        let mut is_target = vec![false; count + 1];
        let targeted = targets.iter().flatten().chain(dispatches.keys().flatten()).chain([&entry]);
        targeted.for_each(|&target| is_target[target] = true);
        let mut leads = is_target.clone();
        (leads[0], leads[count]) = (true, true);
        // Padding that nothing reaches must not count as a way into the code after it.
        let mut padding = vec![false; count];
        for at in 1..count {
            leads[at] |= !falls_through(at - 1) || matches!(self.instructions[at - 1].flow, Flow::Branch(..));
            let unreached = !is_target[at] && (padding[at - 1] || !falls_through(at - 1));
            padding[at] = unreached && self.instructions[at].class == Class::Nop;
            leads[at] |= padding[at - 1] && !padding[at];
        }

        let starts: Vec<usize> = (0..=count).filter(|&at| leads[at]).collect();
        let block_of = |at: usize| starts.partition_point(|&start| start <= at) - 1;
        let blocks = starts.windows(2).map(|span| {
            let last = span[1] - 1;
            let next = (falls_through(last) && !padding[last]).then_some(last + 1);
            let mut successors: Vec<usize> = targets[last].into_iter().chain(next).map(block_of).collect();
            successors.sort_unstable();
            successors.dedup();
            Block { span: span[0]..span[1], successors, aborts: aborts[last], ..Block::default() }
        });
        self.blocks = blocks.collect();
        self.entry = block_of(entry);
        for (targets, jumps) in dispatches {
            let [targets, jumps] =
                [targets, jumps].map(|all| all.iter().map(|&at| block_of(at)).collect::<Vec<_>>());
            self.add_dispatch(&jumps, targets);
        }
        self.find_predecessors();
    }

    pub(super) fn find_predecessors(&mut self) {
        for from in 0..self.blocks.len() {
            for way in 0..self.blocks[from].successors.len() {
                let to = self.blocks[from].successors[way];
                self.blocks[to].predecessors.push(from);
            }
        }
    }

    /// Code that no edge reaches is taken to be the target of an unreadable indirect jump, so that
    /// its loops are still found.
    pub(super) fn adopt_orphans(&mut self, stack_pointer: Reg) {
        let all = 0..self.blocks.len();
        let is_orphan = |block: usize| block != self.entry && self.blocks[block].predecessors.is_empty();
        // A jump that follows the release of the stack frame is a tail call.
        let releases_frame = |each: &Instruction| each.writes.contains(stack_pointer) && !each.is_call();
        let Some(jump) = all.clone().find(|&block| {
            self.instructions[self.last(block)].flow == Flow::IndirectJump
                && self.blocks[block].successors.is_empty()
                && !is_orphan(block)
                && (block == self.entry || !self.code(block).iter().any(releases_frame))
        }) else {
            return;
        };
        let has_work = |block: usize| self.code(block).iter().any(|each| each.class != Class::Nop);
        let orphans: Vec<usize> = all.filter(|&block| is_orphan(block) && has_work(block)).collect();
        orphans.iter().for_each(|&orphan| self.blocks[orphan].predecessors.push(jump));
        self.blocks[jump].guessed = true;
        self.blocks[jump].successors = orphans;
    }
}
