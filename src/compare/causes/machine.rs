//! Causes drawn from two loops' machine code.
//!
//! Each detector looks for one way in which the slower loop is worse, and says how well that
//! accounts for the cycles. The same detectors explain an improvement, with the sides exchanged.

use super::data;
use super::per_iteration::PerIteration;
use crate::cause::{Cause, ChainSource, CodeChange, Counted, Shift};
use crate::compare::Verdict;
use crate::compare::verdict::by_cycles;
use crate::cpu::FAILED_FORWARDS_BOUND;
use crate::loops::{BoundKind, LeewayKind, Mix};

/// Counting, testing and branching: what unrolling saves for each iteration.
const LOOP_OVERHEAD: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// It sets the slower loop's cycles.
    Decisive,
    /// It accounts for much of the added work.
    Major,
    Minor,
}

type Clue = Option<(Strength, CodeChange)>;

/// Among causes of equal strength, a root comes before its symptoms.
const DETECTORS: [fn(&Slowdown) -> Clue; 22] = [
    placement,
    stride,
    repeated,
    calls,
    store_forwarding,
    gathers,
    division,
    vectorization,
    false_dependency,
    through_memory,
    inner_unrolling,
    inner_loops,
    slow_instruction,
    checks,
    spills,
    unrolling,
    chain,
    shuffles,
    branch,
    instructions,
    limit,
    also_misplaced,
];

struct Slowdown<'a> {
    slow: PerIteration<'a>,
    fast: PerIteration<'a>,
    /// The new loop is the slower one.
    is_worse: bool,
    threshold: f64,
}

pub fn explain(old: PerIteration, new: PerIteration, verdict: Verdict, threshold: f64) -> Vec<Cause> {
    let worse = Slowdown { slow: new, fast: old, is_worse: true, threshold };
    let better = Slowdown { slow: old, fast: new, is_worse: false, threshold };
    let mut clues: Vec<(Strength, CodeChange)> = match verdict {
        Verdict::Degraded => worse.clues().collect(),
        Verdict::Improved => better.clues().collect(),
        // The cycles say nothing, but a change of kind may matter on the user's data.
        _ => [calls, vectorization, gathers, division, checks, branch]
            .iter()
            .flat_map(|detect| detect(&worse).or_else(|| detect(&better)))
            .collect(),
    };
    clues.sort_by_key(|(strength, _)| *strength);
    clues.into_iter().map(|(_, cause)| cause.into()).collect()
}

impl<'a> Slowdown<'a> {
    fn clues(&self) -> impl Iterator<Item = (Strength, CodeChange)> {
        let only_moved = self.slow.code.hash == self.fast.code.hash && self.is_all_placement();
        DETECTORS.iter().take(if only_moved { 1 } else { DETECTORS.len() }).filter_map(|detect| detect(self))
    }

    fn old_and_new(&self) -> [PerIteration<'a>; 2] {
        if self.is_worse { [self.fast, self.slow] } else { [self.slow, self.fast] }
    }

