//! Whether a pair is the same machine code, which has the same verdict whatever else differs.

use super::same_work;
use crate::compare::LoopRef;
use crate::loops::{Loop, is_unnamed};

const FETCH_LINE: u64 = 64;
/// In cycles. Two models differ by less over a call, and a megabyte takes far more.
const LONG_ROUTINE: f64 = 1000.0;

/// `in_same_function` says that the functions around them are known to be the same code.
pub fn is_unchanged(old: &Loop, new: &Loop, in_same_function: bool) -> bool {
    let (Some(a), Some(b)) = (old.code(), new.code()) else { return false };
    let is_same = in_same_function || a.digest.zip(b.digest).map_or(a.hash == b.hash, |(a, b)| a == b);
    // An object file has fewer of its callees at hand than the program does.
    let knows_no_other = |a: &Loop, b: &Loop| {
        let (Some(ours), Some(theirs)) = (a.code(), b.code()) else { return false };
        ours.contents.callee_digests.iter().all(|digest| theirs.contents.callee_digests.contains(digest))
    };
    is_same
        && !differ_in_large_constants(old, new)
        && (knows_no_other(old, new) || knows_no_other(new, old))
        && !calls_another(old, new)
        && !calls_another(new, old)
}

/// A digest leaves out constants that may be addresses. Where they are trips or lengths, the figures tell.
fn differ_in_large_constants(old: &Loop, new: &Loop) -> bool {
    let (Some(a), Some(b)) = (old.code(), new.code()) else { return false };
    let is_priced = |side: &Loop| side.left_out.is_empty() && !side.traits.calls.is_empty();
    let are_routines_priced =
        [old, new].into_iter().all(is_priced) && a.paths == 1 && a.digest.is_some() && b.digest.is_some();
    a.trips.zip(b.trips).is_some_and(|(a, b)| a != b)
        || are_routines_priced
            && a.ii_anywhere.max(b.ii_anywhere) > a.ii_anywhere.min(b.ii_anywhere) + LONG_ROUTINE
}

/// Whether `found` calls a function that `other` surely does not. One that was only renamed is no other.
fn calls_another(found: &Loop, other: &Loop) -> bool {
    let (Some(ours), Some(theirs)) = (found.code(), other.code().filter(|code| code.digest.is_some())) else {
        return false;
    };
    let (ours, theirs) = (&ours.contents, &theirs.contents);
    let are_all_known =
        ours.callee_digests.len() == ours.callees.len() && ours.callee_digests == theirs.callee_digests;
    (ours.callees.is_empty() || !are_all_known) && names_another(&ours.callees, &theirs.callees)
}

/// Whether the first list has a name that the second lacks, though that has a name for each of its own.
pub fn names_another(ours: &[String], theirs: &[String]) -> bool {
    !theirs.iter().any(|name| is_unnamed(name))
        && ours.iter().any(|name| !is_unnamed(name) && !theirs.contains(name))
}

/// Gives the same code the same figures, but for its address if `keeps_placement`.
pub fn level<'a>(old: &mut LoopRef<'a>, new: &mut LoopRef<'a>, keeps_placement: bool) {
    let offset = |side: &Loop| side.traits.placement.as_ref().map(|placement| placement.address % FETCH_LINE);
    let has_moved = offset(old).zip(offset(new)).is_some_and(|(old, new)| old != new);
    // Without lines, another way round the same code may stand for it.
    let has_one_way =
        old.line.is_some() == new.line.is_some() || old.code().is_some_and(|code| code.paths == 1);
    let is_priced_alike = old.placement_factor() == new.placement_factor();
    let counts = keeps_placement && has_moved && has_one_way;
    if !is_priced_alike && !counts {
        for side in [&mut *old, &mut *new].into_iter().filter(|side| side.traits.placement.is_some()) {
            side.to_mut().forget_placement();
        }
    }
    let standing = |side: &Loop| {
        (
            side.code().is_some_and(|code| code.digest.is_some()),
            side.eii.is_some(),
            side.line.is_some(),
            side.unroll,
        )
    };
    let (surer, other) = if standing(old) > standing(new) { (old, new) } else { (new, old) };
    let anywhere = |side: &Loop| side.code().map(|code| code.ii_anywhere);
    if anywhere(surer) != anywhere(other) {
        let other = other.to_mut();
        (other.ii, other.eii, other.unroll, other.ii_range) =
            (surer.ii, surer.eii, surer.unroll, surer.ii_range);
        (other.status, other.why_unknown) = (surer.status, surer.why_unknown.clone());
        (other.bounds, other.left_out) = (surer.bounds.clone(), surer.left_out.clone());
        other.traits.code.clone_from(&surer.traits.code);
    } else if let Some(factor) = surer.unroll {
        same_work::set_unroll(other, factor.into());
    }
}
