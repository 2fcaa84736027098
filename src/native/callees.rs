//! What calls cost: from the callee's own code where the object has it, and else from the table of routines.

use std::collections::BTreeSet;

use super::digest;
use super::reader::{Callee, Reader};
use crate::binary::Function;
use crate::cpu;
use crate::flow::{Forest, Graph};
use crate::isa::{ARGUMENTS, Class, Flow, Instruction};
use crate::loops::{Body, Digest, Leeway, LeewayKind};

/// A call and its return are taken jumps, each of which ends a cycle's fetch.
const CALL_CYCLES: f64 = 3.0;
/// A function of more bytes is not priced where it is called.
const LARGEST_PRICED: u64 = 4096;
/// Calls overlap unless each waits for the last. A callee's chains of results then take about this many
/// times as long as its ports do.
const LATENCY_OVER_THROUGHPUT: f64 = 3.0;
/// In x86-64, `rep` counts in the register of a call's fourth argument.
const REPEAT_ARGUMENT: usize = 3;

/// What a call or a repeated instruction adds to the code around it.
pub struct Price {
    /// If the callee takes its cheapest path, and if it takes its dearest.
    pub cycles: (f64, f64),
    pub leeway: Leeway,
}

/// `None` for an instruction that is neither. `depth` is how many levels of calls may be followed.
pub fn price(
    reader: &Reader,
    each: &Instruction,
    arguments: [Option<i64>; ARGUMENTS],
    depth: usize,
) -> Option<Price> {
    let (kind, name) = match each.flow {
        Flow::Next if each.class == Class::Variable => {
            (LeewayKind::Instruction, each.repeated_routine().unwrap_or(each.mnemonic()))
        }
        Flow::Next | Flow::Branch(..) | Flow::Return | Flow::Stop => return None,
        _ => (LeewayKind::Call, reader.callee(each).unwrap_or(Leeway::THROUGH_POINTER)),
    };
    let (cycles, most) =
        if let Some(routine) = cpu::routine(symbol_of(name)).filter(|_| reader.model.is_large()) {
            let length = match each.repeated_routine() {
                Some(_) => arguments[REPEAT_ARGUMENT]
                    .zip(each.memory)
                    .map(|(count, access)| count.saturating_mul(access.bytes.into())),
                None => routine.length_argument.and_then(|at| *arguments.get(at)?),
            };
            let length = length.filter(|&length| length >= 0);
            let cycles = routine.cycles + routine.cycles_a_byte * length.unwrap_or(0) as f64;
            let is_fixed = length.is_some() || routine.cycles_a_byte == 0.0;
            ((cycles, cycles), is_fixed.then_some((routine.latency - routine.cycles).max(0.0)))
        } else if let Some(Callee { body, .. }) = reader.short_callee(each, depth) {
            let is_whole = body.left_out.is_empty();
            let dearest = if is_whole { body.cycles.1 } else { body.cycles.0 };
            let cycles = (CALL_CYCLES + body.cycles.0, CALL_CYCLES + dearest);
            (cycles, is_whole.then_some((LATENCY_OVER_THROUGHPUT - 1.0) * dearest))
        } else if kind == LeewayKind::Call {
            ((CALL_CYCLES, CALL_CYCLES), None)
        } else {
            ((0.0, 0.0), None)
        };
    Some(Price { cycles, leeway: Leeway { kind, name: name.into(), times: 1.0, least: 0.0, most } })
}

/// The table of routines goes by symbol.
fn symbol_of(name: &str) -> &str {
    match name {
        "operator new(unsigned long)" => "_Znwm",
        "operator new[](unsigned long)" => "_Znam",
        "operator delete(void*)" => "_ZdlPv",
        "operator delete(void*, unsigned long)" => "_ZdlPvm",
        "operator delete[](void*)" => "_ZdaPv",
        _ => name,
    }
}

/// The calls in some code, and the jumps by which it leaves its function for another.
pub fn calls(graph: &Graph, blocks: impl Iterator<Item = usize>) -> impl Iterator<Item = &Instruction> {
    blocks.flat_map(move |block| {
        let is_last = graph.blocks[block].successors.is_empty();
        let leaves =
            move |each: &Instruction| is_last && matches!(each.flow, Flow::Jump(_) | Flow::IndirectJump);
        graph.code(block).iter().filter(move |each| each.is_call() || leaves(each))
    })
}

