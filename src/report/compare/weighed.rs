//! A comparison that was weighed by a run: one ranking of loops and functions, which adds up to the whole.

use super::{place, reason};
use crate::compare::weight::{Cost, FunctionCost, Handler, Version, WholeRun};
use crate::compare::{Comparison, Cycles, Row, Verdict};
use crate::report::format::{self, counted, grouped, shortened, signed};
use crate::report::html::{Cell, Table};
use crate::report::table::Align::{self, Left, Right};

pub const COLUMNS: [(&str, Align); 7] = [
    ("Cycles lost", Right),
    ("Of the run", Right),
    ("Old cycles", Right),
    ("New cycles", Right),
    ("Loop", Left),
    ("Function", Left),
    ("Reason", Left),
];
const HANDLERS_SHOWN: usize = 3;
const WIDEST_FUNCTION: usize = 36;
/// A change of less than this share of the run gets a row only on request.
const NOTABLE: f64 = 0.0005;
/// A smaller change of the whole run is within what any model gets wrong.
const ABOUT_THE_SAME: f64 = 0.005;

struct Entry {
    cost: Cost,
    verdict: Verdict,
    is_loop: bool,
    place: String,
    function: String,
    reason: String,
    handlers: Vec<Handler>,
}

impl Entry {
    fn name(&self) -> String {
        let function = shortened(&self.function, 2 * WIDEST_FUNCTION);
        if self.is_loop {
            format!("the loop at {} in {function}", self.place)
        } else {
            format!("{function} {}", self.place)
        }
    }
}

/// The loops and functions that have cycles, in rank order.
fn entries(comparison: &Comparison, run: &WholeRun) -> Vec<Entry> {
    let loops = comparison.rows.iter().filter_map(|row| {
        let (cost, function) = (row.weight.as_ref()?.cost, row.subject().function.clone());
        Some(Entry {
            cost,
            verdict: row.verdict,
            is_loop: true,
            place: place(row),
            function,
            reason: reason(row),
            handlers: row.weight.as_ref()?.handlers.clone(),
        })
    });
    let functions = run.functions.iter().map(|each| Entry {
        cost: each.cost,
        verdict: each.verdict,
        is_loop: false,
        place: part(each),
        function: each.name.clone(),
        reason: each.reason().into(),
        handlers: each.handlers.clone(),
    });
    let mut entries: Vec<_> =
        loops.chain(functions).filter(|entry| entry.cost.cycles != Cycles::default()).collect();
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

pub fn headline(comparison: &Comparison, run: &WholeRun) -> String {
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
        return format!(
            "Counts cannot tell: the run is {whole} if all branches are predicted, but {} may lose more than that \
             to mispredictions on the {} side. Count both with --simulate.",
            riskiest.name(),
            if riskiest.cost.cycles_at_risk > 0.0 { "new" } else { "old" },
        );
    }
    let part = |entry: &Entry| entry.cost.cycles_lost / run.cost.cycles_lost;
    let largest =
        entries.iter().max_by(|a, b| part(a).total_cmp(&part(b))).filter(|_| change.abs() >= ABOUT_THE_SAME);
    let chief_part = match largest {
        Some(entry)
            if entry.verdict == Verdict::Unknown && entry.cost.cycles_at_risk == 0.0 && part(entry) > 0.5 =>
        {
            return format!(
                "Counts cannot tell: the run seems {whole}, but not all the work of {} is counted.",
                entry.name()
            );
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
    format!("By {basis}, the run is {whole}{chief_part}.")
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

/// The cells under `COLUMNS`: the `most` largest changes in rank order, then the rest, then the sum.
pub fn rows(comparison: &Comparison, run: &WholeRun, most: usize) -> Vec<[String; 7]> {
    let size = |entry: &Entry| entry.cost.stake().abs();
    let mut entries = entries(comparison, run);
    let mut sizes: Vec<f64> = entries.iter().map(size).collect();
    sizes.sort_by(|a, b| b.total_cmp(a));
    let notable = if most == usize::MAX { 0.0 } else { NOTABLE * run.cost.cycles.old };
    entries.retain(|entry| {
        size(entry) >= notable && sizes.get(most).is_none_or(|&first_out| size(entry) > first_out)
    });

    let row = |Cycles { old, new }: Cycles, place: &str, function: &str, reason: &str| {
        let share = share_of_run(new - old, run);
        let [lost, old, new] = [signed((new - old) as i128), grouped(old as u64), grouped(new as u64)];
        [lost, share, old, new, place.into(), shortened(function, WIDEST_FUNCTION), reason.into()]
    };
    let mut rest = run.cost.cycles;
    let mut rows = Vec::new();
    for Entry { cost, place, function, reason, handlers, .. } in &entries {
        rest = Cycles { old: rest.old - cost.cycles.old, new: rest.new - cost.cycles.new };
        rows.push(row(cost.cycles, place, function, reason));
        let handlers = handlers.iter().filter(|handler| handler.cycles_lost.abs() > notable);
        for handler in handlers.take(if most == usize::MAX { most } else { HANDLERS_SHOWN }) {
            let entered = format!("a handler, entered {} times", grouped(handler.entries));
            rows.push(row(handler.cycles, &format!("└ line {}", handler.line), "", &entered));
        }
    }
    let hint = if entries.len() < sizes.len() { "--all lists it" } else { "" };
    rows.extend((rest != Cycles::default()).then(|| row(rest, "the rest", "", hint)));
    rows.push(row(run.cost.cycles, "whole run", "", ""));
    rows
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

/// The page's columns of figures, for loops and functions alike.
pub const PAGE_FIGURES: [&str; 4] = ["Cycles lost", "Of the run", "Old cycles", "New cycles"];

pub fn page_figures(cost: &Cost, run: &WholeRun) -> [Cell; 4] {
    let lost = cost.cycles_lost;
    let [old, new] =
        [cost.cycles.old, cost.cycles.new].map(|cycles| Cell::number(&grouped(cycles as u64), Some(cycles)));
    let [lost, share] =
        [signed(lost as i128), share_of_run(lost, run)].map(|text| Cell::number(&text, Some(lost)));
    [lost, share, old, new]
}

/// The functions, for the page whose own table has the loops.
pub fn function_table(run: &WholeRun) -> Table {
    let figures = PAGE_FIGURES.map(|title| (title, Right));
    let mut table =
        Table::new(&[&[("Function", Left), ("Object", Left)], &figures[..], &[("Reason", Left)]].concat());
    for each in &run.functions {
        let names = [Cell::name(&each.name), Cell::text(&each.object)];
        table.row(names.into_iter().chain(page_figures(&each.cost, run)).chain([Cell::text(each.reason())]));
    }
    table
}

/// How much each of a loop's machine loops ran.
pub fn remarks(row: &Row) -> Vec<String> {
    let Some(weight) = &row.weight else { return Vec::new() };
    if !weight.ran {
        return vec!["it never ran".into()];
    }
    let sides = [
        ("old", &weight.versions.old, weight.cost.cycles.old),
        ("new", &weight.versions.new, weight.cost.cycles.new),
    ];
    let describe = |(side, versions, cycles): (&str, &Vec<Version>, f64)| {
        let versions = versions.iter().map(|version| {
            let [trips, entries] = [version.trips, version.entries].map(grouped);
            format!("; {} at {:#x}: {trips} trips in {entries} entries", version.role.word(), version.address)
        });
        format!("{side} run: {} cycles{}", grouped(cycles as u64), versions.collect::<String>())
    };
    sides.map(describe).into()
}
