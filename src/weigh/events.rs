//! Causes that only a simulation shows.

use super::account::Account;
use super::spending::{Culprit, Spending, Work};
use crate::compare::Cause;
use crate::loops::wording::grouped;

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
        (of_dear.of_mispredictions - of_cheap.of_mispredictions, "misprediction", contrast.misprediction()),
        (of_dear.of_misses - of_cheap.of_misses, "cache_misses", contrast.misses()),
        (
            of_dear.of_failed_forwards - of_cheap.of_failed_forwards,
            "store_forwarding",
            contrast.failed_forward(),
        ),
    ];
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let notable = found.into_iter().filter(|(cycles, ..)| *cycles > NOTABLE * (dear.cost - cheap.cost));
    notable.filter_map(|(_, kind, text)| Some(Cause::new(kind, text?))).chain(contrast.repeats()).collect()
}

fn often(count: f64, culprit: &Culprit) -> String {
    match 100.0 * count / culprit.executions {
        99.5.. => "every time".into(),
        percent @ 10.0.. => format!("{percent:.0}% of the time"),
        percent => format!("{percent:.1}% of the time"),
    }
}

impl Contrast<'_> {
    fn either<'t>(&self, if_new_is_dear: &'t str, otherwise: &'t str) -> &'t str {
        if self.new_is_dear { if_new_is_dear } else { otherwise }
    }

    /// The old figure and the new.
    fn in_order<T>(&self, dear: T, cheap: T) -> [T; 2] {
        if self.new_is_dear { [cheap, dear] } else { [dear, cheap] }
    }

    fn totals(&self, what: &str, of: impl Fn(&Spending) -> f64) -> String {
        let [old, new] = self.in_order(self.dear, self.cheap).map(|side| grouped(of(side).round() as u64));
        format!("{old} → {new} {what} in all")
    }

    fn misprediction(&self) -> Option<String> {
        let (branch, Contrast { dear, cheap, .. }) = (self.dear.worst_branch.as_ref()?, self);
        // The same mispredictions cost more where less overlaps with them, which is a change of another kind.
        if dear.events.mispredictions < 1.1 * cheap.events.mispredictions {
            return None;
        }
        let added = dear.events.mispredictions - cheap.events.mispredictions;
        let [old_sites, new_sites] = self.in_order(dear.dispatch_sites, cheap.dispatch_sites);
        let why = if branch.what == "indirect jump" && cheap.dispatch_sites >= 2.0 * dear.dispatch_sites {
            format!("{old_sites} indirect jump{} became {new_sites}", if old_sites == 1.0 { "" } else { "s" })
        } else if cheap.of(Work::ConditionalMove) - dear.of(Work::ConditionalMove) > added {
            self.either("it was a cmov", "it is a cmov now").into()
        } else if cheap.of(Work::Vector) > cheap.of(Work::Branch) && dear.of(Work::Vector) < added {
            self.either("it was vectorized, without a branch", "it is vectorized now, without a branch")
                .into()
        } else {
            self.totals("mispredictions", |side| side.events.mispredictions)
        };
        let verb = self.either("now mispredicts", "used to mispredict");
        Some(format!("{} {verb} {}; {why}", branch.name(), often(branch.events.mispredictions, branch)))
    }

    fn misses(&self) -> Option<String> {
        let Contrast { dear, cheap, .. } = self;
        let grew = |level: usize| dear.events.misses[level] > 1.2 * cheap.events.misses[level];
        let fetched = |side: &Spending| side.events.misses[0] + side.events.prefetched_lines;
        let access = dear
            .worst_access
            .as_ref()
            .filter(|_| (0..3).any(grew) || fetched(dear) > 1.2 * fetched(cheap))?;
        let misses = access.events.misses;
        let level = (0..3).rfind(|&level| misses[level] > misses[0] / 2.0 && grew(level)).unwrap_or(0);
        let cache = ["L1", "L2", "the last cache"][level];
        let strides = cheap
            .worst_access
            .as_ref()
            .map(|other| self.in_order(access, other).map(|each| each.events.stride));
        let why = match strides {
            _ if cheap.of(Work::Prefetch) > 2.0 * dear.of(Work::Prefetch) => {
                self.either("the prefetches are gone", "it is prefetched now").into()
            }
            Some([old, new]) if old != 0 && new != 0 && old != new => {
                let [old, new] = [old, new].map(|stride| grouped(stride.unsigned_abs().into()));
                format!("the stride went from {old} to {new} bytes")
            }
            _ => self.totals("lines fetched", fetched),
        };
        let (verb, count) = match misses[0] < access.events.prefetched_lines / 10.0 {
            true => (self.either("now needs a new line", "used to need a new line").into(), access.size),
            false => (format!("{} {cache}", self.either("now misses", "used to miss")), misses[level]),
        };
        Some(format!("{} {verb} {}: {why}", access.name(), often(count, access)))
    }

    fn failed_forward(&self) -> Option<String> {
        let load = self.dear.worst_forward.as_ref()?;
        let verb = self.either("now waits", "used to wait");
        let often = often(load.events.failed_forwards, load);
        Some(format!("{} {verb} {often} for a store that holds only a part of its bytes", load.name()))
    }

    fn repeats(&self) -> Option<Cause> {
        /// No core starts one in less.
        const LEAST_CYCLES: f64 = 20.0;
        let (count, bytes) = (self.dear.of(Work::Repeat), self.dear.events.repeated_bytes);
        let least = (count - self.cheap.of(Work::Repeat)) * LEAST_CYCLES;
        let verb = self.either("now uses", "used to use");
        let text = format!(
            "it {verb} a `rep` instruction, which is slow to start, {} times for {:.0} bytes each",
            grouped(count.round() as u64),
            bytes / count
        );
        (bytes > 0.0 && least > NOTABLE * (self.dear.cost - self.cheap.cost)).then(|| Cause::new("rep", text))
    }
}
