//! One run, as a control-flow graph with counts for each function that ran.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::file::{self, Counts, Process};
use super::graphs;
use super::simulated::Simulated;
use super::statistics::Executed;
use crate::cpu::Model;
use crate::flow::Forest;
use crate::isa::x86::SYSTEM_V;
use crate::isa::x86::{WorkFactory, work};
use crate::isa::{Architecture, Instruction, Target};

/// Stands for an object's code that no symbol or unwind table covers.
pub(super) const NO_FUNCTION: &str = "(unknown)";

#[derive(Clone)]
pub struct Run {
    /// The counts file, as the user named it.
    pub name: String,
    pub command: Vec<String>,
    pub notes: Vec<String>,
    pub objects: Vec<file::Object>,
    /// The processes whose counts are summed here, without their executions. There is at least one.
    pub processes: Vec<Process>,
    /// Sorted by object.
    pub functions: Vec<Function>,
    pub simulation: Option<Simulation>,
    pub has_paths: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Simulation {
    /// The name of the CPU model.
    pub cpu: Arc<str>,
    /// The share of the code that ran, by its bytes, which lay in the windows.
    pub share: f64,
}

#[derive(Clone, Default)]
pub struct Function {
    /// A position in `Run::objects`.
    pub object: usize,
    pub symbol: String,
    /// Demangled, without clone suffixes.
    pub name: String,
    /// The link address of its entry.
    pub address: u64,
    /// Those that ran, in address order.
    pub blocks: Vec<Block>,
    /// The CPU model, if the run was simulated.
    pub simulated_for: Option<Arc<str>>,
    /// Its acyclic paths, hottest first, if they were counted.
    pub paths: Option<Vec<file::Path>>,
}

#[derive(Clone, Default)]
pub struct Block {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub count: u64,
    pub taken: u64,
    /// How often a call of the function began here.
    pub calls: u64,
    /// Blocks of the same function that can follow, and how often each did. A call falls through.
    pub next: Vec<(usize, u64)>,
    /// The functions that it called or jumped to, and how often.
    pub callees: Vec<(usize, u64)>,
    pub simulated: Option<Box<Simulated>>,
}

impl Run {
    /// The only one that can be counted.
    pub const ARCHITECTURE: Architecture = Architecture::X86_64;
    pub const TARGET: Target = Target { architecture: Run::ARCHITECTURE, abi: &SYSTEM_V, pointer_bytes: 8 };

    /// The sum of all processes, or the one with this ID.
    pub fn read(path: &Path, pid: Option<u32>) -> Result<Run> {
        let name = path.display().to_string();
        let mut counts = Counts::read(path)?;
        let is_chosen = |process: &Process| pid.is_none_or(|pid| pid == process.pid);
        counts.sections.retain(&Vec::from_iter(counts.processes.iter().map(is_chosen)));
        counts.processes.retain(is_chosen);
        ensure!(
            !counts.processes.is_empty(),
            "{name} has no process {}; without --process, the report lists them",
            pid.unwrap_or_default()
        );
        if pid.is_some() {
            counts.command = counts.root().command.clone();
        }
        Ok(Run::new(name, counts))
    }

    pub fn new(name: String, mut counts: Counts) -> Run {
        let functions = graphs::functions(&mut counts);
        let Counts { command, notes, objects, processes, sections, .. } = counts;
        let bytes = |executions: fn(&Block) -> u64| -> f64 {
            let blocks = functions.iter().flat_map(|function| &function.blocks);
            blocks.map(|block| executions(block) as f64 * block.bytes.len() as f64).sum()
        };
        let simulation = sections.simulation.map(|simulation| Simulation {
            cpu: simulation.cpu.into(),
            share: bytes(|block| block.simulated.as_ref().map_or(0, |each| each.samples).min(block.count))
                / bytes(|block| block.count).max(1.0),
        });
        Run {
            name,
            command,
            notes,
            objects,
            processes,
            functions,
            simulation,
            has_paths: sections.paths.is_some(),
        }
    }

