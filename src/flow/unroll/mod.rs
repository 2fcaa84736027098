//! How many source iterations one trip performs.
//!
//! Dividing an address's step by the element's size is wrong for `a[2*i]`, for arrays of structs
//! and for loops that the programmer unrolled. What marks the compiler's work is its remainder: a
//! loop that does `n` iterations a trip needs other code for the last few. So the factor comes from
//! the scalar loop of the same source loop, from the division that gave the trip count, or from the
//! copies of the body that lie outside the loop. Where trips are constant there is no remainder,
//! and the element's size gives a guess.

mod copies;
mod lanes;

use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::gcd;
use super::trip::Motion;
use crate::isa::{Class, FloatOperation, Instruction};
use copies::Copies;

/// Equal for instructions that come from one column of the source, through the same inlined calls.
pub type Site = u32;

/// What is known of one machine loop.
pub struct Clues<'a> {
    /// The loop's own instructions on its representative path, with their sites, but no spills.
    pub body: Vec<(&'a Instruction, Option<Site>)>,
    /// The instructions around the loop that share a site with its body.
    pub leftovers: Vec<(&'a Instruction, Site)>,
    /// The sites of the branches on the path that can leave the loop.
    pub exits: Vec<Option<Site>>,
    /// The code just before the loop.
    pub approach: &'a [Instruction],
    /// The sites of inner source loops that were unrolled away: they repeat whatever the factor.
    pub nested_sites: FxHashSet<Site>,
    /// Without them a site is a whole line, on which the programmer may have written the copies.
    pub has_columns: bool,
    /// The programmer wrote the vector operations.
    pub uses_intrinsics: bool,
    pub vector_bytes: u16,
    pub has_inner_loops: bool,
    pub motion: &'a Motion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Known(u32),
    Guess(u32),
    Unknown,
}

impl Unroll {
    pub fn factor(self) -> Option<u32> {
        match self {
            Unroll::Known(factor) | Unroll::Guess(factor) => Some(factor),
            Unroll::Unknown => None,
        }
    }

    pub fn times(self, more: u32) -> Unroll {
        match self {
            Unroll::Known(factor) => Unroll::Known(factor.saturating_mul(more)),
            Unroll::Guess(factor) => Unroll::Guess(factor.saturating_mul(more)),
            Unroll::Unknown => Unroll::Unknown,
        }
    }
}

/// The factors of the machine loops that were made from one source loop.
pub fn unroll(family: &[Clues]) -> Vec<Unroll> {
    let mut factors: Vec<Unroll> = family.iter().map(Clues::alone).collect();
    let plainest = (0..family.len()).min_by_key(|&at| {
        let stride = family[at].motion.strides().last().copied();
        (family[at].vector_bytes > 0, stride.is_none(), stride, factors[at].factor().unwrap_or(u32::MAX))
    });
    let Some(plainest) = plainest else { return factors };
    let paces: Vec<Option<u32>> = family.iter().map(|clues| clues.pace_over(&family[plainest])).collect();
    // A guess about the plainest loop gives way to what is known of a faster one.
    let implied = factors.iter().zip(&paces).find_map(|pair| match pair {
        (&Unroll::Known(factor), &Some(pace)) if factor % pace == 0 => Some(Unroll::Known(factor / pace)),
        _ => None,
    });
    let base = match factors[plainest] {
        Unroll::Known(factor) => Unroll::Known(factor),
        Unroll::Guess(factor) if family[plainest].vector_bytes == 0 && implied.is_none() => {
            Unroll::Known(factor)
        }
        unsure => implied.unwrap_or(unsure),
    };
    for (at, clues) in family.iter().enumerate() {
        let Some(pace) = paces[at].filter(|&pace| pace > 1 && base != Unroll::Unknown) else { continue };
        // The compiler may have merged or simplified the copies, but they touch as much memory.
        let moves_as_much = clues.bytes_moved() / pace >= family[plainest].bytes_moved().max(1);
        if factors[at].factor() == base.times(pace).factor() || clues.could_hold(pace) || moves_as_much {
            (factors[at], factors[plainest]) = (base.times(pace), base);
        }
    }
    factors
}

/// The whole numbers by which the steps in `fast` may exceed those in `slow`. Both are sorted and
/// distinct.
fn step_ratios(fast: &[u64], slow: &[u64]) -> Vec<u64> {
    let ends = [fast.last().zip(slow.last()), fast.first().zip(slow.first())].into_iter().flatten();
    let mut ratios: Vec<u64> = ends.filter(|&(a, b)| a % b == 0).map(|(a, b)| a / b).collect();
    ratios.dedup();
    ratios.retain(|ratio| {
        let matched = slow.iter().filter(|step| fast.contains(&step.saturating_mul(*ratio))).count();
        matched == slow.len().min(fast.len())
    });
    ratios
}

impl Clues<'_> {
    /// How many times as far this loop goes in a trip as `other` does.
    pub fn pace_over(&self, other: &Clues) -> Option<u32> {
        let (ours, theirs) = (self.motion, other.motion);
        // An index that steps by one counts iterations, though two versions may walk different arrays with it.
        let is_divided = ours.count_divisor.is_some() || ours.trips.is_some() || self.vector_bytes > 0;
        if ours.counter_steps.contains(&1) && !is_divided {
            return Some(1);
        }
        let by_counters = step_ratios(&ours.counter_steps, &theirs.counter_steps);
        let mut ratios = match ours.streams.is_empty() || theirs.streams.is_empty() {
            false => step_ratios(&ours.strides(), &theirs.strides()),
            // A vector loop may count its trips, not its iterations.
            true if self.vector_bytes > 0 => Vec::new(),
            true => by_counters.clone(),
        };
        if ratios.len() > 1 {
            ratios.retain(|ratio| by_counters.contains(ratio));
        }
        match ratios[..] {
            [only] => only.try_into().ok(),
            _ => None,
        }
    }

    /// Whether the body looks like that many iterations: in lanes, or as copies.
    pub fn could_hold(&self, iterations: u32) -> bool {
        self.is_vectorized() || self.motion.count_divisor == Some(iterations) || self.repeats(iterations)
    }

    /// Whether much of the body comes in that many copies.
    pub fn repeats(&self, times: u32) -> bool {
        Copies::in_body(self).share_in_sets(times) >= 0.4
    }

    /// The factor, unless the body lacks the work for that many iterations.
    pub fn checked(&self, unroll: Unroll) -> Unroll {
        match (unroll.factor(), self.most_iterations()) {
            (Some(factor), most) if factor <= most => unroll,
            (_, 1) => Unroll::Guess(1),
            _ => Unroll::Unknown,
        }
    }

    /// Each iteration needs a lane of its own for the source's multiplications or, failing those, its additions,
    /// and else for some instruction that loads or changes a value.
    pub fn most_iterations(&self) -> u32 {
        let code = || self.body.iter().map(|(each, _)| each);
        let lanes = |operation| {
            code()
                .filter(|each| each.float_operations().contains(&operation))
                .map(|each| each.lanes())
                .sum::<u32>()
        };
        let any = || {
            code()
                .filter(|each| {
                    each.memory.is_some()
                        || each.is_call()
                        || !matches!(each.class, Class::Compare | Class::Control | Class::Nop)
                })
                .map(|each| each.lanes().max(each.memory.map_or(1, |access| access.bytes.into())))
                .sum::<u32>()
        };
        let floats = [FloatOperation::Multiplication, FloatOperation::Addition]
            .map(lanes)
            .into_iter()
            .find(|&lanes| lanes > 0);
        match self.has_inner_loops {
            true => u32::MAX,
            // An operation that does not change from one iteration to the next is done once a trip.
            false => floats
                .filter(|_| !self.motion.streams.is_empty() || self.motion.steady_irregular > 0)
                .unwrap_or_else(any)
                .max(1),
        }
    }

    fn bytes_moved(&self) -> u32 {
        self.motion.streams.iter().map(|stream| u32::from(stream.bytes)).sum()
    }

    fn alone(&self) -> Unroll {
        let read = if self.is_vectorized() && !self.uses_intrinsics {
            lanes::factor(self)
        } else {
            copies::factor(self)
        };
        match read {
            // Code that was hoisted out of inner loops repeats for many reasons.
            _ if self.has_inner_loops && read.factor().is_some_and(|factor| !self.is_counted_in(factor)) => {
                Unroll::Guess(1)
            }
            Unroll::Known(1) if self.vector_bytes == 0 && !self.motion.counter_steps.contains(&1) => {
                self.by_arithmetic().map_or(read, Unroll::Guess)
            }
            Unroll::Known(_) => read,
            _ => self.by_arithmetic().map_or(read, Unroll::Guess),
        }
    }

    /// Whether its trips could be counted in steps of that many iterations.
    fn is_counted_in(&self, factor: u32) -> bool {
        let motion = self.motion;
        factor == 1
            || motion.trips.is_some()
            || motion.count_divisor == Some(factor)
            || motion.counter_steps.contains(&factor.into())
    }

    /// How often every floating-point operation of the source is done, in lanes or as copies, if the
    /// addresses move by as many elements.
    fn by_arithmetic(&self) -> Option<u32> {
        let mut lanes: FxHashMap<_, u64> = FxHashMap::default();
        for (each, site) in self.body.iter().filter(|_| !self.uses_intrinsics) {
            let site = site.filter(|site| !self.nested_sites.contains(site));
            for operation in each.float_operations() {
                *lanes.entry((site?, operation)).or_default() += u64::from(each.lanes());
            }
        }
        let factor = lanes.into_values().reduce(gcd).filter(|&factor| factor > 1)?;
        let computing =
            self.body.iter().map(|(each, _)| each).find(|each| !each.float_operations().is_empty())?;
        let bytes = factor * if computing.is_single_precision() { 4 } else { 8 };
        let mut touched: FxHashMap<_, u64> = FxHashMap::default();
        for stream in &self.motion.streams {
            let site =
                self.body.iter().find(|(each, _)| each.address == stream.address).and_then(|(_, site)| *site);
            *touched.entry((site, stream.stores)).or_default() += u64::from(stream.bytes);
        }
        let is_touched = self.motion.strides().contains(&bytes) || touched.values().any(|&sum| sum == bytes);
        // With a count that varies and no remainder, the lanes hold parts of one iteration.
        let left_over: u32 = self
            .leftovers
            .iter()
            .filter(|(each, _)| !each.float_operations().is_empty())
            .map(|(each, _)| each.lanes())
            .sum();
        let is_counted = (self.motion.trips.is_some()
            || u64::from(left_over) % factor != 0
            || self.motion.count_divisor.map(u64::from) == Some(factor))
            && self.motion.lane_mask.is_none();
        u32::try_from(factor).ok().filter(|_| is_counted && is_touched)
    }

    /// Several elements may also be worked on in a plain register.
    fn is_vectorized(&self) -> bool {
        self.vector_bytes > 0 || self.motion.count_divisor.is_some() && lanes::has_narrower_leftovers(self)
    }

    /// The leftovers that do an iteration's work. Without any, it was the source that divided the count.
    fn remainder(&self) -> impl Iterator<Item = &Instruction> {
        let computes = |each: &Instruction| matches!(each.class, Class::Compute | Class::Multiply);
        let leftovers = self.leftovers.iter().map(|&(each, _)| each);
        leftovers
            .filter(move |each| each.memory.is_some() || self.motion.streams.is_empty() && computes(each))
    }

    fn has_sites(&self) -> bool {
        self.body.iter().any(|(_, site)| site.is_some())
    }

    fn steps_divide_by(&self, factor: u32) -> bool {
        self.motion.streams.iter().all(|stream| stream.stride % u64::from(factor) == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_give_a_ratio_only_when_they_agree() {
        assert_eq!(step_ratios(&[16, 48], &[1, 3]), [16]);
        assert_eq!(step_ratios(&[32], &[4, 4096]), [8]);
        assert_eq!(step_ratios(&[32], &[4, 8]), [4, 8]);
        assert!(step_ratios(&[16, 48], &[1, 2]).is_empty());
        assert!(step_ratios(&[], &[4]).is_empty());
    }
}
