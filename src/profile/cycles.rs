//! Estimated cycles for each block of a function.
//!
//! A block on its own costs the issue slots, ports and taken branch that it uses up: outside loops, its
//! latencies overlap with the code around it. In a loop, what one trip hands to the next matters too.
//! So each path that trips often took is priced whole, and shares that price among its blocks. A
//! loop's last trip hands nothing on, which makes short loops cheaper, as they are on real cores.
//!
//! Where the run was simulated, those cycles take the place of these. Only placement is still added to them.

use super::function::{CountedFunction, TARGET};
use super::paths::{MOST_PATHS, Path};
use super::trips::CountedLoop;
use crate::cpu::Model;
use crate::cpu::file::Parameter;
use crate::flow::{Forest, Step};
use crate::isa::{Flow, Instruction};
use crate::loops::BoundKind;
use crate::native;
use crate::simulate::Cycles;

/// Rarer paths cannot matter, and a large program has very many of them.
const FEWEST_TRIPS: u64 = 100;

pub struct Estimate {
    pub forest: Forest,
    /// In the order of `Forest::loops`.
    pub loops: Vec<CountedLoop>,
    /// For each block.
    pub code: Vec<Vec<Instruction>>,
    /// For each block, in the whole run.
    pub cycles: Vec<f64>,
    /// The part of `cycles` that comes from where the block's loop happens to lie.
    pub placement_cycles: Vec<f64>,
    /// For each block, the simulated part of `cycles`, with what events cost.
    pub simulated: Vec<Cycles>,
    /// For each block, what limits the hottest path through it, if that was priced whole.
    pub limits: Vec<Option<String>>,
    /// Executions of instructions that the model's CPU lacks. Each costs one issue slot.
    pub unsupported: u64,
}

impl Estimate {
    /// With the function's simulation, if that is of this model.
    pub fn of(function: &CountedFunction, model: &Model) -> Estimate {
        let estimate = Estimate::without_simulation(function, model);
        if function.simulated_for.as_deref() == Some(model.name()) {
            estimate.with_simulation(function)
        } else {
            estimate
        }
    }

    pub fn without_simulation(function: &CountedFunction, model: &Model) -> Estimate {
        let forest = function.forest();
        let code: Vec<_> = function.blocks.iter().map(|block| block.instructions()).collect();
        let loops: Vec<_> =
            (0..forest.loops.len()).map(|index| CountedLoop::of(function, &forest, index, &code)).collect();

        let mut alone = Vec::new();
        for (block, code) in function.blocks.iter().zip(&code) {
            let taken = match code.last().map(|last| last.flow) {
                Some(Flow::Next | Flow::Branch(..)) => block.taken as f64 / block.count as f64,
                _ => 1.0,
            };
            let cycles = model.block_cycles(&Vec::from_iter(code));
            alone.push(cycles.max(taken * model.core(Parameter::TakenBranchCycles)));
        }

        let mut cycles: Vec<f64> =
            function.blocks.iter().zip(&alone).map(|(block, each)| block.count as f64 * each).collect();
        let mut placement_cycles = vec![0.0; cycles.len()];
        let mut limits = vec![None; cycles.len()];
        for path in loops
            .iter()
            .flat_map(|each| each.paths.iter().take(MOST_PATHS))
            .filter(|path| path.trips >= FEWEST_TRIPS)
        {
            let apart: f64 = own_blocks(path).map(|block| alone[block]).sum();
            let trip = PricedTrip::of(path, &code, model);
            for block in own_blocks(path).filter(|_| apart > 0.0) {
                let trips_share = path.trips as f64 * alone[block] / apart;
                cycles[block] += trips_share * (trip.cycles - apart);
                placement_cycles[block] += trips_share * trip.placement_cycles;
                limits[block] = limits[block].take().or_else(|| trip.limit.clone());
            }
        }

        let mut unsupported = 0_u64;
        for ((block, code), cycles) in function.blocks.iter().zip(&code).zip(&mut cycles) {
            let lacking = code.iter().filter(|each| !model.has(each.extensions)).count() as u64;
            let executions = block.count.saturating_mul(lacking);
            unsupported = unsupported.saturating_add(executions);
            *cycles += executions as f64 / model.core(Parameter::IssueWidth);
        }
        let simulated = vec![Cycles::default(); cycles.len()];
        Estimate { forest, loops, code, cycles, placement_cycles, simulated, limits, unsupported }
    }

    pub fn with_simulation(mut self, function: &CountedFunction) -> Estimate {
        for (at, block) in function.blocks.iter().enumerate() {
            let Some(own) = &block.simulated else { continue };
            let (estimated, by_placement) = (self.cycles[at], self.placement_cycles[at]);
            // Fetching is a limit only in so far as nothing else is.
            let placement =
                (own.coverage * estimated - own.cycles.all).min(own.coverage * by_placement).max(0.0);
            self.cycles[at] = own.cycles.all + placement + (1.0 - own.coverage) * estimated;
            self.placement_cycles[at] = placement + (1.0 - own.coverage) * by_placement;
            self.simulated[at] = own.cycles;
        }
        self
    }

    /// Libraries choose their routines by the host, so a few such instructions are in most runs.
    pub fn note_on_unsupported(executions: u64, instructions: u64, model: &Model) -> Option<String> {
        let percent = 100.0 * executions as f64 / instructions as f64;
        (percent >= 0.1).then(|| {
            format!(
                "{} lacks {percent:.1}% of the instructions that ran; each costs one issue slot",
                model.name()
            )
        })
    }
}

fn own_blocks(path: &Path) -> impl Iterator<Item = usize> {
    path.steps.iter().filter_map(|step| match step {
        Step::Block(block) => Some(*block),
        Step::Inner(_) => None,
    })
}

/// The mean of a path's trips, the last ones included.
struct PricedTrip {
    cycles: f64,
    placement_cycles: f64,
    limit: Option<String>,
}

impl PricedTrip {
    fn of(path: &Path, code: &[Vec<Instruction>], model: &Model) -> PricedTrip {
        let trip: Vec<&Instruction> = own_blocks(path).flat_map(|block| &code[block]).collect();
        let breaks = trip.windows(2).filter(|pair| pair[0].end() != pair[1].address).count();
        let taken = (breaks as f64 + path.repeating) * model.core(Parameter::TakenBranchCycles);
        let overlapped = model.block_cycles(&trip).max(taken);
        // What an inner loop does to a chain is not known.
        if path.steps.iter().any(|step| matches!(step, Step::Inner(_))) || path.repeating == 0.0 {
            return PricedTrip { cycles: overlapped, placement_cycles: 0.0, limit: None };
        }
        let steady = native::price(&trip, TARGET, model, true);
        let last = overlapped.min(steady.cycles_anywhere);
        PricedTrip {
            cycles: path.repeating * steady.cycles + (1.0 - path.repeating) * last,
            placement_cycles: path.repeating * (steady.cycles - steady.cycles_anywhere),
            limit: steady.bounds.first().map(|bound| match (bound.kind, steady.false_dependency) {
                (BoundKind::Dependency, Some((at, _))) => {
                    format!("the false dependency of `{}`", trip[at].mnemonic())
                }
                _ => bound.name.clone(),
            }),
        }
    }
}
