//! The registers that an instruction reads and writes.

use exarmo_aarch64::{FlagEffect, Flags, Mem, Offset, Operand, Writeback};

use super::Decoded;
use super::operand_role::OperandRole;
use super::registers::{self, FLAGS, LINK};
use crate::isa::{Flow, Reg, RegSet};

pub struct Effects {
    pub reads: RegSet,
    pub writes: RegSet,
    pub merges: RegSet,
    pub accumulator: Option<Reg>,
}

pub fn of(decoded: &Decoded, flags: FlagEffect, flow: Flow) -> Effects {
    let [mut inputs, mut addends, mut kept, mut writes] = [RegSet::EMPTY; 4];
    for (operand, &role) in decoded.operands.iter().zip(&decoded.operation.roles) {
        let named = match operand {
            Operand::Reg(operand) => set([operand.reg]),
            Operand::List(list) => set(list.regs().iter().copied()),
            Operand::Mem(memory) => {
                inputs = inputs | address_inputs(decoded, memory);
                writes = writes | set((memory.writeback != Writeback::None).then_some(memory.base));
                continue;
            }
            _ => continue,
        };
        match role {
            OperandRole::Input | OperandRole::Update => inputs = inputs | named,
            OperandRole::Addend | OperandRole::Accumulator => addends = addends | named,
            OperandRole::Merge => kept = kept | named,
            OperandRole::Output => {}
        }
        if !matches!(role, OperandRole::Input | OperandRole::Addend) {
            writes = writes | named;
        }
    }

    let keeps_some_flags = !flags.writes.is_empty() && flags.writes != Flags::NZCV;
    if !flags.reads.is_empty() || keeps_some_flags {
        inputs.insert(FLAGS);
    }
    if !flags.writes.is_empty() {
        writes.insert(FLAGS);
    }
    if decoded.operation.updates_link || flow == Flow::Return && inputs.is_empty() {
        inputs.insert(LINK);
    }
    if decoded.operation.updates_link || matches!(flow, Flow::Call(_) | Flow::IndirectCall) {
        writes.insert(LINK);
    }
    Effects {
        reads: inputs | addends | kept,
        writes,
        merges: kept - inputs,
        accumulator: (addends - inputs).iter().next(),
    }
}

fn set(named: impl IntoIterator<Item = exarmo_aarch64::Reg>) -> RegSet {
    named.into_iter().filter_map(registers::whole).collect()
}

/// The registers between brackets that are no part of an access's address.
fn address_inputs(decoded: &Decoded, memory: &Mem) -> RegSet {
    let offset = match memory.offset {
        Offset::Reg { reg, .. } | Offset::Vector { reg, .. } => Some(reg),
        Offset::None | Offset::Imm { .. } => None,
    };
    let is_accessed = decoded.operation.transfer.is_some() && super::memory::address(decoded) == Some(memory);
    if is_accessed {
        set(offset.filter(|_| memory.writeback == Writeback::Post))
    } else {
        set(offset) | set([memory.base])
    }
}
