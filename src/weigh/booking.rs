//! Books each instruction of one function to the source loop that it works for, or else to the function.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::handlers;
use super::outside;
use super::spending::Entered;
use super::spending::{Culprit, Spending, Work};
use crate::cause::Operation;
use crate::cpu::Model;
use crate::isa::x86::X86;
use crate::isa::{Class, Flow, Instruction, Isa};
use crate::loops::Build;
use crate::profile::{Binaries, CountedBlock, CountedFunction, Estimate, Position, Run, Source};

/// A branch whose rarer way has less than this share is taken to be easy to predict.
const EVEN_SHARE: f64 = 0.2;

/// Finds the innermost machine loop at an address.
pub struct LoopMap<'a> {
    pub build: &'a Build,
    /// By object and start, the innermost loop that has a range starting there.
    starts: BTreeMap<(usize, u64), usize>,
}

impl<'a> LoopMap<'a> {
    pub fn new(build: &'a Build, object: impl Fn(&str) -> Option<usize>) -> Self {
        let mut outer_first: Vec<usize> = (0..build.loops.len()).collect();
        outer_first.sort_by_cached_key(|&index| build.outwards(index).count());
        let mut starts = BTreeMap::new();
        for (index, found) in outer_first.into_iter().map(|index| (index, &build.loops[index])) {
            if let Some(object) = object(&found.origin.path) {
                starts.extend(found.ranges.iter().map(|range| ((object, range.start), index)));
            }
        }
        LoopMap { build, starts }
    }

    /// The range that starts last before the address is that loop's, or that of a loop inside it.
    pub fn at(&self, object: usize, address: u64) -> Option<usize> {
        let (_, &nearest) = self.starts.range((object, 0)..=(object, address)).next_back()?;
        self.build.outwards(nearest).find(|&at| {
            let ranges = &self.build.loops[at].ranges;
            ranges
                .get(ranges.partition_point(|range| range.end <= address))
                .is_some_and(|range| range.start <= address)
        })
    }
}

/// What is needed to book one side's functions.
pub struct Booking<'a> {
    pub loops: LoopMap<'a>,
    pub loop_accounts: &'a [usize],
    pub function_accounts: &'a [usize],
    pub counts_placement: bool,
    pub is_simulated: bool,
}

/// One function's bookings.
pub struct Booked {
    pub account: usize,
    pub position: Option<Position>,
    /// By account.
    pub spent: BTreeMap<usize, Spending>,
    /// The entries and trips of the build's loops that ran.
    pub loops: Vec<(usize, u64, u64)>,
    pub unsupported: u64,
}

impl Booking<'_> {
    /// For each function of the run.
    pub fn all(&self, run: &Run, binaries: &Binaries, model: &Model) -> Vec<Booked> {
        let of_object = |(first, own): (usize, &[CountedFunction])| {
            let book = |source: &Source| -> Vec<Booked> {
                own.par_iter()
                    .enumerate()
                    .map(|(at, function)| self.function(first + at, function, source, model))
                    .collect()
            };
            let object = &run.objects[own[0].object];
            let has_loops =
                self.loops.starts.range((own[0].object, 0)..(own[0].object + 1, 0)).next().is_some();
            if has_loops || binaries.is_given(object) {
                // Reading the build has already said what is wrong with its files.
                Source::with(binaries, (object, &Default::default()), &mut Vec::new(), book)
            } else {
                book(&Source::default())
            }
        };
        run.by_object().flat_map(of_object).collect()
    }

    fn function(&self, index: usize, function: &CountedFunction, source: &Source, model: &Model) -> Booked {
        let estimate = Estimate::without_simulation(function, model);
        let estimate = if self.is_simulated { estimate.with_simulation(function) } else { estimate };
        let holders: Vec<_> =
            function.blocks.iter().map(|block| self.loops.at(function.object, block.address)).collect();
        let owners = outside::owners(self.loops.build, source, &estimate.code, &holders);
        let account = self.function_accounts[index];
        let to_dispatch = handlers::cycles_to_dispatch(function, &estimate);
        let own_line = |each: &Instruction| {
            source.positions(each.address).last().map(|at| at.1).filter(|&line| line > 0)
        };
        let mut spent = BTreeMap::<usize, Spending>::new();
        for (at, block) in function.blocks.iter().enumerate() {
            for (instruction, owner) in estimate.code[at].iter().zip(&owners[at]) {
                let spending =
                    spent.entry(owner.map_or(account, |index| self.loop_accounts[index])).or_default();
                self.book_cycles(spending, &estimate, at);
                book_work(spending, instruction, block);
                if self.is_simulated {
                    book_events(spending, instruction, block, source);
                } else if matches!(instruction.flow, Flow::Branch(..)) {
                    book_evenness(spending, block, &estimate, at);
                }
                for &(callee, calls) in block.callees.iter().filter(|_| instruction.flow != Flow::Next) {
                    *spending.calls.entry(self.function_accounts[callee]).or_default() += calls as f64;
                }
                for &(to, entries) in block.next.iter().filter(|_| instruction.flow == Flow::IndirectJump) {
                    if let Some(line) = estimate.code[to].iter().find_map(own_line) {
                        spending.enter(
                            function.blocks[to].address,
                            Entered {
                                line,
                                entries,
                                cycles_an_entry: to_dispatch[to],
                                path: handlers::likeliest_path(function, &estimate, to),
                            },
                        );
                    }
                }
            }
        }
        let loops = function.blocks.iter().zip(holders).filter_map(|(block, holder)| {
            let index =
                holder.filter(|&index| self.loops.build.loops[index].origin.position == block.address)?;
            // Without a whole trip, the run shows no loop here.
            let counted = estimate.loops.iter().find(|counted| counted.address == block.address);
            Some(counted.map_or((index, block.count, block.count), |each| (index, each.entries, each.trips)))
        });
        let position = source.positions(function.address).last();
        Booked { account, position, spent, loops: loops.collect(), unsupported: estimate.unsupported }
    }

    /// Books one instruction's share of the cycles of the block `at`.
    fn book_cycles(&self, spending: &mut Spending, estimate: &Estimate, at: usize) {
        let share = 1.0 / estimate.code[at].len() as f64;
        let placement = share * estimate.placement_cycles[at];
        let anywhere = share * estimate.cycles[at] - placement;
        let placement = if self.counts_placement { placement } else { 0.0 };
        spending.cost += anywhere + placement;
        spending.placement_cycles += placement;
        spending.simulated.add(&estimate.simulated[at], share);
        if let Some(limit) = &estimate.limits[at] {
            *spending.limits.entry(limit.clone()).or_default() += anywhere;
        }
    }
}

