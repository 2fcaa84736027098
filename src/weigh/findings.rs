//! What the counts show about a change, where the code alone would mislead.

use super::account::{Account, Subject};
use super::events;
use super::ledger::Ledger;
use super::spending::Work;
use crate::cause::{Cause, CauseKind, Replaced, RunChange, Shift};
use crate::compare::weight::Version;
use crate::loops::Role;

/// A finding about less than this share of an account's cycles explains nothing.
const NOTABLE: f64 = 0.1;
/// A smaller relative change in cycles an instruction would not show in two decimals.
const NOTABLE_PACE: f64 = 0.04;

/// For one account that holds its own costs. `line` gives that of a loop which needs naming.
pub fn of(ledger: &Ledger, at: usize, is_changed: bool, line: impl Fn(usize) -> Option<u32>) -> Vec<Cause> {
    let account = &ledger.accounts[at];
    let cost = account.cost(false);
    let mut causes = if is_changed { events::causes(account) } else { Vec::new() };
    let counted_from = causes.len();
    // The side that costs more is the one to explain.
    let dearer = usize::from(cost.stake() >= 0.0);
    for side in [dearer, 1 - dearer] {
        causes.extend(even_branch(account, side));
        causes.extend(hidden_work(account, side));
        causes.extend(new_calls(ledger, account, side, &line));
        for &member in [at].iter().chain(&account.members) {
            let own = &ledger.accounts[member];
            let matters =
                (0..2).any(|each| own.sides[each].cost >= NOTABLE * account.sides[each].cost.max(1.0));
            causes.extend(idle_main_loop(&own.versions, side, line(member)).filter(|_| matters));
        }
    }
    // The events of a call that replaced inline code come with that call.
    let new_call =
        causes[counted_from..].iter().position(|cause| cause.kind() == CauseKind::CallsReplaceCode);
    if let Some(at) = new_call.filter(|_| !account.sides[dearer].charges.is_empty()) {
        causes[..=counted_from + at].rotate_right(1);
    }
    causes
}

/// Whether the counts bear out a cause that the code alone could only suspect: a recursion's calls stay within its row.
pub fn confirms(account: &Account, cause: &Cause) -> bool {
    let [old, new] = &account.sides;
    let (dear, cheap) = if new.cost >= old.cost { (new, old) } else { (old, new) };
    cause.kind() == CauseKind::Recursion && dear.of(Work::Call) > 2.0 * cheap.of(Work::Call)
}

/// The plainest reasons, for where there are no better: how many instructions ran, and what each took.
/// The one that explains more of the change comes first.
pub fn plain(account: &Account) -> Vec<Cause> {
    let [old, new] = &account.sides;
    let counts = account.cost(false).instructions;
    let all = Shift::of(counts.old as f64, counts.new as f64);
    let mut causes =
        Vec::from_iter(all.map(|all| RunChange::Instructions { all, mix: changed_mix(account) }.into()));

    let [before, after] = [old, new].map(|side| side.cost / side.instructions);
    let (pace, whole) = ((after / before).ln(), (new.cost / old.cost).ln());
    if let Some(cycles) = Shift::of(before, after).filter(|_| pace.is_finite() && pace.abs() > NOTABLE_PACE) {
        let limits = [old, new].map(|side| side.main_limit().map(String::from));
        let place = if pace / whole > 0.5 { 0 } else { causes.len() };
        causes.insert(place, RunChange::Pace { cycles, limits }.into());
    }
    causes
}

/// The kinds of instruction that make up most of the change in their number.
fn changed_mix(account: &Account) -> Vec<(&'static str, f64)> {
    let [old, new] = &account.sides;
    let mut changes = Work::ALL.map(|(work, name)| (new.of(work) - old.of(work), name));
    let direction = (new.instructions - old.instructions).signum();
    changes.sort_by(|a, b| (direction * b.0).total_cmp(&(direction * a.0)));
    let (largest, last) = (changes[0].0.abs(), changes[changes.len() - 1]);
    let leading = changes[..2].iter().filter(|(change, _)| direction * change > largest / 3.0);
    let opposite = Some(&last).filter(|(change, _)| -direction * change > largest / 3.0);
    leading.chain(opposite).map(|&(change, name)| (name, change)).collect()
}

