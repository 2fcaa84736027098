//! Causes drawn from two loops' machine code.
//!
//! Each detector looks for one way in which the slower loop is worse, and says how well that
//! accounts for the cycles. The same detectors explain an improvement, with the sides exchanged.

use super::{Side, data, figure, list};
use crate::compare::verdict::by_cycles;
use crate::compare::{Cause, Verdict};
use crate::loops::{BoundKind, LeewayKind, Mix};

/// Counting, testing and branching: what unrolling saves for each iteration.
const LOOP_OVERHEAD: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It sets the slower loop's cycles.
    Decisive,
    /// It accounts for much of the added work.
    Major,
    Minor,
}

type Finding = Option<(Weight, Cause)>;

/// Among causes of equal weight, a root comes before its symptoms.
const DETECTORS: [fn(&Change) -> Finding; 21] = [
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
];

struct Change<'a> {
    slow: Side<'a>,
    fast: Side<'a>,
    /// The new loop is the slower one.
    is_worse: bool,
    threshold: f64,
}

pub fn explain(old: Side, new: Side, verdict: Verdict, threshold: f64) -> Vec<Cause> {
    let worse = Change { slow: new, fast: old, is_worse: true, threshold };
    let better = Change { slow: old, fast: new, is_worse: false, threshold };
    let mut findings: Vec<(Weight, Cause)> = match verdict {
        Verdict::Degraded => worse.findings().collect(),
        Verdict::Improved => better.findings().collect(),
        // The cycles say nothing, but a change of kind may matter on the user's data.
        _ => [calls, vectorization, gathers, division, checks, branch]
            .iter()
            .flat_map(|detect| detect(&worse).or_else(|| detect(&better)))
            .collect(),
    };
    findings.sort_by_key(|(weight, _)| *weight);
    findings.into_iter().map(|(_, cause)| cause).collect()
}

impl<'a> Change<'a> {
    fn findings(&self) -> impl Iterator<Item = (Weight, Cause)> {
        let only_moved = self.slow.code.hash == self.fast.code.hash && self.is_all_placement();
        DETECTORS.iter().take(if only_moved { 1 } else { DETECTORS.len() }).filter_map(|detect| detect(self))
    }

    fn old_and_new(&self) -> [Side<'a>; 2] {
        if self.is_worse { [self.fast, self.slow] } else { [self.slow, self.fast] }
    }

    fn say<'w>(&self, worse: &'w str, better: &'w str) -> &'w str {
        if self.is_worse { worse } else { better }
    }

