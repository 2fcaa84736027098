//! Writes a function's machine loops in the shared vocabulary.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::family::Place;
use super::tally::{self, Tally};
use super::trip::{Costed, Costs, Trip, is_placed};
use super::{digest, listing};
use crate::flow::Unroll;
use crate::isa::{Class, Condition, Flow, Instruction};
use crate::loops::{
    Bound, BoundKind, Call, Code, InlinedCall, Leeway, LeewayKind, Loop, Origin, Placement, Status, Traits,
    Way,
};

/// A longer chain is cut short in reports.
const LONGEST_CHAIN: usize = 24;

pub fn loops(analysis: &Analysis, costs: &Costs, places: &[Place]) -> Vec<Loop> {
    let nodes = &analysis.forest.loops;
    // Taking one way in out of an irreducible loop often leaves another; that is the same tangle.
    let is_echo = |index: usize| {
        nodes[index].irreducible
            && nodes[index].parent.is_some_and(|parent| nodes[parent].irreducible)
            && (places[index].name.is_none_or(|name| name.is_guess) || analysis.is_shortcut(index))
    };
    let mut shown: Vec<usize> = (0..nodes.len()).filter(|&index| !is_echo(index)).collect();
    shown.sort_by_cached_key(|&index| (nodes[index].blocks.iter().min().copied(), index));
    let mut positions = vec![None; nodes.len()];
    shown.iter().enumerate().for_each(|(position, &index)| positions[index] = Some(position));
    let describe = |&index: &usize| Loop {
        parent: analysis.forest.around(nodes[index].header).skip(1).find_map(|outer| positions[outer]),
        ..Describer { analysis, costs, places, index }.describe()
    };
    shown.iter().map(describe).collect()
}

struct Describer<'a, 'o> {
    analysis: &'a Analysis<'a, 'o>,
    costs: &'a Costs<'a>,
    places: &'a [Place],
    index: usize,
}

impl Describer<'_, '_> {
    fn describe(&self) -> Loop {
        let (reader, place) = (self.analysis.reader, self.places[self.index]);
        let mut described = Loop {
            function: self.analysis.function.name.clone(),
            role: place.role,
            origin: Origin {
                path: reader.object.name.clone(),
                position: reader.shown(self.header().address),
            },
            ranges: self.ranges(),
            body: if reader.options.bodies {
                listing::of(self.analysis, self.costs, self.index, self.places[self.index].name)
            } else {
                Vec::new()
            },
            ..Loop::default()
        };
        self.name(&mut described);
        match &self.costs[self.index] {
            Ok(costed) => self.figures(costed, &mut described),
            Err(reason) => {
                described.why_unknown = Some(reason.to_string());
                described.traits.instructions = self.all_code().count() as u32;
                described.traits.code = Some(Box::new(self.identity()));
            }
        }
        described
    }

    /// The first instruction that is its own, so that no two loops have the same.
    fn header(&self) -> &Instruction {
        let Analysis { graph, forest, .. } = self.analysis;
        let mut own = forest.own_blocks(self.index).flat_map(|block| graph.code(block));
        own.find(|each| each.is_real()).unwrap_or(&graph.code(forest.loops[self.index].header)[0])
    }

    /// In address order, inner loops included.
    fn all_code(&self) -> impl Iterator<Item = &Instruction> {
        let mut blocks = self.analysis.forest.loops[self.index].blocks.clone();
        blocks.sort_unstable();
        blocks.into_iter().flat_map(|block| self.analysis.graph.code(block)).filter(|each| each.is_real())
    }

    fn ranges(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for each in self.all_code() {
            match ranges.last_mut() {
                Some(range) if range.end == each.address => range.end = each.end(),
                _ => ranges.push(each.address..each.end()),
            }
        }
        ranges
    }