/// The names of what these calls reach, sorted, and each once.
pub fn names<'a>(reader: &Reader, calls: impl Iterator<Item = &'a Instruction>) -> Vec<String> {
    let mut names: Vec<&str> =
        calls.map(|call| reader.callee(call).unwrap_or(Leeway::THROUGH_POINTER)).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(String::from).collect()
}

/// The digests of the short functions that these calls reach, sorted, and each once.
pub fn digests<'a>(
    reader: &Reader,
    calls: impl Iterator<Item = &'a Instruction>,
    depth: usize,
) -> Vec<Digest> {
    let digests: BTreeSet<Digest> =
        calls.filter_map(|call| Some(reader.short_callee(call, depth)?.digest)).collect();
    digests.into_iter().collect()
}

/// `None` if it has loops, whose own rows speak for it.
pub fn callee(reader: &Reader, function: &Function, depth: usize) -> Option<Callee> {
    let graph = &Graph::build(reader.isa, reader, &function.ranges)?;
    let forest = Forest::find(graph.blocks.len(), graph.entry, |block| &graph.blocks[block].successors);
    if !forest.loops.is_empty() {
        return None;
    }
    let own = digest::of(graph.instructions.iter(), &function.ranges);
    let digest = digest::combined((own, digests(reader, calls(graph, 0..graph.blocks.len()), depth)));
    Some(Callee { body: body(reader, graph, &forest, depth), digest })
}

/// The ways from the entry to one block.
#[derive(Clone, Copy)]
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
}

/// Loops and paths that end in an abort do not count.
pub fn body(reader: &Reader, graph: &Graph, forest: &Forest, depth: usize) -> Body {
    let mut after: Vec<Option<Reach>> = vec![None; graph.blocks.len()];
    let mut left_out = Vec::new();
    let returning = || forest.order.iter().copied().filter(|&block| graph.abort_from(block).is_none());
    let is_straight = |block: &usize| forest.around(*block).next().is_none();
    for block in returning() {
        let ways_in = graph.blocks[block].predecessors.iter().filter_map(|&from| after[from]);
        let mut reach =
            ways_in.reduce(Reach::or).unwrap_or(Reach { cheapest: 0.0, dearest: 0.0, instructions: 0 });
        if !is_straight(&block) {
            after[block] = Some(reach);
            continue;
        }
        let code: Vec<&Instruction> =
            graph.code(block).iter().filter(|each| each.class != Class::Nop).collect();
        let own = reader.model.block_cycles(&code);
        let variable = code.iter().copied().filter(|each| each.class == Class::Variable);
        let prices = calls(graph, [block].into_iter())
            .chain(variable)
            .filter_map(|each| price(reader, each, Default::default(), depth));
        for Price { cycles, leeway } in prices {
            reach.cheapest += cycles.0;
            reach.dearest += cycles.1;
            left_out.extend(leeway.most.is_none().then_some(leeway.name));
        }
        let instructions = reach.instructions + code.len() as u32;
        after[block] =
            Some(Reach { cheapest: reach.cheapest + own, dearest: reach.dearest + own, instructions });
    }
    let ends = returning().filter(|&block| graph.blocks[block].successors.is_empty());
    let whole = ends.filter_map(|block| after[block]).reduce(Reach::or);
    let rounded = |cycles: f64| (cycles * 100.0).round() / 100.0;
    left_out.sort_unstable();
    left_out.dedup();
    Body {
        cycles: whole.map_or((0.0, 0.0), |whole| (rounded(whole.cheapest), rounded(whole.dearest))),
        instructions: whole.map_or(0, |whole| whole.instructions),
        callees: names(reader, calls(graph, returning().filter(is_straight))),
        left_out,
    }
}

impl Reader<'_> {
    /// The function that `call` reaches in this object, if it is short and `depth` allows one more level.
    pub fn short_callee(&self, call: &Instruction, depth: usize) -> Option<&Callee> {
        let (depth, (function, called)) = (depth.checked_sub(1)?, self.local_callee(call)?);
        let price = || {
            let bytes: u64 = function.ranges.iter().map(|range| range.end - range.start).sum();
            (bytes <= LARGEST_PRICED).then(|| callee(self, function, depth))?
        };
        called.priced[depth].get_or_init(price).as_ref()
    }
}
