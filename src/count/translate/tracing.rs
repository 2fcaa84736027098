//! What a block does besides counting, for `--simulate` and `--paths`.
//!
//! **Records.** A block appends a record of 32-bit words to its thread's buffer: its index, the words that the
//! simulation wants of its instructions, and, if it calls or returns, the stack pointer before that. The whole record is
//! reserved as the block starts, so its size is fixed.
//!
//! **Alarms.** Between windows, a block counts a word of its own up to zero and then traps. That chooses the next window
//! by the work that was done, without a clock, and also tells of code that no window has seen.

use iced_x86::Instruction;

use super::assembler::{Assembler, JRCXZ, Position, RAX, RCX, Style};
use super::instruction::{Flow, decoder};
use super::layout::area;
use super::plan::TranslatedBlock;
use crate::isa::Reg;
use crate::isa::x86::lift;
use crate::simulate::{Word, words};

const RSP: u8 = 4;

impl Style {
    /// The length in words of a block's record.
    pub fn record_words(self, bytes: &[u8]) -> u32 {
        let wanted = |instruction: Instruction| {
            let own = if self.has_addresses { words(&lift(&instruction)).len() as u32 } else { 0 };
            own + u32::from(Flow::of(&instruction).changes_frame())
        };
        let needed = 1 + decoder(bytes, 0).into_iter().map(wanted).sum::<u32>();
        // A window is one buffer, which so never holds more bytes of code than it has itself.
        if self.has_addresses { needed.max(bytes.len() as u32 / 4) } else { needed }
    }
}

/// The record that a block is filling. It ends at the cursor.
pub(super) struct Record {
    words_left: u32,
}

impl Assembler {
    pub(super) fn is_recorded(&self, block: &TranslatedBlock) -> bool {
        self.style.has_records && block.length > 0
    }

    pub(super) fn alarm(&mut self, index: u32) {
        self.increment_half(area::alarm(index));
        self.side_exit(&[0x0f, 0x84], Position::Ringing { block: index }); // jz
    }

    pub(super) fn begin_record(&mut self, index: u32, block: &TranslatedBlock, bytes: &[u8]) -> Record {
        let words = self.style.record_words(bytes);
        self.spill(&[RCX]);
        // Every cycle has a block that is not private, and the buffer has room for those that are.
        if !block.private {
            self.mark(Position::Starting { block: index }, &[RCX]);
            self.load_byte(RCX, area::CURSOR + 3);
            let to_room = self.forward(&[JRCXZ], 1);
            self.mark(Position::Full { block: index }, &[RCX]);
            self.trap();
            self.land(to_room);
        }
        self.mark(Position::Starting { block: index }, &[RCX]);
        self.load(RCX, area::CURSOR);
        self.bytes(&[0x65, 0xc7, 0x81]); // mov dword gs:[rcx + …], index
        self.word(area::CURSOR_BASE);
        self.word(index);
        self.bytes(&[0x8d, 0x89]); // lea ecx, [rcx + …]
        self.word(4 * words);
        self.store(area::CURSOR, RCX);
        self.mark(Position::Recorded { block: index }, &[RCX]);
        self.restore(&[RCX]);
        self.mark(Position::Recorded { block: index }, &[]);
        Record { words_left: words - 1 }
    }

    /// The words that are known before the instruction runs.
    pub(super) fn record_before(&mut self, record: &mut Record, instruction: &Instruction, before: Position) {
        self.record_words(record, instruction, before, |word| word != Word::CountAfter);
        if Flow::of(instruction).changes_frame() {
            self.spill(&[RCX]);
            self.mark(before, &[RCX]);
            self.put(RSP, 1);
            self.restore(&[RCX]);
            self.mark(before, &[]);
        }
    }

    pub(super) fn record_after(&mut self, record: &mut Record, instruction: &Instruction, after: Position) {
        self.record_words(record, instruction, after, |word| word == Word::CountAfter);
    }

    fn record_words(
        &mut self,
        record: &mut Record,
        instruction: &Instruction,
        at: Position,
        is_due: fn(Word) -> bool,
    ) {
        if !self.style.has_addresses {
            return;
        }
        let lifted = lift(instruction);
        for &word in words(&lifted).iter().filter(|&&word| is_due(word)) {
            self.mark(at, &[]);
            self.spill(&[RAX, RCX]);
            self.mark(at, &[RAX, RCX]);
            match lifted.memory.filter(|_| word == Word::Address) {
                Some(access) => {
                    self.address_into_eax(access.base, access.index, access.scale, access.displacement)
                }
                None => self.bytes(&[0x89, 0xc8]), // mov eax, ecx
            }
            self.put(RAX, record.words_left);
            record.words_left -= 1;
            self.restore(&[RAX, RCX]);
            self.mark(at, &[]);
        }
    }

    /// Stores one of the first eight registers, that many words before the record's end. It overwrites `rcx`.
    fn put(&mut self, register: u8, words_back: u32) {
        self.load(RCX, area::CURSOR);
        self.bytes(&[0x65, 0x89, 0x81 | register << 3]); // mov gs:[rcx + …], register
        self.word(area::CURSOR_BASE - 4 * words_back);
    }

    /// `lea`. A gather's index is a vector, and is left out.
    fn address_into_eax(&mut self, base: Option<Reg>, index: Option<Reg>, scale: u8, displacement: i64) {
        const NO_BASE: u8 = 5;
        let index = index.map_or(RSP, |Reg(number)| if number < 16 { number } else { RSP });
        let (mode, base) = base.map_or((0x00, NO_BASE), |Reg(number)| (0x80, number));
        let scale = scale.max(1).ilog2() as u8;
        self.bytes(&[
            0x40 | (index >> 3) << 1 | base >> 3,
            0x8d,
            mode | 4,
            scale << 6 | (index & 7) << 3 | base & 7,
        ]);
        self.word(displacement as u32);
    }
}
