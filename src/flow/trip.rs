//! What changes from one trip to the next along one path round a loop.
//!
//! Three trips are run on symbolic values. An address, register or exit test that moves by the
//! same amount twice is taken to keep moving so. Running the code, rather than looking for `add`s,
//! sees through copies, `lea`s and counters that live in memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::forwards::forwards;
use super::linear::{Linear, Terms, gcd};
use super::symbolic::{Entry, Evaluator, Observed, Rounding};
use crate::isa::{ARGUMENTS, Class, Condition, Flow, Forward, Instruction, RegSet};

const TRIPS: usize = 3;

/// A part of one trip.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Instruction(&'a Instruction),
    /// A branch that can leave the loop, and whether it does so when taken.
    Exit(&'a Instruction, bool),
    /// A call or a return around a callee that is spelled out. It changes no value.
    Transfer(&'a Instruction),
    /// Trips of an inner loop that are not spelled out.
    Unseen(&'a Entry),
}

impl<'a> Piece<'a> {
    pub fn instruction(&self) -> Option<&'a Instruction> {
        match *self {
            Piece::Instruction(instruction) | Piece::Exit(instruction, _) | Piece::Transfer(instruction) => {
                Some(instruction)
            }
            Piece::Unseen(_) => None,
        }
    }
}

/// Instructions are numbered along the path, skipping `Piece::Unseen`.
#[derive(Clone, Default)]
pub struct Motion {
    /// The accesses whose address moves by a constant.
    pub streams: Vec<Stream>,
    /// Of the accesses whose address moves otherwise, the most that have one width and direction.
    pub most_alike_irregular: u32,
    /// The distinct sizes of the constant steps of registers and exit tests, smallest first.
    pub counter_steps: Vec<u64>,
    /// The trips of one entry, if the code fixes them. Another exit may end the loop sooner.
    pub trips: Option<u32>,
    /// The constant from which an exit test moves steadily, if one does.
    pub first_test: Option<i64>,
    /// `n`, where the trips were computed by dividing a count by `n` and rounding down.
    pub count_divisor: Option<u32>,
    /// Present where a mask of lanes ends the loop: the step of its index, and the scale of its count.
    pub lane_mask: Option<(u64, u64)>,
    pub forwards: Vec<Forward>,
    /// The accesses to a fixed slot of the stack frame.
    pub stack_accesses: Vec<usize>,
    /// The accesses whose address moves, by a constant or not.
    pub moving_accesses: Vec<usize>,
    /// How many scalar ones move by a step that is fixed but not known, as down a column of run-time width.
    pub steady_irregular: u32,
    /// How many move in a way that could not be followed.
    pub unsteady: u32,
    /// The constant arguments of each call and repeated instruction.
    pub arguments: FxHashMap<usize, [Option<i64>; ARGUMENTS]>,
}

#[derive(Clone, Copy)]
pub struct Stream {
    pub instruction: usize,
    /// That instruction's own.
    pub address: u64,
    pub stores: bool,
    /// See `Instruction::accesses`.
    pub accesses: u32,
    pub bytes: u16,
    /// Bytes a trip.
    pub stride: u64,
    /// Its address in one trip: an unknown base, and an offset from that.
    pub start: (Terms, i64),
}

impl Motion {
    pub fn along(path: &[Piece], entry: &Entry, evaluator: &mut Evaluator) -> Motion {
        evaluator.scratch(|evaluator| Self::observe(path, entry, evaluator))
    }

    /// The motion of an inner loop in each of the first trips along `path`, where it is `Unseen`. More is known
    /// there than of its entries in general.
    pub fn inside(
        path: &[Piece],
        entry: &Entry,
        inner: (&[Piece], &Entry),
        evaluator: &mut Evaluator,
    ) -> Vec<Motion> {
        evaluator.scratch(|evaluator| {
            let (mut state, mut motions) = (entry.state.clone(), Vec::new());
            for piece in path.iter().cycle().take(TRIPS * path.len()) {
                match *piece {
                    Piece::Transfer(_) => {}
                    Piece::Instruction(each) | Piece::Exit(each, _) => _ = evaluator.run(&mut state, each),
                    Piece::Unseen(unseen) => {
                        if std::ptr::eq(unseen, inner.1) {
                            motions.push(Self::observe(
                                inner.0,
                                &Entry { state: state.clone(), ..*unseen },
                                evaluator,
                            ));
                        }
                        evaluator.skip(&mut state, unseen);
                    }
                }
            }
            motions
        })
    }

    /// The distinct strides, smallest first.
    pub fn strides(&self) -> Vec<u64> {
        let mut strides: Vec<u64> = self.streams.iter().map(|stream| stream.stride).collect();
        strides.sort_unstable();
        strides.dedup();
        strides
    }

    fn observe(path: &[Piece], entry: &Entry, evaluator: &mut Evaluator) -> Motion {
        let code: Vec<&Instruction> = path.iter().filter_map(Piece::instruction).collect();
        let written = code.iter().fold(RegSet::EMPTY, |all, each| all | each.writes);
        let mut motion = Motion::default();
        let mut state = entry.state.clone();
        let mut seen: [Vec<Observed>; TRIPS] = std::array::from_fn(|_| Vec::with_capacity(code.len()));
        let mut registers: [Vec<Linear>; TRIPS] = Default::default();
        for trip in 0..TRIPS {
            for piece in path {
                match piece {
                    Piece::Transfer(_) => seen[trip].push(Observed::default()),
                    Piece::Unseen(inner) => evaluator.skip(&mut state, inner),
                    Piece::Instruction(each) | Piece::Exit(each, _) => {
                        if trip == TRIPS - 1 && (each.is_call() || each.class == Class::Variable) {
                            motion.arguments.insert(seen[trip].len(), evaluator.arguments(&state));
                        }
                        seen[trip].push(evaluator.run(&mut state, each))
                    }
                }
            }
            registers[trip] = written.iter().map(|register| evaluator.register(&state, register)).collect();
        }

        let steps =
            (0..registers[0].len()).filter_map(|at| step(registers.each_ref().map(|trip| Some(trip[at]))));
        motion.counter_steps.extend(steps.map(i64::unsigned_abs).filter(|&step| step != 0));
        let strides: Vec<_> =
            (0..code.len()).map(|at| step(seen.each_ref().map(|trip| trip[at].address))).collect();
        let mut irregular: FxHashMap<(u16, bool), u32> = FxHashMap::default();
        let mut steady_irregular = FxHashSet::default();
        for (at, stride) in strides.iter().enumerate() {
            let addresses = seen.each_ref().map(|trip| trip[at].address);
            if *stride != Some(0) && code[at].memory.is_some() && code[at].flow == Flow::Next {
                motion.moving_accesses.push(at);
            }
            let on_stack =
                seen[TRIPS - 1][at].address.is_some_and(|address| evaluator.on_stack(&state, &address));
            match stride {
                Some(0) if on_stack => motion.stack_accesses.push(at),
                Some(0) => {}
                None => {
                    let moves_steadily = is_steady(addresses);
                    motion.unsteady += u32::from(code[at].accesses() > 0 && !moves_steadily);
                    steady_irregular.extend(
                        addresses[0]
                            .filter(|_| moves_steadily && code[at].vector.is_none())
                            .map(|first| first.terms),
                    );
                    if let Some(access) = code[at].memory.filter(|_| code[at].accesses() > 0) {
                        let width = access.bytes / code[at].accesses() as u16;
                        *irregular.entry((width, access.stores)).or_default() += code[at].accesses();
                    }
                }
                Some(stride) => motion.streams.push(Stream {
                    instruction: at,
                    address: code[at].address,
                    stores: code[at].memory.is_some_and(|access| access.stores),
                    accesses: code[at].accesses(),
                    bytes: code[at].memory.map_or(0, |access| access.bytes),
                    stride: stride.unsigned_abs(),
                    start: addresses[0].map(|first| (first.terms, first.constant)).unwrap_or_default(),
                }),
            }
        }
        motion.steady_irregular = steady_irregular.len() as u32;
        motion.most_alike_irregular = irregular.into_values().max().unwrap_or(0);

        let exits = path.iter().filter(|piece| piece.instruction().is_some()).enumerate();
        for (at, piece) in exits {
            let Piece::Exit(Instruction { flow: Flow::Branch(_, condition), .. }, leaves_if_taken) = piece
            else {
                continue;
            };
            let Some(test) = comparison_for(&code, at) else { continue };
            let differences = seen.each_ref().map(|trip| trip[test].difference);
            let (Some(first), Some(step)) = (differences[0], step(differences).filter(|&step| step != 0))
            else {
                continue;
            };
            motion.counter_steps.push(step.unsigned_abs());
            motion.first_test = motion.first_test.or(first.as_constant());
            // The branch after a mask asks whether any lane is left.
            let (condition, leaves_if_taken) = match code[test].class {
                Class::LaneMask => (&Condition::Less, &false),
                _ => (condition, leaves_if_taken),
            };
            let trips =
                first.as_constant().and_then(|first| trips(first, step, *condition, *leaves_if_taken));
            motion.trips = motion.trips.into_iter().chain(trips).min();
            motion.count_divisor = motion.count_divisor.or_else(|| count_divisor(&first, step, evaluator));
        }
        motion.forwards = forwards(&code, &seen, &strides);
        // The loop ends before a load could get as far as that store.
        motion.forwards.retain(|forward| motion.trips.is_none_or(|trips| forward.trips < trips));
        motion.lane_mask =
            (0..code.len()).rev().filter(|&at| code[at].class == Class::LaneMask).find_map(|at| {
                let differences = seen.each_ref().map(|trip| trip[at].difference);
                Some((step(differences).filter(|&step| step != 0)?.unsigned_abs(), differences[0]?.scale()))
            });
        motion.counter_steps.sort_unstable();
        motion.counter_steps.dedup();
        motion
    }
}

/// The constant by which a value moves in each trip.
fn step([first, second, third]: [Option<Linear>; TRIPS]) -> Option<i64> {
    let (first, second, third) = (first?, second?, third?);
    let step = second.constant.wrapping_sub(first.constant);
    let steady = first.terms == second.terms && second.terms == third.terms;
    (steady && third.constant.wrapping_sub(second.constant) == step).then_some(step)
}

/// Whether a value moves by the same amount in each trip, constant or not.
fn is_steady([first, second, third]: [Option<Linear>; TRIPS]) -> bool {
    let step = |from: Option<Linear>, to: Option<Linear>| to?.minus(&from?);
    step(first, second).is_some() && step(first, second) == step(second, third)
}

/// The instruction whose comparison the branch at `at` tests.
fn comparison_for(code: &[&Instruction], at: usize) -> Option<usize> {
    if code[at].comparison.is_some() {
        return Some(at);
    }
    let setter = (0..at).rfind(|&earlier| !(code[earlier].writes & code[at].reads).is_empty())?;
    code[setter].comparison.map(|_| setter)
}

/// How often an exit test runs, if its difference starts at `first` and moves by `step`.
fn trips(first: i64, step: i64, condition: Condition, leaves_if_taken: bool) -> Option<u32> {
    use Condition::*;
    let leaves = |earlier_trips: i64| {
        let difference = first.checked_add(step.checked_mul(earlier_trips)?)?;
        let taken = match condition {
            Equal => difference == 0,
            NotEqual => difference != 0,
            Below | Less => difference < 0,
            BelowOrEqual | LessOrEqual => difference <= 0,
            Above | Greater => difference > 0,
            AboveOrEqual | GreaterOrEqual => difference >= 0,
            Other => return None,
        };
        Some(taken == leaves_if_taken)
    };
    let crossing = first.checked_div(step)?.checked_neg().filter(|_| leaves(0) == Some(false))?;
    let last = (crossing.max(1)..=crossing.checked_add(1)?).find(|&trip| leaves(trip) == Some(true))?;
    // A bound near the limit of its type guards against overflow; it is no trip count.
    u32::try_from(last)
        .ok()
        .filter(|&last| last < 1 << 24 || first.unsigned_abs() <= 1_000_000_000)
        .map(|last| last + 1)
}

/// By how much the count behind an exit test was divided. Compilers write `n >> 2`, `n & -4` or
/// `n - (n & 3)`, scaled by whatever the loop's counter steps in.
fn count_divisor(difference: &Linear, step: i64, evaluator: &Evaluator) -> Option<u32> {
    difference.used_terms().find_map(|(symbol, times)| {
        let (step, times) = (step.unsigned_abs(), u64::from(times.unsigned_abs()));
        let per_trip = (step % times == 0).then_some(step / times)?;
        let (count, divisor) = match evaluator.rounding(symbol)? {
            Rounding::ShiftRight(count, bits) => {
                (count, per_trip.checked_mul(1u64.checked_shl(bits.into())?)?)
            }
            Rounding::UpperHalf(_) => return None,
            Rounding::And(count, mask) => {
                let dropped_bits = mask.trailing_zeros().max(mask.trailing_ones());
                let unit = 1u64.checked_shl(dropped_bits)?;
                (count, Some(per_trip).filter(|per_trip| per_trip % unit == 0)?)
            }
        };
        let divisor = (divisor / gcd(divisor, count.scale()))
            .checked_mul(vector_divisor(&count, evaluator).unwrap_or(1))?;
        u32::try_from(divisor).ok().filter(|&divisor| divisor > 1)
    })
}

/// An unroller may divide a vector loop's trips again. Those are `(n & -4) >> 2`, plus a constant.
fn vector_divisor(count: &Linear, evaluator: &Evaluator) -> Option<u64> {
    let rounding = |sum: &Linear| evaluator.rounding(sum.used_terms().next()?.0);
    let Rounding::ShiftRight(rounded, bits) = rounding(count)? else { return None };
    let Rounding::And(_, mask) = rounding(&rounded)? else { return None };
    1u64.checked_shl(bits.into()).filter(|_| mask.trailing_zeros() == u32::from(bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trips_match_running_the_test() {
        type Holds = fn(i64) -> bool;
        let conditions: [(Condition, Holds); 3] =
            [(Condition::NotEqual, |d| d != 0), (Condition::Less, |d| d < 0), (Condition::Above, |d| d > 0)];
        for (condition, stays) in conditions {
            for first in -20..20 {
                for step in [-4, -1, 1, 3] {
                    let run =
                        (0..100).position(|trip| !stays(first + step * trip)).map(|last| last as u32 + 1);
                    let expected = run.filter(|&trips| trips > 1);
                    assert_eq!(
                        trips(first, step, condition, false),
                        expected,
                        "{condition:?} {first} {step}"
                    );
                }
            }
        }
    }
}
