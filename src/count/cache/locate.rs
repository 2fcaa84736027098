//! From the registers of a thread that stopped anywhere in the cache, to the program's own.

use super::Cache;
use crate::count::kernel::{Registers, Shared, register};
use crate::count::translate::layout::area;
use crate::count::translate::{Assembler, Mark, Position, routines};

/// A stopped thread, as the program would see it.
#[derive(Clone, Copy)]
pub struct Place {
    pub native: Registers,
    pub position: Position,
    /// For `Position::Dispatching`, the site.
    pub site: u32,
    /// For `Position::Inside`, the cache offset at which the translation of that instruction starts.
    pub restart: u32,
    /// The cache offset just past the code that has this position.
    pub end: u32,
}

impl Cache {
    /// `area` is the thread's own.
    pub fn locate(&self, area: &Shared, registers: Registers) -> Place {
        let mut native = registers;
        let Some(offset) = self.leave_trap_routine(area, &mut native) else {
            return Place { native, position: Position::At(native.rip), site: 0, restart: 0, end: 0 };
        };
        let marks = self.marks(offset);
        let count = marks.partition_point(|mark| mark.at <= offset);
        let Mark { position, borrowed, pushed, .. } = marks[count - 1];
        native.rip = match position {
            Position::At(address) | Position::AfterSyscall(address) => address,
            Position::Starting { block }
            | Position::Recorded { block }
            | Position::Ringing { block }
            | Position::Full { block } => self.blocks[block as usize].block.address,
            Position::Inside { block, offset } => {
                self.blocks[block as usize].block.address + u64::from(offset)
            }
            Position::Leaving { .. } | Position::Returning => native.rax,
            Position::Dispatching => area.load(area::TARGET),
        };
        for number in (0..16).filter(|number| borrowed >> number & 1 == 1) {
            *register(&mut native, number) = area.load(area::spill(number));
        }
        if pushed {
            native.rsp += 8;
        }
        if let Position::AfterSyscall(address) = position {
            native.rcx = address;
        }
        let is_restart = |mark: &&Mark| mark.position == position && mark.borrowed == 0 && !mark.pushed;
        Place {
            native,
            position,
            site: area.load(area::SITE) as u32,
            restart: marks.iter().find(is_restart).map_or(0, |mark| mark.at),
            end: marks.get(count).map_or(0, |mark| mark.at),
        }
    }

    /// Undoes the trap routine, if the thread is in it. Gives the offset that it is at or came from.
    fn leave_trap_routine(&self, area: &Shared, registers: &mut Registers) -> Option<u32> {
        let offset = self.offset(registers.rip)?;
        if !(routines::TRAP..routines::END).contains(&offset) {
            return Some(offset);
        }
        if offset >= routines::TRAP_SAVED {
            for number in routines::TRAP_REGISTERS {
                *register(registers, number) = area.load(area::trap_spill(number));
            }
            // The kernel must not take the program's `rax` for the result of our system call.
            registers.orig_rax = u64::MAX;
        }
        Some(area.load(area::ORIGIN) as u32)
    }

    /// Emits the piece that holds `offset` again, for its marks.
    fn marks(&self, offset: u32) -> Vec<Mark> {
        let block = last_piece(&self.blocks, offset, |block| block.code);
        let edge = last_piece(&self.edges, offset, |edge| edge.code);
        let stub = last_piece(&self.stubs, offset, |stub| stub.0);
        let nearest = block.max(edge).max(stub);
        let mut code = Assembler::new(self.memory.address, nearest.map_or(0, |(start, _)| start), self.style);
        match nearest {
            None => code.routines(),
            Some((_, index)) if nearest == block => {
                code.block(index as u32, &self.blocks[index].block, self.original(index as u32));
            }
            Some((_, index)) if nearest == edge => {
                code.edge_stub(index as u32, self.edges[index].target, self.edges[index].next);
            }
            Some((_, index)) => code.stub(self.stubs[index].1),
        }
        code.marks
    }
}

/// The start and index of the last piece that starts at or before `offset`.
fn last_piece<T>(pieces: &[T], offset: u32, start: impl Fn(&T) -> u32) -> Option<(u32, usize)> {
    let index = pieces.partition_point(|piece| start(piece) <= offset).checked_sub(1)?;
    Some((start(&pieces[index]), index))
}
