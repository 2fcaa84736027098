//! A comparison that was weighed by a run: one ranking of loops and functions, which adds up to the whole.

use super::rows::{self, place, reason};
use crate::compare::weight::{Cost, FunctionCost, Handler, WholeRun};
use crate::compare::{Comparison, Row, Verdict};
use crate::loops::Both;
use crate::report::document::{Cell, Column, Item, Link, Table, TableRow};
use crate::report::format::{self, counted, grouped, short_name, signed};

const HANDLERS_SHOWN: usize = 3;
const WIDEST_FUNCTION: usize = 36;
/// A change of less than this share of the run gets a row only on request.
const NOTABLE: f64 = 0.0005;
/// A smaller change of the whole run is within what any model gets wrong.
const ABOUT_THE_SAME: f64 = 0.005;

struct Entry {
    cost: Cost,
    verdict: Verdict,
    /// The position of its row, if it is a loop.
    row: Option<usize>,
    place: String,
    function: String,
    reason: String,
    handlers: Vec<Handler>,
}

impl Entry {
    fn link(&self, ids: &[String]) -> Option<Link> {
        Some(Link { words: self.name(), id: ids.get(self.row?)?.clone() })
    }

    fn name(&self) -> String {
        let function = short_name(&self.function, 2 * WIDEST_FUNCTION);
        if self.row.is_some() {
            format!("the loop at {} in {function}", self.place)
        } else {
            format!("{function} {}", self.place)
        }
    }
}

/// The loops and functions that have cycles, in rank order.
fn entries(comparison: &Comparison, run: &WholeRun) -> Vec<Entry> {
    let loops = comparison.rows.iter().enumerate().filter_map(|(at, row)| {
        let (cost, function) = (row.weight.as_ref()?.cost, row.subject().function.clone());
        Some(Entry {
            cost,
            verdict: row.verdict,
            row: Some(at),
            place: place(row),
            function,
            reason: reason(row),
            handlers: row.weight.as_ref()?.handlers.clone(),
        })
    });
    let functions = run.functions.iter().map(|each| Entry {
        cost: each.cost,
        verdict: each.verdict,
        row: None,
        place: part(each),
        function: each.name.clone(),
        reason: each.reason(),
        handlers: each.handlers.clone(),
    });
    let mut entries: Vec<_> =
        loops.chain(functions).filter(|entry| entry.cost.cycles != Both::default()).collect();
    entries.sort_by(|a, b| b.cost.stake().total_cmp(&a.cost.stake()));
    entries
}

/// Which of a function's code its row holds.
fn part(function: &FunctionCost) -> String {
    if function.includes_loops { format!("(in {})", function.object) } else { "(outside loops)".into() }
}

/// What comes before all else, if the runs failed or did not do the same.
pub fn difference(comparison: &Comparison) -> Option<String> {
    let run = comparison.run.as_ref()?;
    let Some(difference) = &run.difference else {
        let failure = run.failure.as_ref()?;
        return Some(format!(
            "Both runs ended with {failure}, so they may not have done the work that you meant."
        ));
    };
    let advice =
        if difference.starts_with("standard") { " If they print times, add --ignore-output." } else { "" };
    Some(format!("The two runs differ, so they may not have done the same work: {difference}.{advice}"))
}

pub fn headline(comparison: &Comparison, run: &WholeRun, ids: &[String]) -> (String, Option<Link>) {
    let entries = entries(comparison, run);
    let change = run.ratio - 1.0;
    let whole = match change {
        _ if change.abs() < ABOUT_THE_SAME => "about the same".into(),
        ..-0.5 => format!("about {:.1} times faster", 1.0 / run.ratio),
        1.0.. => format!("about {:.1} times slower", run.ratio),
        ..0.0 => format!("about {} faster", rounded(-change)),
        _ => format!("about {} slower", rounded(change)),
    };
    let riskiest =
        entries.iter().max_by(|a, b| a.cost.cycles_at_risk.abs().total_cmp(&b.cost.cycles_at_risk.abs()));
    let is_unclear = run.cost.verdict(comparison.threshold) == Verdict::Unknown
        && run.cost.cycles_at_risk.abs() > comparison.threshold * run.cost.cycles.old;
    if let Some(riskiest) = riskiest.filter(|_| is_unclear) {
        let text = format!(
            "Counts cannot tell: the run is {whole} if all branches are predicted, but {} may lose more than that \
             to mispredictions on the {} side. Count both with --simulate.",
            riskiest.name(),
            if riskiest.cost.cycles_at_risk > 0.0 { "new" } else { "old" },
        );
        return (text, riskiest.link(ids));
    }
    let part = |entry: &Entry| entry.cost.cycles_lost / run.cost.cycles_lost;
    let largest =
        entries.iter().max_by(|a, b| part(a).total_cmp(&part(b))).filter(|_| change.abs() >= ABOUT_THE_SAME);
    let chief_part = match largest {
        Some(entry)
            if entry.verdict == Verdict::Unknown && entry.cost.cycles_at_risk == 0.0 && part(entry) > 0.5 =>
        {
            let text = format!(
                "Counts cannot tell: the run seems {whole}, but not all the work of {} is counted.",
                entry.name()
            );
            return (text, entry.link(ids));
        }
        Some(entry) if part(entry) < 1.005 => {
            format!("; {} is {:.0}% of that", entry.name(), 100.0 * part(entry))
        }
        Some(entry) if part(entry) < 1.1 => {
            format!("; {} is all of that", entry.name())
        }
        Some(entry) => format!(
            "; {} alone {} {} of the old run's cycles, and other code goes the other way",
            entry.name(),
            if change > 0.0 { "adds" } else { "saves" },
            rounded(entry.cost.cycles_lost.abs() / run.cost.cycles.old)
        ),
        None => String::new(),
    };
    let basis = if run.simulation.is_some() { "simulation" } else { "estimate" };
    (format!("By {basis}, the run is {whole}{chief_part}."), largest.and_then(|entry| entry.link(ids)))
}

