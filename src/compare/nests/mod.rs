//! Compares a nest as a whole, where the compilers gave it different shapes.
//!
//! Once loops are interchanged, fused, distributed or unrolled away, a machine loop's name no longer says
//! what work it does, and no pair of them makes a ratio. `regions` finds the loops that hold the same
//! statements on the two sides. `total` adds up the cycles and the work of each side's. The work must then
//! agree on how the two totals relate, or there is no verdict. One row takes the nest's figures, for each
//! innermost iteration, and is judged like any pair.

mod regions;
mod total;

use super::verdict::same_work;
use super::{Cause, LoopRef, Row, Verdict};
use crate::cause::{ShapeChange, Shift};
use crate::loops::{Build, Leeway, Loop, Status};
use regions::{Nesting, Region};
use total::Total;

/// How much weight must stand behind the relation of the two totals.
const LEAST_SUPPORT: u32 = 3;

/// What was done with a row.
#[derive(Clone, Default)]
pub enum Part {
    /// It stands for itself.
    #[default]
    Alone,
    /// It has the figures of its nest. The cause names the transformation.
    Lead(Option<Cause>),
    /// Its verdict is final: the lead speaks for it, or its nest could not be compared.
    Settled,
}

/// `is_open` tells the rows that still need judging. A row that loses its loop to the lead is left empty.
pub fn reshape<'a>(rows: &mut [Row<'a>], is_open: &[bool], builds: [&'a Build; 2]) -> Vec<Part> {
    let mut parts = vec![Part::Alone; rows.len()];
    if builds[0].method != builds[1].method {
        return parts;
    }
    let nestings = [0, 1].map(|side| Nesting::of(builds[side], rows, side));
    for region in regions::find(rows, is_open, &nestings) {
        let is_triangle =
            (0..2).any(|side| region.loops[side].iter().any(|&at| nestings[side].is_triangular(at)));
        let totals = [0, 1].map(|side| Total::of(&nestings[side], &region, side, is_triangle));
        let bodies = |side: usize| {
            region.loops[side].iter().map(move |&at| builds[side].loops[at].code().map(|code| code.hash))
        };
        // Only its trips changed, so nothing was reshaped.
        if !region.is_interchanged && bodies(0).eq(bodies(1)) {
            continue;
        }
        let lead = match totals {
            [Some(old), Some(new)] => {
                let scale = scale(&old, &new, keeps_innermost_loop(&region, &nestings));
                scale.map(|scale| lead(rows, &region, &nestings, [old, new], scale))
            }
            _ => None,
        };
        let transformation = transformation(&region, &nestings);
        let Some(lead) = lead else {
            for &at in region.rows.iter().filter(|_| region.is_interchanged) {
                (rows[at].has_ratio, rows[at].causes) =
                    (false, vec![ShapeChange::Interchanged { is_matched: false }.into()]);
                (rows[at].verdict, parts[at]) = (lone_or_unknown(&rows[at]), Part::Settled);
            }
            continue;
        };
        let (group, line) = (rows[lead].group, rows[lead].subject().line);
        for &at in region.rows.iter().filter(|&&at| at != lead) {
            let row = &mut rows[at];
            (row.verdict, row.has_ratio, row.is_covered) = (lone_or_unknown(row), false, true);
            (row.causes, parts[at]) = (vec![ShapeChange::InNest { line }.into()], Part::Settled);
        }
        // Its remainders come along, so that counts weigh the nest as one.
        for &at in &region.group_rows {
            rows[at].group = group;
        }
        parts[lead] = Part::Lead(transformation);
    }
    parts
}

fn lone_or_unknown(row: &Row) -> Verdict {
    match (&row.old, &row.new) {
        (Some(_), None) => Verdict::OnlyOld,
        (None, Some(_)) => Verdict::OnlyNew,
        _ => Verdict::Unknown,
    }
}

/// Whether each side has one innermost loop, from the same line, that surely does one iteration a trip.
fn keeps_innermost_loop(region: &Region, nestings: &[Nesting; 2]) -> bool {
    let line = |side: usize| {
        let [only] = leaves(region, nestings, side)[..] else { return None };
        let found = &nestings[side].build.loops[only];
        found.line.filter(|_| found.unroll == Some(1) && !found.unroll_is_guess && !found.line_is_guess)
    };
    line(0).is_some() && line(0) == line(1)
}

fn leaves(region: &Region, nestings: &[Nesting; 2], side: usize) -> Vec<usize> {
    region.loops[side].iter().copied().filter(|&at| nestings[side].children[at].is_empty()).collect()
}

/// How many times the old total's iterations the new total has.
fn scale(old: &Total, new: &Total, counts_alike: bool) -> Option<f64> {
    let mut witnesses =
        Vec::from_iter(counts_alike.then(|| (new.iterations / old.iterations, LEAST_SUPPORT)));
    witnesses.extend(same_work::by_work(old.work, new.work));
    witnesses.push((1.0, if old.is_counted && new.is_counted { LEAST_SUPPORT } else { 1 }));
    same_work::elect(&witnesses).filter(|&(_, support)| support >= LEAST_SUPPORT).map(|(scale, _)| scale)
}

