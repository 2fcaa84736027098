//! The factor of a loop whose body the compiler may have copied.
//!
//! Like instructions from one column of the source suggest copies, but a macro or an inner loop
//! that was unrolled away repeats them too. So a second clue must confirm the number.

use rustc_hash::FxHashMap;

use super::{Clues, Site, Unroll};
use crate::flow::Stream;
use crate::flow::linear::gcd;
use crate::isa::{Class, Flow, Instruction, Operand, Value};

/// A counter's test and the branch are not copied with the body.
const OVERHEAD: u32 = 2;
const MOST_COPIES: u32 = 64;
/// More kinds of instruction than this from one column are a macro's.
const MOST_KINDS: usize = 4;

/// How many instructions there are of each site and mnemonic, with stores apart.
pub struct Copies(FxHashMap<(Option<Site>, &'static str, bool), u32>);

impl Copies {
    fn of<'a>(code: impl Iterator<Item = (&'a Instruction, Option<Site>)>) -> Copies {
        let mut counts = FxHashMap::default();
        // Copies between registers come from the register allocator, not from the source.
        let works =
            |each: &Instruction| each.memory.is_some() || !matches!(each.class, Class::Nop | Class::Move);
        // Each address may have a counter of its own.
        for (each, site) in code
            .filter(|(each, _)| works(each) && each.class != Class::Nop && each.stepped_register().is_none())
        {
            // Copies of one load or store may differ in mnemonic, where neighbours were paired.
            // Those of one branch may differ in sense.
            let kind = match (each.class, each.flow) {
                (_, Flow::Jump(_)) => continue,
                (_, Flow::Branch(..)) => "branch",
                (Class::Move, _) => "move",
                _ => each.mnemonic(),
            };
            let stores = each.memory.is_some_and(|access| access.stores);
            *counts.entry((site, kind, stores)).or_default() += each.accesses().max(1);
        }
        Copies(counts)
    }

    pub fn in_body(clues: &Clues) -> Copies {
        let has_sites = clues.has_sites();
        Copies::of(clues.body.iter().copied().filter(|(_, site)| site.is_some() == has_sites))
    }

    fn total(&self) -> u32 {
        self.0.values().sum()
    }

    /// The share that comes in sets of `factor`. A large set may lack a member that was simplified.
    pub fn share_in_sets(&self, factor: u32) -> f64 {
        let in_sets = self.0.values().map(|&count| count.min((count + factor / 6) / factor * factor));
        f64::from(in_sets.sum::<u32>()) / f64::from(self.total().saturating_sub(OVERHEAD).max(1))
    }

    /// The three copies of an inner loop that was unrolled away hold a set of two, but are none.
    fn nested_divide_by(&self, factor: u32, clues: &Clues) -> bool {
        let nested = self
            .0
            .iter()
            .filter(|((site, ..), _)| site.is_some_and(|site| clues.nested_sites.contains(&site)));
        let uneven: u32 = nested.map(|(_, &count)| count).filter(|count| count % factor != 0).sum();
        clues.motion.count_divisor == Some(factor) || 2 * uneven <= self.total()
    }

    fn has_macro(&self) -> bool {
        let mut kinds: FxHashMap<_, usize> = FxHashMap::default();
        self.0.keys().for_each(|(site, ..)| *kinds.entry(site).or_default() += 1);
        kinds.values().any(|&kinds| kinds > MOST_KINDS)
    }
}

pub fn factor(clues: &Clues) -> Unroll {
    let copies = Copies::in_body(clues);
    let plausible = |&factor: &u32| {
        factor > 1
            && has_room_for(clues, factor)
            && copies.share_in_sets(factor) >= 0.5
            && copies.nested_divide_by(factor, clues)
    };
    let repeated: Vec<u32> = (2..=MOST_COPIES.min(copies.total())).rev().filter(plausible).collect();
    let counts_by_one = clues.motion.counter_steps.contains(&1);
    let has_remainder = clues.remainder().next().is_some() || !clues.has_sites();
    let confirmed = (clues.motion.count_divisor.filter(|_| has_remainder).filter(plausible))
        .or_else(|| {
            repeated_exits(clues)
                .filter(|&factor| !counts_by_one && copies.share_in_sets(factor) >= 0.7)
                .filter(plausible)
        })
        .or_else(|| repeated.iter().copied().find(|&factor| has_prologue_for(clues, factor)))
        .or_else(|| over_leftovers(clues, &copies).filter(plausible))
        .filter(|&factor| clues.motion.count_divisor == Some(factor) || walks_an_array_twice(clues));
    match confirmed {
        Some(factor) if clues.has_columns => Unroll::Known(factor),
        Some(factor) if clues.has_sites() && clues.motion.count_divisor == Some(factor) => {
            Unroll::Known(factor)
        }
        Some(factor) => Unroll::Guess(factor),
        None if counts_by_one || repeated.is_empty() && clues.has_sites() => Unroll::Known(1),
        None => Unroll::Guess(without_remainder(clues, copies, &repeated).unwrap_or(1)),
    }
}

