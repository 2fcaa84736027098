//! The raw timings, and their grouping into independent units.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::layout::{Layout, QUARTERS};
use super::statistics::{Mean, Measurement};
use super::verdict::Standard;
use crate::loops::Both;

pub const SIDES: [&str; 2] = ["old", "new"];

/// One run of each side, back to back and in like conditions.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TimedPair {
    #[serde(flatten)]
    pub conditions: Conditions,
    #[serde(flatten)]
    pub runs: Both<TimedRun>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Conditions {
    /// `None` for the programs as built.
    pub layout: Option<Layout>,
    pub new_first: bool,
    /// Added to the environment, which moves the stack.
    pub environment_bytes: usize,
    /// The processor time between two samples.
    pub sample_seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TimedRun {
    /// Wall-clock time.
    pub seconds: f64,
    /// Known only on Linux.
    pub user_seconds: Option<f64>,
    pub system_seconds: Option<f64>,
    /// The one that it was kept on, if it was.
    pub processor: Option<usize>,
    pub counters: Option<Counters>,
    #[serde(skip)]
    pub hits: Vec<Hit>,
}

/// Hardware events in user code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counters {
    pub cycles: Option<f64>,
    pub instructions: Option<f64>,
    pub instructions_per_cycle: Option<f64>,
    pub branch_misses: Option<f64>,
    pub cache_misses: Option<f64>,
}

impl Counters {
    /// From cycles, instructions, branch misses and cache misses. `None` if nothing was counted.
    pub fn new(counts: [Option<f64>; 4]) -> Option<Self> {
        let [cycles, instructions, branch_misses, cache_misses] = counts;
        let instructions_per_cycle = instructions.zip(cycles).map(|(done, cycles)| done / cycles);
        let counters = Counters { cycles, instructions, instructions_per_cycle, branch_misses, cache_misses };
        counts.iter().any(Option::is_some).then_some(counters)
    }

    pub fn counts(&self) -> [Option<f64>; 4] {
        [self.cycles, self.instructions, self.branch_misses, self.cache_misses]
    }
}

/// The time that one run was seen to spend at one instruction.
#[derive(Clone, Debug)]
pub struct Hit {
    pub site: SampledSite,
    /// The call that led there, if the top of the stack shows it.
    pub caller: Option<SampledSite>,
    pub seconds: f64,
}

#[derive(Clone, Debug)]
pub struct SampledSite {
    /// Code without a name goes by its file's, in brackets.
    pub function: Arc<str>,
    /// The file, and the link address that the instruction has as built.
    pub place: Option<(Arc<Path>, u64)>,
    /// In this run it was elsewhere in its cache line.
    pub moved: bool,
}

impl Hit {
    /// Time of which only the function is known.
    pub fn within(function: &str, seconds: f64) -> Hit {
        Hit {
            site: SampledSite { function: function.into(), place: None, moved: false },
            caller: None,
            seconds,
        }
    }
}

/// Pairs, grouped so that an error can be worked out.
///
/// Pairs in one layout share its luck, so together they make one unit. Units are drawn evenly from the
/// quarters of a cache line, so each quarter is a stratum: what the quarters differ by is not noise.
pub struct Design<'a> {
    pub pairs: Vec<&'a TimedPair>,
    /// For each stratum and each of its units, positions in `pairs`. None is empty.
    strata: Vec<Vec<Vec<usize>>>,
    /// Trimmed, unless that would hide slow runs which change the answer.
    pub mean: Mean,
}

impl<'a> Design<'a> {
    pub fn as_built(pairs: &'a [TimedPair], standard: Standard) -> Option<Self> {
        let pairs: Vec<_> = pairs.iter().filter(|pair| pair.conditions.layout.is_none()).collect();
        let strata = vec![(0..pairs.len()).map(|index| vec![index]).collect()];
        (!pairs.is_empty()).then(|| Design::new(pairs, strata, standard))
    }

    /// `None` until every quarter has been tried.
    pub fn over_layouts(pairs: &'a [TimedPair], standard: Standard) -> Option<Self> {
        let pairs: Vec<_> = pairs.iter().filter(|pair| pair.conditions.layout.is_some()).collect();
        let mut strata = vec![BTreeMap::<_, Vec<_>>::new(); QUARTERS];
        for (index, layout) in pairs.iter().filter_map(|pair| pair.conditions.layout).enumerate() {
            strata[layout.quarter()].entry(layout.number).or_default().push(index);
        }
        let strata: Vec<Vec<_>> = strata.into_iter().map(|units| units.into_values().collect()).collect();
        strata.iter().all(|units| !units.is_empty()).then(|| Design::new(pairs, strata, standard))
    }

    fn new(pairs: Vec<&'a TimedPair>, strata: Vec<Vec<Vec<usize>>>, standard: Standard) -> Self {
        let design = Design { pairs, strata, mean: Mean::Trimmed };
        let is_misleading = standard.slow_runs_matter(&design.typical_log_ratio(), &design.total_log_ratio());
        if is_misleading { Design { mean: Mean::Plain, ..design } } else { design }
    }

    pub fn units(&self) -> usize {
        self.strata.iter().map(Vec::len).sum()
    }

    /// The mean of a figure, which `figure` gives for each position in `pairs`.
    pub fn estimate(&self, mean: Mean, figure: impl Fn(usize) -> f64) -> Measurement {
        Measurement::mean_of(&self.by_stratum(mean, figure))
    }

    pub fn by_stratum(&self, mean: Mean, figure: impl Fn(usize) -> f64) -> Vec<Measurement> {
        let unit = |unit: &Vec<usize>| mean.of(unit.iter().map(|&index| figure(index)).collect()).value;
        self.strata.iter().map(|units| mean.of(units.iter().map(unit).collect())).collect()
    }

    /// The logarithm of new over old wall-clock time.
    pub fn log_ratio(&self) -> Measurement {
        if self.mean == Mean::Trimmed { self.typical_log_ratio() } else { self.total_log_ratio() }
    }

    /// That of each side's total time, slow runs included.
    pub fn total_log_ratio(&self) -> Measurement {
        let seconds = |index: usize| self.pairs[index].runs.each().map(|run| run.seconds);
        let of_stratum = |units: &Vec<Vec<usize>>| {
            let mean = |unit: &[usize], side: usize| {
                unit.iter().map(|&index| seconds(index)[side]).sum::<f64>() / unit.len() as f64
            };
            let [old, new] =
                [0, 1].map(|side| Mean::Plain.of(units.iter().map(|unit| mean(unit, side)).collect()).value);
            // What is left of each unit once the ratio is taken out. Drift cancels in it.
            let left =
                Mean::Plain.of(units.iter().map(|unit| mean(unit, 1) / new - mean(unit, 0) / old).collect());
            Measurement { value: (new / old).ln(), ..left }
        };
        Measurement::mean_of(&Vec::from_iter(self.strata.iter().map(of_stratum)))
    }

    /// That of a typical pair.
    pub fn typical_log_ratio(&self) -> Measurement {
        let runs = |index: usize| &self.pairs[index].runs;
        self.estimate(Mean::Trimmed, |index| (runs(index).new.seconds / runs(index).old.seconds).ln())
    }

    /// Each side's mean of a figure.
    pub fn means(&self, figure: impl Fn(&TimedRun) -> f64) -> [Measurement; 2] {
        [0, 1].map(|side| self.estimate(self.mean, |index| figure(self.pairs[index].runs.each()[side])))
    }
}