/// Gives the nest's figures to the row of its busiest loop, and returns that row's position.
fn lead<'a>(
    rows: &mut [Row<'a>],
    region: &Region,
    nestings: &[Nesting<'a>; 2],
    totals: [Total; 2],
    scale: f64,
) -> usize {
    let [old_row, new_row] =
        [0, 1].map(|side| nestings[side].row_of(totals[side].busiest).filter(|at| region.rows.contains(at)));
    let candidates = || new_row.into_iter().chain(old_row).chain(region.rows.iter().copied());
    let lead = candidates().find(|&at| rows[at].pair().is_some()).unwrap_or_else(|| {
        let [old, new] = [0, 1].map(|side| {
            candidates()
                .find(|&at| [&rows[at].old, &rows[at].new][side].is_some())
                .expect("a region has both sides")
        });
        rows[new].old = rows[old].old.take();
        new
    });
    // The side that kept more of its loops counts the innermost iterations.
    let iterations = f64::max(totals[0].iterations, totals[1].iterations / scale);
    let row = &mut rows[lead];
    for (side, found) in [&mut row.old, &mut row.new].into_iter().enumerate() {
        let busiest = &nestings[side].build.loops[totals[side].busiest];
        found
            .iter_mut()
            .for_each(|found| take_figures(found, busiest, &totals[side], iterations * [1.0, scale][side]));
    }
    lead
}

/// A trip is one of the busiest loop, with its share of the rest of the nest.
fn take_figures(found: &mut LoopRef, busiest: &Loop, total: &Total, iterations: f64) {
    let unroll = (iterations / total.busiest_trips).round().max(1.0);
    let share = unroll / iterations;
    let found = found.to_mut();
    let lines = found.code().map(|code| (code.lines_on_path.clone(), code.lines_off_path.clone()));
    (found.traits, found.bounds) = (busiest.traits.clone(), busiest.bounds.clone());
    found.forget_placement();
    let ii = total.usual * share;
    (found.ii, found.eii, found.unroll) = (Some(ii), Some(ii / unroll), Some(unroll as u32));
    (found.status, found.why_unknown, found.ii_range) = (Status::Ok, None, None);
    found.left_out =
        total.leeways.iter().filter(|leeway| leeway.most.is_none()).map(Leeway::described).collect();
    if let Some(code) = &mut found.traits.code {
        (code.ii_anywhere, code.ways) = (ii, vec![total.way(share)]);
        (code.lines_on_path, code.lines_off_path) = lines.unwrap_or_default();
    }
}

fn transformation(region: &Region, nestings: &[Nesting; 2]) -> Option<Cause> {
    let members = |side: usize| region.loops[side].iter().copied();
    let leaves = [0, 1].map(|side| leaves(region, nestings, side));
    let depth = |side: usize, at: usize| {
        nestings[side].build.outwards(at).filter(|at| region.loops[side].contains(at)).count()
    };
    let depths = [0, 1].map(|side| members(side).map(|at| depth(side, at)).max().unwrap_or(0));
    let [old, new] = leaves.each_ref().map(Vec::len);
    let change = if region.is_interchanged {
        ShapeChange::Interchanged { is_matched: true }
    } else if depths[0] != depths[1] {
        let deeper = usize::from(depths[1] > depths[0]);
        let is_new = deeper == 0;
        let [deep, flat] =
            [deeper, 1 - deeper].map(|side| nestings[side].build.loops[*leaves[side].first()?].code());
        let (deep, flat) = (deep?, flat?);
        // A trip of the flat loop then does all the work of an entry into the other.
        let holds_inner = |&trips: &u32| {
            same_work::by_work(deep.work, flat.work).all(|(ratio, _)| ratio >= 0.25 * f64::from(trips))
        };
        match deep.trips.filter(holds_inner) {
            _ if leaves[1 - deeper].len() > leaves[deeper].len() => {
                ShapeChange::Flattened { is_new, trips: None }
            }
            trips @ Some(_) => ShapeChange::Flattened { is_new, trips },
            None => ShapeChange::Depth(Shift::between(depths.map(|depth| depth as f64))?),
        }
    } else {
        ShapeChange::Split(Shift::of(old as f64, new as f64)?)
    };
    Some(change.into())
}

/// Says so where the loop around a pair was unrolled or vectorized into it on one side only.
pub fn jamming(row: &Row) -> Option<Cause> {
    let sides = [row.old.as_ref()?, row.new.as_ref()?];
    let [old, new] = sides.map(|side| side.parent.map(|parent| &side.build.loops[parent]));
    let outer = [old?, new?];
    let trips = |found: &Loop| found.code()?.trips;
    let ratio = match trips(outer[0]).zip(trips(outer[1])) {
        Some((old, new)) => f64::from(old) / f64::from(new),
        None => {
            f64::from(outer[1].unroll.filter(|_| !outer[1].unroll_is_guess)?)
                / f64::from(outer[0].unroll.filter(|_| !outer[0].unroll_is_guess)?)
        }
    };
    let jammed = usize::from(ratio > 1.0);
    let factor = ratio.max(1.0 / ratio).round();
    let is_inside = sides[jammed].unroll.is_some_and(|unroll| f64::from(unroll) >= factor)
        && outer[jammed].code()?.inner_trips.len() <= 1;
    let [narrow, wide] = [sides[1 - jammed].code()?, sides[jammed].code()?];
    // After an interchange, the loops around are not the same loop.
    let has_same_walk = (narrow.far_lines == 0) == (wide.far_lines == 0);
    let is_vector = narrow.vector_bytes != wide.vector_bytes;
    if is_vector && narrow.vector_bytes != 0 {
        return None;
    }
    let cause = ShapeChange::Jammed { is_new: jammed == 1, factor, is_vector }.into();
    (factor >= 2.0 && is_inside && has_same_walk).then_some(cause)
}
