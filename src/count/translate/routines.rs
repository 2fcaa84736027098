//! The code that every cache starts with.

use super::assembler::{Assembler, Position, RAX, RCX};
use super::indirect::RETURN_SITE;
pub use super::layout::TRAP;
use super::layout::{STRAY_RETURN, area};
use crate::count::kernel::TRAP_MARK;

/// Holds `SYSCALL_GADGET`.
pub const GADGET: u32 = 120;
/// From here to `END`, `TRAP_REGISTERS` are in their trap spill slots.
pub const TRAP_SAVED: u32 = TRAP + 9 * TRAP_REGISTERS.len() as u32;
/// Just after the system call at which the thread stops.
pub const TRAPPED: u32 = TRAP_SAVED + 17;
pub const END: u32 = 256;

const RDI: u8 = 7;
const R11: u8 = 11;
pub const TRAP_REGISTERS: [u8; 4] = [RAX, RCX, RDI, R11];
/// `syscall` and an empty string: what the tracer needs to make calls in the program's name.
pub const SYSCALL_GADGET: [u8; 3] = [0x0f, 0x05, 0];

impl Assembler {
    pub fn routines(&mut self) {
        // An empty dispatch slot leads to offset 0, and so does the end of each chain.
        self.mark(Position::Dispatching, &[RAX, RCX]);
        self.trap();

        self.pad_to(STRAY_RETURN);
        self.mark(Position::Returning, &[RAX, RCX]);
        self.announce(RETURN_SITE);
        self.dispatch(RETURN_SITE);

        self.pad_to(GADGET);
        self.bytes(&SYSCALL_GADGET);

        self.pad_to(TRAP);
        self.trap_routine();
        self.pad_to(END);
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
