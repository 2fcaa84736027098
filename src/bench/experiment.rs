//! Decides what to run next and when to stop. It never reads the clock itself.
//!
//! Running all of one side and then all of the other charges the machine's drift to one of them. So runs
//! come in pairs, and of every two pairs each side leads one, in random order.
//!
//! Stopping as soon as an interval looks good would make it miss far more often than it says. So the risk
//! is shared out beforehand: half among a fixed list of early looks, and half to the last look, whose time
//! the budget or the user picks. Whichever look we stop at, the whole risk is within [`RISK`].

use std::time::Duration;

use anyhow::Result;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::evidence::Evidence;
use super::layout::{Layout, QUARTERS};
use super::samples::{Conditions, Design, TimedPair, TimedRun};
use super::statistics::RISK;
use super::verdict::{Standard, Verdict};
use super::{Options, functions};
use crate::loops::Both;

/// The rounds after which we look at the data.
const LOOKS: [usize; 16] = [2, 3, 5, 8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 500, 1000, 2000];
const PAIRS_AS_BUILT: usize = 2;
/// A warm-up that takes this share of the budget is too dear to drop. If it was slowed by cold caches, it
/// can only widen the interval.
const DEAR_WARM_UP: f64 = 0.1;
/// Where linking is slower than running, a layout gets up to this many pairs.
const MOST_REPEATS: f64 = 16.0;
/// A page: the stack starts anywhere in it.
const ENVIRONMENT_BYTES: usize = 4096;
/// The period varies, so that it cannot keep step with a loop in the program.
const SAMPLE_SECONDS: std::ops::Range<f64> = 0.0008..0.0012;

/// What the experiment is run on.
pub trait Machine {
    /// Whether the programs can be linked in other layouts.
    fn relinks(&self) -> bool;
    /// Gets ready to link, with what the warm-up has shown.
    fn prepare(&mut self, _warm_up: &Both<TimedRun>) {}
    /// Links both programs for the pairs that follow.
    fn link(&mut self, layout: Layout) -> Result<()>;
    fn run(&mut self, conditions: &Conditions) -> Result<Both<TimedRun>>;
    /// Seconds since the start.
    fn elapsed(&self) -> f64;
    fn interrupted(&self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    /// The interval was tight enough.
    Settled,
    Budget,
    Interrupted,
}

pub struct Timings {
    pub pairs: Vec<TimedPair>,
    pub stop: StopReason,
    pub standard: Standard,
    pub relinks: bool,
    pub seconds: f64,
    /// The time that the first interval takes.
    pub least_seconds: f64,
}

pub fn conduct(machine: &mut impl Machine, options: &Options) -> Result<Timings> {
    let mut experiment = Experiment {
        machine,
        options,
        random: Xoshiro256PlusPlus::seed_from_u64(options.seed),
        pairs: Vec::new(),
        owed: [None; QUARTERS + 1],
        pair_seconds: 0.0,
        link_seconds: 0.0,
        limit: options.budget,
    };
    let stop = match experiment.rounds() {
        Err(_) if experiment.machine.interrupted() && !experiment.pairs.is_empty() => StopReason::Interrupted,
        stop => stop?,
    };
    let relinks = experiment.machine.relinks();
    let layouts = if relinks { QUARTERS } else { 0 };
    let round_seconds = (PAIRS_AS_BUILT + layouts) as f64 * experiment.pair_seconds
        + 2.0 * layouts as f64 * experiment.link_seconds;
    Ok(Timings {
        standard: experiment.standard(stop),
        stop,
        relinks,
        seconds: experiment.machine.elapsed(),
        least_seconds: experiment.pair_seconds + LOOKS[1] as f64 * round_seconds,
        pairs: experiment.pairs,
    })
}

struct Experiment<'a, M> {
    machine: &'a mut M,
    options: &'a Options,
    random: Xoshiro256PlusPlus,
    pairs: Vec<TimedPair>,
    /// For each quarter and then for the programs as built, the order that would restore the balance.
    owed: [Option<bool>; QUARTERS + 1],
    /// How long the last pair and the last link took.
    pair_seconds: f64,
    link_seconds: f64,
    /// The budget, and the overtime once that has begun.
    limit: Duration,
}

