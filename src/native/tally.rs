//! Counts what a loop is made of.

use super::analysis::Analysis;
use super::callees;
use super::reader::DEEPEST_CALL;
use super::sketch::{self, Call};
use super::trip::{Costed, Costs};
use crate::isa::{Class, FloatOperation, Flow, Instruction};
use crate::loops::{Contents, Mix, Work};

/// One trip along the representative path, with the inner loops that its figures include.
#[derive(Default)]
pub struct Tally<'a> {
    pub instructions: u32,
    pub mix: Mix,
    pub work: Work,
    pub calls: Vec<&'a Instruction>,
}

impl<'a> Tally<'a> {
    pub fn of(analysis: &'a Analysis, costs: &Costs, index: usize) -> Tally<'a> {
        let mut tally = Tally::default();
        tally.add(analysis, costs, index, 1);
        tally
    }

    fn add(&mut self, analysis: &'a Analysis, costs: &Costs, index: usize, times: u32) {
        let Ok(Costed { trip, .. }) = &costs[index] else { return };
        let graph = &analysis.graph;
        let on_stack = trip.stack_accesses();
        let moving: rustc_hash::FxHashSet<u64> =
            trip.motion.moving_accesses.iter().map(|&at| trip.code[at].address).collect();
        for block in trip.blocks() {
            let exit = analysis.exit_from(index, block);
            for each in graph.code(block).iter().filter(|each| each.class != Class::Nop) {
                let add = |count: &mut u32, applies: bool| {
                    *count = count.saturating_add(times * u32::from(applies))
                };
                let (mix, branches) = (&mut self.mix, matches!(each.flow, Flow::Branch(..)));
                let access = each.memory.filter(|_| !each.is_call());
                add(&mut self.instructions, true);
                add(&mut mix.loads, access.is_some_and(|access| access.loads));
                add(&mut mix.stores, access.is_some_and(|access| access.stores));
                add(&mut mix.stack_accesses, on_stack.contains(&each.address));
                add(&mut mix.multiplications, each.class == Class::Multiply);
                add(&mut mix.divisions, each.class == Class::Divide);
                add(&mut mix.gathers, each.class == Class::Gather);
                add(&mut mix.shuffles, each.class == Class::Shuffle);
                add(&mut mix.conditional_moves, each.class == Class::ConditionalMove);
                add(&mut mix.branches, branches && !analysis.is_exit(index, block));
                add(&mut mix.checks, branches && exit.is_some_and(|to| graph.abort_from(to).is_some()));
                self.calls.extend(Some(each).filter(|each| each.is_call()));
                self.work.add(work(each, moving.contains(&each.address)), times.into());
            }
        }
        for &(inner, trips) in &trip.included {
            self.add(analysis, costs, inner, times.saturating_mul(trips));
        }
    }
}

fn work(each: &Instruction, is_moving: bool) -> Work {
    let operations = each.float_operations();
    let lanes = |operation| if operations.contains(&operation) { each.lanes().into() } else { 0.0 };
    let access = each.memory.filter(|_| is_moving && !each.is_prefetch());
    let bytes = match each.class {
        Class::Gather => each.vector.map_or(0, |vector| vector.bytes),
        _ => access.map_or(0, |access| access.bytes),
    };
    Work {
        additions: lanes(FloatOperation::Addition),
        multiplications: lanes(FloatOperation::Multiplication),
        divisions: lanes(FloatOperation::Division),
        bytes_loaded: if access.is_some_and(|access| access.loads) { bytes.into() } else { 0.0 },
        bytes_stored: if access.is_some_and(|access| access.stores) { bytes.into() } else { 0.0 },
    }
}

pub fn contents(analysis: &Analysis, index: usize) -> Contents {
    let blocks = || analysis.forest.loops[index].blocks.iter().copied();
    let count = |is_counted: fn(&Instruction) -> bool| {
        blocks()
            .flat_map(|block| analysis.graph.code(block))
            .filter(|each| each.is_real() && is_counted(each))
            .count() as u32
    };
    let calls: Vec<Call> =
        callees::calls(&analysis.graph, blocks()).map(|call| Call::of(analysis.reader, call)).collect();
    Contents {
        callees: sketch::names(&calls),
        callee_digests: callees::digests(analysis.reader, &calls, DEEPEST_CALL),
        prefetches: count(Instruction::is_prefetch),
        streaming_stores: count(Instruction::is_streaming_store),
        indirect_jumps: count(|each| each.flow == Flow::IndirectJump),
    }
}
