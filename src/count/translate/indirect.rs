//! Calls, returns and indirect branches. All borrow `r11` and `rcx`, and compare with `lea` and
//! `jrcxz`, because hand-written code passes flags across them.
//!
//! **Returns.** The stack holds original return addresses, so unwinders and `longjmp` need nothing
//! from us. Yet the CPU predicts a return only if a real `call` led to it. So a call is a real call
//! to a stub, which moves the pushed address, its *landing*, into a table of the thread's and pushes
//! the original. A return finds a landing by the low bits of its target and really returns there.
//! The landing checks the target, and sends a stray return through dispatch.
//!
//! **Dispatch.** Each pair of an indirect branch (a *site*) and a target has an *edge stub*, which
//! checks the target and counts. Stubs are chained from the slot `site + hash(target)`. Equal
//! targets in one slot imply equal sites, so the site needs no check. Each site has its own final
//! jump, which the CPU predicts as it did the original.

use iced_x86::{Instruction, OpKind};

use super::assembler::{Assembler, JMP, JRCXZ, Position, R11, RCX};
use super::layout::{STRAY_RETURN, area, cache};
use super::plan::{Counter, Guess};

/// The site of all stray returns. Any other site is one more than the index of its block.
pub(super) const RETURN_SITE: u32 = 0;
const BOTH: &[u8] = &[R11, RCX];

impl Assembler {
    pub(super) fn direct_call(&mut self, before: Position, target: u64, next: u64) {
        self.call(before, &[], next, |code| {
            code.mark(Position::At(target), &[]);
            code.link(&[JMP], target);
        });
    }

    pub(super) fn indirect_call(
        &mut self,
        before: Position,
        site: u32,
        call: &Instruction,
        guesses: &[Guess],
    ) {
        self.spill(BOTH);
        self.fetch_target(before, call);
        let guessing = Position::Guessing { site };
        self.call(before, BOTH, call.next_ip(), |code| {
            code.guess(guessing, R11, BOTH, guesses);
            code.mark(guessing, BOTH);
            code.dispatch(site);
        });
    }

    pub(super) fn indirect_jump(
        &mut self,
        before: Position,
        site: u32,
        jump: &Instruction,
        guesses: &[Guess],
    ) {
        let holder = (jump.op0_kind() == OpKind::Register).then(|| jump.op0_register().number() as u8);
        self.spill(&[RCX]);
        if let Some(holder) = holder.filter(|&holder| holder != RCX && !guesses.is_empty()) {
            self.guess(before, holder, &[RCX], guesses);
            self.mark(before, &[RCX]);
            self.spill(&[R11]);
            self.fetch_target(before, jump);
        } else {
            self.spill(&[R11]);
            self.fetch_target(before, jump);
            self.guess(before, R11, BOTH, guesses);
        }
        self.mark(Position::Guessing { site }, BOTH);
        self.dispatch(site);
    }

    /// Takes and counts the edge to the target in the register `holder`, if that is one of the `guesses`.
    fn guess(&mut self, position: Position, holder: u8, borrowed: &[u8], guesses: &[Guess]) {
        if guesses.is_empty() {
            return;
        }
        self.mark(position, borrowed);
        let compare = |guess: &Guess| {
            self.subtract_into_rcx(holder, guess.target);
            self.forward(&[JRCXZ], 1)
        };
        let hits: Vec<_> = guesses.iter().map(compare).collect();
        let to_miss = self.forward(&[JMP], 4);
        for (guess, hit) in guesses.iter().zip(hits) {
            self.land(hit);
            self.mark(position, borrowed);
            match guess.counter {
                Counter::Derived => {}
                Counter::Plain => self.increment(area::edge_counter(guess.edge)),
                _ => self.increment_through_rcx(area::edge_counter(guess.edge)),
            }
            self.mark(Position::At(guess.target), borrowed);
            self.restore(borrowed);
            self.link(&[JMP], guess.target);
        }
        self.land(to_miss);
    }

    /// Pushes `next` and goes on with `transfer`. The code that follows runs after the return.
    fn call(&mut self, before: Position, borrowed: &[u8], next: u64, transfer: impl FnOnce(&mut Self)) {
        let to_stub = self.forward(&[0xe8], 4);

        self.mark(Position::Returning, BOTH);
        self.subtract_into_rcx(R11, next);
        let to_expected = self.forward(&[JRCXZ], 1);
        self.relative(&[JMP], STRAY_RETURN);
        let arrive = |code: &mut Self| {
            code.mark(Position::At(next), BOTH);
            // A native return leaves its address under the stack pointer.
            code.bytes(&[0x4c, 0x89, 0x5c, 0x24, 0xf8]); // mov [rsp - 8], r11
            code.restore(BOTH);
        };
        let push = |code: &mut Self| {
            code.land(to_stub);
            code.mark_pushed(before, borrowed);
            code.pop_into(area::LANDINGS + u32::from((next << 3) as u16));
            code.mark(before, borrowed);
            if let Ok(small) = i32::try_from(next) {
                code.bytes(&[0x68]); // push …
                code.word(small as u32);
                transfer(code);
            } else {
                let to_constant = code.forward(&[0xff, 0x35], 4); // push [rip + …]
                transfer(code);
                code.align_data();
                code.land(to_constant);
                code.bytes(&next.to_le_bytes());
            }
        };
        if borrowed.is_empty() {
            push(self);
            self.land(to_expected);
            arrive(self);
        } else {
            // `jrcxz` does not reach past an indirect transfer.
            self.land(to_expected);
            arrive(self);
            let to_next = self.forward(&[JMP], 4);
            push(self);
            self.land(to_next);
        }
    }

