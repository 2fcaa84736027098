//! Times small loops in core cycles, with no hardware counters.
//!
//! A chain of multiplies, 3 cycles each, is timed beside every sample and turns time into cycles, so
//! a changing frequency does no harm. A run of one trip gives the cost of set-up.
//!
//! Taking the fastest sample escapes interrupts, but not a neighbour on the core's other thread, which
//! can halve every throughput for seconds on end. So a loop that fills the core serves as a canary:
//! a sample is taken only once the canary runs at full speed, and counts only if it still does after.
//!
//! Some cores run wide vectors at a quarter of their speed until they have raised their voltage, and
//! lower it again within a millisecond. So vector work is done with every reading.
//!
//! Zen 3 holds back a busy loop that follows idle code, such as the chain, by up to half, and lets go
//! only step by step. So a kernel can ask to run for a while before each sample.

use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memmap2::{Mmap, MmapMut};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::kernel::{self, Kernel, Memory};

const MULTIPLY_CYCLES: f64 = 3.0;
/// Long enough for the clock's steps not to show, and short enough to fit between interrupts.
const RUN_SECONDS: f64 = 3e-6;
/// How many runs' worth of trips let a core settle.
const SETTLING_RUNS: u64 = 40;
const SAMPLES: usize = 8;
/// The share by which two times may differ and still count as the same.
const STEADY: f64 = 0.015;
/// The canary's time, relative to its best. What ran before costs it a few percent; a neighbour, tens.
const QUIET: Range<f64> = 0.98..1.06;
/// So many readings in a row that beat the quiet level are no flukes.
const CONVINCING: u32 = 100;

pub trait Clock {
    /// The cycles of one unit of each kernel. Fails with `TooNoisy` once its time has run out, or with
    /// `Misjudged`.
    fn cycles(&mut self, kernels: &[Kernel]) -> Result<Vec<f64>>;
}

#[derive(Debug)]
pub struct TooNoisy;

impl std::fmt::Display for TooNoisy {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "the CPU is too busy, or emulated, to be timed; try again when it is idle")
    }
}

impl std::error::Error for TooNoisy {}

/// What passed for a quiet core was a steady neighbour, so every timing so far is void.
#[derive(Debug)]
pub struct Misjudged;

impl std::fmt::Display for Misjudged {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        TooNoisy.fmt(out)
    }
}

impl std::error::Error for Misjudged {}

pub struct Hardware {
    deadline: Instant,
    memory: Box<Memory>,
    chain: LoadedKernel,
    canary: LoadedKernel,
    heavy_vectors: LoadedKernel,
    /// What `Reading::canary` is on a quiet core.
    quiet_level: f64,
    /// The time of a cycle, relative to the chain's.
    cycle: f64,
}

/// A kernel in executable memory.
#[derive(Clone)]
struct LoadedKernel {
    map: Rc<Mmap>,
    code: Range<usize>,
    units_a_trip: f64,
    /// The trips of a full run.
    trips: u64,
    settles: bool,
}

/// Times of the two references, in seconds a run.
#[derive(Clone, Copy)]
struct Reading {
    chain: f64,
    /// Relative to `chain`. `None` if the chain's speed changed meanwhile.
    canary: Option<f64>,
}

/// The times of one trip and of a full run, relative to the chain's.
type Sample = [f64; 2];

impl Hardware {
    /// Waits for a moment in which the core issues at least `narrowest` instructions a cycle.
    pub fn new(deadline: Instant, narrowest: f64) -> Result<Hardware> {
        let mut memory = Box::new(Memory::new());
        let references = load(
            &[kernel::multiply_chain(), kernel::full_core(), kernel::heavy_vectors(false)],
            &mut memory,
        )?;
        let [chain, canary, heavy_vectors] = [0, 1, 2].map(|number| references[number].clone());
        let mut clock =
            Hardware { deadline, memory, chain, canary, heavy_vectors, quiet_level: 0.0, cycle: 0.0 };
        while !clock.listen(narrowest)? {}
        Ok(clock)
    }

    /// Tries to learn the canary's full speed, which is a whole number of instructions a cycle.
    fn listen(&mut self, narrowest: f64) -> Result<bool> {
        const READINGS: usize = 20_000;
        ensure!(Instant::now() < self.deadline, TooNoisy);
        let levels: Vec<f64> = (0..READINGS).filter_map(|_| self.read().canary).collect();
        let Some(level) = lowest_cluster(levels) else { return Ok(false) };
        self.quiet_level = level;
        // A level that was only a neighbour's passing mood may never come back.
        let deadline = self.deadline;
        self.deadline = deadline.min(Instant::now() + Duration::from_millis(500));
        let slopes = [self.chain.clone(), self.canary.clone()].map(|each| self.slopes(&vec![each; 21]));
        self.deadline = deadline;
        let [Ok(mut chain), Ok(mut canary)] = slopes else { return Ok(false) };
        self.cycle = ranked(&mut chain, 10) / MULTIPLY_CYCLES;
        let width = self.cycle / ranked(&mut canary, 10);
        Ok(width.round() >= narrowest && QUIET.contains(&(width.round() / width)))
    }

    fn read(&mut self) -> Reading {
        self.heavy_vectors.run(self.heavy_vectors.trips, &mut self.memory);
        let [before, canary, after] = [&self.chain, &self.canary, &self.chain]
            .map(|function| function.run(function.trips, &mut self.memory));
        // A chain that was held up must not pass for a fast canary.
        Reading {
            chain: before.min(after),
            canary: is_same(before, after).then_some(canary / before.min(after)),
        }
    }

    fn is_quiet(&self, reading: &Reading) -> bool {
        reading.canary.is_some_and(|level| QUIET.contains(&(level / self.quiet_level)))
    }

