//! RISC-V: RV32 and RV64 with the G, C, V and B extensions.
//!
//! rvdasm, and a table of what it lacks, give an instruction's text, from which the rest is read. What a vector
//! instruction does depends on the last `vsetvli`, so that is carried along as the mode.

mod operands;
#[cfg(test)]
pub mod samples;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;

use std::sync::LazyLock;

use rvdasm::disassembler::{Disassembler, Xlen};

use super::patterns::Patterns;
use super::{Class, Flow, Instruction, Isa, Mode, Reg, RegSet, assembly};
pub use operands::ABI;
use operands::{Argument, LINK, Statement};

static LACKING: LazyLock<Patterns> = LazyLock::new(|| Patterns::new(include_str!("encodings.txt")));

pub struct RiscV {
    is_64: bool,
    /// The length of one vector register, which the CPU chooses.
    vector_bytes: u16,
}

const fn by_vector_length(is_64: bool) -> [RiscV; 3] {
    [RiscV { is_64, vector_bytes: 16 }, RiscV { is_64, vector_bytes: 32 }, RiscV { is_64, vector_bytes: 64 }]
}

pub static RV32: [RiscV; 3] = by_vector_length(false);
pub static RV64: [RiscV; 3] = by_vector_length(true);

impl Isa for RiscV {
    fn name(&self) -> &'static str {
        if self.is_64 { "RV64" } else { "RV32" }
    }

    fn address_mask(&self) -> u64 {
        if self.is_64 { u64::MAX } else { u32::MAX.into() }
    }

    fn stack_pointer(&self) -> Reg {
        operands::STACK
    }

    fn vector_registers(&self) -> RegSet {
        RegSet::range(operands::FIRST_FLOAT, operands::VECTOR_TYPE.0)
    }

    fn flags(&self) -> RegSet {
        RegSet::EMPTY
    }

    fn register_name(&self, register: Reg) -> &'static str {
        operands::name(register)
    }

    fn with_vector_bytes(&self, bytes: u16) -> &'static dyn Isa {
        let all = if self.is_64 { &RV64 } else { &RV32 };
        all.iter().find(|isa| isa.vector_bytes == bytes).unwrap_or(&all[0])
    }

    fn decode_in(&self, bytes: &[u8], address: u64, mode: &mut Mode) -> Option<Instruction> {
        let (length, text) = self.spell(bytes, address)?;
        let statement = Statement::read(&text);
        let mut instruction = Instruction::plain(address, length, *mode);
        (instruction.reads, instruction.writes) = statement.registers();
        if statement.mnemonic.starts_with('v') {
            vector::lift(self, &statement, &mut instruction, mode);
        } else {
            scalar::lift(self, &statement, &mut instruction);
        }
        if instruction.flow != Flow::Next {
            instruction.class = Class::Control;
        }
        Some(instruction)
    }

    fn text(&self, bytes: &[u8], address: u64, _: Mode) -> String {
        self.spell(bytes, address).map_or("(bad)".into(), |(_, text)| text)
    }
}

impl RiscV {
    /// The length and the text. A far call's two instructions are one here, as in assembly source.
    fn spell(&self, bytes: &[u8], address: u64) -> Option<(u8, String)> {
        let (length, text) = self.spell_one(bytes, address)?;
        Some(self.far_transfer(&text, bytes, address).map_or((length, text), |text| (8, text)))
    }

    fn spell_one(&self, bytes: &[u8], address: u64) -> Option<(u8, String)> {
        let low = u16::from_le_bytes(*bytes.first_chunk().filter(|_| address.is_multiple_of(2))?);
        let (length, word) =
            if low & 3 == 3 { (4, u32::from_le_bytes(*bytes.first_chunk()?)) } else { (2, low.into()) };
        let decoder = Disassembler::new(if self.is_64 { Xlen::XLEN64 } else { Xlen::XLEN32 });
        let text = decoder.disassmeble_one(word).map(|raw| raw.asm(address));
        let text = text.or_else(|| LACKING.text(word, length));
        // A maker's own instruction has no price, but must not cut its loop in two.
        Some((length, text.unwrap_or_else(|| format!("{} {word:#x}", Instruction::UNKNOWN))))
    }

    fn far_transfer(&self, first: &str, bytes: &[u8], address: u64) -> Option<String> {
        let first = Statement::read(Some(first).filter(|first| first.starts_with("auipc "))?);
        let (_, second) = self.spell_one(&bytes[4..], address).filter(|&(length, _)| length == 4)?;
        let second = Statement::read(&second);
        let offset = match *second.arguments.last()? {
            Argument::Address(base, offset) if base == first.register(0) => offset,
            Argument::Register(base) if base == first.register(0) => 0,
            _ => return None,
        };
        let target = self.page(&first, address)?.wrapping_add(offset) as u64 & self.address_mask();
        match (second.mnemonic, second.arguments.len()) {
            ("jr", _) => Some(format!("tail {target:#x}")),
            ("jalr", 1) => Some(format!("call {target:#x}")),
            ("jalr", _) => {
                Some(format!("call {},{target:#x}", operands::name(second.register(0).unwrap_or(LINK))))
            }
            _ => None,
        }
    }

    /// What `lui` or `auipc` adds to `origin`.
    fn page(&self, statement: &Statement, origin: u64) -> Option<i64> {
        Some((origin as i64).wrapping_add(((statement.number(1)? << 12) as i32).into()))
    }
}

/// Scalar instructions cost what their mnemonic says.
fn scalar_form(statement: &Statement) -> &'static str {
    assembly::form(statement.mnemonic, &[""])
}