    /// `old → new`
    fn figures(&self, of: impl Fn(Side<'a>) -> f64) -> String {
        let [old, new] = self.old_and_new().map(|side| figure(of(side)));
        format!("{old} → {new}")
    }

    fn exceeds(&self, slow: f64, fast: f64) -> bool {
        by_cycles(fast, slow, self.threshold) == Verdict::Degraded
    }

    fn is_all_placement(&self) -> bool {
        !self.exceeds(
            self.slow.code.ii_anywhere / self.slow.unroll,
            self.fast.code.ii_anywhere / self.fast.unroll,
        )
    }

    /// Whether a dependency chain sets the slower loop's cycles, and is longer than the other's.
    fn is_chained(&self) -> bool {
        let chain = |side: Side| side.bound(BoundKind::Dependency);
        !self.slow.code.chain.is_empty() && self.exceeds(chain(self.slow), chain(self.fast))
    }

    fn is_limited_by_throughput(&self) -> bool {
        self.slow.code.chain.is_empty()
    }

    /// The cause for a kind of instruction of which the slower loop has more.
    fn more(&self, kind: &'static str, words: [&str; 2], noun: &str, count: fn(&Mix) -> u32) -> Finding {
        let added = self.slow.each(count) - self.fast.each(count);
        let is_major = 3.0 * added >= self.slow.instructions() - self.fast.instructions()
            && self.is_limited_by_throughput();
        let text = || {
            format!(
                "{}: {} {noun} an iteration",
                self.say(words[0], words[1]),
                self.figures(|side| side.each(count))
            )
        };
        (added > 0.0)
            .then(|| (if is_major { Weight::Major } else { Weight::Minor }, Cause::new(kind, text())))
    }

    fn chain_text(&self) -> String {
        let cycles = self.figures(|side| side.bound(BoundKind::Dependency));
        let mut links: Vec<&str> = self.slow.code.chain.iter().map(String::as_str).collect();
        // An unrolled loop repeats its chain with other registers.
        let mnemonics: Vec<_> = links.iter().map(|link| link.split(' ').next()).collect();
        let repeats = |&period: &usize| mnemonics.iter().zip(&mnemonics[period..]).all(|(a, b)| a == b);
        let period = (1..=links.len() / 2).find(repeats).filter(|_| self.slow.unroll > 1.0);
        links.truncate(period.unwrap_or(links.len()));
        links.dedup();
        let again = if period.is_some() { ", and so on" } else { "" };
        format!("{cycles} cycles an iteration; {} {}{again}", self.say("it is", "it was"), links.join(" → "))
    }
}

fn decisive(kind: &'static str, text: String) -> Finding {
    Some((Weight::Decisive, Cause::new(kind, text)))
}

fn weighed(weight: Weight, finding: Finding) -> Finding {
    finding.map(|(_, cause)| (weight, cause))
}

fn placement(change: &Change) -> Finding {
    let [old, new] = change.old_and_new().map(|side| side.found.traits.placement.as_ref());
    let slow = change.slow.found.traits.placement.as_ref()?;
    let (penalty, remedy) = (slow.penalty.as_ref()?, slow.remedy.as_ref()?);
    let which = change.say("the new loop", "the old loop");
    let (from, to) = (old?.address, new?.address);
    let is_same_code = change.slow.code.hash == change.fast.code.hash;
    let text = match is_same_code {
        true => format!("same code, moved from {from:#x} to {to:#x}: {which} {penalty}; {remedy} pins it"),
        false => format!("placement: the code costs as much, but {which} {penalty}; {remedy} pins it"),
    };
    // Where the code itself got dearer, that is the thing to mend.
    decisive("placement", text).filter(|_| change.is_all_placement())
}

fn stride(change: &Change) -> Finding {
    let is_known = change.slow.has_contents() && change.fast.has_contents();
    let is_further =
        change.slow.code.far_lines > 0 && change.fast.code.far_lines == 0 && !change.slow.code.fits_cache;
    let misses = change.slow.found.bounds.first().is_some_and(|bound| bound.kind == BoundKind::Memory);
    let text = data::stride(change.old_and_new(), usize::from(change.is_worse));
    let weight = if misses { Weight::Decisive } else { Weight::Major };
    (is_known && is_further).then(|| (weight, Cause::new("stride", text)))
}

/// A `rep` instruction takes long to start.
fn repeated(change: &Change) -> Finding {
    let named = |side: Side<'_>, kind| {
        let leeways = side.code.ways.first().into_iter().flat_map(|way| &way.leeways);
        leeways.filter(|leeway| leeway.kind == kind).map(|leeway| leeway.name.clone()).collect::<Vec<_>>()
    };
    let had = named(change.fast, LeewayKind::Instruction);
    let name = named(change.slow, LeewayKind::Instruction)
        .into_iter()
        .find(|name| name.starts_with("rep ") && !had.contains(name))?;
    let other = match &change.fast.calls_beyond(change.slow)[..] {
        [] => "plain moves".into(),
        callees => format!("a call to {}", list(callees)),
    };
    let what = match change.is_worse {
        true => format!("`{name}` in place of {other}"),
        false => format!("{other} in place of `{name}`"),
    };
    decisive("slow_instruction", format!("{what}: {} cycles an iteration", change.figures(|side| side.eii)))
}

fn store_forwarding(change: &Change) -> Finding {
    let (store, load) = change.slow.code.straddle.as_ref().filter(|_| change.fast.code.straddle.is_none())?;
    let what = change.say(
        "a load straddles a recent store, so forwarding fails",
        "a load no longer straddles a recent store",
    );
    decisive(
        "store_forwarding",
        format!("{what}: `{load}` after `{store}`, {} cycles an iteration", change.figures(|side| side.eii)),
    )
}

