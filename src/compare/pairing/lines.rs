//! Which lines of a file are one source loop, though edits may have moved them.
//!
//! An edit shifts all that follows it by one offset. So we look for the chain of matches, down the file,
//! that scores best: a match within a function earns a reward, and a change of offset costs a fee. The
//! fee is between half a reward and a whole one. A lasting shift therefore pays for itself, while a
//! loop that vanished is not tied to a stranger that appeared, since leaving and returning cost two fees.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Doubt, owner, shape};
use crate::loops::Loop;

const SHIFT_FEE: f64 = 1.25;
/// How many of a function's loops, either way from the expected one, are tried as a match.
const REACH: usize = 24;

const MOVED_ALONE: Doubt = Some("their lines differ, unlike those of the loops around them");

/// One line's machine loops in each build. A side is empty where the line has no match.
pub struct SourceLoop {
    pub loops: [Vec<usize>; 2],
    pub doubt: Doubt,
}

struct Line<'a> {
    number: i64,
    loops: Vec<usize>,
    /// The machine loop that stands for the others.
    lead: &'a Loop,
    owners: BTreeSet<&'a str>,
}

/// A match that ends a chain.
#[derive(Clone, Copy)]
struct Link {
    lines: [usize; 2],
    score: f64,
    previous: Option<usize>,
}

pub fn align(loops: [&[Loop]; 2], in_file: [Vec<usize>; 2]) -> Vec<SourceLoop> {
    let mut lines = [0, 1].map(|side| lines_of(loops[side], &in_file[side]));
    let chain = best_chain(&lines);
    let mut matches = with_doubts(&lines, &chain);
    matches.extend(across_functions(&lines, &chain).into_iter().map(|pair| (pair, None)));

    matches.extend(sole_lines(&lines, &matches).into_iter().map(|pair| (pair, MOVED_ALONE)));

    let mut take = |side: usize, at: usize| std::mem::take(&mut lines[side][at].loops);
    let mut aligned: Vec<_> = matches
        .into_iter()
        .map(|([old, new], doubt)| SourceLoop { loops: [take(0, old), take(1, new)], doubt })
        .collect();
    let [old, new] =
        lines.map(|side| side.into_iter().map(|line| line.loops).filter(|loops| !loops.is_empty()));
    aligned.extend(old.map(|loops| SourceLoop { loops: [loops, Vec::new()], doubt: None }));
    aligned.extend(new.map(|loops| SourceLoop { loops: [Vec::new(), loops], doubt: None }));
    aligned
}

fn lines_of<'a>(loops: &'a [Loop], members: &[usize]) -> Vec<Line<'a>> {
    let mut lines: BTreeMap<Option<u32>, Line> = BTreeMap::new();
    for &index in members {
        let found = &loops[index];
        let number = found.line.unwrap_or(0).into();
        let empty = || Line { number, loops: Vec::new(), lead: found, owners: BTreeSet::new() };
        let line = lines.entry(found.line).or_insert_with(empty);
        line.loops.push(index);
        line.owners.insert(owner(found));
        if found.role < line.lead.role {
            line.lead = found;
        }
    }
    lines.into_values().collect()
}

fn by_owner<'a>(lines: &[Line<'a>]) -> HashMap<&'a str, Vec<usize>> {
    let mut owned: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        line.owners.iter().for_each(|owner| owned.entry(owner).or_default().push(at));
    }
    owned
}

fn offset(lines: &[Vec<Line>; 2], [old, new]: [usize; 2]) -> i64 {
    lines[1][new].number - lines[0][old].number
}

/// The new lines that an old one might be: those of its function near its rank, or near its number.
fn candidates(lines: &[Vec<Line>; 2], owned: &[HashMap<&str, Vec<usize>>; 2], old: usize) -> BTreeSet<usize> {
    let mut candidates = BTreeSet::new();
    for owner in &lines[0][old].owners {
        let Some(theirs) = owned[1].get(owner) else { continue };
        let by_rank = owned[0][owner].partition_point(|&at| at < old);
        let by_number = theirs.partition_point(|&at| lines[1][at].number < lines[0][old].number);
        for middle in [by_rank, by_number] {
            candidates.extend(theirs.iter().skip(middle.saturating_sub(REACH)).take(2 * REACH));
        }
    }
    candidates
}

