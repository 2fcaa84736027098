//! The paths that a loop's trips took: exactly if they were counted, and else as far as edge counts tell.
//!
//! Edge counts do not say how two branches in a row went together, so a path has a range. It ran at
//! most as often as its rarest edge, and at least as often as the header less all that turned off
//! on the way (Ball, Mataga and Sagiv's definite flow). To price a loop, one consistent reading is
//! needed too: the widest path takes all the flow that it can, then the widest of what is left.

use rustc_hash::FxHashMap;

use super::{CountedFunction, file};
use crate::flow::{Forest, Step};

/// A loop's trips beyond this many paths are priced block by block.
pub const MOST_PATHS: usize = 64;

pub struct Path {
    /// From the header to the step that ends the trip.
    pub steps: Vec<Step>,
    pub at_least: u64,
    pub at_most: u64,
    /// Its trips in the consistent reading.
    pub trips: u64,
    /// The share of them that another trip followed.
    pub repeating: f64,
}

/// A loop's body without its cycles. The header is the first step, and edges only lead onward.
struct Body {
    steps: Vec<Step>,
    edges: Vec<Vec<Edge>>,
    /// For each step, how often it led back to the header.
    repeats: Vec<u64>,
}

struct Edge {
    /// `None` ends the trip.
    to: Option<usize>,
    count: u64,
    /// What no path has taken yet.
    left: u64,
}

/// The paths of one loop, hottest first.
pub fn hottest(function: &CountedFunction, forest: &Forest, index: usize) -> Vec<Path> {
    if let Some(paths) = &function.paths {
        return exact(paths, function, forest, index);
    }
    let mut body = Body::of(function, forest, index);
    std::iter::from_fn(|| body.take_widest()).take(MOST_PATHS).collect()
}

/// Each run of the header starts a trip, within one of the function's paths. An inner loop's back edge ends that.
fn exact(paths: &[file::Path], function: &CountedFunction, forest: &Forest, index: usize) -> Vec<Path> {
    let header = forest.loops[index].header;
    let mut trips = FxHashMap::<Vec<Step>, (u64, u64)>::default();
    for path in paths {
        for start in (0..path.blocks.len()).filter(|&at| path.blocks[at] == header) {
            let stays = |&&block: &&usize| block != header && forest.contains(index, block);
            let end = start + 1 + path.blocks[start + 1..].iter().take_while(stays).count();
            let repeats = match path.blocks.get(end) {
                Some(&next) => next == header,
                None => function.blocks[path.blocks[end - 1]]
                    .next
                    .iter()
                    .any(|edge| forest.contains(index, edge.0)),
            };
            let mut steps: Vec<_> =
                path.blocks[start..end].iter().map(|&block| step(forest, index, block)).collect();
            steps.dedup();
            let (all, repeating) = trips.entry(steps).or_default();
            *all = all.saturating_add(path.count);
            *repeating = repeating.saturating_add(if repeats { path.count } else { 0 });
        }
    }
    let path = |(steps, (trips, repeating))| Path {
        steps,
        at_least: trips,
        at_most: trips,
        trips,
        repeating: repeating as f64 / trips.max(1) as f64,
    };
    let mut paths: Vec<_> = trips.into_iter().map(path).collect();
    paths.sort_by_key(|path| std::cmp::Reverse(path.trips));
    paths
}

/// The block itself, or the inner loop of the loop `index` that holds it.
fn step(forest: &Forest, index: usize, block: usize) -> Step {
    forest.around(block).take_while(|&around| around != index).last().map_or(Step::Block(block), Step::Inner)
}

