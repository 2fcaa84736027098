//! What two runs show, in words.

use super::phrases::{around, either, from_to, side};
use crate::cause::facts::{Event, Operation, Replaced, RunChange, WhyMispredicted, WhyMissed};
use crate::loops::source::file_name;
use crate::loops::wording::grouped;

pub fn say(change: &RunChange) -> String {
    use RunChange::*;
    match change {
        Mispredicts { event, why } => {
            let why = match why {
                WhyMispredicted::FewerJumps(jumps) => {
                    let [old, new] = jumps.figures();
                    format!("{old} indirect jump{} became {new}", either(old == 1.0, "", "s"))
                }
                WhyMispredicted::ConditionalMove => {
                    either(event.is_new, "it was a cmov", "it is a cmov now").into()
                }
                WhyMispredicted::Vectorized => format!(
                    "it {}, without a branch",
                    either(event.is_new, "was vectorized", "is vectorized now")
                ),
                WhyMispredicted::InAll(count) => format!("{count} mispredictions in all"),
            };
            format!("{}; {why}", happens(event, ["mispredicts", "mispredict"], ""))
        }
        Misses { event, level, why } => {
            let why = match why {
                WhyMissed::Prefetches => {
                    either(event.is_new, ": the prefetches are gone", ": it is prefetched now").into()
                }
                WhyMissed::Stride(bytes) => format!(": the stride went {} bytes", from_to(*bytes)),
                WhyMissed::LinesInAll(lines) => around(": ", *lines, " lines fetched in all"),
            };
            match level {
                Some(level) => {
                    happens(event, ["misses", "miss"], [" L1", " L2", " the last cache"][*level]) + &why
                }
                None => happens(event, ["needs", "need"], " a new line") + &why,
            }
        }
        FailedForward(event) => {
            happens(event, ["waits", "wait"], "") + " for a store that holds only a part of its bytes"
        }
        Repeats { is_new, times, bytes } => format!(
            "it {} a `rep` instruction, which is slow to start, {} times for {bytes:.0} bytes each",
            either(*is_new, "now uses", "used to use"),
            whole(*times)
        ),
        UncountedRepeats { is_new, times } => format!(
            "the {} build runs a `rep` instruction {} times; its length is not counted, so those cycles are a lower bound",
            side(*is_new),
            whole(*times)
        ),
        EvenBranch { is_new, times, rarer_share, cycles_at_risk } => format!(
            "the {} build has a branch for a conditional move, and it goes the rarer way {:.0}% of {} times; if that is \
             mispredicted, which counts cannot show, it costs up to about {} cycles more",
            side(*is_new),
            100.0 * rarer_share,
            whole(*times),
            whole(*cycles_at_risk),
        ),
        Instructions { all, mix } => {
            let part = |(name, change): &(&str, f64)| {
                format!("{} {} {name}", whole(change.abs()), either(*change > 0.0, "more", "fewer"))
            };
            format!("{}: {all} instructions ran", mix.iter().map(part).collect::<Vec<_>>().join(", "))
        }
        Pace { cycles, limits } => {
            let limits = match limits {
                [Some(old), Some(new)] if old != new => format!("hot paths are limited by {old} → {new}: "),
                _ => limits[usize::from(cycles.rose())].as_ref().map_or(String::new(), |limit| {
                    format!("the {} hot paths are limited by {limit}: ", side(cycles.rose()))
                }),
            };
            format!("{limits}{cycles} cycles an instruction")
        }
        NewCalls { is_new, callee, calls, bytes, instructions, replaced } => format!(
            "the {} build calls {callee} {} times, for {}{instructions:.0} instructions a call, where the {} has {}",
            side(*is_new),
            whole(*calls),
            bytes.map_or(String::new(), |bytes| format!("about {bytes:.1} bytes and ")),
            side(!is_new),
            match replaced {
                Replaced::Loop(Some(line)) => format!("the loop at line {line}"),
                Replaced::Loop(None) => "a loop".into(),
                Replaced::InlineCode => "inline code".into(),
            },
        ),
        IdleMainLoop { is_new, line, unroll, share, each_entry, is_short } => {
            let place = line.map_or(String::new(), |line| format!("at line {line}, "));
            let did = if *share == 0.0 {
                "never runs".into()
            } else {
                format!("does only {:.0}% of the iterations", 100.0 * share)
            };
            let idles = format!("the {} main loop ({unroll} iterations a trip) {did}", side(*is_new));
            match is_short {
                true => format!(
                    "{place}trips are so short that {idles}: the remainder does {each_entry:.1} an entry"
                ),
                false => format!(
                    "{place}a run-time check, usually for aliasing, {} fails, so {idles}, though an entry has {each_entry:.0} iterations",
                    either(*share == 0.0, "always", "mostly")
                ),
            }
        }
        CountedWithLoop(Some(line)) => format!("its cycles are counted with the loop at line {line}"),
        CountedWithLoop(None) => "its cycles are counted with the loop around it".into(),
        CountedWithFunction(name) => format!("its cycles are counted with {name}"),
        Moved { offsets, boundary } => {
            let how = offsets.map_or("to the same offset of another cache line".into(), |offsets| {
                format!("from offset {} of a cache line", offsets.shown().join(" to offset "))
            });
            let crossing = boundary.map(|bytes| format!(", and now crosses a {bytes}-byte boundary"));
            format!("it moved {how}{}", crossing.unwrap_or_default())
        }
    }
}

fn whole(count: f64) -> String {
    grouped(count.round() as u64)
}

/// Such as "the load at x.c:3 now misses L2 every time".
fn happens(event: &Event, [does, to_do]: [&str; 2], object: &str) -> String {
    let culprit = match event.culprit {
        Operation::Branch => "branch",
        Operation::IndirectJump => "indirect jump",
        Operation::IndirectCall => "indirect call",
        Operation::Return => "return",
        Operation::Load => "load",
        Operation::Store => "store",
    };
    let place = event
        .line
        .as_ref()
        .map_or(format!("{:#x}", event.address), |(file, line)| format!("{}:{line}", file_name(file)));
    let verb = if event.is_new { format!("now {does}") } else { format!("used to {to_do}") };
    let often = match 100.0 * event.share {
        99.5.. => "every time".into(),
        percent @ 10.0.. => format!("{percent:.0}% of the time"),
        percent => format!("{percent:.1}% of the time"),
    };
    format!("the {culprit} at {place} {verb}{object} {often}")
}
