//! The least and the greatest ratio that some input could give a pair of loops.
//!
//! A loop's cost is that of the way which the data take round it, plus leeways: the time of a callee that
//! is not known, of an inner loop, of a misprediction. Both builds see the same data. So each way is set
//! against the same way of the other build, a leeway that both have takes the same time in both, and one
//! that only one side has may take any time within its bounds.

use std::collections::BTreeMap;

use crate::compare::causes::PerIteration;
use crate::loops::{Leeway, LeewayKind, Way};

/// Stands for a time without bound.
const ENDLESS: f64 = 1e9;

/// The longest that an inner loop whose trips vary is taken to run, in judging the code around it.
const ORDINARY_INNER_CYCLES: f64 = 256.0;

/// One way through the source, on both sides.
pub struct Case<'a> {
    pub lines: [&'a [i32]; 2],
    /// It is the representative way of both.
    pub is_usual: bool,
    /// By the figures alone.
    pub ratio: f64,
    /// With the leeways. The ends may be 0 and infinite.
    pub range: (f64, f64),
    /// The leeways that only the old side has, and those that only the new has.
    pub lone: [Vec<Leeway>; 2],
    pub shared: Vec<Leeway>,
}

/// Ways that stand against those of the other side together. Its ends are the one through the least source
/// and the one through the most; or, through the same lines, the cheapest and the dearest.
struct Route<'a> {
    lines: &'a [i32],
    ends: [&'a Way; 2],
    is_usual: bool,
}

