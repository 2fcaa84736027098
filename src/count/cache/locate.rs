//! From the registers of a thread that stopped anywhere in the cache, to the program's own.

use super::Cache;
use crate::count::kernel::{Registers, Shared, register};
use crate::count::translate::layout::area;
use crate::count::translate::{Assembler, FLAGS, Mark, Position, routines, with_saved_flags};

/// A stopped thread, as the program would see it.
#[derive(Clone, Copy)]
pub struct Place {
    pub native: Registers,
    pub position: Position,
    /// Past an indirect branch, its site.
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
            | Position::Changed { block }
            | Position::Recorded { block }
            | Position::Ringing { block }
            | Position::Full { block } => self.blocks[block as usize].block.address,
            Position::Inside { block, offset } | Position::Retired { block, offset } => {
                self.blocks[block as usize].block.address + u64::from(offset)
            }
            Position::Leaving { .. } | Position::Returning | Position::Guessing { .. } => native.r11,
            Position::Dispatching => area.load(area::TARGET),
        };
        for number in (0..16).filter(|number| borrowed >> number & 1 == 1) {
            match (number, area.load(area::spill(number))) {
                (FLAGS, saved) => native.eflags = with_saved_flags(native.eflags, saved),
                (_, saved) => *register(&mut native, number) = saved,
            }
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
            site: if let Position::Guessing { site } = position {
                site
            } else {
                area.load(area::SITE) as u32
            },
            restart: marks.iter().find(is_restart).map_or(0, |mark| mark.at),
            end: marks.get(count).map_or(0, |mark| mark.at),
        }
    }

    /// Undoes the routines that call on us, if the thread is in one. Gives the offset that it is at or came from.
    fn leave_trap_routine(&self, area: &Shared, registers: &mut Registers) -> Option<u32> {
        let offset = self.offset(registers.rip)?;
        if !(routines::ASK..routines::END).contains(&offset) {
            return Some(offset);
        }
        if (routines::ASK_SAVED..routines::TRAP).contains(&offset) {
            for number in routines::ASK_REGISTERS {
                *register(registers, number) = area.load(area::trap_spill(number));
            }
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
        let edge = last_piece(&self.edge_stubs, offset, |edge| edge.code);
        let stub = last_piece(&self.stubs, offset, |stub| stub.0);
        let nearest = block.max(edge).max(stub);
        let mut code = self.marking_assembler(nearest.map_or(0, |(start, _)| start));
        match nearest {
            None => code.routines(),
            Some((_, index)) if nearest == block => return self.block_marks(index as u32),
            Some((_, index)) if nearest == edge => {
                let stub = &self.edge_stubs[index];
                code.edge_stub(stub.edge, self.edges[stub.edge as usize].target, stub.next);
            }
            Some((_, index)) => code.stub(self.stubs[index].1),
        }
        code.marks.unwrap_or_default()
    }

    pub(super) fn block_marks(&self, index: u32) -> Vec<Mark> {
        let translated = &self.blocks[index as usize];
        let mut code = self.marking_assembler(translated.code);
        code.block(index, &translated.block, self.original(index), self.plans.get(&index));
        code.marks.unwrap_or_default()
    }

    fn marking_assembler(&self, start: u32) -> Assembler {
        let mut code = Assembler::new(self.memory.address, start, self.style);
        code.marks = Some(Vec::new());
        code
    }

    /// Where a thread that is asking wants to go, and from which site if it is dispatching.
    pub fn question(&self, area: &Shared) -> Option<(u64, Option<u32>)> {
        match area.load(area::ORIGIN) as u32 {
            0 => Some(area.load(area::SITE) as u32)
                .filter(|&site| site <= self.block_count())
                .map(|site| (area.load(area::TARGET), Some(site))),
            origin => match self.stubs[last_piece(&self.stubs, origin, |stub| stub.0)?.1].1 {
                Position::At(address) => Some((address, None)),
                _ => None,
            },
        }
    }
}

/// The start and index of the last piece that starts at or before `offset`.
fn last_piece<T>(pieces: &[T], offset: u32, start: impl Fn(&T) -> u32) -> Option<(u32, usize)> {
    let index = pieces.partition_point(|piece| start(piece) <= offset).checked_sub(1)?;
    Some((start(&pieces[index]), index))
}
