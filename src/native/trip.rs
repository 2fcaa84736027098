//! Prices the ways round each loop, and picks the one that stands for it.
//!
//! The representative is the path through the most of the user's source, so that two builds of one source
//! pick the same path whatever their block order; among those, the dearest.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::Analysis;
use super::callees;
use super::memory::{self, Traffic};
use super::reader::DEEPEST_CALL;
use super::sites::SiteId;
use super::sketch::Call;
use crate::cpu::{self, Cost, Model};
use crate::flow::{Evaluator, Motion, Paths, Piece, Step};
use crate::isa::{Flow, Instruction, Target};
use crate::loops::{Bound, BoundKind, Leeway, LeewayKind};

/// How many times its source counts for an inner loop, in choosing the way round that stands for the others.
const INNER_LOOP_WEIGHT: f64 = 100.0;
/// With more paths than this, only the extremes are priced.
pub const MOST_PATHS: u32 = 8;
/// An inner loop that runs more instructions than this is priced apart and added.
const LONGEST_EXPANSION: usize = 1024;
/// Of one loop's inner loops, how many are run for their trips.
const MOST_PROBED: usize = 8;
/// How many instructions a core of today has in flight.
const LOOK_AHEAD: f64 = 256.0;
/// Addresses matter modulo a fetch line.
const FETCH_LINE: u64 = 64;

pub struct Costed<'a> {
    /// Along the representative path.
    pub trip: Trip<'a>,
    /// The other paths that were priced.
    pub others: Vec<Trip<'a>>,
    pub paths: u32,
    /// The trips of one entry, if every path fixes them alike.
    pub trips: Option<u32>,
    /// Its trips vary, but only with the counter of the loop around it.
    pub is_triangular: bool,
}

#[derive(Default)]
pub struct Trip<'a> {
    pub steps: Vec<Step>,
    pieces: Vec<Piece<'a>>,
    /// What runs, with short inner loops spelled out. `motion` and `cost` count along it.
    pub code: Vec<&'a Instruction>,
    pub motion: Motion,
    pub cost: Cost,
    /// The cycles of inner loops whose trips are constant, but too many to spell out.
    pub rolled_cycles: f64,
    /// How much cheaper it is if its callees take their cheapest paths.
    pub saving: f64,
    /// Those of its calls and of its instructions whose time varies. Each may stand more than once.
    pub leeways: Vec<Leeway>,
    pub traffic: Traffic,
    /// The inner loops that the figures include, and their trips.
    pub included: Vec<(usize, u32)>,
    /// The inner loops, at any depth, whose trips vary.
    pub left_out: Vec<usize>,
}

/// Why a loop has no figure.
pub type Unpriceable = &'static str;
pub type Costs<'a> = [Result<Costed<'a>, Unpriceable>];

impl Trip<'_> {
    pub fn ii(&self) -> f64 {
        self.cost.cycles + self.rolled_cycles
    }

    pub fn ii_anywhere(&self) -> f64 {
        self.cost.cycles_anywhere + self.rolled_cycles
    }

    /// Adds a bound that the model could not know of.
    fn bound_by(&mut self, kind: BoundKind, name: &str, cycles: f64) {
        let cost = &mut self.cost;
        if cycles <= cost.cycles_anywhere {
            return;
        }
        cost.cycles_anywhere = cycles;
        if cycles >= cost.cycles {
            (cost.cycles, cost.placement, cost.binding) = (cycles, None, Vec::new());
            cost.bounds.retain(|bound| bound.kind != BoundKind::Placement);
        }
        let place = cost.bounds.partition_point(|bound| bound.cycles > cycles);
        cost.bounds.insert(place, Bound { kind, name: name.into(), cycles });
    }

    /// The addresses of the instructions that access a fixed slot of the stack frame.
    pub fn stack_accesses(&self) -> FxHashSet<u64> {
        self.motion.stack_accesses.iter().map(|&at| self.code[at].address).collect()
    }

    pub fn blocks(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter_map(|step| match *step {
            Step::Block(block) => Some(block),
            Step::Inner(_) => None,
        })
    }
}

/// The cost of one trip along `path`, where nothing is known of the code around the loop.
pub fn price(path: &[&Instruction], target: Target, model: &Model, placed: bool) -> Cost {
    let pieces: Vec<Piece> = path.iter().map(|&each| Piece::Instruction(each)).collect();
    let mut evaluator = Evaluator::new(target.architecture.isa(), target.abi);
    let motion = Motion::along(&pieces, &Evaluator::unknown_entry(), &mut evaluator);
    model.cost(&cpu::Trip { instructions: path, forwards: &motion.forwards, placed, abi: target.abi })
}

