//! What decides, where the code alone does not: the causes that come with a range of ratios.

use super::{Side, figure, list};
use crate::compare::verdict::Case;
use crate::compare::{Cause, Verdict};
use crate::loops::{Leeway, LeewayKind};

const SIDES: [&str; 2] = ["old", "new"];

/// `verdict` is that of a ratio.
pub fn decider(sides: [Side; 2], cases: &[Case], verdict: impl Fn(f64) -> Verdict) -> Option<Cause> {
    let lone = cases.iter().flat_map(|case| {
        (0..2).flat_map(move |side| case.lone[side].iter().map(move |leeway| (side, leeway)))
    });
    // A call that the other side makes on another way is a matter of ways.
    let is_own = |&(side, leeway): &(usize, &Leeway)| {
        !sides[1 - side].code.contents.callees.contains(&leeway.name) || sides[1 - side].code.paths == 1
    };
    let swing = |(_, leeway): &(usize, &Leeway)| {
        (
            leeway.kind >= LeewayKind::Misprediction,
            leeway.most.map_or(f64::INFINITY, |most| most * leeway.times),
        )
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
        .or_else(|| widest.map(|(side, leeway)| only_one_has(sides, side, leeway, cases, &verdict)))
        .or_else(|| ways_differ.then(|| ways(sides[1], slower, other)))
        .or_else(|| both_leave_out(sides, cases))
}

/// Each level that is inlined saves a call, and makes one machine loop stand for several.
fn recursion(sides: [Side; 2]) -> Option<Cause> {
    let name = &sides[1].found.function;
    let is_recursive = |side: &Side| side.code.contents.callees.contains(&side.found.function);
    let inlines =
        sides.map(|side| side.inlines(name) || side.found.inlined.iter().any(|call| call.callee == *name));
    let what = match inlines {
        [true, false] => {
            "is no longer inlined into itself, so each level of its recursion is a call: slower if it recurses deeply"
        }
        [false, true] => "is now inlined into itself, so its recursion makes fewer calls",
        _ => return None,
    };
    sides.iter().all(is_recursive).then(|| Cause::new("recursion", format!("{name} {what}")))
}

fn only_one_has(
    sides: [Side; 2],
    side: usize,
    leeway: &Leeway,
    cases: &[Case],
    verdict: impl Fn(f64) -> Verdict,
) -> Cause {
    let (name, which) = (&leeway.name, SIDES[side]);
    let [exposed, other] = [sides[side], sides[1 - side]];
    let say = |if_new: &str, if_old: &str| if side == 1 { if_new.to_string() } else { if_old.to_string() };
    let then = say("slower", "faster");
    let counts = |of: fn(Side) -> u32| format!("{} → {}", of(sides[0]), of(sides[1]));
    let (kind, text) = match (leeway.kind, name.as_str()) {
        (LeewayKind::Misprediction, "branch") => ("branch", branch(sides, side, cases, verdict)),
        (LeewayKind::Misprediction, "loop exit") => (
            "short_trips",
            format!(
                "its inner trips are few and vary, and the {which} build splits them among more loops: {then} if their ends are mispredicted"
            ),
        ),
        (LeewayKind::Misprediction, _) if other.code.contents.indirect_jumps == 0 => {
            let what = say("an indirect jump where there was none", "an indirect jump is gone");
            let loads = say("was", "is");
            let table = (other.code.paths < exposed.code.paths && other.code.mix.loads > 0)
                .then(|| format!(" (the case {loads} a load from a table)"));
            (
                "indirect_jump",
                format!("{what}{}: {then} if its target is hard to predict", table.unwrap_or_default()),
            )
        }
        (LeewayKind::Misprediction, _) => {
            let what = say("dispatch jumps merged", "each handler has its own dispatch jump now");
            let jumps = counts(|side| side.code.contents.indirect_jumps);
            (
                "dispatch",
                format!("{what}: {jumps} indirect jumps; {then} if the next handler is hard to predict"),
            )
        }
        (LeewayKind::CacheMiss, "stride") => {
            ("stride", format!("{}; {then} if the arrays outgrow the cache", stride(sides, side)))
        }
        (LeewayKind::CacheMiss, "prefetch") => {
            let (what, prefetches) =
                (say("prefetches gone", "prefetches added"), counts(|side| side.code.contents.prefetches));
            ("prefetch", format!("{what}: {prefetches}; {then} if the data are not in the cache"))
        }
        (LeewayKind::CacheMiss, _) => {
            let stores = counts(|side| side.code.contents.streaming_stores);
            let text = match sides[1].code.contents.streaming_stores {
                0 => format!("streaming stores gone: {stores}; slower if the output outgrows the cache"),
                _ => format!(
                    "streaming stores added: {stores}; slower if the output would have stayed in the cache"
                ),
            };
            ("streaming_stores", text)
        }
        (LeewayKind::Call, _) if other.inlines(name) => {
            let what = say("is no longer inlined", "is now inlined");
            ("call", format!("the call to {name} {what}, and its time depends on the data"))
        }
        (LeewayKind::Call, _) if other.callees().contains(&name.as_str()) => {
            ("call", format!("the {which} loop calls {name} more often, and its time depends on the data"))
        }
        (LeewayKind::Call, _) => {
            ("call", format!("only the {which} loop calls {name}, whose time depends on the data"))
        }
        (LeewayKind::Instruction, _) => {
            ("lower_bound", format!("only the {which} loop has `{name}`, whose time depends on the data"))
        }
        (LeewayKind::InnerLoop, _) => {
            ("lower_bound", format!("only the {which} loop has an inner loop whose trips vary"))
        }
    };
    Cause::new(kind, text)
}

/// `side` is the one that branches.
fn branch(sides: [Side; 2], side: usize, cases: &[Case], verdict: impl Fn(f64) -> Verdict) -> String {
    let [branchy, straight] = [sides[side], sides[1 - side]];
    let select = match straight {
        _ if straight.code.vector_bytes > branchy.code.vector_bytes
            && straight.found.traits.calls.is_empty() =>
        {
            "masked vector code"
        }
        _ if straight.code.mix.conditional_moves > 0 => "a conditional move",
        _ => "straight code",
    };
    let branchy_wins = [Verdict::Degraded, Verdict::Improved][side];
    let wins = cases.iter().filter(|case| verdict(case.ratio) == branchy_wins).count();
    let when = if wins == cases.len() { "the test is easy to predict" } else { "the test is rarely true" };
    match side {
        1 if wins == 0 => format!("a branch where there was {select}: slower if the test is hard to predict"),
        1 => format!(
            "a branch where there was {select}: slower if the test is hard to predict, faster if {when}"
        ),
        _ if wins == 0 => format!("{select} where there was a branch: faster if the test is hard to predict"),
        _ => format!("{select} where there was a branch: slower if {when}, faster if it is hard to predict"),
    }
}

/// `side` is the one whose stride leaves the cache line.
pub fn stride(sides: [Side; 2], side: usize) -> String {
    let [old, new] = sides.map(|side| match side.code.strides.last() {
        Some(&bytes) if side.code.far_lines == 0 || bytes >= 64 => {
            format!("{} bytes", crate::loops::wording::grouped(bytes))
        }
        _ => "a run-time step".into(),
    });
    let what = if side == 1 {
        "the stride now leaves the cache line"
    } else {
        "the stride no longer leaves the cache line"
    };
    let is_reordered =
        sides.iter().all(|side| side.found.parent.is_some()) && sides[1 - side].code.far_lines == 0;
    let order = if is_reordered { ", as the loops are interchanged in one build only" } else { "" };
    format!("{what}{order}: {old} → {new} a trip")
}

fn ways(new: Side, slower: Option<&Case>, fastest: &Case) -> Cause {
    let line = |distance: &i32| Some((i64::from(new.found.line?) + i64::from(*distance)).to_string());
    let only_in = |a: &Case, b: &Case| {
        a.lines[1].iter().filter(|each| !b.lines[1].contains(each)).filter_map(line).collect::<Vec<_>>()
    };
    let Some(slower) = slower else {
        return Cause::new(
            "paths",
            format!("no path is slower, and the best takes {} times as long", figure(fastest.ratio)),
        );
    };
    let when = match (only_in(slower, fastest), only_in(fastest, slower)) {
        (lines, _) if !lines.is_empty() => format!("if the path through line {} is taken", list(&lines)),
        (_, lines) if !lines.is_empty() => format!("if line {} is skipped", list(&lines)),
        _ => "on some of its paths".into(),
    };
    Cause::new(
        "paths",
        format!(
            "slower {when}: {} times, against {} on another path",
            figure(slower.ratio),
            figure(fastest.ratio)
        ),
    )
}

fn both_leave_out(sides: [Side; 2], cases: &[Case]) -> Option<Cause> {
    let shared = cases
        .iter()
        .flat_map(|case| &case.shared)
        .filter(|leeway| leeway.kind < LeewayKind::Misprediction)
        .max_by_key(|leeway| leeway.most.is_none())?;
    let what = crate::loops::wording::shortened(&shared.described(), 60);
    let [old, new] = sides.map(|side| figure(side.eii));
    Some(Cause::new(
        "lower_bound",
        format!(
            "the code around {what} went from {old} to {new} cycles, which matters only if that is short"
        ),
    ))
}