/// Whether the addresses' steps divide among that many iterations, and each has an access.
fn has_room_for(clues: &Clues, factor: u32) -> bool {
    let streams = &clues.motion.streams;
    let accesses =
        |stores| streams.iter().filter(|stream| stream.stores == stores).map(|stream| stream.accesses).sum();
    let most = match streams.is_empty() {
        true => clues.motion.most_alike_irregular,
        false => u32::max(accesses(false), accesses(true)),
    };
    clues.steps_divide_by(factor) && (most == 0 || most >= factor - factor / 6)
}

/// The two tests of `a && b` may share a column and so look like copies, but each has its own array.
fn walks_an_array_twice(clues: &Clues) -> bool {
    let streams = &clues.motion.streams;
    let is_repeated = |first: &Stream| {
        first.accesses > 1 || streams.iter().filter(|other| other.start.0 == first.start.0).count() > 1
    };
    streams.is_empty() || streams.iter().take(MOST_COPIES as usize).any(is_repeated)
}

/// A loop whose trips cannot be counted beforehand is unrolled with all its exit tests.
fn repeated_exits(clues: &Clues) -> Option<u32> {
    let mut times: FxHashMap<Site, u64> = FxHashMap::default();
    clues.exits.iter().flatten().for_each(|&site| *times.entry(site).or_default() += 1);
    times.into_values().reduce(gcd)?.try_into().ok()
}

/// Whether the code before the loop takes a count modulo `factor`, and has copies to run then.
fn has_prologue_for(clues: &Clues, factor: u32) -> bool {
    let mask = Operand::Constant(i64::from(factor - 1));
    let mut values = clues.approach.iter().flat_map(|each| each.assignments.iter().flatten());
    let has_copies = match clues.has_sites() {
        true => 3 * clues.leftovers.len() >= clues.body.len(),
        // One bit is masked for many other reasons.
        false => factor > 2,
    };
    has_copies && values.any(|assignment| matches!(assignment.value, Value::And(_, other) if other == mask))
}

/// Eight copies inside and seven outside make a factor of 8; so do sixteen and fourteen.
fn over_leftovers(clues: &Clues, inside: &Copies) -> Option<u32> {
    let outside = Copies::of(clues.leftovers.iter().map(|&(each, site)| (each, Some(site))));
    let mut votes: FxHashMap<u32, u32> = FxHashMap::default();
    for (kind, &count) in &inside.0 {
        if let Some(&left) = outside.0.get(kind) {
            *votes.entry(count / gcd(count.into(), left.into()) as u32).or_default() += count;
        }
    }
    let (factor, weight) = votes.into_iter().max_by_key(|&(factor, weight)| (weight, factor))?;
    (2 * weight + OVERHEAD >= inside.total()).then_some(factor)
}

/// Constant trips need no remainder. Then the body must be made of copies, leaving aside what an
/// inner loop or a macro may have repeated.
fn without_remainder(clues: &Clues, mut copies: Copies, repeated: &[u32]) -> Option<u32> {
    clues.motion.trips?;
    copies.0.retain(|(site, ..), _| site.is_some_and(|site| !clues.nested_sites.contains(&site)));
    let fits = |&factor: &u32| {
        let is_counted_so = clues.motion.counter_steps.contains(&factor.into());
        let is_exact = copies.0.values().any(|count| count % factor == 0);
        is_exact && copies.share_in_sets(factor) >= if is_counted_so { 0.5 } else { 0.75 }
    };
    repeated.iter().copied().find(fits).filter(|_| !copies.has_macro())
}