/// `hazards` are leeways of each side, for an iteration, that hold on every way.
pub fn cases<'a>(sides: [PerIteration<'a>; 2], hazards: &[Vec<Leeway>; 2]) -> Vec<Case<'a>> {
    // A trip of an unrolled loop mixes the ways of several iterations.
    let by_lines = sides.iter().all(|side| side.unroll == 1.0 || side.code.paths == 1);
    // Scalar code that branches round a rare case is judged by the usual one, if the other side has no such way.
    let is_scalar = sides.iter().all(|side| side.code.vector_bytes == 0);
    let routes =
        [0, 1].map(|side| routes(sides[side], by_lines, is_scalar && sides[1 - side].code.paths == 1));
    let mut pairs = Vec::new();
    // A version for one outcome of a test has no counterpart for the other outcome.
    for side in (0..2).filter(|&side| !sides[1 - side].code.is_unswitched || sides[side].code.is_unswitched) {
        for (at, route) in routes[side].iter().enumerate() {
            let fit = |&other: &usize| {
                (
                    likeness(route.lines, routes[1 - side][other].lines),
                    routes[1 - side][other].is_usual == route.is_usual,
                )
            };
            let best = (0..routes[1 - side].len())
                .max_by(|a, b| fit(a).partial_cmp(&fit(b)).expect("shares are numbers"));
            pairs.extend(best.map(|other| if side == 0 { [at, other] } else { [other, at] }));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    let of_pair = |pair: [usize; 2]| {
        let routes = [0, 1].map(|side| &routes[side][pair[side]]);
        [0, 1].map(|end| case(sides, routes, end, hazards))
    };
    pairs.into_iter().flat_map(of_pair).collect()
}

fn routes(side: PerIteration<'_>, by_lines: bool, skips_rare: bool) -> Vec<Route<'_>> {
    let mut routes: BTreeMap<&[i32], Route> = BTreeMap::new();
    let skips_rare = skips_rare && side.code.ways.first().is_some_and(|usual| !usual.is_rare);
    for (at, way) in side.code.ways.iter().enumerate().filter(|(_, way)| !(skips_rare && way.is_rare)) {
        let lines = if side.code.ways.len() == 1 { &side.code.lines_on_path } else { &way.lines };
        let lines = if by_lines { &lines[..] } else { &[] };
        let route = routes.entry(lines).or_insert(Route { lines, ends: [way; 2], is_usual: at == 0 });
        if (way.lines.len(), way.cycles.0) < (route.ends[0].lines.len(), route.ends[0].cycles.0) {
            route.ends[0] = way;
        }
        if (way.lines.len(), way.cycles.1) > (route.ends[1].lines.len(), route.ends[1].cycles.1) {
            route.ends[1] = way;
        }
    }
    routes.into_values().collect()
}

/// The share of their lines that two ways have in common. Both lists are sorted.
pub fn likeness(a: &[i32], b: &[i32]) -> f64 {
    let shared = a.iter().filter(|line| b.binary_search(line).is_ok()).count();
    (shared + 1) as f64 / (a.len() + b.len() - shared + 1) as f64
}

/// `end` is 0 for the cheapest ways of the two routes, and 1 for the dearest.
fn case<'a>(
    sides: [PerIteration; 2],
    routes: [&Route<'a>; 2],
    end: usize,
    hazards: &[Vec<Leeway>; 2],
) -> Case<'a> {
    let ways = routes.map(|route| route.ends[end]);
    let mut cycles = [0, 1].map(|side| [ways[side].cycles.0, ways[side].cycles.1][end] / sides[side].unroll);
    let ratio = cycles[1] / cycles[0];
    let mut lone = [0, 1].map(|side| {
        // An inner loop's trips grow with the iterations of the loop around it.
        let iterations =
            |leeway: &Leeway| if leeway.kind == LeewayKind::InnerLoop { 1.0 } else { sides[side].unroll };
        let own = ways[side]
            .leeways
            .iter()
            .map(|each| Leeway { times: each.times / iterations(each), ..each.clone() });
        own.chain(hazards[side].iter().cloned()).collect::<Vec<_>>()
    });

    // What each leeway can add to the two sides, beyond its least.
    let mut swings: Vec<[f64; 2]> = Vec::new();
    let room = |leeway: &Leeway| leeway.most.map_or(ENDLESS, |most| most - leeway.least);
    let mut shared = Vec::new();
    let [old, new] = &mut lone;
    for old in old.iter_mut() {
        let Some(new) = new.iter_mut().find(|new| (new.kind, &new.name) == (old.kind, &old.name)) else {
            continue;
        };
        let times = old.times.min(new.times);
        cycles = cycles.map(|cycles| cycles + times * old.least.min(new.least));
        // Unless the code around an inner loop grew to widen it, a long run does not excuse that.
        let is_ordinary =
            old.kind == LeewayKind::InnerLoop && sides[0].code.inner_unroll == sides[1].code.inner_unroll;
        let ordinary = (ORDINARY_INNER_CYCLES - old.least.min(new.least)).max(0.0);
        swings.push([room(old), room(new)].map(|room| times * if is_ordinary { ordinary } else { room }));
        shared.push(Leeway { times, ..new.clone() });
        (old.times, new.times) = (old.times - times, new.times - times);
    }
    for (side, leeways) in lone.iter_mut().enumerate() {
        leeways.retain(|leeway| leeway.times > 1e-9);
        for leeway in leeways.iter() {
            // The other side may hold an inner loop's work unrolled, or on another way.
            cycles[side] +=
                if leeway.kind == LeewayKind::InnerLoop { 0.0 } else { leeway.times * leeway.least };
            swings.push([0, 1].map(|at| if at == side { leeway.times * room(leeway) } else { 0.0 }));
        }
    }
    let swapped: Vec<[f64; 2]> = swings.iter().map(|&[old, new]| [new, old]).collect();
    let range = (1.0 / greatest_ratio([cycles[1], cycles[0]], &swapped), greatest_ratio(cycles, &swings));
    let is_usual = end == 1 && routes.iter().all(|route| route.is_usual);
    Case { lines: routes.map(|route| route.lines), is_usual, ratio, range, lone, shared }
}

/// The greatest second sum over first, if any of `swings` may be added to `cycles`. It takes those that are
/// steeper than the ratio so far, steepest first.
fn greatest_ratio(mut cycles: [f64; 2], swings: &[[f64; 2]]) -> f64 {
    let mut swings: Vec<_> = swings.iter().filter(|swing| swing[1] > 0.0).collect();
    swings.sort_by(|a, b| (b[1] / b[0]).total_cmp(&(a[1] / a[0])));
    for swing in swings {
        if swing[1] * cycles[0] > cycles[1] * swing[0] {
            cycles = [cycles[0] + swing[0], cycles[1] + swing[1]];
        }
    }
    Some(cycles[1] / cycles[0]).filter(|&ratio| ratio < ENDLESS.sqrt()).unwrap_or(f64::INFINITY)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::greatest_ratio;

    #[test]
    fn the_greatest_ratio_is_that_of_the_best_of_all_choices() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let mut draw = |least| [0; 2].map(|_| f64::from(random.random_range(least..9)));
            let (cycles, swings) = (draw(1), [0; 4].map(|_| draw(0)));
            let ratio = |choice: usize| {
                let chosen = (0..4).filter(|at| choice >> at & 1 == 1).map(|at| swings[at]);
                let [old, new] = chosen.fold(cycles, |sum, swing| [sum[0] + swing[0], sum[1] + swing[1]]);
                new / old
            };
            let best = (0..16).map(ratio).fold(0.0, f64::max);
            assert!((greatest_ratio(cycles, &swings) - best).abs() < 1e-9, "{cycles:?} {swings:?}");
        }
    }
}
