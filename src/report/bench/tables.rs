//! The tables of timings.

use super::figures;
use crate::bench::{
    Counted, Counters, FunctionTime, Outcome, OverLayouts, ProgramTime, SIDES, Time, TimeChange, Verdict,
};
use crate::loops::Both;
use crate::report::document::{Cell, Column, Document, Link, Table, TableRow};
use crate::report::format::shortened;

const TOP_ROWS: usize = 10;
const WIDEST_NAME: usize = 80;

pub fn add(document: &mut Document, outcome: &Outcome) {
    document.section().table(whole(outcome));
    if let Some(over) = &outcome.over_layouts {
        document.section().table(quarters(over));
    }
    if let Some(both) = outcome.sides.old.counters.zip(outcome.sides.new.counters) {
        document.section().table(counters(both));
    }
    let functions = outcome.functions.iter().enumerate();
    let functions = functions.map(|(at, each)| named(id("function", at), &each.change, &[&label(each)]));
    document.ranking(("Self time by function", TOP_ROWS), columns(&["Function"]), functions);
    let loops = outcome.loops.iter().enumerate();
    let loops = loops
        .map(|(at, each)| named(id("loop", at), &each.change, &[&each.source.label, &each.source.function]));
    document.ranking(("Self time by loop", TOP_ROWS), columns(&["Loop", "Function"]), loops);
    calls(document, outcome);
}

/// A sentence on the loop, or else the function, that has most of the program's change, with the link to its row.
pub fn lead(outcome: &Outcome) -> Option<(String, Link)> {
    let verb = match outcome.verdict {
        Verdict::Slower => "lost",
        Verdict::Faster => "gained",
        _ => return None,
    };
    // The rows that changed come first, and the largest of them first.
    let (at, function) =
        outcome.functions.iter().enumerate().find(|(_, each)| each.change.verdict == outcome.verdict)?;
    let found = outcome.loops.iter().enumerate().find(|(_, each)| each.change.verdict == outcome.verdict);
    let link =
        match found.filter(|(_, each)| each.change.seconds_lost() / function.change.seconds_lost() > 0.5) {
            Some((at, each)) => {
                let words = format!(
                    "the loop at {} in {}",
                    each.source.label,
                    shortened(&each.source.function, WIDEST_NAME)
                );
                Link { words, id: id("loop", at) }
            }
            None => Link { words: shortened(&function.name, WIDEST_NAME), id: id("function", at) },
        };
    Some((format!(" The most time is {verb} in {}.", link.words), link))
}

fn id(kind: &str, at: usize) -> String {
    format!("{kind}-{}", at + 1)
}

fn columns(names: &[&str]) -> Vec<Column> {
    let figures = ["Old", "New", "Ratio", "Interval"].map(Column::figures).into_iter();
    figures.chain([Column::words("Verdict")]).chain(names.iter().copied().map(Column::names)).collect()
}

fn time(time: &Time) -> Cell {
    Cell::figure(figures::time(time), time.seconds)
}

/// The cells under `columns`, without the names.
fn judged(times: [&Time; 2], ratio: Option<f64>, interval: Option<[f64; 2]>, verdict: Verdict) -> Vec<Cell> {
    let [old, new] = times.map(time);
    let interval = Cell::figure(figures::interval(interval), interval.map(|[low, _]| low));
    let verdict = Cell { tone: figures::tone(verdict), ..Cell::text(verdict.word()) };
    vec![old, new, Cell::optional(ratio, figures::ratio), interval, verdict]
}

fn named(id: String, change: &TimeChange, names: &[&String]) -> TableRow {
    let mut cells = judged([&change.old, &change.new], change.ratio, change.interval, change.verdict);
    cells.extend(names.iter().map(|name| Cell::short(name, WIDEST_NAME)));
    TableRow { id: Some(id), ..cells.into() }
}

