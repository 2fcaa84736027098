//! Pairs machine loops by their role and by what they are made of.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{Doubt, group_by};
use crate::loops::{Loop, Role};

/// Beyond this many loops a side, they are paired in order rather than each tried against each.
pub const MOST_COMPARED: usize = 200;

const SEVERAL_VERSIONS: Doubt = Some("several versions of this loop look alike");
const OTHER_ROLE: Doubt = Some("their roles differ");

/// Equal for loops that the compiler left as they were, wherever they lie.
pub fn fingerprint(found: &Loop) -> u64 {
    let mut hasher = FxHasher::default();
    (found.unroll, found.status as u8, found.traits.instructions, &found.traits.label).hash(&mut hasher);
    match &found.traits.code {
        Some(code) => code.hash.hash(&mut hasher),
        None => {
            (found.ii.map(f64::to_bits), &found.traits.disqualifications).hash(&mut hasher);
            found.bounds.iter().for_each(|bound| bound.cycles.to_bits().hash(&mut hasher));
        }
    }
    hasher.finish()
}

pub fn is_same_code(a: &Loop, b: &Loop) -> bool {
    let digest = |found: &Loop| found.code()?.digest;
    digest(a).is_some() && digest(a) == digest(b)
}

/// From 0 for loops with nothing in common to 1 for equal ones. Cost counts for little, since it is
/// what may have changed.
pub fn likeness(a: &Loop, b: &Loop) -> f64 {
    if fingerprint(a) == fingerprint(b) {
        return 1.0;
    }
    let (mut total, mut weights) = (0.0, 0.0);
    let mut add = |weight: f64, likeness: f64| {
        total += weight * likeness;
        weights += weight;
    };
    let equal = |is_equal: bool| f64::from(u8::from(is_equal));
    let unrolls = [a, b].map(|found| f64::from(found.unroll.unwrap_or(1).max(1)));
    add(1.0, closeness(unrolls[0], unrolls[1]));
    add(0.5, a.eii.zip(b.eii).map_or(equal(a.eii == b.eii), |(a, b)| closeness(a, b)));
    add(0.5, equal(a.status == b.status));
    add(1.0, equal(a.parent.is_some() == b.parent.is_some()));
    if a.traits.label.is_some() && b.traits.label.is_some() {
        add(8.0, equal(a.traits.label == b.traits.label));
    }
    if let (Some(x), Some(y)) = (&a.traits.code, &b.traits.code) {
        // Work is counted for an iteration, so that unrolling does not hide it.
        let work = |a: u32, b: u32| closeness(f64::from(a) / unrolls[0], f64::from(b) / unrolls[1]);
        add(2.0, work(a.traits.instructions, b.traits.instructions));
        add(1.0, work(x.mix.loads, y.mix.loads));
        add(1.0, work(x.mix.stores, y.mix.stores));
        add(0.5, work(x.mix.multiplications + x.mix.divisions, y.mix.multiplications + y.mix.divisions));
        add(0.5, work(x.mix.branches, y.mix.branches));
        add(1.0, equal((x.inner_cycles > 0.0) == (y.inner_cycles > 0.0)));
        add(1.5, overlap(&a.traits.calls, &b.traits.calls));
        add(1.0, overlap(&x.strides, &y.strides));
        if a.line.is_some() && b.line.is_some() {
            add(3.0, overlap(&x.lines_on_path, &y.lines_on_path).max(shared_lines(a, b).unwrap_or(0.0)));
        }
    }
    0.95 * total / weights
}

/// How far two loops are made of the same source lines, if that is known. This holds even where the
/// compilers put the loop itself on different lines.
pub fn shared_lines(a: &Loop, b: &Loop) -> Option<f64> {
    let lines = |found: &Loop| found.code().and(found.line).map(|_| found.lines().collect::<Vec<_>>());
    Some(overlap(&lines(a)?, &lines(b)?))
}

fn closeness(a: f64, b: f64) -> f64 {
    if a == b { 1.0 } else { a.min(b) / a.max(b) }
}

/// The share of two lists' items that the other has too.
fn overlap<T: PartialEq>(a: &[T], b: &[T]) -> f64 {
    let [a, b] = [a, b].map(|list| &list[..list.len().min(64)]);
    let shared =
        a.iter().filter(|item| b.contains(item)).count() + b.iter().filter(|item| a.contains(item)).count();
    closeness(shared as f64, (a.len() + b.len()) as f64)
}

/// Main and alternative loops both do a source loop's whole work, and can change places.
pub fn whole_or_part(role: Role) -> Role {
    if role == Role::Alternative { Role::Main } else { role }
}

