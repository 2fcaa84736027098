//! Moves an ordinary instruction into the cache. Only an operand relative to `rip` needs work.

use iced_x86::{Code, ConstantOffsets, Encoder, Instruction, InstructionInfoFactory, OpKind, Register};

use super::assembler::{Assembler, Position, R11};

impl Assembler {
    /// `before` and `after` are the positions on either side of the instruction.
    pub(super) fn relocate(
        &mut self,
        instruction: &Instruction,
        bytes: &[u8],
        offsets: ConstantOffsets,
        [before, after]: [Position; 2],
    ) {
        let address = instruction.ip_rel_memory_address();
        if let Some(distance) = self.distance(instruction, bytes.len()) {
            let at = offsets.displacement_offset();
            self.bytes(&bytes[..at]);
            self.word(distance as u32);
            self.bytes(&bytes[at + 4..]);
        } else if instruction.code() == Code::Lea_r64_m {
            self.set(instruction.op0_register().number() as u8, address);
        } else if i32::try_from(address).is_ok() {
            self.encode(&with_memory(instruction, Register::None, address));
        } else {
            let scratch = unused_register(instruction);
            let borrowed = [scratch.number() as u8];
            self.spill(&borrowed);
            self.mark(before, &borrowed);
            self.set(borrowed[0], address);
            self.encode(&with_memory(instruction, scratch, 0));
            self.mark(after, &borrowed);
            self.restore(&borrowed);
        }
    }

    /// Loads the target of an indirect call or jump.
    pub(super) fn load_operand_into_r11(&mut self, branch: &Instruction) {
        if branch.op0_kind() == OpKind::Register {
            let source = branch.op0_register().number() as u8;
            return self.bytes(&[0x4c | source >> 3, 0x8b, 0xd8 | source & 7]);
        }
        let mut load = *branch;
        load.set_code(Code::Mov_r64_rm64);
        load.set_op0_kind(OpKind::Register);
        load.set_op0_register(Register::R11);
        load.set_op1_kind(OpKind::Memory);
        load.set_has_repne_prefix(false); // `bnd`
        if branch.is_ip_rel_memory_operand() {
            self.set(R11, branch.ip_rel_memory_address());
            load = with_memory(&load, Register::R11, 0);
        }
        self.encode(&load);
    }

    /// The displacement of the operand from the end of a copy placed here, if that reaches.
    fn distance(&self, instruction: &Instruction, length: usize) -> Option<i32> {
        let distance = instruction.ip_rel_memory_address().wrapping_sub(self.address() + length as u64);
        i32::try_from(distance as i64).ok()
    }

    fn encode(&mut self, instruction: &Instruction) {
        let address = self.address();
        let mut encoder = Encoder::new(64);
        encoder.set_buffer(std::mem::take(&mut self.code));
        encoder.encode(instruction, address).expect("any memory operand can take a low register as its base");
        self.code = encoder.take_buffer();
    }
}

fn with_memory(instruction: &Instruction, base: Register, displacement: u64) -> Instruction {
    let mut changed = *instruction;
    changed.set_memory_base(base);
    changed.set_memory_displacement64(displacement);
    changed.set_memory_displ_size(if base == Register::None { 8 } else { 0 });
    changed
}

/// One that needs no REX prefix, which `ah` and its like forbid.
fn unused_register(instruction: &Instruction) -> Register {
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(instruction).used_registers();
    [Register::RSI, Register::RDI, Register::RBX, Register::RCX]
        .into_iter()
        .find(|&candidate| used.iter().all(|used| used.register().full_register() != candidate))
        .expect("no instruction with a memory operand uses all four")
}
