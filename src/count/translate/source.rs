//! Reads the program's code, and notes what was read.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use iced_x86::Instruction;
use rustc_hash::FxHashMap;

use super::instruction::{Flow, decoder, reads_flags, replaces_flags};
use super::layout::PAGE;
use super::plan::Counter;

const LONGEST_BLOCK: u64 = 1024;
/// How many instructions to search for one that replaces the flags.
const FLAG_HORIZON: u8 = 24;
const MOST_PAGES: usize = 512;

/// Pages that were read lately. Each comes with enough of the next to hold any block that starts in it.
#[derive(Clone, Default)]
pub struct Pages(Rc<RefCell<FxHashMap<u64, Rc<[u8]>>>>);

impl Pages {
    pub fn clear(&self) {
        self.0.take();
    }

    /// No `Source` may be using them.
    pub fn trim(&self) {
        if self.0.borrow().len() > MOST_PAGES {
            self.clear();
        }
    }
}

/// The code of one mapping, read as it is needed.
pub struct Source<'a> {
    /// Gives the bytes of a range, or as many of them as can be read.
    read: &'a dyn Fn(Range<u64>) -> Vec<u8>,
    range: Range<u64>,
    pub(super) checked: bool,
    pages: Pages,
    latest: Option<(u64, Rc<[u8]>)>,
    used: Vec<u64>,
}

/// What one pass over a block tells.
#[derive(Clone, Copy)]
pub(super) struct Scan {
    pub end: u64,
    pub flow: Flow,
    /// As for `TranslatedBlock`.
    pub verbatim: u8,
    flags: Flags,
}

/// Those that `inc` changes, as they were where a search for their next use began.
#[derive(Clone, Copy)]
enum Flags {
    Dead,
    MaybeLive,
    /// The search must go on `at` this address, for so many instructions.
    Unused {
        at: u64,
        horizon: u8,
    },
}

impl Flags {
    /// In `checked` code, only the block itself is compared, so nothing after its first instruction is relied on.
    fn after(self, instruction: &Instruction, flow: Flow, checked: bool) -> Flags {
        let Flags::Unused { horizon, .. } = self else { return self };
        match flow {
            _ if horizon == 1 || reads_flags(instruction) => Flags::MaybeLive,
            Flow::Next if replaces_flags(instruction) => Flags::Dead,
            Flow::Next if !checked => Flags::Unused { at: instruction.next_ip(), horizon: horizon - 1 },
            Flow::Jump(at) | Flow::Call(at) if !checked => Flags::Unused { at, horizon: horizon - 1 },
            _ => Flags::MaybeLive,
        }
    }
}

impl<'a> Source<'a> {
    /// The `pages` of memory that can change unseen are neither used nor kept.
    pub fn new(
        read: &'a dyn Fn(Range<u64>) -> Vec<u8>,
        range: Range<u64>,
        checked: bool,
        pages: &Pages,
    ) -> Source<'a> {
        let pages = if checked { Pages::default() } else { pages.clone() };
        Source { read, range, checked, pages, latest: None, used: Vec::new() }
    }

    /// The bytes from `address` on; none if it is outside the mapping.
    pub fn bytes_from(&mut self, address: u64) -> &[u8] {
        if !self.range.contains(&address) {
            return &[];
        }
        let page = address / PAGE * PAGE;
        self.latest.take_if(|latest| latest.0 != page);
        let (_, bytes) = self.latest.get_or_insert_with(|| {
            let read = || (self.read)(page..self.range.end.min(page + PAGE + LONGEST_BLOCK)).into();
            (page, self.pages.0.borrow_mut().entry(page).or_insert_with(read).clone())
        });
        let rest = bytes.get((address - page) as usize..).unwrap_or_default();
        &rest[..rest.len().min(LONGEST_BLOCK as usize)]
    }

    /// The pages of every instruction that was looked at since the last call, and so all that a translation depends on.
    pub fn take_used(&mut self) -> Vec<u64> {
        self.used.sort_unstable();
        self.used.dedup();
        std::mem::take(&mut self.used)
    }

    pub(super) fn depend_on(&mut self, address: u64) {
        let page = address / PAGE * PAGE;
        if self.used.last() != Some(&page) {
            self.used.push(page);
        }
    }

    /// Decodes from `start` until `stop` gives an answer for an instruction, or the bytes run out,
    /// which yields an invalid instruction.
    fn search<T>(&mut self, start: u64, mut stop: impl FnMut(&Instruction, Flow) -> Option<T>) -> T {
        let mut decoder = decoder(self.bytes_from(start), start);
        let mut instruction = Instruction::default();
        let answer = loop {
            decoder.decode_out(&mut instruction);
            if let Some(answer) = stop(&instruction, Flow::of(&instruction)) {
                break answer;
            }
        };
        if self.range.contains(&start) {
            self.depend_on(start);
            self.depend_on(instruction.next_ip().max(start + 1) - 1);
        }
        answer
    }

    /// The block at `start`. It ends early after an instruction for which `is_last` holds.
    pub(super) fn scan(&mut self, start: u64, is_last: impl Fn(&Instruction) -> bool) -> Scan {
        let (checked, mut verbatim) = (self.checked, 0_u8);
        let mut flags = Flags::Unused { at: start, horizon: FLAG_HORIZON };
        let (end, flow) = self.search(start, |instruction, flow| {
            flags = flags.after(instruction, flow, checked);
            let is_verbatim = flow == Flow::Next && !instruction.is_ip_rel_memory_operand();
            if is_verbatim && instruction.ip() == start + u64::from(verbatim) {
                verbatim = verbatim.checked_add(instruction.len() as u8).unwrap_or(verbatim);
            }
            match flow {
                Flow::Untranslatable => Some((instruction.ip(), Flow::Next)),
                Flow::Next if !is_last(instruction) => None,
                _ => Some((instruction.next_ip(), flow)),
            }
        });
        Scan { end, flow, verbatim, flags }
    }

    pub(super) fn counter(&mut self, block: &Scan) -> Counter {
        match block.flow {
            Flow::IndirectCall | Flow::IndirectJump => Counter::AtExit,
            _ if self.flags_are_dead(block) => Counter::Plain,
            Flow::Return => Counter::AtExit,
            _ => Counter::Borrowing,
        }
    }

    /// For an empty block before `address`. It compares no bytes, so it can rely on none that may change.
    pub(super) fn counter_before(&mut self, address: u64) -> Counter {
        let is_plain = !self.checked && self.are_dead(Flags::Unused { at: address, horizon: FLAG_HORIZON });
        if is_plain { Counter::Plain } else { Counter::Borrowing }
    }

    pub(super) fn flags_are_dead(&mut self, block: &Scan) -> bool {
        self.are_dead(block.flags)
    }

    fn are_dead(&mut self, mut flags: Flags) -> bool {
        let checked = self.checked;
        while let Flags::Unused { at, .. } = flags {
            self.search(at, |instruction, flow| {
                flags = flags.after(instruction, flow, checked);
                (flow != Flow::Next || !matches!(flags, Flags::Unused { .. })).then_some(())
            });
        }
        matches!(flags, Flags::Dead)
    }
}
