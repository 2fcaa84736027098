//! The numbering of AArch64's registers: `x0` to `x30`, `sp`, the vectors, the predicates, the flags.

use std::sync::LazyLock;

use exarmo_aarch64::Reg as RawReg;

use crate::isa::{Abi, Reg, RegSet};

pub const LINK: Reg = Reg(30);
pub const SP: Reg = Reg(31);
const FIRST_VECTOR: u8 = 32;
const FIRST_PREDICATE: u8 = 64;
pub const FLAGS: Reg = Reg(80);

/// The view that an operand takes of a register.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// `w` or `x`, by its bytes.
    General(u8),
    /// `b`, `h`, `s`, `d` or `q`, by its bytes.
    Scalar(u8),
    Neon,
    Scalable,
    Predicate,
    /// SME's storage, which is not followed.
    Matrix,
}

pub fn view(register: RawReg) -> View {
    let general = |is_64| View::General(if is_64 { 8 } else { 4 });
    match register {
        RawReg::W(_) | RawReg::WSp(_) => general(false),
        RawReg::X(_) | RawReg::XSp(_) | RawReg::Gp(_) => general(true),
        RawReg::WX(either) => general(either.is_64()),
        RawReg::WXSp(either) => general(either.is_64()),
        RawReg::B(_) => View::Scalar(1),
        RawReg::H(_) => View::Scalar(2),
        RawReg::S(_) => View::Scalar(4),
        RawReg::D(_) => View::Scalar(8),
        RawReg::Q(_) => View::Scalar(16),
        RawReg::Scalar(any) => View::Scalar(any.size_bits() / 8),
        RawReg::V(_) => View::Neon,
        RawReg::Z(_) => View::Scalable,
        RawReg::P(_) | RawReg::PN(_) => View::Predicate,
        RawReg::ZA(_) | RawReg::ZT0 => View::Matrix,
    }
}

/// `None` for the zero register and for SME's storage.
pub fn whole(register: RawReg) -> Option<Reg> {
    let may_be_sp = matches!(register, RawReg::WSp(_) | RawReg::XSp(_) | RawReg::WXSp(_));
    let first = match view(register) {
        View::General(_) => (register.num() != SP.0 || may_be_sp).then_some(0)?,
        View::Scalar(_) | View::Neon | View::Scalable => FIRST_VECTOR,
        View::Predicate => FIRST_PREDICATE,
        View::Matrix => return None,
    };
    Some(Reg(first + register.num()))
}

/// A call keeps `x19` to `x29`, `sp` and `v8` to `v15`.
pub const AAPCS64: Abi = Abi {
    caller_saved: RegSet::range(0, FLAGS.0 + 1)
        .without(RegSet::range(19, LINK.0))
        .without(RegSet::range(SP.0, SP.0 + 1))
        .without(RegSet::range(FIRST_VECTOR + 8, FIRST_VECTOR + 16)),
    arguments: [Reg(0), Reg(1), Reg(2), Reg(3)],
};

/// Apple's systems and Windows keep `x18` for themselves.
pub const AAPCS64_PLATFORM: Abi =
    Abi { caller_saved: AAPCS64.caller_saved.without(RegSet::range(18, 19)), ..AAPCS64 };

pub fn vectors() -> RegSet {
    (FIRST_VECTOR..FLAGS.0).map(Reg).collect()
}

pub fn name(register: Reg) -> &'static str {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let numbered = |stem: char, count: u8| (0..count).map(move |number| format!("{stem}{number}"));
        let general = numbered('x', 31).chain(["sp".into()]);
        general.chain(numbered('v', 32)).chain(numbered('p', 16)).chain(["flags".into()]).collect()
    });
    NAMES.get(register.index()).map_or("?", String::as_str)
}
