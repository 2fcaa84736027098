//! What a Thumb instruction loads or stores, and how it steps its base register.

use super::operands::{Argument, COUNTER, Register, STACK, Statement};
use crate::isa::Access;

const STACK_REGISTER: Register = Register { file: 'r', first: STACK, one_lane: false, written_back: true };

pub fn access(statement: &Statement) -> Option<Access> {
    let stores = statement.is("st* vst* push vpush");
    let (bytes, count) = size(statement);
    let mut access = Access { loads: !stores, stores, count, ..Access::of(bytes) };
    if statement.registers().any(|each| each.file == 'q') {
        access.element_bytes = element_bytes(statement).map(|bytes| bytes as u8).or(statement.lane_bytes());
    }
    if let Some((base, downward)) = multiple(statement) {
        let displacement = if downward { -i64::from(bytes) } else { 0 };
        return Some(Access { base: Some(base.first), displacement, ..access });
    }
    let Some(parts) = address(statement) else {
        let literal = statement.label().filter(|_| statement.is("ldr* vldr"))?;
        return Some(Access { displacement: literal as i64, ..access });
    };
    match parts.first()?.register()?.first {
        COUNTER => access.displacement = statement.counter(),
        base => access.base = Some(base),
    }
    for part in &parts[1..] {
        match *part {
            Argument::Immediate(offset) => access.displacement += offset?,
            Argument::Register(index) => access.index = Some(index.first),
            Argument::Shift(_, bits) => access.scale = 1 << bits,
            _ => {}
        }
    }
    Some(access)
}

/// The register that it writes back, and what it adds to it.
pub fn step(statement: &Statement) -> Option<(Register, i64)> {
    if let Some((base, downward)) = multiple(statement) {
        let bytes = i64::from(size(statement).0);
        return base.written_back.then_some((base, if downward { -bytes } else { bytes }));
    }
    let step = match &statement.arguments[..] {
        [.., Argument::Address(_, false), Argument::Immediate(step)] => (*step)?,
        [Argument::List(vectors), Argument::Address(_, true)] => 16 * vectors.len() as i64,
        [.., Argument::Address(_, true)] => access(statement)?.displacement,
        _ => return None,
    };
    Some((address(statement)?.first()?.register()?, step))
}

/// Whether each lane has an address of its own.
pub fn is_gathered(statement: &Statement) -> bool {
    address(statement)
        .is_some_and(|parts| parts.iter().filter_map(Argument::register).any(|each| each.file == 'q'))
}

fn address<'a>(statement: &'a Statement) -> Option<&'a [Argument<'a>]> {
    statement.arguments.iter().find_map(|argument| match argument {
        Argument::Address(parts, _) => Some(&parts[..]),
        _ => None,
    })
}

/// The base of a transfer of several registers, and whether they lie below it.
fn multiple(statement: &Statement) -> Option<(Register, bool)> {
    match statement.stem {
        "push" | "vpush" => Some((STACK_REGISTER, true)),
        "pop" | "vpop" => Some((STACK_REGISTER, false)),
        stem if statement.is("ldm* stm* vldm* vstm*") => Some((statement.register(0)?, stem.ends_with("db"))),
        _ => None,
    }
}

/// The width that the mnemonic's last letter gives.
fn element_bytes(statement: &Statement) -> Option<u16> {
    let letter = statement.stem.trim_end_matches('t').chars().last()?;
    let widths = if statement.is("vldr* vstr*") { "bhwd" } else { "bh" };
    widths.find(letter).map(|power| 1 << power)
}

/// The bytes, and how many registers they fill.
fn size(statement: &Statement) -> (u16, u8) {
    let skipped = usize::from(statement.is("ldm* stm* vldm* vstm* strex* stlex*"));
    let moved: Vec<Register> = statement.registers().skip(skipped).collect();
    match (moved.first().map(|first| first.file), element_bytes(statement)) {
        (Some('q'), Some(element)) if is_gathered(statement) => (element, 1),
        (Some('q'), Some(element)) => (element * 16 / u16::from(statement.lane_bytes().unwrap_or(1)), 1),
        // Each part of an interleaving transfer moves one vector's worth.
        (Some('q'), None) => (16, 1),
        (_, Some(narrow)) if multiple(statement).is_none() => (narrow, 1),
        _ if statement.lane_bytes() == Some(2) => (2, 1),
        _ => (moved.iter().map(|each| each.bytes()).sum::<u16>().max(4), moved.len().max(1) as u8),
    }
}
