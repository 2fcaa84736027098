//! Tells whether two pieces of machine code are the same, wherever they lie and however they were linked.
//!
//! Equal bytes would be too strict, since code holds addresses. So each instruction is reduced to its
//! form, its registers and those constants that cannot be addresses, and each jump to the place of its
//! target within the piece. No name enters, so stripping changes nothing.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHasher;

use crate::isa::{Class, Flow, Instruction, Operand, RegSet, Value};
use crate::loops::Digest;

/// Programs that are not position-independent lie above this, and so do unlinked objects.
const LOWEST_ADDRESS: u64 = 1 << 20;
const LONGEST_PADDING: u64 = 64;

/// `code` is in address order. `ranges` are those of its function, whose parts a linker may put in any order.
pub fn of<'a>(code: impl Iterator<Item = &'a Instruction>, ranges: &[Range<u64>]) -> Digest {
    let mut code: Vec<&Instruction> = code.filter(|each| each.class != Class::Nop).collect();
    let part_of = |address: u64| ranges.iter().position(|range| range.contains(&address));
    if ranges.len() > 1 {
        code.sort_by_cached_key(|each| part_of(each.address));
    }
    let place = |target: u64| {
        let part = Some(part_of(target)?);
        let at = code.partition_point(|each| (part_of(each.address), each.address) < (part, target));
        // A jump may go to the padding before its target.
        code.get(at).is_some_and(|each| each.address.wrapping_sub(target) < LONGEST_PADDING).then_some(at)
    };
    let mut hasher = FxHasher::default();
    // The registers that hold the upper bits of an address, to which an offset will be added.
    let mut pages = RegSet::EMPTY;
    for each in &code {
        let is_absolute = each.memory.is_some_and(|access| access.registers().is_empty());
        let reads = each.reads | each.memory.map_or(RegSet::EMPTY, |access| access.registers());
        match each.flow {
            // A linker may turn a call through its tables into a direct one.
            Flow::Call(_) => "call".hash(&mut hasher),
            Flow::IndirectCall if is_absolute => "call".hash(&mut hasher),
            Flow::IndirectJump if is_absolute => (None::<usize>, None::<()>).hash(&mut hasher),
            Flow::Jump(target) => (place(target), None::<()>).hash(&mut hasher),
            Flow::Branch(target, _) => (place(target), each.mnemonic(), reads).hash(&mut hasher),
            // And a load from them into the address itself.
            _ if each.forms_address() || each.mnemonic() == "mov" && is_address(each, is_absolute) => {
                ("address", each.writes).hash(&mut hasher)
            }
            _ => {
                (each.form, each.reads, each.writes, each.merges, each.accumulator).hash(&mut hasher);
                each.memory.map(|access| (access.base, access.index, access.scale)).hash(&mut hasher);
                if !is_absolute && (reads & pages).is_empty() {
                    constants(each)
                        .filter(|value| value.unsigned_abs() < LOWEST_ADDRESS)
                        .for_each(|value| value.hash(&mut hasher));
                }
            }
        }
        if each.forms_page() {
            pages = pages | each.writes;
        }
    }
    shortened(hasher)
}

pub fn combined(parts: impl Hash) -> Digest {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    shortened(hasher)
}

fn shortened(hasher: FxHasher) -> Digest {
    hasher.finish() & ((1 << f64::MANTISSA_DIGITS) - 1)
}

/// Whether a move gives a register what may be an address.
fn is_address(each: &Instruction, is_absolute: bool) -> bool {
    match each.memory {
        Some(access) => is_absolute && access.loads && access.bytes == 8,
        None => constants(each).any(|value| value >= LOWEST_ADDRESS as i64),
    }
}

fn constants(each: &Instruction) -> impl Iterator<Item = i64> {
    let in_operand = |operand: Operand| match operand {
        Operand::Constant(value) => Some(value),
        _ => None,
    };
    let assigned = each.assignments.iter().flatten().filter_map(move |assignment| match assignment.value {
        Value::Sum { constant, .. } => Some(constant),
        Value::Product(_, operand) | Value::And(_, operand) => in_operand(operand),
        Value::ShiftRight(_, bits) => Some(bits.into()),
        Value::Replace { bits, .. } => Some(bits),
        Value::SignedLoad | Value::UpperHalf(_) => None,
    });
    let compared = each.comparison.and_then(|(_, operand)| in_operand(operand));
    assigned.chain(compared).chain(each.memory.map(|access| access.displacement))
}
