//! A loop's disassembly, with what a reader needs to know of each instruction.

use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::naming::Name;
use super::trip::Costs;
use crate::isa::{Class, Flow};
use crate::loops::{BodyLine, BoundKind};

/// In address order, without padding.
pub fn of(analysis: &Analysis, costs: &Costs, index: usize, name: Option<Name>) -> Vec<BodyLine> {
    let Analysis { reader, graph, forest, sites, .. } = analysis;
    let trip = costs[index].as_ref().ok().map(|costed| &costed.trip);
    // Every instruction takes part in the issue bound, so a mark would say nothing.
    let is_telling =
        trip.and_then(|trip| trip.cost.bounds.first()).is_some_and(|bound| bound.kind != BoundKind::Issue);
    let binding = trip
        .iter()
        .filter(|_| is_telling)
        .flat_map(|trip| trip.cost.binding.iter().map(|&at| trip.code[at].address));
    let binding: FxHashSet<u64> = binding.collect();
    let on_path = trip.map(|trip| trip.blocks().collect::<FxHashSet<usize>>());
    let spills: FxHashSet<u64> = costs[index]
        .iter()
        .flat_map(|costed| costed.others.iter().chain(trip))
        .flat_map(|trip| trip.stack_accesses())
        .collect();
    let lines = |at: usize| {
        let (site, keyword) = (analysis.site_of[at]?, name?.site);
        let frames = sites.stack(site).map(|site| &sites[site].frame);
        let innermost = frames
            .filter(|frame| frame.file == sites[keyword].frame.file)
            .map(|frame| frame.line)
            .find(|&line| line != 0)?;
        let own =
            if sites.beside(site, keyword).is_some() { sites.line_beside(site, keyword)? } else { innermost };
        Some((own, Some(innermost).filter(|&line| line != own)))
    };
    let mut blocks = forest.loops[index].blocks.clone();
    blocks.sort_unstable();
    let code =
        blocks.into_iter().flat_map(|block| graph.blocks[block].span.clone().map(move |at| (block, at)));
    let line = |(block, at): (usize, usize)| {
        let each = &graph.instructions[at];
        let last = &graph.instructions[graph.blocks[block].span.end - 1];
        let in_inner_loop = forest.innermost[block] != Some(index);
        let (source_line, inlined_line) = lines(at).unzip();
        BodyLine {
            address: Some(reader.shown(each.address)),
            text: reader.text(each),
            binds: binding.contains(&each.address),
            off_path: !in_inner_loop && on_path.as_ref().is_some_and(|on_path| !on_path.contains(&block)),
            source_line,
            inlined_line: inlined_line.flatten(),
            target: match each.flow {
                Flow::Jump(target) | Flow::Branch(target, _) => Some(reader.shown(target)),
                _ => None,
            },
            dispatch: (last.flow == Flow::IndirectJump).then_some(last.address),
            in_inner_loop,
            is_spill: spills.contains(&each.address) && !each.is_call(),
            usage: None,
        }
    };
    code.filter(|&(_, at)| graph.instructions[at].class != Class::Nop).map(line).collect()
}
