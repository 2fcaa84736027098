//! Weighs a comparison by a counted run of each side.
//!
//! Multiplying each loop's trips by its II would not add up, because work moves: a loop is unrolled into
//! the one around it, or becomes a call. So `ledger` books every instruction that ran to exactly one account,
//! a source loop's or a function's, and `moves` then joins the accounts between which work has moved.
//! Nothing is added or lost on the way, so the rows sum to the whole. `findings` says what the counts
//! show and the code alone does not, and `events` what the simulation does. `bench` books its samples to the same ledger.

mod account;
mod booking;
mod events;
mod findings;
mod handlers;
mod ledger;
mod moves;
mod outside;
mod spending;

use std::collections::HashMap;

use crate::cause::RunChange;
use crate::compare::weight::{Cost, FunctionCost, Simulated, Weight, WholeRun};
use crate::compare::{Cause, Comparison, Row, Verdict};
use crate::cpu::Model;
use crate::loops::Role;
use crate::profile::file::Ending;
use crate::profile::{Binaries, Estimate, Run, why_unsimulated};
use account::{Account, Subject};
pub use booking::LoopMap;
pub use ledger::Ledger;

/// A run of each side. Index 0 is old, and 1 is new.
pub struct Runs {
    pub runs: [Run; 2],
    pub binaries: [Binaries; 2],
    /// The position in `Run::objects` of each `Origin::path` in the builds.
    pub objects: [HashMap<String, usize>; 2],
    /// How their output or exit status differ.
    pub difference: Option<String>,
    pub notes: Vec<String>,
}

impl Runs {
    /// How both ended, if that was in the same failure.
    pub fn failure(&self) -> Option<String> {
        let [old, new] = self.runs.each_ref().map(|run| run.processes[0].ending);
        (old == new && old != Ending::Exit(0)).then(|| old.to_string())
    }
}

/// Leaves one row for each source loop, with its cycles, and ranks them.
pub fn weigh(comparison: &mut Comparison, runs: &Runs, model: &Model, counts_placement: bool) {
    let mut ledger = Ledger::counted(comparison, runs, model, counts_placement);
    let ran: Vec<bool> = ledger.accounts.iter().map(|account| account.ran(0) || account.ran(1)).collect();
    ledger.join_moved_work();
    moves::charge_new_calls(&mut ledger);

    let mut rows: Vec<Option<Row>> = std::mem::take(&mut comparison.rows).into_iter().map(Some).collect();
    let mut leads: Vec<Option<Row>> =
        ledger.accounts.iter().map(|account| lead_row(account, &mut rows)).collect();
    let lines: Vec<Option<u32>> = leads.iter().map(|lead| lead.as_ref()?.subject().line).collect();
    let (mut functions, total) = (Vec::new(), ledger.total());
    for (at, account) in ledger.accounts.iter().enumerate() {
        if let Some(row) = &mut leads[at] {
            let (static_verdict, versions) = (row.verdict, account.versions.clone().into());
            row.weight = Some(Box::new(Weight {
                cost: Cost::default(),
                ran: ran[at],
                static_verdict,
                versions,
                handlers: Vec::new(),
            }));
        }
    }
    for (at, account) in
        ledger.accounts.iter().enumerate().filter(|(at, each)| ran[*at] && each.joined.is_none())
    {
        let namesake = ledger.named_after(at);
        let cost = account.cost(ledger.is_simulated);
        let is_noise = ledger.is_simulated && is_sampling_noise(&cost, &total);
        let verdict = if is_noise { Verdict::Same } else { account.verdict(comparison.threshold) };
        let causes = findings::of(&ledger, at, verdict != Verdict::Same, |member| {
            lines[member].filter(|_| member != namesake)
        });
        let holder = match (&mut leads[namesake], &account.subject) {
            (Some(row), _) => {
                let mut causes = causes;
                causes.extend(row.causes.extract_if(.., |cause| findings::confirms(account, cause)));
                settle(row, cost, verdict, causes, findings::plain(account));
                row.weight.iter_mut().for_each(|weight| weight.handlers = handlers::of(account));
                RunChange::CountedWithLoop(row.subject().line)
            }
            (None, Subject::Function { object, name, is_compared, position }) => {
                let causes = causes.into_iter().chain(findings::plain(account)).collect();
                functions.push(FunctionCost {
                    name: name.clone(),
                    object: object.clone(),
                    file: position.as_ref().map(|(file, _)| file.to_string()),
                    line: position.as_ref().map(|&(_, line)| line),
                    handlers: handlers::of(account),
                    includes_loops: !is_compared,
                    verdict,
                    cost,
                    causes,
                });
                RunChange::CountedWithFunction(name.clone())
            }
            (None, Subject::Loop { .. }) => unreachable!("every loop has a row"),
        };
        for &member in account.members.iter().chain([&at]).filter(|&&member| member != namesake) {
            leads[member].iter_mut().for_each(|row| row.causes.push(holder.clone().into()));
        }
    }
    functions.sort_by(|a, b| b.cost.stake().total_cmp(&a.cost.stake()));

    comparison.rows = leads.into_iter().flatten().collect();
    let cost = total;
    comparison.notes.extend(runs.notes.iter().cloned());
    let instructions = cost.instructions.old.saturating_add(cost.instructions.new);
    comparison.notes.extend(Estimate::note_on_unsupported(ledger.unsupported, instructions, model));
    comparison.notes.extend(why_unsimulated(runs.runs.each_ref(), model));
    comparison.notes.extend(findings::note_on_unpriced(&ledger));
    comparison.run = Some(WholeRun {
        difference: runs.difference.clone(),
        failure: runs.failure(),
        complete: runs.runs.iter().all(|run| run.gaps().is_empty()),
        simulation: runs.runs[1]
            .simulation
            .clone()
            .filter(|_| ledger.is_simulated)
            .map(|each| Simulated { cpu: each.cpu.to_string(), share: each.share }),
        ratio: cost.ratio().unwrap_or(1.0),
        cost,
        loops_never_run: comparison.rows.iter().filter(|row| !row.ran()).count(),
        functions,
    });
    comparison.rank();
}

