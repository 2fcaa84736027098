//! Tells, while the program runs, where Ball and Larus cut its paths: at back edges and between functions.
//!
//! They search a function's whole graph first, and a linked program's is not known. But an edge can be judged when it is
//! first taken: it is a back edge if its target already leads to its source along forward edges. A loop's header does,
//! since the run came through it. In a reducible graph no other target can, so the result is the same as theirs. In
//! an irreducible one, what is left is still acyclic.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Location, Objects};

/// A graph of instructions, since blocks that are found at run time overlap.
#[derive(Default)]
pub struct BackEdges {
    cuts: FxHashMap<(Location, Location), bool>,
    forward: FxHashMap<Location, Vec<Location>>,
}

impl BackEdges {
    /// Whether a path ends where control goes from one instruction to another.
    pub fn cuts(&mut self, from: Location, to: Location, objects: &mut Objects) -> bool {
        if let Some(&is_cut) = self.cuts.get(&(from, to)) {
            return is_cut;
        }
        let is_cut = objects.function_entry(from) != objects.function_entry(to) || self.leads(to, from);
        if !is_cut {
            self.forward.entry(from).or_default().push(to);
        }
        self.cuts.insert((from, to), is_cut);
        is_cut
    }

    fn leads(&self, start: Location, goal: Location) -> bool {
        let (mut open, mut seen) = (vec![start], FxHashSet::default());
        while let Some(at) = open.pop() {
            if at == goal {
                return true;
            }
            open.extend(self.forward.get(&at).into_iter().flatten().filter(|&&next| seen.insert(next)));
        }
        false
    }
}
