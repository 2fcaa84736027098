//! What the translator needs to know about an instruction.

use iced_x86::{
    Code, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    Register, RflagsBits, UsedMemory,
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
    #[inline]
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
    let mnemonic = instruction.mnemonic();
    matches!(
        mnemonic,
        Cmp | Test | Add | Sub | Xor | And | Or | Inc | Dec | Neg | Adc | Sbb | Popcnt | Cmpxchg | Xadd
    ) || matches!(mnemonic, Comisd | Comiss | Ucomisd | Ucomiss | Ptest)
        || matches!(mnemonic, Vcomisd | Vcomiss | Vucomisd | Vucomiss | Vptest)
}

/// Whether code that runs these bytes in turn replaces every status flag before it reads one.
pub(super) fn flags_die_in<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut instructions = pieces.flat_map(|bytes| decoder(bytes, 0));
    let first =
        instructions.find(|it| it.rflags_read() != 0 || replaces_flags(it) || Flow::of(it) == Flow::Syscall);
    first.is_some_and(|it| {
        it.rflags_read() == 0 && replaces_flags(&it) && it.rflags_modified() & RflagsBits::CF != 0
    })
}

/// Whether it has a store for which `counts` holds.
fn has_store(instruction: &Instruction, counts: impl Fn(&UsedMemory) -> bool) -> bool {
    let is_store = |memory: &UsedMemory| !matches!(memory.access(), OpAccess::Read | OpAccess::CondRead);
    let mut factory = InstructionInfoFactory::new();
    factory.info(instruction).used_memory().iter().any(|memory| is_store(memory) && counts(memory))
}

pub(super) fn writes_memory(instruction: &Instruction) -> bool {
    has_store(instruction, |_| true)
}

/// Whether hot code must be compared again after it: it writes elsewhere than to the stack, or it is how a thread
/// takes up what another has written.
pub(super) fn may_change_code(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Cpuid | Mnemonic::Serialize)
        || has_store(instruction, |memory| memory.base() != Register::RSP || memory.index() != Register::None)
}