fn whole(outcome: &Outcome) -> Table {
    let row = |(name, ratio): (&str, &ProgramTime)| {
        let cells = judged(ratio.times.each(), Some(ratio.ratio), ratio.interval, ratio.verdict);
        [cells, vec![Cell::text(name)]].concat()
    };
    let over = outcome.over_layouts.iter().map(|over| ("over layouts", &over.ratio));
    Table::fixed(
        columns(&["Whole program"]),
        [("as built", &outcome.as_built)].into_iter().chain(over).map(row),
    )
}

fn quarters(over: &OverLayouts) -> Table {
    let row = |(side, name): (usize, &str)| {
        let times = over.by_quarter.each()[side].iter().map(time);
        let spread = Cell::text(figures::ratio(*over.spread.each()[side]));
        [Cell::text(name)].into_iter().chain(times).chain([spread]).collect()
    };
    let mut columns = vec![Column::words("Padding")];
    columns.extend(figures::paddings().map(|bytes| Column::figures(format!("{bytes} bytes"))));
    columns.push(Column::figures("Spread"));
    Table::fixed(columns, SIDES.into_iter().enumerate().map(row))
}

fn counters((old, new): (Counters, Counters)) -> Table {
    let events = [
        ("cycles", 0, old.cycles, new.cycles),
        ("instructions", 0, old.instructions, new.instructions),
        ("instructions per cycle", 2, old.instructions_per_cycle, new.instructions_per_cycle),
        ("branch misses", 0, old.branch_misses, new.branch_misses),
        ("cache misses", 0, old.cache_misses, new.cache_misses),
    ];
    let rows = events.into_iter().filter_map(|(name, places, old, new)| {
        let (old, new) = old.zip(new)?;
        let texts =
            [format!("{old:.places$}"), format!("{new:.places$}"), figures::ratio(new / old), name.into()];
        Some(texts.map(Cell::text).to_vec())
    });
    let [old, new, ratio] = ["Old", "New", "Ratio"].map(Column::figures);
    Table::fixed([old, new, ratio, Column::names("Hardware counter")], rows)
}

fn label(function: &FunctionTime) -> String {
    match function.includes.join(", ") {
        callees if callees.is_empty() => function.name.clone(),
        callees => format!("{}, timed with its calls of {callees}", function.name),
    }
}

fn calls(document: &mut Document, outcome: &Outcome) {
    let row = |name: &String, counted: Both<Counted>| {
        let calls = counted.each().map(|side| Cell::count(side.calls));
        let instructions = counted.each().map(|side| Cell::count(side.instructions));
        let times = counted.each().map(|side| Cell::optional(side.seconds_per_call, figures::seconds));
        [&calls[..], &instructions, &times, &[Cell::short(name, WIDEST_NAME)]].concat()
    };
    let timed =
        outcome.functions.iter().filter_map(|function| Some(row(&label(function), function.counted?)));
    let rows: Vec<_> =
        timed.chain(outcome.untimed.iter().map(|function| row(&function.name, function.counted))).collect();
    let figures = ["Old calls", "New calls", "Old instr.", "New instr.", "Old per call", "New per call"];
    let columns = [&figures.map(Column::figures)[..], &[Column::names("Function")]].concat();
    document.ranking(("Counted calls and instructions", TOP_ROWS), columns, rows.into_iter());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_the_machine_lacks_is_left_out() {
        let side = |cycles| Counters::new([Some(cycles), Some(3000.0), Some(10.0), None]).unwrap();
        let rows = counters((side(1000.0), side(2000.0))).rows;
        let rows: Vec<_> =
            rows.iter().map(|row| row.cells.iter().map(|cell| &cell.text).collect::<Vec<_>>()).collect();
        assert_eq!(rows[0], ["1000", "2000", "2.00", "cycles"]);
        assert_eq!(rows[2], ["3.00", "1.50", "0.50", "instructions per cycle"]);
        assert_eq!(rows.len(), 4);
    }
}
