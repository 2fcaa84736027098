//! The numbering of x86-64's registers: the general ones in encoding order, then the vector, mask
//! and x87 registers, then the two groups of flags that cores rename apart.

use std::sync::LazyLock;

use iced_x86::{Register, RflagsBits};

use crate::isa::{Abi, Reg, RegSet};

pub const RAX: Reg = Reg(0);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
const FIRST_VECTOR: u8 = 16;
const FIRST_MASK: u8 = 48;
pub const ST0: Reg = Reg(56);
const CARRY: Reg = Reg(64);
const OTHER_FLAGS: Reg = Reg(65);
pub const GENERAL: RegSet = RegSet::range(0, FIRST_VECTOR);
pub const VECTORS: RegSet = RegSet::range(FIRST_VECTOR, FIRST_MASK);
pub const FLAGS: RegSet = RegSet::range(CARRY.0, OTHER_FLAGS.0 + 1);

/// `None` for registers that carry no data between instructions, such as `rip` and `fs`.
pub fn whole(register: Register) -> Option<Reg> {
    let first = match register {
        _ if register.is_gpr() => 0,
        _ if register.is_vector_register() => FIRST_VECTOR,
        _ if register.is_k() => FIRST_MASK,
        _ if register.is_st() || register.is_mm() => ST0.0,
        _ => return None,
    };
    Some(Reg(first + register.full_register().number() as u8))
}

/// The groups that hold any of these `RflagsBits`.
pub fn flags(bits: u32) -> RegSet {
    let others = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF;
    let groups = [(RflagsBits::CF, CARRY), (others, OTHER_FLAGS)];
    groups.into_iter().filter(|(mask, _)| bits & mask != 0).map(|(_, group)| group).collect()
}

/// A call keeps `rbx`, `rsp`, `rbp` and `r12` to `r15`. The arguments are in `rdi`, `rsi`, `rdx` and `rcx`.
pub const SYSTEM_V: Abi = Abi {
    caller_saved: RegSet::range(0, OTHER_FLAGS.0 + 1)
        .without(RegSet::range(3, 6))
        .without(RegSet::range(12, 16)),
    arguments: [Reg(7), Reg(6), Reg(2), Reg(1)],
};

/// A call also keeps `rsi`, `rdi` and `xmm6` to `xmm15`. The arguments are in `rcx`, `rdx`, `r8` and `r9`.
pub const WINDOWS: Abi = Abi {
    caller_saved: (SYSTEM_V.caller_saved)
        .without(RegSet::range(6, 8))
        .without(RegSet::range(FIRST_VECTOR + 6, FIRST_VECTOR + 16)),
    arguments: [Reg(1), Reg(2), Reg(8), Reg(9)],
};

pub fn name(register: Reg) -> &'static str {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let numbered =
            |stem: &'static str, numbers: std::ops::Range<u8>| numbers.map(move |n| format!("{stem}{n}"));
        (["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"].map(String::from).into_iter())
            .chain(numbered("r", 8..16))
            .chain(numbered("xmm", 0..32))
            .chain(numbered("k", 0..8))
            .chain(numbered("st", 0..8))
            .chain(["carry flag", "flags"].map(String::from))
            .collect()
    });
    NAMES.get(register.index()).map_or("?", String::as_str)
}