fn best_chain(lines: &[Vec<Line>; 2]) -> Vec<[usize; 2]> {
    let owned = lines.each_ref().map(|side| by_owner(side));
    let mut links: Vec<Link> = Vec::new();
    let mut best_at_offset: HashMap<i64, usize> = HashMap::new();
    let mut best: Option<usize> = None;
    for (old, line) in lines[0].iter().enumerate() {
        let first_link = links.len();
        for new in candidates(lines, &owned, old) {
            let score = |link: Option<usize>| link.map_or(0.0, |at| links[at].score);
            // Functions may change places, but the loops within one keep their order.
            let crosses = |link: &Link| {
                link.lines[1] >= new && !lines[0][link.lines[0]].owners.is_disjoint(&line.owners)
            };
            let mut earlier = std::iter::successors(best, |&at| links[at].previous).take(4 * REACH);
            let shift = earlier.find(|&at| !crosses(&links[at]));
            let offset = offset(lines, [old, new]);
            let stay = best_at_offset.get(&offset).copied();
            let (previous, base) =
                match (stay.is_some() || offset == 0) && score(stay) >= score(shift) - SHIFT_FEE {
                    true => (stay, score(stay)),
                    false => (shift, score(shift) - SHIFT_FEE),
                };
            let (a, b) = (line.lead, lines[1][new].lead);
            // The same code is worth leaving an offset and returning to it.
            let reward =
                1.0 + shape::likeness(a, b) + if shape::is_same_code(a, b) { 2.0 * SHIFT_FEE } else { 0.0 };
            links.push(Link { lines: [old, new], score: base + reward, previous });
        }
        for (at, link) in links.iter().enumerate().skip(first_link) {
            best_at_offset.insert(offset(lines, link.lines), at);
            if link.score > best.map_or(0.0, |best| links[best].score) {
                best = Some(at);
            }
        }
    }
    let mut chain: Vec<_> =
        std::iter::successors(best, |&at| links[at].previous).map(|at| links[at].lines).collect();
    chain.reverse();
    let mut taken = BTreeSet::new();
    chain.retain(|[_, new]| taken.insert(*new));
    chain
}

/// A shift is certain if a neighbour shares it, or if every loop of the function has a match.
fn with_doubts(lines: &[Vec<Line>; 2], chain: &[[usize; 2]]) -> Vec<([usize; 2], Doubt)> {
    let mut incomplete: BTreeSet<&str> = BTreeSet::new();
    for (side, lines) in lines.iter().enumerate() {
        let matched: BTreeSet<usize> = chain.iter().map(|pair| pair[side]).collect();
        incomplete
            .extend((0..lines.len()).filter(|at| !matched.contains(at)).flat_map(|at| &lines[at].owners));
    }
    let runs = chain.chunk_by(|a, b| offset(lines, *a) == offset(lines, *b));
    let doubt = |run: &[[usize; 2]]| {
        let is_lone = run.len() == 1 && offset(lines, run[0]) != 0;
        let is_contested = lines[0][run[0][0]].owners.iter().any(|owner| incomplete.contains(owner));
        MOVED_ALONE.filter(|_| is_lone && is_contested)
    };
    runs.flat_map(|run| run.iter().map(|pair| (*pair, doubt(run))).collect::<Vec<_>>()).collect()
}

/// Matches lines that share no function, as after other inlining or a renaming, at the offset of the
/// matches around them.
fn across_functions(lines: &[Vec<Line>; 2], chain: &[[usize; 2]]) -> Vec<[usize; 2]> {
    let mut free: BTreeMap<i64, usize> =
        lines[1].iter().enumerate().map(|(at, line)| (line.number, at)).collect();
    for [_, new] in chain {
        free.remove(&lines[1][*new].number);
    }
    let mut matches = Vec::new();
    for (old, line) in lines[0].iter().enumerate() {
        let Err(next) = chain.binary_search_by_key(&old, |pair| pair[0]) else { continue };
        let before = next.checked_sub(1).map_or(0, |at| offset(lines, chain[at]));
        let after = chain.get(next).map_or(before, |pair| offset(lines, *pair));
        matches.extend(
            [before, after]
                .iter()
                .find_map(|shift| free.remove(&(line.number + shift)))
                .map(|new| [old, new]),
        );
    }
    matches
}

/// Matches the only loop of a function with its only loop in the other build, wherever that lies.
fn sole_lines(lines: &[Vec<Line>; 2], matches: &[([usize; 2], Doubt)]) -> Vec<[usize; 2]> {
    let owned = lines.each_ref().map(|side| by_owner(side));
    let mut taken = [0, 1].map(|side| matches.iter().map(|(pair, _)| pair[side]).collect::<BTreeSet<_>>());
    let mut sole = Vec::new();
    for owner in lines[0].iter().flat_map(|line| &line.owners) {
        if let [Some(&[old]), Some(&[new])] = owned.each_ref().map(|side| side.get(owner).map(Vec::as_slice))
            && !taken[0].contains(&old)
            && taken[1].insert(new)
        {
            taken[0].insert(old);
            sole.push([old, new]);
        }
    }
    sole
}
