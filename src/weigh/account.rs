//! What both runs spent on one source loop, or on one function outside its loops.

use super::spending::{Spending, Work};
use crate::compare::Verdict;
use crate::compare::weight::{Cost, Version};
use crate::loops::Both;
use crate::profile::Position;
use crate::simulate::Events;

/// A round figure for current cores, with the wait for the branch's inputs.
const MISPREDICTION_CYCLES: f64 = 20.0;

pub struct Account {
    pub subject: Subject,
    pub sides: [Spending; 2],
    pub versions: [Vec<Version>; 2],
    /// For a loop, the account of the code around it on each side.
    pub enclosing: [Option<usize>; 2],
    /// The account that now holds its costs too. Its own `sides` stay as they were.
    pub joined: Option<usize>,
    /// The loops whose costs it holds.
    pub members: Vec<usize>,
    /// What each side spent on it before it took any over.
    pub own_cost: [f64; 2],
    /// Its work went to a member only because its prefetches went.
    pub keeps_name: bool,
}

pub enum Subject {
    /// Positions in the comparison's rows.
    Loop { rows: Vec<usize> },
    Function {
        object: String,
        name: String,
        /// Whether its object's loops are compared, and so have accounts of their own.
        is_compared: bool,
        position: Option<Position>,
    },
}

impl Account {
    pub fn new(subject: Subject) -> Account {
        let (sides, versions, enclosing, joined, members, own_cost, keeps_name) = Default::default();
        Account { subject, sides, versions, enclosing, joined, members, own_cost, keeps_name }
    }

    pub fn ran(&self, side: usize) -> bool {
        self.sides[side].instructions > 0.0 || self.sides[side].cost > 0.0
    }

    /// Without a simulation, the mispredictions that one side risks by branching where the other has conditional moves.
    pub fn mispredictions(&self, side: usize) -> f64 {
        let (own, other) = (&self.sides[side], &self.sides[1 - side]);
        let risked = (own.rarer_ways - other.rarer_ways)
            .min(other.of(Work::ConditionalMove) - own.of(Work::ConditionalMove));
        // Two builds never branch quite alike.
        if risked > own.rarer_ways / 2.0 { risked } else { 0.0 }
    }

    /// Whether one side leaves much of the work to `rep` instructions of unknown length, and the other does not.
    pub fn hides_work(&self, side: usize) -> bool {
        let (own, other) = (&self.sides[side], &self.sides[1 - side]);
        own.of(Work::Repeat) > 2.0 * other.of(Work::Repeat)
            && own.events.repeated_bytes == 0.0
            && own.cost < other.cost
    }

    pub fn cost(&self, is_simulated: bool) -> Cost {
        let [old, new] = &self.sides;
        let events = |of: fn(&Events) -> f64| {
            is_simulated.then(|| [old, new].map(|side| of(&side.events).round() as u64).into())
        };
        let cycles = Both { old: old.cost.round().abs(), new: new.cost.round().abs() };
        Cost {
            cycles,
            cycles_lost: cycles.new - cycles.old,
            cycles_at_risk: ((self.mispredictions(1) - self.mispredictions(0)) * MISPREDICTION_CYCLES)
                .round(),
            placement_cycles: Both { old: old.placement_cycles.round(), new: new.placement_cycles.round() },
            instructions: [old, new].map(|side| side.instructions.round() as u64).into(),
            mispredictions: events(|events| events.mispredictions),
            l1_misses: events(|events| events.misses[0]),
            cache_misses: events(|events| events.misses[2]),
        }
    }

    pub fn verdict(&self, threshold: f64) -> Verdict {
        if self.hides_work(0) || self.hides_work(1) {
            Verdict::Unknown
        } else {
            self.cost(false).verdict(threshold)
        }
    }
}