impl Body {
    fn of(function: &CountedFunction, forest: &Forest, index: usize) -> Body {
        let blocks = &forest.loops[index].blocks;
        let mut steps = Vec::new();
        let mut numbers = FxHashMap::default();
        let mut number_of_block = FxHashMap::default();
        for &block in blocks {
            let step = step(forest, index, block);
            let number = *numbers.entry(step).or_insert_with(|| {
                steps.push(step);
                steps.len() - 1
            });
            number_of_block.insert(block, number);
        }

        let mut body =
            Body { edges: steps.iter().map(|_| Vec::new()).collect(), repeats: vec![0; steps.len()], steps };
        for &block in blocks {
            let from = number_of_block[&block];
            let mut ending = function.blocks[block].count;
            for &(next, count) in &function.blocks[block].next {
                match number_of_block.get(&next) {
                    Some(0) => body.repeats[from] += count,
                    Some(&to) if to >= from => {
                        ending = ending.saturating_sub(count);
                        if to > from {
                            body.add(from, Some(to), count);
                        }
                    }
                    _ => {}
                }
            }
            body.add(from, None, ending);
        }
        body
    }

    fn add(&mut self, from: usize, to: Option<usize>, count: u64) {
        match self.edges[from].iter_mut().find(|edge| edge.to == to) {
            Some(edge) => (edge.count, edge.left) = (edge.count + count, edge.left + count),
            None => self.edges[from].push(Edge { to, count, left: count }),
        }
    }

    fn outflow(&self, step: usize) -> u64 {
        self.edges[step].iter().map(|edge| edge.count).sum()
    }

    /// For each step, the most flow that one path can carry from it, and that path's first edge.
    fn widest_onward(&self) -> Vec<(u64, usize)> {
        let mut widest = vec![(0, 0); self.steps.len()];
        for from in (0..self.steps.len()).rev() {
            let width = |edge: &Edge| edge.left.min(edge.to.map_or(u64::MAX, |to| widest[to].0));
            widest[from] = self.edges[from].iter().map(width).zip(0..).max().unwrap_or_default();
        }
        widest
    }

    fn take_widest(&mut self) -> Option<Path> {
        let widest = self.widest_onward();
        let trips = Some(widest[0].0).filter(|&trips| trips > 0)?;
        let mut path =
            Path { steps: Vec::new(), at_least: self.outflow(0), at_most: u64::MAX, trips, repeating: 0.0 };
        let mut next = Some(0);
        while let Some(step) = next {
            let outflow = self.outflow(step);
            let edge = &mut self.edges[step][widest[step].1];
            edge.left -= trips;
            path.steps.push(self.steps[step]);
            path.at_least = path.at_least.saturating_sub(outflow - edge.count);
            path.at_most = path.at_most.min(edge.count);
            path.repeating = self.repeats[step] as f64 / edge.count as f64;
            next = edge.to;
        }
        Some(path)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::profile::CountedBlock;

    /// Runs a loop of two `if`s in a row, and counts both its edges and its true paths.
    fn two_diamonds(random: &mut StdRng) -> (CountedFunction, FxHashMap<Vec<Step>, u64>) {
        let odds = [random.random_range(0.0..1.0), random.random_range(0.0..1.0)];
        let mut walk = vec![0];
        let mut paths = FxHashMap::default();
        for _ in 0..random.random_range(2..200) {
            let path = [
                1,
                2 + usize::from(random.random_bool(odds[0])),
                4,
                5 + usize::from(random.random_bool(odds[1])),
                7,
            ];
            *paths.entry(path.map(Step::Block).to_vec()).or_default() += 1;
            walk.extend(path);
        }
        walk.push(8);
        let mut blocks: Vec<CountedBlock> = (0..9).map(|_| CountedBlock::default()).collect();
        walk.iter().for_each(|&block| blocks[block].count += 1);
        walk.windows(2).for_each(|edge| blocks[edge[0]].next.push((edge[1], 1)));
        (CountedFunction { blocks, ..CountedFunction::default() }, paths)
    }

    #[test]
    fn a_path_s_true_count_is_within_its_range_and_all_trips_are_shared_out() {
        let mut random = StdRng::seed_from_u64(6);
        for _ in 0..200 {
            let (function, truth) = two_diamonds(&mut random);
            let paths = hottest(&function, &function.forest(), 0);
            for path in &paths {
                let count = truth.get(&path.steps).copied().unwrap_or(0);
                assert!((path.at_least..=path.at_most).contains(&count));
                assert!((path.at_least..=path.at_most).contains(&path.trips));
            }
            assert_eq!(paths.iter().map(|path| path.trips).sum::<u64>(), function.blocks[1].count);
        }
    }
}