fn calls(change: &Change) -> Finding {
    let callees = change.slow.calls_beyond(change.fast);
    let was_inlined = |callee: &&str| change.fast.inlines(callee);
    let (inlined, other): (Vec<&str>, Vec<&str>) = callees.into_iter().partition(was_inlined);
    let counts = change.figures(|side| side.found.traits.calls.len() as f64 / side.unroll);
    let what = match (&inlined[..], &other[..]) {
        ([], []) => return dearer_callees(change),
        ([], _) => format!("{} {}", change.say("now calls", "no longer calls"), list(&other)),
        _ => {
            format!("the call to {} {}", list(&inlined), change.say("is no longer inlined", "is now inlined"))
        }
    };
    let [slow, fast] =
        [change.slow, change.fast].map(|side| side.found.traits.calls.len() as f64 / side.unroll);
    decisive("call", if slow == fast { what } else { format!("{what}: {counts} calls an iteration") })
}

fn dearer_callees(change: &Change) -> Finding {
    let [slow, fast] = [change.slow, change.fast].map(|side| &side.code.contents);
    let is_theirs =
        change.slow.code.hash == change.fast.code.hash && slow.callee_digests != fast.callee_digests;
    let what = change.say("got dearer", "got cheaper");
    let text = format!(
        "its callee {} {what}: {} cycles an iteration",
        list(&slow.callees),
        change.figures(|side| side.eii)
    );
    decisive("call", text).filter(|_| is_theirs && change.exceeds(change.slow.eii, change.fast.eii))
}

fn gathers(change: &Change) -> Finding {
    let finding =
        change.more("gather", ["gathers", "fewer gathers"], "gathers or scatters", |mix| mix.gathers);
    weighed(if change.is_limited_by_throughput() { Weight::Decisive } else { Weight::Minor }, finding)
}

fn division(change: &Change) -> Finding {
    let per_trip = |side: Side| side.code.mix.divisions;
    // A vector division that became four scalar ones is a matter of vectorization.
    let is_new = per_trip(change.fast) == 0 || change.slow.code.vector_bytes >= change.fast.code.vector_bytes;
    let finding =
        change.more("division", ["division", "less division"], "divisions or square roots", |mix| {
            mix.divisions
        });
    weighed(if is_new { Weight::Decisive } else { Weight::Minor }, finding)
}

/// One that is microcoded, say, where the other loop has a cheap equivalent.
fn slow_instruction(change: &Change) -> Finding {
    let (mnemonic, cycles) = change.slow.code.slowest.as_ref()?;
    let cycles = cycles / change.slow.unroll;
    let is_new = change.fast.code.slowest.as_ref().is_none_or(|(other, _)| other != mnemonic);
    let has_own_cause = gathers(change).or_else(|| division(change)).is_some();
    let explains = change.is_limited_by_throughput() && cycles >= (change.slow.eii - change.fast.eii) / 2.0;
    let what = change.say("a slow instruction", "a slow instruction is gone");
    let text = format!("{what}: `{mnemonic}`, {} cycles an iteration", figure(cycles));
    (is_new && explains && !has_own_cause).then(|| (Weight::Major, Cause::new("slow_instruction", text)))
}

