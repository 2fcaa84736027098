//! Finds the blocks to translate together.
//!
//! Each miss costs two process switches, as much as translating hundreds of instructions. So we
//! follow direct branches ahead of the program, and lay the blocks out in their original order.
//! Some never run, and some, after a call that does not return, are not even code; that is harmless.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use iced_x86::Instruction;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Style;
use super::block::{Counter, TranslatedBlock};
use super::instruction::{Flow, decoder, reads_flags, replaces_flags, writes_memory};
use super::layout::PAGE;

const LONGEST_BLOCK: u64 = 1024;
/// How many blocks one miss translates: from the function that missed, and with its callees.
const MOST_OWN_BLOCKS: usize = 192;
const MOST_WITH_CALLEES: usize = 48;
/// Changeable code is often followed by memory that is yet to be written.
const MOST_CHECKED_BLOCKS: usize = 32;
/// How many instructions to search for one that replaces the flags.
const FLAG_HORIZON: usize = 24;

/// The code of one mapping, read as it is needed.
pub struct Source<'a> {
    /// Gives the bytes of a range, or as many of them as can be read.
    read: &'a dyn Fn(Range<u64>) -> Vec<u8>,
    pub range: Range<u64>,
    checked: bool,
    /// Each page comes with enough of the next to hold any block that starts in it.
    pages: FxHashMap<u64, Vec<u8>>,
    /// Covers every instruction that was looked at, and so all that the translation depends on.
    pub used: Range<u64>,
}

impl<'a> Source<'a> {
    pub fn new(read: &'a dyn Fn(Range<u64>) -> Vec<u8>, range: Range<u64>, checked: bool) -> Source<'a> {
        let used = range.end..range.start;
        Source { read, range, checked, pages: FxHashMap::default(), used }
    }

    /// The bytes from `address` on; none if it is outside the mapping.
    pub fn bytes_from(&mut self, address: u64) -> &[u8] {
        if !self.range.contains(&address) {
            return &[];
        }
        let page = address / PAGE * PAGE;
        let wanted = page..self.range.end.min(page + PAGE + LONGEST_BLOCK);
        let bytes = self.pages.entry(page).or_insert_with(|| (self.read)(wanted));
        let rest = bytes.get((address - page) as usize..).unwrap_or_default();
        &rest[..rest.len().min(LONGEST_BLOCK as usize)]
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
            self.used = self.used.start.min(start)..self.used.end.max(instruction.next_ip());
        }
        answer
    }

    /// The end of the block at `start` and how it is left. It ends early where `is_start` holds.
    fn scan(&mut self, start: u64, is_start: impl Fn(u64) -> bool) -> (u64, Flow) {
        let checked = self.checked;
        self.search(start, |instruction, flow| match flow {
            Flow::Untranslatable => Some((instruction.ip(), Flow::Next)),
            // A store may change the very next instruction, which must then be checked anew.
            Flow::Next if !(is_start(instruction.next_ip()) || checked && writes_memory(instruction)) => None,
            _ => Some((instruction.next_ip(), flow)),
        })
    }

    fn counter(&mut self, start: u64, exit: Flow) -> Counter {
        match exit {
            Flow::IndirectCall | Flow::IndirectJump => Counter::AtExit,
            _ if self.flags_are_dead(start) => Counter::Plain,
            Flow::Return => Counter::AtExit,
            _ => Counter::Borrowing,
        }
    }

    fn flags_are_dead(&mut self, mut address: u64) -> bool {
        let mut budget = FLAG_HORIZON;
        // Only the block itself is checked, so nothing after it can be relied on.
        let checked = self.checked;
        loop {
            let outcome = self.search(address, |instruction, flow| {
                budget -= 1;
                match flow {
                    _ if budget == 0 || reads_flags(instruction) => Some(Ok(false)),
                    Flow::Next if replaces_flags(instruction) => Some(Ok(true)),
                    Flow::Next if !checked => None,
                    Flow::Jump(target) | Flow::Call(target) if !checked => Some(Err(target)),
                    _ => Some(Ok(false)),
                }
            });
            match outcome {
                Ok(dead) => return dead,
                Err(target) => address = target,
            }
        }
    }
}

/// The blocks to translate for a miss at `address`, in order; none if that cannot be translated.
pub fn discover(
    source: &mut Source,
    address: u64,
    style: Style,
    is_translated: impl Fn(u64) -> bool,
) -> Vec<TranslatedBlock> {
    let (extents, targets) = explore(source, address, is_translated);
    let mut blocks = Vec::<TranslatedBlock>::new();
    let mut after_branch = false;
    let mut ahead = extents.iter().peekable();
    while let Some((&start, &extent)) = ahead.next() {
        let following = ahead.peek().map(|(start, _)| **start);
        let is_cut = following.is_some_and(|following| following < extent.0);
        let (end, flow) = if is_cut { source.scan(start, |at| extents.contains_key(&at)) } else { extent };
        let block = TranslatedBlock {
            address: start,
            length: (end - start) as u16,
            private: after_branch,
            checked: source.checked,
            counter: source.counter(start, flow),
            has_alarm: style.has_alarms && !after_branch && source.flags_are_dead(start),
            falls_through: following == Some(end),
        };
        blocks.push(block);
        let is_branch = matches!(flow, Flow::Branch(_));
        after_branch = is_branch && block.falls_through && !source.checked && !targets.contains(&end);
        if is_branch && !after_branch {
            let counter = if source.checked { Counter::Borrowing } else { source.counter(end, Flow::Next) };
            blocks.push(TranslatedBlock {
                address: end,
                length: 0,
                private: true,
                checked: false,
                counter,
                has_alarm: false,
                ..block
            });
        }
    }
    blocks
}

/// The end and exit of each block by its start, and the addresses that are reached other than by a
/// branch falling through.
fn explore(
    source: &mut Source,
    address: u64,
    is_translated: impl Fn(u64) -> bool,
) -> (BTreeMap<u64, (u64, Flow)>, FxHashSet<u64>) {
    let mut extents = BTreeMap::new();
    let mut targets = FxHashSet::from_iter([address]);
    let (mut own, mut callees) = (VecDeque::from([address]), VecDeque::new());
    let mut budget = if source.checked { MOST_CHECKED_BLOCKS } else { MOST_OWN_BLOCKS };
    while let Some(start) = own.pop_front().or_else(|| {
        budget = budget.min(MOST_WITH_CALLEES);
        callees.pop_front()
    }) {
        if extents.len() >= budget {
            break;
        }
        if extents.contains_key(&start) || is_translated(start) {
            continue;
        }
        let (end, flow) = source.scan(start, |_| false);
        if end == start {
            continue;
        }
        extents.insert(start, (end, flow));
        targets.extend(flow.direct_target());
        match flow {
            Flow::Branch(target) | Flow::Jump(target) => own.push_back(target),
            Flow::Call(target) => callees.push_back(target),
            _ => {}
        }
        if !matches!(flow, Flow::Jump(_) | Flow::IndirectJump | Flow::Return | Flow::Trap) {
            own.push_front(end);
        }
    }
    (extents, targets)
}
