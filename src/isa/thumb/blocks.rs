//! What `it`, `vpt` and the start of a tail-predicated loop say of the instructions after them.

use exarmo_aarch32::ItState;

use super::effects::{CONDITIONS, condition};
use super::operands::{FLAGS, PREDICATE, Statement};
use crate::isa::{Class, Flow, Instruction, Mode, RegSet};

/// Where a conditional return goes: to no code of any function.
const CALLER: u64 = u64::MAX;

#[derive(Clone, Copy)]
pub struct State {
    pub it: ItState,
    /// A bit for each instruction left in a `vpt` block, set for "else", from the lowest up. A 1 ends them.
    predicated: u8,
    /// How many lanes a trip of the last tail-predicated loop has.
    pub lanes: u8,
}

impl State {
    pub fn of(Mode([it, predicated, lanes]): Mode) -> State {
        State { it: ItState::from_bits(it), predicated, lanes }
    }

    pub fn mode(self) -> Mode {
        Mode([self.it.bits(), self.predicated, self.lanes])
    }

    pub fn after(self, statement: &Statement, raw: Option<&exarmo_aarch32::Instruction>) -> State {
        let block = statement.stem.strip_prefix("vpst").or(statement.stem.strip_prefix("vpt"));
        let letters =
            |rest: &str| rest.bytes().rfold(1, |bits, letter| bits << 1 | u8::from(letter == b'e')) << 1;
        let lane_bytes = statement.lane_bytes().filter(|_| statement.is("dlstp wlstp"));
        // ITSTATE moves on as the architecture says: its mask shifts left until it is empty.
        let bits = self.it.bits();
        let next = ItState::from_bits(if bits & 7 == 0 { 0 } else { bits & 0xe0 | bits << 1 & 0x1f });
        State {
            it: raw.and_then(|raw| raw.it_state_set()).unwrap_or(next),
            predicated: block.map_or(self.predicated >> 1, letters),
            lanes: lane_bytes.map_or(self.lanes, |bytes| 16 / bytes),
        }
    }

    fn condition(self) -> Option<&'static str> {
        CONDITIONS.get(usize::from(self.it.bits() >> 4)).copied().filter(|_| self.it.in_block())
    }

    /// Adds the letters of its block to an instruction's mnemonic. exarmo writes conditions itself.
    pub fn mark(self, mut text: String, has_condition: bool) -> String {
        let letters = match self.predicated {
            0 | 1 => self.condition().filter(|_| !has_condition).unwrap_or(""),
            bits => ["t", "e"][usize::from(bits & 1)],
        };
        text.insert_str(text.find(['.', ' ']).unwrap_or(text.len()), letters);
        text
    }

    pub fn apply(self, instruction: &mut Instruction) {
        if self.predicated > 1 {
            // A load clears the lanes that are off; the rest keep them.
            let kept = if instruction.memory.is_none() { instruction.writes } else { RegSet::EMPTY };
            instruction.reads = instruction.reads | kept;
            instruction.reads.insert(PREDICATE);
        }
        let Some(name) = self.condition() else { return };
        // In a block, narrow arithmetic leaves the flags alone.
        if instruction.length == 2 && instruction.class != Class::Compare {
            instruction.writes = instruction.writes - [FLAGS].into_iter().collect();
        }
        match instruction.flow {
            Flow::Jump(target) => instruction.flow = Flow::Branch(target, condition(name)),
            // What it restores matters only on the way out.
            Flow::Return | Flow::IndirectJump => {
                instruction.flow = Flow::Branch(CALLER, condition(name));
                (instruction.reads, instruction.writes, instruction.memory) = Default::default();
            }
            _ if instruction.class == Class::Move && instruction.memory.is_none() => {
                instruction.class = Class::ConditionalMove;
            }
            _ => {}
        }
        instruction.reads = instruction.reads | instruction.writes;
        instruction.reads.insert(FLAGS);
        (instruction.assignments, instruction.comparison) = Default::default();
    }
}
