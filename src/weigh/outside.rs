//! Finds the code of a source loop that lies outside its machine loops.
//!
//! Trip-count and alias checks, hoisted values and unrolled remainders are all part of a loop's cost,
//! and with short trips they are most of it. They are known by having the same source line, through the
//! same inlined calls, as some instruction in the machine loop.

use rustc_hash::FxHashMap;

use crate::isa::Instruction;
use crate::loops::Build;
use crate::profile::{Position, Source};

/// For each instruction of each block, the loop that it works for. `holders` are the loops that hold
/// the blocks.
pub fn owners(
    build: &Build,
    source: &Source,
    code: &[Vec<Instruction>],
    holders: &[Option<usize>],
) -> Vec<Vec<Option<usize>>> {
    let has_loops = holders.iter().any(Option::is_some);
    let stack = |each: &Instruction| -> Vec<Position> {
        if has_loops { source.positions(each.address).collect() } else { Vec::new() }
    };
    let stacks: Vec<Vec<_>> = code.iter().map(|block| block.iter().map(stack).collect()).collect();

    // By the loop around it and a line in it.
    let mut inner_loops = FxHashMap::default();
    for (stacks, inner) in
        stacks.iter().zip(holders).filter_map(|(stacks, holder)| Some((stacks, (*holder)?)))
    {
        let outer = build.loops[inner].parent;
        let is_telling = |(_, line): &Position| {
            *line > 0 && outer.is_none_or(|outer| build.loops[outer].line != Some(*line))
        };
        for stack in stacks.iter().filter(|stack| stack.first().is_some_and(is_telling)) {
            inner_loops.entry((outer, stack)).or_insert(inner);
        }
    }
    let of_block = |(stacks, &holder): (&Vec<Vec<Position>>, &Option<usize>)| {
        stacks.iter().map(|stack| inner_loops.get(&(holder, stack)).copied().or(holder)).collect()
    };
    stacks.iter().zip(holders).map(of_block).collect()
}
