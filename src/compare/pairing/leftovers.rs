//! Pairs the loops that their lines could not: by symbol and shape, and without symbols by shape alone.

use std::collections::{BTreeMap, HashSet};

use super::files::Files;
use super::{Doubt, Matcher, UNIT_DEPTH, group_by, plain_name, shape, unit};
use crate::loops::Loop;

const BY_SHAPE: Doubt = Some("only their function and shape match");
const WITHOUT_NAMES: Doubt = Some("there are no symbols, so only their shape matches");

/// Loops less alike than this are strangers, even within one function.
const LEAST_LIKENESS: f64 = 0.55;
/// With no name to go by, they must be closer.
const LEAST_LIKENESS_UNNAMED: f64 = 0.7;

const SURE_LIKENESS: f64 = 0.8;
const LEAST_SHARED_LINES: f64 = 0.5;

pub fn pair(matcher: &mut Matcher, files: &Files) {
    let loops = matcher.loops;
    let named = |side: usize, index: usize| Some(&loops[side][index]).filter(|found| !is_unnamed(found));
    // Static functions of one name can be in several objects.
    for depth in (1..=UNIT_DEPTH).rev() {
        pair_in_functions(matcher, files, |side, index| {
            named(side, index).map(|found| (&found.function, unit(found, depth)))
        });
    }
    pair_in_functions(matcher, files, |side, index| named(side, index).map(|found| &found.function));
    pair_in_functions(matcher, files, |side, index| {
        // With lines, a looser name has had its chance already.
        named(side, index)
            .filter(|found| found.line.is_none() || found.line_is_guess)
            .map(|found| plain_name(&found.function))
    });
    if loops.iter().any(|side| side.iter().any(is_unnamed)) {
        pair_unnamed(matcher);
    }
}

fn is_unnamed(found: &Loop) -> bool {
    crate::loops::is_unnamed(&found.function)
}

/// The loops whose source loop has no pair in their function.
fn left_over(matcher: &Matcher) -> [Vec<usize>; 2] {
    let paired_groups: HashSet<usize> = matcher.pairs.iter().map(|(_, group, _)| *group).collect();
    [0, 1].map(|side| {
        let is_left = |&index: &usize| {
            !matcher.paired[side][index]
                && matcher.groups[side][index].is_none_or(|group| !paired_groups.contains(&group))
        };
        (0..matcher.loops[side].len()).filter(is_left).collect()
    })
}

fn join(matcher: &mut Matcher, pair: [usize; 2], doubt: Doubt) {
    let group = matcher.groups[1][pair[1]].unwrap_or_else(|| matcher.new_group([&[pair[0]], &[pair[1]]]));
    matcher.join(pair, group, doubt);
}

fn pair_in_functions<K: Ord>(
    matcher: &mut Matcher,
    files: &Files,
    function: impl Fn(usize, usize) -> Option<K>,
) {
    let loops = matcher.loops;
    for mut left in group_by(left_over(matcher), function) {
        for class in [|role| role, shape::whole_or_part] {
            for members in group_by(left.clone(), |side, index| Some(class(loops[side][index].role))) {
                let is_sole = members.iter().all(|side| side.len() == 1);
                let may_pair = |pair: [usize; 2]| {
                    let same_file = files.of_loop[0][pair[0]] == files.of_loop[1][pair[1]];
                    may_be_one(&loops[0][pair[0]], &loops[1][pair[1]], same_file, is_sole)
                };
                for (pair, is_clear) in by_shape(loops, &members, may_pair) {
                    let (a, b) = (&loops[0][pair[0]], &loops[1][pair[1]]);
                    let (likeness, lacks_line) =
                        (shape::likeness(a, b), a.line.is_none() || b.line.is_none());
                    let is_certain = lacks_line && (is_sole || is_clear && likeness > SURE_LIKENESS);
                    join(matcher, pair, BY_SHAPE.filter(|_| !is_certain));
                }
            }
            left.iter_mut()
                .zip(&matcher.paired)
                .for_each(|(left, paired)| left.retain(|&index| !paired[index]));
        }
    }
}