impl<M: Machine> Experiment<'_, M> {
    fn rounds(&mut self) -> Result<StopReason> {
        self.time_pair(None)?;
        let warm_up = self.pairs[0].runs.clone();
        if self.pair_seconds < DEAR_WARM_UP * self.options.budget.as_secs_f64() {
            self.pairs.clear();
            self.owed = Default::default();
        }
        // Layouts that miss a quarter tell nothing.
        let has_room = self.has_time((PAIRS_AS_BUILT + QUARTERS) as f64 * self.pair_seconds);
        let relinks = self.machine.relinks() && has_room;
        if relinks {
            self.machine.prepare(&warm_up);
        }
        for round in 1.. {
            for layout in self.plan(round, relinks) {
                if !(self.visit(layout)? || self.begins_overtime() && self.visit(layout)?) {
                    return Ok(StopReason::Budget);
                }
            }
            if LOOKS.contains(&round) && self.is_settled() {
                break;
            }
        }
        Ok(StopReason::Settled)
    }

    /// One round: the programs as built, and a new layout in each quarter of a cache line.
    fn plan(&mut self, round: usize, relinks: bool) -> Vec<Option<Layout>> {
        let mut plan = vec![None; PAIRS_AS_BUILT];
        if relinks {
            plan.extend((0..QUARTERS).map(|quarter| Some(Layout::draw(round, quarter, &mut self.random))));
        }
        // A round starts as built, so that even the shortest experiment has that ratio.
        plan[1..].shuffle(&mut self.random);
        plan
    }

    /// Times the programs in one layout. False if the budget has no room for that.
    fn visit(&mut self, layout: Option<Layout>) -> Result<bool> {
        if let Some(layout) = layout {
            if !self.has_time(self.link_seconds + self.pair_seconds) {
                return Ok(false);
            }
            let start = self.machine.elapsed();
            self.machine.link(layout)?;
            self.link_seconds = self.machine.elapsed() - start;
        }
        let repeats = (2.0 * self.link_seconds / self.pair_seconds).min(MOST_REPEATS) as usize;
        for _ in 0..if self.pairs.is_empty() { 1 } else { repeats.max(1) } {
            if !self.pairs.is_empty() && !self.has_time(self.pair_seconds) {
                return Ok(false);
            }
            self.time_pair(layout)?;
        }
        Ok(true)
    }

    fn time_pair(&mut self, layout: Option<Layout>) -> Result<()> {
        let owed = &mut self.owed[layout.map_or(QUARTERS, Layout::quarter)];
        let new_first = owed.take().unwrap_or_else(|| !*owed.insert(self.random.random()));
        let conditions = Conditions {
            layout,
            new_first,
            environment_bytes: self.random.random_range(0..ENVIRONMENT_BYTES),
            sample_seconds: self.random.random_range(SAMPLE_SECONDS),
        };
        let start = self.machine.elapsed();
        let runs = self.machine.run(&conditions)?;
        self.pair_seconds = self.machine.elapsed() - start;
        self.pairs.push(TimedPair { conditions, runs });
        Ok(())
    }

    fn has_time(&self, seconds: f64) -> bool {
        self.machine.elapsed() + seconds <= self.limit.as_secs_f64()
    }

    fn begins_overtime(&mut self) -> bool {
        let limit = self.options.budget + self.options.overtime;
        let evidence =
            || Evidence::new(&self.pairs, self.machine.relinks(), self.standard(StopReason::Budget));
        let begins =
            self.limit < limit && evidence().is_none_or(|own| own.verdict() == Verdict::Inconclusive);
        self.limit = limit;
        begins
    }

    fn standard(&self, stop: StopReason) -> Standard {
        let last_looks = if self.options.overtime.is_zero() { 1.0 } else { 2.0 };
        let looks = if stop == StopReason::Settled { LOOKS.len() as f64 } else { last_looks };
        Standard { threshold: self.options.threshold, risk: RISK / 2.0 / looks }
    }

    fn is_settled(&self) -> bool {
        let standard = self.standard(StopReason::Settled);
        let evidence = Evidence::new(&self.pairs, self.machine.relinks(), standard);
        let design =
            Design::over_layouts(&self.pairs, standard).or_else(|| Design::as_built(&self.pairs, standard));
        evidence.zip(design).is_some_and(|(evidence, design)| {
            evidence.is_settled() && functions::are_settled(&design, evidence.verdict(), standard)
        })
    }
}