/// Pairs the machine loops of one copy of a source loop. A remainder is never set against a whole loop,
/// unless nothing else pairs.
pub fn pair_by_role(loops: [&[Loop]; 2], members: [&[usize]; 2]) -> Vec<([usize; 2], Doubt)> {
    let mut left = members.map(<[usize]>::to_vec);
    let mut pairs = unswitched_alike(loops, members);
    left.iter_mut()
        .enumerate()
        .for_each(|(side, left)| left.retain(|index| pairs.iter().all(|(pair, _)| pair[side] != *index)));
    let mut pair_within = |class: &dyn Fn(Role) -> Role, doubt: Doubt| {
        for group in group_by(left.clone(), |side, index| Some(class(loops[side][index].role))) {
            let found =
                [0, 1].map(|side| group[side].iter().map(|&index| &loops[side][index]).collect::<Vec<_>>());
            for ([old, new], own_doubt) in pair_by_likeness([&found[0], &found[1]], |_| true) {
                pairs.push(([group[0][old], group[1][new]], doubt.or(own_doubt)));
            }
        }
        for (side, left) in left.iter_mut().enumerate() {
            let paired: std::collections::HashSet<usize> = pairs.iter().map(|(pair, _)| pair[side]).collect();
            left.retain(|index| !paired.contains(index));
        }
        pairs.clone()
    };
    let is_main = |(pair, _): &([usize; 2], Doubt)| loops[0][pair[0]].role == Role::Main;
    if !pair_within(&|role| role, None).iter().any(is_main)
        && pair_within(&whole_or_part, OTHER_ROLE).is_empty()
    {
        pair_within(&|_| Role::Main, OTHER_ROLE);
    }
    pairs
}

/// Versions for the outcomes of a test pair by their statements, whichever each build made its main one.
fn unswitched_alike(loops: [&[Loop]; 2], members: [&[usize]; 2]) -> Vec<([usize; 2], Doubt)> {
    let statements = |side: usize, index: usize| {
        let code = loops[side][index].code().filter(|code| code.is_unswitched)?;
        Some(code.lines_on_path.iter().filter(|&&distance| distance != 0).collect::<Vec<_>>())
    };
    let fastest =
        |side: usize, alike: &[usize]| alike.iter().copied().max_by_key(|&index| loops[side][index].unroll);
    let groups = group_by(members.map(|side| side.iter().copied()), statements);
    groups.filter_map(|[old, new]| Some(([fastest(0, &old)?, fastest(1, &new)?], None))).collect()
}

/// Pairs as many loops as may be: equal ones in order, then the most alike. The pairs are positions in
/// the lists.
pub fn pair_by_likeness(
    loops: [&[&Loop]; 2],
    may_pair: impl Fn([usize; 2]) -> bool,
) -> Vec<([usize; 2], Doubt)> {
    let mut pairs = Vec::new();
    let mut left = [Vec::new(), Vec::new()];
    for equals in group_by(loops.map(|side| 0..side.len()), |side, at| Some(fingerprint(loops[side][at]))) {
        pairs.extend(equals[0].iter().zip(&equals[1]).map(|(&old, &new)| ([old, new], None)));
        let count = equals[0].len().min(equals[1].len());
        left.iter_mut().zip(&equals).for_each(|(left, equals)| left.extend(&equals[count..]));
    }
    left.iter_mut().for_each(|side: &mut Vec<usize>| side.sort_unstable());
    if left.iter().any(|side| side.len() > MOST_COMPARED) {
        pairs.extend(left[0].iter().zip(&left[1]).map(|(&old, &new)| ([old, new], SEVERAL_VERSIONS)));
    } else {
        pairs.extend(most_alike(loops, &left, &may_pair));
    }
    pairs.retain(|(pair, _)| may_pair(*pair));
    pairs
}

fn most_alike(
    loops: [&[&Loop]; 2],
    left: &[Vec<usize>; 2],
    may_pair: impl Fn([usize; 2]) -> bool,
) -> Vec<([usize; 2], Doubt)> {
    // A rival within this margin could as well be the right partner.
    const MARGIN: f64 = 0.05;
    const ORDER_WEIGHT: f64 = 0.04;
    let mut scored = Vec::new();
    for (i, &old) in left[0].iter().enumerate() {
        for (j, &new) in left[1].iter().enumerate().filter(|(_, new)| may_pair([old, **new])) {
            let disorder = (i as f64 / left[0].len() as f64 - j as f64 / left[1].len() as f64).abs();
            scored.push((likeness(loops[0][old], loops[1][new]) - ORDER_WEIGHT * disorder, [old, new]));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut taken = loops.map(|side| vec![false; side.len()]);
    let mut pairs = Vec::new();
    for (rank, &(score, [old, new])) in scored.iter().enumerate() {
        if taken[0][old] || taken[1][new] {
            continue;
        }
        // A rival that is a twin of the partner would give the same row.
        let differs =
            |side: usize, a: usize, b: usize| fingerprint(loops[side][a]) != fingerprint(loops[side][b]);
        let is_rival = |[a, b]: [usize; 2]| {
            a == old && !taken[1][b] && differs(1, b, new) || b == new && !taken[0][a] && differs(0, a, old)
        };
        let mut close = scored[rank + 1..].iter().take_while(|(other, _)| score - other < MARGIN);
        pairs.push(([old, new], SEVERAL_VERSIONS.filter(|_| close.any(|(_, pair)| is_rival(*pair)))));
        taken[0][old] = true;
        taken[1][new] = true;
    }
    pairs
}