    /// What is known of the code even where it has no figure.
    fn identity(&self) -> Code {
        Code {
            hash: self.hash(),
            digest: Some(digest::of(self.all_code(), &self.analysis.function.ranges)),
            function_digest: Some(self.analysis.digest),
            contents: tally::contents(self.analysis, self.index),
            ..Code::default()
        }
    }

    fn hash(&self) -> u32 {
        let mut hasher = rustc_hash::FxHasher::default();
        for each in self.all_code().filter(|each| each.class != Class::Nop) {
            // A jump's form tells how far it goes, which is a matter of placement.
            (if each.class == Class::Control { each.mnemonic() } else { each.form }).hash(&mut hasher);
        }
        hasher.finish() as u32
    }

    fn name(&self, described: &mut Loop) {
        let Some(name) = self.places[self.index].name else { return };
        let sites = &self.analysis.sites;
        let frame = &sites[name.site].frame;
        described.file = Some(frame.file.to_string());
        described.line = Some(frame.line);
        described.line_is_guess = name.is_guess;
        let calls = sites.stack(name.site).filter_map(|site| {
            let line = sites[sites[site].caller?].frame.line;
            Some(InlinedCall { callee: sites[site].frame.function.to_string(), line })
        });
        described.inlined = calls.collect();
        described.inlined.reverse();
    }

    fn figures(&self, costed: &Costed, described: &mut Loop) {
        let (trip, unroll) = (&costed.trip, self.places[self.index].unroll);
        described.traits = self.traits(costed, &described.ranges);
        described.unroll = unroll.factor();
        described.unroll_is_guess = matches!(unroll, Unroll::Guess(_));
        let lacking = mnemonics(trip, &trip.cost.unsupported);
        if !lacking.is_empty() {
            let model = self.analysis.reader.model;
            let needed = trip.code.iter().flat_map(|each| each.extensions.iter().copied());
            let absent = Vec::from_iter(needed.filter(|each| !model.has(&[each])).collect::<BTreeSet<_>>());
            described.why_unknown =
                Some(format!("{} lacks {} ({})", model.name(), lacking.join(", "), absent.join(", ")));
            return;
        }
        described.ii = Some(trip.ii());
        let all = || costed.others.iter().chain([trip]);
        let cheapest = all().map(|trip| trip.ii() - trip.saving).fold(f64::INFINITY, f64::min);
        let dearest = all().map(Trip::ii).fold(0.0, f64::max);
        described.ii_range = (costed.paths > 1 || cheapest < dearest).then_some((cheapest, dearest));
        described.eii = unroll.factor().map(|factor| trip.ii() / f64::from(factor));
        match described.eii {
            Some(_) => described.status = Status::Ok,
            None => described.why_unknown = Some("the clues to its source iterations a trip conflict".into()),
        }
        described.bounds = trip.cost.bounds.clone();
        if trip.rolled_cycles > 0.0 {
            let name = "inner loops and the rest".into();
            described.bounds.insert(0, Bound { kind: BoundKind::InnerLoops, name, cycles: trip.ii() });
        }
        described.left_out = self.left_out(trip);
    }

    fn left_out(&self, trip: &Trip) -> Vec<String> {
        let unpriced = trip.leeways.iter().filter(|leeway| leeway.most.is_none()).map(Leeway::described);
        let inner = trip.left_out.iter().map(|&inner| match self.places[inner].name {
            Some(name) => format!("the inner loop at line {}", self.analysis.sites[name.site].frame.line),
            None => "an inner loop".into(),
        });
        let mut seen = BTreeSet::new();
        unpriced.chain(inner).filter(|item| seen.insert(item.clone())).collect()
    }

