//! Which source loop a machine loop was made from.
//!
//! The back edge's own line is often wrong: it may lie in an inlined iterator, or be the last
//! statement of the body. So the branches that steer the loop and the instructions that fill it
//! vote, first for a function in the inline stack, then for a loop in that function.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::sites::{SiteId, Sites};

/// The share of a loop's instructions that an inlined call must hold for the loop to be the callee's.
const CALLEE_SHARE: f64 = 0.7;
/// The same, for a macro.
const MACRO_SHARE: f64 = 0.85;

#[derive(Clone, Copy)]
pub struct Name {
    /// The loop's keyword, or the best stand-in for it.
    pub site: SiteId,
    pub is_guess: bool,
}

pub struct Votes {
    /// The sites of the loop's instructions, without those of inner loops.
    pub body: Vec<SiteId>,
    /// The distinct sites of the branches that leave the loop or close it.
    pub steering: Vec<SiteId>,
    /// The names of the machine loops around it.
    pub taken: Vec<SiteId>,
    pub has_vectors: bool,
    pub has_inner_loops: bool,
    /// The distinct sites of the loops inside it.
    pub inner: Vec<SiteId>,
}

pub fn name(sites: &mut Sites, mut votes: Votes) -> Option<Name> {
    let has_line = |sites: &Sites, site: SiteId| sites.stack(site).any(|site| sites[site].frame.line != 0);
    votes.body.retain(|&site| has_line(sites, site));
    votes.steering.retain(|&site| has_line(sites, site));
    let scope = votes.scope(sites)?;
    if sites[scope].in_library {
        return Some(votes.user_of_library(sites, scope));
    }
    // Line 0 would vote for a loop around the call of this function.
    let is_placed = |&site: &SiteId| sites.beside(site, scope).is_none_or(|at| sites[at].frame.line != 0);
    if votes.body.iter().any(is_placed) {
        votes.body.retain(is_placed);
        votes.steering.retain(is_placed);
    }
    let (keyword, macro_use) = (votes.keyword(sites), votes.macro_use(sites, scope));
    // A loop that holds one statement of several is that statement's own, though a vectorizer may
    // give a whole loop one column.
    let is_whole = |&keyword: &SiteId| {
        votes.has_vectors || macro_use.is_none_or(|site| sites.is_whole_body(site, keyword))
    };
    if let Some(site) = keyword.filter(is_whole).or(macro_use) {
        return Some(Name { site, is_guess: false });
    }
    let (site, is_guess) = votes.likeliest_line(sites, scope)?;
    Some(Name { site: sites.line_of(site), is_guess })
}

/// The commonest item and its count. Ties go to the smallest.
fn commonest<T: Copy + Ord + std::hash::Hash>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = FxHashMap::default();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(item, count)| (count, Reverse(item)))
}

fn share(voters: &[SiteId], agrees: impl Fn(SiteId) -> bool) -> f64 {
    match voters.len() {
        0 => 1.0,
        all => voters.iter().filter(|&&site| agrees(site)).count() as f64 / all as f64,
    }
}

impl Votes {
    /// A site in the deepest inlined function that holds the loop.
    fn scope(&self, sites: &Sites) -> Option<SiteId> {
        let called_from =
            |site, call: Option<SiteId>| sites.stack(site).find(|&site| sites[site].caller == call);
        let mut scope = called_from(*self.body.first()?, None)?;
        loop {
            let calls =
                self.body.iter().filter_map(|&site| sites.beside(site, scope).filter(|&call| call != site));
            let callee = commonest(calls)
                .and_then(|(call, _)| self.body.iter().find_map(|&site| called_from(site, Some(call))))
                .filter(|&callee| {
                    let inside = |site| sites.beside(site, callee).is_some();
                    share(&self.body, inside) >= CALLEE_SHARE && share(&self.steering, inside) == 1.0
                });
            match callee {
                Some(callee) => scope = callee,
                None => return Some(scope),
            }
        }
    }

    /// The user's call into the library or, if the library's function was not inlined, the user's
    /// closure that it calls.
    fn user_of_library(&self, sites: &mut Sites, scope: SiteId) -> Name {
        let is_users = |&site: &SiteId| !sites[site].in_library && sites[site].frame.line != 0;
        if let Some(call) = sites.stack(scope).find(is_users) {
            let keyword = sites[call].source_loop.filter(|&keyword| sites.in_header(call, keyword));
            return Name {
                site: keyword.filter(|keyword| !self.taken.contains(keyword)).unwrap_or(call),
                is_guess: false,
            };
        }
        let closures = self.body.iter().filter_map(|&site| sites.stack(site).filter(is_users).last());
        let site = closures.min_by_key(|&site| sites[site].frame.line);
        let site = site.or_else(|| Some(self.likeliest_line(sites, scope)?.0)).unwrap_or(scope);
        Name { site: sites.line_of(site), is_guess: true }
    }

