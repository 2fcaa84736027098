//! The whole method on invented machines, whose true ratios are known. No clock is read.

use std::time::Duration;

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::experiment::{Machine, conduct};
use super::layout::Layout;
use super::samples::{Conditions, Hit, TimedRun};
use super::{Options, Outcome, StopReason, Verdict};
use crate::loops::Both;

/// Each function's time, given the side and the layout. `a>b` is `b` called from `a`.
type Program = fn(usize, Option<Layout>) -> Vec<(String, f64)>;

/// A machine that drifts, has spells of a busy neighbour, sometimes stalls, and favours the second run.
struct Invented {
    program: Program,
    relinks: bool,
    /// Leaves only the noise.
    steady: bool,
    noise: f64,
    /// The chance that a run of the new side takes 11 times as long.
    slow_runs: f64,
    link_seconds: f64,
    interrupt_at: f64,
    now: f64,
    random: Xoshiro256PlusPlus,
}

impl Invented {
    fn new(program: Program, seed: u64) -> Self {
        let random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        Invented {
            program,
            relinks: false,
            steady: false,
            noise: 0.03,
            slow_runs: 0.0,
            link_seconds: 0.05,
            interrupt_at: 1e9,
            now: 0.0,
            random,
        }
    }

    fn run_side(&mut self, side: usize, conditions: &Conditions) -> TimedRun {
        let drift = 1.0 + 0.2 * (self.now / 15.0).sin();
        let neighbour = if (self.now / 2.3).fract() < 0.5 { 1.0 } else { 1.25 };
        let stall = if self.random.random_bool(0.05) { self.random.random_range(1.5..4.0) } else { 1.0 };
        let warmth = if side == usize::from(conditions.new_first) { 1.01 } else { 1.0 };
        let jitter = 1.0 + self.noise * (self.random.random::<f64>() + self.random.random::<f64>());
        let own = if side == 1 && self.slow_runs > 0.0 && self.random.random_bool(self.slow_runs) {
            11.0
        } else {
            1.0
        };
        let slowness = own * jitter * if self.steady { 1.0 } else { drift * neighbour * stall * warmth };
        let mut run = TimedRun::default();
        for (function, seconds) in (self.program)(side, conditions.layout) {
            run.seconds += seconds * slowness;
            let samples =
                (seconds * slowness / conditions.sample_seconds + self.random.random::<f64>()).floor();
            let seconds = samples * conditions.sample_seconds;
            let (caller, function) = function.split_once('>').unwrap_or(("main", &function));
            run.hits
                .push(Hit { caller: Some(Hit::within(caller, 0.0).site), ..Hit::within(function, seconds) });
        }
        self.now += run.seconds;
        run
    }

    fn outcome(mut self, seed: u64, budget: u64) -> Outcome {
        let options = Options { seed, budget: Duration::from_secs(budget), ..Options::default() };
        Outcome::new(conduct(&mut self, &options).unwrap(), ["old", "new"], &options).unwrap()
    }
}

impl Machine for Invented {
    fn relinks(&self) -> bool {
        self.relinks
    }

    fn link(&mut self, _: Layout) -> Result<()> {
        self.now += self.link_seconds;
        Ok(())
    }

    fn run(&mut self, conditions: &Conditions) -> Result<Both<TimedRun>> {
        ensure!(!self.interrupted(), "interrupted");
        let first = usize::from(conditions.new_first);
        let mut runs = [self.run_side(first, conditions), self.run_side(1 - first, conditions)];
        runs.rotate_left(first);
        Ok(runs.into())
    }

    fn elapsed(&self) -> f64 {
        self.now
    }

    fn interrupted(&self) -> bool {
        self.now > self.interrupt_at
    }
}

fn one(seconds: f64) -> Vec<(String, f64)> {
    vec![("hot".into(), seconds)]
}

fn trials(count: u64, budget: u64, machine: impl Fn(u64) -> Invented) -> Vec<Outcome> {
    (0..count).map(|seed| machine(seed).outcome(seed, budget)).collect()
}

fn with_layouts(program: Program) -> impl Fn(u64) -> Invented {
    move |seed| Invented { relinks: true, ..Invented::new(program, seed) }
}