    fn way(&self, trip: &Trip, has_lines: bool) -> Way {
        let mut leeways: Vec<Leeway> = Vec::new();
        trip.leeways.iter().for_each(|each| each.clone().add_to(&mut leeways));
        if !trip.left_out.is_empty() {
            let times = self.source_loops(&trip.left_out).into();
            let least = self.inner_cycles(trip) / times;
            leeways.push(Leeway {
                kind: LeewayKind::InnerLoop,
                name: String::new(),
                times,
                least,
                most: None,
            });
        }
        leeways.shrink_to_fit();
        let lines = if has_lines { self.lines(trip).0 } else { Vec::new() };
        Way {
            cycles: (trip.ii_anywhere() - trip.saving, trip.ii_anywhere()),
            lines,
            leeways,
            is_rare: has_lines && self.needs_equality(trip),
        }
    }

    fn needs_equality(&self, trip: &Trip) -> bool {
        let graph = &self.analysis.graph;
        let blocks: Vec<usize> = trip.blocks().collect();
        let next = blocks.iter().cycle().skip(1);
        blocks.iter().zip(next).any(|(&block, &next)| {
            let [.., test, branch] = graph.code(block) else { return false };
            let Flow::Branch(target, condition @ (Condition::Equal | Condition::NotEqual)) = branch.flow
            else {
                return false;
            };
            let is_taken = graph.code(next)[0].address == target;
            test.comparison.is_some()
                && !self.analysis.is_exit(self.index, block)
                && is_taken == (condition == Condition::Equal)
        })
    }

    /// One trip of each inner loop that the figures leave out.
    fn inner_cycles(&self, trip: &Trip) -> f64 {
        let inner = trip.left_out.iter().filter_map(|&inner| self.costs[inner].as_ref().ok());
        inner.map(|inner| inner.trip.ii_anywhere()).fold(0.0, |sum, ii| sum + ii)
    }

    fn traits(&self, costed: &Costed, ranges: &[Range<u64>]) -> Traits {
        let (reader, trip) = (self.analysis.reader, &costed.trip);
        let tally = Tally::of(self.analysis, self.costs, self.index);
        let call = |each: &&Instruction| Call { callee: reader.callee(each).map(String::from) };
        let placement = is_placed(self.analysis, self.index).then(|| Placement {
            address: reader.shown(ranges[0].start),
            bytes: ranges.iter().map(|range| range.end - range.start).sum(),
            penalty: trip
                .cost
                .placement
                .map(|penalty| penalty.map_address(|at| reader.shown(at)).to_string()),
            remedy: trip.cost.placement.map(|penalty| penalty.flag()),
        });
        Traits {
            instructions: tally.instructions,
            calls: tally.calls.iter().map(call).collect(),
            placement,
            code: Some(Box::new(Code { mix: tally.mix, work: tally.work, ..self.code(costed) })),
            ..Traits::default()
        }
    }