    /// The outermost source loop that is steered from inside, holds most of the body, and is not
    /// the name of an enclosing loop. Those further in have been unrolled away.
    fn keyword(&self, sites: &Sites) -> Option<SiteId> {
        let steered = self.steering.iter().filter_map(|&site| sites[site].source_loop);
        // A vectorizer may give its own test the line of any statement.
        let is_test =
            |&site: &SiteId| sites[site].source_loop.is_some_and(|keyword| sites.in_header(site, keyword));
        let is_untested = self.steering.is_empty() || self.has_vectors && !self.steering.iter().any(is_test);
        let counted = self.body.iter().filter_map(|&site| {
            sites[site].source_loop.filter(|&keyword| sites.in_header(site, keyword) || is_untested)
        });
        let holds = |voters: &[SiteId], keyword: SiteId| {
            share(voters, |site| sites.source_loops(site).any(|around| around == keyword))
        };
        let holds_most =
            |&keyword: &SiteId| holds(&self.body, keyword) >= 0.5 && holds(&self.steering, keyword) >= 0.3;
        let is_free = |keyword: &SiteId| !self.taken.contains(keyword);
        let outermost = |&keyword: &SiteId| (sites.source_loops(keyword).count(), keyword);
        // What is left of one inner source loop may be most of the code, but does not hold the others.
        let around_inner = |keyword: SiteId| {
            std::iter::once(keyword)
                .chain(sites.source_loops(keyword))
                .find(|&around| holds(&self.inner, around) > 0.5)
                .unwrap_or(keyword)
        };
        let mut candidates: Vec<SiteId> = steered.chain(counted).map(around_inner).collect();
        candidates.sort_by_key(outermost);
        candidates.dedup();
        let in_header = |&keyword: &SiteId| self.steering.iter().any(|&site| sites.in_header(site, keyword));
        candidates.retain(holds_most);
        // Compilers split a loop that has several back edges into a nest.
        let split = candidates.iter().copied().filter(|keyword| !is_free(keyword)).rfind(in_header);
        // The first test of an inner loop lies outside it, and can steer the middle of such a nest.
        let is_own =
            |&keyword: &SiteId| !self.has_inner_loops || split.is_none() || holds(&self.body, keyword) >= 0.8;
        candidates.iter().copied().find(is_free).filter(is_own).or(split)
    }

    /// The use of a macro or a built-in that holds the whole loop: its instructions have that one column.
    fn macro_use(&self, sites: &Sites, scope: SiteId) -> Option<SiteId> {
        let (site, _) = commonest(self.body.iter().filter_map(|&site| sites.beside(site, scope)))?;
        let on_it = |voter| sites.beside(voter, scope).is_none_or(|at| at == site);
        let in_header = sites[site].source_loop.is_some_and(|keyword| sites.in_header(site, keyword));
        let holds_all = share(&self.steering, on_it) == 1.0 && share(&self.body, on_it) >= MACRO_SHARE;
        (holds_all && !in_header && sites[site].frame.line != 0).then_some(site)
    }

    /// Without the source: the first line that steers, since a loop's condition comes before its
    /// `break`s. It is a guess if other lines steer too.
    fn likeliest_line(&self, sites: &Sites, scope: SiteId) -> Option<(SiteId, bool)> {
        let taken: Vec<u32> = self.taken.iter().filter_map(|&site| sites.line_beside(site, scope)).collect();
        let in_scope = |voters: &[SiteId]| -> Vec<SiteId> {
            let found = voters.iter().filter_map(|&site| sites.beside(site, scope));
            found.filter(|&site| sites[site].frame.line != 0).collect()
        };
        let line = |site: SiteId| sites[site].frame.line;
        let first = |voters: &[SiteId]| {
            voters.iter().copied().min_by_key(|&site| (taken.contains(&line(site)), line(site)))
        };
        let (steering, body) = (in_scope(&self.steering), in_scope(&self.body));
        let site = first(&steering).or_else(|| first(&body))?;
        let agreed = !steering.is_empty() && steering.iter().all(|&other| line(other) == line(site));
        Some((site, !agreed || sites[scope].outlined))
    }
}
