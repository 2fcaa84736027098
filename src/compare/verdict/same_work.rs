//! Puts the estimates of a pair on an equal footing before they are compared.
//!
//! Each side's unroll factor was read from its own code, and either may be wrong. Together they say more:
//! both do the same source work, so their arithmetic, their stores, their trips and their strides each
//! give the ratio of the two factors. Any one can mislead, since compilers save loads and edits add work.
//! So they vote.

use crate::compare::LoopRef;
use crate::compare::causes::inlines;
use crate::loops::{Code, Loop, Status, Work};

/// Witnesses this close agree. Leftover iterations that lie outside a loop account for the rest.
const TOLERANCE: f64 = 1.12;

/// How many times as many iterations the new code does as the old, and how far that is to be believed.
pub type Witness = (f64, u32);

pub fn level<'a>(old: &mut LoopRef<'a>, new: &mut LoopRef<'a>) {
    // Where one side's address is not known, the other's must not count either.
    match (&old.traits.placement, &new.traits.placement) {
        (Some(_), None) => old.to_mut().forget_placement(),
        (None, Some(_)) => new.to_mut().forget_placement(),
        _ => {}
    }
    let (Some(old_code), Some(new_code)) = (old.code(), new.code()) else { return };
    let is_known = |side: &Loop| side.unroll.is_some() && !side.unroll_is_guess;
    let as_read = old.unroll.zip(new.unroll).map(|(a, b)| f64::from(b) / f64::from(a));
    let is_scalar = old_code.vector_bytes == 0 && new_code.vector_bytes == 0;
    let trust = if is_known(old) && is_known(new) { 2 + u32::from(is_scalar) } else { 1 };
    let mut witnesses = Vec::from_iter(as_read.map(|ratio| (ratio, trust)));
    // The representative paths of two branching loops need not do the same work.
    let has_one_way =
        !is_scalar || old_code.paths == 1 || new_code.paths == 1 || !old_code.strides.is_empty();
    if has_one_way && !hides_work(old, new) && !hides_work(new, old) {
        witnesses.extend(by_work(old_code.work, new_code.work));
    }
    witnesses.extend(by_strides(old_code, new_code).map(|ratio| (ratio, 2)));
    // The same instructions do the same work, however often they run.
    witnesses.extend(by_trips(old, new).filter(|_| old_code.hash != new_code.hash).map(|ratio| (ratio, 3)));
    if touch_the_same(old_code, new_code) {
        witnesses.push((1.0, 3));
    }
    let overrules =
        |&(ratio, support): &Witness| as_read.is_none_or(|read| !agree(read, ratio) && support > 1);
    let Some((ratio, _)) = elect(&witnesses).filter(overrules) else { return };
    let (narrow, wide, ratio) = if ratio >= 1.0 { (old, new, ratio) } else { (new, old, 1.0 / ratio) };
    let factor = |side: &Loop| side.unroll.map(f64::from);
    let from_wide = factor(wide).map(|factor| factor / ratio);
    let standing = |side: &Loop| (is_known(side), side.code().is_some_and(|code| code.vector_bytes == 0));
    let bases = if standing(wide) > standing(narrow) {
        [from_wide, factor(narrow)]
    } else {
        [factor(narrow), from_wide]
    };
    let is_whole = |value: f64| value.round() >= 1.0 && (value / value.round() - 1.0).abs() < 0.04;
    // With neither factor known, both sides are counted in the longest stretch that divides a trip of each.
    let mut bases = bases.into_iter().flatten().chain((1..=16).map(f64::from));
    let base = bases.find(|&base| is_whole(base) && is_whole(base.round() * ratio)).unwrap_or(1.0).round();
    set_unroll(narrow, base);
    set_unroll(wide, base * ratio);
}