fn count(outcomes: &[Outcome], verdict: Verdict) -> usize {
    outcomes.iter().filter(|outcome| outcome.verdict == verdict).count()
}

fn misses(outcomes: &[Outcome], truth: f64) -> usize {
    let holds = |[low, high]: [f64; 2]| (low..=high).contains(&truth);
    outcomes.iter().filter(|outcome| !outcome.interval.is_some_and(holds)).count()
}

/// A loop that takes twice as long in one quarter of a line. As built, only the new side has it there.
fn luck(side: usize, layout: Option<Layout>) -> f64 {
    if (layout.map_or(0, Layout::quarter) + side) % 4 == 1 { 2.0 } else { 1.0 }
}

#[test]
fn a_program_is_not_called_different_from_itself() {
    let outcomes = trials(300, 30, |seed| Invented::new(|_, _| one(0.1), seed));
    assert!(count(&outcomes, Verdict::Slower) + count(&outcomes, Verdict::Faster) <= 1);
    // Where stalls happen to fall on one side, they look like slow runs of its own.
    assert!(count(&outcomes, Verdict::Same) >= 120, "{}", count(&outcomes, Verdict::Same));
    let outcomes = trials(50, 30, |seed| Invented { steady: true, ..Invented::new(|_, _| one(0.1), seed) });
    assert_eq!(count(&outcomes, Verdict::Same), 50);
}

#[test]
fn same_is_never_said_against_the_total_time() {
    for (slow_runs, relinks) in [(0.0, false), (0.03, false), (0.125, false), (0.03, true), (0.125, true)] {
        let machine = |seed| Invented { slow_runs, relinks, ..Invented::new(|_, _| one(0.1), seed) };
        for outcome in trials(40, 30, machine).iter().filter(|outcome| outcome.verdict == Verdict::Same) {
            let total =
                |side: usize| outcome.samples.iter().map(|pair| pair.runs.each()[side].seconds).sum::<f64>();
            // The layouts' quarters weigh equally, and runs as built are judged apart.
            let allowed = if relinks { 0.1 } else { 0.0201 };
            assert!((total(1) / total(0) - 1.0).abs() < allowed, "{slow_runs} {relinks} {}", outcome.seed);
        }
    }
}

#[test]
fn rare_slow_runs_count_in_the_ratio_and_in_their_function() {
    let machine = |seed| Invented { steady: true, slow_runs: 0.125, ..Invented::new(|_, _| one(0.1), seed) };
    let outcomes = trials(40, 60, machine);
    assert!(count(&outcomes, Verdict::Slower) >= 38, "{}", count(&outcomes, Verdict::Slower));
    assert!(misses(&outcomes, 2.25) <= 2, "{}", misses(&outcomes, 2.25));
    let outcome = outcomes.iter().find(|outcome| outcome.verdict == Verdict::Slower).unwrap();
    assert_eq!(outcome.functions[0].change.verdict, Verdict::Slower);
    assert!(outcome.notes[0].contains("in total"), "{:?}", outcome.notes);
}

#[test]
fn a_few_pairs_that_agree_are_not_enough_for_same() {
    let outcome = Invented { steady: true, noise: 0.001, ..Invented::new(|_, _| one(2.0), 1) }.outcome(1, 30);
    assert_eq!(outcome.verdict, Verdict::Inconclusive);
    assert!(outcome.advice.unwrap().contains("rare slow one"));
}

#[test]
fn intervals_hold_although_we_stop_when_they_look_good() {
    let outcomes = trials(500, 30, |seed| Invented::new(|side, _| one([0.1, 0.11][side]), seed));
    assert!(outcomes.iter().filter(|outcome| outcome.stopped == StopReason::Settled).count() > 400);
    assert!(misses(&outcomes, 1.1) <= 5, "{}", misses(&outcomes, 1.1));
}