    /// Also counts the block `uncounted`.
    pub(super) fn ret(&mut self, before: Position, uncounted: Option<u32>, instruction: &Instruction) {
        self.spill(BOTH);
        if instruction.op_count() == 0 {
            self.bytes(&[0x41, 0x5b]); // pop r11
        } else {
            self.bytes(&[0x4c, 0x8b, 0x1c, 0x24]); // mov r11, [rsp]
            self.mark(before, &[R11]);
            self.bytes(&[0x48, 0x8d, 0xa4, 0x24]); // lea rsp, [rsp + …]
            self.word(8 + u32::from(instruction.immediate16()));
        }
        if let Some(block) = uncounted {
            self.mark(Position::Leaving { block }, BOTH);
            self.increment_through_rcx(area::block_counter(block));
        }
        // After `ret 8`, the word under the stack pointer is one of the program's arguments.
        if instruction.op_count() == 0 {
            self.return_to_landing();
        }
        self.mark(Position::Returning, BOTH);
        self.relative(&[JMP], STRAY_RETURN);
    }

    /// Falls through if the table has no landing for the target in `r11`.
    fn return_to_landing(&mut self) {
        self.mark(Position::Returning, BOTH);
        self.bytes(&[0x42, 0x8d, 0x0c, 0xdd, 0, 0, 0, 0]); // lea ecx, [r11 * 8]
        self.bytes(&[0x0f, 0xb7, 0xc9]); // movzx ecx, cx
        self.bytes(&[0x65, 0x48, 0x8b, 0x89]); // mov rcx, gs:[rcx + LANDINGS]
        self.word(area::LANDINGS);
        let to_none = self.forward(&[JRCXZ], 1);
        self.bytes(&[0x51]); // push rcx
        self.mark_pushed(Position::Returning, BOTH);
        self.bytes(&[0xc3]); // ret
        self.land(to_none);
    }

    /// Both registers must be spilled, and `r11` must still be the program's.
    fn fetch_target(&mut self, before: Position, instruction: &Instruction) {
        self.mark(before, BOTH);
        self.load_operand_into_r11(instruction);
    }

    /// Goes to the target in `r11`.
    pub(super) fn dispatch(&mut self, site: u32) {
        self.store(area::TARGET, R11);
        self.store_constant(area::SITE, site);
        self.mark(Position::Dispatching, BOTH);
        self.bytes(&[0x44, 0x89, 0xd9, 0x0f, 0xc9]); // mov ecx, r11d; bswap ecx
        self.bytes(&[0x42, 0x8d, 0x0c, 0x19, 0x0f, 0xb7, 0xc9]); // lea ecx, [rcx + r11]; movzx ecx, cx
        self.relative(&[0x4c, 0x8d, 0x1d], 0); // lea r11, [the cache]
        self.bytes(&[0x41, 0x8b, 0x8c, 0x8b]); // mov ecx, [r11 + rcx * 4 + …]
        self.word(cache::dispatch_slot(site, 0));
        self.bytes(&[0x4a, 0x8d, 0x0c, 0x19]); // lea rcx, [rcx + r11]
        self.bytes(&[0xff, 0xe1]); // jmp rcx
    }

    /// Counts an edge and takes it, or passes another target on to the stub at `next`.
    pub fn edge_stub(&mut self, edge: u32, target: u64, next: u32) {
        self.mark(Position::Dispatching, BOTH);
        self.load(R11, area::TARGET);
        self.subtract_into_rcx(R11, target);
        let to_expected = self.forward(&[JRCXZ], 1);
        self.relative(&[JMP], next);
        self.land(to_expected);
        self.increment_through_rcx(area::edge_counter(edge));
        self.mark(Position::At(target), BOTH);
        self.restore(BOTH);
        self.link(&[JMP], target);
    }

    /// `rcx = register - value`
    fn subtract_into_rcx(&mut self, register: u8, value: u64) {
        let (lea, base) = ([0x48 | register >> 3, 0x8d], register & 7);
        if let Ok(small) = i32::try_from(value) {
            self.bytes(&[lea[0], lea[1], 0x8c, 0x20 | base]); // lea rcx, [register + …]
            self.word(-small as u32);
        } else {
            self.set(RCX, value.wrapping_neg());
            self.bytes(&[lea[0], lea[1], 0x4c, 0x08 | base, 0]); // lea rcx, [register + rcx]
        }
    }
}
