//! Loads and stores: how much they move, where, and through which registers.

use exarmo_aarch64::{Mem, Offset, Operand, Writeback};

use super::Decoded;
use super::forms::{Kind, Register};
use super::operand_role::OperandRole;
use super::registers::{self, View};
use crate::isa::{Access, listed};

/// What all loads or stores of one form have in common.
pub struct Transfer {
    pub loads: bool,
    pub stores: bool,
    /// Its time depends on other cores, or on a length.
    pub atomic: bool,
    /// Whether the size of its elements says anything about the data.
    pub typed: bool,
    element_bytes: u8,
    registers: u8,
    /// How many elements go to each register.
    lanes: Lanes,
}

#[derive(Clone, Copy)]
enum Lanes {
    Fixed(u8),
    /// One for so many bytes of a scalable vector.
    Scalable(u8),
}

/// They store their first operand and load into their second.
const EXCHANGES: &str = "swp* ldadd* ldclr* ldeor* ldset* ldsm* ldum* ldfadd* ldfm* ldbf* rcwswp* rcwsswp*";
const COMPARE_AND_SWAP: &str = "cas* rcwcas* rcwscas*";
const UPDATES: &str = "stadd* stclr* steor* stset* stsm* stum*";
const EXCLUSIVE_LOADS: &str = "ldx* ldax*";
/// Their first operand receives a status.
const EXCLUSIVE_STORES: &str = "stx* stlx*";
/// `memcpy` and `memset` as instructions.
const BLOCKS: &str = "cpy* set*";
const PREFETCHES: &str = "prf* rprfm";
const PAIRS: &str = "ldp ldpsw ldnp ldxp ldaxp ldiapp stp stnp stxp stlxp stilp casp*";

impl Transfer {
    pub fn of(mnemonic: &str, kinds: &[Kind]) -> Option<Transfer> {
        let has_address = kinds.iter().any(|kind| matches!(kind, Kind::Address { .. }));
        let is_literal = kinds.contains(&Kind::Label) && listed("ld* prfm", mnemonic);
        // SVE's `adr` only computes addresses.
        if !(has_address || is_literal) || mnemonic == "adr" {
            return None;
        }
        let both = [EXCHANGES, COMPARE_AND_SWAP, UPDATES, "cpy*"].iter().any(|list| listed(list, mnemonic));
        let stores = both || listed("st* set*", mnemonic);
        let exclusive = listed(EXCLUSIVE_LOADS, mnemonic) || listed(EXCLUSIVE_STORES, mnemonic);
        let data = kinds.iter().filter_map(Kind::register).rfind(|register| !governs(register, kinds));
        let (element_bytes, lanes, typed) = match data {
            Some(data) if !listed(PREFETCHES, mnemonic) => shape(mnemonic, data, kinds),
            _ => (1, Lanes::Fixed(1), false),
        };
        Some(Transfer {
            // A prefetch takes a load's place in the core.
            loads: both || !stores,
            stores,
            atomic: both || exclusive || listed(BLOCKS, mnemonic),
            typed,
            element_bytes,
            registers: data.and_then(|data| data.list).unwrap_or(1 + u8::from(listed(PAIRS, mnemonic))),
            lanes,
        })
    }

    pub fn roles(&self, mnemonic: &str, kinds: &[Kind]) -> Vec<OperandRole> {
        let role = |(position, kind): (usize, &Kind)| match kind.register() {
            Some(register) if governs(register, kinds) => OperandRole::Input,
            _ if listed(BLOCKS, mnemonic) && (mnemonic.starts_with("cpy") || position == 1) => {
                OperandRole::Update
            }
            _ if listed(COMPARE_AND_SWAP, mnemonic) && position < self.registers.into() => {
                OperandRole::Update
            }
            _ if listed(EXCHANGES, mnemonic) && position == 1 => OperandRole::Output,
            _ if listed(EXCLUSIVE_STORES, mnemonic) && position == 0 => OperandRole::Output,
            _ if self.stores || listed(PREFETCHES, mnemonic) => OperandRole::Input,
            _ if mnemonic == "ldg" => OperandRole::Update,
            Some(register) if register.one_lane => OperandRole::Merge,
            _ => OperandRole::Output,
        };
        kinds.iter().enumerate().map(role).collect()
    }
}