fn vectorization(change: &Change) -> Finding {
    let (slow, fast) = (change.slow.code.vector_bytes, change.fast.code.vector_bytes);
    let [old, new] = change.old_and_new().map(|side| match side.code.vector_bytes {
        0 => "scalar".into(),
        bytes => format!("{}-bit vectors", u32::from(bytes) * 8),
    });
    let figures = match change.slow.unroll == change.fast.unroll {
        true => format!("{old} → {new}"),
        false => format!("{old} → {new}, {} iterations a trip", change.figures(|side| side.unroll)),
    };
    let (weight, what) = match (slow, fast) {
        _ if slow == fast => return None,
        (0, _) => (Weight::Decisive, change.say("vectorization lost", "now vectorized")),
        (_, 0) => {
            let what = change.say("now vectorized, at a loss", "no longer vectorized");
            let instructions = format!("{} instructions an iteration", change.figures(Side::instructions));
            let work = match change.slow.code.mix.shuffles {
                // Scalar work may sit in a vector register.
                0 if change.slow.unroll == change.fast.unroll => return None,
                0 => instructions,
                _ => format!(
                    "{} shuffles and {instructions}",
                    change.figures(|side| side.each(|mix| mix.shuffles))
                ),
            };
            return Some((
                Weight::Major,
                Cause::new("vectorization", format!("{what}: {figures}, with {work}")),
            ));
        }
        _ if slow < fast => (Weight::Decisive, change.say("vectorization narrowed", "wider vectors")),
        _ => (Weight::Minor, change.say("wider vectors", "vectorization narrowed")),
    };
    // Vectors that hold parts of one iteration explain the cycles only if they save instructions.
    let saves = change.slow.unroll < change.fast.unroll
        || change.slow.instructions() > 1.2 * change.fast.instructions()
            && (change.is_limited_by_throughput() || change.fast.unroll > 1.0);
    Some((
        if saves { weight } else { Weight::Minor },
        Cause::new("vectorization", format!("{what}: {figures}")),
    ))
}

fn false_dependency(change: &Change) -> Finding {
    let waits = change.slow.code.false_dependency.as_ref()?;
    let what = change.say("false dependency", "a false dependency is gone");
    let is_new = change.is_chained() && change.fast.code.false_dependency.is_none();
    decisive("false_dependency", format!("{what}: {waits}, so the chain takes {}", change.chain_text()))
        .filter(|_| is_new)
}

fn through_memory(change: &Change) -> Finding {
    let what =
        change.say("a value is now carried through memory", "a value is no longer carried through memory");
    let is_new = change.is_chained()
        && change.slow.code.chain_through_memory
        && !change.fast.code.chain_through_memory;
    decisive("memory_dependency", format!("{what}: the chain takes {}", change.chain_text()))
        .filter(|_| is_new)
}

fn inner_unrolling(change: &Change) -> Finding {
    let only_in = |a: Side, b: Side| {
        a.code.inner_trips.iter().max().copied().filter(|_| {
            a.code.inner_trips.len() > b.code.inner_trips.len() && b.code.inner_unroll <= a.code.inner_unroll
        })
    };
    let [kept, gone] = ["is no longer fully unrolled", "is now fully unrolled"];
    let (weight, trips, what) = match (only_in(change.slow, change.fast), only_in(change.fast, change.slow)) {
        (Some(trips), _) => (Weight::Decisive, trips, change.say(kept, gone)),
        (_, trips) => (Weight::Minor, trips?, change.say(gone, kept)),
    };
    let instructions = change.figures(Side::instructions);
    Some((
        weight,
        Cause::new(
            "unrolling",
            format!("an inner loop of {trips} trips {what}: {instructions} instructions an iteration"),
        ),
    ))
}

/// The inner loops have rows of their own, which say why.
fn inner_loops(change: &Change) -> Finding {
    let inner = |side: Side| side.code.included_cycles / side.unroll;
    let (slow, fast) = (inner(change.slow), inner(change.fast));
    let what = change.say("its inner loops got slower", "its inner loops got faster");
    decisive("inner_loops", format!("{what}: {} cycles an iteration", change.figures(inner)))
        .filter(|_| fast > 0.0 && 2.0 * (slow - fast) >= change.slow.eii - change.fast.eii)
}

fn checks(change: &Change) -> Finding {
    let words = ["added bounds checks", "fewer bounds checks"];
    let finding = change.more("bounds_checks", words, "branches to a panic or an abort", |mix| mix.checks);
    // A check is a compare and a branch, and often needs an index of its own.
    weighed(if change.is_limited_by_throughput() { Weight::Major } else { Weight::Minor }, finding)
}

fn spills(change: &Change) -> Finding {
    let words = if change.fast.code.mix.stack_accesses == 0 {
        ["spills", "no more spills"]
    } else {
        ["more spills", "fewer spills"]
    };
    change.more("spills", words, "stack accesses", |mix| mix.stack_accesses)
}

