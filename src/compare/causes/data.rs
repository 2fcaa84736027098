//! What decides, where the code alone does not: the causes that come with a range of ratios.

use super::per_iteration::PerIteration;
use crate::cause::{BranchWins, Branchless, Cause, OtherSide, Risk, Shift, Stride};
use crate::compare::Verdict;
use crate::compare::verdict::Case;
use crate::loops::{Contents, Leeway, LeewayKind};

/// `verdict` is that of a ratio.
pub fn decider(sides: [PerIteration; 2], cases: &[Case], verdict: impl Fn(f64) -> Verdict) -> Option<Cause> {
    let lone = cases.iter().flat_map(|case| {
        (0..2).flat_map(move |side| case.lone[side].iter().map(move |leeway| (side, leeway)))
    });
    // A call that the other side makes on another way is a matter of ways.
    let is_own = |&(side, leeway): &(usize, &Leeway)| {
        !sides[1 - side].code.contents.callees.contains(&leeway.name) || sides[1 - side].code.paths == 1
    };
    let swing = |(_, leeway): &(usize, &Leeway)| {
        (leeway.kind.is_hazard(), leeway.most.map_or(f64::INFINITY, |most| most * leeway.times))
    };
    let widest =
        lone.filter(is_own).max_by(|a, b| swing(a).partial_cmp(&swing(b)).expect("cycles are numbers"));
    let slower = cases
        .iter()
        .filter(|case| verdict(case.ratio) == Verdict::Degraded)
        .max_by(|a, b| a.ratio.total_cmp(&b.ratio));
    let other = cases.iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio))?;
    let ways_differ = cases.iter().any(|case| verdict(case.ratio) != verdict(other.ratio));
    recursion(sides)
        .or_else(|| widest.and_then(|(side, leeway)| only_one_has(sides, side, leeway, cases, &verdict)))
        .or_else(|| ways_differ.then(|| ways(sides[1], slower, other)))
        .or_else(|| both_leave_out(sides, cases))
        .map(Cause::Risk)
}

/// Each level that is inlined saves a call, and makes one machine loop stand for several.
fn recursion(sides: [PerIteration; 2]) -> Option<Risk> {
    let name = &sides[1].found.function;
    let is_recursive = |side: &PerIteration| side.code.contents.callees.contains(&side.found.function);
    let inlines =
        sides.map(|side| side.inlines(name) || side.found.inlined.iter().any(|call| call.callee == *name));
    (inlines[0] != inlines[1] && sides.iter().all(is_recursive))
        .then(|| Risk::Recursion { function: name.clone(), is_inlined_now: inlines[1] })
}

fn only_one_has(
    sides: [PerIteration; 2],
    side: usize,
    leeway: &Leeway,
    cases: &[Case],
    verdict: impl Fn(f64) -> Verdict,
) -> Option<Risk> {
    let (name, is_new) = (leeway.name.clone(), side == 1);
    let [exposed, other] = [sides[side], sides[1 - side]];
    let counts = |of: fn(&Contents) -> u32| Shift::between(sides.map(|side| of(&side.code.contents)));
    Some(match leeway.kind {
        LeewayKind::Branch => branch(sides, side, cases, verdict),
        LeewayKind::LoopExit => Risk::LoopExits { is_new },
        LeewayKind::IndirectJump if other.code.contents.indirect_jumps == 0 => Risk::IndirectJump {
            is_new,
            replaces_table: other.code.paths < exposed.code.paths && other.code.mix.loads > 0,
        },
        LeewayKind::IndirectJump => Risk::Dispatch(counts(|contents| contents.indirect_jumps)?),
        LeewayKind::Stride => Risk::Stride(stride(sides, side)),
        LeewayKind::NoPrefetch => Risk::Prefetches(counts(|contents| contents.prefetches)?),
        LeewayKind::StreamingStores | LeewayKind::CachedStores => {
            Risk::StreamingStores(counts(|contents| contents.streaming_stores)?)
        }
        LeewayKind::Call => {
            let other = match () {
                () if other.inlines(&name) => OtherSide::Inlines,
                () if other.callees().contains(&name.as_str()) => OtherSide::CallsLess,
                () => OtherSide::Lacks,
            };
            Risk::Call { is_new, callee: name, other }
        }
        LeewayKind::Instruction => Risk::Instruction { is_new, name },
        LeewayKind::InnerLoop => Risk::InnerLoop { is_new },
    })
}

/// `side` is the one that branches.
fn branch(sides: [PerIteration; 2], side: usize, cases: &[Case], verdict: impl Fn(f64) -> Verdict) -> Risk {
    let [branchy, straight] = [sides[side], sides[1 - side]];
    let other = match () {
        () if straight.code.vector_bytes > branchy.code.vector_bytes
            && straight.found.traits.calls.is_empty() =>
        {
            Branchless::Masked
        }
        () if straight.code.mix.conditional_moves > 0 => Branchless::ConditionalMove,
        () => Branchless::Straight,
    };
    let branchy_wins = [Verdict::Degraded, Verdict::Improved][side];
    let wins = match cases.iter().filter(|case| verdict(case.ratio) == branchy_wins).count() {
        0 => BranchWins::Never,
        wins if wins == cases.len() => BranchWins::Always,
        _ => BranchWins::Sometimes,
    };
    Risk::Branch { is_new: side == 1, other, wins }
}

/// `side` is the one whose stride leaves the cache line.
pub fn stride(sides: [PerIteration; 2], side: usize) -> Stride {
    Stride {
        is_new: side == 1,
        bytes: sides.map(|side| {
            side.code.strides.last().copied().filter(|&bytes| side.code.far_lines == 0 || bytes >= 64)
        }),
        is_interchanged: sides.iter().all(|side| side.found.parent.is_some())
            && sides[1 - side].code.far_lines == 0,
    }
}

fn ways(new: PerIteration, slower: Option<&Case>, fastest: &Case) -> Risk {
    let line = |distance: &i32| Some(i64::from(new.found.line?) + i64::from(*distance));
    let only_in = |a: &Case, b: &Case| {
        a.lines[1].iter().filter(|each| !b.lines[1].contains(each)).filter_map(line).collect()
    };
    slower.map_or(Risk::NoSlowerPath { best: fastest.ratio }, |slower| Risk::SlowerPath {
        taken: only_in(slower, fastest),
        skipped: only_in(fastest, slower),
        ratio: slower.ratio,
        other_ratio: fastest.ratio,
    })
}

fn both_leave_out(sides: [PerIteration; 2], cases: &[Case]) -> Option<Risk> {
    let shared = cases.iter().flat_map(|case| &case.shared).filter(|leeway| !leeway.kind.is_hazard());
    let widest = shared.max_by_key(|leeway| leeway.most.is_none())?;
    Some(Risk::Around(widest.clone(), Shift::between(sides.map(|side| side.eii))))
}
