//! Which copies of a source loop belong together.
//!
//! A copy is known by its *route*: the symbol that holds it, then the inlined calls down to the loop.
//! Equal routes pair first. If one route is the end of another, one build inlined a call that the other
//! kept, so the loop that is called stands against each of its inlined copies.

use std::collections::{BTreeMap, HashMap};

use super::lines::SourceLoop;
use super::{Doubt, Matcher, UNIT_DEPTH, group_by, plain_name, shape};
use crate::loops::Loop;

const OTHER_FUNCTION: Doubt = Some("they are in different functions");
const SEVERAL_COPIES: Doubt = Some("the builds inlined this loop a different number of times");

/// The machine loops that one route gave.
struct Copy<'a> {
    lead: &'a Loop,
    loops: Vec<usize>,
    is_paired: bool,
}

impl<'a> Copy<'a> {
    fn names(&self) -> Vec<&'a str> {
        let callees = self.lead.inlined.iter().map(|call| call.callee.as_str());
        [self.lead.function.as_str()].into_iter().chain(callees).collect()
    }

    fn plain_names(&self) -> Vec<&'a str> {
        self.names().into_iter().map(plain_name).collect()
    }

    fn call_lines(&self) -> Vec<u32> {
        self.lead.inlined.iter().map(|call| call.line).collect()
    }

    fn unit(&self, depth: usize) -> &'a str {
        super::unit(self.lead, depth)
    }
}

struct Copies<'a, 'm> {
    matcher: &'m mut Matcher<'a>,
    copies: [Vec<Copy<'a>>; 2],
    doubt: Doubt,
}

pub fn pair(matcher: &mut Matcher, source: SourceLoop) {
    let copies = [0, 1]
        .map(|side| copies_of(matcher.loops[side], &source.loops[side], |index| matcher.paired[side][index]));
    let mut all = Copies { matcher, copies, doubt: source.doubt };
    for depth in (1..=UNIT_DEPTH).rev() {
        all.pair_by(|copy| (&copy.lead.function, &copy.lead.inlined, copy.unit(depth)), None);
    }
    all.pair_by(|copy| (&copy.lead.function, copy.plain_names(), copy.call_lines()), None);
    all.pair_by(|copy| (&copy.lead.function, copy.plain_names()), None);
    all.pair_by(|copy| (copy.plain_names(), copy.call_lines()), None);
    all.pair_by(Copy::plain_names, None);
    all.pair_across_inlining();
    all.pair_by(|copy| &copy.lead.function, None);
    // Callers come and go, so strangers are paired only if the loop would otherwise have no pair at all.
    if all.copies.iter().flatten().all(|copy| !copy.is_paired) {
        all.pair_by(|_| (), OTHER_FUNCTION);
    }
    for (side, copies) in all.copies.iter().enumerate() {
        for copy in copies.iter().filter(|copy| !copy.is_paired) {
            all.matcher.new_group([0, 1].map(|at| if at == side { &copy.loops[..] } else { &[] }));
        }
    }
}

fn copies_of<'a>(loops: &'a [Loop], members: &[usize], is_paired: impl Fn(usize) -> bool) -> Vec<Copy<'a>> {
    let mut copies = BTreeMap::new();
    for &index in members {
        let found = &loops[index];
        let empty = || Copy { lead: found, loops: Vec::new(), is_paired: is_paired(index) };
        let copy = copies
            .entry((&found.function, &found.inlined, &found.origin.path, is_paired(index)))
            .or_insert_with(empty);
        copy.loops.push(index);
        if found.role < copy.lead.role {
            copy.lead = found;
        }
    }
    copies.into_values().collect()
}

impl<'a> Copies<'a, '_> {
    fn unpaired(&self) -> [Vec<usize>; 2] {
        self.copies.each_ref().map(|side| (0..side.len()).filter(|&at| !side[at].is_paired).collect())
    }

    fn join(&mut self, pair: [usize; 2], doubt: Doubt) {
        let members = [0, 1].map(|side| &self.copies[side][pair[side]].loops[..]);
        let group = self.matcher.new_group(members);
        for (loops, own_doubt) in shape::pair_by_role(self.matcher.loops, members) {
            self.matcher.join(loops, group, self.doubt.or(doubt).or(own_doubt));
        }
        for (copies, at) in self.copies.iter_mut().zip(pair) {
            copies[at].is_paired = true;
        }
    }

    fn pair_by<K: Ord>(&mut self, key: impl Fn(&Copy<'a>) -> K, doubt: Doubt) {
        let unpaired = self.unpaired();
        if unpaired.iter().any(Vec::is_empty) {
            return;
        }
        let groups: Vec<_> = group_by(unpaired, |side, at| Some(key(&self.copies[side][at]))).collect();
        for group in groups {
            let leads = [0, 1]
                .map(|side| group[side].iter().map(|&at| self.copies[side][at].lead).collect::<Vec<_>>());
            let functions = |side: usize| leads[side].iter().map(|lead| &lead.function);
            if functions(0).eq(functions(1)) {
                // The same calls, which keep their order when lines move.
                group[0].iter().zip(&group[1]).for_each(|(&old, &new)| self.join([old, new], doubt));
                continue;
            }
            for ([old, new], own_doubt) in shape::pair_by_likeness([&leads[0], &leads[1]], |_| true) {
                self.join([group[0][old], group[1][new]], doubt.or(own_doubt.and(SEVERAL_COPIES)));
            }
        }
    }

    /// Pairs each copy that is left with the other build's copy whose route is the longest end of its own.
    fn pair_across_inlining(&mut self) {
        let mut pairs = Vec::new();
        for (side, unpaired) in self.unpaired().into_iter().enumerate().filter(|(_, left)| !left.is_empty()) {
            let others = &self.copies[1 - side];
            let mut by_route: HashMap<Vec<&str>, Vec<usize>> = HashMap::new();
            others
                .iter()
                .enumerate()
                .for_each(|(at, other)| by_route.entry(other.plain_names()).or_default().push(at));
            for at in unpaired {
                let copy = &self.copies[side][at];
                let route = copy.plain_names();
                // Equal copies of a function in several objects were read as one.
                let has_twin = |ends: &&Vec<usize>| {
                    ends.iter().take(shape::MOST_COMPARED).any(|&end| others[end].names() == copy.names())
                };
                let shorter = || (1..route.len()).find_map(|start| by_route.get(&route[start..]));
                let Some(ends) = by_route.get(&route[..]).filter(has_twin).or_else(shorter) else { continue };
                let fit = |other: &Copy| {
                    let same_calls = copy.call_lines().ends_with(&other.call_lines());
                    (copy.names().ends_with(&other.names()), same_calls, copy.unit(1) == other.unit(1))
                };
                let fits: Vec<_> =
                    ends.iter().take(shape::MOST_COMPARED).map(|&end| (fit(&others[end]), end)).collect();
                let Some(&(best, end)) = fits.iter().rev().max_by_key(|(fit, _)| *fit) else { continue };
                let is_tied = fits.iter().filter(|(fit, _)| *fit == best).count() > 1;
                pairs.push((
                    if side == 0 { [at, end] } else { [end, at] },
                    SEVERAL_COPIES.filter(|_| is_tied),
                ));
            }
        }
        pairs.into_iter().for_each(|(pair, doubt)| self.join(pair, doubt));
    }
}
