//! Differences in what a compiler says of a loop, in words.

use super::phrases::{either, moved};
use crate::cause::facts::{StatedBound, StatedChange, UnitsPart};

pub fn say(change: &StatedChange) -> String {
    use StatedChange::*;
    match change {
        Unpipelined { is_new: true, has_tried, why } => {
            format!("{}: {why}", either(*has_tried, "no schedule found", "disqualified"))
        }
        Unpipelined { has_tried, why, .. } => {
            format!(
                "now pipelined; {}: {why}",
                either(*has_tried, "no schedule was found", "it was disqualified")
            )
        }
        Unrolling { factor, ii } => {
            let ii = ii.map_or(String::new(), |[old, new]| format!(", with ii {old} before and {new} now"));
            format!("unrolling {}{ii}", moved(*factor))
        }
        Dependency(cycles) => format!("dependency bound {}", bound(cycles)),
        Resources { bound: cycles, units, part } => {
            let limit = match part {
                UnitsPart::SetOnlyTheBound => format!("it comes from the {units}"),
                UnitsPart::StillLimit => format!("the {units} still limit it"),
                UnitsPart::NowLimit => format!("the {units} now limit it"),
                UnitsPart::NoLongerLimit => format!("the {units} no longer limit it"),
            };
            format!("resource bound {}; {limit}", bound(cycles))
        }
        Scheduling { is_new, for_registers, ii, bound, attempts } => format!(
            "{}{} forced a higher ii, {ii} against a bound of {bound}{}",
            either(*is_new, "", "in the old build "),
            either(*for_registers, "register pressure", "the scheduler"),
            attempts.as_ref().map_or(String::new(), |attempts| format!(" ({attempts})"))
        ),
        Unexplained(ii) => format!("ii {}; the compiler gives no reason", moved(*ii)),
        Advice(advice) => format!("the compiler's advice: {advice}"),
        Options(changes) => format!("options differ: {}", changes.join("; ")),
    }
}

fn bound(StatedBound { a_trip, an_iteration }: &StatedBound) -> String {
    match an_iteration {
        Some(each) => format!("{} an iteration ({} a trip)", moved(*each), a_trip.shown().join(" to ")),
        None => moved(*a_trip),
    }
}