/// Whether it is a predicate that selects lanes, rather than one that is itself moved.
fn governs(register: &Register, kinds: &[Kind]) -> bool {
    register.view == View::Predicate && kinds.len() > 2
}

/// The size of an element in memory, their number in a register, and whether that size is a type.
fn shape(mnemonic: &str, data: &Register, kinds: &[Kind]) -> (u8, Lanes, bool) {
    let stated =
        [("*b", 1), ("*h", 2), ("*w", 4), ("*d", 8)].into_iter().find(|(ending, _)| listed(ending, mnemonic));
    let stated = stated.map(|(_, bytes)| bytes);
    let lane = data.lane_bytes().unwrap_or(1);
    let one = Lanes::Fixed(1);
    match data.view {
        // `ldadd` and `ldrab` only happen to end like a size.
        View::General(bytes) => {
            (stated.filter(|_| !listed("*add ldrab", mnemonic)).unwrap_or(bytes), one, true)
        }
        // `ldr d0` may as well bring two floats or eight bytes.
        View::Scalar(bytes) => (bytes, one, bytes == 1),
        View::Neon if data.one_lane || mnemonic.ends_with('r') => (lane, one, true),
        View::Neon => {
            let lanes = data.arrangement.and_then(|arrangement| arrangement.lanes()).unwrap_or(1);
            (lane, Lanes::Fixed(lanes), !mnemonic.ends_with('1'))
        }
        View::Scalable => {
            let element = stated.unwrap_or(lane);
            let lanes = match mnemonic {
                _ if listed("ld1rq*", mnemonic) => Lanes::Fixed(16 / element),
                _ if listed("ld1ro*", mnemonic) => Lanes::Fixed(32 / element),
                _ if listed("ld1r*", mnemonic) || kinds.iter().any(Kind::is_gathered) => one,
                _ => Lanes::Scalable(lane),
            };
            (element, lanes, data.arrangement.is_some())
        }
        View::Predicate => (1, Lanes::Scalable(8), false),
        View::Matrix => (1, Lanes::Scalable(1), false),
    }
}

pub fn address<'a>(decoded: &Decoded<'a>) -> Option<&'a Mem> {
    decoded.operands.iter().find_map(|operand| match operand {
        Operand::Mem(memory) => Some(memory),
        _ => None,
    })
}

pub fn access(decoded: &Decoded) -> Option<Access> {
    let transfer = decoded.operation.transfer.as_ref()?;
    let lanes = match transfer.lanes {
        Lanes::Fixed(lanes) => lanes.into(),
        Lanes::Scalable(lane_bytes) => decoded.vector_bytes / u16::from(lane_bytes),
    };
    let register_bytes = lanes * u16::from(transfer.element_bytes);
    let mut access = Access {
        element_bytes: transfer.typed.then_some(transfer.element_bytes),
        loads: transfer.loads,
        stores: transfer.stores,
        ..Access::of(register_bytes * u16::from(transfer.registers))
    };
    let Some(memory) = address(decoded) else {
        access.displacement = decoded.operands.iter().find_map(|operand| label(decoded, operand))?;
        return Some(access);
    };
    access.base = registers::whole(memory.base);
    match memory.offset {
        _ if memory.writeback == Writeback::Post => {}
        Offset::None => {}
        Offset::Imm { value, mul_vl } => {
            access.displacement = value * if mul_vl { register_bytes.into() } else { 1 }
        }
        Offset::Reg { reg, modifier } | Offset::Vector { reg, modifier, .. } => {
            access.index = registers::whole(reg);
            access.scale = 1 << modifier.and_then(|modifier| modifier.amount).unwrap_or(0);
        }
    }
    Some(access)
}

/// The address that an operand names, relative to the instruction or to its page.
pub fn label(decoded: &Decoded, operand: &Operand) -> Option<i64> {
    match *operand {
        Operand::Label { offset, pc } => Some(pc.target(decoded.address, offset, 64) as i64),
        _ => None,
    }
}
