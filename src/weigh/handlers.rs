//! An interpreter's cycles by handler.
//!
//! Compilers share and duplicate the handlers' code freely, so they are told apart by source line: a handler reaches from
//! the line at which the new side's jumps enter it to the line of the next.

use super::account::Account;
use crate::compare::Cycles;
use crate::compare::weight::Handler;

/// Lines by which two compilers may disagree on where a handler starts.
const NEAR: u32 = 2;

/// The largest change comes first. None if the sides' lines do not agree, as after an edit.
pub fn of(account: &Account) -> Vec<Handler> {
    let [old, new] = &account.sides;
    let is_known = |&&line: &&u32| {
        new.handlers.range(line.saturating_sub(NEAR)..=line.saturating_add(NEAR)).next().is_some()
    };
    if new.handlers.len() < 2 || 2 * old.handlers.keys().filter(is_known).count() <= old.handlers.len() {
        return Vec::new();
    }
    let ends = new.handlers.keys().skip(1).copied().chain([u32::MAX]);
    let handler = |((&line, &entries), end): ((&u32, &u64), u32)| {
        let [old, new] =
            [old, new].map(|side| side.lines.range(line..end).map(|each| each.1).sum::<f64>().round().abs());
        Handler { line, entries, cycles: Cycles { old, new }, cycles_lost: new - old }
    };
    let mut handlers: Vec<_> = new.handlers.iter().zip(ends).map(handler).collect();
    handlers.sort_by(|a, b| b.cycles_lost.abs().total_cmp(&a.cycles_lost.abs()));
    handlers
}