    /// The model that the user chose, or else the one that was simulated, or else the host's.
    pub fn model(&self, choice: Option<&str>) -> Result<Model> {
        let simulated = self.simulation.as_ref().filter(|_| choice.is_none());
        let simulated =
            simulated.and_then(|simulation| Model::select(Some(&simulation.cpu), Run::ARCHITECTURE).ok());
        simulated.map_or_else(|| Model::select(choice, Run::ARCHITECTURE), Ok)
    }

    /// Whether its cycles on this CPU are simulated.
    pub fn is_simulated_for(&self, model: &Model) -> bool {
        self.simulation.as_ref().is_some_and(|simulation| *simulation.cpu == *model.name())
    }

    /// For a comparison with a run that has no simulation, or another CPU's.
    pub fn forget_simulation(&mut self) {
        self.simulation = None;
        for function in &mut self.functions {
            function.simulated_for = None;
            function.blocks.iter_mut().for_each(|block| block.simulated = None);
        }
    }

    /// The functions of each object that ran, with the position of the first of them.
    pub fn by_object(&self) -> impl Iterator<Item = (usize, &[Function])> {
        self.functions.chunk_by(|a, b| a.object == b.object).scan(0, |first, functions| {
            *first += functions.len();
            Some((*first - functions.len(), functions))
        })
    }

    /// Why the counts are not those of a whole run.
    pub fn gaps(&self) -> Vec<String> {
        let gap = |process: &Process| {
            let program = process.command.first().map_or("", |program| file_name(program));
            Some(format!("the counts of {program} are incomplete: {}", process.incomplete.as_ref()?))
        };
        let mut gaps: Vec<_> = self.processes.iter().filter_map(gap).collect();
        gaps.sort();
        gaps.dedup();
        gaps
    }
}

impl file::Object {
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Function {
    /// Whether it has a symbol.
    pub fn is_named(&self) -> bool {
        let is_made_up = self
            .name
            .strip_prefix("sub_")
            .is_some_and(|hex| u64::from_str_radix(hex, 16) == Ok(self.address));
        !is_made_up && self.name != NO_FUNCTION
    }

    /// Whether its name says nothing of its object: it is made up, a stub's, or the start-up code's.
    pub fn is_boilerplate(&self) -> bool {
        let name = self.name.as_str();
        let starts_up = ["_init", "_fini", "frame_dummy", "__do_global_dtors_aux"].contains(&name);
        starts_up || !self.is_named() || name.ends_with("@plt") || name.ends_with("_tm_clones")
    }

    /// The loops among the blocks that ran. A back edge counts even if it was never taken.
    pub fn forest(&self) -> Forest {
        let count = self.blocks.len();
        let mut successors: Vec<Vec<usize>> =
            self.blocks.iter().map(|block| block.next.iter().map(|edge| edge.0).collect()).collect();
        // No edge leads to a landing pad, so the search starts above all blocks, with the entry.
        let entry = self.blocks.iter().position(|block| block.address == self.address);
        successors.push(entry.into_iter().chain(0..count).collect());
        Forest::find(count + 1, count, |block| &successors[block])
    }
}

impl Block {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.bytes.len() as u64)
    }

    pub fn instructions(&self) -> Vec<Instruction> {
        let isa = Run::ARCHITECTURE.isa();
        let at = |offset: usize| isa.decode(&self.bytes[offset..], self.address.wrapping_add(offset as u64));
        let next = |last: &Instruction| at(last.end().wrapping_sub(self.address) as usize);
        std::iter::successors(at(0), next).collect()
    }

    pub fn executed<'a>(
        &'a self,
        factory: &mut WorkFactory,
        is_simulated: bool,
    ) -> impl ExactSizeIterator<Item = Executed> + use<'a> {
        let works = work(&self.bytes, self.address, factory);
        let &Block { count, taken, calls, .. } = self;
        let length = works.len();
        works.into_iter().enumerate().map(move |(at, work)| Executed {
            events: is_simulated.then(|| self.events_at(work.address)),
            work,
            count,
            taken: if at + 1 == length { taken } else { 0 },
            calls: if at == 0 { calls } else { 0 },
            block_length: (at == 0).then_some(length as u32),
        })
    }
}
