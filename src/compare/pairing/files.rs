//! Which source paths of the two builds are one file.
//!
//! `C:\old\src\x.c` is `/new/src/x.c`, while `a/util.c` is not `b/util.c`. So paths pair by their longest
//! common end. What then is left pairs by the functions that it holds, as a renamed file does. But one
//! function's name proves no renaming, since unrelated files each have their `init`.

use std::collections::{BTreeMap, BTreeSet};

use super::{group_by, owner, shape, unit};
use crate::loops::{Loop, source};

pub struct Files {
    /// Each file's path in each build.
    pub paths: Vec<[Option<String>; 2]>,
    /// Each loop's position in `paths`.
    pub of_loop: [Vec<Option<usize>>; 2],
}

/// A path of one build.
struct Path<'a> {
    text: String,
    loops: Vec<usize>,
    owners: BTreeSet<&'a str>,
    partner: Option<usize>,
}

pub fn identify(loops: [&[Loop]; 2]) -> Files {
    let mut paths = loops.map(distinct_paths);
    let depth = paths.iter().flatten().map(|path| source::suffixes(&path.text).count()).max().unwrap_or(0);
    pair_by_end(loops, &mut paths, |path| Some(path.into()));
    for length in (0..depth).rev() {
        pair_by_end(loops, &mut paths, |path| source::suffixes(path).nth(length).map(str::to_lowercase));
    }
    let rest = unpaired(&paths);
    let is_sole = paths.iter().all(|side| side.len() == 1);
    pair_by_functions(&mut paths, rest, |old, new, shared| {
        shared > 1 || is_renamed(loops, [old, new], is_sole)
    });

    let mut files = Files { paths: Vec::new(), of_loop: loops.map(|side| vec![None; side.len()]) };
    let with_partners = paths[0].iter().map(|path| [Some(path), path.partner.map(|at| &paths[1][at])]);
    let alone = paths[1].iter().filter(|path| path.partner.is_none()).map(|path| [None, Some(path)]);
    for file in with_partners.chain(alone) {
        for (of_loop, path) in files.of_loop.iter_mut().zip(file) {
            path.iter()
                .flat_map(|path| &path.loops)
                .for_each(|&index| of_loop[index] = Some(files.paths.len()));
        }
        files.paths.push(file.map(|path| Some(path?.text.clone())));
    }
    files
}

fn distinct_paths(loops: &[Loop]) -> Vec<Path<'_>> {
    let mut by_path: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, path) in loops.iter().enumerate().filter_map(|(at, found)| Some((at, found.source_path()?))) {
        by_path.entry(path).or_default().push(index);
    }
    let path = |(text, members): (String, Vec<usize>)| {
        let owners = members.iter().map(|&index| owner(&loops[index])).collect();
        Path { text, loops: members, owners, partner: None }
    };
    by_path.into_iter().map(path).collect()
}

fn unpaired(paths: &[Vec<Path>; 2]) -> [Vec<usize>; 2] {
    paths.each_ref().map(|side| (0..side.len()).filter(|&at| side[at].partner.is_none()).collect())
}

fn link(paths: &mut [Vec<Path>; 2], old: usize, new: usize) {
    paths[0][old].partner = Some(new);
    paths[1][new].partner = Some(old);
}

fn pair_by_end(loops: [&[Loop]; 2], paths: &mut [Vec<Path>; 2], end: impl Fn(&str) -> Option<String>) {
    let groups: Vec<_> = group_by(unpaired(paths), |side, at| end(&paths[side][at].text)).collect();
    for group in groups {
        let ([old], [new]) = (&group[0][..], &group[1][..]) else {
            pair_by_functions(paths, group, |_, _, _| true);
            continue;
        };
        let (a, b) = (&paths[0][*old], &paths[1][*new]);
        // A file that went and another that came can share a name, but hardly a folder as well.
        let folder_and_name =
            |path: &Path| source::suffixes(&path.text).take(2).last().map(str::to_lowercase);
        let share_code = || {
            a.loops
                .iter()
                .zip(&b.loops)
                .any(|(&old, &new)| shape::is_same_code(&loops[0][old], &loops[1][new]))
        };
        if !a.owners.is_disjoint(&b.owners) || share_code() || folder_and_name(a) == folder_and_name(b) {
            link(paths, *old, *new);
        }
    }
}

/// Whether two files that share one function are one file: a loop of it kept its line or its code, or each
/// is all that its build has, as when `before.c` is set against `after.c`.
fn is_renamed(loops: [&[Loop]; 2], paths: [&Path; 2], is_sole: bool) -> bool {
    let [old, new] = [0, 1].map(|side| {
        paths[side].loops.iter().take(shape::MOST_COMPARED).map(move |&index| &loops[side][index])
    });
    let is_kept = |a: &Loop, b: &Loop| {
        // A listing is named after its source, so under one name it holds no renamed file.
        let is_chosen = is_sole && (a.code().is_some() || unit(a, 1) != unit(b, 1));
        owner(a) == owner(b) && (is_chosen || a.line == b.line || shape::is_same_code(a, b))
    };
    old.into_iter().any(|a| new.clone().any(|b| is_kept(a, b)))
}

/// Pairs paths where at least half of the smaller one's functions are in the other, most shared first.
fn pair_by_functions(
    paths: &mut [Vec<Path>; 2],
    candidates: [Vec<usize>; 2],
    may_pair: impl Fn(&Path, &Path, usize) -> bool,
) {
    // A name that many files have, such as `main` or `new`, tells nothing.
    const MOST_HOMES: usize = 4;
    let mut homes: BTreeMap<&str, [Vec<usize>; 2]> = BTreeMap::new();
    for (side, candidates) in candidates.iter().enumerate() {
        for &at in candidates {
            paths[side][at].owners.iter().for_each(|name| homes.entry(name).or_default()[side].push(at));
        }
    }
    let mut shared: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for [olds, news] in homes.values().filter(|homes| homes.iter().all(|side| side.len() <= MOST_HOMES)) {
        for &old in olds {
            news.iter().for_each(|&new| *shared.entry((old, new)).or_default() += 1);
        }
    }
    let mut shared: Vec<_> = shared.into_iter().collect();
    shared.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    for ((old, new), count) in shared {
        let (a, b) = (&paths[0][old], &paths[1][new]);
        if a.partner.is_none()
            && b.partner.is_none()
            && 2 * count >= a.owners.len().min(b.owners.len())
            && may_pair(a, b, count)
        {
            link(paths, old, new);
        }
    }
}
