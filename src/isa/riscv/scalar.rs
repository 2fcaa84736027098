//! What RISC-V's scalar instructions do.

use super::operands::{Argument, LINK, Statement};
use super::{RiscV, scalar_form};
use crate::isa::{Access, Assignment, Class, Condition, Flow, Instruction, Operand, Place, Value, listed_in};

const CLASSES: &[(Class, &str)] = &[
    (Class::Nop, "nop c.*"),
    (Class::Variable, "amo* lr.* sc.* fence* ecall wfi sfence.vma"),
    (
        Class::Move,
        "mv li lui auipc sext.* zext.* fmv.* lb lbu lh lhu lw lwu ld sb sh sw sd flh flw fld fsh fsw fsd",
    ),
    (Class::Multiply, "mul* clmul* fmul.* fmadd.* fmsub.* fnmadd.* fnmsub.*"),
    (Class::Divide, "div* rem* fdiv.* fsqrt.*"),
    (Class::Compare, "feq.* flt.* fle.*"),
    (Class::ConditionalMove, "czero.*"),
];

const EXTENSIONS: &[(&[&str], &str)] = &[
    (&["zfh"], "flh fsh f*.h fcvt.h.* fmv.h.x"),
    (&["d"], "fld fsd f*.d fcvt.d.* fmv.d.x"),
    (&["zba"], "sh*add sh*add.uw add.uw slli.uw zext.w"),
    (&["zbb"], "xnor orn andn min* max* clz* ctz* cpop* sext.b sext.h zext.h rol* ror* orc.b rev8"),
    (&["zbc"], "clmul*"),
    (&["zbs"], "bset* bclr* binv* bext*"),
    (&["zicond"], "czero.*"),
];

pub fn lift(isa: &RiscV, statement: &Statement, instruction: &mut Instruction) {
    let form = scalar_form(statement);
    (instruction.form, instruction.plain_form) = (form, form);
    instruction.extensions = listed_in(EXTENSIONS, form).unwrap_or(&[]);
    instruction.class = listed_in(CLASSES, form).unwrap_or(Class::Compute);
    instruction.flow = flow(statement).unwrap_or(Flow::Next);
    match instruction.flow {
        Flow::Next => instruction.memory = access(statement),
        Flow::Branch(..) => instruction.comparison = comparison(statement),
        Flow::Return => instruction.reads.insert(LINK),
        Flow::Call(_) | Flow::IndirectCall if instruction.writes.is_empty() => {
            instruction.writes.insert(LINK)
        }
        _ => {}
    }
    if instruction.flow != Flow::Next {
        statement
            .address()
            .and_then(|(base, _)| base)
            .into_iter()
            .for_each(|base| instruction.reads.insert(base));
    }
    if statement.is("fmadd.* fmsub.* fnmadd.* fnmsub.*") {
        let is_factor = |addend| [1, 2].iter().any(|&at| statement.register(at) == Some(addend));
        instruction.accumulator = statement.register(3).filter(|&addend| !is_factor(addend));
    }
    instruction.assignments[0] = assignment(isa, statement, instruction);
}

fn flow(statement: &Statement) -> Option<Flow> {
    let target = || statement.number(statement.arguments.len().checked_sub(1)?).map(|target| target as u64);
    let condition = match statement.mnemonic {
        "j" | "tail" => return target().map(Flow::Jump),
        "jal" | "call" => return target().map(Flow::Call),
        "jr" => return Some(Flow::IndirectJump),
        "jalr" => return Some(Flow::IndirectCall),
        "ret" | "mret" | "sret" => return Some(Flow::Return),
        "ebreak" | "unimp" => return Some(Flow::Stop),
        "beq" | "beqz" => Condition::Equal,
        "bne" | "bnez" => Condition::NotEqual,
        "blt" | "bltz" => Condition::Less,
        "bge" | "bgez" => Condition::GreaterOrEqual,
        "blez" => Condition::LessOrEqual,
        "bgtz" => Condition::Greater,
        "bltu" => Condition::Below,
        "bgeu" => Condition::AboveOrEqual,
        _ => return None,
    };
    Some(Flow::Branch(target()?, condition))
}

fn comparison(branch: &Statement) -> Option<(Operand, Operand)> {
    let second = if branch.mnemonic.ends_with('z') { Operand::Constant(0) } else { branch.operand(1)? };
    Some((branch.operand(0)?, second))
}

fn access(statement: &Statement) -> Option<Access> {
    let (base, displacement) = statement.address()?;
    let (loads, stores, width) = match statement.mnemonic.split_once('.') {
        Some((atomic, width)) => (atomic != "sc", atomic != "lr", width),
        None => {
            let (direction, width) = statement.mnemonic.trim_start_matches('f').split_at_checked(1)?;
            (direction == "l", direction == "s", width)
        }
    };
    let bytes = 1 << ['b', 'h', 'w', 'd'].iter().position(|&letter| width.starts_with(letter))?;
    Some(Access { base, displacement, loads, stores, ..Access::of(bytes) })
}

fn assignment(isa: &RiscV, statement: &Statement, instruction: &Instruction) -> Option<Assignment> {
    let value = match instruction.memory {
        _ if instruction.class == Class::Variable => return None,
        Some(access) if access.stores => {
            return Some(Assignment {
                to: Place::Memory,
                value: Value::sum([(statement.operand(0)?, 1)], 0),
            });
        }
        Some(_) if statement.is("lb lh lw") => Value::SignedLoad,
        Some(_) => Value::sum([(Operand::Memory, 1)], 0),
        None => result(isa, statement, instruction.address)?,
    };
    Some(Assignment { to: Place::Register(statement.register(0)?), value })
}

fn result(isa: &RiscV, statement: &Statement, address: u64) -> Option<Value> {
    let (first, second) = (statement.operand(1), statement.operand(2));
    let shift = || statement.number(2).map(|bits| bits as u8);
    let name = statement.mnemonic.trim_end_matches(".uw");
    Some(match name {
        "lui" => Value::sum([], isa.page(statement, 0)?),
        "auipc" => Value::sum([], isa.page(statement, address)?),
        "csrr" if statement.arguments[1] == Argument::Word("vlenb") => {
            Value::sum([], isa.vector_bytes.into())
        }
        "li" | "mv" | "sext.w" | "sext.h" | "sext.b" | "zext.w" => Value::sum([(first?, 1)], 0),
        "add" | "addi" | "addw" | "addiw" => Value::sum([(first?, 1), (second?, 1)], 0),
        "sub" | "subw" => Value::sum([(first?, 1), (second?, -1)], 0),
        "neg" | "negw" => Value::sum([(first?, -1)], 0),
        "not" => Value::sum([(first?, -1)], -1),
        "sh1add" => Value::sum([(first?, 2), (second?, 1)], 0),
        "sh2add" => Value::sum([(first?, 4), (second?, 1)], 0),
        "sh3add" => Value::sum([(first?, 8), (second?, 1)], 0),
        "slli" if shift()? == 32 => Value::UpperHalf(first?),
        "slli" | "slliw" => Value::sum([(first?, 1 << shift()?)], 0),
        "srli" | "srai" | "srliw" | "sraiw" => Value::ShiftRight(first?, shift()?),
        "and" | "andi" => Value::And(first?, second?),
        "zext.b" => Value::And(first?, Operand::Constant(0xff)),
        "zext.h" => Value::And(first?, Operand::Constant(0xffff)),
        "mul" | "mulw" => Value::Product(first?, second?),
        _ => return None,
    })
}
