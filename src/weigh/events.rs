//! Causes that only a simulation shows.

use super::account::Account;
use super::spending::{Culprit, Spending, Work};
use crate::cause::{Cause, Event, Operation, RunChange, Shift, WhyMispredicted, WhyMissed};

/// An event explains a change if it brings this share of it.
const NOTABLE: f64 = 0.25;

/// The change, seen from the side that costs more.
struct Contrast<'a> {
    dear: &'a Spending,
    cheap: &'a Spending,
    new_is_dear: bool,
}

/// The one that explains most comes first.
pub fn causes(account: &Account) -> Vec<Cause> {
    let [old, new] = &account.sides;
    let new_is_dear = new.cost >= old.cost;
    let (dear, cheap) = if new_is_dear { (new, old) } else { (old, new) };
    let (contrast, of_dear, of_cheap) =
        (Contrast { dear, cheap, new_is_dear }, &dear.simulated, &cheap.simulated);
    let mut found = [
        (of_dear.of_mispredictions - of_cheap.of_mispredictions, contrast.misprediction()),
        (of_dear.of_misses - of_cheap.of_misses, contrast.misses()),
        (of_dear.of_failed_forwards - of_cheap.of_failed_forwards, contrast.failed_forward()),
    ];
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let notable = found.into_iter().filter(|(cycles, ..)| *cycles > NOTABLE * (dear.cost - cheap.cost));
    notable.filter_map(|(_, cause)| cause).chain(contrast.repeats()).map(Cause::Run).collect()
}

impl Contrast<'_> {
    /// What happens to a culprit `count` times.
    fn event(&self, culprit: &Culprit, count: f64) -> Event {
        Event {
            is_new: self.new_is_dear,
            culprit: culprit.what,
            line: culprit.position.as_ref().map(|(file, line)| (file.to_string(), *line)),
            address: culprit.address,
            share: count / culprit.executions,
        }
    }

    /// The old figure and the new.
    fn in_order<T>(&self, dear: T, cheap: T) -> [T; 2] {
        if self.new_is_dear { [cheap, dear] } else { [dear, cheap] }
    }

    fn totals(&self, of: impl Fn(&Spending) -> f64) -> Option<Shift> {
        Shift::between(self.in_order(self.dear, self.cheap).map(|side| of(side).round()))
    }

    fn misprediction(&self) -> Option<RunChange> {
        let (branch, Contrast { dear, cheap, .. }) = (self.dear.worst_branch.as_ref()?, self);
        // The same mispredictions cost more where less overlaps with them, which is a change of another kind.
        if dear.events.mispredictions < 1.1 * cheap.events.mispredictions {
            return None;
        }
        let added = dear.events.mispredictions - cheap.events.mispredictions;
        let why =
            if branch.what == Operation::IndirectJump && cheap.dispatch_sites >= 2.0 * dear.dispatch_sites {
                WhyMispredicted::FewerJumps(self.totals(|side| side.dispatch_sites)?)
            } else if cheap.of(Work::ConditionalMove) - dear.of(Work::ConditionalMove) > added {
                WhyMispredicted::ConditionalMove
            } else if cheap.of(Work::Vector) > cheap.of(Work::Branch) && dear.of(Work::Vector) < added {
                WhyMispredicted::Vectorized
            } else {
                WhyMispredicted::InAll(self.totals(|side| side.events.mispredictions)?)
            };
        Some(RunChange::Mispredicts { event: self.event(branch, branch.events.mispredictions), why })
    }

    fn misses(&self) -> Option<RunChange> {
        let Contrast { dear, cheap, .. } = self;
        let grew = |level: usize| dear.events.misses[level] > 1.2 * cheap.events.misses[level];
        let fetched = |side: &Spending| side.events.misses[0] + side.events.prefetched_lines;
        let access = dear
            .worst_access
            .as_ref()
            .filter(|_| (0..3).any(grew) || fetched(dear) > 1.2 * fetched(cheap))?;
        let misses = access.events.misses;
        let level = (0..3).rfind(|&level| misses[level] > misses[0] / 2.0 && grew(level)).unwrap_or(0);
        let strides = cheap
            .worst_access
            .as_ref()
            .map(|other| self.in_order(access, other).map(|each| each.events.stride.unsigned_abs()));
        let why = match strides.filter(|strides| !strides.contains(&0)).and_then(Shift::between) {
            _ if cheap.of(Work::Prefetch) > 2.0 * dear.of(Work::Prefetch) => WhyMissed::Prefetches,
            Some(bytes) => WhyMissed::Stride(bytes),
            None => WhyMissed::LinesInAll(self.totals(fetched)),
        };
        let level = (misses[0] >= access.events.prefetched_lines / 10.0).then_some(level);
        Some(RunChange::Misses {
            event: self.event(access, level.map_or(access.size, |level| misses[level])),
            level,
            why,
        })
    }

    fn failed_forward(&self) -> Option<RunChange> {
        let load = self.dear.worst_forward.as_ref()?;
        Some(RunChange::FailedForward(self.event(load, load.events.failed_forwards)))
    }

    fn repeats(&self) -> Option<RunChange> {
        /// No core starts one in less.
        const LEAST_CYCLES: f64 = 20.0;
        let (count, bytes) = (self.dear.of(Work::Repeat), self.dear.events.repeated_bytes);
        let least = (count - self.cheap.of(Work::Repeat)) * LEAST_CYCLES;
        let cause = RunChange::Repeats { is_new: self.new_is_dear, times: count, bytes: bytes / count };
        (bytes > 0.0 && least > NOTABLE * (self.dear.cost - self.cheap.cost)).then_some(cause)
    }
}
