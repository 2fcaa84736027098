//! Finds the blocks to translate together.
//!
//! A miss that stops its thread costs two process switches, as much as translating hundreds of instructions. So we
//! follow direct branches ahead of the program, and lay the blocks out in their original order.
//! Some never run, and some, after a call that does not return, are not even code; that is harmless.

use std::collections::VecDeque;

use iced_x86::Instruction;

use super::Style;
use super::instruction::{Flow, writes_memory};
use super::plan::TranslatedBlock;
use super::source::{Scan, Source};

/// How many blocks one miss translates: from the function that missed, and with its callees.
#[derive(Clone, Copy)]
pub struct Budget {
    own: usize,
    with_callees: usize,
}

impl Budget {
    pub const STOPPED: Budget = Budget { own: 192, with_callees: 48 };
    /// For a thread that waits without stopping, which is far cheaper.
    pub const WAITING: Budget = Budget { own: 16, with_callees: 0 };
}

/// Changeable code is often followed by memory that is yet to be written.
const MOST_CHECKED_BLOCKS: usize = 32;

/// The block at `start`. It ends early where `is_start` holds.
fn scan(source: &mut Source, start: u64, is_start: impl Fn(u64) -> bool) -> Scan {
    // A store may change the very next instruction, which must then be checked anew.
    let checked = source.checked;
    source.scan(start, |last: &Instruction| is_start(last.next_ip()) || checked && writes_memory(last))
}

/// The blocks to translate for a miss at `address`, in order; none if that cannot be translated.
pub fn discover(
    source: &mut Source,
    address: u64,
    style: Style,
    budget: Budget,
    is_translated: impl Fn(u64) -> bool,
) -> Vec<TranslatedBlock> {
    let found = explore(source, address, budget, is_translated);
    // The addresses that are reached other than by a branch falling through.
    let mut targets =
        Vec::from_iter(found.iter().filter_map(|(_, block)| block.flow.direct_target()).chain([address]));
    targets.sort_unstable();
    let mut blocks = Vec::with_capacity(2 * found.len());
    let mut after_branch = false;
    for (at, &(start, whole)) in found.iter().enumerate() {
        let following = found.get(at + 1).map(|(start, _)| *start);
        let is_start = |address| {
            found[at..].iter().map(|(start, _)| *start).find(|&start| start >= address) == Some(address)
        };
        let is_cut = following.is_some_and(|following| following < whole.end);
        let own = if is_cut { scan(source, start, is_start) } else { whole };
        let block = TranslatedBlock {
            address: start,
            length: (own.end - start) as u16,
            verbatim: own.verbatim,
            private: after_branch,
            checked: source.checked,
            counter: source.counter(&own),
            has_alarm: style.has_alarms && !after_branch && source.flags_are_dead(&own),
            falls_through: following == Some(own.end),
        };
        blocks.push(block);
        let is_branch = matches!(own.flow, Flow::Branch(_));
        after_branch =
            is_branch && block.falls_through && !source.checked && targets.binary_search(&own.end).is_err();
        if is_branch && !after_branch {
            blocks.push(TranslatedBlock {
                address: own.end,
                length: 0,
                verbatim: 0,
                private: true,
                checked: false,
                counter: source.counter_before(own.end),
                has_alarm: false,
                ..block
            });
        }
    }
    blocks
}

/// Blocks with their starts, in order.
fn explore(
    source: &mut Source,
    address: u64,
    budget: Budget,
    is_translated: impl Fn(u64) -> bool,
) -> Vec<(u64, Scan)> {
    let mut most = if source.checked { budget.own.min(MOST_CHECKED_BLOCKS) } else { budget.own };
    let mut found = Vec::<(u64, Scan)>::with_capacity(most);
    let (mut own, mut callees) = (VecDeque::with_capacity(most), VecDeque::new());
    own.push_back(address);
    while let Some(start) = own.pop_front().or_else(|| {
        most = most.min(budget.with_callees);
        callees.pop_front()
    }) {
        if found.len() >= most {
            break;
        }
        let Err(place) = found.binary_search_by_key(&start, |(start, _)| *start) else { continue };
        if is_translated(start) {
            continue;
        }
        let block = scan(source, start, |_| false);
        if block.end == start {
            continue;
        }
        found.insert(place, (start, block));
        match block.flow {
            Flow::Branch(target) | Flow::Jump(target) => own.push_back(target),
            Flow::Call(target) => callees.push_back(target),
            _ => {}
        }
        if !matches!(block.flow, Flow::Jump(_) | Flow::IndirectJump | Flow::Return | Flow::Trap) {
            own.push_front(block.end);
        }
    }
    found
}
