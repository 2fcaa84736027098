//! Translates one block: its counter, its instructions and its way out.
//!
//! Each block that runs costs one increment, and that also gives the directions of branches. What
//! follows a conditional branch is always a *private* block, which nothing else leads to, so its
//! counter says how often the branch was not taken. Where other code does lead to that address, the
//! private block is empty.
//!
//! A block that ends in an indirect call or jump needs no increment, since its edges are counted.

use iced_x86::Instruction;

use super::assembler::{Assembler, JMP, JRCXZ, Position, RAX, RCX};
use super::instruction::{Flow, decoder};
use super::layout::{area, cache};

/// With its bytes and its place in the cache, this determines a block's translation.
#[derive(Clone, Copy, Debug)]
pub struct TranslatedBlock {
    pub address: u64,
    pub length: u16,
    pub private: bool,
    /// Its memory can change without a system call, so it compares its bytes each time it starts.
    pub checked: bool,
    pub counter: Counter,
    pub has_alarm: bool,
    /// The next block in the cache is the one that it runs on into.
    pub falls_through: bool,
}

/// The cheapest way in which a block can be counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counter {
    /// At its start, with `inc`: the program replaces the flags before it next reads them.
    Plain,
    /// At its start, by way of a borrowed register.
    Borrowing,
    /// By its return or indirect branch, which borrows registers anyway.
    AtExit,
}

impl TranslatedBlock {
    pub fn end(&self) -> u64 {
        self.address + u64::from(self.length)
    }
}

impl Assembler {
    /// The first instruction is always long enough to be overwritten with a jump.
    pub fn block(&mut self, index: u32, block: &TranslatedBlock, bytes: &[u8]) {
        let inside = |offset: usize| match offset as u16 {
            offset if offset == block.length => Position::At(block.end()),
            offset => Position::Inside { block: index, offset },
        };
        self.mark(Position::Starting { block: index }, &[]);
        if block.checked {
            self.check(index, block.address, bytes);
        }
        if block.has_alarm {
            self.alarm(index);
        }
        let mut record = self.is_recorded(block).then(|| self.begin_record(index, block, bytes));
        self.count(index, block, inside(0));

        let mut decoder = decoder(bytes, block.address);
        let mut instruction = Instruction::default();
        while decoder.can_decode() {
            let start = decoder.position();
            decoder.decode_out(&mut instruction);
            let (own, before) = (&bytes[start..decoder.position()], inside(start));
            self.mark(before, &[]);
            record.iter_mut().for_each(|record| self.record_before(record, &instruction, before));
            match Flow::of(&instruction) {
                Flow::Next if instruction.is_ip_rel_memory_operand() => {
                    let offsets = decoder.get_constant_offsets(&instruction);
                    self.relocate(&instruction, own, offsets, [before, inside(decoder.position())]);
                }
                Flow::Next | Flow::Trap => self.bytes(own),
                Flow::Syscall => self.syscall(block.end()),
                Flow::Call(target) => self.direct_call(before, target, block.end()),
                Flow::IndirectCall => self.indirect_call(before, index + 1, &instruction),
                Flow::Branch(target) => return self.branch(index, &instruction, own, target),
                Flow::Jump(target) => return self.link(&[JMP], target),
                Flow::IndirectJump => return self.indirect_jump(before, index + 1, &instruction),
                Flow::Return => {
                    let uncounted = (block.counter == Counter::AtExit).then_some(index);
                    return self.ret(before, uncounted, &instruction);
                }
                Flow::Untranslatable => unreachable!("discovery ends a block before such an instruction"),
            }
            let after = inside(decoder.position());
            record.iter_mut().for_each(|record| self.record_after(record, &instruction, after));
        }
        self.mark(Position::At(block.end()), &[]);
        if !block.falls_through {
            self.link(&[JMP], block.end());
        }
    }