/// No more digits than an estimate deserves.
fn rounded(share: f64) -> String {
    if share < 0.03 { format::percent(share) } else { format!("{:.0}%", 100.0 * share) }
}

pub fn method(comparison: &Comparison, run: &WholeRun) -> String {
    let idle = comparison.rows.iter().filter(|row| !row.ran());
    let never_ran = match (run.loops_never_run, idle.filter(|row| row.verdict == Verdict::Degraded).count()) {
        (0, _) => String::new(),
        (count, 0) => format!(" {} never ran.", counted(count, "loop")),
        (count, slower) => {
            format!(" {} never ran, of which {slower} would be slower.", counted(count, "loop"))
        }
    };
    if let Some(simulation) = &run.simulation {
        let how = format::simulated(&simulation.cpu, simulation.share);
        return format!(
            "Instructions are counted. Cycles, mispredictions and cache misses are {how}.{never_ran}"
        );
    }
    format!(
        "Paths are counted, and their cycles {}, without cache misses or mispredictions.{never_ran}",
        format::basis(comparison.new)
    )
}

/// The `most` largest changes in rank order, then the rest, then the sum. `ids` and `details` go with the
/// comparison's rows, or are empty.
pub fn table(
    comparison: &Comparison,
    run: &WholeRun,
    most: usize,
    ids: &[String],
    mut details: Vec<Vec<Item>>,
) -> Table {
    let size = |entry: &Entry| entry.cost.stake().abs();
    let mut entries = entries(comparison, run);
    let mut sizes: Vec<f64> = entries.iter().map(size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));
    let notable = if most == usize::MAX { 0.0 } else { NOTABLE * run.cost.cycles.old };
    entries.retain(|entry| {
        size(entry) >= notable && sizes.get(most).is_none_or(|&first_out| size(entry) > first_out)
    });

    let row = |Both { old, new }: Both<f64>, place: &str, function: &str, reason: &str| {
        let [lost, share] = [signed((new - old) as i128), share_of_run(new - old, run)]
            .map(|text| Cell::figure(text, new - old));
        let [old, new] = [old, new].map(|cycles| Cell::count(cycles as u64));
        vec![
            lost,
            share,
            old,
            new,
            Cell::text(place),
            Cell::function(function, WIDEST_FUNCTION),
            Cell::text(reason),
        ]
    };
    let figures = ["Cycles lost", "Of the run", "Old cycles", "New cycles"].map(Column::figures);
    let columns =
        [&figures[..], &[Column::names("Loop"), Column::names("Function"), Column::words("Reason")]].concat();
    let mut table = Table { columns, ..Table::default() };
    let mut rest = run.cost.cycles;
    for entry @ Entry { cost, place, function, reason, handlers, .. } in &entries {
        rest = Both { old: rest.old - cost.cycles.old, new: rest.new - cost.cycles.new };
        let mut own = TableRow::from(row(cost.cycles, place, function, reason));
        own.cells[0].tone = rows::tone(entry.verdict);
        // A row that opens has its handlers inside.
        if let Some(at) = entry.row.filter(|&at| at < details.len()) {
            table.rows.push(TableRow {
                id: Some(ids[at].clone()),
                details: std::mem::take(&mut details[at]),
                ..own
            });
            continue;
        }
        table.rows.push(own);
        let handlers = handlers.iter().filter(|handler| handler.cycles_lost.abs() > notable);
        for handler in handlers.take(if most == usize::MAX { most } else { HANDLERS_SHOWN }) {
            let entered = format!("a handler, entered {} times", grouped(handler.entries));
            table.rows.push(row(handler.cycles, &format!("└ line {}", handler.line), "", &entered).into());
        }
    }
    let hint = if entries.len() < sizes.len() { "--all lists it" } else { "" };
    table.totals.extend((rest != Both::default()).then(|| row(rest, "the rest", "", hint)));
    table.totals.push(row(run.cost.cycles, "whole run", "", ""));
    table
}

fn share_of_run(cycles_lost: f64, run: &WholeRun) -> String {
    match 100.0 * cycles_lost / run.cost.cycles.old.max(1.0) {
        percent if percent.abs() < 0.05 => "0.0%".into(),
        percent => format!("{percent:+.1}%"),
    }
}

/// The loop to look at first.
pub fn largest_change<'c, 'a>(comparison: &'c Comparison<'a>) -> Option<&'c Row<'a>> {
    let stake = |row: &Row| row.cost().map_or(0.0, Cost::stake);
    let [worst, best] = [comparison.rows.first(), comparison.rows.last()];
    worst.filter(|row| stake(row) >= -best.map_or(0.0, stake)).or(best).filter(|row| stake(row) != 0.0)
}
