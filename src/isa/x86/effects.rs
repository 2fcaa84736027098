//! The registers and memory that an instruction reads and writes, as the hardware sees them.

use std::cell::RefCell;

use iced_x86::{InstructionInfo, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::Operation;
use super::forms::{has_memory_operand, has_same_sources};
use super::{Raw, registers};
use crate::isa::{Access, Class, Reg, RegSet};

#[derive(Default)]
pub struct Effects {
    pub reads: RegSet,
    pub writes: RegSet,
    pub merges: RegSet,
    pub memory: Option<Access>,
}

impl Effects {
    /// The vector that waits while a general register's value crosses over to it.
    pub fn accumulator(&self) -> Option<Reg> {
        let crosses = !(self.reads & registers::GENERAL).is_empty();
        (self.reads & registers::VECTORS).iter().next().filter(|_| crosses)
    }
}

pub fn of(raw: &Raw, operation: &Operation) -> Effects {
    thread_local! {
        static FACTORY: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new());
    }
    // `vzeroupper` is among these: it leaves every value that is still in use.
    if operation.class == Class::Nop {
        return Effects::default();
    }
    FACTORY.with_borrow_mut(|factory| {
        let info = factory.info(raw);
        let memory = access(raw, info, operation);
        let (mut reads, writes) = registers_used(raw, info, memory);
        let mut merges = RegSet::EMPTY;
        if operation.cancels && has_same_sources(raw) && raw.op0_register().size() >= 4 {
            reads = RegSet::EMPTY;
        } else if let Some((carried, also_data)) = carried_through(raw, info, operation) {
            reads.insert(carried);
            if !also_data {
                merges.insert(carried);
            }
        }
        Effects { reads, writes, merges, memory }
    })
}

pub fn is_read(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

pub fn is_written(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn registers_used(raw: &Raw, info: &InstructionInfo, memory: Option<Access>) -> (RegSet, RegSet) {
    let mut reads = registers::flags(raw.rflags_read());
    let mut writes = registers::flags(raw.rflags_modified());
    // A register is listed once for each use, so one that is both address and data stays a read.
    let mut address = memory.map_or([None; 2], |access| [access.base, access.index]);
    for used in info.used_registers() {
        let Some(register) = registers::whole(used.register()) else { continue };
        let stack_update = register == registers::RSP && raw.is_stack_instruction();
        let forms_address = address.iter_mut().find(|part| **part == Some(register));
        match forms_address {
            Some(part) if used.access() == OpAccess::Read || stack_update => *part = None,
            // Renaming turns a conditional write into a choice between the old value and the new.
            _ if is_read(used.access()) || used.access() == OpAccess::CondWrite => reads.insert(register),
            _ => {}
        }
        if is_written(used.access()) {
            writes.insert(register);
        }
    }
    if raw.fpu_stack_increment_info().increment() < 0 {
        writes.insert(registers::ST0);
    }
    (reads, writes)
}

/// The register whose old value only passes through, and whether another operand reads it too.
fn carried_through(raw: &Raw, info: &InstructionInfo, operation: &Operation) -> Option<(Reg, bool)> {
    if raw.op_count() == 0 || raw.op0_kind() != OpKind::Register {
        return None;
    }
    let register = |operand| {
        registers::whole(raw.op_register(operand)).filter(|_| raw.op_kind(operand) == OpKind::Register)
    };
    if raw.mnemonic() == Mnemonic::Sbb && has_same_sources(raw) {
        return Some((register(0)?, false));
    }
    let narrow = raw.op0_register().is_gpr8() || raw.op0_register().is_gpr16();
    let operand = if operation.merges_vector && operation.mnemonic.starts_with('v') {
        (raw.op_count() >= 3).then_some(1)?
    } else if operation.merges_vector {
        // A scalar load clears the rest of its register.
        (operation.class != Class::Move || !has_memory_operand(raw)).then_some(0)?
    } else {
        let keeps =
            operation.class == Class::Gather || matches!(raw.mnemonic(), Mnemonic::Bsf | Mnemonic::Bsr);
        (keeps || narrow && info.op0_access() == OpAccess::Write).then_some(0)?
    };
    let carried = register(operand)?;
    let addressed = raw.mnemonic() == Mnemonic::Lea
        && [raw.memory_base(), raw.memory_index()].map(registers::whole).contains(&Some(carried));
    Some((carried, addressed || (operand + 1..raw.op_count()).any(|other| register(other) == Some(carried))))
}

/// The explicit memory operand, or else the first implicit one, such as the stack slot of a `push`.
fn access(raw: &Raw, info: &InstructionInfo, operation: &Operation) -> Option<Access> {
    if raw.mnemonic() == Mnemonic::Lea {
        return None;
    }
    let (base, index, scale, displacement, size, access) =
        match raw.op_kinds().position(|kind| kind == OpKind::Memory) {
            Some(operand) => {
                let (scale, access) = (raw.memory_index_scale(), info.op_access(operand as u32));
                (raw.memory_base(), raw.memory_index(), scale, displacement(raw), raw.memory_size(), access)
            }
            None => {
                let used = info.used_memory().first()?;
                (
                    used.base(),
                    used.index(),
                    used.scale(),
                    used.displacement() as i64,
                    used.memory_size(),
                    used.access(),
                )
            }
        };
    let element_bytes = u8::try_from(size.element_size()).ok();
    Some(Access {
        base: registers::whole(base),
        index: registers::whole(index),
        scale: scale as u8,
        displacement,
        bytes: size.size() as u16,
        element_bytes: element_bytes.filter(|&bytes| operation.typed && bytes > 0),
        count: 1,
        // A prefetch takes a load's place in the core.
        loads: is_read(access) || access == OpAccess::NoMemAccess,
        stores: is_written(access),
    })
}

/// The explicit operand's displacement with its sign; for one relative to `rip`, the address.
pub fn displacement(raw: &Raw) -> i64 {
    let narrow = |register: Register| register.is_gpr32();
    if narrow(raw.memory_base()) || narrow(raw.memory_index()) {
        return (raw.memory_displacement32() as i32).into();
    }
    raw.memory_displacement64() as i64
}
