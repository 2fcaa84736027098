//! Translates one block: its counter, its instructions and its way out.
//!
//! Each block that runs costs one increment, and that also gives the directions of branches. What
//! follows a conditional branch is always a *private* block, which nothing else leads to, so its
//! counter says how often the branch was not taken. Where other code does lead to that address, the
//! private block is empty.
//!
//! A block that ends in an indirect call or jump needs no increment, since its edges are counted. Hot code needs
//! fewer still; see `tree`.

use iced_x86::Instruction;

use super::assembler::{Assembler, CHECK_BORROWS, JMP, JRCXZ, Position, RCX, Style};
use super::instruction::{Flow, decoder};
use super::layout::{area, cache};
use super::plan::{Counter, Plan, TranslatedBlock, Turn};

impl Assembler {
    /// The first instruction of a block with a counter is always long enough to be overwritten with a jump.
    pub fn block(&mut self, index: u32, block: &TranslatedBlock, bytes: &[u8], plan: Option<&Plan>) {
        let turn = plan.map_or(&Turn::Usual, |plan| &plan.turn);
        let inside = |offset: usize| match (offset as u16, turn) {
            (offset, _) if offset < block.length => Position::Inside { block: index, offset },
            (_, Turn::Join) => Position::Starting { block: index + 1 },
            _ => Position::At(block.end()),
        };
        let guesses = if let Turn::Guess(guesses) = turn { &guesses[..] } else { &[] };
        let expected = match plan {
            Some(plan) => plan.expected.iter().map(|(address, bytes)| (*address, &**bytes)).collect(),
            None => Vec::from_iter(block.checked.then_some((block.address, bytes))),
        };
        let loans = plan.map(|plan| plan.loans).unwrap_or_default();
        self.held = loans.inherited;
        self.mark(Position::Starting { block: index }, &[]);
        let is_checked = !expected.is_empty();
        let counts_in_check = is_checked
            && matches!(block.counter, Counter::Plain | Counter::Borrowing)
            && self.style == Style::default();
        if is_checked {
            self.check(index, &expected, loans);
            if counts_in_check {
                self.increment(area::block_counter(index));
                self.mark(inside(0), CHECK_BORROWS);
            }
            self.end_check(&expected, loans);
        }
        if block.has_alarm {
            self.mark(Position::Starting { block: index }, &[]);
            self.alarm(index);
        }
        let mut record = self.is_recorded(block).then(|| self.begin_record(index, block, bytes));
        if !counts_in_check {
            self.count(index, block, inside(0));
        }

        let mut decoder = decoder(bytes, block.address);
        if self.marks.is_none() && record.is_none() {
            self.bytes(&bytes[..block.verbatim.into()]);
            decoder.set_position(block.verbatim.into()).expect("they are part of the block");
            decoder.set_ip(block.address + u64::from(block.verbatim));
        }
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
                Flow::IndirectCall => self.indirect_call(before, index + 1, &instruction, guesses),
                Flow::Branch(_) => return self.branch(before, index, &instruction, own, turn),
                Flow::Jump(_) if matches!(turn, Turn::Join) => return,
                Flow::Jump(target) => return self.link(&[JMP], target),
                Flow::IndirectJump => return self.indirect_jump(before, index + 1, &instruction, guesses),
                Flow::Return => {
                    let uncounted = (block.counter == Counter::AtExit).then_some(index);
                    return self.ret(before, uncounted, &instruction);
                }
                Flow::Untranslatable => unreachable!("discovery ends a block before such an instruction"),
            }
            let after = inside(decoder.position());
            record.iter_mut().for_each(|record| self.record_after(record, &instruction, after));
        }
        self.mark(inside(bytes.len()), &[]);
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
            Counter::Derived => {}
            Counter::AtExit if self.style.has_records || block.has_alarm || block.checked => {}
            Counter::AtExit => self.bytes(&[0x0f, 0x1f, 0x44, 0, 0]), // a nop as long as a jump
        }
    }

    fn branch(&mut self, before: Position, index: u32, instruction: &Instruction, bytes: &[u8], turn: &Turn) {
        let (not_taken, target) = (Position::Starting { block: index + 1 }, instruction.near_branch_target());
        if instruction.is_jcc_short_or_near() {
            let inverted = matches!(turn, Turn::Branch { inverted: true, .. });
            let opcode = [0x0f, (0x80 + instruction.condition_code() as u8 - 1) ^ u8::from(inverted)];
            match *turn {
                Turn::Branch { other: Some(other), .. } => self.fork(&opcode, other, before),
                _ => self.link(&opcode, if inverted { instruction.next_ip() } else { target }),
            }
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