    fn code(&self, costed: &Costed) -> Code {
        let (analysis, trip) = (self.analysis, &costed.trip);
        let text = |at: usize| analysis.reader.text(trip.code[at]);
        let cost = &trip.cost;
        let is_chained = cost
            .bounds
            .iter()
            .any(|bound| bound.kind == BoundKind::Dependency && bound.cycles >= cost.cycles_anywhere);
        let straddle = trip.motion.forwards.iter().find(|forward| forward.straddles);
        let included = trip.included.iter().filter(|&&(_, trips)| trips > 1).filter_map(|&(inner, trips)| {
            Some(self.costs[inner].as_ref().ok()?.trip.ii() * f64::from(trips))
        });
        let (lines_on_path, lines_off_path) = self.lines(trip);
        Code {
            ii_anywhere: trip.ii_anywhere(),
            paths: costed.paths,
            ways: [trip]
                .into_iter()
                .chain(&costed.others)
                .map(|trip| self.way(trip, costed.paths > 1))
                .collect(),
            is_unswitched: self.places[self.index].is_unswitched,
            jammed: self.places[self.index].jammed,
            trips: costed.trips,
            is_triangular: costed.is_triangular,
            strides: trip.motion.strides(),
            vector_bytes: trip
                .included
                .iter()
                .map(|&(inner, _)| inner)
                .chain([self.index])
                .map(|at| self.places[at].vector_bytes)
                .max()
                .unwrap_or(0),
            lines_on_path,
            lines_off_path,
            inlined_callees: self.inlined_callees(),
            chain: cost.chain.iter().filter(|_| is_chained).take(LONGEST_CHAIN).map(|&at| text(at)).collect(),
            chain_through_memory: is_chained && cost.chain_through_memory,
            false_dependency: cost.false_dependency.filter(|_| is_chained).map(|(at, register)| {
                format!("`{}` waits for the old {}", text(at), analysis.reader.isa.register_name(register))
            }),
            straddle: straddle.map(|forward| (text(forward.store), text(forward.load))),
            slowest: analysis.reader.model.slowest(&trip.code).map(|(name, cycles)| (name.into(), cycles)),
            unpriced: mnemonics(trip, &cost.unpriced),
            inner_trips: trip.included.iter().map(|&(_, trips)| trips).filter(|&trips| trips > 1).collect(),
            included_cycles: included.fold(0.0, |sum, cycles| sum + cycles),
            inner_cycles: self.inner_cycles(trip),
            inner_loops: self.source_loops(&trip.left_out),
            inner_unroll: trip
                .left_out
                .iter()
                .map(|&inner| self.places[inner].unroll.factor().unwrap_or(1))
                .max()
                .unwrap_or(0),
            far_lines: trip.traffic.far_lines,
            maybe_far_lines: trip.motion.unsteady + self.places[self.index].assumed_steps,
            fits_cache: trip.traffic.fits_cache,
            ..self.identity()
        }
    }

    /// How many source loops these machine loops were made from.
    fn source_loops(&self, loops: &[usize]) -> u32 {
        let places = loops.iter().map(|&index| self.places[index]);
        let (named, nameless): (Vec<Place>, Vec<Place>) = places.partition(|place| place.name.is_some());
        let names: FxHashSet<_> = named.iter().filter_map(|place| Some(place.name?.site)).collect();
        (names.len() + usize::from(!nameless.is_empty())) as u32
    }

    /// The lines on the representative path and those off it, counted from the loop's own.
    fn lines(&self, trip: &Trip) -> (Vec<i32>, Vec<i32>) {
        let analysis = self.analysis;
        let Some(name) = self.places[self.index].name else { return Default::default() };
        let distance = |line: u32| line.wrapping_sub(analysis.sites[name.site].frame.line) as i32;
        let on_path =
            analysis.lines(self.index, trip.steps.iter().flat_map(|&step| analysis.blocks_of(step)));
        let all = analysis.lines(self.index, analysis.forest.loops[self.index].blocks.iter().copied());
        let off_path = all.into_iter().filter(|line| on_path.binary_search(line).is_err());
        (on_path.iter().copied().map(distance).collect(), off_path.map(distance).collect())
    }

    fn inlined_callees(&self) -> Vec<String> {
        let Analysis { graph, forest, sites, site_of, .. } = self.analysis;
        let Some(name) = self.places[self.index].name else { return Vec::new() };
        let blocks = forest.loops[self.index].blocks.iter();
        let own = blocks.flat_map(|&block| &site_of[graph.blocks[block].span.clone()]);
        let own: FxHashSet<_> = own.flatten().copied().collect();
        let callees = own.into_iter().flat_map(|site| {
            let call = sites.beside(site, name.site);
            sites.stack(site).take_while(move |&site| call.is_some_and(|call| call != site))
        });
        let names: BTreeSet<&str> = callees.map(|site| &*sites[site].frame.function).collect();
        names.into_iter().map(String::from).collect()
    }
}

/// The distinct mnemonics at these places in a trip, without calls.
fn mnemonics(trip: &Trip, places: &[usize]) -> Vec<String> {
    let chosen = places.iter().map(|&at| trip.code[at]).filter(|each| !each.is_call());
    let names: BTreeSet<&str> = chosen.map(Instruction::mnemonic).collect();
    names.into_iter().map(String::from).collect()
}
