//! The model's costs as a simulation needs them: for each instruction, and for each busy set of ports.

use super::{Model, dependency, price, stores};
use crate::isa::{Instruction, RegSet};

pub struct Timing {
    pub slots: f64,
    /// From its inputs, or from its load's data, to its results.
    pub latency: f64,
    /// From its address to its data, on a hit in the first cache.
    pub load_latency: f64,
    pub in_vectors: bool,
    /// The registers that it waits for, needlessly or not. Those of its address are apart.
    pub inputs: RegSet,
}

/// Cycles for which straight code occupies a resource. Equal keys are the same resource.
pub struct Demand {
    pub key: u64,
    pub cycles: f64,
}

impl Model {
    /// The cycles between two instructions of one form, as far as its ports tell.
    pub fn form_cycles(&self, form: &str) -> f64 {
        let work = self.entry(form).into_iter().flat_map(|entry| &entry.work);
        work.map(|(ports, cycles)| cycles / f64::from(ports.count_ones())).fold(0.0, f64::max)
    }

    pub fn timings(&self, instructions: &[&Instruction]) -> (Vec<Timing>, Vec<Demand>) {
        let code = price::all(self, instructions);
        let timing = |each: &price::Priced| Timing {
            slots: if each.gap == Some(price::Gap::Unsupported) { 1.0 } else { each.slots },
            latency: each.latency,
            load_latency: each.instruction.memory.map_or(0.0, |at| dependency::load_latency(self, each, &at)),
            in_vectors: each.in_vectors,
            inputs: each.instruction.reads | dependency::unused_inputs(self, each.instruction),
        };
        let work = || code.iter().flat_map(price::Priced::work);
        let used = work().fold(0, |all, (set, _)| all | set);
        let on_ports = self.ports.unions().iter().filter(|&union| union & !used == 0).map(|&key| {
            let confined: f64 = work().filter(|(set, _)| set & !key == 0).map(|(_, cycles)| cycles).sum();
            Demand { key, cycles: confined / f64::from(key.count_ones()) }
        });
        let commits = Demand { key: 0, cycles: stores::commits(self, &code).bound.cycles };
        (code.iter().map(timing).collect(), on_ports.chain([commits]).collect())
    }
}
