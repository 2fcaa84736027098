//! What the translator needs to know about an instruction.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    Register, RflagsBits,
};

pub fn decoder(bytes: &[u8], address: u64) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Next,
    Branch(u64),
    Jump(u64),
    Call(u64),
    IndirectJump,
    IndirectCall,
    Return,
    Syscall,
    /// `int3`, `ud2` and their like. They are copied, and what follows may not be code.
    Trap,
    /// Invalid, far transfers, transactions, 32-bit system calls, and all that uses `gs`, which is ours.
    Untranslatable,
}

impl Flow {
    pub fn of(instruction: &Instruction) -> Flow {
        let target = instruction.near_branch_target();
        match (instruction.flow_control(), instruction.code()) {
            _ if instruction.is_invalid() || uses_gs(instruction) => Flow::Untranslatable,
            (_, Code::Int_imm8) if instruction.immediate8() == 0x80 => Flow::Untranslatable,
            (FlowControl::Interrupt | FlowControl::Exception, _) | (_, Code::Hlt) => Flow::Trap,
            (FlowControl::Next, _) => Flow::Next,
            (FlowControl::ConditionalBranch, _) => Flow::Branch(target),
            (_, Code::Jmp_rel8_64 | Code::Jmp_rel32_64) => Flow::Jump(target),
            (_, Code::Call_rel32_64) => Flow::Call(target),
            (_, Code::Jmp_rm64) => Flow::IndirectJump,
            (_, Code::Call_rm64) => Flow::IndirectCall,
            (_, Code::Retnq | Code::Retnq_imm16) => Flow::Return,
            (_, Code::Syscall) => Flow::Syscall,
            _ => Flow::Untranslatable,
        }
    }

    pub fn changes_frame(self) -> bool {
        matches!(self, Flow::Call(_) | Flow::IndirectCall | Flow::Return)
    }

    pub fn direct_target(self) -> Option<u64> {
        match self {
            Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target) => Some(target),
            _ => None,
        }
    }
}

fn uses_gs(instruction: &Instruction) -> bool {
    instruction.segment_prefix() == Register::GS
        || instruction.op0_register() == Register::GS
        || matches!(instruction.mnemonic(), Mnemonic::Rdgsbase | Mnemonic::Wrgsbase | Mnemonic::Lgs)
}

/// Whether it reads a flag that `inc` changes.
pub(super) fn reads_flags(instruction: &Instruction) -> bool {
    const CHANGED: u32 = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF;
    instruction.rflags_read() & CHANGED != 0
}

/// Whether it always replaces all those flags. A shift by zero and `rep cmps` of nothing do not,
/// and what a multiplication leaves "undefined" some CPUs leave unchanged.
pub(super) fn replaces_flags(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    let arithmetic = [Cmp, Test, Add, Sub, Xor, And, Or, Inc, Dec, Neg, Adc, Sbb, Popcnt, Cmpxchg, Xadd];
    let comparisons = [Comisd, Comiss, Ucomisd, Ucomiss, Vcomisd, Vcomiss, Vucomisd, Vucomiss, Ptest, Vptest];
    arithmetic.contains(&instruction.mnemonic()) || comparisons.contains(&instruction.mnemonic())
}

pub(super) fn writes_memory(instruction: &Instruction) -> bool {
    let mut factory = InstructionInfoFactory::new();
    let accesses = factory.info(instruction).used_memory();
    accesses.iter().any(|memory| !matches!(memory.access(), OpAccess::Read | OpAccess::CondRead))
}
