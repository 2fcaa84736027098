//! The few instructions that we add, and the marks that explain them. None here touches the flags but
//! `increment`, and every access is aligned, since a program may turn alignment checks on.

use super::layout::{ASK, TRAP, area};

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const R11: u8 = 11;
/// The status flags, as a register that can be borrowed. They have the number of `rsp`, which never is.
pub const FLAGS: u8 = 4;
/// What a block borrows to compare its bytes.
pub const CHECK_BORROWS: &[u8] = &[RAX, RCX, FLAGS];
pub const JMP: u8 = 0xe9;
pub const JRCXZ: u8 = 0xe3;

/// How all the code in one cache is translated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style {
    pub has_records: bool,
    pub has_addresses: bool,
    pub has_alarms: bool,
}

/// Where the program is, in its own terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// About to run the code at this address. All that ran before is counted.
    At(u64),
    /// The same, but `rcx` should hold that address too, as `syscall` leaves it.
    AfterSyscall(u64),
    /// At the start of a block whose counter has not moved yet.
    Starting { block: u32 },
    /// The same, but it has found its bytes changed.
    Changed { block: u32 },
    /// The same, but its record has been reserved.
    Recorded { block: u32 },
    /// Before a block that is not private, whose alarm has rung.
    Ringing { block: u32 },
    /// Before such a block, with no room for its record.
    Full { block: u32 },
    /// Before the instruction at `offset` in a block, which is already counted whole unless its exit
    /// does that.
    Inside { block: u32, offset: u16 },
    /// The same, before the branch of a dead block.
    Retired { block: u32, offset: u16 },
    /// Past the return of a block whose counter has not moved yet. The target is in `r11`.
    Leaving { block: u32 },
    /// Past a return, whose target is in `r11`.
    Returning,
    /// Past an indirect branch, whose edge to the target in `r11` is not counted yet.
    Guessing { site: u32 },
    /// Past the indirect branch in `area::SITE`, whose edge to `area::TARGET` is not counted yet.
    Dispatching,
}

/// The program's state from the cache offset `at` up to the next mark.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub at: u32,
    pub position: Position,
    /// A bit for each register whose real value is in its spill slot.
    pub borrowed: u16,
    /// Whether one word of ours is on the stack.
    pub pushed: bool,
}

/// A 32-bit displacement, at the cache offset `at`, that must lead to the translation of `target`.
#[derive(Clone, Copy)]
pub struct Link {
    pub at: u32,
    pub target: u64,
}

/// A forward jump whose displacement, of `size` bytes and ending at `end`, is still to be written.
#[must_use]
pub struct Forward {
    end: usize,
    size: usize,
}

pub struct Assembler {
    /// The cache's address in the program.
    base: u64,
    /// The cache offset of the first byte of `code`.
    pub start: u32,
    pub code: Vec<u8>,
    /// `None` unless they are wanted.
    pub marks: Option<Vec<Mark>>,
    pub links: Vec<Link>,
    /// Displacements that must lead to a private block.
    pub forks: Vec<(u32, u32)>,
    /// Displacements that must lead to a stub for a position.
    pub side_exits: Vec<(u32, Position)>,
    pub(super) style: Style,
    /// A bit for each register that is borrowed at every mark, for now.
    pub(super) held: u16,
}

impl Assembler {
    pub fn new(base: u64, start: u32, style: Style) -> Assembler {
        Assembler {
            base,
            start,
            code: Vec::with_capacity(2048),
            marks: None,
            links: Vec::new(),
            forks: Vec::new(),
            side_exits: Vec::new(),
            style,
            held: 0,
        }
    }

    pub fn here(&self) -> u32 {
        self.start + self.code.len() as u32
    }

    pub(super) fn address(&self) -> u64 {
        self.base + u64::from(self.here())
    }