#[test]
fn a_slowdown_is_pinned_on_its_function_and_not_on_forty_others() {
    let program: Program = |side, _| {
        let others = (0..40).map(|index| (format!("cold{index}"), 0.0002 * f64::from(index % 8 + 1)));
        others.chain(one([0.05, 0.0543][side])).collect()
    };
    let outcomes = trials(30, 30, |seed| Invented::new(program, seed));
    let blames = |outcome: &Outcome| -> Vec<String> {
        let changed = outcome.functions.iter().filter(|function| function.change.verdict.is_change());
        changed.map(|function| function.name.clone()).collect()
    };
    assert!(count(&outcomes, Verdict::Slower) >= 29);
    assert!(outcomes.iter().filter(|outcome| blames(outcome) == ["hot"]).count() >= 29);
}

#[test]
fn a_function_that_only_one_side_has_is_slower_without_a_ratio() {
    let program: Program = |side, _| [one(0.05), vec![("helper".into(), [0.0, 0.03][side])]].concat();
    let outcome = Invented::new(program, 1).outcome(1, 30);
    let first = &outcome.functions[0];
    assert_eq!((&*first.name, first.change.verdict, first.change.ratio), ("helper", Verdict::Slower, None));
}

#[test]
fn work_that_moves_into_a_call_is_charged_to_the_caller() {
    let program: Program = |side, _| {
        let times = [("hot", [0.05, 0.03]), ("hot>memcpy", [0.0, 0.07]), ("hot>log", [0.02, 0.02])];
        times.map(|(name, seconds)| (name.into(), seconds[side])).into()
    };
    let outcome = Invented::new(program, 1).outcome(1, 30);
    let hot = outcome.functions.iter().find(|function| function.name == "hot").unwrap();
    assert_eq!((hot.change.verdict, &hot.includes), (Verdict::Slower, &vec!["memcpy".to_string()]));
    assert!((hot.change.ratio.unwrap() - 2.0).abs() < 0.2);
    assert!((hot.self_time.new.seconds / hot.self_time.old.seconds - 0.6).abs() < 0.1);
    assert!(outcome.functions.iter().all(|function| function.name != "main"));
}

#[test]
fn a_call_is_charged_to_its_caller_however_much_slower_it_is() {
    let program: Program = |side, _| {
        let times = [("hot", [0.01, 0.05]), ("hot>compare", [0.0, 0.4])];
        times.map(|(name, seconds)| (name.into(), seconds[side])).into()
    };
    let outcome = Invented::new(program, 1).outcome(1, 30);
    assert_eq!(
        (&*outcome.functions[0].name, &outcome.functions[0].includes[..]),
        ("hot", &["compare".into()][..])
    );
}

#[test]
fn a_callee_that_only_changed_its_caller_is_charged_to_none() {
    let program: Program = |side, _| {
        let times = [("hot", [0.01, 0.01]), ("hot>search", [0.0, 0.07]), ("wrapper>search", [0.06, 0.0])];
        times.map(|(name, seconds)| (name.into(), seconds[side])).into()
    };
    let outcome = Invented::new(program, 1).outcome(1, 30);
    let changed = outcome.functions.iter().filter(|function| function.change.verdict.is_change());
    assert_eq!(changed.map(|function| &*function.name).collect::<Vec<_>>(), ["search"]);
}

#[test]
fn luck_is_called_layout() {
    let outcomes = trials(40, 30, with_layouts(|side, layout| one(0.05 * luck(side, layout))));
    assert!(count(&outcomes, Verdict::Layout) >= 39, "{}", count(&outcomes, Verdict::Layout));
    let spread = outcomes[0].over_layouts.as_ref().unwrap().spread;
    assert!(spread.each().iter().all(|spread| (1.7..2.5).contains(*spread)), "{spread:?}");
    assert!((outcomes[0].as_built.ratio - 2.0).abs() < 0.1);
}

#[test]
fn a_real_slowdown_under_luck_is_still_slower() {
    let outcomes = trials(40, 30, with_layouts(|side, layout| one([0.05, 0.055][side] * luck(side, layout))));
    assert!(count(&outcomes, Verdict::Slower) >= 36, "{}", count(&outcomes, Verdict::Slower));
    assert!(misses(&outcomes, 1.1) <= 1);
    // Noise may hide what is left of the difference, and then the report must say so.
    assert!(outcomes.iter().all(|outcome| outcome.verdict == Verdict::Slower || outcome.advice.is_some()));
}