    /// `last` is the latest reading, before and after.
    fn sample(&mut self, function: &LoadedKernel, last: &mut Reading) -> Result<Sample> {
        let mut faster = 0;
        loop {
            ensure!(Instant::now() < self.deadline, TooNoisy);
            if let Some(level) = last.canary {
                faster = if level * QUIET.end < self.quiet_level { faster + 1 } else { 0 };
                ensure!(faster < CONVINCING, Misjudged);
            }
            let mut seconds = [f64::MAX; 2];
            let started_quiet = self.is_quiet(last);
            if started_quiet && function.settles {
                function.run(SETTLING_RUNS * function.trips, &mut self.memory);
            }
            // The first runs also warm the caches and the predictors.
            for full in [0, 1, 0, 1, 0, 1].into_iter().filter(|_| started_quiet) {
                seconds[full] = seconds[full].min(function.run([1, function.trips][full], &mut self.memory));
            }
            let before = std::mem::replace(last, self.read());
            if started_quiet && self.is_quiet(last) && is_same(before.chain, last.chain) {
                return Ok(seconds.map(|seconds| seconds / before.chain.min(last.chain)));
            }
        }
    }

    /// The time of one unit of each function, relative to the chain's. Rounds go over all of them,
    /// each in a new order, so that no one's samples lie close together or follow the same code.
    fn slopes(&mut self, functions: &[LoadedKernel]) -> Result<Vec<f64>> {
        let mut samples = vec![Vec::new(); functions.len()];
        let mut last = self.read();
        let mut order = Vec::from_iter(0..functions.len());
        for round in 0..SAMPLES {
            order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(round as u64));
            for &number in &order {
                samples[number].push(self.sample(&functions[number], &mut last)?);
            }
        }
        Ok(functions.iter().zip(samples).map(|(function, own)| function.slope(&own)).collect())
    }
}

impl Clock for Hardware {
    fn cycles(&mut self, kernels: &[Kernel]) -> Result<Vec<f64>> {
        const POWERING_UP: Duration = Duration::from_millis(3);
        let wide = kernels.iter().any(|kernel| kernel.wide);
        self.heavy_vectors = load(&[kernel::heavy_vectors(wide)], &mut self.memory)?.remove(0);
        let functions = load(kernels, &mut self.memory)?;
        let start = Instant::now();
        while start.elapsed() < POWERING_UP {
            self.heavy_vectors.run(self.heavy_vectors.trips, &mut self.memory);
        }
        let slopes = self.slopes(&functions)?;
        Ok(slopes.into_iter().map(|slope| (slope / self.cycle).clamp(0.01, 1000.0)).collect())
    }
}

fn is_same(one: f64, other: f64) -> bool {
    (one / other - 1.0).abs() < STEADY
}

/// The lowest level that many readings share. Quiet readings agree closely, and flukes do not.
fn lowest_cluster(mut levels: Vec<f64>) -> Option<f64> {
    const MANY: usize = 200;
    levels.sort_by(f64::total_cmp);
    let tight = |cluster: &&[f64]| cluster[MANY - 1] < cluster[0] * (1.0 + STEADY / 3.0);
    Some(levels.windows(MANY).find(tight)?[MANY - 1])
}

/// The value that `rank` others lie below.
fn ranked(values: &mut [f64], rank: usize) -> f64 {
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

impl LoadedKernel {
    fn run(&self, trips: u64, memory: &mut Memory) -> f64 {
        let start = Instant::now();
        call(&self.map[self.code.clone()], trips, memory);
        start.elapsed().as_secs_f64()
    }

    fn sized(self, memory: &mut Memory) -> LoadedKernel {
        (0..2).fold(self, |function, _| {
            let seconds = (0..3).map(|_| function.run(function.trips, memory)).fold(f64::MAX, f64::min);
            let trips = (function.trips as f64 * RUN_SECONDS / seconds) as u64;
            LoadedKernel { trips: trips.clamp(4, 100_000), ..function }
        })
    }

    /// From the second-fastest sample of each length, as the fastest may be a fluke of the chain's.
    fn slope(&self, samples: &[Sample]) -> f64 {
        let [one, full] =
            [0, 1].map(|length| ranked(&mut Vec::from_iter(samples.iter().map(|sample| sample[length])), 1));
        (full - one) / ((self.trips - 1) as f64 * self.units_a_trip)
    }
}

/// Lays the kernels out in executable memory.
fn load(kernels: &[Kernel], memory: &mut Memory) -> Result<Vec<LoadedKernel>> {
    let mut bytes = Vec::new();
    let mut written = Vec::new();
    for kernel in kernels {
        let start = bytes.len();
        let units_a_trip = kernel.write_function(&mut bytes);
        written.push((start..bytes.len(), units_a_trip, kernel.settles));
    }
    let mut map = MmapMut::map_anon(bytes.len())?;
    map.copy_from_slice(&bytes);
    let map =
        Rc::new(map.make_exec().context("this system does not let a program run code that it generates")?);
    let function = |(code, units_a_trip, settles)| {
        LoadedKernel { map: map.clone(), code, units_a_trip, trips: 8, settles }.sized(memory)
    };
    Ok(written.into_iter().map(function).collect())
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "generated code can only be called through a raw pointer")]
fn call(function: &[u8], trips: u64, memory: &mut Memory) {
    // SAFETY: `function` is executable and comes from `Kernel::write_function`. It follows the System V
    // convention, touches only `memory`, its stack and the live `Lines` that made it, and holds only instructions that CPUID reports.
    unsafe {
        let function: extern "sysv64" fn(u64, *mut Memory) = std::mem::transmute(function.as_ptr());
        function(trips, memory);
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn call(_: &[u8], _: u64, _: &mut Memory) {
    unreachable!("calibration starts only on x86-64");
}