    fn shift(&self, of: impl Fn(PerIteration<'a>) -> f64) -> Option<Shift> {
        Shift::between(self.old_and_new().map(of))
    }

    fn exceeds(&self, slow: f64, fast: f64) -> bool {
        by_cycles(fast, slow, self.threshold) == Verdict::Degraded
    }

    fn is_all_placement(&self) -> bool {
        !self.exceeds(self.slow.eii_anywhere(), self.fast.eii_anywhere())
    }

    /// Whether a dependency chain sets the slower loop's cycles, and is longer than the other's.
    fn is_chained(&self) -> bool {
        let chain = |side: PerIteration| side.bound(BoundKind::Dependency);
        !self.slow.code.chain.is_empty() && self.exceeds(chain(self.slow), chain(self.fast))
    }

    fn is_limited_by_throughput(&self) -> bool {
        self.slow.code.chain.is_empty()
    }

    /// The cause for a kind of instruction of which the slower loop has more.
    fn more(&self, what: Counted, count: fn(&Mix) -> u32) -> Clue {
        let added = self.slow.each(count) - self.fast.each(count);
        let is_major = 3.0 * added >= self.slow.instructions() - self.fast.instructions()
            && self.is_limited_by_throughput();
        let cause = CodeChange::Count(what, self.shift(|side| side.each(count))?);
        (added > 0.0).then_some((major_if(is_major), cause))
    }

    /// The slower loop's chain, if it `is_chained`.
    fn chain(&self, source: ChainSource) -> Option<CodeChange> {
        let cycles = self.shift(|side| side.bound(BoundKind::Dependency)).filter(|_| self.is_chained())?;
        let mut links: Vec<&str> = self.slow.code.chain.iter().map(String::as_str).collect();
        // An unrolled loop repeats its chain with other registers.
        let mnemonics: Vec<_> = links.iter().map(|link| link.split(' ').next()).collect();
        let repeats = |&period: &usize| mnemonics.iter().zip(&mnemonics[period..]).all(|(a, b)| a == b);
        let period = (1..=links.len() / 2).find(repeats).filter(|_| self.slow.unroll > 1.0);
        links.truncate(period.unwrap_or(links.len()));
        links.dedup();
        Some(CodeChange::Chain { source, cycles, links: owned(links), repeats: period.is_some() })
    }
}

fn owned(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(String::from).collect()
}

fn decisive(cause: CodeChange) -> Clue {
    Some((Strength::Decisive, cause))
}

fn major_if(explains: bool) -> Strength {
    if explains { Strength::Major } else { Strength::Minor }
}

fn with_strength(strength: Strength, clue: Clue) -> Clue {
    clue.map(|(_, cause)| (strength, cause))
}

fn placement(change: &Slowdown) -> Clue {
    let [old, new] = change.old_and_new().map(|side| side.found.traits.placement.as_ref());
    let slow = change.slow.found.traits.placement.as_ref()?;
    let addresses =
        Some([old?.address, new?.address]).filter(|_| change.slow.code.hash == change.fast.code.hash);
    let (penalty, remedy) = (slow.penalty.clone()?, slow.remedy.clone()?);
    // Where the code itself got dearer, that is the thing to mend.
    decisive(CodeChange::Placement { is_worse: change.is_worse, addresses, penalty, remedy })
        .filter(|_| change.is_all_placement())
}

fn also_misplaced(change: &Slowdown) -> Clue {
    let by_code = change.slow.eii_anywhere() / change.fast.eii_anywhere();
    let by_address = change.slow.found.placement_factor() / change.fast.found.placement_factor();
    let is_most = !change.is_all_placement() && by_address > by_code;
    let penalty = change.slow.found.traits.placement.as_ref()?.penalty.clone().filter(|_| is_most)?;
    let cause = CodeChange::AlsoMisplaced {
        is_worse: change.is_worse,
        code: change.shift(PerIteration::eii_anywhere)?,
        penalty,
    };
    Some((Strength::Minor, cause))
}

fn stride(change: &Slowdown) -> Clue {
    let is_known = change.slow.has_contents() && change.fast.has_contents();
    let is_further = change.slow.far_lines_beyond(change.fast) > 0.0
        && change.fast.code.far_lines == 0
        && !change.slow.code.fits_cache;
    let misses = change.slow.found.bounds.first().is_some_and(|bound| bound.kind == BoundKind::Memory);
    let steps = data::stride(change.old_and_new(), usize::from(change.is_worse));
    let strength = if misses { Strength::Decisive } else { Strength::Major };
    (is_known && is_further).then_some((strength, CodeChange::Stride(steps)))
}

/// A `rep` instruction takes long to start.
fn repeated(change: &Slowdown) -> Clue {
    let named = |side: PerIteration<'_>, kind| {
        let leeways = side.code.ways.first().into_iter().flat_map(|way| &way.leeways);
        leeways.filter(|leeway| leeway.kind == kind).map(|leeway| leeway.name.clone()).collect::<Vec<_>>()
    };
    let had = named(change.fast, LeewayKind::Instruction);
    let name = named(change.slow, LeewayKind::Instruction)
        .into_iter()
        .find(|name| name.starts_with("rep ") && !had.contains(name))?;
    let callees = owned(change.fast.calls_beyond(change.slow));
    decisive(CodeChange::Repeated {
        is_worse: change.is_worse,
        name,
        callees,
        cycles: change.shift(|side| side.eii),
    })
}

fn store_forwarding(change: &Slowdown) -> Clue {
    let waits = |side: PerIteration| {
        let bound = side.found.bounds.iter().find(|bound| bound.name == FAILED_FORWARDS_BOUND);
        bound.map_or(0.0, |bound| bound.cycles / side.unroll)
    };
    let waits_longer = change.exceeds(waits(change.slow), change.fast.eii);
    let (store, load) =
        change.slow.code.straddle.clone().filter(|_| change.fast.code.straddle.is_none() || waits_longer)?;
    decisive(CodeChange::Straddle {
        is_worse: change.is_worse,
        load,
        store,
        cycles: change.shift(|side| side.eii),
    })
}

fn calls(change: &Slowdown) -> Clue {
    let callees = change.slow.calls_beyond(change.fast);
    let was_inlined = |callee: &&str| change.fast.inlines(callee);
    let (inlined, other): (Vec<&str>, Vec<&str>) = callees.into_iter().partition(was_inlined);
    let calls = change.shift(|side| side.found.traits.calls.len() as f64 / side.unroll);
    let is_inlining = !inlined.is_empty();
    let callees = owned(if is_inlining { inlined } else { other });
    if callees.is_empty() {
        return dearer_callees(change);
    }
    decisive(CodeChange::Calls { is_worse: change.is_worse, callees, is_inlining, calls })
}

