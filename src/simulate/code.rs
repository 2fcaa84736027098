//! A block in the form that is quickest to simulate.

use super::memory::{Intent, Site};
use super::times::Sums;
use super::{Events, Sampled};
use crate::cpu::Model;
use crate::cpu::file::Parameter;
use crate::isa::{Flow, Instruction, Isa, Reg, RegSet, x86::X86};

/// One 32-bit word that a trace holds for an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    /// The low half of its memory operand's address.
    Address,
    /// `ecx`, before and after a `rep` instruction.
    CountBefore,
    CountAfter,
}

pub fn words(instruction: &Instruction) -> &'static [Word] {
    match instruction.memory {
        _ if instruction.form.ends_with("rep") => &[Word::CountBefore, Word::CountAfter],
        Some(access) if access.loads || access.stores => &[Word::Address],
        _ => &[],
    }
}

/// Registers that fill the unused places of an operation: one that is always ready, and one that nothing reads.
const NO_INPUT: u8 = 254;
const NO_OUTPUT: u8 = 255;

pub struct Operation {
    pub inputs: [u8; 4],
    pub outputs: [u8; 4],
    pub latency: f32,
    pub issue_cycles: f32,
    /// 0 if it is fused with the next.
    pub window_slots: u8,
    pub has_access: bool,
}

pub struct Access {
    pub offset: u32,
    pub kind: Kind,
    pub address_inputs: [u8; 2],
    pub bytes: u32,
    pub in_vectors: bool,
    pub near: Option<Reg>,
    pub load_latency: f32,
    pub site: Site,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain(Intent),
    /// A load and then a store.
    Update,
    Repeated,
}

pub struct Code {
    pub address: u64,
    pub end: u64,
    pub slots: u32,
    pub operations: Vec<Operation>,
    /// For the operations that have one, in order.
    pub accesses: Vec<Access>,
    /// The core's number for a resource, and the cycles for which the block occupies it.
    pub demands: Vec<(usize, f32)>,
    /// The flow and the offset of its last instruction.
    pub exit: (Flow, u32),
    /// Where that first led, and whether it has led elsewhere since.
    pub first_target: Option<u64>,
    pub has_many_targets: bool,
    pub samples: u64,
    pub weight: f64,
    pub cycles: Sums,
    pub mispredictions: f64,
}

impl Code {
    /// `instructions` must not be empty. `resource` numbers the keys of demands.
    pub fn new(instructions: &[Instruction], model: &Model, mut resource: impl FnMut(u64) -> usize) -> Code {
        let (first, last) = (&instructions[0], &instructions[instructions.len() - 1]);
        let (timings, demands) = model.timings(&Vec::from_iter(instructions));
        let offset = |instruction: &Instruction| (instruction.address - first.address) as u32;
        let slots = timings.iter().map(|timing| timing.slots).sum::<f64>() as u32;
        let (mut operations, mut accesses) = (Vec::new(), Vec::new());
        for (instruction, timing) in instructions.iter().zip(timings) {
            let access = instruction.memory.zip(kind(instruction)).map(|(memory, kind)| Access {
                offset: offset(instruction),
                kind,
                address_inputs: registers(memory.registers(), NO_INPUT),
                bytes: if kind == Kind::Repeated {
                    element_bytes(instruction)
                } else {
                    memory.bytes.clamp(1, 64).into()
                },
                in_vectors: timing.in_vectors,
                near: memory
                    .base
                    .filter(|_| memory.index.is_none() && i8::try_from(memory.displacement).is_ok()),
                load_latency: timing.load_latency as f32,
                site: Site::default(),
            });
            operations.push(Operation {
                inputs: registers(timing.inputs, NO_INPUT),
                outputs: registers(instruction.writes - stepped_stack_pointer(instruction), NO_OUTPUT),
                latency: timing.latency as f32,
                issue_cycles: (timing.slots / model.core(Parameter::IssueWidth)) as f32,
                window_slots: (timing.slots > 0.0).into(),
                has_access: access.is_some(),
            });
            accesses.extend(access);
        }
        // A resource that is much idler than the issue stage will hardly ever be the limit.
        let issue_cycles: f32 = operations.iter().map(|operation| operation.issue_cycles).sum();
        let notable = demands.iter().filter(|demand| demand.cycles as f32 > issue_cycles / 2.0);
        Code {
            address: first.address,
            end: last.end(),
            slots,
            operations,
            accesses,
            demands: notable.map(|demand| (resource(demand.key), demand.cycles as f32)).collect(),
            exit: (last.flow, offset(last)),
            first_target: None,
            has_many_targets: false,
            samples: 0,
            weight: 0.0,
            cycles: Sums::default(),
            mispredictions: 0.0,
        }
    }

    pub fn sampled(&self) -> Sampled {
        let events = self.accesses.iter().map(|access| (access.offset, access.site.finish()));
        let events = events.filter(|(_, events)| *events != Events::default()).collect();
        let mut sampled =
            Sampled { samples: self.samples, weight: self.weight, cycles: self.cycles.cycles(), events };
        if self.mispredictions > 0.0 {
            sampled.events_at(self.exit.1).mispredictions = self.mispredictions;
        }
        sampled
    }
}

fn kind(instruction: &Instruction) -> Option<Kind> {
    let memory = instruction.memory?;
    Some(match words(instruction) {
        [] => return None,
        [Word::CountBefore, ..] => Kind::Repeated,
        _ if instruction.mnemonic().starts_with("prefetch") => Kind::Plain(Intent::Prefetch),
        _ if memory.loads && memory.stores => Kind::Update,
        _ => Kind::Plain(if memory.loads { Intent::Load } else { Intent::Store }),
    })
}

/// Of a string instruction, such as `movsq`.
fn element_bytes(instruction: &Instruction) -> u32 {
    1 << instruction.mnemonic().chars().last().and_then(|size| "bwdq".find(size)).unwrap_or(0)
}

/// Pushes, pops, calls and returns move the stack pointer as they are decoded, so nothing waits for that.
fn stepped_stack_pointer(instruction: &Instruction) -> RegSet {
    let steps = instruction.flow != Flow::Next || matches!(instruction.mnemonic(), "push" | "pop");
    steps.then(|| X86.stack_pointer()).into_iter().collect()
}

fn registers<const N: usize>(set: RegSet, filler: u8) -> [u8; N] {
    let mut numbers = set.iter().map(|Reg(number)| number);
    std::array::from_fn(|_| numbers.next().unwrap_or(filler))
}
