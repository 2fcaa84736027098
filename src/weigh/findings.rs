//! What the counts show about a change, where the code alone would mislead.

use super::account::{Account, Subject};
use super::events;
use super::ledger::Ledger;
use super::spending::Work;
use crate::compare::Cause;
use crate::compare::weight::Version;
use crate::loops::Role;
use crate::loops::wording::grouped;

const SIDES: [&str; 2] = ["old", "new"];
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
            if let Some(mut cause) = idle_main_loop(&own.versions, side).filter(|_| matters) {
                cause.text =
                    line(member).map_or(String::new(), |line| format!("at line {line}, ")) + &cause.text;
                causes.push(cause);
            }
        }
    }
    // The events of a call that replaced inline code come with that call.
    let new_call = causes[counted_from..].iter().position(|cause| cause.kind == "calls_replace_code");
    if let Some(at) = new_call.filter(|_| !account.sides[dearer].charges.is_empty()) {
        causes[..=counted_from + at].rotate_right(1);
    }
    causes
}

/// Whether the counts bear out a cause that the code alone could only suspect: a recursion's calls stay within its row.
pub fn confirms(account: &Account, cause: &Cause) -> bool {
    let [old, new] = &account.sides;
    let (dear, cheap) = if new.cost >= old.cost { (new, old) } else { (old, new) };
    cause.kind == "recursion" && dear.of(Work::Call) > 2.0 * cheap.of(Work::Call)
}

/// The plainest reasons, for where there are no better: how many instructions ran, and what each took.
/// The one that explains more of the change comes first.
pub fn plain(account: &Account) -> Vec<Cause> {
    let [old, new] = &account.sides;
    let counts = account.cost(false).instructions;
    let text =
        format!("{}{} → {} instructions ran", changed_mix(account), grouped(counts.old), grouped(counts.new));
    let mut causes =
        Vec::from_iter((counts.old != counts.new).then(|| Cause::new("instructions_executed", text)));

    let [before, after] = [old, new].map(|side| side.cost / side.instructions);
    let (pace, whole) = ((after / before).ln(), (new.cost / old.cost).ln());
    if pace.is_finite() && pace.abs() > NOTABLE_PACE {
        let limits = match (old.main_limit(), new.main_limit()) {
            (Some(old), Some(new)) if old != new => format!("hot paths are limited by {old} → {new}: "),
            (old, new) => {
                let dearer = if pace > 0.0 { new } else { old };
                dearer.map_or(String::new(), |limit| {
                    format!("the {} hot paths are limited by {limit}: ", SIDES[usize::from(pace > 0.0)])
                })
            }
        };
        let text = format!("{limits}{before:.2} → {after:.2} cycles an instruction");
        let place = if pace / whole > 0.5 { 0 } else { causes.len() };
        causes.insert(place, Cause::new("cycles_per_instruction", text));
    }
    causes
}

/// The kinds of instruction that make up most of the change in their number, such as "4,000 more divisions: ".
fn changed_mix(account: &Account) -> String {
    let [old, new] = &account.sides;
    let mut changes = Work::ALL.map(|(work, name)| (new.of(work) - old.of(work), name));
    let direction = (new.instructions - old.instructions).signum();
    changes.sort_by(|a, b| (direction * b.0).total_cmp(&(direction * a.0)));
    let (largest, last) = (changes[0].0.abs(), changes[changes.len() - 1]);
    let leading = changes[..2].iter().filter(|(change, _)| direction * change > largest / 3.0);
    let opposite = Some(&last).filter(|(change, _)| -direction * change > largest / 3.0);
    let describe = |&(change, name): &(f64, &str)| {
        format!(
            "{} {} {name}",
            grouped(change.abs().round() as u64),
            if change > 0.0 { "more" } else { "fewer" }
        )
    };
    Vec::from_iter(leading.chain(opposite).map(describe)).join(", ") + ": "
}

fn even_branch(account: &Account, side: usize) -> Option<Cause> {
    let spending = &account.sides[side];
    let text = format!(
        "the {} build has a branch for a conditional move, and it goes the rarer way {:.0}% of {} times; if that is \
         mispredicted, which counts cannot show, it costs up to about {} cycles more",
        SIDES[side],
        100.0 * spending.rarer_ways / spending.even_branches,
        grouped(spending.even_branches as u64),
        grouped(account.cost(false).cycles_at_risk.abs() as u64),
    );
    (account.mispredictions(side) > 0.0).then(|| Cause::new("misprediction_risk", text))
}

fn hidden_work(account: &Account, side: usize) -> Option<Cause> {
    let text = format!(
        "the {} build runs a `rep` instruction {} times; its length is not counted, so those cycles are a lower bound",
        SIDES[side],
        grouped(account.sides[side].of(Work::Repeat) as u64)
    );
    account.hides_work(side).then(|| Cause::new("uncounted_rep", text))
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
    let text = format!(
        "the {} build calls {name} {} times, for {}{:.0} instructions a call, where the {} has {}",
        SIDES[side],
        grouped(charge.calls.round() as u64),
        bytes.map_or(String::new(), |bytes| format!("about {bytes:.1} bytes and ")),
        charge.instructions / charge.calls,
        SIDES[1 - side],
        match replaced.map(line) {
            Some(Some(line)) => format!("the loop at line {line}"),
            Some(None) => "a loop".into(),
            None => "inline code".into(),
        },
    );
    (charge.cycles >= NOTABLE * spending.cost).then(|| Cause::new("calls_replace_code", text))
}

/// A vector or unrolled loop that left most of the iterations to its other versions, and why.
fn idle_main_loop(versions: &[Vec<Version>; 2], side: usize) -> Option<Cause> {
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
    let speed = main.eii.map_or(String::new(), |eii| format!(", {eii:.2} cycles each"));
    let subject = format!("the {} main loop ({unroll} iterations a trip{speed})", SIDES[side]);
    let did = if main.trips == 0 {
        "never runs".into()
    } else {
        format!("does only {:.0}% of the iterations", 100.0 * share)
    };
    // Compilers ask for up to two whole trips before they enter the main loop.
    Some(if each_entry < f64::from(2 * unroll) {
        let text =
            format!("trips are so short that {subject} {did}: the remainder does {each_entry:.1} an entry");
        Cause::new("short_trips", text)
    } else {
        let often = if main.trips == 0 { "always" } else { "mostly" };
        let text = format!(
            "a run-time check, usually for aliasing, {often} fails, so {subject} {did}, though an entry has {each_entry:.0} iterations"
        );
        Cause::new("run_time_check_fails", text)
    })
}
