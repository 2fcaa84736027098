//! Thumb, as Cortex-M cores run it: with IT blocks, the DSP and floating-point extensions, and Helium.
//!
//! exarmo, and a table of what it lacks, give an instruction's text, from which the rest is read. An instruction
//! is first read as if it stood alone; `blocks` then makes it conditional if `it` or `vpt` came before.

mod blocks;
mod effects;
mod kinds;
mod memory;
mod operands;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;
mod values;

use std::sync::LazyLock;

use exarmo_aarch32::{ItState, t32};

use super::patterns::Patterns;
use super::{Class, Flow, Instruction, Isa, Mode, Reg, RegSet, assembly};
use blocks::State;
pub use operands::AAPCS;
use operands::{FLAGS, FLOAT_FLAGS, Statement};

static LACKING: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(include_str!("encodings.txt")));

pub struct Thumb;

/// An instruction's text, and what exarmo knows of it.
struct Spelled {
    length: u8,
    text: String,
    raw: Option<exarmo_aarch32::Instruction>,
}

impl Isa for Thumb {
    fn name(&self) -> &'static str {
        "Thumb"
    }

    fn address_mask(&self) -> u64 {
        u32::MAX.into()
    }

    fn stack_pointer(&self) -> Reg {
        operands::STACK
    }

    fn vector_registers(&self) -> RegSet {
        operands::FLOATS
    }

    fn flags(&self) -> RegSet {
        [FLAGS, FLOAT_FLAGS].into_iter().collect()
    }

    fn register_name(&self, register: Reg) -> &'static str {
        operands::name(register)
    }

    fn with_vector_bytes(&self, _: u16) -> &'static dyn Isa {
        &Thumb
    }

    fn decode_in(&self, bytes: &[u8], address: u64, mode: &mut Mode) -> Option<Instruction> {
        let Spelled { length, text, raw } = spell(bytes, address, ItState::Outside)?;
        let (statement, state) = (Statement::read(&text, address), State::of(*mode));
        let mut instruction = Instruction::plain(address, length, *mode);
        kinds::describe(&statement, &mut instruction);
        instruction.flow = effects::flow(&statement);
        instruction.memory = memory::access(&statement);
        effects::registers(&statement, raw.map(|raw| raw.flags()), &mut instruction);
        values::describe(&statement, bytes, state, &mut instruction);
        if instruction.flow != Flow::Next && instruction.class != Class::LaneMask {
            instruction.class = Class::Control;
        }
        state.apply(&mut instruction);
        *mode = state.after(&statement, raw.as_ref()).mode();
        Some(instruction)
    }

    fn text(&self, bytes: &[u8], address: u64, mode: Mode) -> String {
        let state = State::of(mode);
        let spelled = spell(bytes, address, state.it);
        spelled.map_or("(bad)".into(), |Spelled { text, raw, .. }| state.mark(text, raw.is_some()))
    }
}

fn spell(bytes: &[u8], address: u64, it: ItState) -> Option<Spelled> {
    let half = |at: usize| Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    let first = half(0).filter(|_| address.is_multiple_of(2))?;
    let length = t32::length(first);
    let word = if length == 4 { u32::from(first) << 16 | u32::from(half(2)?) } else { first.into() };
    if let Some(mut text) = LACKING.text(word, length) {
        if let Some((start, offset)) = text.rsplit_once(" .") {
            text = format!(
                "{start} {:#x}",
                address.wrapping_add(4).wrapping_add_signed(assembly::number(offset)?)
            );
        }
        return Some(Spelled { length, text, raw: None });
    }
    let raw = t32::decode_bytes(bytes, it).ok();
    // A coprocessor's instruction has no price, but must not cut its loop in two.
    let unknown = || format!("{} #{word:#x}", Instruction::UNKNOWN);
    let text = raw.map_or_else(unknown, |raw| raw.at(address).to_string().replace('\t', " "));
    Some(Spelled { length, text, raw })
}
