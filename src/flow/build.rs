//! Builds a function's graph from its bytes.
//!
//! Data is cut out of a function's ranges, so it is decoded from end to end and then cut into
//! blocks. Following branches from the entry instead would lose every case of a `switch` whose
//! table cannot be read.

use std::collections::BTreeMap;
use std::ops::Range;

use super::graph::{Dispatches, Graph, Image, sweep};
use super::jump_table::Tables;
use crate::isa::{Flow, Instruction, Isa, Mode};

/// A `switch` inside a case of another is readable only once the outer one is.
const NESTED_TABLE_ROUNDS: usize = 4;
/// On the low side, so that the list of instructions seldom has to grow.
const USUAL_INSTRUCTION_BYTES: usize = 3;

/// Where no instruction runs on into the next, that has the mode of a jump to it.
fn decode(isa: &dyn Isa, image: &dyn Image, ranges: &[Range<u64>]) -> Vec<Instruction> {
    let bytes = ranges
        .iter()
        .map(|range| image.bytes_at(range.start).map_or(0, <[u8]>::len).min(range.clone().count()));
    let mut instructions = Vec::<Instruction>::with_capacity(bytes.sum::<usize>() / USUAL_INSTRUCTION_BYTES);
    let (mut mode, mut modes_at) = (Mode::default(), BTreeMap::new());
    sweep(image, ranges, |bytes, Range { start: address, end }| {
        if instructions.last().is_some_and(|last| !last.flow.may_run_on()) {
            mode = modes_at.remove(&address).unwrap_or(mode);
        }
        let mut decoded = isa.decode_in(bytes, address, &mut mode).filter(|decoded| decoded.end() <= end)?;
        match decoded.flow {
            Flow::Jump(to) | Flow::Branch(to, _) if mode != Mode::default() => _ = modes_at.insert(to, mode),
            Flow::Call(_) if decoded.end() == end && image.switches(&decoded) => {
                decoded.flow = Flow::IndirectJump
            }
            _ => {}
        }
        instructions.push(decoded);
        instructions.last().map(|decoded| decoded.length)
    });
    instructions
}

impl Graph {
    /// `ranges` start with the one that holds the entry. `None` if the entry is no instruction.
    pub fn build(isa: &dyn Isa, image: &dyn Image, ranges: &[Range<u64>]) -> Option<Graph> {
        let mut instructions = decode(isa, image, ranges);
        instructions.sort_by_key(|instruction| instruction.address);
        let mut graph = Graph { instructions, blocks: Vec::new(), entry: 0 };
        let entry = graph.instruction_at(ranges.first()?.start)?;
        let aborts: Vec<bool> = graph.instructions.iter().map(|each| aborts(each, image)).collect();

        let (mut tables, mut dispatches) = (Tables::default(), Dispatches::new());
        graph.cut(entry, &aborts, &dispatches);
        for _ in 0..NESTED_TABLE_ROUNDS {
            let found = tables.read(&graph, image, isa.address_mask());
            if found == dispatches {
                break;
            }
            dispatches = found;
            graph.cut(entry, &aborts, &dispatches);
        }
        graph.adopt_orphans(isa.stack_pointer());
        Some(graph)
    }
}

fn aborts(instruction: &Instruction, image: &dyn Image) -> bool {
    match instruction.flow {
        Flow::Call(_) | Flow::IndirectCall => image.never_returns(instruction),
        flow => flow == Flow::Stop,
    }
}
