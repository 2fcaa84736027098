//! The statistics of some instructions, summed.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::statistics::{BREAKDOWNS, Bin, Executed, RATIOS, Ratio, SIMULATED, STATISTICS};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// In the order of `STATISTICS`.
    pub counts: [u64; STATISTICS.len()],
    /// In the order of `SIMULATED`, if the run was.
    pub simulated: Option<[u64; SIMULATED.len()]>,
    /// Estimated or simulated.
    pub cycles: f64,
    /// By position in `BREAKDOWNS`.
    bins: FxHashMap<(u8, Bin), u64>,
}

impl Tally {
    pub fn add(&mut self, instruction: &Executed, cycles: f64) {
        for (sum, statistic) in self.counts.iter_mut().zip(STATISTICS) {
            *sum = sum.saturating_add((statistic.of)(instruction));
        }
        if instruction.events.is_some() {
            self.add_simulated(std::array::from_fn(|at| (SIMULATED[at].of)(instruction)));
        }
        for (position, breakdown) in (0..).zip(BREAKDOWNS) {
            if let Some((bin, amount)) = (breakdown.of)(instruction) {
                self.add_to_bin((position, bin), amount);
            }
        }
        self.cycles += cycles;
    }

    pub fn merge(&mut self, other: &Tally) {
        for (sum, count) in self.counts.iter_mut().zip(other.counts) {
            *sum = sum.saturating_add(count);
        }
        other.simulated.into_iter().for_each(|counts| self.add_simulated(counts));
        other.bins.iter().for_each(|(&bin, &amount)| self.add_to_bin(bin, amount));
        self.cycles += other.cycles;
    }

    fn add_simulated(&mut self, counts: [u64; SIMULATED.len()]) {
        for (sum, count) in self.simulated.get_or_insert_default().iter_mut().zip(counts) {
            *sum = sum.saturating_add(count);
        }
    }

    /// The name of each of `SIMULATED`, and its value if the run was.
    pub fn simulated(&self) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        SIMULATED
            .iter()
            .enumerate()
            .map(|(at, statistic)| (statistic.name, self.simulated.map(|counts| counts[at])))
    }

    fn add_to_bin(&mut self, bin: (u8, Bin), amount: u64) {
        let sum = self.bins.entry(bin).or_default();
        *sum = sum.saturating_add(amount);
    }

    /// A statistic, by name. One that was not recorded is 0.
    pub fn get(&self, name: &str) -> u64 {
        match STATISTICS.iter().position(|statistic| statistic.name == name) {
            Some(position) => self.counts[position],
            None => {
                self.simulated().find(|each| each.0 == name).expect("the statistic exists").1.unwrap_or(0)
            }
        }
    }

    pub fn instructions(&self) -> u64 {
        self.get("instructions")
    }

    pub fn ratio(&self, ratio: &Ratio) -> Option<f64> {
        let divisor: f64 = ratio.over.iter().map(|name| self.get(name) as f64).sum();
        (divisor > 0.0).then(|| self.get(ratio.of) as f64 / divisor)
    }

    /// Each breakdown's name and bins. Sizes come in their own order, names with the largest first.
    pub fn breakdowns(&self) -> impl Iterator<Item = (&'static str, Vec<(Bin, u64)>)> {
        (0..).zip(BREAKDOWNS).map(|(position, breakdown)| {
            let own = self.bins.iter().filter(|((owner, _), _)| *owner == position);
            let mut bins: Vec<_> = own.map(|(&(_, bin), &amount)| (bin, amount)).collect();
            bins.sort_unstable_by_key(|&(bin, amount)| {
                (matches!(bin, Bin::Name(_)).then_some(Reverse(amount)), bin)
            });
            (breakdown.name, bins)
        })
    }
}

impl<'a> std::iter::Sum<&'a Tally> for Tally {
    fn sum<I: Iterator<Item = &'a Tally>>(tallies: I) -> Tally {
        let mut total = Tally::default();
        tallies.for_each(|tally| total.merge(tally));
        total
    }
}

impl Serialize for Tally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Bins(Vec<(Bin, u64)>);
        impl Serialize for Bins {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().copied())
            }
        }
        let mut map = serializer.serialize_map(None)?;
        for (statistic, count) in STATISTICS.iter().zip(&self.counts) {
            map.serialize_entry(statistic.name, count)?;
        }
        for (name, count) in self.simulated() {
            map.serialize_entry(name, &count)?;
        }
        for ratio in RATIOS {
            map.serialize_entry(ratio.name, &self.ratio(ratio))?;
        }
        map.serialize_entry("estimated_cycles", &self.cycles.round())?;
        for (name, bins) in self.breakdowns() {
            map.serialize_entry(name, &Bins(bins))?;
        }
        map.end()
    }
}

impl std::fmt::Display for Bin {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Bin::Name(name) => out.write_str(name),
            Bin::Size(size) => write!(out, "{size}"),
        }
    }
}
