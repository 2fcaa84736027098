//! Gathers what every process ran, by object and link address, and makes the counts file of it.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod back_edges;
mod blocks;
mod objects;
mod observed;
mod spans;

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::back_edges::BackEdges;
pub use self::objects::Objects;
use self::spans::{Numbers, Spans};
use super::Wanted;
use crate::profile::file::{Counts, Execution, Process, Sections, Simulation, Target};
use crate::simulate::Sampled;

/// A link address in one of the `Objects`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub object: usize,
    pub address: u64,
}

/// What a mapping holds.
#[derive(Clone)]
pub struct Origin {
    /// Its addresses at run time.
    pub range: Range<u64>,
    pub start: Location,
}

impl Origin {
    pub fn locate(&self, address: u64) -> Location {
        let address = self.start.address.wrapping_add(address.wrapping_sub(self.range.start));
        Location { address, ..self.start }
    }
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// Instructions that ran together. Spans are found as the program runs, so they may overlap.
pub struct Span<'a> {
    pub location: Location,
    pub bytes: &'a [u8],
    pub count: u64,
    pub taken: u64,
    pub targets: Vec<(Location, u64)>,
}

/// What one process ran: encoded executions in any order, with span numbers in place of blocks.
#[derive(Default)]
struct Part(Vec<u8>);

impl Part {
    fn iter(&self) -> impl Iterator<Item = Execution> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let execution;
            (execution, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(execution)
        })
    }
}

#[derive(Default)]
pub struct Record {
    pub objects: Objects,
    pub processes: Vec<Process>,
    pub notes: Vec<String>,
    numbers: Numbers,
    spans: Spans,
    /// By process.
    parts: FxHashMap<usize, Part>,
    pub wanted: Wanted,
    /// How many threads have been observed.
    pub observers: usize,
    pub back_edges: BackEdges,
    /// By process, and by span or by the spans along a path.
    pub sampled: FxHashMap<usize, BTreeMap<usize, Sampled>>,
    pub paths: FxHashMap<usize, FxHashMap<Box<[u32]>, u64>>,
}

impl Record {
    pub fn new(wanted: Wanted) -> Record {
        Record { wanted, ..Record::default() }
    }

    pub fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    /// Adds to a process all the spans that `list` passes to its argument.
    pub fn add(&mut self, process: usize, list: impl FnOnce(&mut dyn FnMut(Span))) {
        let mut part = self.parts.remove(&process).unwrap_or_default();
        list(&mut |span| {
            if span.count > 0 && !span.bytes.is_empty() {
                let taken = span.targets.into_iter().filter(|(_, count)| *count > 0);
                let targets =
                    taken.map(|(to, count)| Target { block: self.number(to, &[]), count }).collect();
                let block = self.number(span.location, span.bytes);
                let execution = Execution { block, count: span.count, taken: span.taken, targets };
                postcard::to_io(&execution, &mut part.0).expect("a vector takes any bytes");
            }
        });
        part.0.shrink_to_fit();
        self.parts.insert(process, part);
    }

    pub fn number(&mut self, location: Location, bytes: &[u8]) -> usize {
        self.numbers.of((location, bytes), &mut self.spans)
    }

    pub fn span(&self, number: usize) -> (Location, &[u8]) {
        self.spans.get(number)
    }

    pub fn finish(mut self, command: Vec<String>) -> Counts {
        drop((self.numbers, self.back_edges));
        let (objects, symbols) = self.objects.finish(&self.spans, &mut self.notes);
        let all = 0..self.processes.len();
        let parts = all.clone().map(|process| self.parts.remove(&process).unwrap_or_default());
        let (blocks, executions, division) = blocks::divide(&self.spans, parts.collect(), &symbols);
        for (process, executions) in self.processes.iter_mut().zip(executions) {
            process.executions = executions;
        }
        let sampled =
            |process| observed::sampled(self.sampled.remove(&process).unwrap_or_default(), &division);
        let paths = |process| observed::paths(self.paths.remove(&process).unwrap_or_default(), &division);
        let cpu = self.wanted.simulation.map(|model| model.name().to_string());
        let sections = Sections {
            simulation: cpu.map(|cpu| Simulation { cpu, processes: all.clone().map(sampled).collect() }),
            paths: self.wanted.paths.then(|| all.map(paths).collect()),
        };
        let (functions, notes, processes) = (symbols.functions, self.notes, self.processes);
        Counts { command, notes, objects, functions, blocks, processes, sections }.without_unseen_arguments()
    }
}
