//! Groups machine loops by the source loop that they were made from, and gives each its unroll
//! factor and role.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::Analysis;
use super::naming::Name;
use super::sites::SiteId;
use super::trip::{Costs, Trip};
use crate::flow::{self, Clues, Member, Pace, Step, Unroll};
use crate::isa::{Class, Instruction};
use crate::loops::Role;

/// How far before a loop its trip count is taken to be worked out, in instructions.
const LONGEST_APPROACH: usize = 1000;

/// How many instructions of one site are looked at on either side of a loop, besides its own. A macro may put
/// thousands of loops on one line.
const NEAREST_LEFTOVERS: usize = 256;

/// Of one source loop, that are set against each other.
const MOST_VERSIONS: usize = 32;

/// A machine loop's place among those of its source loop.
#[derive(Clone, Copy)]
pub struct Place {
    pub name: Option<Name>,
    pub unroll: Unroll,
    pub role: Role,
    pub vector_bytes: u16,
    /// It is one of several versions, each for one outcome of a test that does not change in the loop.
    pub is_unswitched: bool,
    /// How many accesses of a trip it takes to step by one, where another version has a run-time step.
    pub assumed_steps: u32,
    /// See `Code::jammed`.
    pub jammed: u32,
}

/// For each loop of the forest.
pub fn places(analysis: &Analysis, costs: &Costs) -> Vec<Place> {
    let mut by_site: FxHashMap<SiteId, Vec<usize>> = FxHashMap::default();
    for (at, site) in analysis.site_of.iter().enumerate().filter(|_| !costs.is_empty()) {
        site.iter().for_each(|&site| by_site.entry(site).or_default().push(at));
    }
    let clues_of = |index: usize| Some(clues(analysis, index, &costs[index].as_ref().ok()?.trip, &by_site));
    let mut clues: Vec<Option<Clues>> = (0..costs.len()).map(clues_of).collect();
    let mut places: Vec<Place> = (analysis.names.iter().zip(&clues))
        .map(|(&name, clues)| {
            let vector_bytes = clues.as_ref().map_or(0, |clues| clues.vector_bytes);
            let (is_unswitched, assumed_steps, jammed) = Default::default();
            Place {
                name,
                unroll: Unroll::Unknown,
                role: Role::Main,
                vector_bytes,
                is_unswitched,
                assumed_steps,
                jammed,
            }
        })
        .collect();
    let families = families(analysis, &clues);
    let mut known_by_family = FxHashMap::default();
    for (&(parent, head), family) in &families {
        let (priced, known): (Vec<usize>, Vec<Clues>) =
            family.iter().filter_map(|&index| Some((index, clues[index].take()?))).unzip();
        for ((index, unroll), clues) in priced.into_iter().zip(flow::unroll(&known)).zip(&known) {
            places[index].unroll = clues.checked(unroll);
        }
        family.iter().for_each(|&index| places[index].name = analysis.names[head]);
        known_by_family.insert((parent, head), known);
    }
    // Inner loops first, since the best of them decides which version of a nest is the main one.
    let mut best_inner = vec![Pace::default(); places.len()];
    for (&(parent, _), family) in families.iter().rev() {
        let best = assign_roles(analysis, costs, family, &best_inner, &mut places);
        parent.into_iter().for_each(|parent| best_inner[parent] = best_inner[parent].max(best));
        mark_unswitched(analysis, family, &mut places);
    }
    for (&(parent, head), family) in &families {
        if let Some(parent) = parent {
            count_jammed_iterations(parent, family, &known_by_family[&(Some(parent), head)], &mut places);
        }
    }
    settle_copies(analysis, &mut places);
    count_assumed_steps(costs, &mut places);
    places
}