/// Whether two loops of one function could be one source loop, though their lines did not match.
fn may_be_one(a: &Loop, b: &Loop, same_file: bool, is_sole: bool) -> bool {
    let is_alike = shape::likeness(a, b) >= LEAST_LIKENESS;
    match shape::shared_lines(a, b) {
        _ if a.line.is_none() || b.line.is_none() => is_alike || is_sole,
        _ if !same_file => false,
        Some(shared) => shared >= LEAST_SHARED_LINES && is_alike,
        None => (a.line_is_guess || b.line_is_guess) && (is_alike || is_sole),
    }
}

/// The likeliest pairs among these loops, and whether each has no close rival.
fn by_shape(
    loops: [&[Loop]; 2],
    members: &[Vec<usize>; 2],
    may_pair: impl Fn([usize; 2]) -> bool,
) -> Vec<([usize; 2], bool)> {
    let found = [0, 1].map(|side| members[side].iter().map(|&index| &loops[side][index]).collect::<Vec<_>>());
    let in_builds = |[old, new]: [usize; 2]| [members[0][old], members[1][new]];
    let pairs = shape::pair_by_likeness([&found[0], &found[1]], |pair| may_pair(in_builds(pair)));
    pairs.into_iter().map(|(pair, doubt)| (in_builds(pair), doubt.is_none())).collect()
}

/// Functions whose loops are all unchanged pair first. Linkers keep functions in order, so those are
/// landmarks, and the other loops are sought between the same two of them.
fn pair_unnamed(matcher: &mut Matcher) {
    let loops = matcher.loops;
    let leftovers = left_over(matcher);
    let functions = [0, 1].map(|side| {
        leftovers[side]
            .chunk_by(|&a, &b| loops[side][a].function == loops[side][b].function)
            .collect::<Vec<_>>()
    });
    let prints = |side: usize, at: usize| {
        Some(
            functions[side][at]
                .iter()
                .map(|&index| shape::fingerprint(&loops[side][index]))
                .collect::<Vec<_>>(),
        )
    };
    let mut landmarks: BTreeMap<usize, usize> =
        matcher.pairs.iter().map(|(pair, ..)| (pair[0], pair[1])).collect();
    let has_no_name = |pair: [usize; 2]| is_unnamed(&loops[0][pair[0]]) || is_unnamed(&loops[1][pair[1]]);
    for equals in group_by(functions.each_ref().map(|side| 0..side.len()), prints) {
        for (&old, &new) in equals[0].iter().zip(&equals[1]) {
            let pairs = functions[0][old].iter().zip(functions[1][new]).map(|(&old, &new)| [old, new]);
            for pair in pairs.filter(|pair| has_no_name(*pair)) {
                join(matcher, pair, WITHOUT_NAMES.filter(|_| equals[0].len() != equals[1].len()));
                if equals.iter().all(|side| side.len() == 1) {
                    landmarks.insert(pair[0], pair[1]);
                }
            }
        }
    }
    let landmarks = in_common_order(landmarks.into_iter().map(Into::into).collect());
    let stretch =
        |side: usize, index: usize| Some(landmarks.partition_point(|landmark| landmark[side] < index));
    for members in group_by(left_over(matcher), stretch) {
        let is_sole = members.iter().all(|side| side.len() == 1);
        // A long stretch is cut into like parts, since its loops are roughly in order too.
        let parts = members.iter().map(Vec::len).max().unwrap_or(0).div_ceil(shape::MOST_COMPARED);
        for part in 0..parts {
            let cut = members
                .each_ref()
                .map(|side| side[side.len() * part / parts..side.len() * (part + 1) / parts].to_vec());
            for (pair, _) in by_shape(loops, &cut, |_| true) {
                let likeness = shape::likeness(&loops[0][pair[0]], &loops[1][pair[1]]);
                if has_no_name(pair) && (likeness >= LEAST_LIKENESS_UNNAMED || is_sole) {
                    join(matcher, pair, WITHOUT_NAMES);
                }
            }
        }
    }
}

/// The longest run of pairs, which come in the old build's order, that is in the new build's order too.
fn in_common_order(pairs: Vec<[usize; 2]>) -> Vec<[usize; 2]> {
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end][1] < pair[1]);
        previous.push(length.checked_sub(1).map(|before| ends[before]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut run: Vec<_> =
        std::iter::successors(ends.last().copied(), |&at| previous[at]).map(|at| pairs[at]).collect();
    run.reverse();
    run
}