/// For each loop of the forest.
pub fn cost_all<'a>(
    analysis: &'a Analysis,
    evaluator: &mut Evaluator,
) -> Vec<Result<Costed<'a>, Unpriceable>> {
    let count = analysis.forest.loops.len();
    let mut costs: Vec<_> = (0..count).map(|_| Err("it has not been priced")).collect();
    for index in (0..count).rev() {
        let price = |index, known_trips, costs: &Costs<'a>, evaluator: &mut Evaluator| {
            Pricer { analysis, index, known_trips, costs }.cost(evaluator)
        };
        costs[index] = price(index, None, &costs, evaluator);
        for (inner, extent) in inner_extents(analysis, index, &costs, evaluator) {
            match (extent, &mut costs[inner]) {
                (Extent::Triangular, Ok(costed)) => costed.is_triangular = true,
                (Extent::Constant(trips), _) => {
                    costs[inner] = price(inner, Some(trips), &costs, evaluator);
                    costs[index] = price(index, None, &costs, evaluator);
                }
                _ => {}
            }
        }
    }
    costs
}

/// Whether the loop's addresses are final, and wanted.
pub fn is_placed(analysis: &Analysis, index: usize) -> bool {
    let reader = analysis.reader;
    let header = &analysis.graph.code(analysis.forest.loops[index].header)[0];
    !reader.options.ignore_placement && reader.object.alignment_at(header.address) >= FETCH_LINE
}

/// Spelling out a loop with calls or cache misses would lose what is known of it as a whole.
fn is_spelled_out(inner: &Trip, trips: u32) -> bool {
    inner.traffic.cycles == 0.0
        && inner.leeways.is_empty()
        && inner.pieces.len() * trips as usize <= LONGEST_EXPANSION
}

enum Extent {
    Constant(u32),
    Triangular,
}

/// What running a loop with constant trips shows of the inner loops whose own code does not fix theirs.
fn inner_extents(
    analysis: &Analysis,
    index: usize,
    costs: &Costs,
    evaluator: &mut Evaluator,
) -> Vec<(usize, Extent)> {
    let Some(outer) = costs[index].as_ref().ok().filter(|outer| outer.trips.is_some()) else {
        return Vec::new();
    };
    let extent = |&inner: &usize| {
        let inside = (&costs[inner].as_ref().ok()?.trip.pieces[..], &analysis.entries[inner]);
        let motions = Motion::inside(&outer.trip.pieces, &analysis.entries[index], inside, evaluator);
        let tests: Vec<i64> = motions.iter().map(|motion| motion.first_test).collect::<Option<_>>()?;
        let is_fixed = tests.windows(2).all(|pair| pair[0] == pair[1]);
        // A vector loop's trips change only every few rows of a triangle, and code to choose it lies around it.
        match motions.first()?.trips.filter(|_| is_fixed && outer.paths == 1) {
            Some(trips) => Some((inner, Extent::Constant(trips))),
            None => Some((inner, Extent::Triangular)),
        }
    };
    let is_child = |&&inner: &&usize| analysis.forest.loops[inner].parent == Some(index);
    outer.trip.left_out.iter().filter(is_child).take(MOST_PROBED).filter_map(extent).collect()
}

struct Pricer<'a, 'o, 'c> {
    analysis: &'a Analysis<'a, 'o>,
    index: usize,
    /// Its trips, where the loop around it has shown them.
    known_trips: Option<u32>,
    /// Filled for the loops inside this one.
    costs: &'c Costs<'a>,
}