fn clues<'a>(
    analysis: &'a Analysis,
    index: usize,
    trip: &'a Trip,
    by_site: &FxHashMap<SiteId, Vec<usize>>,
) -> Clues<'a> {
    let Analysis { graph, forest, sites, .. } = analysis;
    let site_at = |at: usize| analysis.site_of[at].filter(|&site| sites[site].frame.line != 0);
    let own = || trip.blocks().flat_map(|block| graph.blocks[block].span.clone());
    let mut own_sites: Vec<SiteId> = own().filter_map(site_at).collect();
    own_sites.sort_unstable();
    own_sites.dedup();
    let node = &forest.loops[index];
    let is_beside = |&at: &usize| {
        let block = graph.block_of(at);
        !forest.contains(index, block) && node.parent.is_none_or(|parent| forest.contains(parent, block))
    };
    let start = graph.blocks[node.header].span.start;
    let reach = NEAREST_LEFTOVERS + trip.code.len();
    let leftovers = own_sites.iter().flat_map(|&site| {
        let all = &by_site[&site];
        let middle = all.partition_point(|&at| at < start);
        let nearest = &all[middle.saturating_sub(reach)..all.len().min(middle + reach)];
        nearest.iter().copied().filter(is_beside).map(move |at| (&graph.instructions[at], site))
    });
    let name = analysis.names[index].map(|name| name.site);
    let inner = trip.steps.iter().filter_map(|&step| match step {
        Step::Inner(inner) => Some(analysis.names[inner]?.site),
        Step::Block(_) => None,
    });
    let inner: Vec<SiteId> = inner.collect();
    let is_nested = |&site: &SiteId| {
        sites.source_loops(site).skip(1).any(|keyword| Some(keyword) == name)
            && sites[site].source_loop.is_some_and(|keyword| !inner.contains(&keyword))
    };
    let exits = trip.blocks().filter(|&block| analysis.is_exit(index, block));
    let is_intrinsic = |&site: &SiteId| {
        let file = &sites[site].frame.file;
        sites[site].in_library
            && (["intrin.h", "arm_neon.h", "arm_mve.h"].iter().any(|header| file.ends_with(header)))
    };
    let on_stack = trip.stack_accesses();
    // What an inner loop left over lies in this one, but is not its work.
    let is_inner_work = |site: &Option<SiteId>| {
        site.is_some_and(|site| {
            sites.source_loops(site).any(|keyword| inner.contains(&keyword) && Some(keyword) != name)
        })
    };
    let is_spill = |each: &Instruction| each.class == Class::Move && on_stack.contains(&each.address);
    Clues {
        body: own()
            .map(|at| (&graph.instructions[at], site_at(at)))
            .filter(|(each, site)| !is_spill(each) && !is_inner_work(site))
            .collect(),
        leftovers: leftovers.collect(),
        exits: exits.map(|block| site_at(graph.last(block))).collect(),
        approach: &graph.instructions[start.saturating_sub(LONGEST_APPROACH)..start],
        nested_sites: own_sites.iter().copied().filter(is_nested).collect(),
        has_columns: own_sites.iter().any(|&site| sites[site].frame.column != 0),
        uses_intrinsics: own_sites.iter().any(is_intrinsic),
        vector_bytes: vector_bytes(trip),
        has_inner_loops: trip.steps.iter().any(|step| matches!(step, Step::Inner(_))),
        motion: &trip.motion,
    }
}

/// Scalar code too copies, clears and shuffles whole vector registers, so those do not count.
fn vector_bytes(trip: &Trip) -> u16 {
    let streams = trip.motion.streams.iter().map(|stream| trip.code[stream.instruction]);
    let computes = |each: &&Instruction| {
        let has_lanes = each.vector.is_some_and(|vector| vector.lane_bytes.is_some());
        let is_cleared = each.reads.is_empty() && each.memory.is_none();
        has_lanes && !is_cleared && !matches!(each.class, Class::Shuffle | Class::Move)
    };
    let moves_many = |each: &&Instruction| each.memory.is_some_and(|access| access.bytes > 8);
    let working = streams.filter(moves_many).chain(trip.code.iter().copied().filter(computes));
    working.filter_map(|each| Some(each.vector?.bytes)).max().unwrap_or(0)
}

