//! Callgrind's profile format, for `callgrind_annotate` and KCachegrind.
//!
//! It has no calls, because the format wants the cost inside each, which counts do not give.

use crate::profile::{Summary, Tally};
use crate::report::format::printable;

/// Callgrind's name for each event, and the statistic behind it.
const EVENTS: [(&str, &str); 7] = [
    ("Ir", "instructions"),
    ("Dr", "loads"),
    ("Dw", "stores"),
    ("Bc", "branches"),
    ("Taken", "branches_taken"),
    ("Flops", "flops"),
    ("Calls", "calls"),
];
/// These follow if the run was simulated. Callgrind's own tell loads from stores, so only its mispredictions fit.
const SIMULATED_EVENTS: [(&str, &str); 6] = [
    ("Bcm", "branch_mispredictions"),
    ("Bim", "indirect_mispredictions"),
    ("Brm", "return_mispredictions"),
    ("L1m", "l1_misses"),
    ("L2m", "l2_misses"),
    ("LLm", "cache_misses"),
];
const NO_FILE: &str = "???";

pub fn callgrind(summary: &Summary) -> String {
    let simulated: &[_] = if summary.heading.simulation.is_some() { &SIMULATED_EVENTS } else { &[] };
    let events = [&EVENTS, simulated].concat();
    let costs = |tally: &Tally| Vec::from_iter(events.iter().map(|event| tally.get(event.1)));
    let command = shell_words::join(&summary.heading.command);
    let mut out =
        format!("# callgrind format\nversion: 1\ncreator: cyclediff\ncmd: {}\n", printable(&command));
    out.extend(summary.heading.notes.iter().map(|note| format!("desc: Note: {}\n", printable(note))));
    out += &format!(
        "positions: line\nevents: {}\n",
        Vec::from_iter(events.iter().map(|event| event.0)).join(" ")
    );
    out += &line("summary:", costs(&summary.totals));
    // A name that starts with a bracket would be taken for a reference, so each gets its own number.
    let mut numbers = 1..;
    let mut named =
        |key: &str, name: &str| format!("{key}=({}) {}\n", numbers.next().unwrap_or(0), printable(name));
    for function in &summary.functions {
        let mut rest = costs(&function.tally);
        let busiest = function.lines.iter().max_by_key(|(_, tally)| tally.get("calls"));
        let home = busiest.map_or(NO_FILE, |((file, _), _)| file);
        let mut body = String::new();
        let mut current = home;
        for ((file, number), tally) in &function.lines {
            if std::mem::replace(&mut current, file) != &**file {
                body += &named("fi", file);
            }
            body += &line(&number.to_string(), costs(tally));
            rest.iter_mut().zip(costs(tally)).for_each(|(rest, cost)| *rest = rest.saturating_sub(cost));
        }
        out += &format!(
            "\n{}{}{}",
            named("ob", &function.object),
            named("fl", home),
            named("fn", &function.name)
        );
        if rest.iter().any(|&cost| cost > 0) {
            out += &line("0", rest);
        }
        out += &body;
    }
    out + "\n" + &line("totals:", costs(&summary.totals))
}

fn line(start: &str, costs: Vec<u64>) -> String {
    format!("{start} {}\n", Vec::from_iter(costs.iter().map(u64::to_string)).join(" "))
}
