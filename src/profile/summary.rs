//! A run's statistics in total and by object, function, loop and source line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::file::Process;
use super::loops::{self, FunctionPath, LoopRow};
use super::source::{Position, Source};
use super::statistics::Executed;
use super::{Binaries, CountedFunction, Estimate, Run, Simulation, Tally};
use crate::cpu::Model;
use crate::isa::x86::WorkFactory;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub heading: Heading,
    pub totals: Tally,
    pub objects: Vec<ObjectRow>,
    pub functions: Vec<FunctionRow>,
    pub loops: Vec<LoopRow>,
    pub lines: Vec<LineRow>,
}

/// What ran, and what the reader should know about the figures.
#[derive(Serialize)]
pub struct Heading {
    pub counts_file: String,
    pub command: Vec<String>,
    /// The model behind `estimated_cycles`.
    pub cpu: String,
    pub simulation: Option<Simulation>,
    /// Whether paths were counted, and so are exact.
    pub exact_paths: bool,
    pub complete: bool,
    pub notes: Vec<String>,
    pub processes: Vec<ProcessRow>,
}

#[derive(Serialize)]
pub struct ProcessRow {
    pub pid: u32,
    pub command: Vec<String>,
    pub threads: u32,
    pub ending: String,
}

#[derive(Serialize)]
pub struct ObjectRow {
    pub name: String,
    pub path: String,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize)]
pub struct FunctionRow {
    pub name: String,
    pub object: String,
    pub symbol: String,
    pub address: u64,
    /// Without what it calls.
    #[serde(flatten)]
    pub tally: Tally,
    /// `None` unless they were counted.
    pub paths: Option<Vec<FunctionPath>>,
    /// A position in `Run::functions`.
    #[serde(skip)]
    pub index: usize,
    /// Empty without debug information.
    #[serde(skip)]
    pub lines: BTreeMap<Position, Tally>,
}

