//! Calls, returns and indirect branches. All borrow `rax` and `rcx`, and compare with `lea` and
//! `jrcxz`, because hand-written code passes flags across them.
//!
//! **Returns.** The stack holds original return addresses, so unwinders and `longjmp` need nothing
//! from us. Yet the CPU predicts a return only if a real `call` led to it. So a call is a real call
//! to a stub, which moves the pushed address, its *landing*, into a table of the thread's and pushes
//! the original. A return finds a landing by the low bits of its target and really returns there.
//! The landing checks the target, and sends a stray return through dispatch.
//!
//! **Dispatch.** Each pair of an indirect branch (a *site*) and a target has an *edge stub*, which
//! checks the target and counts. Stubs are chained from the slot `site + target % 65536`. Equal
//! targets in one slot imply equal sites, so the site needs no check. Each site has its own final
//! jump, which the CPU predicts as it did the original.

use iced_x86::Instruction;

use super::assembler::{Assembler, JMP, JRCXZ, Position, RAX, RCX};
use super::layout::{STRAY_RETURN, area, cache};

/// The site of all stray returns. Any other site is one more than the index of its block.
pub(super) const RETURN_SITE: u32 = 0;
const BOTH: &[u8] = &[RAX, RCX];

impl Assembler {
    pub(super) fn direct_call(&mut self, before: Position, target: u64, next: u64) {
        self.call(before, &[], next, |code| {
            code.mark(Position::At(target), &[]);
            code.link(&[JMP], target);
        });
    }

    pub(super) fn indirect_call(&mut self, before: Position, site: u32, instruction: &Instruction) {
        self.fetch_target(before, site, instruction);
        self.call(before, &[RAX], instruction.next_ip(), |code| code.dispatch(site));
    }

    pub(super) fn indirect_jump(&mut self, before: Position, site: u32, instruction: &Instruction) {
        self.fetch_target(before, site, instruction);
        self.dispatch(site);
    }

    /// Pushes `next` and goes on with `transfer`. The code that follows runs after the return.
    fn call(&mut self, before: Position, borrowed: &[u8], next: u64, transfer: impl FnOnce(&mut Self)) {
        let to_stub = self.forward(&[0xe8], 4);

        self.mark(Position::Returning, BOTH);
        self.subtract_into_rcx(next);
        let to_expected = self.forward(&[JRCXZ], 1);
        self.relative(&[JMP], STRAY_RETURN);

        self.land(to_stub);
        self.mark_pushed(before, borrowed);
        self.pop_into(area::LANDINGS + u32::from((next << 3) as u16));
        self.mark(before, borrowed);
        if let Ok(small) = i32::try_from(next) {
            self.bytes(&[0x68]); // push …
            self.word(small as u32);
            transfer(self);
        } else {
            let to_constant = self.forward(&[0xff, 0x35], 4); // push [rip + …]
            transfer(self);
            self.align_data();
            self.land(to_constant);
            self.bytes(&next.to_le_bytes());
        }

        self.land(to_expected);
        self.mark(Position::At(next), BOTH);
        // A native return leaves its address under the stack pointer.
        self.bytes(&[0x48, 0x89, 0x44, 0x24, 0xf8]); // mov [rsp - 8], rax
        self.restore(BOTH);
    }

    /// Also counts the block `uncounted`.
    pub(super) fn ret(&mut self, before: Position, uncounted: Option<u32>, instruction: &Instruction) {
        self.spill(BOTH);
        if instruction.op_count() == 0 {
            self.bytes(&[0x58]); // pop rax
        } else {
            self.bytes(&[0x48, 0x8b, 0x04, 0x24]); // mov rax, [rsp]
            self.mark(before, &[RAX]);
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

    /// Falls through if the table has no landing for the target in `rax`.
    fn return_to_landing(&mut self) {
        self.mark(Position::Returning, BOTH);
        self.bytes(&[0x8d, 0x0c, 0xc5, 0, 0, 0, 0]); // lea ecx, [rax * 8]
        self.bytes(&[0x0f, 0xb7, 0xc9]); // movzx ecx, cx
        self.bytes(&[0x65, 0x48, 0x8b, 0x89]); // mov rcx, gs:[rcx + LANDINGS]
        self.word(area::LANDINGS);
        let to_none = self.forward(&[JRCXZ], 1);
        self.bytes(&[0x51]); // push rcx
        self.mark_pushed(Position::Returning, BOTH);
        self.bytes(&[0xc3]); // ret
        self.land(to_none);
    }

    fn fetch_target(&mut self, before: Position, site: u32, instruction: &Instruction) {
        self.spill(BOTH);
        self.mark(before, &[RAX]);
        self.load_operand_into_rax(instruction);
        self.announce(site);
    }

    /// Records the site, and the target in `rax`, for edge stubs and the tracer.
    pub(super) fn announce(&mut self, site: u32) {
        self.store(area::TARGET, RAX);
        self.store_constant(area::SITE, site);
    }

    pub(super) fn dispatch(&mut self, site: u32) {
        self.mark(Position::Dispatching, BOTH);
        self.bytes(&[0x0f, 0xb7, 0xc8]); // movzx ecx, ax
        self.relative(&[0x48, 0x8d, 0x05], 0); // lea rax, [the cache]
        self.bytes(&[0x8b, 0x8c, 0x88]); // mov ecx, [rax + rcx * 4 + …]
        self.word(cache::dispatch_slot(site, 0));
        self.bytes(&[0x48, 0x8d, 0x04, 0x08]); // lea rax, [rax + rcx]
        self.bytes(&[0xff, 0xe0]); // jmp rax
    }

    /// Counts an edge and takes it, or passes another target on to the stub at `next`.
    pub fn edge_stub(&mut self, edge: u32, target: u64, next: u32) {
        self.mark(Position::Dispatching, BOTH);
        self.load(RAX, area::TARGET);
        self.subtract_into_rcx(target);
        let to_expected = self.forward(&[JRCXZ], 1);
        self.relative(&[JMP], next);
        self.land(to_expected);
        self.increment_through_rcx(area::edge_counter(edge));
        self.mark(Position::At(target), BOTH);
        self.restore(BOTH);
        self.link(&[JMP], target);
    }

    /// `rcx = rax - value`
    fn subtract_into_rcx(&mut self, value: u64) {
        if let Ok(small) = i32::try_from(value) {
            self.bytes(&[0x48, 0x8d, 0x88]); // lea rcx, [rax + …]
            self.word(-small as u32);
        } else {
            self.set(RCX, value.wrapping_neg());
            self.bytes(&[0x48, 0x8d, 0x0c, 0x01]); // lea rcx, [rcx + rax]
        }
    }
}