fn book_work(spending: &mut Spending, instruction: &Instruction, block: &CountedBlock) {
    let is_on_stack = instruction.memory.is_some_and(|access| access.base == Some(X86.stack_pointer()));
    let work = match (instruction.flow, instruction.class) {
        _ if instruction.form.ends_with("rep") => Work::Repeat,
        _ if instruction.mnemonic().starts_with("prefetch") => Work::Prefetch,
        (Flow::Call(_) | Flow::IndirectCall | Flow::Return, _) => Work::Call,
        (Flow::IndirectJump, _) if !block.next.is_empty() => Work::Dispatch,
        (_, Class::Control) => Work::Branch,
        (_, Class::ConditionalMove) => Work::ConditionalMove,
        (_, Class::Divide) => Work::Division,
        _ if is_on_stack => Work::Stack,
        (_, Class::Shuffle) => Work::Shuffle,
        (_, Class::Move | Class::Nop) if instruction.memory.is_none() => Work::Copy,
        _ if instruction.vector.is_some() => Work::Vector,
        _ if instruction.memory.is_some() => Work::Memory,
        _ => Work::Arithmetic,
    };
    let count = block.count as f64;
    spending.instructions += count;
    spending.mix[work as usize] += count;
    spending.dispatch_sites += f64::from(work == Work::Dispatch);
    let stored = instruction.memory.filter(|access| access.stores).map_or(0, |access| access.bytes);
    spending.bytes_stored += count * f64::from(stored);
}

fn book_events(spending: &mut Spending, instruction: &Instruction, block: &CountedBlock, source: &Source) {
    let events = block.events_at(instruction.address);
    if events == Default::default() {
        return;
    }
    spending.events.add(&events, 1.0);
    let (address, executions) = (instruction.address, block.count as f64);
    // The line in the user's own file says more than one in a library's header.
    let mut positions = source.positions(address).filter(|position| position.1 > 0);
    let position = positions.find(|position| !crate::loops::source::is_library(&position.0));
    let culprit =
        |what, size| Culprit { size, position: position.clone(), address, what, executions, events };
    let branch = match instruction.flow {
        Flow::IndirectJump => Operation::IndirectJump,
        Flow::IndirectCall => Operation::IndirectCall,
        Flow::Return => Operation::Return,
        _ => Operation::Branch,
    };
    culprit(branch, events.mispredictions).contend(&mut spending.worst_branch);
    let access = if instruction.memory.is_some_and(|access| access.loads) {
        Operation::Load
    } else {
        Operation::Store
    };
    culprit(access, events.misses[0] + events.prefetched_lines).contend(&mut spending.worst_access);
    culprit(Operation::Load, events.failed_forwards).contend(&mut spending.worst_forward);
}

fn book_evenness(spending: &mut Spending, block: &CountedBlock, estimate: &Estimate, at: usize) {
    let forest = &estimate.forest;
    let stays = |edge: &(usize, u64)| forest.innermost[at].is_none_or(|index| forest.contains(index, edge.0));
    let (count, rarer) = (block.count as f64, block.taken.min(block.count - block.taken) as f64);
    if rarer >= EVEN_SHARE * count && block.next.iter().all(stays) {
        spending.even_branches += count;
        spending.rarer_ways += rarer;
    }
}
