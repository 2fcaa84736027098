//! What calls cost: from the callee's own code where the object has it, and else from the table of routines.

use std::collections::BTreeSet;

use super::digest;
use super::reader::{Callee, DEEPEST_CALL, Reader, Short};
use super::sketch::{Call, Own, Price, Sketch};
use crate::binary::Function;
use crate::cpu::{self, Routine};
use crate::flow::{Forest, Graph};
use crate::isa::{ARGUMENTS, Class, Flow, Instruction};
use crate::loops::{Body, Digest, Leeway};

/// A call and its return are taken jumps, each of which ends a cycle's fetch.
const CALL_CYCLES: f64 = 3.0;
/// A function of more bytes is not priced where it is called.
const LARGEST_PRICED: u64 = 4096;
/// Calls overlap unless each waits for the last. A callee's chains of results then take about this many
/// times as long as its ports do.
const LATENCY_OVER_THROUGHPUT: f64 = 3.0;
/// In x86-64, `rep` counts in the register of a call's fourth argument.
const REPEAT_ARGUMENT: usize = 3;

impl<'a> Call<'a> {
    pub fn of(reader: &Reader<'a>, call: &Instruction) -> Call<'a> {
        Call {
            name: reader.callee(call).unwrap_or(Leeway::THROUGH_POINTER),
            local: reader.local_callee(call),
        }
    }

    /// `depth` is how many levels of calls may be followed.
    pub fn price(self, reader: &Reader, arguments: [Option<i64>; ARGUMENTS], depth: usize) -> Price {
        let length = |routine: &Routine| *arguments.get(routine.length_argument?)?;
        let in_code = || {
            let Callee { cheapest, dearest, .. } = *self.priced(reader, depth)?;
            let cycles = (CALL_CYCLES + cheapest, CALL_CYCLES + dearest.unwrap_or(cheapest));
            Some(Price { cycles, most: dearest.map(|dearest| (LATENCY_OVER_THROUGHPUT - 1.0) * dearest) })
        };
        in_table(reader, symbol_of(self.name), length)
            .or_else(in_code)
            .unwrap_or(Price { cycles: (CALL_CYCLES, CALL_CYCLES), most: None })
    }

    /// That of the callee with its own callees, if it is priced.
    pub fn digest(self, reader: &Reader, depth: usize) -> Option<Digest> {
        Some(self.priced(reader, depth)?.digest)
    }

    fn priced<'r>(self, reader: &'r Reader, depth: usize) -> Option<&'r Callee> {
        reader.short_callee(self.local?, depth.checked_sub(1)?)
    }
}

/// The name and the price of an instruction for which the model has no time.
pub fn unpriced(
    reader: &Reader,
    each: &Instruction,
    arguments: [Option<i64>; ARGUMENTS],
) -> (&'static str, Price) {
    let name = each.repeated_routine().unwrap_or(each.mnemonic());
    let length = |_: &Routine| Some(arguments[REPEAT_ARGUMENT]?.saturating_mul(each.memory?.bytes.into()));
    (name, in_table(reader, name, length).unwrap_or(Price { cycles: (0.0, 0.0), most: None }))
}

fn in_table(reader: &Reader, symbol: &str, length: impl Fn(&Routine) -> Option<i64>) -> Option<Price> {
    let routine = cpu::routine(symbol).filter(|_| reader.model.is_large())?;
    let length = length(routine).filter(|&length| length >= 0);
    let cycles = routine.cycles + routine.cycles_a_byte * length.unwrap_or(0) as f64;
    let is_fixed = length.is_some() || routine.cycles_a_byte == 0.0;
    Some(Price {
        cycles: (cycles, cycles),
        most: is_fixed.then_some((routine.latency - routine.cycles).max(0.0)),
    })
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

/// The digests of the short functions that these calls reach, sorted, and each once.
pub fn digests(reader: &Reader, calls: &[Call], depth: usize) -> Vec<Digest> {
    BTreeSet::from_iter(calls.iter().filter_map(|call| call.digest(reader, depth))).into_iter().collect()
}

/// Loops and paths that end in an abort do not count.
pub fn body(reader: &Reader, graph: &Graph, forest: &Forest) -> Body {
    sketch(reader, graph, forest).body(|call| call.price(reader, Default::default(), DEEPEST_CALL))
}

fn sketch<'a>(reader: &Reader<'a>, graph: &Graph, forest: &Forest) -> Sketch<'a> {
    Sketch::of(graph, forest, |block| {
        let code: Vec<&Instruction> =
            graph.code(block).iter().filter(|each| each.class != Class::Nop).collect();
        let mut own = Own {
            cycles: reader.model.block_cycles(&code),
            instructions: code.len() as u32,
            ..Own::default()
        };
        for each in code.iter().filter(|each| each.class == Class::Variable) {
            let (name, price) = unpriced(reader, each, Default::default());
            own.cycles += price.cycles.1;
            own.left_out.extend(price.most.is_none().then_some(name));
        }
        (own, calls(graph, [block].into_iter()).map(|call| Call::of(reader, call)))
    })
}

impl<'a> Reader<'a> {
    /// The function at this position, if it is short, with `depth` levels of its own calls.
    fn short_callee(&self, at: usize, depth: usize) -> Option<&Callee> {
        let called = self.called(at);
        let short = called.short.get_or_init(|| self.short(&self.object.functions[at])).as_ref()?;
        Some(called.priced[depth].get_or_init(|| {
            let (cheapest, dearest) = short.sketch.cycles(|call| call.price(self, Default::default(), depth));
            let digest = digest::combined((short.digest, digests(self, &short.calls, depth)));
            Callee { cheapest, dearest, digest }
        }))
    }

    /// `None` if it has loops, whose own rows speak for it.
    fn short(&self, function: &Function) -> Option<Short<'a>> {
        let graph = &(function.bytes() <= LARGEST_PRICED)
            .then(|| Graph::build(self.isa, self, &function.ranges))??;
        let forest = Forest::of(graph);
        forest.loops.is_empty().then(|| Short {
            sketch: sketch(self, graph, &forest),
            digest: digest::of(graph.instructions.iter(), &function.ranges),
            calls: calls(graph, 0..graph.blocks.len()).map(|call| Call::of(self, call)).collect(),
        })
    }
}