    fn count(&mut self, index: u32, block: &TranslatedBlock, counted: Position) {
        match block.counter {
            Counter::Plain => self.increment(area::block_counter(index)),
            Counter::Borrowing => {
                let uncounted = match self.is_recorded(block) {
                    true => Position::Recorded { block: index },
                    false => Position::Starting { block: index },
                };
                self.spill(&[RCX]);
                self.mark(uncounted, &[RCX]);
                self.increment_through_rcx(area::block_counter(index));
                self.mark(counted, &[RCX]);
                self.restore(&[RCX]);
            }
            Counter::AtExit if self.style.has_records || block.has_alarm => {}
            Counter::AtExit => self.bytes(&[0x0f, 0x1f, 0x44, 0, 0]), // a nop as long as a jump
        }
    }

    /// Traps unless the memory at `address` still holds `bytes`.
    fn check(&mut self, index: u32, address: u64, bytes: &[u8]) {
        self.spill(&[RAX, RCX]);
        self.mark(Position::Starting { block: index }, &[RAX, RCX]);
        let to_comparisons = self.forward(&[0xeb], 1);
        let changed = self.here();
        self.trap();
        self.land(to_comparisons);
        self.set(RAX, address);
        let mut start = 0;
        while start < bytes.len() {
            let fits = |width: usize| {
                (address as usize + start).is_multiple_of(width) && start + width <= bytes.len()
            };
            let (width, load): (_, &[u8]) = match (fits(4), fits(2)) {
                (true, _) => (4, &[0x8b, 0x88]),       // mov ecx, [rax + …]
                (_, true) => (2, &[0x0f, 0xb7, 0x88]), // movzx ecx, word [rax + …]
                _ => (1, &[0x0f, 0xb6, 0x88]),         // movzx ecx, byte [rax + …]
            };
            let mut expected = [0; 4];
            expected[..width].copy_from_slice(&bytes[start..start + width]);
            self.bytes(load);
            self.word(start as u32);
            self.bytes(&[0x8d, 0x89]); // lea ecx, [rcx + …]
            self.word(u32::from_le_bytes(expected).wrapping_neg());
            start += width;
            let to_equal = self.forward(&[JRCXZ], 1);
            self.relative(&[JMP], changed);
            self.land(to_equal);
        }
        self.restore(&[RAX, RCX]);
    }

    fn branch(&mut self, index: u32, instruction: &Instruction, bytes: &[u8], target: u64) {
        let not_taken = Position::Starting { block: index + 1 };
        if instruction.is_jcc_short_or_near() {
            self.link(&[0x0f, 0x80 + instruction.condition_code() as u8 - 1], target);
        } else {
            // `jrcxz` and `loop` reach only 127 bytes.
            let to_taken = self.forward(&bytes[..bytes.len() - 1], 1);
            self.mark(not_taken, &[]);
            let to_next = self.forward(&[0xeb], 1);
            self.land(to_taken);
            self.mark(Position::At(target), &[]);
            self.link(&[JMP], target);
            self.land(to_next);
        }
        self.mark(not_taken, &[]);
    }

    /// Traps first if the call is watched. `rcx` and `r11` are free, since `syscall` overwrites them.
    fn syscall(&mut self, next: u64) {
        self.bytes(&[0x0f, 0xb7, 0xc8]); // movzx ecx, ax
        for scale in [0xcd, 0xcd, 0x8d] {
            self.bytes(&[0x8d, 0x0c, scale, 0, 0, 0, 0]); // lea ecx, [rcx * 8], again, then * 4
        }
        self.bytes(&[0x88, 0xd1]); // mov cl, dl
        self.relative(&[0x4c, 0x8d, 0x1d], cache::WATCHED); // lea r11, [the table]
        self.bytes(&[0x41, 0x0f, 0xb6, 0x0c, 0x0b]); // movzx ecx, byte [r11 + rcx]
        let to_call = self.forward(&[JRCXZ], 1);
        self.trap();
        self.land(to_call);
        self.bytes(&[0x0f, 0x05]);
        self.mark(Position::AfterSyscall(next), &[]);
        self.set(RCX, next);
    }
}
