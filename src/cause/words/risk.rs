//! What the data decide, in words.

use super::phrases::{either, from_to, list, now, side, stride};
use crate::cause::facts::{BranchWins, Branchless, OtherSide, Risk};
use crate::loops::Role;
use crate::loops::wording::{figure, shortened};

pub fn say(risk: &Risk) -> String {
    use Risk::*;
    let then = |is_new: bool| either(is_new, "slower", "faster");
    match risk {
        Recursion { function, is_inlined_now: true } => {
            format!("{function} is now inlined into itself, so its recursion makes fewer calls")
        }
        Recursion { function, .. } => format!(
            "{function} is no longer inlined into itself, so each level of its recursion is a call: slower if it recurses deeply"
        ),
        Branch { is_new, other, wins } => branch(*is_new, *other, *wins),
        LoopExits { is_new } => format!(
            "its inner trips are few and vary, and the {} build splits them among more loops: {} if their ends are mispredicted",
            side(*is_new),
            then(*is_new)
        ),
        IndirectJump { is_new, replaces_table } => {
            let what = either(*is_new, "an indirect jump where there was none", "an indirect jump is gone");
            let table = format!(" (the case {} a load from a table)", either(*is_new, "was", "is"));
            format!(
                "{what}{}: {} if its target is hard to predict",
                either(*replaces_table, &table, ""),
                then(*is_new)
            )
        }
        Dispatch(jumps) => {
            let what =
                either(jumps.rose(), "each handler has its own dispatch jump now", "dispatch jumps merged");
            format!(
                "{what}: {jumps} indirect jumps; {} if the next handler is hard to predict",
                then(!jumps.rose())
            )
        }
        Stride(steps) => format!("{}; {} if the arrays outgrow the cache", stride(steps), then(steps.is_new)),
        Prefetches(count) => {
            format!(
                "prefetches {}: {count}; {} if the data are not in the cache",
                either(count.rose(), "added", "gone"),
                then(!count.rose())
            )
        }
        StreamingStores(count) if count.rose() => {
            format!("streaming stores added: {count}; slower if the output would have stayed in the cache")
        }
        StreamingStores(count) => {
            format!("streaming stores gone: {count}; slower if the output outgrows the cache")
        }
        Call { is_new, callee, other } => match other {
            OtherSide::Inlines => {
                format!("the call to {callee} is {} inlined, and its time depends on the data", now(!is_new))
            }
            OtherSide::CallsLess => format!(
                "the {} loop calls {callee} more often, and its time depends on the data",
                side(*is_new)
            ),
            OtherSide::Lacks => {
                format!("only the {} loop calls {callee}, whose time depends on the data", side(*is_new))
            }
        },
        Instruction { is_new, name } => {
            format!("only the {} loop has `{name}`, whose time depends on the data", side(*is_new))
        }
        InnerLoop { is_new } => format!("only the {} loop has an inner loop whose trips vary", side(*is_new)),
        Around(unknown, cycles) => {
            let change = cycles.map_or("changed".into(), |cycles| format!("went {} cycles", from_to(cycles)));
            format!(
                "the code around {} {change}, which matters only if that is short",
                shortened(&unknown.described(), 60)
            )
        }
        NoSlowerPath { best } => {
            format!("no path is slower, and the best takes {} times as long", figure(*best))
        }
        SlowerPath { taken, skipped, ratio, other_ratio } => {
            let when = match (&taken[..], &skipped[..]) {
                ([], []) => "on some of its paths".into(),
                ([], _) => format!("if line {} is skipped", list(skipped)),
                _ => format!("if the path through line {} is taken", list(taken)),
            };
            format!(
                "slower {when}: {} times, against {} on another path",
                figure(*ratio),
                figure(*other_ratio)
            )
        }
        MinorVersion { role, is_own_row, cycles } => {
            let when = match role {
                Role::Remainder => "runs only the last few iterations, or if a run-time check fails",
                Role::Peel => "runs only the first few iterations",
                _ => "runs only if a run-time check fails",
            };
            let change = format!("went {} cycles an iteration", from_to(*cycles));
            match is_own_row {
                true => format!("this {} loop {change}, but {when}", role.word()),
                false => format!("its {} loop, which {when}, {change}", role.word()),
            }
        }
        Denormals => {
            "the start-up code that flushes denormals to zero is gone: slower if its values get that small"
                .into()
        }
    }
}

fn branch(is_new: bool, other: Branchless, wins: BranchWins) -> String {
    let other = match other {
        Branchless::Masked => "masked vector code",
        Branchless::ConditionalMove => "a conditional move",
        Branchless::Straight => "straight code",
    };
    let when = either(wins == BranchWins::Always, "the test is easy to predict", "the test is rarely true");
    match (is_new, wins) {
        (true, BranchWins::Never) => {
            format!("a branch where there was {other}: slower if the test is hard to predict")
        }
        (true, _) => format!(
            "a branch where there was {other}: slower if the test is hard to predict, faster if {when}"
        ),
        (false, BranchWins::Never) => {
            format!("{other} where there was a branch: faster if the test is hard to predict")
        }
        (false, _) => {
            format!("{other} where there was a branch: slower if {when}, faster if it is hard to predict")
        }
    }
}
