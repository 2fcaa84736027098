//! Joins the accounts between which the compiler has moved work.

use super::account::{Account, Subject};
use super::ledger::Ledger;
use super::spending::{Charge, Work};

/// Two parts of a nest have traded work if each changed by this factor, one up and one down.
const RESHAPED: f64 = 1.5;
/// The smaller of those changes must be this share of the larger.
const TRADED_SHARE: f64 = 0.05;

impl Ledger {
    /// The one rule for counts and for the clock: a loop is judged with the code around it unless both sides give it the
    /// same work.
    pub fn join_moved_work(&mut self) {
        self.accounts
            .iter_mut()
            .for_each(|account| account.own_cost = account.sides.each_ref().map(|side| side.cost));
        // It did its work elsewhere on the other side: unrolled, in a call, or in a loop that did not pair.
        let only_side = |account: &Account| (0..2).find(|&side| account.ran(side) && !account.ran(1 - side));
        let lone = |(at, account): (usize, &Account)| Some((at, account.enclosing[only_side(account)?]?));
        for (at, around) in Vec::from_iter(self.accounts.iter().enumerate().filter_map(lone)) {
            join(self, at, around);
        }
        // Each join changes the figures of a loop further out.
        while (0..self.accounts.len()).filter(|&at| self.join_if_shared(at)).count() > 0 {}
    }

    fn join_if_shared(&mut self, at: usize) -> bool {
        let inner = &self.accounts[at];
        let around = inner.enclosing.into_iter().flatten().map(|around| self.holder(around));
        let mut around = around.filter(|&around| around != at && inner.joined.is_none());
        let shares_work = |outer: &Account| {
            have_traded(inner, outer)
                || dispatch_together(inner, outer)
                || misses_for_prefetches(inner, outer)
        };
        let Some(outer) = around.find(|&around| shares_work(&self.accounts[around])) else { return false };
        self.accounts[outer].keeps_name |= misses_for_prefetches(&self.accounts[at], &self.accounts[outer]);
        join(self, at, outer);
        true
    }
}

/// As when loops are interchanged, or the compilers find a recursion's loop in different places.
fn have_traded(inner: &Account, outer: &Account) -> bool {
    (0..2).any(|side| {
        let [(inner_here, inner_there), (outer_here, outer_there)] =
            [inner, outer].map(|account| (account.sides[side].cost, account.sides[1 - side].cost));
        let (fall, rise) = (inner_there - inner_here, outer_here - outer_there);
        inner_there > RESHAPED * inner_here
            && outer_here > RESHAPED * outer_there
            && fall.min(rise) > TRADED_SHARE * fall.max(rise)
    })
}

/// An interpreter's handlers make cycles of many shapes, which differ with each compiler.
fn dispatch_together(inner: &Account, outer: &Account) -> bool {
    [inner, outer].iter().all(|account| account.sides.iter().any(|side| side.dispatches()))
}

/// On one side the loop around it fetches its lines, and on the other it must do so itself.
fn misses_for_prefetches(inner: &Account, outer: &Account) -> bool {
    (0..2).any(|side| {
        let prefetches = outer.sides[side].of(Work::Prefetch) - outer.sides[1 - side].of(Work::Prefetch);
        let misses = inner.sides[1 - side].events.misses[0] - inner.sides[side].events.misses[0];
        prefetches > outer.sides[1 - side].of(Work::Prefetch) && misses > TRADED_SHARE * prefetches
    })
}

fn join(ledger: &mut Ledger, at: usize, into: usize) {
    let into = ledger.holder(into);
    let Ok([member, holder]) = ledger.accounts.get_disjoint_mut([at, into]) else { return };
    for (own, theirs) in holder.sides.iter_mut().zip(&member.sides) {
        own.absorb(theirs);
    }
    member.joined = Some(into);
    holder.members.append(&mut member.members);
    holder.members.push(at);
}

/// Where one side calls a function much more often than the other, the other has that code inline. So
/// the extra calls' share of the callee goes to the callers that make them. Callees come first, so
/// that a chain of such calls, as through a PLT stub, ends at the loop that started it.
pub fn charge_new_calls(ledger: &mut Ledger) {
    let mut callers = vec![Vec::new(); ledger.accounts.len()];
    for (at, account) in ledger.accounts.iter().enumerate().filter(|(_, account)| account.joined.is_none()) {
        for &callee in account.sides.iter().flat_map(|side| side.calls.keys()).filter(|&&callee| callee != at)
        {
            callers[callee].push(at);
        }
    }
    callers.iter_mut().for_each(Vec::dedup);
    for side in 0..2 {
        for callee in callees_first(ledger, side) {
            charge(ledger, side, callee, &callers[callee]);
        }
    }
}

fn charge(ledger: &mut Ledger, side: usize, callee: usize, callers: &[usize]) {
    let calls = |caller: usize, side: usize| {
        ledger.accounts[caller].sides[side].calls.get(&callee).copied().unwrap_or(0.0)
    };
    let all = |side| callers.iter().map(|&caller| calls(caller, side)).sum::<f64>();
    let extra = |&caller: &usize| {
        let (own, other) = (calls(caller, side), calls(caller, 1 - side));
        (own > 2.0 * other).then_some((caller, own - other))
    };
    let extras: Vec<(usize, f64)> = callers.iter().filter_map(extra).collect();
    let claimed: f64 = extras.iter().map(|extra| extra.1).sum();
    // Calls that only moved from one caller to another replace nothing.
    let (total, moved) = (all(side), claimed.min(all(side) - all(1 - side)));
    if moved <= 0.0 {
        return;
    }
    let whole = ledger.accounts[callee].sides[side].clone();
    ledger.accounts[callee].sides[side].add(&whole, -moved / total);
    for (caller, extra) in extras {
        let calls = moved * extra / claimed;
        let share = calls / total;
        let spending = &mut ledger.accounts[caller].sides[side];
        spending.add(&whole, share);
        spending.charges.push(Charge {
            callee,
            calls,
            cycles: share * whole.cost,
            instructions: share * whole.instructions,
        });
    }
}

/// The functions that ran on one side, each after those that it calls, but for recursion.
fn callees_first(ledger: &Ledger, side: usize) -> Vec<usize> {
    let accounts = &ledger.accounts;
    let mut seen = vec![false; accounts.len()];
    let mut order = Vec::new();
    for root in (0..accounts.len()).filter(|&at| matches!(accounts[at].subject, Subject::Function { .. })) {
        let mut stack = Vec::new();
        let mut next = Some(root).filter(|&root| !std::mem::replace(&mut seen[root], true));
        loop {
            match next {
                Some(at) => stack.push((at, accounts[at].sides[side].calls.keys())),
                None => order.extend(stack.pop().map(|(at, _)| at)),
            }
            let Some((_, callees)) = stack.last_mut() else { break };
            next = callees.copied().find(|&callee| !std::mem::replace(&mut seen[callee], true));
        }
    }
    order
}
