//! What became of a loop or its nest, in words.

use super::phrases::{either, now, side};
use crate::cause::facts::ShapeChange;

pub fn say(change: &ShapeChange) -> String {
    use ShapeChange::*;
    // What the side without the loop has.
    let instead = |is_new: bool| either(is_new, "it was", "now");
    match change {
        Interchanged { is_matched: true } => "the loops of the nest are interchanged".into(),
        Interchanged { .. } => "the loops of its nest are interchanged, and their work does not match".into(),
        Flattened { is_new, trips } => {
            let which =
                trips.map_or("an outer loop".into(), |trips| format!("an inner loop of {trips} trips"));
            format!("{which} is {} fully unrolled", now(*is_new))
        }
        Depth(levels) => {
            let [old, new] = levels.shown();
            format!("the nest had {old} levels of machine loops, and now has {new}")
        }
        Split(loops) => match loops.shown() {
            [old, new] if loops.rose() => {
                format!("its work is now distributed over {new} loops, where it had {old}")
            }
            [old, new] => format!("{old} loops are now fused into {new}"),
        },
        Jammed { is_new, factor, is_vector: true } => {
            format!("the nest is {} vectorized on its outer loop, by {factor}", now(*is_new))
        }
        Jammed { is_new, factor, .. } => {
            format!("the outer loop is {} unrolled {factor} times and jammed into this one", now(*is_new))
        }
        InNest { line: Some(line) } => format!("it is compared with its nest, at line {line}"),
        InNest { line: None } => "it is compared with its nest".into(),
        LibraryCall { is_new, routine, is_length_known } => {
            let when = format!("; slower {} the length is short", either(*is_new, "unless", "if"));
            format!("{} a call to {routine}{}", instead(*is_new), either(*is_length_known, "", &when))
        }
        Unrolled { is_new, iterations: Some(count) } => {
            format!("{} fully unrolled: {count} iterations", instead(*is_new))
        }
        Unrolled { is_new, .. } => format!(
            "its code {} there without a loop: fully unrolled, or folded",
            either(*is_new, "was", "is")
        ),
        LoneVersion { is_new, role } => {
            format!("only the {} build has this {} loop", side(*is_new), role.word())
        }
        LoneLoop { is_new, iterations: Some(count) } => {
            format!(
                "the {} build has no such loop; with {count} iterations, it may be fully unrolled there",
                side(!is_new)
            )
        }
        LoneLoop { is_new, .. } => format!("the {} build has no such loop here", side(!is_new)),
        LoneFunction { is_new } => format!("only the {} build has this function", side(*is_new)),
        OtherLines(lines) => {
            format!(
                "the two machine loops hold different parts of the source loop: {}",
                lines.shown().join(" lines and ")
            )
        }
        Trips(trips) => {
            let [old, new] = trips.shown();
            format!("the same instructions now run {new} times, not {old}")
        }
        NoFigure { is_new, why } => format!("the {} loop has no figure: {why}", side(*is_new)),
        OlderBaseline => {
            "it changed, and the baseline was costed by another model or version; save the baseline again"
                .into()
        }
    }
}