/// The machine loops of each source loop, by their parent and the member that names them all.
fn families(analysis: &Analysis, clues: &[Option<Clues>]) -> BTreeMap<(Option<usize>, usize), Vec<usize>> {
    let nodes = &analysis.forest.loops;
    let mut first_named = FxHashMap::default();
    let heads: Vec<usize> = (0..nodes.len())
        .map(|index| match analysis.names[index] {
            Some(name) => *first_named.entry((nodes[index].parent, name.site)).or_insert(index),
            None => index,
        })
        .collect();
    let mut families: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, node) in nodes.iter().enumerate() {
        let last = std::iter::successors(Some(index), |&at| remainder_by_shape(analysis, clues, at)).last();
        families.entry((node.parent, heads[last.unwrap_or(index)])).or_default().push(index);
    }
    families
}

/// Where the source cannot say which loops belong together: the next loop, if it does the same
/// work at a fraction of the pace.
fn remainder_by_shape(analysis: &Analysis, clues: &[Option<Clues>], index: usize) -> Option<usize> {
    let is_unsure = analysis.names[index].is_none_or(|name| !analysis.sites[name.site].outlined);
    let fast = clues[index]
        .as_ref()
        .filter(|fast| is_unsure && (fast.could_hold(2) || fast.motion.count_divisor.is_some()))?;
    let nodes = &analysis.forest.loops;
    let after = flow::loops_after(&analysis.graph, &analysis.forest, index);
    let next = after.into_iter().find(|&next| nodes[next].parent == nodes[index].parent)?;
    let slow = clues[next].as_ref()?;
    let pace = fast.pace_over(slow).filter(|&pace| pace > 1 && fast.could_hold(pace))?;
    let sites: FxHashSet<SiteId> = fast.body.iter().filter_map(|(_, site)| *site).collect();
    let shared = slow.body.iter().filter(|(_, site)| site.is_some_and(|site| sites.contains(&site))).count();
    let has_divided_count =
        fast.motion.count_divisor.is_some_and(|divisor| divisor % pace == 0 || pace % divisor == 0);
    (if sites.is_empty() { has_divided_count } else { 3 * shared >= slow.body.len() }).then_some(next)
}

/// Returns the pace of the fastest.
fn assign_roles(
    analysis: &Analysis,
    costs: &Costs,
    family: &[usize],
    best_inner: &[Pace],
    places: &mut [Place],
) -> Pace {
    let pace = |index: usize| {
        let iterations = places[index].unroll.factor().unwrap_or(1);
        Pace { is_vector: places[index].vector_bytes > 0 && iterations > 1, iterations }
    };
    let member = |&index: &usize| Member {
        index,
        pace: pace(index),
        inner: best_inner[index],
        takes_bulk: costs[index].as_ref().is_ok_and(|costed| {
            costed
                .trip
                .motion
                .count_divisor
                .is_some_and(|divisor| places[index].unroll == Unroll::Known(divisor))
        }),
        has_fixed_strides: costs[index].as_ref().is_ok_and(|costed| costed.trip.motion.steady_irregular == 0),
        lines: analysis.lines(index, analysis.forest.loops[index].blocks.iter().copied()).len(),
    };
    let members: Vec<Member> = family.iter().map(member).collect();
    for (&index, role) in family.iter().zip(flow::roles(&analysis.graph, &analysis.forest, &members)) {
        places[index].role = if analysis.is_shortcut(index) { Role::Alternative } else { role };
    }
    members.iter().map(|member| member.pace.max(member.inner)).max().unwrap_or_default()
}

/// Versions for a run-time check hold the same statements. These each hold some that another lacks.
fn mark_unswitched(analysis: &Analysis, family: &[usize], places: &mut [Place]) {
    let is_whole = |&&index: &&usize| {
        matches!(places[index].role, Role::Main | Role::Alternative) && !analysis.is_shortcut(index)
    };
    let versions: Vec<usize> = family.iter().filter(is_whole).copied().take(MOST_VERSIONS).collect();
    if versions.len() < 2 {
        return;
    }
    let statements = |&index: &usize| {
        let code = analysis.forest.loops[index]
            .blocks
            .iter()
            .flat_map(|&block| analysis.graph.blocks[block].span.clone());
        let stores = code.filter(|&at| {
            analysis.graph.instructions[at].memory.is_some_and(|access| access.stores)
                || !analysis.graph.instructions[at].float_operations().is_empty()
        });
        let line = |at: usize| analysis.sites.line_beside(analysis.site_of[at]?, analysis.names[index]?.site);
        stores.filter_map(line).collect::<FxHashSet<u32>>()
    };
    let lines: Vec<_> = versions.iter().map(statements).collect();
    for (&index, own) in versions.iter().zip(&lines) {
        places[index].is_unswitched = lines.iter().any(|other| own != other);
    }
}

