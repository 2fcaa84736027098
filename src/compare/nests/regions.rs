//! Finds the loops that hold the same statements on the two sides, though not one for one.

use std::collections::{BTreeMap, BTreeSet};

use crate::compare::Row;
use crate::loops::{Build, Loop, Role, Work};

/// A larger tangle is no nest that a compiler reshaped.
const MOST_LOOPS: usize = 12;
/// How many loops before and after one are tried as what it was fused with.
const NEIGHBOURS: usize = 6;

/// One build's loops that ordinary input runs.
pub struct Nesting<'a> {
    pub build: &'a Build,
    /// The main loops directly inside each loop.
    pub children: Vec<Vec<usize>>,
    /// The remainders directly inside each loop.
    pub remainders: Vec<Vec<usize>>,
    pub partners: Vec<Option<usize>>,
    rows: Vec<Vec<usize>>,
}

pub struct Region {
    pub rows: Vec<usize>,
    /// Those, and the other rows of their source loops.
    pub group_rows: Vec<usize>,
    pub loops: [Vec<usize>; 2],
    pub is_interchanged: bool,
}

fn indices(row: &Row) -> [Option<usize>; 2] {
    [&row.old, &row.new].map(|side| side.as_ref().map(|found| found.index))
}

impl<'a> Nesting<'a> {
    pub fn of(build: &'a Build, rows: &[Row], side: usize) -> Nesting<'a> {
        let count = build.loops.len();
        let mut nesting = Nesting {
            build,
            children: vec![Vec::new(); count],
            remainders: vec![Vec::new(); count],
            partners: vec![None; count],
            rows: vec![Vec::new(); count],
        };
        for (index, found) in build.loops.iter().enumerate() {
            match (found.parent, found.role) {
                (Some(parent), Role::Main) => nesting.children[parent].push(index),
                (Some(parent), Role::Remainder) => nesting.remainders[parent].push(index),
                _ => {}
            }
        }
        for (at, loops) in rows.iter().map(indices).enumerate() {
            if let Some(index) = loops[side] {
                nesting.rows[index].push(at);
                nesting.partners[index] = loops[1 - side];
            }
        }
        nesting
    }

    /// `None` for a loop that stands against several inlined copies.
    pub fn row_of(&self, index: usize) -> Option<usize> {
        Some(self.rows[index][0]).filter(|_| self.rows[index].len() == 1)
    }

    /// Whether its trips are constant and the loop around it holds little else, so that how its entries overlap,
    /// and what they do to the caches, is part of its cost.
    fn fills_parent(&self, index: usize) -> bool {
        let found = &self.build.loops[index];
        let Some((parent, trips)) = found.parent.zip(found.code().and_then(|code| code.trips)) else {
            return false;
        };
        let outer = &self.build.loops[parent];
        let is_most = 4.0 * f64::from(trips) * f64::from(found.traits.instructions)
            >= 3.0 * f64::from(outer.traits.instructions);
        is_most
            && self.children[parent] == [index]
            && outer.code().is_some_and(|code| code.paths == 1 && code.inner_trips == [trips])
    }

    pub fn is_triangular(&self, index: usize) -> bool {
        self.build.loops[index].code().is_some_and(|code| code.is_triangular)
    }

    fn runs(&self, index: usize) -> bool {
        self.build.outwards(index).all(|at| self.build.loops[at].role == Role::Main)
    }

    /// The loops around it, innermost first, and then those beside it.
    fn relatives(&self, index: usize) -> impl Iterator<Item = usize> {
        let loops = &self.build.loops;
        let near = index.saturating_sub(NEIGHBOURS)..loops.len().min(index + NEIGHBOURS + 1);
        let beside = near.filter(move |&at| {
            at != index && loops[at].parent == loops[index].parent && is_one_copy(&loops[at], &loops[index])
        });
        self.build.outwards(index).skip(1).chain(beside)
    }
}

fn is_one_copy(a: &Loop, b: &Loop) -> bool {
    a.function == b.function
        && a.inlined == b.inlined
        && a.file.as_deref().map(crate::loops::source::file_name)
            == b.file.as_deref().map(crate::loops::source::file_name)
}

/// Whether `holder` has most of the statements of `found`, whose lines are `shift` further up.
fn holds(holder: &Loop, found: &Loop, shift: i64) -> bool {
    let own = found.line.map(i64::from);
    let mut statements: Vec<i64> = found.lines().filter(|&line| Some(line) != own).collect();
    statements.extend(own.filter(|_| statements.is_empty()));
    let theirs: Vec<i64> = holder.lines().collect();
    let held = statements.iter().filter(|&&line| theirs.contains(&(line + shift))).count();
    held > 0 && 3 * held >= 2 * statements.len()
}

/// Whether a loop without a partner is another copy of one of the `paired` loops of its source line, or one of
/// several that a macro put there. The parts of a distributed loop hold different statements, and each does some work.
fn is_no_part(found: &Loop, paired: &[&Loop]) -> bool {
    let shape =
        |each: &Loop| (each.lines().collect::<BTreeSet<_>>(), each.code().map(|code| code.strides.clone()));
    let own = shape(found);
    let is_copy = (own.0.len() > 1 || paired.len() > 1) && paired.iter().any(|each| shape(each) == own);
    found.code().is_some_and(|code| code.trips.is_none() && (is_copy || code.work == Work::default()))
}

/// Rows that belong together.
struct Links(Vec<usize>);

impl Links {
    fn root(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}

pub fn find(rows: &[Row], is_open: &[bool], nestings: &[Nesting; 2]) -> Vec<Region> {
    let takes_part = |&at: &usize| {
        let sides = indices(&rows[at]).into_iter().zip(nestings);
        let mut loops = sides.filter_map(|(index, nesting)| Some((index?, nesting)));
        loops.all(|(index, nesting)| {
            nesting.runs(index)
                && nesting.row_of(index).is_some()
                && nesting.build.loops[index].code().is_some()
        })
    };
    let mut by_group: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    rows.iter().enumerate().for_each(|(at, row)| by_group.entry(row.group).or_default().push(at));
    let mut lone_by_function: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for at in (0..rows.len()).filter(|&at| rows[at].pair().is_none()).filter(takes_part) {
        lone_by_function.entry(&rows[at].subject().function).or_default().push(at);
    }

    let mut links = Links((0..rows.len()).collect());
    let mut interchanged = Vec::new();
    for at in (0..rows.len()).filter(|&at| is_open[at]).filter(takes_part) {
        for (side, index) in
            indices(&rows[at]).into_iter().enumerate().filter_map(|(side, index)| Some((side, index?)))
        {
            let (own, other) = (&nestings[side], &nestings[1 - side]);
            let (found, partner) = (&own.build.loops[index], own.partners[index]);
            let row_of = |index: usize| own.row_of(index).filter(takes_part);
            let mut linked: Vec<usize> = Vec::new();
            if let Some(partner) = partner {
                let is_inside = |&outer: &usize| {
                    own.partners[outer]
                        .is_some_and(|theirs| other.build.outwards(theirs).skip(1).any(|at| at == partner))
                };
                linked.extend(own.build.outwards(index).skip(1).filter(is_inside).filter_map(row_of));
                interchanged.extend(linked.first().copied());
                let is_level =
                    found.parent.and_then(|parent| own.partners[parent]) == other.build.loops[partner].parent;
                let is_whole =
                    own.fills_parent(index) && other.fills_parent(partner) || own.is_triangular(index);
                linked.extend(found.parent.filter(|_| is_level && is_whole).and_then(row_of));
            } else if own.children[index].is_empty() {
                let siblings =
                    by_group[&rows[at].group].iter().take(MOST_LOOPS).filter(|&&at| takes_part(&at));
                let paired: Vec<usize> = siblings.copied().filter(|&at| rows[at].pair().is_some()).collect();
                let loops = paired.iter().filter_map(|&at| Some(&own.build.loops[indices(&rows[at])[side]?]));
                if is_no_part(found, &loops.collect::<Vec<_>>()) {
                    continue;
                }
                let has_work = |&relative: &usize| {
                    let Some(theirs) = own.partners[relative].map(|at| &other.build.loops[at]) else {
                        return false;
                    };
                    let shift = theirs
                        .line
                        .zip(own.build.loops[relative].line)
                        .map(|(a, b)| i64::from(a) - i64::from(b));
                    is_one_copy(&own.build.loops[relative], found)
                        && shift.is_some_and(|shift| holds(theirs, found, shift))
                };
                linked.extend(own.relatives(index).find(has_work).and_then(row_of));
                // The two compilers may have named one machine loop after different levels of the nest.
                let is_namesake = |&lone: &usize| {
                    let theirs = rows[lone].subject();
                    indices(&rows[lone])[side].is_none()
                        && is_one_copy(theirs, found)
                        && holds(theirs, found, 0)
                };
                let lone = &lone_by_function[&*found.function];
                linked
                    .extend(lone.iter().copied().filter(|_| lone.len() <= 4 * MOST_LOOPS).find(is_namesake));
                linked.extend(paired.first());
            } else if found.code().is_some_and(|code| code.trips.is_some()) {
                // An outer loop that the other build unrolled.
                linked.extend(own.children[index].iter().copied().filter_map(row_of));
            }
            linked.into_iter().for_each(|other| links.join(at, other));
        }
    }

    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    (0..rows.len()).for_each(|at| members.entry(links.root(at)).or_default().push(at));
    let interchanged: BTreeSet<usize> = interchanged.into_iter().map(|at| links.root(at)).collect();
    let region = |(root, own): (usize, Vec<usize>)| {
        let loops =
            [0, 1].map(|side| own.iter().filter_map(|&at| indices(&rows[at])[side]).collect::<Vec<_>>());
        let is_sized = own.len() > 1 && loops.iter().all(|side| (1..=MOST_LOOPS).contains(&side.len()));
        // A loop whose code is the same has its verdict.
        (is_sized && own.iter().all(|&at| is_open[at])).then(|| Region {
            group_rows: own.iter().flat_map(|&at| &by_group[&rows[at].group]).copied().collect(),
            rows: own,
            loops,
            is_interchanged: interchanged.contains(&root),
        })
    };
    members.into_iter().filter_map(region).collect()
}
