//! Pairs the functions whose machine code did not change, before lines or names can mislead.

use std::collections::{BTreeMap, HashSet};

use super::files::Files;
use super::{Matcher, UNIT_DEPTH, group_by, unit};
use crate::loops::{Build, Digest, Loop, is_unnamed};

/// The loops of one function, which lie together in a build.
struct LoopsOfFunction<'a> {
    first: &'a Loop,
    loops: Vec<usize>,
    /// The first loop's file, if both builds have that.
    file: Option<usize>,
    is_paired: bool,
}

impl LoopsOfFunction<'_> {
    fn function_digest(&self) -> Option<Digest> {
        self.first.code()?.function_digest
    }
}

pub fn pair(matcher: &mut Matcher, builds: [&Build; 2], files: &Files) {
    let loops = matcher.loops;
    let mut functions = [0, 1].map(|side| {
        functions_of(loops[side], |index| {
            files.of_loop[side][index].filter(|&file| files.paths[file].iter().all(Option::is_some))
        })
    });
    for depth in (1..=UNIT_DEPTH).rev() {
        pair_by(matcher, &mut functions, true, |_, each| {
            Some((each.function_digest()?, &each.first.function, each.file, unit(each.first, depth)))
        });
    }
    pair_by(matcher, &mut functions, true, |_, each| {
        Some((each.function_digest()?, &each.first.function, each.file))
    });

    // A name that both builds have says more than code does: one function may have become the twin of another.
    let names = builds.map(|build| {
        let all = build
            .loops
            .iter()
            .map(|found| &found.function)
            .chain(build.functions.iter().map(|each| &each.name));
        all.filter(|name| !is_unnamed(name)).collect::<HashSet<_>>()
    });
    let renamed = |side: usize, each: &LoopsOfFunction| {
        each.function_digest().filter(|_| !names[1 - side].contains(&each.first.function))
    };
    pair_by(matcher, &mut functions, true, |side, each| Some((renamed(side, each)?, each.file?)));
    for stripped in [0, 1] {
        pair_by(matcher, &mut functions, true, |side, each| {
            renamed(side, each).filter(|_| side != stripped || each.first.file.is_none())
        });
    }

    // The code around the loops changed or, in a baseline of the first release, is not known.
    let lacks_digests = functions.iter().flatten().any(|each| each.function_digest().is_none());
    pair_by(matcher, &mut functions, lacks_digests, |side, each| {
        let outermost =
            each.loops.iter().map(|&index| &loops[side][index]).filter(|found| found.parent.is_none());
        let code =
            |found: &Loop| found.code().map(|code| (code.hash, code.digest.filter(|_| !lacks_digests)));
        Some((&each.first.function, each.file, outermost.map(code).collect::<Option<Vec<_>>>()?))
    });
}

fn functions_of(loops: &[Loop], file: impl Fn(usize) -> Option<usize>) -> Vec<LoopsOfFunction<'_>> {
    let key = |&index: &usize| {
        let found = &loops[index];
        (&found.function, &found.origin.path, found.code().and_then(|code| code.function_digest))
    };
    let all: Vec<usize> = (0..loops.len()).filter(|&index| loops[index].code().is_some()).collect();
    let function = |run: &[usize]| LoopsOfFunction {
        first: &loops[run[0]],
        loops: run.into(),
        file: file(run[0]),
        is_paired: false,
    };
    all.chunk_by(|a, b| key(a) == key(b)).map(function).collect()
}

fn pair_by<'a, K: Ord>(
    matcher: &mut Matcher,
    functions: &mut [Vec<LoopsOfFunction<'a>>; 2],
    is_unchanged: bool,
    key: impl Fn(usize, &LoopsOfFunction<'a>) -> Option<K>,
) {
    let unpaired = functions.each_ref().map(|side| (0..side.len()).filter(|&at| !side[at].is_paired));
    let groups: Vec<_> = group_by(unpaired, |side, at| key(side, &functions[side][at])).collect();
    for (&old, &new) in groups.iter().flat_map(|group| group[0].iter().zip(&group[1])) {
        join(matcher, [&functions[0][old].loops, &functions[1][new].loops], is_unchanged);
        (functions[0][old].is_paired, functions[1][new].is_paired) = (true, true);
    }
}

/// The two may have been cut into loops differently, if only one had its source. A loop with no twin then
/// stands against the twin of the loop around it.
fn join(matcher: &mut Matcher, members: [&[usize]; 2], is_unchanged: bool) {
    let loops = matcher.loops;
    let hash = |side: usize, index: usize| Some(loops[side][index].code()?.hash);
    let twins = group_by(members.map(|side| side.iter().copied()), hash);
    let mut pairs: Vec<[usize; 2]> =
        twins.flat_map(|[old, new]| old.into_iter().zip(new).map(Into::into)).collect();
    for side in [0, 1].into_iter().filter(|_| is_unchanged) {
        let partners: BTreeMap<usize, usize> =
            pairs.iter().map(|pair| (pair[side], pair[1 - side])).collect();
        for &index in members[side].iter().filter(|index| !partners.contains_key(index)) {
            let mut outwards = std::iter::successors(Some(index), |&at| loops[side][at].parent);
            let partner = outwards.find_map(|at| partners.get(&at)).unwrap_or(&members[1 - side][0]);
            pairs.push(if side == 0 { [index, *partner] } else { [*partner, index] });
        }
    }
    // The machine loops of one source loop share a group.
    let mut groups = BTreeMap::new();
    for pair in pairs {
        let found = if loops[1][pair[1]].line.is_some() { &loops[1][pair[1]] } else { &loops[0][pair[0]] };
        let source_loop = (&found.file, found.line, &found.inlined, found.line.is_none().then_some(pair));
        let group = *groups.entry(source_loop).or_insert_with(|| matcher.new_group([&[], &[]]));
        (0..2).for_each(|side| matcher.groups[side][pair[side]] = Some(group));
        matcher.join(pair, group, None);
        matcher.unchanged.extend(is_unchanged.then_some(pair));
    }
}
