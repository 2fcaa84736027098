//! The cost of one call of a function, without its loops.
//!
//! A function is priced once for each level of calls that may be followed from it. What does not depend on
//! that level is worked out once, and kept in far less room than the function's graph takes.

use std::ops::Range;

use super::callees::{self, Call};
use super::reader::Reader;
use crate::flow::{Forest, Graph};
use crate::isa::{Class, Instruction};
use crate::loops::Body;

/// The blocks that lead to a return, each after those that lead to it.
#[derive(Default)]
pub struct Sketch<'a> {
    blocks: Vec<Stretch>,
    /// Positions in `blocks`.
    ways_in: Vec<usize>,
    calls: Vec<Call<'a>>,
    /// The instructions whose time is not known.
    left_out: Vec<&'static str>,
}

/// A block in a loop costs nothing.
#[derive(Default)]
struct Stretch {
    ways_in: Range<usize>,
    calls: Range<usize>,
    /// Without its calls.
    cycles: f64,
    instructions: u32,
    returns: bool,
}

/// The ways from the entry to the end of one block.
#[derive(Clone, Copy, Default)]
struct Reach {
    cheapest: f64,
    dearest: f64,
    instructions: u32,
}

impl Reach {
    fn or(self, other: Reach) -> Reach {
        let dearer = if other.dearest > self.dearest { other } else { self };
        Reach { cheapest: self.cheapest.min(other.cheapest), ..dearer }
    }

    fn cycles(self) -> (f64, f64) {
        [self.cheapest, self.dearest].map(|cycles| (cycles * 100.0).round() / 100.0).into()
    }
}

impl<'a> Sketch<'a> {
    pub fn of(reader: &Reader<'a>, graph: &Graph, forest: &Forest) -> Sketch<'a> {
        let mut sketch = Sketch { blocks: Vec::with_capacity(forest.order.len()), ..Sketch::default() };
        let mut positions = vec![None; graph.blocks.len()];
        for &block in forest.order.iter().filter(|&&block| graph.abort_from(block).is_none()) {
            let (first_way, first_call) = (sketch.ways_in.len(), sketch.calls.len());
            sketch
                .ways_in
                .extend(graph.blocks[block].predecessors.iter().filter_map(|&from| positions[from]));
            let mut stretch =
                Stretch { returns: graph.blocks[block].successors.is_empty(), ..Stretch::default() };
            if forest.innermost[block].is_none() {
                let code: Vec<&Instruction> =
                    graph.code(block).iter().filter(|each| each.class != Class::Nop).collect();
                (stretch.cycles, stretch.instructions) =
                    (reader.model.block_cycles(&code), code.len() as u32);
                sketch
                    .calls
                    .extend(callees::calls(graph, [block].into_iter()).map(|call| Call::of(reader, call)));
                for each in code.iter().filter(|each| each.class == Class::Variable) {
                    let (name, price) = callees::unpriced(reader, each, Default::default());
                    stretch.cycles += price.cycles.1;
                    sketch.left_out.extend(price.most.is_none().then_some(name));
                }
            }
            positions[block] = Some(sketch.blocks.len());
            let (ways_in, calls) = (first_way..sketch.ways_in.len(), first_call..sketch.calls.len());
            sketch.blocks.push(Stretch { ways_in, calls, ..stretch });
        }
        sketch
    }

    /// `depth` is how many levels of calls may be followed.
    pub fn body(&self, reader: &Reader, depth: usize) -> Body {
        let (whole, mut left_out) = self.price(reader, depth);
        left_out.sort_unstable();
        left_out.dedup();
        Body {
            cycles: whole.cycles(),
            instructions: whole.instructions,
            callees: callees::names(&self.calls),
            left_out: left_out.into_iter().map(String::from).collect(),
        }
    }

    /// The cycles of the cheapest and the dearest path, if they leave nothing out, and else of the cheapest.
    pub fn cycles(&self, reader: &Reader, depth: usize) -> (f64, Option<f64>) {
        let (whole, left_out) = self.price(reader, depth);
        (whole.cycles().0, left_out.is_empty().then_some(whole.cycles().1))
    }

    fn price(&self, reader: &Reader, depth: usize) -> (Reach, Vec<&'a str>) {
        let mut after: Vec<Reach> = Vec::with_capacity(self.blocks.len());
        let mut left_out: Vec<&str> = self.left_out.clone();
        for block in &self.blocks {
            let ways_in = self.ways_in[block.ways_in.clone()].iter().map(|&from| after[from]);
            let mut reach = ways_in.reduce(Reach::or).unwrap_or_default();
            for call in &self.calls[block.calls.clone()] {
                let price = call.price(reader, Default::default(), depth);
                reach.cheapest += price.cycles.0;
                reach.dearest += price.cycles.1;
                left_out.extend(price.most.is_none().then_some(call.name));
            }
            after.push(Reach {
                cheapest: reach.cheapest + block.cycles,
                dearest: reach.dearest + block.cycles,
                instructions: reach.instructions + block.instructions,
            });
        }
        let ends = self.blocks.iter().zip(after).filter(|(block, _)| block.returns);
        (ends.map(|(_, reach)| reach).reduce(Reach::or).unwrap_or_default(), left_out)
    }
}
