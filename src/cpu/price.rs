//! What each instruction of a trip costs: its operation, plus its load and its store.

use std::collections::BTreeMap;

use super::file::Parameter;
use super::model::Entry;
use super::port_set::PortSet;
use super::{Model, splits};
use crate::isa::{Class, Flow, Instruction, Isa, Operand};

pub struct Priced<'a> {
    pub instruction: &'a Instruction,
    pub gap: Option<Gap>,
    /// Whether it shares the next instruction's slot.
    pub fused: bool,
    pub slots: f64,
    pub latency: f64,
    pub accumulator_latency: f64,
    /// Whether it works in the vector registers, whose loads take longer.
    pub in_vectors: bool,
    /// The table entries whose ports it uses: the operation's, the load's and the store's.
    parts: [Option<&'a Entry>; 3],
    /// How many times its load goes through its ports, on average.
    load_passes: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    Unpriced,
    Unsupported,
}

impl Priced<'_> {
    pub fn work(&self) -> impl Iterator<Item = (PortSet, f64)> {
        let parts = self.parts.iter().zip([1.0, self.load_passes, 1.0]);
        parts.flat_map(|(entry, passes)| {
            entry.iter().flat_map(|entry| &entry.work).map(move |&(set, cycles)| (set, cycles * passes))
        })
    }

    pub fn load(&self) -> &[(PortSet, f64)] {
        self.parts[1].map_or(&[], |entry| &entry.work)
    }

    /// Its work apart from its load and its store.
    pub fn operation(&self) -> &[(PortSet, f64)] {
        self.parts[0].map_or(&[], |entry| &entry.work)
    }
}

impl Model {
    /// Of the instructions that hold a port or the issue stage for several cycles, the mnemonic that
    /// takes the most, and its cycles.
    pub fn slowest(&self, instructions: &[&Instruction]) -> Option<(&'static str, f64)> {
        const SEVERAL: f64 = 2.0;
        let mut totals = BTreeMap::new();
        for each in instructions.iter().map(|instruction| price(self, instruction)) {
            let at_ports = each.operation().iter().map(|(ports, work)| work / f64::from(ports.count_ones()));
            let cycles = at_ports.fold(each.slots / self.core(Parameter::IssueWidth), f64::max);
            if cycles >= SEVERAL {
                *totals.entry(each.instruction.mnemonic()).or_insert(0.0) += cycles;
            }
        }
        totals.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

pub fn all<'a>(model: &'a Model, instructions: &[&'a Instruction]) -> Vec<Priced<'a>> {
    let mut code: Vec<Priced> = instructions.iter().map(|instruction| price(model, instruction)).collect();
    for (first, pair) in code.iter_mut().zip(instructions.windows(2)) {
        if fuses(model, pair[0], pair[1]) {
            first.fused = true;
            first.slots = 0.0;
            let arithmetic = first.instruction.class != Class::Compare;
            if !(arithmetic && model.core(Parameter::FusedArithmeticPorts) > 0.0) {
                first.parts[0] = None;
            }
        }
    }
    for (at, share) in splits::shares(model, instructions) {
        code[at].load_passes += share;
    }
    code
}

/// The table's name for the load or the store that an instruction makes.
pub fn access_form(isa: &dyn Isa, instruction: &Instruction, stores: bool) -> Option<&'static str> {
    let access = instruction.memory.filter(|access| if stores { access.stores } else { access.loads })?;
    let forms = match access.bytes {
        _ if !in_vectors(isa, instruction) => ["load", "store"],
        0..=16 => ["load v128", "store v128"],
        17..=32 => ["load v256", "store v256"],
        _ => ["load v512", "store v512"],
    };
    Some(forms[usize::from(stores)])
}

fn in_vectors(isa: &dyn Isa, instruction: &Instruction) -> bool {
    !((instruction.reads | instruction.writes) & isa.vector_registers()).is_empty()
}

fn price<'a>(model: &'a Model, instruction: &'a Instruction) -> Priced<'a> {
    let isa = model.architecture.isa();
    let mut priced = Priced {
        instruction,
        gap: Some(Gap::Unsupported),
        fused: false,
        slots: 0.0,
        latency: 0.0,
        accumulator_latency: 0.0,
        in_vectors: in_vectors(isa, instruction),
        parts: [None; 3],
        load_passes: 1.0,
    };
    if !model.has(instruction.extensions) {
        return priced;
    }
    let own = model.entry(instruction.form);
    let entry = own.or_else(|| model.entry(instruction.plain_form));
    let access = |stores| model.entry(access_form(isa, instruction, stores)?);
    let calls = matches!(instruction.flow, Flow::Call(_) | Flow::IndirectCall);
    priced.gap = (entry.is_none() || calls || instruction.class == Class::Variable).then_some(Gap::Unpriced);
    priced.parts = [entry, access(false), access(true)];
    priced.latency = entry.map_or(1.0, |entry| entry.cost.latency);
    priced.accumulator_latency =
        entry.and_then(|entry| entry.cost.accumulator_latency).unwrap_or(priced.latency);
    priced.slots = entry.map_or(1.0, |entry| entry.cost.slots);
    if own.is_none() {
        priced.slots += operand_slots(model, instruction);
    }
    priced
}

/// The slots that a memory operand adds to an operation on registers.
fn operand_slots(model: &Model, instruction: &Instruction) -> f64 {
    let Some(access) = instruction.memory else { return 0.0 };
    // An indexed load stays fused only with an operation of two operands that reads the first.
    let splits = || instruction.reads.is_empty() || instruction.form.matches(',').count() > 1;
    if access.loads && access.stores {
        model.core(Parameter::ReadModifyWriteSlots)
    } else if access.index.is_some() && instruction.class != Class::Move && splits() {
        model.core(Parameter::IndexedOperandSlots)
    } else {
        0.0
    }
}

fn fuses(model: &Model, first: &Instruction, branch: &Instruction) -> bool {
    let with_constant = || matches!(first.comparison, Some((_, Operand::Constant(_))) | None);
    matches!(branch.flow, Flow::Branch(..))
        && first.end() == branch.address
        && !(first.writes & branch.reads).is_empty()
        // A fused pair has no room for a store, or for both an address and a constant.
        && first.memory.is_none_or(|access| !access.stores && access.base.is_some() && !with_constant())
        && model.fuses_with_branch.iter().any(|mnemonic| mnemonic == first.mnemonic())
}
