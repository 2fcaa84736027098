//! The code that every cache starts with.
//!
//! A stop costs two process switches, and a large program misses a hundred thousand times. So a thread that misses first
//! *asks*: it spins for a few microseconds, in which a tracer that is awake on another CPU sees that, extends its patience,
//! and answers with the address at which it can go on. Otherwise it stops after all.

use super::assembler::{Assembler, JMP, JRCXZ, Position, R11, RAX, RCX};
use super::indirect::RETURN_SITE;
pub use super::layout::{ASK, TRAP};
use super::layout::{STRAY_RETURN, area};
use crate::count::kernel::TRAP_MARK;

/// Holds `SYSCALL_GADGET`.
pub const GADGET: u32 = 120;
/// From here to `TRAP`, `ASK_REGISTERS` are in their trap spill slots.
pub const ASK_SAVED: u32 = ASK + 9 * ASK_REGISTERS.len() as u32;
/// From here to `END`, `TRAP_REGISTERS` are in their trap spill slots.
pub const TRAP_SAVED: u32 = TRAP + 9 * TRAP_REGISTERS.len() as u32;
/// Just after the system call at which the thread stops.
pub const TRAPPED: u32 = TRAP_SAVED + 17;
pub const END: u32 = 384;

/// Patience, in `pause` instructions of 10 to 150 cycles: until the tracer has seen the question, and after that.
pub const UNSEEN: u64 = 200;
pub const SEEN: u64 = 20_000;

const RDI: u8 = 7;
pub const ASK_REGISTERS: [u8; 2] = [RAX, RCX];
pub const TRAP_REGISTERS: [u8; 4] = [RAX, RCX, RDI, R11];
/// `syscall` and an empty string: what the tracer needs to make calls in the program's name.
pub const SYSCALL_GADGET: [u8; 3] = [0x0f, 0x05, 0];

impl Assembler {
    pub fn routines(&mut self) {
        // An empty dispatch slot leads to offset 0, and so does the end of each chain.
        self.mark(Position::Dispatching, &[R11, RCX]);
        self.ask();

        self.pad_to(STRAY_RETURN);
        self.mark(Position::Returning, &[R11, RCX]);
        self.dispatch(RETURN_SITE);

        self.pad_to(GADGET);
        self.bytes(&SYSCALL_GADGET);

        self.pad_to(ASK);
        self.ask_routine();

        self.pad_to(TRAP);
        self.trap_routine();
        self.pad_to(END);
    }

    fn ask_routine(&mut self) {
        ASK_REGISTERS.into_iter().for_each(|register| self.store(area::trap_spill(register), register));
        let restore = |code: &mut Self| {
            ASK_REGISTERS.into_iter().for_each(|register| code.load(register, area::trap_spill(register)));
        };
        self.set(RAX, 0);
        self.store(area::ANSWER, RAX);
        self.store_constant(area::PATIENCE, UNSEEN as u32);
        let again = self.here();
        self.load(RCX, area::ANSWER);
        let to_unanswered = self.forward(&[JRCXZ], 1);
        restore(self);
        self.bytes(&[0x65, 0xff, 0x24, 0x25]); // jmp gs:[…]
        self.word(area::ANSWER);

        self.land(to_unanswered);
        self.bytes(&[0xf3, 0x90, 0x48, 0x8d, 0x40, 0xff]); // pause; lea rax, [rax - 1]
        self.load(RCX, area::PATIENCE);
        self.bytes(&[0x48, 0x8d, 0x0c, 0x01]); // lea rcx, [rcx + rax]
        let to_stop = self.forward(&[JRCXZ], 1);
        self.relative(&[JMP], again);
        self.land(to_stop);
        restore(self);
        self.relative(&[JMP], TRAP);
    }

    fn trap_routine(&mut self) {
        for register in TRAP_REGISTERS {
            self.store(area::trap_spill(register), register);
        }
        self.set(RDI, TRAP_MARK);
        self.bytes(&[0xb8, libc::SYS_getpid as u8, 0, 0, 0]); // mov eax, …
        self.bytes(&[0x0f, 0x05]);
        assert_eq!(self.here(), TRAPPED);
        // The thread gets here only if a sandbox refused the call.
        self.bytes(&[0x0f, 0x0b]); // ud2
    }

    fn pad_to(&mut self, offset: u32) {
        assert!(self.here() <= offset, "the routines must not overlap");
        self.code.resize(offset as usize, 0xcc);
    }
}