fn dearer_callees(change: &Slowdown) -> Clue {
    let [slow, fast] = [change.slow, change.fast].map(|side| &side.code.contents);
    let is_theirs =
        change.slow.code.hash == change.fast.code.hash && slow.callee_digests != fast.callee_digests;
    decisive(CodeChange::CalleeCost { callees: slow.callees.clone(), cycles: change.shift(|side| side.eii)? })
        .filter(|_| is_theirs && change.exceeds(change.slow.eii, change.fast.eii))
}

fn gathers(change: &Slowdown) -> Clue {
    let clue = change.more(Counted::Gathers, |mix| mix.gathers);
    with_strength(if change.is_limited_by_throughput() { Strength::Decisive } else { Strength::Minor }, clue)
}

fn division(change: &Slowdown) -> Clue {
    let per_trip = |side: PerIteration| side.code.mix.divisions;
    // A vector division that became four scalar ones is a matter of vectorization.
    let is_new = per_trip(change.fast) == 0 || change.slow.code.vector_bytes >= change.fast.code.vector_bytes;
    let clue = change.more(Counted::Divisions, |mix| mix.divisions);
    with_strength(if is_new { Strength::Decisive } else { Strength::Minor }, clue)
}

/// One that is microcoded, say, where the other loop has a cheap equivalent.
fn slow_instruction(change: &Slowdown) -> Clue {
    let (mnemonic, cycles) = change.slow.code.slowest.as_ref()?;
    let cycles = cycles / change.slow.unroll;
    let is_new = change.fast.code.slowest.as_ref().is_none_or(|(other, _)| other != mnemonic);
    let has_own_cause = gathers(change).or_else(|| division(change)).is_some();
    let explains = change.is_limited_by_throughput() && cycles >= (change.slow.eii - change.fast.eii) / 2.0;
    let cause = CodeChange::SlowInstruction { is_worse: change.is_worse, mnemonic: mnemonic.clone(), cycles };
    (is_new && explains && !has_own_cause).then_some((Strength::Major, cause))
}

fn vectorization(change: &Slowdown) -> Clue {
    let (slow, fast) = (change.slow.code.vector_bytes, change.fast.code.vector_bytes);
    let bits = change.shift(|side| f64::from(side.code.vector_bytes) * 8.0)?;
    let unroll = change.shift(|side| side.unroll);
    if fast == 0 {
        let shuffles =
            change.shift(|side| side.each(|mix| mix.shuffles)).filter(|_| change.slow.code.mix.shuffles > 0);
        let cause = CodeChange::CostlyVectors {
            bits,
            unroll,
            shuffles,
            instructions: change.shift(PerIteration::instructions),
        };
        // Scalar work may sit in a vector register.
        return (change.slow.code.mix.shuffles > 0 || unroll.is_some()).then_some((Strength::Major, cause));
    }
    // Vectors that hold parts of one iteration explain the cycles only if they save instructions.
    let saves = change.slow.unroll < change.fast.unroll
        || change.slow.instructions() > 1.2 * change.fast.instructions()
            && (change.is_limited_by_throughput() || change.fast.unroll > 1.0);
    Some((
        if saves && slow < fast { Strength::Decisive } else { Strength::Minor },
        CodeChange::Vectors { bits, unroll },
    ))
}

fn false_dependency(change: &Slowdown) -> Clue {
    let waits =
        change.slow.code.false_dependency.clone().filter(|_| change.fast.code.false_dependency.is_none())?;
    decisive(change.chain(ChainSource::FalseDependency(waits))?)
}

fn through_memory(change: &Slowdown) -> Clue {
    let is_new = change.slow.code.chain_through_memory && !change.fast.code.chain_through_memory;
    decisive(change.chain(ChainSource::Memory).filter(|_| is_new)?)
}

fn inner_unrolling(change: &Slowdown) -> Clue {
    let only_in = |a: PerIteration, b: PerIteration| {
        a.code.inner_trips.iter().max().copied().filter(|_| {
            a.code.inner_trips.len() > b.code.inner_trips.len() && b.code.inner_unroll <= a.code.inner_unroll
        })
    };
    let (strength, trips, is_new) =
        match (only_in(change.slow, change.fast), only_in(change.fast, change.slow)) {
            (Some(trips), _) => (Strength::Decisive, trips, !change.is_worse),
            (_, trips) => (Strength::Minor, trips?, change.is_worse),
        };
    Some((
        strength,
        CodeChange::InnerUnrolling { trips, is_new, instructions: change.shift(PerIteration::instructions) },
    ))
}

