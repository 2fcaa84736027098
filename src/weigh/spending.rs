//! What one side spent on one account.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::cause::Operation;
use crate::profile::Position;
use crate::simulate::{Cycles, Events};

#[derive(Clone, Default)]
pub struct Spending {
    /// Cycles, estimated or simulated; or seconds, if the side was timed. All else needs a counted run.
    pub cost: f64,
    pub placement_cycles: f64,
    /// What events cost, and the events themselves, if the run was simulated.
    pub simulated: Cycles,
    pub events: Events,
    pub instructions: f64,
    /// Instructions by `Work`.
    pub mix: [f64; Work::ALL.len()],
    pub bytes_stored: f64,
    /// Executions of branches that go each way often, other than those that end a loop.
    pub even_branches: f64,
    /// How often those went their rarer way.
    pub rarer_ways: f64,
    /// How many different indirect jumps ran.
    pub dispatch_sites: f64,
    /// The instructions with the most mispredictions, fetched lines and failed forwards.
    pub worst_branch: Option<Culprit>,
    pub worst_access: Option<Culprit>,
    pub worst_forward: Option<Culprit>,
    /// The cycles of hot paths, by what limits them.
    pub limits: BTreeMap<String, f64>,
    /// Where its indirect jumps led, by address.
    pub handlers: BTreeMap<u64, Entered>,
    /// By the callee's account.
    pub calls: BTreeMap<usize, f64>,
    /// The calls whose cost it has taken over from the callee.
    pub charges: Vec<Charge>,
}

/// One side's handler of an interpreter.
#[derive(Clone)]
pub struct Entered {
    pub line: u32,
    pub entries: u64,
    pub cycles_an_entry: f64,
    pub path: Vec<Range<u64>>,
}

/// What an instruction is for. The first that fits is its kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Repeat,
    Prefetch,
    Call,
    Dispatch,
    Branch,
    ConditionalMove,
    Division,
    Stack,
    Shuffle,
    Vector,
    Memory,
    Copy,
    Arithmetic,
}

impl Work {
    pub const ALL: [(Work, &str); 13] = [
        (Work::Repeat, "`rep` instructions"),
        (Work::Prefetch, "prefetches"),
        (Work::Call, "calls and returns"),
        (Work::Dispatch, "indirect jumps"),
        (Work::Branch, "branches and jumps"),
        (Work::ConditionalMove, "conditional moves"),
        (Work::Division, "divisions"),
        (Work::Stack, "spills and other uses of the stack"),
        (Work::Shuffle, "shuffles"),
        (Work::Vector, "vector instructions"),
        (Work::Memory, "scalar loads and stores"),
        (Work::Copy, "register copies and no-ops"),
        (Work::Arithmetic, "scalar operations"),
    ];
}

#[derive(Clone)]
pub struct Culprit {
    /// What culprits are ranked by.
    pub size: f64,
    pub position: Option<Position>,
    pub address: u64,
    pub what: Operation,
    pub executions: f64,
    pub events: Events,
}

#[derive(Clone)]
pub struct Charge {
    pub callee: usize,
    pub calls: f64,
    pub cycles: f64,
    pub instructions: f64,
}

impl Culprit {
    /// Makes it the `worst`, if it is.
    pub fn contend(&self, worst: &mut Option<Culprit>) {
        if self.size > worst.as_ref().map_or(0.0, |worst| worst.size) {
            *worst = Some(self.clone());
        }
    }
}

impl Spending {
    pub fn of(&self, work: Work) -> f64 {
        self.mix[work as usize]
    }

    /// Adds a share of another's amounts, but not its calls or handlers.
    pub fn add(&mut self, other: &Spending, share: f64) {
        self.cost += share * other.cost;
        self.placement_cycles += share * other.placement_cycles;
        self.simulated.add(&other.simulated, share);
        self.events.add(&other.events, share);
        self.instructions += share * other.instructions;
        self.mix.iter_mut().zip(other.mix).for_each(|(sum, count)| *sum += share * count);
        self.bytes_stored += share * other.bytes_stored;
        self.even_branches += share * other.even_branches;
        self.rarer_ways += share * other.rarer_ways;
        other.worst_branch.iter().for_each(|culprit| culprit.contend(&mut self.worst_branch));
        other.worst_access.iter().for_each(|culprit| culprit.contend(&mut self.worst_access));
        other.worst_forward.iter().for_each(|culprit| culprit.contend(&mut self.worst_forward));
        for (limit, cycles) in &other.limits {
            *self.limits.entry(limit.clone()).or_default() += share * cycles;
        }
    }

    /// Adds all of another's.
    pub fn absorb(&mut self, other: &Spending) {
        self.add(other, 1.0);
        self.dispatch_sites += other.dispatch_sites;
        other.calls.iter().for_each(|(&callee, count)| *self.calls.entry(callee).or_default() += count);
        other.handlers.iter().for_each(|(&address, handler)| self.enter(address, handler.clone()));
    }

    pub fn enter(&mut self, address: u64, handler: Entered) {
        let known = self.handlers.entry(address).or_insert_with(|| Entered { entries: 0, ..handler.clone() });
        known.entries = known.entries.saturating_add(handler.entries);
    }

    /// What limits most of its cycles, if one thing does.
    pub fn main_limit(&self) -> Option<&str> {
        self.limits.iter().find(|(_, cycles)| **cycles > self.cost / 2.0).map(|(limit, _)| limit.as_str())
    }

    /// Whether it jumps through a table as often as an interpreter does.
    pub fn dispatches(&self) -> bool {
        const LONGEST_HANDLER: f64 = 200.0;
        self.of(Work::Dispatch) * LONGEST_HANDLER > self.instructions
    }
}