fn unrolling(change: &Change) -> Finding {
    let (slow, fast) = (change.slow, change.fast);
    let is_vectorization = slow.code.vector_bytes != fast.code.vector_bytes;
    if slow.unroll == fast.unroll || is_vectorization {
        return None;
    }
    let overhead = LOOP_OVERHEAD * (1.0 / slow.unroll - 1.0 / fast.unroll);
    let [old, new] = change.old_and_new().map(|side| side.unroll);
    let explains = match change.is_chained() {
        // More copies bring more accumulators, so the chain of one trip stays as long.
        true => {
            slow.bound(BoundKind::Dependency) * slow.unroll
                <= 1.05 * fast.bound(BoundKind::Dependency) * fast.unroll
        }
        false => slow.instructions() - fast.instructions() <= 1.5 * overhead,
    };
    let weight = if slow.unroll < fast.unroll && explains { Weight::Major } else { Weight::Minor };
    let text = format!(
        "unrolling {} from {old} to {new} iterations a trip",
        if new < old { "fell" } else { "rose" }
    );
    Some((weight, Cause::new("unrolling", text)))
}

fn chain(change: &Change) -> Finding {
    let is_told = false_dependency(change).or_else(|| through_memory(change)).is_some();
    let what = change.say("a longer dependency chain", "a shorter dependency chain");
    (change.is_chained() && !is_told)
        .then(|| (Weight::Major, Cause::new("dependency", format!("{what}: {}", change.chain_text()))))
}

fn shuffles(change: &Change) -> Finding {
    change.more("shuffles", ["more shuffles", "fewer shuffles"], "shuffles", |mix| mix.shuffles)
}

fn branch(change: &Change) -> Finding {
    let [old, new] = change.old_and_new();
    let has_more_moves =
        |a: Side, b: Side| a.each(|mix| mix.conditional_moves) > b.each(|mix| mix.conditional_moves);
    let what = match (new.branches_where_selects(old), old.branches_where_selects(new)) {
        (true, _) if has_more_moves(old, new) => "a branch where there was a conditional move",
        (_, true) if has_more_moves(new, old) => "a conditional move where there was a branch",
        _ => return None,
    };
    let moves = change.figures(|side| side.each(|mix| mix.conditional_moves));
    let branches = change.figures(|side| side.each(|mix| mix.branches));
    let explains = change.slow.branches_where_selects(change.fast) && change.is_limited_by_throughput();
    let text = format!("{what}: {moves} conditional moves and {branches} branches an iteration");
    Some((if explains { Weight::Major } else { Weight::Minor }, Cause::new("branch", text)))
}

fn instructions(change: &Change) -> Finding {
    type Kind = (&'static str, fn(&Mix) -> u32);
    let kinds: [Kind; 3] = [
        ("loads", |mix| mix.loads),
        ("stores", |mix| mix.stores),
        ("multiplications", |mix| mix.multiplications),
    ];
    let added = kinds.into_iter().filter(|(_, count)| change.slow.each(count) > change.fast.each(count));
    let details: String =
        added.map(|(name, count)| format!(", {name} {}", change.figures(|side| side.each(count)))).collect();
    let (slow, fast) = (change.slow.instructions(), change.fast.instructions());
    // They explain the cycles if they grew at least half as much.
    let explains = change.is_limited_by_throughput()
        && slow / fast - 1.0 >= (change.slow.eii / change.fast.eii - 1.0) / 2.0;
    let what = change.say("more instructions", "fewer instructions");
    let text = format!("{what}: {} an iteration{details}", change.figures(Side::instructions));
    (slow > fast)
        .then(|| (if explains { Weight::Major } else { Weight::Minor }, Cause::new("instructions", text)))
}

/// What sets the slower loop's cycles, which is always there to say.
fn limit(change: &Change) -> Finding {
    let bound = change.slow.found.bounds.iter().find(|bound| bound.kind != BoundKind::Placement)?;
    let cycles = change.figures(|side| side.code.ii_anywhere / side.unroll);
    let text = format!(
        "{} {}: {cycles} cycles an iteration",
        change.say("limited by", "it was limited by"),
        bound.name
    );
    (!change.is_all_placement() && !change.is_chained()).then(|| (Weight::Major, Cause::new("bound", text)))
}