    #[inline]
    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    #[inline]
    pub(super) fn word(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes());
    }

    pub(super) fn mark(&mut self, position: Position, borrowed: &[u8]) {
        self.add_mark(position, borrowed, false);
    }

    pub(super) fn mark_pushed(&mut self, position: Position, borrowed: &[u8]) {
        self.add_mark(position, borrowed, true);
    }

    #[inline]
    fn add_mark(&mut self, position: Position, borrowed: &[u8], pushed: bool) {
        let at = self.here();
        if let Some(marks) = &mut self.marks {
            marks.push(Mark {
                at,
                position,
                borrowed: borrowed.iter().fold(self.held, |bits, register| bits | 1 << register),
                pushed,
            });
        }
    }

    /// An instruction whose memory operand is `gs:[slot]`.
    fn on_slot(&mut self, wide: bool, opcode: u8, register: u8, slot: u32) {
        let rex = 0x40 | u8::from(wide) << 3 | (register >> 3) << 2;
        self.bytes(&[0x65, rex, opcode, (register & 7) << 3 | 4, 0x25]);
        self.word(slot);
    }

    pub(super) fn store(&mut self, slot: u32, register: u8) {
        self.on_slot(true, 0x89, register, slot);
    }

    pub(super) fn load(&mut self, register: u8, slot: u32) {
        self.on_slot(true, 0x8b, register, slot);
    }

    pub(super) fn load_byte(&mut self, register: u8, slot: u32) {
        self.bytes(&[0x65, 0x0f, 0xb6, register << 3 | 4, 0x25]);
        self.word(slot);
    }

    pub(super) fn store_constant(&mut self, slot: u32, value: u32) {
        self.on_slot(false, 0xc7, 0, slot);
        self.word(value);
    }

    pub(super) fn pop_into(&mut self, slot: u32) {
        self.on_slot(false, 0x8f, 0, slot);
    }

    /// Changes every flag but the carry.
    pub(super) fn increment(&mut self, slot: u32) {
        self.on_slot(true, 0xff, 0, slot);
    }

    /// The same for a slot of 32 bits.
    pub(super) fn increment_half(&mut self, slot: u32) {
        self.on_slot(false, 0xff, 0, slot);
    }

    /// Increments a slot by way of `rcx`, leaving the flags alone.
    pub(super) fn increment_through_rcx(&mut self, slot: u32) {
        self.load(RCX, slot);
        self.bytes(&[0x48, 0x8d, 0x49, 1]); // lea rcx, [rcx + 1]
        self.store(slot, RCX);
    }

    pub(super) fn spill(&mut self, registers: &[u8]) {
        registers.iter().for_each(|&register| self.store(area::spill(register), register));
    }

    pub(super) fn restore(&mut self, registers: &[u8]) {
        registers.iter().for_each(|&register| self.load(register, area::spill(register)));
    }

    pub(super) fn set(&mut self, register: u8, value: u64) {
        self.bytes(&[0x48 | register >> 3, 0xb8 | register & 7]);
        self.bytes(&value.to_le_bytes());
    }

    /// An instruction that ends with the displacement to a cache offset.
    pub(super) fn relative(&mut self, opcode: &[u8], target: u32) {
        self.bytes(opcode);
        self.word(target.wrapping_sub(self.here() + 4));
    }

    /// An instruction that ends with a displacement of `size` bytes, which `land` will fill in.
    pub(super) fn forward(&mut self, opcode: &[u8], size: usize) -> Forward {
        self.bytes(opcode);
        self.bytes(&[0; 4][..size]);
        Forward { end: self.code.len(), size }
    }

    pub(super) fn land(&mut self, Forward { end, size }: Forward) {
        let distance = self.code.len() - end;
        assert!(size == 4 || distance < 128, "a short jump must reach");
        self.code[end - size..end].copy_from_slice(&distance.to_le_bytes()[..size]);
    }

    /// A jump or branch to the translation of `target`.
    pub(super) fn link(&mut self, opcode: &[u8], target: u64) {
        self.keep_in_one_line(opcode.len() as u32, 4);
        self.bytes(opcode);
        self.links.push(Link { at: self.here(), target });
        self.word(0);
    }

    /// A branch to a later block of the same tree, at `position`. It can be overwritten with a jump.
    pub(super) fn fork(&mut self, opcode: &[u8], block: u32, position: Position) {
        self.start_piece();
        self.mark(position, &[]);
        self.bytes(opcode);
        self.forks.push((self.here(), block));
        self.word(0);
    }

    /// A branch to a stub that traps at `position`, and lies out of the way.
    pub(super) fn side_exit(&mut self, opcode: &[u8], position: Position) {
        self.bytes(opcode);
        self.side_exits.push((self.here(), position));
        self.word(0);
    }

    /// Aims the displacement at one cache offset, in this code, at another.
    pub fn aim(&mut self, at: u32, target: u32) {
        self.code[(at - self.start) as usize..][..4]
            .copy_from_slice(&target.wrapping_sub(at + 4).to_le_bytes());
    }

    /// Pads so that the first instruction of the next piece can be overwritten with a jump.
    pub fn start_piece(&mut self) -> u32 {
        self.keep_in_one_line(0, 5);
        self.here()
    }

    pub(super) fn align_data(&mut self) {
        self.bytes(&[0xcc; 8][..self.here().wrapping_neg() as usize % 8]);
    }

    /// Code can be changed under running threads only by one store within one cache line. This pads
    /// so that the `length` bytes that start `skip` bytes from here lie in one.
    fn keep_in_one_line(&mut self, skip: u32, length: u32) {
        let room = 64 - (self.here() + skip) % 64;
        if room < length {
            self.bytes(&[0x66; 8][..room as usize - 1]);
            self.bytes(&[0x90]); // one nop, however long
        }
    }

    /// Stops the thread for the tracer, which finds its state in the mark that covers this code.
    pub(super) fn trap(&mut self) {
        self.store_constant(area::ORIGIN, self.here());
        self.relative(&[JMP], TRAP);
    }

    /// The same for a miss, which the tracer may answer without a stop.
    pub(super) fn ask(&mut self) {
        self.store_constant(area::ORIGIN, self.here());
        self.relative(&[JMP], ASK);
    }

    /// A piece that only traps. It stands in for code that is not translated yet, or no longer.
    pub fn stub(&mut self, position: Position) {
        self.held = 0;
        self.mark(position, if matches!(position, Position::Changed { .. }) { CHECK_BORROWS } else { &[] });
        if matches!(position, Position::At(_)) { self.ask() } else { self.trap() }
    }
}
