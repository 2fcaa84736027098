//! RISC-V's registers, and an instruction's text as a list of operands.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::isa::{Abi, Operand, Reg, RegSet, assembly, listed};

pub const LINK: Reg = Reg(1);
pub const STACK: Reg = Reg(2);
pub const FIRST_FLOAT: u8 = 32;
pub const FIRST_VECTOR: u8 = 64;
/// The vector length and type, which `vsetvli` sets together.
pub const VECTOR_TYPE: Reg = Reg(96);

/// A call keeps `sp`, `gp`, `tp`, `s0` to `s11` and `fs0` to `fs11`.
pub const ABI: Abi = Abi {
    caller_saved: RegSet::range(1, VECTOR_TYPE.0 + 1)
        .without(RegSet::range(2, 5))
        .without(RegSet::range(8, 10))
        .without(RegSet::range(18, 28))
        .without(RegSet::range(FIRST_FLOAT + 8, FIRST_FLOAT + 10))
        .without(RegSet::range(FIRST_FLOAT + 18, FIRST_FLOAT + 28)),
    arguments: [Reg(10), Reg(11), Reg(12), Reg(13)],
};

const NAMES: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6 \
    ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 \
    ft8 ft9 ft10 ft11 v0 v1 v2 v3 v4 v5 v6 v7 v8 v9 v10 v11 v12 v13 v14 v15 v16 v17 v18 v19 v20 v21 v22 v23 v24 v25 \
    v26 v27 v28 v29 v30 v31 vtype";

/// Those whose first operand is an input.
const WITHOUT_RESULT: &str = "sb sh sw sd fsh fsw fsd beq* bne* blt* bge* blez bgtz jr sfence.vma csrw csrs csrc \
    vse8.v vse16.v vse32.v vse64.v vsm.v vsse* vsux* vsox* vs1r.v vs2r.v vs4r.v vs8r.v vssseg*";

pub fn name(register: Reg) -> &'static str {
    NAMES.split(' ').nth(register.index()).unwrap_or("?")
}

/// A register is `None` where it is the one that is always zero.
#[derive(Clone, Copy, PartialEq)]
pub enum Argument<'a> {
    Register(Option<Reg>),
    Number(i64),
    Address(Option<Reg>, i64),
    /// `v0.t`
    Mask,
    /// A rounding mode, a part of a vector type or a control register.
    Word(&'a str),
}

pub struct Statement<'a> {
    pub mnemonic: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

impl<'a> Argument<'a> {
    fn read(text: &'a str) -> Argument<'a> {
        static NUMBERS: LazyLock<FxHashMap<&str, u8>> =
            LazyLock::new(|| NAMES.split(' ').zip(0..VECTOR_TYPE.0).collect());
        let register = |name| NUMBERS.get(name).map(|&number| (number != 0).then_some(Reg(number)));
        if let Some((offset, base)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            return Argument::Address(register(base).flatten(), assembly::number(offset).unwrap_or(0));
        }
        let other = if text == "v0.t" { Argument::Mask } else { Argument::Word(text) };
        register(text)
            .map(Argument::Register)
            .or(assembly::number(text).map(Argument::Number))
            .unwrap_or(other)
    }
}

impl<'a> Statement<'a> {
    pub fn read(text: &'a str) -> Statement<'a> {
        let (mnemonic, operands) = assembly::split(text);
        Statement { mnemonic, arguments: operands.into_iter().map(Argument::read).collect() }
    }

    pub fn is(&self, list: &str) -> bool {
        listed(list, self.mnemonic)
    }

    pub fn has_result(&self) -> bool {
        let links_unnamed = self.mnemonic == "jalr" && self.arguments.len() == 1;
        !self.is(WITHOUT_RESULT) && !links_unnamed
    }

    /// The named registers that it reads, and those that it writes.
    pub fn registers(&self) -> (RegSet, RegSet) {
        let results = usize::from(self.has_result());
        let reads = (results..self.arguments.len()).filter_map(|at| self.register(at));
        (reads.collect(), (0..results).filter_map(|at| self.register(at)).collect())
    }

    pub fn register(&self, at: usize) -> Option<Reg> {
        match *self.arguments.get(at)? {
            Argument::Register(register) => register,
            Argument::Mask => Some(Reg(FIRST_VECTOR)),
            _ => None,
        }
    }

    pub fn number(&self, at: usize) -> Option<i64> {
        match *self.arguments.get(at)? {
            Argument::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn operand(&self, at: usize) -> Option<Operand> {
        match *self.arguments.get(at)? {
            Argument::Register(register) => Some(register.map_or(Operand::Constant(0), Operand::Register)),
            _ => self.number(at).map(Operand::Constant),
        }
    }

    pub fn address(&self) -> Option<(Option<Reg>, i64)> {
        self.arguments.iter().find_map(|argument| match *argument {
            Argument::Address(base, offset) => Some((base, offset)),
            _ => None,
        })
    }
}