#[test]
fn a_large_slowdown_is_found_in_the_few_pairs_that_a_slow_program_gets() {
    let steady = |program: Program| {
        let outcomes = trials(40, 30, |seed| Invented { steady: true, ..with_layouts(program)(seed) });
        assert!(outcomes.iter().all(|outcome| outcome.seconds < 31.0 && outcome.samples.len() < 9));
        let blames = |outcome: &&Outcome| outcome.functions[0].change.verdict == Verdict::Slower;
        (count(&outcomes, Verdict::Slower), outcomes.iter().filter(blames).count())
    };
    assert_eq!(steady(|side, _| one([1.2, 2.4][side])), (40, 40));
    assert_eq!(steady(|side, _| one([0.5, 7.0][side])), (40, 40));
    assert_eq!(steady(|side, layout| one(1.3 * luck(side, layout))).0, 0);
    assert_eq!(steady(|side, layout| one(2.5 * luck(side, layout))).0, 0);
}

#[test]
fn many_runs_of_one_layout_count_as_one() {
    // Each layout has luck of its own, which repeats cannot average away.
    let program: Program = |side, layout| {
        let seed = layout.map_or(0, |layout| layout.number * 1000 + layout.lines * 2 + side);
        one(0.01 * Xoshiro256PlusPlus::seed_from_u64(seed as u64).random_range(1.0..1.5))
    };
    let slow_links = |seed| Invented { noise: 0.001, link_seconds: 0.4, ..with_layouts(program)(seed) };
    let outcomes = trials(40, 20, slow_links);
    let over = outcomes[0].over_layouts.as_ref().unwrap();
    assert!(over.ratio.pairs > 5 * over.layouts);
    assert!(misses(&outcomes, 1.0) <= 1, "{}", misses(&outcomes, 1.0));
}

#[test]
fn noise_is_inconclusive_and_the_advised_budget_settles_it() {
    let noisy = |seed| Invented { noise: 0.2, ..Invented::new(|_, _| one(0.1), seed) };
    let outcomes = trials(30, 10, noisy);
    assert!(count(&outcomes, Verdict::Inconclusive) >= 29);
    assert!(outcomes.iter().all(|outcome| outcome.seconds < 11.0));
    let retry = |outcome: &Outcome| {
        let budget = outcome.advice.as_ref()?.split("--budget ").nth(1)?.split(' ').next()?.parse().ok()?;
        Some(noisy(outcome.seed + 100).outcome(outcome.seed + 100, budget))
    };
    let retries: Vec<_> = outcomes.iter().filter_map(retry).collect();
    let settled = count(&retries, Verdict::Same);
    assert!(retries.len() >= 20 && settled * 10 >= retries.len() * 8, "{settled} of {}", retries.len());
}

#[test]
fn one_pair_gives_a_ratio_and_no_verdict() {
    let outcome = with_layouts(|side, _| one([20.0, 60.0][side]))(1).outcome(1, 30);
    assert_eq!((outcome.verdict, outcome.interval, outcome.samples.len()), (Verdict::Inconclusive, None, 1));
    assert!(outcome.advice.unwrap().contains("too few runs"));
}

#[test]
fn an_interruption_keeps_the_pairs_so_far() {
    let machine = Invented { interrupt_at: 1.0, ..Invented::new(|_, _| one(0.1), 1) };
    let outcome = machine.outcome(1, 30);
    assert_eq!(outcome.stopped, StopReason::Interrupted);
    assert!((2..=4).contains(&outcome.samples.len()));
}

#[test]
fn the_order_is_balanced_and_the_seed_fixes_it() {
    let plan = |seed| -> Vec<Conditions> {
        let machine = Invented { noise: 0.5, ..Invented::new(|_, _| one(0.1), 0) };
        machine.outcome(seed, 30).samples.iter().take(40).map(|pair| pair.conditions).collect()
    };
    assert_eq!(plan(1), plan(1));
    assert_ne!(plan(1), plan(2));
    assert!(plan(1).chunks(2).all(|two| two[0].new_first != two[1].new_first));
    assert!(plan(1).chunks(2).any(|two| two[0].new_first) && plan(1).chunks(2).any(|two| two[1].new_first));
}
