//! Where functions start and end, as far as a Windows file does not say.

use std::ops::Range;

use super::imports::Stubs;
use super::words;
use crate::binary::image::{Content, Section};
use crate::binary::loader::{Loaded, Start};
use crate::isa::{Class, Flow, Isa};

/// A function that makes no call needs no unwind entry, and many hot loops are in those. So the code that
/// nothing describes is cut into functions wherever control cannot go on.
pub fn add_leaves(loaded: &mut Loaded, stubs: &Stubs, base: u64) {
    let sized = loaded.symbols.iter().map(|start| start.address..start.address.saturating_add(start.size));
    let mut known: Vec<_> = sized.chain(loaded.unwound.iter().cloned()).collect();
    known.sort_by_key(|range| (range.start, range.end));
    let isa = loaded.target.architecture.isa();
    for section in loaded.image.holding(Content::Code) {
        let Range { start: mut from, end } = section.range();
        let inside = known[known.partition_point(|range| range.start < from)..].iter();
        for next in inside.take_while(|range| range.start < end).chain([&(end..end)]) {
            while let Some(start) = after_padding(isa, section, from..next.start) {
                let end = if stubs.contains_key(&start) { stub_end } else { leaf_end };
                let end = end(isa, section, start..next.start);
                loaded.symbols.push(Start {
                    address: start,
                    size: 0,
                    symbol: "".into(),
                    file: 0,
                    rank: u8::MAX,
                });
                from = after_tables(section, start, end, base);
            }
            from = from.max(next.end);
        }
    }
}

/// Each instruction's address, its end and its flow. What cannot be decoded is like a trap.
fn sweep(isa: &dyn Isa, section: &Section, code: Range<u64>) -> impl Iterator<Item = (u64, u64, Flow)> {
    let scan = move |address: u64| {
        let bytes = section.bytes_at(address).filter(|_| address < code.end)?;
        let (length, flow) = isa.scan(bytes, address).unwrap_or((1, Flow::Stop));
        Some((address, address + u64::from(length), flow))
    };
    std::iter::successors(scan(code.start), move |(_, next, _)| scan(*next))
}

fn after_padding(isa: &dyn Isa, section: &Section, gap: Range<u64>) -> Option<u64> {
    let decode = |address| isa.decode(section.bytes_at(address)?, address);
    let is_nop = |address| decode(address).is_some_and(|decoded| decoded.class == Class::Nop);
    let mut code = sweep(isa, section, gap).filter(|(_, _, flow)| *flow != Flow::Stop);
    code.find(|(address, ..)| !is_nop(*address)).map(|(address, ..)| address)
}

fn stub_end(isa: &dyn Isa, section: &Section, gap: Range<u64>) -> u64 {
    let jump = sweep(isa, section, gap.clone()).find(|(_, _, flow)| *flow == Flow::IndirectJump);
    jump.map_or(gap.end, |(_, end, _)| end)
}

/// The first place at which control stops, and beyond which no branch has led.
fn leaf_end(isa: &dyn Isa, section: &Section, gap: Range<u64>) -> u64 {
    let mut furthest = gap.start;
    for (_, next, flow) in sweep(isa, section, gap.clone()) {
        furthest = furthest.max(match flow {
            Flow::Branch(target, _) if target < gap.end => target.max(next),
            // Compilers jump into the middle of a loop, but a tail call goes to an aligned address.
            Flow::Jump(target) if target < gap.end && target % 16 != 0 => target,
            Flow::Jump(_) | Flow::Return | Flow::Stop => 0,
            _ => next,
        });
        if furthest < next {
            return next;
        }
    }
    gap.end
}

/// How many entries of a jump table lie at `table`: they lead back into the function, counted from the
/// image's base or from the table. Code does not look like that.
fn table_length(section: &Section, function: u64, table: u64, base: u64) -> Option<u64> {
    const FEWEST_ENTRIES: usize = 4;
    let bytes = section.bytes_at(table)?;
    let lengths = [base, table].into_iter().map(|origin| {
        let targets = words(bytes).map(|[entry]| origin.wrapping_add_signed((entry as i32).into()));
        targets.take_while(|target| function < *target && *target < table).count()
    });
    lengths.max().filter(|length| *length >= FEWEST_ENTRIES).map(|length| length as u64)
}

/// Steps over the tables of a function whose code stops at `end`. After one, MSVC may put bytes that index it.
fn after_tables(section: &Section, function: u64, mut end: u64, base: u64) -> u64 {
    while let Some(table) = end.checked_next_multiple_of(4)
        && let Some(length) = table_length(section, function, table, base)
    {
        end = table + 4 * length;
        let indexes = section.bytes_at(end).unwrap_or_default().iter();
        end += indexes.take_while(|index| u64::from(**index) < length).count() as u64;
    }
    end
}

/// MSVC and older versions of Clang put jump tables at the end of a function.
pub fn mark_tables(loaded: &mut Loaded, base: u64) {
    let symbols = loaded.symbols.iter().map(|start| start.address);
    let mut starts: Vec<u64> = symbols.chain(loaded.unwound.iter().map(|range| range.start)).collect();
    starts.sort_unstable();
    let mut tables = Vec::new();
    for (position, &start) in starts.iter().enumerate() {
        let Some(section) = loaded.image.code_at(start) else { continue };
        let end = section.range().end.min(starts.get(position + 1).copied().unwrap_or(u64::MAX));
        let mut places = ((start | 3).saturating_add(1)..end).step_by(4);
        tables.extend(places.find(|table| table_length(section, start, *table, base).is_some()));
    }
    loaded.data_marks.extend(tables.into_iter().map(|table| (table, true)));
}