/// Each side's windows fall differently, so the same instructions seldom get the very same cycles.
fn is_sampling_noise(cost: &Cost, whole: &Cost) -> bool {
    const SHARE_OF_RUN: f64 = 0.005;
    cost.instructions.old == cost.instructions.new && cost.cycles_lost.abs() < SHARE_OF_RUN * whole.cycles.old
}

/// The row that stands for a source loop: the pair of main loops, and of several, the busiest.
fn lead_row<'a>(account: &Account, rows: &mut [Option<Row<'a>>]) -> Option<Row<'a>> {
    let Subject::Loop { rows: own } = &account.subject else { return None };
    let merit = |row: &Row| {
        let sides = [&row.old, &row.new].into_iter().zip(&account.versions);
        let trips = sides.flat_map(|(side, versions)| {
            versions
                .iter()
                .filter(move |version| side.as_ref().is_some_and(|at| at.origin.position == version.address))
        });
        let mains = row.old.iter().chain(&row.new).filter(|side| side.role == Role::Main).count();
        (row.pair().is_some(), mains, trips.map(|version| u128::from(version.trips)).sum::<u128>())
    };
    own.iter().rev().filter_map(|&row| rows[row].take()).max_by_key(merit)
}

/// Gives a row its cost. The code's own causes lead only where they describe what the counts show.
fn settle(row: &mut Row, cost: Cost, verdict: Verdict, findings: Vec<Cause>, plain: Vec<Cause>) {
    row.weight.iter_mut().for_each(|weight| weight.cost = cost);
    let is_paired = row.pair().is_some();
    let from_code = std::mem::replace(&mut row.causes, findings);
    if !is_paired || row.verdict == verdict && !took_cheaper_paths(row) {
        row.causes.extend(from_code.into_iter().chain(plain));
    } else {
        row.causes.extend(plain.into_iter().chain(from_code));
    }
    if is_paired || cost.cycles.old.min(cost.cycles.new) > 0.0 {
        row.verdict = verdict;
    }
}

/// Without counts, a loop is judged by one path. Its causes say little if the dearer side's trips mostly
/// took others, which need not be dearer at all.
fn took_cheaper_paths(row: &Row) -> bool {
    let judge = || {
        let ((old, new), weight) = (row.pair()?, row.weight.as_ref()?);
        let (dear, cheap, cycles, versions) = if weight.cost.cycles_lost > 0.0 {
            (new, old, weight.cost.cycles.new, &weight.versions.new)
        } else {
            (old, new, weight.cost.cycles.old, &weight.versions.old)
        };
        let (cheapest, _) = dear.ii_range?;
        let trips: f64 = versions.iter().map(|version| version.trips as f64).sum();
        Some(cheapest / f64::from(dear.unroll?) <= cheap.eii? && cycles / trips < cheapest.midpoint(dear.ii?))
    };
    judge().unwrap_or(false)
}
