//! What is known of a Thumb instruction's integer results, for the analyses of counters and tables.

use super::blocks::State;
use super::effects::is_shortened;
use super::memory;
use super::operands::{Argument, COUNTER, LINK, Statement};
use crate::isa::{Assignment, Flow, Instruction, Operand, Place, Value};

/// `bytes` start at the instruction, and reach the literals after it.
pub fn describe(statement: &Statement, bytes: &[u8], state: State, instruction: &mut Instruction) {
    let lanes = if statement.stem == "letp" { state.lanes.max(1).into() } else { 1 };
    instruction.comparison = comparison(statement, lanes);
    let stepped =
        memory::step(statement).filter(|(base, _)| base.file == 'r').map(|(base, step)| Assignment {
            to: Place::Register(base.first),
            value: Value::sum([(Operand::Register(base.first), 1)], step),
        });
    let assigned = match (instruction.flow, instruction.memory) {
        (Flow::IndirectJump, _) => target(statement).map(|value| Assignment { to: Place::Target, value }),
        (_, Some(_)) => transfer(statement, bytes, instruction),
        _ => statement.register(0).filter(|first| matches!(first.file, 'r' | 's')).and_then(|first| {
            Some(Assignment { to: Place::Register(first.first), value: result(statement, lanes)? })
        }),
    };
    instruction.assignments = [stepped, assigned];
}

/// An address that may switch instruction sets has its lowest bit set.
fn target(statement: &Statement) -> Option<Value> {
    Some(match statement.stem {
        "tbb" | "tbh" => Value::sum([(Operand::Memory, 2)], statement.counter()),
        "ldr" => Value::sum([(Operand::Memory, 1)], -1),
        "bx" => Value::sum([statement.term(0)?], -1),
        _ => result(statement, 1)?,
    })
}

/// Of several registers, the first is the one at the access's address.
fn transfer(statement: &Statement, bytes: &[u8], instruction: &Instruction) -> Option<Assignment> {
    let access = instruction.memory.filter(|_| !statement.is("strex* stlex* pl*"))?;
    let skipped = usize::from(statement.is("ldm* stm* vldm* vstm*"));
    let first = statement.registers().nth(skipped).filter(|first| matches!(first.file, 'r' | 's'))?.first;
    let literal = statement.label().filter(|_| access.bytes == 4).and_then(|address| {
        let offset = usize::try_from(address.checked_sub(statement.address)?).ok()?;
        Some(i32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
    });
    let value = match literal {
        _ if first == COUNTER => return None,
        _ if access.stores => {
            return Some(Assignment {
                to: Place::Memory,
                value: Value::sum([(Operand::Register(first), 1)], 0),
            });
        }
        Some(literal) => Value::sum([], literal.into()),
        None if statement.is("ldrsb ldrsh") => Value::SignedLoad,
        None => Value::sum([(Operand::Memory, 1)], 0),
    };
    Some(Assignment { to: Place::Register(first), value })
}

/// An input by its number, from 0.
fn input(statement: &Statement, number: usize) -> Option<(Operand, i64)> {
    statement.term(number + usize::from(!is_shortened(statement)))
}

fn plain((operand, factor): (Operand, i64)) -> Option<Operand> {
    (factor == 1).then_some(operand)
}

fn constant(term: (Operand, i64)) -> Option<i64> {
    match plain(term)? {
        Operand::Constant(value) => Some(value),
        _ => None,
    }
}

/// The value that the first operand gets. `lanes` is the step of a low-overhead loop.
fn result(statement: &Statement, lanes: i64) -> Option<Value> {
    let (first, second) = (input(statement, 0), input(statement, 1));
    let times = |(operand, own): (Operand, i64), factor: i64| (operand, own.wrapping_mul(factor));
    let is_plain_move = statement.arguments.len() == 2 && !statement.mnemonic.ends_with("16");
    Some(match statement.stem {
        "le" | "letp" => Value::sum([(Operand::Register(LINK), 1)], -lanes),
        "adr" => Value::sum([], statement.label()? as i64),
        "mov" | "movs" | "movw" | "dls" | "dlstp" | "wls" | "wlstp" | "sxth" | "sxtb" => {
            Value::sum([first?], 0)
        }
        "vmov" if is_plain_move && !matches!(statement.arguments[1], Argument::Immediate(_)) => {
            Value::sum([first?], 0)
        }
        "movt" => {
            let bits = ((constant(first?)? << 16) as i32).into();
            Value::Replace { from: statement.term(0)?.0, mask: !0xffff, bits }
        }
        "mvn" | "mvns" => Value::sum([times(first?, -1)], -1),
        "add" | "adds" | "addw" => Value::sum([first?, second?], 0),
        "sub" | "subs" | "subw" => Value::sum([first?, times(second?, -1)], 0),
        "rsb" | "rsbs" => Value::sum([times(first?, -1), second?], 0),
        "lsl" | "lsls" => Value::sum([times(first?, 1 << constant(second?)?)], 0),
        "lsr" | "lsrs" | "asr" | "asrs" => Value::ShiftRight(plain(first?)?, constant(second?)? as u8),
        "and" | "ands" => Value::And(plain(first?)?, plain(second?)?),
        "bic" | "bics" => Value::And(plain(first?)?, Operand::Constant(!constant(second?)?)),
        "mul" | "muls" => Value::Product(plain(first?)?, plain(second?)?),
        "uxtb" => Value::And(plain(first?)?, Operand::Constant(0xff)),
        "uxth" => Value::And(plain(first?)?, Operand::Constant(0xffff)),
        _ => return None,
    })
}

fn comparison(statement: &Statement, lanes: i64) -> Option<(Operand, Operand)> {
    let named = |at| plain(statement.term(at)?);
    let negated = |term| constant(term).map(|value| Operand::Constant(-value));
    Some(match statement.stem {
        "cmp" => (named(0)?, named(1)?),
        "cmn" => (named(0)?, negated(statement.term(1)?)?),
        "subs" => (plain(input(statement, 0)?)?, plain(input(statement, 1)?)?),
        "adds" => (plain(input(statement, 0)?)?, negated(input(statement, 1)?)?),
        "cbz" | "cbnz" => (named(0)?, Operand::Constant(0)),
        "le" | "letp" => (Operand::Constant(lanes), named(0)?),
        "vctp" => (Operand::Constant(0), named(0)?),
        _ => return None,
    })
}