/// When an outer loop is unrolled or vectorized and its inner loop is not copied, each inner trip
/// serves several outer iterations.
fn count_jammed_iterations(outer: usize, family: &[usize], clues: &[Clues], places: &mut [Place]) {
    let copies = family.iter().filter(|&&index| places[index].role == Role::Main).count() as u32;
    let Some(factor) =
        places[outer].unroll.factor().filter(|factor| copies > 0 && factor.is_multiple_of(copies))
    else {
        return;
    };
    let jammed = factor / copies;
    if jammed == 1 {
        return;
    }
    if !clues.iter().all(|clues| clues.could_hold(jammed) && clues.most_iterations() >= jammed) {
        // An inner loop is neither copied nor widened, so the loop around it was misread.
        places[outer].unroll = Unroll::Guess(copies);
        return;
    }
    for (&index, clues) in family.iter().zip(clues) {
        places[index].jammed = jammed;
        // A guess above 1 counts copies or lanes, so it may have the outer iterations already.
        let counted_others = places[index].vector_bytes > 0 && places[outer].vector_bytes == 0;
        let widened = places[index].unroll.times(jammed);
        if (counted_others || !matches!(places[index].unroll, Unroll::Guess(2..)))
            && clues.checked(widened) == widened
        {
            places[index].unroll = widened;
        }
    }
}

/// An inner loop is copied along with the loop around it. Only the copy in the steady state of the
/// whole nest stays main.
fn settle_copies(analysis: &Analysis, places: &mut [Place]) {
    let forest = &analysis.forest;
    let outer = |index: usize| forest.around(forest.loops[index].header).skip(1);
    let mut mains: BTreeMap<SiteId, Vec<usize>> = BTreeMap::new();
    for (index, place) in places.iter().enumerate().filter(|(_, place)| place.role == Role::Main) {
        place.name.iter().for_each(|name| mains.entry(name.site).or_default().push(index));
    }
    let roles: Vec<Role> = places.iter().map(|place| place.role).collect();
    let outer_role = |index: usize| outer(index).map(|outer| roles[outer]).find(|&role| role != Role::Main);
    let standing = |index: usize| (outer_role(index).is_none(), outer(index).count());
    for copies in mains.values() {
        let Some(best) = copies.iter().copied().max_by_key(|&index| standing(index)) else { continue };
        for &index in copies
            .iter()
            .filter(|&&index| standing(index) < standing(best) && outer(best).all(|at| at != index))
        {
            let comes_first = || flow::loops_after(&analysis.graph, forest, index).contains(&best);
            places[index].role =
                outer_role(index).unwrap_or_else(|| if comes_first() { Role::Peel } else { Role::Remainder });
        }
    }
}

/// The check for a step of one may lie outside the whole nest, so the versions need not share a parent.
fn count_assumed_steps(costs: &Costs, places: &mut [Place]) {
    let steps = |index: usize| costs[index].as_ref().map_or(0, |costed| costed.trip.motion.steady_irregular);
    let mut most: FxHashMap<SiteId, u32> = FxHashMap::default();
    for (index, place) in places.iter().enumerate() {
        if let Some(name) = place.name {
            let most = most.entry(name.site).or_default();
            *most = steps(index).div_ceil(place.unroll.factor().unwrap_or(1)).max(*most);
        }
    }
    for (index, place) in places.iter_mut().enumerate() {
        let general = place.name.map_or(0, |name| most[&name.site]);
        place.assumed_steps =
            general.saturating_mul(place.unroll.factor().unwrap_or(1)).saturating_sub(steps(index));
    }
}