/// Whether `found` leaves work to a callee or an inner loop, which may be in the body of `other`.
fn hides_work(found: &Loop, other: &Loop) -> bool {
    let (Some(ours), Some(theirs)) = (found.code(), other.code()) else { return false };
    ours.contents.callees.iter().any(|callee| inlines(theirs, callee))
        || ours.inner_loops > theirs.inner_loops
}

fn agree(a: f64, b: f64) -> bool {
    a.max(b) <= TOLERANCE * a.min(b)
}

/// The ratio with the most weight behind it, and that weight. A tie goes to the earlier witness.
pub fn elect(witnesses: &[Witness]) -> Option<Witness> {
    let support = |&(ratio, _): &Witness| {
        (ratio, witnesses.iter().filter(|other| agree(other.0, ratio)).map(|other| other.1).sum::<u32>())
    };
    witnesses.iter().rev().map(support).max_by_key(|&(_, weight)| weight)
}

pub fn by_work(old: Work, new: Work) -> impl Iterator<Item = Witness> {
    let measures = [
        (old.bytes_stored, new.bytes_stored, 2),
        (old.multiplications, new.multiplications, 2),
        (old.additions, new.additions, 1),
        (old.divisions, new.divisions, 1),
        (old.bytes_loaded, new.bytes_loaded, 1),
    ];
    measures.into_iter().map(|(old, new, weight)| (new / old, weight)).filter(|(ratio, _)| ratio.is_normal())
}

/// Whether a trip of each has as many accesses, of one width, and moves them as far or, if scalar, by
/// elements of another size.
fn touch_the_same(old: &Code, new: &Code) -> bool {
    let accesses =
        |code: &Code| code.mix.loads.saturating_add(code.mix.stores).saturating_sub(code.mix.stack_accesses);
    let pace = |code: &Code| (accesses(code), code.vector_bytes, code.trips);
    accesses(old) > 0 && pace(old) == pace(new) && (old.strides == new.strides || old.vector_bytes == 0)
}

fn by_strides(old: &Code, new: &Code) -> Option<f64> {
    let mut ratios = old.strides.iter().zip(&new.strides).map(|(&old, &new)| new as f64 / old as f64);
    let first = ratios.next().filter(|_| old.far_lines == 0 && new.far_lines == 0)?;
    // A stride says nothing of the outer iterations that a trip serves.
    let jammed = f64::from(new.jammed.max(1)) / f64::from(old.jammed.max(1));
    (old.strides.len() == new.strides.len() && ratios.all(|ratio| ratio == first)).then_some(first * jammed)
}

/// By constant trips, with those of the loops around, whose iterations may have been jammed into this one.
pub fn by_trips(old: &LoopRef, new: &LoopRef) -> Option<f64> {
    let [old, new] = [old, new].map(|side| {
        side.build
            .outwards(side.index)
            .map(|at| &side.build.loops[at])
            .map(|found| (found.owner(), found.code().and_then(|code| code.trips)))
    });
    let levels =
        old.zip(new).map_while(|((a, old), (b, new))| (a == b).then_some(f64::from(old?) / f64::from(new?)));
    levels.reduce(|inner, outer| inner * outer)
}

pub fn set_unroll(side: &mut LoopRef, factor: f64) {
    let factor = factor.round().max(1.0);
    let Some(ii) = side.ii.filter(|_| side.unroll != Some(factor as u32)) else { return };
    let side = side.to_mut();
    side.unroll = Some(factor as u32);
    side.unroll_is_guess = true;
    side.eii = Some(ii / factor);
    side.status = Status::Ok;
    side.why_unknown = None;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_witness_the_jammed_iterations_too() {
        let plain = Code { strides: vec![4, 8], ..Code::default() };
        let unrolled = Code { strides: vec![16, 32], ..Code::default() };
        assert_eq!(by_strides(&plain, &unrolled), Some(4.0));
        assert_eq!(by_strides(&plain, &Code { jammed: 2, ..unrolled }), Some(8.0));
    }
}
