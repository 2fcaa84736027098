//! Names the forms by which CPU tables know instructions, such as `add r64,m64`.
//!
//! Operands come in Intel's order. Beyond their kinds, a form tells apart only what changes the
//! cost: `xor r32,same`, `lea r64,[b+i*s]`, `vmovups zmm,m512,mask` and `add m32,imm,lock`.

use std::sync::OnceLock;

use iced_x86::{Mnemonic, OpCodeOperandKind as Kind, OpKind, Register};

use super::Operation;
use super::Raw;
use crate::isa::Class;

/// Base, index, scale and displacement, in the combinations that some core prices apart.
const ADDRESSES: [&str; 5] = ["[b+d]", "[b+i]", "[b+i+d]", "[b+i*s]", "[b+i*s+d]"];

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    Memory,
    SameSources,
    Masked,
    MaskedMemory,
    Atomic,
    Address(usize),
}

/// One opcode's names, each made when first needed.
#[derive(Default)]
pub struct Forms([OnceLock<String>; 6 + ADDRESSES.len()]);

impl Forms {
    pub fn name(&self, raw: &Raw, operation: &Operation) -> &str {
        self.get(raw, operation, variant(raw, operation))
    }

    pub fn plain_name(&self, raw: &Raw, operation: &Operation) -> &str {
        match variant(raw, operation) {
            own @ (Variant::Address(_) | Variant::Atomic) => self.get(raw, operation, own),
            Variant::MaskedMemory => self.get(raw, operation, Variant::Memory),
            _ => self.get(raw, operation, Variant::Plain),
        }
    }

    fn get(&self, raw: &Raw, operation: &Operation, variant: Variant) -> &str {
        let slot = match variant {
            Variant::Plain => 0,
            Variant::Memory => 1,
            Variant::SameSources => 2,
            Variant::Masked => 3,
            Variant::MaskedMemory => 4,
            Variant::Atomic => 5,
            Variant::Address(shape) => 6 + shape,
        };
        self.0[slot].get_or_init(|| spell(raw, operation, variant))
    }
}

/// Whether it is locked or repeated, so that its time depends on more than the core.
pub fn is_atomic(raw: &Raw) -> bool {
    raw.has_lock_prefix()
        || raw.mnemonic() == Mnemonic::Xchg && has_memory_operand(raw)
        || raw.is_string_instruction() && (raw.has_rep_prefix() || raw.has_repne_prefix())
}

pub fn has_memory_operand(raw: &Raw) -> bool {
    raw.op_kinds().any(|kind| kind == OpKind::Memory)
}

/// Whether the last two operands are one register, and no mask keeps old lanes.
pub fn has_same_sources(raw: &Raw) -> bool {
    let count = raw.op_count();
    let register = |operand| (raw.op_kind(operand) == OpKind::Register).then(|| raw.op_register(operand));
    count >= 2
        && !raw.has_op_mask()
        && register(count - 1).is_some_and(|last| register(count - 2) == Some(last))
}

fn variant(raw: &Raw, operation: &Operation) -> Variant {
    let moves = operation.class == Class::Move;
    match (has_memory_operand(raw), moves && raw.has_op_mask()) {
        _ if raw.mnemonic() == Mnemonic::Lea => Variant::Address(address_shape(raw)),
        _ if is_atomic(raw) => Variant::Atomic,
        (true, true) => Variant::MaskedMemory,
        (true, false) => Variant::Memory,
        (false, true) => Variant::Masked,
        _ if (operation.cancels || moves) && has_same_sources(raw) => Variant::SameSources,
        _ => Variant::Plain,
    }
}

fn address_shape(raw: &Raw) -> usize {
    if raw.memory_index() == Register::None {
        return 0;
    }
    let three_parts = raw.memory_base() != Register::None && raw.memory_displ_size() > 0;
    1 + usize::from(three_parts) + 2 * usize::from(raw.memory_index_scale() > 1)
}

fn spell(raw: &Raw, operation: &Operation, variant: Variant) -> String {
    let in_memory = matches!(variant, Variant::Memory | Variant::MaskedMemory | Variant::Atomic);
    let memory = match (variant, raw.op_code().memory_size().size()) {
        (Variant::Address(shape), _) => ADDRESSES[shape].to_string(),
        (_, 0) => "m".to_string(),
        (_, bytes) => format!("m{}", bytes * 8),
    };
    let operand = |(&kind, actual): (&Kind, OpKind)| match (register_kind(kind), kind) {
        (Some(_), _) if in_memory && actual == OpKind::Memory => memory.as_str(),
        (Some(register), _) => register,
        (_, Kind::mem_vsib32x | Kind::mem_vsib64x) => "[xmm]",
        (_, Kind::mem_vsib32y | Kind::mem_vsib64y) => "[ymm]",
        (_, Kind::mem_vsib32z | Kind::mem_vsib64z) => "[zmm]",
        (_, Kind::imm8_const_1) => "1",
        (_, Kind::imm64) => "imm64",
        _ if actual == OpKind::NearBranch64 => "label",
        _ if is_immediate(actual) => "imm",
        _ => memory.as_str(),
    };
    let mut operands: Vec<&str> = raw.op_code().op_kinds().iter().zip(raw.op_kinds()).map(operand).collect();
    match variant {
        Variant::SameSources => *operands.last_mut().expect("there are two sources") = "same",
        Variant::Masked | Variant::MaskedMemory => operands.push("mask"),
        Variant::Atomic => operands.push(if raw.is_string_instruction() { "rep" } else { "lock" }),
        _ => {}
    }
    format!("{} {}", operation.mnemonic, operands.join(",")).trim_end().to_string()
}

pub fn is_immediate(kind: OpKind) -> bool {
    (OpKind::Immediate8..=OpKind::Immediate32to64).contains(&kind)
}

/// The kind of register that an operand may be.
pub fn register_kind(kind: Kind) -> Option<&'static str> {
    use Kind::*;
    Some(match kind {
        r8_or_mem | r8_reg | r8_opcode | al => "r8",
        cl => "cl",
        r16_or_mem | r16_reg | r16_reg_mem | r16_rm | r16_opcode | ax | dx => "r16",
        r32_or_mem | r32_or_mem_mpx | r32_reg | r32_reg_mem | r32_rm | r32_opcode | r32_vvvv | eax => "r32",
        r64_or_mem | r64_or_mem_mpx | r64_reg | r64_reg_mem | r64_rm | r64_opcode | r64_vvvv | rax => "r64",
        mm_or_mem | mm_reg | mm_rm => "mm",
        xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmmp3_vvvv | xmm_is4 | xmm_is5 => "xmm",
        ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_is5 => "ymm",
        zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv | zmmp3_vvvv => "zmm",
        k_or_mem | k_reg | kp1_reg | k_rm | k_vvvv => "k",
        st0 | sti_opcode => "st",
        tmm_reg | tmm_rm | tmm_vvvv => "tmm",
        seg_reg | es | cs | ss | ds | fs | gs | cr_reg | dr_reg | tr_reg | bnd_reg | bnd_or_mem_mpx => {
            "system"
        }
        _ => return Option::None,
    })
}
