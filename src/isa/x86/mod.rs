//! x86-64, decoded by iced-x86.

mod effects;
mod forms;
mod operation;
mod registers;
pub mod samples;
#[cfg(test)]
mod tests;
mod values;
mod work;

use iced_x86::{
    Code, ConditionCode, Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Mnemonic,
};

use super::{Class, Condition, Flow, Instruction, Isa, Mode, Reg, RegSet, Vector};
pub use registers::{FLAGS, SYSTEM_V, WINDOWS};
pub use work::{Accesses, Flops, Precision, Work, WorkFactory, work};

/// What holds for every instruction of one opcode.
pub struct Operation {
    pub mnemonic: String,
    pub class: Class,
    pub vector: Option<Vector>,
    /// Whether the type of its memory operand says anything about the data.
    pub typed: bool,
    /// Whether it writes part of a vector and takes the rest from its first source.
    pub merges_vector: bool,
    /// Whether its result is constant when both sources are one register.
    pub cancels: bool,
    pub extensions: Vec<&'static str>,
    pub forms: forms::Forms,
}

/// An instruction as iced-x86 decodes it.
type Raw = iced_x86::Instruction;

pub struct X86;

impl Isa for X86 {
    fn name(&self) -> &'static str {
        "x86-64"
    }

    fn stack_pointer(&self) -> Reg {
        registers::RSP
    }

    fn vector_registers(&self) -> RegSet {
        registers::VECTORS
    }

    fn flags(&self) -> RegSet {
        registers::FLAGS
    }

    fn register_name(&self, register: Reg) -> &'static str {
        registers::name(register)
    }

    fn with_vector_bytes(&self, _: u16) -> &'static dyn Isa {
        &X86
    }

    fn scan(&self, bytes: &[u8], address: u64) -> Option<(u8, Flow)> {
        raw(bytes, address).map(|raw| (raw.len() as u8, flow(&raw)))
    }

    fn decode_in(&self, bytes: &[u8], address: u64, _: &mut Mode) -> Option<Instruction> {
        raw(bytes, address).map(|raw| lift(&raw))
    }

    fn text(&self, bytes: &[u8], address: u64, _: Mode) -> String {
        let Some(raw) = raw(bytes, address) else { return "(bad)".into() };
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_uppercase_hex(false);
        options.set_small_hex_numbers_in_decimal(false);
        options.set_branch_leading_zeros(false);
        options.set_rip_relative_addresses(true);
        let mut text = String::new();
        formatter.format(&raw, &mut text);
        text
    }
}

fn raw(bytes: &[u8], address: u64) -> Option<Raw> {
    let raw = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode();
    (!raw.is_invalid()).then_some(raw)
}

/// Translates an instruction of iced-x86's into the neutral type.
pub fn lift(raw: &Raw) -> Instruction {
    let operation = operation::of(raw.code());
    let effects = effects::of(raw, operation);
    let flow = flow(raw);
    let class = match flow {
        Flow::Next if forms::is_atomic(raw) => Class::Variable,
        Flow::Next => operation.class,
        _ => Class::Control,
    };
    Instruction {
        address: raw.ip(),
        length: raw.len() as u8,
        mode: Mode::default(),
        form: operation.forms.name(raw, operation),
        plain_form: operation.forms.plain_name(raw, operation),
        extensions: &operation.extensions,
        flow,
        class,
        reads: effects.reads,
        writes: effects.writes,
        merges: effects.merges,
        accumulator: effects.accumulator(),
        memory: effects.memory,
        assignments: values::assignments(raw),
        comparison: values::comparison(raw),
        vector: operation.vector,
    }
}

fn flow(raw: &Raw) -> Flow {
    match raw.flow_control() {
        FlowControl::UnconditionalBranch => Flow::Jump(raw.near_branch_target()),
        FlowControl::ConditionalBranch => Flow::Branch(raw.near_branch_target(), condition(raw)),
        FlowControl::IndirectBranch => Flow::IndirectJump,
        FlowControl::Call if raw.is_call_near() => Flow::Call(raw.near_branch_target()),
        FlowControl::IndirectCall => Flow::IndirectCall,
        FlowControl::Return => Flow::Return,
        FlowControl::Exception => Flow::Stop,
        _ if matches!(raw.code(), Code::Int3 | Code::Hlt) => Flow::Stop,
        // System calls and transactions come back to the next instruction.
        _ => Flow::Next,
    }
}

fn condition(raw: &Raw) -> Condition {
    if matches!(raw.mnemonic(), Mnemonic::Loope | Mnemonic::Loopne) {
        return Condition::Other;
    }
    match raw.condition_code() {
        ConditionCode::e => Condition::Equal,
        ConditionCode::ne => Condition::NotEqual,
        ConditionCode::b => Condition::Below,
        ConditionCode::be => Condition::BelowOrEqual,
        ConditionCode::a => Condition::Above,
        ConditionCode::ae => Condition::AboveOrEqual,
        ConditionCode::l => Condition::Less,
        ConditionCode::le => Condition::LessOrEqual,
        ConditionCode::g => Condition::Greater,
        ConditionCode::ge => Condition::GreaterOrEqual,
        _ => Condition::Other,
    }
}
