//! Differences between two sides' instructions, in words.

use super::phrases::{around, either, list, moved, now, side, stride};
use crate::cause::facts::{ChainSource, CodeChange, Counted};
use crate::cause::shift::Shift;
use crate::loops::wording::figure;

pub fn say(change: &CodeChange, with_links: bool) -> String {
    use CodeChange::*;
    const CYCLES: &str = " cycles an iteration";
    const DEAREST: &str = " instructions on its dearest path";
    match change {
        HiddenByPlacement => "the new code is dearer, but the old loop's address costs it as much".into(),
        Placement { is_worse, addresses, penalty, remedy } => {
            let opening = match addresses {
                Some([from, to]) => format!("same code, moved from {from:#x} to {to:#x}:"),
                None => "placement: the code costs as much, but".into(),
            };
            format!("{opening} the {} loop {penalty}; {remedy} pins it", side(*is_worse))
        }
        AlsoMisplaced { is_worse, code, penalty } => format!(
            "most of the change is placement, as the {} loop {penalty}{}",
            side(*is_worse),
            around("; the code alone takes ", Some(*code), CYCLES)
        ),
        Stride(steps) => stride(steps),
        Repeated { is_worse, name, callees, cycles } => {
            let other = if callees.is_empty() {
                "plain moves".into()
            } else {
                format!("a call to {}", list(callees))
            };
            let [new, old] =
                if *is_worse { [format!("`{name}`"), other] } else { [other, format!("`{name}`")] };
            format!("{new} in place of {old}{}", around(": ", *cycles, CYCLES))
        }
        Straddle { is_worse, load, store, cycles } => {
            let what = either(
                *is_worse,
                "straddles a recent store, so forwarding fails",
                "no longer straddles a recent store",
            );
            format!("a load {what}: `{load}` after `{store}`{}", around(", ", *cycles, CYCLES))
        }
        Calls { is_worse, callees, is_inlining, calls } => {
            let what = match is_inlining {
                true => format!("the call to {} is {} inlined", list(callees), now(!is_worse)),
                false => format!("{} calls {}", now(*is_worse), list(callees)),
            };
            what + &around(": ", *calls, " calls an iteration")
        }
        CalleeCost { callees, cycles } => {
            format!(
                "its callee {} got {}: {cycles}{CYCLES}",
                list(callees),
                either(cycles.rose(), "dearer", "cheaper")
            )
        }
        Count(what, each) => count(*what, *each),
        SlowInstruction { is_worse, mnemonic, cycles } => {
            format!(
                "a slow instruction{}: `{mnemonic}`, {}{CYCLES}",
                either(*is_worse, "", " is gone"),
                figure(*cycles)
            )
        }
        Vectors { bits, unroll } => {
            let what = match bits.figures() {
                [_, 0.0] => "vectorization lost",
                [0.0, _] => "now vectorized",
                _ => either(bits.rose(), "wider vectors", "vectorization narrowed"),
            };
            format!("{what}: {}", widths(*bits, *unroll))
        }
        CostlyVectors { bits, unroll, shuffles, instructions } => {
            let what = either(bits.rose(), "now vectorized, at a loss", "no longer vectorized");
            let work = [
                shuffles.map(|each| format!("{each} shuffles")),
                instructions.map(|each| format!("{each} instructions")),
            ];
            let work: Vec<_> = work.into_iter().flatten().collect();
            let work = if work.is_empty() {
                String::new()
            } else {
                format!(", with {} an iteration", work.join(" and "))
            };
            format!("{what}: {}{work}", widths(*bits, *unroll))
        }
        Chain { source, cycles, links, repeats } => {
            let is_worse = cycles.rose();
            let what = match source {
                ChainSource::Results => {
                    format!("a {} dependency chain:", either(is_worse, "longer", "shorter"))
                }
                ChainSource::Memory => {
                    format!("a value is {} carried through memory: the chain takes", now(is_worse))
                }
                ChainSource::FalseDependency(waits) => {
                    format!(
                        "{}: {waits}, so the chain takes",
                        either(is_worse, "false dependency", "a false dependency is gone")
                    )
                }
            };
            let links = format!(
                "; it {} {}{}",
                either(is_worse, "is", "was"),
                links.join(" → "),
                either(*repeats, ", and so on", "")
            );
            format!("{what} {cycles}{CYCLES}{}", either(with_links, &links, ""))
        }
        InnerUnrolling { trips, is_new, instructions } => format!(
            "an inner loop of {trips} trips is {} fully unrolled{}",
            now(*is_new),
            around(": ", *instructions, " instructions an iteration")
        ),
        InnerLoops(cycles) => {
            format!("its inner loops got {}: {cycles}{CYCLES}", either(cycles.rose(), "slower", "faster"))
        }
        Unrolling(factor) => format!("unrolling {} iterations a trip", moved(*factor)),
        Branch { moves, branches } => {
            let what = either(
                branches.rose(),
                "a branch where there was a conditional move",
                "a conditional move where there was a branch",
            );
            format!("{what}: {moves} conditional moves and {branches} branches an iteration")
        }
        Instructions { all, parts } => {
            let parts: String = parts.iter().map(|(name, each)| format!(", {name} {each}")).collect();
            format!("{} instructions: {all} an iteration{parts}", either(all.rose(), "more", "fewer"))
        }
        Limit { is_worse, name, cycles } => {
            format!("{}limited by {name}{}", either(*is_worse, "", "it was "), around(": ", *cycles, CYCLES))
        }
        FunctionCalls { is_new, callees, instructions } => {
            format!("{} calls {}{}", now(*is_new), list(callees), around("; ", *instructions, DEAREST))
        }
        FunctionPaths { cheapest: None, dearest: None } => {
            "its code changed, and some of its cost is not known".into()
        }
        FunctionInstructions(None) => "its instructions changed, but not their number".into(),
        FunctionPaths { cheapest, dearest } => {
            let paths = [("cheapest", cheapest), ("dearest", dearest)].into_iter();
            let paths = paths
                .filter_map(|(which, cycles)| Some(format!("{} cycles on its {which} path", (*cycles)?)));
            paths.collect::<Vec<_>>().join(", and ")
        }
        FunctionCallees(callees) => format!("the cost of its callees changed: {}", list(callees)),
        FunctionInstructions(instructions) => around("", *instructions, DEAREST),
    }
}

fn count(what: Counted, each: Shift) -> String {
    let (more, fewer, noun) = match what {
        Counted::Gathers => ("gathers", "fewer gathers", "gathers or scatters"),
        Counted::Divisions => ("division", "less division", "divisions or square roots"),
        Counted::Checks => ("added bounds checks", "fewer bounds checks", "branches to a panic or an abort"),
        Counted::Spills if each.figures().contains(&0.0) => ("spills", "no more spills", "stack accesses"),
        Counted::Spills => ("more spills", "fewer spills", "stack accesses"),
        Counted::Shuffles => ("more shuffles", "fewer shuffles", "shuffles"),
    };
    format!("{}: {each} {noun} an iteration", either(each.rose(), more, fewer))
}

fn widths(bits: Shift, unroll: Option<Shift>) -> String {
    let [old, new] =
        bits.figures().map(|bits| if bits == 0.0 { "scalar".into() } else { format!("{bits}-bit vectors") });
    format!("{old} → {new}{}", around(", ", unroll, " iterations a trip"))
}
