//! Takes out of a function's loops the calls that a compiler adds for arguments which ordinary data lack.
//!
//! A square root is one instruction, with a call beside it that sets `errno` for a negative argument. A complex
//! product is a few, with a call that mends a NaN. Such a path has more source than any other, and would stand for the loop.

use super::reader::Reader;
use crate::flow::Graph;
use crate::isa::{Class, Flow, Instruction};

pub fn cut(reader: &Reader, graph: &mut Graph) {
    let has = |is_wanted: fn(&Instruction) -> bool| graph.instructions.iter().any(is_wanted);
    let is_fallback = |call: &Instruction| match reader.callee(call) {
        Some("sqrt" | "sqrtf") => has(|each| each.class == Class::Divide && each.form.contains("sqrt")),
        Some("__mulsc3" | "__muldc3" | "__mulxc3") => has(|each| each.class == Class::Multiply),
        _ => false,
    };
    let is_guarded = |&block: &usize| {
        let ways_in = &graph.blocks[block].predecessors;
        let tests_floats = |each: &Instruction| {
            each.class == Class::Compare && !(each.reads & reader.isa.vector_registers()).is_empty()
        };
        let is_choice = |&from: &usize| {
            matches!(graph.instructions[graph.last(from)].flow, Flow::Branch(..))
                && graph.code(from).iter().any(tests_floats)
        };
        !ways_in.is_empty() && ways_in.iter().all(is_choice) && !ways_in.contains(&block)
    };
    let blocks = (0..graph.blocks.len())
        .filter(|&block| graph.code(block).iter().any(|each| each.is_call() && is_fallback(each)));
    let blocks: Vec<usize> = blocks.filter(is_guarded).collect();
    blocks.into_iter().for_each(|block| graph.end_at(block));
}
