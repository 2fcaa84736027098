//! Tells the levels of a nest apart, where two share a header or were given one name.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::naming::Name;
use super::sites::SiteId;
use crate::isa::{Flow, RegSet};

/// Blocks that only copy registers may lie between a loop's test and its header.
const LONGEST_LATCH: usize = 3;
/// No compiler splits one source loop into more machine loops.
const MOST_SHORTCUTS: usize = 256;

/// For each header that two source loops share, the blocks whose edges to it close the inner loop.
pub fn shared_headers(analysis: &Analysis) -> BTreeMap<usize, Vec<usize>> {
    let nodes = analysis.forest.loops.iter().enumerate().filter(|(_, node)| !node.irreducible);
    nodes.filter_map(|(index, node)| Some((node.header, inner_latches(analysis, index)?))).collect()
}

fn inner_latches(analysis: &Analysis, index: usize) -> Option<Vec<usize>> {
    let Analysis { graph, forest, sites, .. } = analysis;
    let header = forest.loops[index].header;
    let latches =
        graph.blocks[header].predecessors.iter().copied().filter(|&from| forest.contains(index, from));
    let closers: Vec<(usize, SiteId)> =
        latches.map(|latch| Some((latch, closing_branch(analysis, latch)?))).collect::<Option<_>>()?;
    let tested = closers
        .iter()
        .filter_map(|&(_, site)| sites[site].source_loop.filter(|&keyword| sites.in_header(site, keyword)));
    let inner = tested.max_by_key(|&keyword| sites.source_loops(keyword).count())?;
    let is_inside = |site: SiteId| sites.source_loops(site).any(|keyword| keyword == inner);
    let is_around =
        |site: SiteId| sites.source_loops(inner).any(|outer| sites[site].source_loop == Some(outer));
    if !closers.iter().any(|&(_, site)| is_around(site)) {
        return None;
    }
    let own: Vec<usize> =
        closers.iter().filter(|closer| is_inside(closer.1)).map(|closer| closer.0).collect();

    // An inner loop's exit may also lead to the outer header. That cycle has the outer loop's test.
    let mut seen: FxHashSet<usize> = own.iter().copied().chain([header]).collect();
    let mut unvisited: Vec<usize> = own.iter().copied().filter(|&latch| latch != header).collect();
    while let Some(block) = unvisited.pop() {
        unvisited.extend(graph.blocks[block].predecessors.iter().filter(|&&from| seen.insert(from)));
    }
    seen.into_iter().filter_map(|block| branch_site(analysis, block)).all(is_inside).then_some(own)
}

/// The site of the last conditional branch on the way through `latch`.
fn closing_branch(analysis: &Analysis, latch: usize) -> Option<SiteId> {
    let earlier = |&block: &usize| match analysis.graph.blocks[block].predecessors[..] {
        [only] => Some(only),
        _ => None,
    };
    std::iter::successors(Some(latch), earlier).take(LONGEST_LATCH).find_map(|at| branch_site(analysis, at))
}

fn branch_site(analysis: &Analysis, block: usize) -> Option<SiteId> {
    let last = analysis.graph.last(block);
    let is_branch = matches!(analysis.graph.instructions[last].flow, Flow::Branch(..));
    analysis.site_of[last].filter(|&site| is_branch && analysis.sites[site].frame.line != 0)
}

/// Whether the loop around this one sets its counter anew. If not, the two may be one source loop, which a
/// compiler split since it has several ways round.
pub fn restarts(analysis: &Analysis, index: usize) -> bool {
    let Analysis { graph, forest, .. } = analysis;
    let Some(parent) = forest.loops[index].parent else { return false };
    if forest.loops[parent].children > MOST_SHORTCUTS {
        return true;
    }
    let code = |index| forest.own_blocks(index).flat_map(|block| graph.code(block));
    let stepped: RegSet = code(index).filter_map(|each| each.stepped_register()).collect();
    let tested = code(index)
        .filter(|each| each.comparison.is_some())
        .fold(RegSet::EMPTY, |all, each| all | each.reads);
    // What the outer loop has worked out from the counters only carries them on.
    let mut carried = stepped;
    let is_spilled = code(parent).any(|each| {
        each.memory.is_some_and(|access| access.stores) && !(each.reads & stepped & tested).is_empty()
    });
    // From this loop's end round to its start, taking addresses for the order of execution.
    let start = graph.code(forest.loops[index].header)[0].address;
    let (before, after): (Vec<_>, Vec<_>) = code(parent).partition(|each| each.address < start);
    for each in after.into_iter().chain(before) {
        let is_derived = !(each.reads & carried).is_empty()
            || is_spilled && each.memory.is_some_and(|access| access.loads);
        carried = if is_derived { carried | each.writes } else { carried - each.writes };
    }
    !((stepped & tested) - carried).is_empty()
}

/// Where two levels of a nest took one name, since a compiler exchanged their tests or merged their lines,
/// gives one of them the source loop that has no machine loop yet.
pub fn tell_apart(analysis: &mut Analysis, index: usize) {
    let Analysis { graph, forest, sites, names, site_of, .. } = &*analysis;
    let Some((parent, name)) = forest.loops[index].parent.zip(names[index]) else { return };
    if names[parent].is_none_or(|outer| outer.site != name.site) || !restarts(analysis, index) {
        return;
    }
    let body = forest
        .own_blocks(index)
        .flat_map(|block| graph.blocks[block].span.clone())
        .filter_map(|at| site_of[at]);
    let further_in = |site: SiteId| {
        sites.source_loops(site).find(|&keyword| sites[keyword].source_loop == Some(name.site))
    };
    let (all, nested): (usize, Vec<SiteId>) = (body.clone().count(), body.filter_map(further_in).collect());
    let is_free = |keyword: &SiteId| {
        forest
            .around(forest.loops[parent].header)
            .all(|at| names[at].is_none_or(|name| name.site != *keyword))
    };
    let inner = nested.first().map(|&keyword| (index, keyword));
    let outer = sites[name.site].source_loop.filter(is_free).map(|keyword| (parent, keyword));
    // A little of an inner source loop is only the way into it, unless a vectorizer has mixed up the lines.
    let node = &forest.loops[index];
    let is_vectorized = node.children == 0 && graph.code(node.header).iter().any(|each| each.lanes() > 1);
    let renamed = inner.filter(|_| 2 * nested.len() >= all).or(outer).or(inner.filter(|_| is_vectorized));
    renamed.into_iter().for_each(|(at, site)| analysis.names[at] = Some(Name { site, is_guess: false }));
}

impl Analysis<'_, '_> {
    /// Whether the loop is only a shorter way round the source loop that its parent was made from.
    pub fn is_shortcut(&self, index: usize) -> bool {
        let site = |index: usize| self.names[index].map(|name| name.site);
        // A macro or an array statement may hold a whole nest, but one `for` is one loop.
        let is_keyword = site(index).is_some_and(|site| self.sites[site].header.is_some());
        site(index).is_some()
            && self.forest.loops[index].parent.and_then(site) == site(index)
            && (is_keyword || !restarts(self, index))
    }
}
