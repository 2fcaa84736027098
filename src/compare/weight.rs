//! What the counts of a run on each side add to a comparison.

use serde::Serialize;

use super::{Cause, Verdict};
use crate::loops::{Both, Role};

/// The whole of both runs. The rows' cycles and the functions' add up to it.
#[derive(Clone, Debug, Serialize)]
pub struct WholeRun {
    /// How the runs differ in output or exit status, in which case they may not have done the same work.
    pub difference: Option<String>,
    /// How both runs ended, if that was in failure.
    pub failure: Option<String>,
    /// Whether both runs were counted to their end.
    pub complete: bool,
    /// `None` if the cycles are estimated, without mispredictions and cache misses.
    pub simulation: Option<Simulated>,
    /// New cycles over old.
    pub ratio: f64,
    #[serde(flatten)]
    pub cost: Cost,
    pub loops_never_run: usize,
    /// Code outside loops, and libraries that are the same on both sides. Most cycles lost first.
    pub functions: Vec<FunctionCost>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Simulated {
    pub cpu: String,
    /// The share of the new run that lay in the simulation's windows.
    pub share: f64,
}

/// One part of an interpreter's dispatch.
#[derive(Clone, Debug, Serialize)]
pub struct Handler {
    pub line: u32,
    /// How often the new side jumped to it.
    pub entries: u64,
    pub cycles: Both<f64>,
    pub cycles_lost: f64,
    /// On each side, the blocks that it most likely runs, in their order.
    #[serde(skip)]
    pub paths: [Vec<std::ops::Range<u64>>; 2],
}

impl WholeRun {
    /// Why the runs are no ground for a gate's verdict.
    pub fn why_unjudged(&self) -> Option<String> {
        if self.difference.is_some() || !self.complete {
            return Some(
                "the two runs differ or were cut short, so the gate cannot judge them; the report says how"
                    .into(),
            );
        }
        let failure = self.failure.as_ref()?;
        Some(format!(
            "both runs ended with {failure}, so the gate cannot judge them; mend their arguments or input, or \
             run them from a script that exits with 0"
        ))
    }

    /// New cycles over old, if only `rows` and `self.functions` had changed.
    pub fn judged_ratio<'a>(&'a self, rows: impl Iterator<Item = &'a Cost>, counts_placement: bool) -> f64 {
        let costs: Vec<&Cost> = rows.chain(self.functions.iter().map(|function| &function.cost)).collect();
        let lost: f64 = costs.iter().map(|cost| cost.cycles_lost).sum();
        let by_placement: f64 =
            costs.iter().map(|cost| cost.placement_cycles.new - cost.placement_cycles.old).sum();
        1.0 + (lost - if counts_placement { 0.0 } else { by_placement.max(0.0) }) / self.cost.cycles.old
    }
}

/// The cost of some code on both sides.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Cost {
    pub cycles: Both<f64>,
    pub cycles_lost: f64,
    /// Without a simulation, what mispredicting the branches that replaced conditional moves could add to `cycles_lost`.
    /// Negative where it is the old side that has those branches.
    pub cycles_at_risk: f64,
    /// The part of `cycles` that comes from where loops happen to lie.
    pub placement_cycles: Both<f64>,
    pub instructions: Both<u64>,
    /// These three are `None` without a simulation.
    pub mispredictions: Option<Both<u64>>,
    pub l1_misses: Option<Both<u64>>,
    pub cache_misses: Option<Both<u64>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionCost {
    pub name: String,
    pub object: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Its loops have no rows of their own, as in a library that both sides share.
    pub includes_loops: bool,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub cost: Cost,
    pub causes: Vec<Cause>,
    pub handlers: Vec<Handler>,
}

/// What a source loop cost in the runs.
#[derive(Clone, Debug, Serialize)]
pub struct Weight {
    #[serde(flatten)]
    pub cost: Cost,
    pub ran: bool,
    /// The verdict from the code alone.
    pub static_verdict: Verdict,
    pub versions: Both<Vec<Version>>,
    /// If it is an interpreter's dispatch. The largest change comes first.
    pub handlers: Vec<Handler>,
}

/// One of a source loop's machine loops.
#[derive(Clone, Debug, Serialize)]
pub struct Version {
    pub address: u64,
    pub role: Role,
    pub unroll: Option<u32>,
    pub eii: Option<f64>,
    pub entries: u64,
    pub trips: u64,
}

impl Version {
    pub fn iterations(&self) -> f64 {
        self.trips as f64 * f64::from(self.unroll.unwrap_or(1))
    }
}

impl Weight {
    /// Old and new cycles for each source iteration of the run. Both sides did the same iterations,
    /// though one may have done some outside its machine loops.
    pub fn cycles_an_iteration(&self) -> Option<[f64; 2]> {
        let [old, new] = [&self.versions.old, &self.versions.new]
            .map(|side| side.iter().map(Version::iterations).sum::<f64>());
        let costs = [self.cost.cycles.old, self.cost.cycles.new].map(|cycles| cycles / old.max(new));
        costs.iter().all(|cost| cost.is_normal()).then_some(costs)
    }
}

impl Cost {
    /// What rows are ranked by: the cycles lost, unless more than that is at risk.
    pub fn stake(&self) -> f64 {
        if self.cycles_at_risk > 0.0 {
            self.cycles_lost.max(0.0) + self.cycles_at_risk
        } else {
            self.cycles_lost
        }
    }

    pub fn ratio(&self) -> Option<f64> {
        Some(self.cycles.new / self.cycles.old).filter(|ratio| ratio.is_finite())
    }

    /// Unknown where mispredictions could turn it into another.
    pub fn verdict(&self, threshold: f64) -> Verdict {
        let judge = |old: f64, new: f64| match () {
            () if new > old * (1.0 + threshold) => Verdict::Degraded,
            () if old > new * (1.0 + threshold) => Verdict::Improved,
            () => Verdict::Same,
        };
        let (Both { old, new }, risk) = (self.cycles, self.cycles_at_risk);
        let predicted = judge(old, new);
        if predicted == judge(old - risk.min(0.0), new + risk.max(0.0)) {
            predicted
        } else {
            Verdict::Unknown
        }
    }
}

impl FunctionCost {
    pub fn reason(&self) -> String {
        self.causes.first().map(Cause::brief).unwrap_or_default()
    }
}
