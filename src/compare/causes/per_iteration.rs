//! One loop of a pair that was read from machine code, seen per source iteration.

use crate::binary::base_name;
use crate::loops::{BoundKind, Code, Loop, Mix, is_unnamed};

#[derive(Clone, Copy)]
pub struct PerIteration<'a> {
    pub found: &'a Loop,
    pub code: &'a Code,
    pub unroll: f64,
    pub eii: f64,
}

impl<'a> PerIteration<'a> {
    /// `None` if the loop has no estimate.
    pub fn of(found: &'a Loop) -> Option<PerIteration<'a>> {
        Some(PerIteration { found, code: found.code()?, unroll: found.unroll?.into(), eii: found.eii? })
    }

    pub fn each(self, count: impl Fn(&Mix) -> u32) -> f64 {
        f64::from(count(&self.code.mix)) / self.unroll
    }

    pub fn instructions(self) -> f64 {
        f64::from(self.found.traits.instructions) / self.unroll
    }

    /// EII without the placement bound.
    pub fn eii_anywhere(self) -> f64 {
        self.code.ii_anywhere / self.unroll
    }

    /// The largest bound of a kind.
    pub fn bound(self, kind: BoundKind) -> f64 {
        self.found
            .bounds
            .iter()
            .find(|bound| bound.kind == kind)
            .map_or(0.0, |bound| bound.cycles / self.unroll)
    }

    pub fn inlines(self, callee: &str) -> bool {
        inlines(self.code, callee)
    }

    pub fn callees(self) -> Vec<&'a str> {
        // Without symbols, a function's name is its address, which says nothing across builds.
        let named = self
            .found
            .traits
            .calls
            .iter()
            .map(|call| call.callee.as_deref().filter(|name| !is_unnamed(name)));
        let mut callees: Vec<&str> = named.map(|name| name.unwrap_or("an unnamed function")).collect();
        callees.sort_unstable();
        callees
    }

    /// The functions that it calls more often than `other` does. A call that `other` has on another path is not one.
    pub fn calls_beyond(self, other: PerIteration) -> Vec<&'a str> {
        let (callees, theirs) = (self.callees(), other.callees());
        let more = callees.chunk_by(|a, b| a == b).filter(|calls| {
            let is_elsewhere = other.code.paths > 1
                && other.code.contents.callees.iter().any(|callee| callee == calls[0] || is_unnamed(callee));
            let on_path = theirs.iter().filter(|&&callee| callee == calls[0]).count();
            !is_elsewhere && calls.len() as f64 / self.unroll > on_path as f64 / other.unroll
        });
        more.map(|calls| calls[0]).collect()
    }

    /// Whether it branches where `other` has a conditional move, a mask or some other way to do without.
    pub fn branches_where_selects(self, other: PerIteration) -> bool {
        let has_more_moves = self.each(|mix| mix.conditional_moves) < other.each(|mix| mix.conditional_moves);
        // An outer loop's branches mostly choose among versions of its inner loops.
        let is_straight = other.code.mix.branches == 0 && self.code.inner_loops == 0
            || other.code.vector_bytes > self.code.vector_bytes;
        self.each(|mix| mix.branches) > other.each(|mix| mix.branches)
            && (has_more_moves || is_straight)
            && !other.code.is_unswitched
    }

    /// Whether it has an indirect jump where `other` has none, or few where each handler of `other` has its own.
    pub fn jumps_worse_than(self, other: PerIteration) -> bool {
        let (own, theirs) = (self.code.contents.indirect_jumps, other.code.contents.indirect_jumps);
        own > 0 && (theirs == 0 || theirs >= 4 * own && other.unroll == self.unroll)
    }

    /// How many more lines it surely fetches for one element each than `other` does.
    pub fn far_lines_beyond(self, other: PerIteration) -> f64 {
        let [far, maybe] = [|code: &Code| code.far_lines, |code: &Code| code.maybe_far_lines].map(|count| {
            f64::from(count(self.code)) / self.unroll - f64::from(count(other.code)) / other.unroll
        });
        // Accesses that neither side can follow are the same ones.
        (far + maybe.min(0.0)).max(0.0)
    }

    /// False for a loop from a baseline of the first release.
    pub fn has_contents(self) -> bool {
        self.code.digest.is_some()
    }
}

/// Debug information may name an inlined function more briefly than its symbol does.
pub fn inlines(code: &Code, callee: &str) -> bool {
    code.inlined_callees.iter().any(|inlined| base_name(inlined) == base_name(callee))
}
