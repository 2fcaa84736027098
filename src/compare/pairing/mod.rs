//! Decides which loop of the old build is which loop of the new.
//!
//! Order of appearance misleads: functions are reordered, remainders come and go, and a header's loop
//! is inlined here in one build and there in the other. Lines mislead too, once the source is edited.
//! So identity is settled from the outside in, each step working within the pairs of the one before:
//!
//! 1. `files`: which paths are one file.
//! 2. `identical`: which functions have the same machine code.
//! 3. `lines`: which lines of that file are one source loop.
//! 4. `copies`: which inlined copies of that source loop belong together.
//! 5. `shape`: which machine loops of that copy do, by role and shape.
//!
//! `leftovers` then pairs loops that have no line, or a doubtful one. Each step groups by hashing and
//! compares only within small groups, so the whole is close to linear. Index 0 is old, and 1 is new.

mod copies;
mod files;
mod identical;
mod leftovers;
mod lines;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};

use crate::loops::{Build, Loop};

/// How many parts of their paths may be needed to tell two objects apart.
const UNIT_DEPTH: usize = 3;

/// Why a pairing is uncertain.
pub type Doubt = Option<&'static str>;

#[derive(Clone, Debug)]
pub struct Pair {
    /// Positions in each build's loops.
    pub loops: [Option<usize>; 2],
    /// A position in `Pairing::files`.
    pub file: Option<usize>,
    pub group: usize,
    pub doubt: Doubt,
    /// The two lie in functions with the same machine code.
    pub is_unchanged: bool,
}

pub struct Pairing {
    /// Every loop is in at least one.
    pub pairs: Vec<Pair>,
    pub files: Vec<String>,
}

/// The two builds' loops, and the pairs made so far.
struct Matcher<'a> {
    loops: [&'a [Loop]; 2],
    /// For each loop, the group of its rows, once that is known.
    groups: [Vec<Option<usize>>; 2],
    group_count: usize,
    paired: [Vec<bool>; 2],
    pairs: Vec<([usize; 2], usize, Doubt)>,
    unchanged: HashSet<[usize; 2]>,
}

impl Matcher<'_> {
    fn new_group(&mut self, members: [&[usize]; 2]) -> usize {
        self.group_count += 1;
        for (groups, members) in self.groups.iter_mut().zip(members) {
            for &index in members {
                groups[index].get_or_insert(self.group_count);
            }
        }
        self.group_count
    }

    fn join(&mut self, loops: [usize; 2], group: usize, doubt: Doubt) {
        self.paired[0][loops[0]] = true;
        self.paired[1][loops[1]] = true;
        self.pairs.push((loops, group, doubt));
    }
}

pub fn pair(builds: [&Build; 2]) -> Pairing {
    // Ties are broken in favour of one side. Fixing which side that is by content, rather than by
    // argument order, makes swapping the builds swap the result exactly.
    let key = |found: &Loop| (found.line, found.eii.map(f64::to_bits), found.traits.instructions);
    let [old, new] =
        builds.map(|build| build.loops.iter().map(|found| (key(found), &found.function, &found.file)));
    let is_swapped = old.gt(new);
    let ordered = if is_swapped { [builds[1], builds[0]] } else { builds };

    let files = files::identify(ordered.map(|build| &build.loops[..]));
    let mut pairs = pair_in_order(ordered, &files);
    for pair in &mut pairs {
        let file = |side: usize| files.of_loop[side][pair.loops[side]?];
        let new_side = usize::from(!is_swapped);
        pair.file = file(new_side).or(file(1 - new_side));
        if is_swapped {
            pair.loops.reverse();
        }
    }
    let path =
        |[first, second]: [Option<String>; 2]| if is_swapped { first.or(second) } else { second.or(first) };
    Pairing { pairs, files: files.paths.into_iter().map(|paths| path(paths).unwrap_or_default()).collect() }
}

fn pair_in_order(builds: [&Build; 2], files: &files::Files) -> Vec<Pair> {
    let loops = builds.map(|build| &build.loops[..]);
    let mut matcher = Matcher {
        loops,
        groups: loops.map(|side| vec![None; side.len()]),
        group_count: 0,
        paired: loops.map(|side| vec![false; side.len()]),
        pairs: Vec::new(),
        unchanged: HashSet::new(),
    };
    identical::pair(&mut matcher, builds, files);
    let everything = loops.map(|side| 0..side.len());
    let by_file = group_by(everything, |side, index| loops[side][index].line.and(files.of_loop[side][index]));
    for in_file in by_file {
        for source_loop in lines::align(loops, in_file) {
            copies::pair(&mut matcher, source_loop);
        }
    }
    leftovers::pair(&mut matcher, files);

    let joined = |&(loops, group, doubt): &([usize; 2], _, _)| Pair {
        loops: loops.map(Some),
        file: None,
        group,
        doubt,
        is_unchanged: matcher.unchanged.contains(&loops),
    };
    let mut pairs: Vec<Pair> = matcher.pairs.iter().map(joined).collect();
    for (side, paired) in matcher.paired.clone().iter().enumerate() {
        for index in (0..paired.len()).filter(|&index| !paired[index]) {
            let group = matcher.groups[side][index].unwrap_or_else(|| matcher.new_group([&[], &[]]));
            let loops = [0, 1].map(|at| (at == side).then_some(index));
            pairs.push(Pair { loops, file: None, group, doubt: None, is_unchanged: false });
        }
    }
    pairs
}

/// Gathers both sides' items by key, in key order. Items keep their order; those without a key are dropped.
fn group_by<K: Ord, I: IntoIterator<Item = usize>>(
    items: [I; 2],
    key: impl Fn(usize, usize) -> Option<K>,
) -> impl Iterator<Item = [Vec<usize>; 2]> {
    let mut groups: BTreeMap<K, [Vec<usize>; 2]> = BTreeMap::new();
    for (side, items) in items.into_iter().enumerate() {
        for item in items {
            if let Some(key) = key(side, item) {
                groups.entry(key).or_default()[side].push(item);
            }
        }
    }
    groups.into_values()
}

/// The last `depth` parts of the path of a loop's listing, object or archive member.
fn unit(found: &Loop, depth: usize) -> &str {
    let path = found.origin.path.trim_end_matches(')');
    path.rmatch_indices(['/', '\\', '(']).nth(depth - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// A function's name as every compiler spells it. Old TI compilers keep C's leading underscore.
fn plain_name(name: &str) -> &str {
    crate::binary::base_name(name).trim_start_matches('_')
}

/// The function in whose text the loop stands.
fn owner(found: &Loop) -> &str {
    plain_name(found.owner())
}