fn even_branch(account: &Account, side: usize) -> Option<Cause> {
    let spending = &account.sides[side];
    let cause = RunChange::EvenBranch {
        is_new: side == 1,
        times: spending.even_branches,
        rarer_share: spending.rarer_ways / spending.even_branches,
        cycles_at_risk: account.cost(false).cycles_at_risk.abs(),
    };
    (account.mispredictions(side) > 0.0).then(|| cause.into())
}

fn hidden_work(account: &Account, side: usize) -> Option<Cause> {
    let cause =
        RunChange::UncountedRepeats { is_new: side == 1, times: account.sides[side].of(Work::Repeat) };
    account.hides_work(side).then(|| cause.into())
}

pub fn note_on_unpriced(ledger: &Ledger) -> Option<String> {
    let gaps = ledger.open_accounts().filter(|account| account.hides_work(0) || account.hides_work(1));
    let in_doubt: f64 = gaps.map(|account| account.cost(false).cycles_lost.abs()).sum();
    (in_doubt > 0.01 * ledger.total().cycles.old).then(|| {
        "one build leaves work to `rep` instructions, whose length is not counted, so the ratio flatters it".into()
    })
}

fn new_calls(
    ledger: &Ledger,
    account: &Account,
    side: usize,
    line: impl Fn(usize) -> Option<u32>,
) -> Option<Cause> {
    let spending = &account.sides[side];
    let charge = spending.charges.iter().max_by(|a, b| a.cycles.total_cmp(&b.cycles))?;
    let Subject::Function { name, .. } = &ledger.accounts[charge.callee].subject else { return None };
    let name = name.trim_end_matches("@plt");
    let stored = |member: usize| ledger.accounts[member].sides[1 - side].bytes_stored;
    let vanished = account.members.iter().copied().filter(|&member| ledger.accounts[member].ran(1 - side));
    let replaced = vanished.max_by(|&a, &b| stored(a).total_cmp(&stored(b)));
    let copies = ["memcpy", "memmove", "memset"].iter().any(|routine| name.contains(routine));
    let bytes = replaced.filter(|_| copies).map(|member| stored(member) / charge.calls);
    let cause = RunChange::NewCalls {
        is_new: side == 1,
        callee: name.into(),
        calls: charge.calls,
        bytes,
        instructions: charge.instructions / charge.calls,
        replaced: replaced.map(line).map_or(Replaced::InlineCode, Replaced::Loop),
    };
    // The cycles of a short callee are mostly booked to the call.
    (charge.cycles >= NOTABLE * spending.cost || charge.instructions >= NOTABLE * spending.instructions)
        .then(|| cause.into())
}

/// A vector or unrolled loop that left most of the iterations to its other versions, and why.
fn idle_main_loop(versions: &[Vec<Version>; 2], side: usize, line: Option<u32>) -> Option<Cause> {
    let iterations = Version::iterations;
    let is_main = |version: &&Version| version.role == Role::Main;
    let main = versions[side].iter().filter(is_main).max_by_key(|version| (version.trips, version.unroll))?;
    let unroll = main.unroll.filter(|&unroll| unroll > 1)?;
    let in_main: f64 = versions[side].iter().filter(is_main).map(iterations).sum();
    let others = versions[side].iter().filter(|version| !is_main(version) && version.trips > 0);
    let share = in_main / (in_main + others.clone().map(iterations).sum::<f64>()).max(1.0);
    let busiest = others.max_by(|a, b| iterations(a).total_cmp(&iterations(b)));
    // Where the rest is straight-line code, only the other build can tell the trip count.
    let witness = busiest.or_else(|| {
        versions[1 - side].iter().max_by_key(|version| version.trips).filter(|_| main.trips == 0)
    })?;
    let each_entry = iterations(witness) / witness.entries as f64;
    if share >= 0.5 || !each_entry.is_finite() {
        return None;
    }
    // Compilers ask for up to two whole trips before they enter the main loop.
    let is_short = each_entry < f64::from(2 * unroll);
    Some(RunChange::IdleMainLoop { is_new: side == 1, line, unroll, share, each_entry, is_short }.into())
}
