//! For code that can change without a system call: compares its bytes before they run.
//!
//! The flags are saved first even where that code would replace them, since the code that is there now may not.
//!
//! Saving and restoring a register makes the next to do so wait for memory. So where checks follow each other in a tree,
//! the first hands on what it has borrowed, as far as the code between them allows.

use iced_x86::{InstructionInfoFactory, OpAccess, Register};

use super::assembler::{Assembler, CHECK_BORROWS, FLAGS, Position, RAX, RCX};
use super::instruction::{decoder, flags_die_in};
use super::layout::area;

/// Which of `CHECK_BORROWS` a block shares with the checks before and after its own: a bit for each.
#[derive(Clone, Copy, Default)]
pub struct Loans {
    /// Their slots hold their values as it starts.
    pub saved: u16,
    /// Of those, the ones that were not restored.
    pub inherited: u16,
    /// Those that its own check does not restore.
    pub kept: u16,
}

/// Those of `CHECK_BORROWS` that some code does not use at all, and those that it does not change.
pub(super) fn left_alone(bytes: &[u8]) -> (u16, u16) {
    let (mut used, mut changed, mut factory) = (0, 0, InstructionInfoFactory::new());
    for instruction in decoder(bytes, 0) {
        for each in factory.info(&instruction).used_registers() {
            let bit = match each.register().full_register() {
                Register::RAX => 1 << RAX,
                Register::RCX => 1 << RCX,
                _ => 0,
            };
            used |= bit;
            changed |= if matches!(each.access(), OpAccess::Read | OpAccess::CondRead) { 0 } else { bit };
        }
        changed |= u16::from(instruction.rflags_modified() != 0) << FLAGS;
        // Moving such an operand may borrow `rcx`.
        used |= u16::from(instruction.rflags_read() != 0) << FLAGS
            | u16::from(instruction.is_ip_rel_memory_operand()) << RCX;
    }
    let all = 1 << RAX | 1 << RCX | 1 << FLAGS;
    (all & !(used | changed), all & !changed)
}

/// The registers that are not among `bits`.
fn lacking(bits: u16) -> Vec<u8> {
    [RAX, RCX].into_iter().filter(|register| bits >> register & 1 == 0).collect()
}

/// Whether it is quicker to compare in small parts, which need no second register.
fn is_short(expected: &[(u64, &[u8])]) -> bool {
    expected.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() <= 28
}

impl Assembler {
    /// Traps unless memory still holds the `expected` bytes, which run in that order. Until `end_check`, the flags are ours.
    pub(super) fn check(&mut self, block: u32, expected: &[(u64, &[u8])], loans: Loans) {
        self.spill(&lacking(loans.saved));
        self.mark(Position::Starting { block }, &[RAX, RCX]);
        if loans.saved >> FLAGS & 1 == 0 {
            self.bytes(&[0x9f, 0x0f, 0x90, 0xc0]); // lahf; seto al
            self.store(area::spill(FLAGS), RAX);
        }
        self.mark(Position::Starting { block }, CHECK_BORROWS);

        // Each aligned word with its value, and a mask of the bytes that matter.
        let mut words = Vec::<(u64, u64, u64)>::new();
        for (address, &byte) in expected.iter().flat_map(|&(start, bytes)| (start..).zip(bytes)) {
            let shift = address % 8 * 8;
            let follows =
                |&(word, _, mask): &(u64, u64, u64)| word == address & !7 && mask << 8 >> shift == 0xff;
            if !words.last().is_some_and(follows) {
                words.push((address & !7, 0, 0));
            }
            let (_, value, mask) = words.last_mut().expect("just added");
            *value |= u64::from(byte) << shift;
            *mask |= 0xff << shift;
        }
        let base = words[0].0 + 128;
        self.set(RAX, base);
        for (word, value, mask) in words {
            let offset = word.wrapping_sub(base) as i32;
            if is_short(expected) {
                self.compare_in_parts(block, offset, value, mask);
            } else {
                self.compare(offset, value, mask);
                self.side_exit(&[0x0f, 0x85], Position::Changed { block }); // jne
            }
        }
    }

    /// Leaves if the masked bytes of the word at `rax + offset` are not those of `value`.
    fn compare_in_parts(&mut self, block: u32, offset: i32, value: u64, mask: u64) {
        let (mut at, end) = (mask.trailing_zeros() as usize / 8, 8 - mask.leading_zeros() as usize / 8);
        while at < end {
            let fits = |width: usize| at.is_multiple_of(width) && at + width <= end;
            let (width, opcode): (_, &[u8]) = match (fits(4), fits(2)) {
                (true, _) => (4, &[0x81]),
                (_, true) => (2, &[0x66, 0x81]),
                _ => (1, &[0x80]),
            };
            self.on_rax(opcode, 7, offset + at as i32); // cmp […], …
            self.bytes(&value.to_le_bytes()[at..at + width]);
            self.side_exit(&[0x0f, 0x85], Position::Changed { block }); // jne
            at += width;
        }
    }

    /// Sets the zero flag if the masked bytes of the word at `rax + offset` are those of `value`.
    fn compare(&mut self, offset: i32, value: u64, mask: u64) {
        let (below, above) = (mask.trailing_zeros() as u8, mask.leading_zeros() as u8);
        let width = 64 - below - above;
        self.set(RCX, value);
        self.on_rax(&[0x48, if width == 64 { 0x3b } else { 0x33 }], RCX, offset); // cmp or xor rcx, […]
        if above > 0 {
            self.bytes(&[0x48, 0xc1, 0xe1, above]); // shl rcx, …
        }
        if below > 0 {
            self.bytes(&[0x48, 0xc1, 0xe9, above + below]); // shr rcx, …
        }
    }

    fn on_rax(&mut self, opcode: &[u8], register: u8, offset: i32) {
        self.bytes(opcode);
        match i8::try_from(offset) {
            Ok(small) => self.bytes(&[0x40 | register << 3, small as u8]),
            Err(_) => {
                self.bytes(&[0x80 | register << 3]);
                self.word(offset as u32);
            }
        }
    }

    pub(super) fn end_check(&mut self, expected: &[(u64, &[u8])], loans: Loans) {
        if loans.kept >> FLAGS & 1 == 0 && !flags_die_in(expected.iter().map(|(_, bytes)| *bytes)) {
            self.load(RAX, area::spill(FLAGS));
            self.bytes(&[0x04, 0x7f, 0x9e]); // add al, 127; sahf
        }
        let is_rcx_intact = is_short(expected) && loans.inherited >> RCX & 1 == 0;
        self.restore(&lacking(loans.kept | u16::from(is_rcx_intact) << RCX));
        self.held = loans.kept;
    }
}

/// `flags` with those in it that `check` saved as `saved`.
pub fn with_saved_flags(flags: u64, saved: u64) -> u64 {
    const IN_AH: u64 = 0xd5;
    const OVERFLOW: u64 = 0x800;
    flags & !(IN_AH | OVERFLOW) | saved >> 8 & IN_AH | ((saved & 1) * OVERFLOW)
}
