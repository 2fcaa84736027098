//! Decodes machine code into one instruction type that is the same for every architecture.

pub mod aarch64;
mod assembly;
mod instruction;
mod kinds;
#[cfg(test)]
pub mod llvm;
mod patterns;
mod register;
pub mod riscv;
mod target;
pub mod thumb;
pub mod x86;

pub use instruction::*;
pub use kinds::FloatOperation;
pub use register::{Reg, RegSet};
pub use target::{ARGUMENTS, Abi, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Architecture {
    X86_64,
    AArch64,
    RiscV32,
    RiscV64,
    Thumb,
}

/// What the analyses need from an architecture. `bytes` start at `address` and may run on past
/// the instruction.
pub trait Isa: Sync {
    fn name(&self) -> &'static str;
    /// Addresses wrap round at this width.
    fn address_mask(&self) -> u64 {
        u64::MAX
    }
    fn stack_pointer(&self) -> Reg;
    /// The registers that hold vectors and floating-point values.
    fn vector_registers(&self) -> RegSet;
    fn flags(&self) -> RegSet;
    fn register_name(&self, register: Reg) -> &'static str;
    /// The architecture as a CPU runs it whose scalable vectors have this length.
    fn with_vector_bytes(&self, bytes: u16) -> &'static dyn Isa;
    /// The length and control flow alone, cheaply. `None` if the bytes are no instruction.
    fn scan(&self, bytes: &[u8], address: u64) -> Option<(u8, Flow)> {
        self.decode(bytes, address).map(|instruction| (instruction.length, instruction.flow))
    }
    /// As if no instruction came before.
    fn decode(&self, bytes: &[u8], address: u64) -> Option<Instruction> {
        self.decode_in(bytes, address, &mut Mode::default())
    }
    /// Leaves in `mode` that of the next instruction.
    fn decode_in(&self, bytes: &[u8], address: u64, mode: &mut Mode) -> Option<Instruction>;
    /// Assembly text, in the syntax that `objdump` prints by default.
    fn text(&self, bytes: &[u8], address: u64, mode: Mode) -> String;
}

impl Architecture {
    /// That of the machine on which we run, if it is one that we read.
    pub fn of_host() -> Option<Architecture> {
        match std::env::consts::ARCH {
            "x86_64" => Some(Architecture::X86_64),
            "aarch64" => Some(Architecture::AArch64),
            _ => None,
        }
    }

    pub fn isa(self) -> &'static dyn Isa {
        match self {
            Architecture::X86_64 => &x86::X86,
            Architecture::AArch64 => &aarch64::SHORTEST,
            Architecture::RiscV32 => &riscv::RV32[0],
            Architecture::RiscV64 => &riscv::RV64[0],
            Architecture::Thumb => &thumb::Thumb,
        }
    }

    /// Whether a table of its instructions has those of `code` too.
    pub fn covers(self, code: Architecture) -> bool {
        self == code || (self, code) == (Architecture::RiscV64, Architecture::RiscV32)
    }
}

/// Whether `mnemonic` is among the words of `list`. A `*` in a word stands for any letters.
fn listed(list: &str, mnemonic: &str) -> bool {
    list.split(' ').any(|word| match word.split_once('*') {
        Some((start, end)) => mnemonic.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => word == mnemonic,
    })
}

/// What stands beside the first list that has `mnemonic`.
fn listed_in<T: Copy>(table: &[(T, &str)], mnemonic: &str) -> Option<T> {
    table.iter().find(|(_, list)| listed(list, mnemonic)).map(|&(found, _)| found)
}
