//! The cycles and the work of one side of a region, from entry to exit.

use super::regions::{Nesting, Region};
use crate::compare::verdict::BRANCH_CYCLES;
use crate::loops::{Leeway, LeewayKind, Way, Work};

/// The iterations that a loop is taken to run if its trips vary. The work then sets the scale, so this only
/// weighs the innermost loops against the code around them.
const ORDINARY_ITERATIONS: f64 = 1024.0;

#[derive(Default)]
pub struct Total {
    /// Along the representative ways, the cheapest and the dearest.
    pub usual: f64,
    cheapest: f64,
    dearest: f64,
    pub leeways: Vec<Leeway>,
    pub work: Work,
    /// All its trips are constant.
    pub is_counted: bool,
    /// The innermost loop that takes the most cycles, with its trips and iterations in all.
    pub busiest: usize,
    pub busiest_trips: f64,
    pub iterations: f64,
    busiest_cycles: f64,
    leftover_iterations: f64,
    is_triangle: bool,
}

impl Total {
    /// `None` if one of its loops has no figure. `is_triangle` says that either side shows the nest to be one.
    pub fn of(nesting: &Nesting, region: &Region, side: usize, is_triangle: bool) -> Option<Total> {
        let members = &region.loops[side];
        let mut total = Total { is_counted: true, is_triangle, ..Total::default() };
        for &top in members
            .iter()
            .filter(|&&at| !nesting.build.outwards(at).skip(1).any(|outer| members.contains(&outer)))
        {
            total.add(nesting, members, top, 1.0, false)?;
        }
        Some(total).filter(|total| total.busiest_trips > 0.0 && total.usual.is_normal())
    }

    /// `is_included` says that the figures of the loop around it have its cycles and work.
    fn add(
        &mut self,
        nesting: &Nesting,
        members: &[usize],
        index: usize,
        entries: f64,
        is_included: bool,
    ) -> Option<()> {
        let found = &nesting.build.loops[index];
        let code = found.code().filter(|code| found.ii.is_some() && !code.ways.is_empty())?;
        let unroll = f64::from(found.unroll.unwrap_or(1));
        let outer = found
            .parent
            .map(|parent| &nesting.build.loops[parent])
            .filter(|_| self.is_triangle && code.trips.is_none());
        let side = outer
            .and_then(|outer| Some(f64::from(outer.code()?.trips?) * f64::from(outer.unroll.unwrap_or(1))));
        let trips = entries
            * match side {
                Some(side) => self.add_rows_of_triangle(nesting, index, entries, side)?,
                None => code.trips.map_or(ORDINARY_ITERATIONS / unroll, f64::from),
            };
        self.is_counted &= code.trips.is_some() || side.is_some();
        if !is_included {
            self.usual += trips * code.ii_anywhere;
            self.cheapest += trips * code.ways.iter().map(|way| way.cycles.0).fold(f64::INFINITY, f64::min);
            self.dearest += trips * code.ways.iter().map(|way| way.cycles.1).fold(0.0, f64::max);
            // Against a guess at the inner trips, the work of the loops around them says nothing.
            let is_guessed = nesting.children[index]
                .iter()
                .any(|&child| nesting.build.loops[child].code().is_none_or(|code| code.trips.is_none()));
            self.work.add(code.work, if is_guessed && !self.is_triangle { 0.0 } else { trips });
            for leeway in code.ways[0].leeways.iter().filter(|leeway| leeway.kind != LeewayKind::InnerLoop) {
                Leeway { times: leeway.times * trips, ..leeway.clone() }.add_to(&mut self.leeways);
            }
        }
        for &child in &nesting.children[index] {
            let inner_trips = nesting.build.loops[child].code().and_then(|code| code.trips);
            let is_included = inner_trips.is_some_and(|trips| code.inner_trips.contains(&trips));
            // An inner loop that pairs one for one has a row of its own.
            let holds_member =
                members.iter().any(|&member| nesting.build.outwards(member).any(|at| at == child));
            if is_included || holds_member || nesting.partners[child].is_none() {
                self.add(nesting, members, child, trips, is_included)?;
            }
        }
        if nesting.children[index].is_empty() && trips * code.ii_anywhere > self.busiest_cycles {
            (self.busiest, self.busiest_cycles) = (index, trips * code.ii_anywhere);
            (self.busiest_trips, self.iterations) =
                (trips + self.leftover_iterations / unroll, trips * unroll + self.leftover_iterations);
        }
        Some(())
    }

    /// The rows of a triangle have every length up to its side. Adds what they leave to remainders, and returns
    /// the main loop's mean trips.
    fn add_rows_of_triangle(
        &mut self,
        nesting: &Nesting,
        index: usize,
        entries: f64,
        side: f64,
    ) -> Option<f64> {
        let found = &nesting.build.loops[index];
        let loops = nesting.remainders[found.parent?].iter().map(|&at| &nesting.build.loops[at]);
        let mut remainders: Vec<_> = loops.filter(|each| each.line == found.line).collect();
        remainders.sort_by_key(|each| std::cmp::Reverse(each.unroll));
        // The mean of what is left of the lengths below `side`, once whole trips are taken from them.
        let left_by = |unroll: f64| {
            let (whole, rest) = ((side / unroll).floor(), side % unroll);
            (whole * unroll * (unroll - 1.0) + rest * (rest - 1.0)) / 2.0 / side
        };
        let unroll = f64::from(found.unroll?);
        let mut left = left_by(unroll);
        // Each row's loops end at another trip than the last row's did.
        let times = entries * (1 + remainders.len()) as f64;
        let exits = Leeway {
            kind: LeewayKind::LoopExit,
            name: String::new(),
            times,
            least: 0.0,
            most: Some(BRANCH_CYCLES),
        };
        exits.add_to(&mut self.leeways);
        for remainder in remainders {
            let (code, narrower) = (remainder.code()?, f64::from(remainder.unroll?));
            let trips = entries * (left - left_by(narrower)).max(0.0) / narrower;
            let cycles = trips * code.ii_anywhere;
            (self.usual, self.cheapest, self.dearest) =
                (self.usual + cycles, self.cheapest + cycles, self.dearest + cycles);
            self.work.add(code.work, trips);
            self.leftover_iterations += trips * narrower;
            left = left.min(left_by(narrower));
        }
        Some(((side - 1.0) / 2.0 - left_by(unroll)).max(1e-3) / unroll)
    }

    /// That share of it, as the only way round a loop.
    pub fn way(&self, share: f64) -> Way {
        let leeways =
            self.leeways.iter().map(|each| Leeway { times: each.times * share, ..each.clone() }).collect();
        Way { cycles: (self.cheapest * share, self.dearest * share), leeways, ..Way::default() }
    }
}
