//! AArch64 with NEON and SVE, decoded by exarmo.
//!
//! The decoder gives operands, flags and control flow, but not which registers are read and which
//! written. `operation` has rules for that, and the tests check them against LLVM's.

mod effects;
mod forms;
mod memory;
mod operand_role;
mod operation;
mod registers;
#[cfg(test)]
pub mod samples;
#[cfg(test)]
mod tests;
mod values;

use exarmo_aarch64::{BranchKind, Cond, Mnemonic, Operand as RawOperand, decode_word};

use super::{Access, Class, Condition, Flow, Instruction, Isa, Mode, Reg, RegSet};
use operation::Operation;
pub use registers::{AAPCS64, AAPCS64_PLATFORM};

/// An instruction as exarmo decodes it.
type Raw = exarmo_aarch64::Instruction;

const LENGTH: u8 = 4;

pub struct AArch64 {
    /// The length of SVE's vectors, which the CPU chooses.
    vector_bytes: u16,
}

pub static SHORTEST: AArch64 = AArch64 { vector_bytes: 16 };
static LONGER: [AArch64; 2] = [AArch64 { vector_bytes: 32 }, AArch64 { vector_bytes: 64 }];

/// An instruction on its way into the neutral type.
struct Decoded<'a> {
    mnemonic: Mnemonic,
    operands: &'a [RawOperand],
    operation: &'static Operation,
    address: u64,
    vector_bytes: u16,
}

impl Isa for AArch64 {
    fn name(&self) -> &'static str {
        "AArch64"
    }

    fn stack_pointer(&self) -> Reg {
        registers::SP
    }

    fn vector_registers(&self) -> RegSet {
        registers::vectors()
    }

    fn flags(&self) -> RegSet {
        [registers::FLAGS].into_iter().collect()
    }

    fn register_name(&self, register: Reg) -> &'static str {
        registers::name(register)
    }

    fn with_vector_bytes(&self, bytes: u16) -> &'static dyn Isa {
        LONGER.iter().find(|isa| isa.vector_bytes == bytes).unwrap_or(&SHORTEST)
    }

    fn scan(&self, bytes: &[u8], address: u64) -> Option<(u8, Flow)> {
        Some((LENGTH, flow(&raw(bytes, address)?, address)))
    }

    fn decode_in(&self, bytes: &[u8], address: u64, _: &mut Mode) -> Option<Instruction> {
        raw(bytes, address).map(|raw| self.lift(&raw, address))
    }

    fn text(&self, bytes: &[u8], address: u64, _: Mode) -> String {
        raw(bytes, address).map_or("(bad)".into(), |raw| raw.at(address).to_string().replace('\t', " "))
    }
}

fn raw(bytes: &[u8], address: u64) -> Option<Raw> {
    let word = bytes.first_chunk().filter(|_| address.is_multiple_of(LENGTH.into()))?;
    decode_word(u32::from_le_bytes(*word)).ok()
}

impl AArch64 {
    fn lift(&self, raw: &Raw, address: u64) -> Instruction {
        let operands = raw.operands();
        let operation = operation::of(raw, &operands);
        let vector_bytes = self.vector_bytes;
        let decoded =
            Decoded { mnemonic: raw.mnemonic(), operands: &operands, operation, address, vector_bytes };
        let flow = flow(raw, address);
        let effects = effects::of(&decoded, raw.flags(), flow);
        let memory = memory::access(&decoded).map(|access| {
            let data = if access.stores { effects.reads } else { effects.writes } - access.registers();
            let count = if operation.class == Class::Move { data.iter().count().max(1) } else { 1 };
            Access { count: count as u8, ..access }
        });
        Instruction {
            address,
            length: LENGTH,
            mode: Mode::default(),
            form: &operation.form,
            plain_form: &operation.form,
            extensions: if operation.scalable { &["sve"] } else { &[] },
            flow,
            class: if flow == Flow::Next { operation.class } else { Class::Control },
            reads: effects.reads,
            writes: effects.writes,
            merges: effects.merges,
            accumulator: effects.accumulator,
            memory,
            assignments: values::assignments(&decoded),
            comparison: values::comparison(&decoded),
            vector: operation.vector(vector_bytes),
        }
    }
}

fn flow(raw: &Raw, address: u64) -> Flow {
    let branch = raw.at(address).branch();
    match (branch.kind, branch.target) {
        (BranchKind::Direct, Some(target)) if branch.conditional => Flow::Branch(target, condition(raw)),
        (BranchKind::Direct, Some(target)) => Flow::Jump(target),
        (BranchKind::DirectCall, Some(target)) => Flow::Call(target),
        (BranchKind::Indirect, _) => Flow::IndirectJump,
        (BranchKind::IndirectCall, _) => Flow::IndirectCall,
        (BranchKind::Return | BranchKind::ExceptionReturn, _) => Flow::Return,
        (BranchKind::Exception | BranchKind::Halt, _) => Flow::Stop,
        _ => Flow::Next,
    }
}

fn condition(raw: &Raw) -> Condition {
    let operands = raw.operands();
    match (raw.mnemonic(), operands.first()) {
        (Mnemonic::Cbz, _) | (_, Some(RawOperand::Cond(Cond::Eq))) => Condition::Equal,
        (Mnemonic::Cbnz, _) | (_, Some(RawOperand::Cond(Cond::Ne))) => Condition::NotEqual,
        (Mnemonic::Tbz, _) if values::tests_sign(&operands) => Condition::GreaterOrEqual,
        (Mnemonic::Tbnz, _) if values::tests_sign(&operands) => Condition::Less,
        (_, Some(RawOperand::Cond(Cond::Cc))) => Condition::Below,
        (_, Some(RawOperand::Cond(Cond::Ls))) => Condition::BelowOrEqual,
        (_, Some(RawOperand::Cond(Cond::Hi))) => Condition::Above,
        (_, Some(RawOperand::Cond(Cond::Cs))) => Condition::AboveOrEqual,
        (_, Some(RawOperand::Cond(Cond::Lt))) => Condition::Less,
        (_, Some(RawOperand::Cond(Cond::Le))) => Condition::LessOrEqual,
        (_, Some(RawOperand::Cond(Cond::Gt))) => Condition::Greater,
        (_, Some(RawOperand::Cond(Cond::Ge))) => Condition::GreaterOrEqual,
        _ => Condition::Other,
    }
}