impl<'a> Pricer<'a, '_, '_> {
    fn cost(&self, evaluator: &mut Evaluator) -> Result<Costed<'a>, Unpriceable> {
        let Analysis { graph, forest, .. } = self.analysis;
        if forest.own_blocks(self.index).any(|block| graph.blocks[block].guessed) {
            return Err("the targets of an indirect jump in it are not known");
        }
        let paths = Paths::of(graph, forest, self.index);
        let count = paths.count();
        let candidates = if count <= MOST_PATHS { paths.all() } else { self.extremes(&paths) };
        let mut priced: Vec<Trip> = candidates.into_iter().map(|steps| self.trip(steps, evaluator)).collect();
        let first_trips = priced.first().and_then(|trip| trip.motion.trips);
        let is_entered_at_top = !forest.loops[self.index].irreducible;
        let trips = first_trips
            .filter(|_| is_entered_at_top && priced.iter().all(|trip| trip.motion.trips == first_trips))
            .or(self.known_trips);
        for trip in &mut priced {
            trip.traffic = memory::traffic(&trip.motion, trips);
            trip.bound_by(BoundKind::Memory, "cache misses", trip.traffic.cycles - trip.rolled_cycles);
        }
        let (best, _) = (priced.iter().map(|trip| self.rank(trip)).enumerate())
            .max_by(|(_, a), (_, b)| a.partial_cmp(b).expect("cycles are numbers"))
            .ok_or("it has no way round")?;
        Ok(Costed { trip: priced.remove(best), others: priced, paths: count, trips, is_triangular: false })
    }

    /// The unrolled remainder of an inner loop may hold more of the source than the loop does, so loops come first.
    fn rank(&self, trip: &Trip) -> (usize, usize, Reverse<usize>, usize, f64) {
        let inner = trip.steps.iter().filter_map(|&step| self.inner_source_loop(step));
        let sites =
            self.analysis.users_sites(trip.steps.iter().flat_map(|&step| self.analysis.blocks_of(step)));
        let code = trip.blocks().flat_map(|block| self.analysis.graph.blocks[block].span.clone());
        // A call from inside a library's inline code is its slow path, as when a vector must grow.
        let slow_paths = code.filter(|&at| {
            let in_library = |site| self.analysis.sites[site].in_library;
            self.analysis.graph.instructions[at].is_call()
                && self.analysis.site_of[at].is_some_and(in_library)
        });
        let calls = trip.code.iter().filter(|each| each.is_call()).count();
        let inner = inner.collect::<FxHashSet<_>>().len();
        (inner, sites.len(), Reverse(slow_paths.count()), calls, trip.ii_anywhere())
    }

    fn inner_source_loop(&self, step: Step) -> Option<SiteId> {
        let Step::Inner(inner) = step else { return None };
        self.analysis.names[inner].map(|name| name.site).filter(|_| !self.analysis.is_shortcut(inner))
    }

    /// The paths with the most source, the most instructions and the fewest.
    fn extremes(&self, paths: &Paths) -> Vec<Vec<Step>> {
        let sites: FxHashMap<Step, Vec<SiteId>> = paths
            .steps()
            .iter()
            .map(|&step| (step, self.analysis.users_sites(self.analysis.blocks_of(step))))
            .collect();
        let mut holders: FxHashMap<SiteId, f64> = FxHashMap::default();
        sites.values().flatten().for_each(|&site| *holders.entry(site).or_default() += 1.0);
        let length = |step: Step| match step {
            Step::Block(block) => self.analysis.graph.blocks[block].span.len() as f64,
            Step::Inner(inner) => {
                let trip =
                    self.constant_trips(inner).map(|(trip, trips)| trip.code.len() as f64 * f64::from(trips));
                trip.unwrap_or(0.0)
            }
        };
        let coverage = |step: Step| {
            let weight = if self.inner_source_loop(step).is_some() { INNER_LOOP_WEIGHT } else { 1.0 };
            sites[&step].iter().map(|site| weight / holders[site]).sum::<f64>()
        };
        let mut extremes = vec![
            paths.heaviest(|step| coverage(step) + length(step).min(100.0) * 1e-4),
            paths.heaviest(length),
            paths.heaviest(|step| -length(step)),
        ];
        extremes.dedup();
        extremes
    }

    fn constant_trips(&self, inner: usize) -> Option<(&Trip<'a>, u32)> {
        let costed = self.costs[inner].as_ref().ok()?;
        Some((&costed.trip, if self.analysis.is_shortcut(inner) { 1 } else { costed.trips? }))
    }

    fn trip(&self, steps: Vec<Step>, evaluator: &mut Evaluator) -> Trip<'a> {
        let mut trip = Trip::default();
        for &step in &steps {
            match step {
                Step::Block(block) => self.add_block(&mut trip, block),
                Step::Inner(inner) => self.add_inner(&mut trip, inner),
            }
        }
        trip.steps = steps;
        trip.code = trip.pieces.iter().filter_map(Piece::instruction).collect();
        trip.motion = Motion::along(&trip.pieces, &self.analysis.entries[self.index], evaluator);
        trip.cost = self.analysis.reader.model.cost(&cpu::Trip {
            abi: self.analysis.reader.object.target.abi,
            instructions: &trip.code,
            forwards: &trip.motion.forwards,
            // The front end catches up while an inner loop runs.
            placed: is_placed(self.analysis, self.index) && trip.left_out.is_empty(),
        });
        self.add_calls(&mut trip);
        self.limit_overlap(&mut trip);
        trip
    }

    /// The chain of an inner loop overlaps with that of its next entry only as far as the core can look ahead.
    fn limit_overlap(&self, trip: &mut Trip) {
        let chain = |&(inner, trips): &(usize, u32)| {
            let inside =
                &self.costs[inner].as_ref().ok().filter(|costed| is_spelled_out(&costed.trip, trips))?.trip;
            Some(
                inside.cost.bounds.iter().find(|bound| bound.kind == BoundKind::Dependency)?.cycles
                    * f64::from(trips),
            )
        };
        let longest = trip.included.iter().filter_map(chain).fold(0.0, f64::max);
        let cycles = longest / (1.0 + LOOK_AHEAD / trip.code.len() as f64);
        trip.bound_by(BoundKind::InnerLoops, "an inner loop's dependency chain", cycles);
    }

    /// A callee takes up the core, but overlaps with the loop's own chain of results.
    fn add_calls(&self, trip: &mut Trip) {
        let (reader, mut calls) = (self.analysis.reader, (0.0, 0.0));
        let pieces: Vec<&Piece> = trip.pieces.iter().filter(|piece| piece.instruction().is_some()).collect();
        for &at in trip.cost.unpriced.iter().filter(|&&at| !matches!(pieces[at], Piece::Transfer(_))) {
            let (each, arguments) =
                (trip.code[at], trip.motion.arguments.get(&at).copied().unwrap_or_default());
            let (kind, (name, price)) = match each.flow {
                Flow::Call(_) | Flow::IndirectCall | Flow::Jump(_) => {
                    let call = Call::of(reader, each);
                    (LeewayKind::Call, (call.name, call.price(reader, arguments, DEEPEST_CALL)))
                }
                _ => (LeewayKind::Instruction, callees::unpriced(reader, each, arguments)),
            };
            calls = (calls.0 + price.cycles.0, calls.1 + price.cycles.1);
            trip.leeways.push(Leeway { kind, name: name.into(), times: 1.0, least: 0.0, most: price.most });
        }
        if calls.1 > 0.0 {
            let is_throughput =
                |bound: &&Bound| !matches!(bound.kind, BoundKind::Dependency | BoundKind::Placement);
            let own = trip.cost.bounds.iter().find(is_throughput).map_or(0.0, |bound| bound.cycles);
            let cheapest = trip.cost.cycles_anywhere.max(own + calls.0);
            trip.bound_by(BoundKind::Calls, "callees and the rest", own + calls.1);
            trip.saving += trip.cost.cycles_anywhere - cheapest;
        }
    }

    fn add_block(&self, trip: &mut Trip<'a>, block: usize) {
        let graph = &self.analysis.graph;
        let exit = self.analysis.exit_from(self.index, block).map(|to| graph.code(to)[0].address);
        for each in graph.code(block).iter().filter(|each| each.is_real()) {
            match (each.flow, exit, self.analysis.reader.straight_callee(each)) {
                (Flow::Branch(target, _), Some(exit), _) => {
                    trip.pieces.push(Piece::Exit(each, target == exit))
                }
                (Flow::Branch(..), ..) if graph.may_leave(block) => trip.pieces.push(Piece::Exit(each, true)),
                (_, _, Some([body @ .., back])) => {
                    trip.pieces.push(Piece::Transfer(each));
                    trip.pieces.extend(body.iter().map(Piece::Instruction));
                    trip.pieces.push(Piece::Transfer(back));
                }
                _ => trip.pieces.push(Piece::Instruction(each)),
            }
        }
    }

    fn add_inner(&self, trip: &mut Trip<'a>, inner: usize) {
        let unseen = Piece::Unseen(&self.analysis.entries[inner]);
        let Some((inside, trips)) = self.constant_trips(inner) else {
            trip.pieces.push(unseen);
            trip.left_out.push(inner);
            return;
        };
        trip.included.push((inner, trips));
        trip.left_out.extend(&inside.left_out);
        if is_spelled_out(inside, trips) {
            let plain = inside.pieces.iter().map(|&piece| match piece {
                Piece::Exit(branch, _) => Piece::Instruction(branch),
                other => other,
            });
            trip.pieces.extend(plain.cycle().take(inside.pieces.len() * trips as usize));
            trip.rolled_cycles += inside.rolled_cycles * f64::from(trips);
        } else {
            trip.pieces.push(unseen);
            trip.rolled_cycles += inside.ii_anywhere() * f64::from(trips);
            trip.saving += inside.saving * f64::from(trips);
            let repeated =
                |leeway: &Leeway| Leeway { times: leeway.times * f64::from(trips), ..leeway.clone() };
            trip.leeways.extend(inside.leeways.iter().map(repeated));
        }
    }
}