/// The inner loops have rows of their own, which say why.
fn inner_loops(change: &Slowdown) -> Clue {
    let inner = |side: PerIteration| side.code.included_cycles / side.unroll;
    let (slow, fast) = (inner(change.slow), inner(change.fast));
    decisive(CodeChange::InnerLoops(change.shift(inner)?))
        .filter(|_| fast > 0.0 && 2.0 * (slow - fast) >= change.slow.eii - change.fast.eii)
}

fn checks(change: &Slowdown) -> Clue {
    let clue = change.more(Counted::Checks, |mix| mix.checks);
    // A check is a compare and a branch, and often needs an index of its own.
    with_strength(major_if(change.is_limited_by_throughput()), clue)
}

fn spills(change: &Slowdown) -> Clue {
    change.more(Counted::Spills, |mix| mix.stack_accesses)
}

fn unrolling(change: &Slowdown) -> Clue {
    let (slow, fast) = (change.slow, change.fast);
    let is_vectorization = slow.code.vector_bytes != fast.code.vector_bytes;
    if slow.unroll == fast.unroll || is_vectorization {
        return None;
    }
    let overhead = LOOP_OVERHEAD * (1.0 / slow.unroll - 1.0 / fast.unroll);
    let explains = match change.is_chained() {
        // More copies bring more accumulators, so the chain of one trip stays as long.
        true => {
            slow.bound(BoundKind::Dependency) * slow.unroll
                <= 1.05 * fast.bound(BoundKind::Dependency) * fast.unroll
        }
        false => {
            let accesses = |side: PerIteration| side.each(|mix| mix.loads.saturating_add(mix.stores));
            (slow.instructions() - fast.instructions()).max(accesses(slow) - accesses(fast)) <= 1.5 * overhead
        }
    };
    Some((
        major_if(slow.unroll < fast.unroll && explains),
        CodeChange::Unrolling(change.shift(|side| side.unroll)?),
    ))
}

fn chain(change: &Slowdown) -> Clue {
    let is_told = false_dependency(change).or_else(|| through_memory(change)).is_some();
    Some((Strength::Major, change.chain(ChainSource::Results).filter(|_| !is_told)?))
}

fn shuffles(change: &Slowdown) -> Clue {
    change.more(Counted::Shuffles, |mix| mix.shuffles)
}

fn branch(change: &Slowdown) -> Clue {
    let [old, new] = change.old_and_new();
    let has_more_moves = |a: PerIteration, b: PerIteration| {
        a.each(|mix| mix.conditional_moves) > b.each(|mix| mix.conditional_moves)
    };
    let replaces = |a: PerIteration, b: PerIteration| a.branches_where_selects(b) && has_more_moves(b, a);
    let moves = change.shift(|side| side.each(|mix| mix.conditional_moves))?;
    let branches = change.shift(|side| side.each(|mix| mix.branches))?;
    let explains = change.slow.branches_where_selects(change.fast) && change.is_limited_by_throughput();
    (replaces(new, old) || replaces(old, new))
        .then_some((major_if(explains), CodeChange::Branch { moves, branches }))
}

fn instructions(change: &Slowdown) -> Clue {
    type Tallied = (&'static str, fn(&Mix) -> u32);
    let kinds: [Tallied; 3] = [
        ("loads", |mix| mix.loads),
        ("stores", |mix| mix.stores),
        ("multiplications", |mix| mix.multiplications),
    ];
    let added = kinds.into_iter().filter(|(_, count)| change.slow.each(count) > change.fast.each(count));
    let parts =
        added.filter_map(|(name, count)| Some((name, change.shift(|side| side.each(count))?))).collect();
    let (slow, fast) = (change.slow.instructions(), change.fast.instructions());
    // They explain the cycles if they grew at least half as much.
    let explains = change.is_limited_by_throughput()
        && slow / fast - 1.0 >= (change.slow.eii / change.fast.eii - 1.0) / 2.0;
    (slow > fast).then_some((
        major_if(explains),
        CodeChange::Instructions { all: change.shift(PerIteration::instructions)?, parts },
    ))
}

/// What sets the slower loop's cycles, which is always there to say.
fn limit(change: &Slowdown) -> Clue {
    let bound = change.slow.found.bounds.iter().find(|bound| bound.kind != BoundKind::Placement)?;
    let cycles = change.shift(PerIteration::eii_anywhere);
    let cause = CodeChange::Limit { is_worse: change.is_worse, name: bound.name.clone(), cycles };
    (!change.is_all_placement() && !change.is_chained()).then_some((Strength::Major, cause))
}