#[derive(Serialize)]
pub struct LineRow {
    pub file: Arc<str>,
    pub line: u32,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Heading {
    pub(super) fn new(run: &Run, model: &Model) -> Heading {
        let row = |process: &Process| ProcessRow {
            pid: process.pid,
            command: process.command.clone(),
            threads: process.threads,
            ending: process.ending.to_string(),
        };
        let gaps = run.gaps();
        Heading {
            counts_file: run.name.clone(),
            command: run.command.clone(),
            cpu: model.name().into(),
            simulation: run.simulation.clone(),
            exact_paths: run.has_paths,
            complete: gaps.is_empty(),
            notes: gaps.into_iter().chain(run.notes.clone()).chain(model.note().map(String::from)).collect(),
            processes: run.processes.iter().map(row).collect(),
        }
    }
}

impl Summary {
    /// Without `binaries`, there are no source lines or roles. Finding the roles takes most of the time, so with
    /// `shown_loops`, only so many of the first loops are sure to have them.
    pub fn of(run: &Run, model: &Model, binaries: Option<&Binaries>, shown_loops: Option<usize>) -> Summary {
        let has_shown_loop = with_shown_loops(run, if binaries.is_some() { shown_loops } else { Some(0) });
        let mut heading = Heading::new(run, model);
        let (mut objects, mut functions, mut loops) = (Vec::new(), Vec::new(), Vec::new());
        let mut unsupported = 0_u64;
        let of_object = |(first, own): (usize, &[CountedFunction])| {
            let (object, mut notes) = (&run.objects[own[0].object], Vec::new());
            let summarise = |source: &Source| -> Vec<_> {
                (first..first + own.len())
                    .into_par_iter()
                    .map(|index| of_function(run, index, model, source))
                    .collect()
            };
            let shown = (first..).zip(own).filter(|(index, _)| has_shown_loop[*index]);
            let entries = shown.map(|(_, function)| function.address).collect();
            let parts = match binaries {
                Some(binaries) => Source::with(binaries, (object, &entries), &mut notes, summarise),
                None => summarise(&Source::default()),
            };
            let tally = parts.iter().map(|part| &part.function.tally).sum();
            (ObjectRow { name: object.name().into(), path: object.path.clone(), tally }, parts, notes)
        };
        let by_object: Vec<_> =
            Vec::from_iter(run.by_object()).into_par_iter().with_max_len(1).map(of_object).collect();
        for (object, parts, notes) in by_object {
            objects.push(object);
            heading.notes.extend(notes);
            for part in parts {
                functions.push(part.function);
                loops.extend(part.loops);
                unsupported = unsupported.saturating_add(part.unsupported);
            }
        }
        let totals: Tally = objects.iter().map(|row| &row.tally).sum();
        heading.notes.extend(Estimate::note_on_unsupported(unsupported, totals.instructions(), model));

        let mut lines = BTreeMap::<&Position, Tally>::new();
        for (position, tally) in functions.iter().flat_map(|function| &function.lines) {
            lines.entry(position).or_default().merge(tally);
        }
        let row = |((file, line), tally): (&Position, _)| LineRow { file: file.clone(), line: *line, tally };
        let mut lines: Vec<_> = lines.into_iter().map(row).collect();

        objects.sort_by_cached_key(|row| Reverse(row.tally.instructions()));
        functions.sort_by_cached_key(|row| Reverse(row.tally.instructions()));
        loops.sort_by_cached_key(|row| Reverse(row.tally.instructions()));
        lines.sort_by_cached_key(|row| Reverse(row.tally.instructions()));
        Summary { heading, totals, objects, functions, loops, lines }
    }
}

/// For each function, whether it has one of the `shown` loops that ran most instructions, or any loop if all are shown.
fn with_shown_loops(run: &Run, shown: Option<usize>) -> Vec<bool> {
    let mut chosen = vec![false; run.functions.len()];
    if shown == Some(0) {
        return chosen;
    }
    let of_function = |(index, function): (usize, &CountedFunction)| {
        let forest = function.forest();
        let mut loops = vec![(Reverse(0_u64), index); forest.loops.len()];
        for (block, innermost) in function.blocks.iter().zip(&forest.innermost) {
            if let Some((Reverse(sum), _)) = innermost.map(|at| &mut loops[at]) {
                *sum = sum.saturating_add(block.count.saturating_mul(block.length()));
            }
        }
        loops
    };
    let mut loops: Vec<_> = run.functions.par_iter().enumerate().flat_map_iter(of_function).collect();
    loops.sort_unstable();
    loops.into_iter().take(shown.unwrap_or(usize::MAX)).for_each(|(_, index)| chosen[index] = true);
    chosen
}

struct Part {
    function: FunctionRow,
    loops: Vec<LoopRow>,
    unsupported: u64,
}

fn of_function(run: &Run, index: usize, model: &Model, source: &Source) -> Part {
    let function = &run.functions[index];
    let object = &run.objects[function.object];
    let estimate = Estimate::of(function, model);
    let mut tally = Tally::default();
    let mut in_loops = vec![Tally::default(); estimate.loops.len()];
    let mut lines = BTreeMap::<Position, Tally>::new();
    let mut loop_lines = vec![BTreeMap::<Position, u64>::new(); estimate.loops.len()];
    for (block, instruction, cycles) in executed(function, &estimate) {
        match estimate.forest.innermost[block] {
            Some(index) => in_loops[index].add(&instruction, cycles),
            None => tally.add(&instruction, cycles),
        }
        if let Some(position) = source.position(instruction.work.address) {
            if let Some(index) = estimate.forest.innermost[block] {
                let count = loop_lines[index].entry(position.clone()).or_default();
                *count = count.saturating_add(instruction.count);
            }
            lines.entry(position).or_default().add(&instruction, cycles);
        }
    }
    in_loops.iter().for_each(|in_loop| tally.merge(in_loop));
    let mut loops = loops::rows(function, object.name(), &estimate, source, in_loops);
    for (row, lines) in loops.iter_mut().zip(loop_lines) {
        row.lines = lines.into_iter().collect();
        row.lines.sort_by_key(|line| Reverse(line.1));
    }
    Part {
        loops,
        unsupported: estimate.unsupported,
        function: FunctionRow {
            name: function.name.clone(),
            object: object.name().into(),
            symbol: function.symbol.clone(),
            address: function.address,
            tally,
            paths: loops::function_paths(function, &estimate, source),
            index,
            lines,
        },
    }
}

/// Each instruction with its block, and an equal share of that block's cycles.
pub(super) fn executed(
    function: &CountedFunction,
    estimate: &Estimate,
) -> impl Iterator<Item = (usize, Executed, f64)> {
    let mut factory = WorkFactory::default();
    function.blocks.iter().enumerate().flat_map(move |(at, block)| {
        let instructions = block.executed(&mut factory, function.simulated_for.is_some());
        let cycles = estimate.cycles[at] / instructions.len() as f64;
        instructions.map(move |instruction| (at, instruction, cycles))
    })
}
