//! One run, as a control-flow graph with counts for each function that ran.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::file::{self, Counts, Process};
use super::function::{ARCHITECTURE, CountedBlock, CountedFunction};
use super::graphs;
use crate::cpu::Model;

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
    pub functions: Vec<CountedFunction>,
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

impl Run {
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
        let bytes = |executions: fn(&CountedBlock) -> u64| -> f64 {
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
            simulated.and_then(|simulation| Model::select(Some(&simulation.cpu), ARCHITECTURE).ok());
        simulated.map_or_else(|| Model::select(choice, ARCHITECTURE), Ok)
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
    pub fn by_object(&self) -> impl Iterator<Item = (usize, &[CountedFunction])> {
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
