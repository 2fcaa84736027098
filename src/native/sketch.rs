//! The cost of one call of a function, without its loops.
//!
//! A function is priced once for each level of calls that may be followed from it. What does not depend on
//! that level is worked out once, and kept in far less room than the function's graph takes.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::flow::{Forest, Graph};
use crate::loops::Body;

/// What a call or a repeated instruction adds to the code around it.
pub struct Price {
    /// If the callee takes its cheapest path, and if it takes its dearest.
    pub cycles: (f64, f64),
    /// The most that it may cost beyond those, where that is known.
    pub most: Option<f64>,
}

/// What a call reaches.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    /// Its position among the object's functions.
    pub local: Option<usize>,
}

/// The names of what these calls reach, sorted, and each once.
pub fn names(calls: &[Call]) -> Vec<String> {
    BTreeSet::from_iter(calls.iter().map(|call| call.name)).into_iter().map(String::from).collect()
}

/// What a block outside loops takes, apart from its calls.
#[derive(Default)]
pub struct Own {
    pub cycles: f64,
    pub instructions: u32,
    /// The instructions whose time is not known.
    pub left_out: Vec<&'static str>,
}

/// The blocks that lead to a return, each after those that lead to it.
#[derive(Default)]
pub struct Sketch<'a> {
    blocks: Vec<Stretch>,
    /// Positions in `blocks`.
    ways_in: Vec<usize>,
    calls: Vec<Call<'a>>,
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
    pub fn of<Calls: Iterator<Item = Call<'a>>>(
        graph: &Graph,
        forest: &Forest,
        look_at: impl Fn(usize) -> (Own, Calls),
    ) -> Sketch<'a> {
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
                let (own, calls) = look_at(block);
                (stretch.cycles, stretch.instructions) = (own.cycles, own.instructions);
                sketch.left_out.extend(own.left_out);
                sketch.calls.extend(calls);
            }
            positions[block] = Some(sketch.blocks.len());
            let (ways_in, calls) = (first_way..sketch.ways_in.len(), first_call..sketch.calls.len());
            sketch.blocks.push(Stretch { ways_in, calls, ..stretch });
        }
        sketch
    }

    pub fn body(&self, price: impl Fn(Call) -> Price) -> Body {
        let (whole, mut left_out) = self.whole(price);
        left_out.sort_unstable();
        left_out.dedup();
        Body {
            cycles: whole.cycles(),
            instructions: whole.instructions,
            callees: names(&self.calls),
            left_out: left_out.into_iter().map(String::from).collect(),
        }
    }

    /// The cycles of the cheapest and the dearest path, if they leave nothing out, and else of the cheapest.
    pub fn cycles(&self, price: impl Fn(Call) -> Price) -> (f64, Option<f64>) {
        let (whole, left_out) = self.whole(price);
        (whole.cycles().0, left_out.is_empty().then_some(whole.cycles().1))
    }

    fn whole(&self, price: impl Fn(Call) -> Price) -> (Reach, Vec<&'a str>) {
        let mut after: Vec<Reach> = Vec::with_capacity(self.blocks.len());
        let mut left_out: Vec<&str> = self.left_out.clone();
        for block in &self.blocks {
            let ways_in = self.ways_in[block.ways_in.clone()].iter().map(|&from| after[from]);
            let mut reach = ways_in.reduce(Reach::or).unwrap_or_default();
            for &call in &self.calls[block.calls.clone()] {
                let price = price(call);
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
