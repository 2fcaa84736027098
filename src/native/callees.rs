//! What calls cost: from the callee's own code where the object has it, and else from the table of routines.

use std::collections::BTreeSet;

use super::reader::{Callee, Reader};
use crate::cpu::{self, Routine};
use crate::flow::Graph;
use crate::isa::{ARGUMENTS, Flow, Instruction};
use crate::loops::{Digest, Leeway};

/// A call and its return are taken jumps, each of which ends a cycle's fetch.
const CALL_CYCLES: f64 = 3.0;
/// Calls overlap unless each waits for the last. A callee's chains of results then take about this many
/// times as long as its ports do.
const LATENCY_OVER_THROUGHPUT: f64 = 3.0;
/// In x86-64, `rep` counts in the register of a call's fourth argument.
const REPEAT_ARGUMENT: usize = 3;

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
    local: Option<usize>,
}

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

/// The names of what these calls reach, sorted, and each once.
pub fn names(calls: &[Call]) -> Vec<String> {
    BTreeSet::from_iter(calls.iter().map(|call| call.name)).into_iter().map(String::from).collect()
}

/// The digests of the short functions that these calls reach, sorted, and each once.
pub fn digests(reader: &Reader, calls: &[Call], depth: usize) -> Vec<Digest> {
    BTreeSet::from_iter(calls.iter().filter_map(|call| call.digest(reader, depth))).into_iter().collect()
}
