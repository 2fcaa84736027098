//! Measures how far the core's scheduler falls short of a perfect one, on loops that are generated
//! to look like compiled ones: an element is loaded, worked on, then stored or summed.

use anyhow::Result;
use iced_x86::code_asm::*;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::clock::Clock;
use super::kernel::{Emitted, Kernel, STORES};
use super::subject::decode;
use crate::cpu::file::{Draft, Parameter};
use crate::cpu::{Model, Trip};
use crate::isa::x86::SYSTEM_V;

const LOOPS: usize = 400;
const OPERATIONS: u32 = 8;
/// These explain the same delays, so a core gets one of them. Each is tried up to so many twentieths.
const LOSSES: [(Parameter, u32); 3] =
    [(Parameter::ChainConflicts, 8), (Parameter::IssueLoss, 10), (Parameter::Contention, 7)];

/// Loops, with the cycles of a trip.
pub struct Timings(Vec<(Kernel, f64)>);

impl Timings {
    pub fn take(clock: &mut dyn Clock) -> Result<Timings> {
        let mut random = Random::seed_from_u64(1);
        let loops: Vec<Kernel> = (0..LOOPS).map(|_| generate(&mut random)).collect();
        let cycles = clock.cycles(&loops)?;
        Ok(Timings(loops.into_iter().zip(cycles).collect()))
    }

    /// Adds to `draft` the parameters with which `model` comes closest to the timings. Gives its mean error.
    pub fn fit(&self, model: &Model, draft: &mut Draft) -> Result<f64> {
        let loops: Vec<_> =
            self.0.iter().map(|(kernel, cycles)| (decode(&kernel.body().0, 0), *cycles)).collect();
        let error = |model: &Model| -> f64 {
            let errors = loops.iter().map(|(code, cycles)| {
                let trip =
                    Trip { instructions: &Vec::from_iter(code), forwards: &[], abi: &SYSTEM_V, placed: true };
                (model.cost(&trip).cycles / cycles - 1.0).abs()
            });
            errors.sum()
        };
        let mut best = (f64::MAX, Draft::default());
        let losses = LOSSES.into_iter().flat_map(|(loss, most)| (0..=most).map(move |size| (loss, size)));
        for (ports, (loss, size)) in losses.flat_map(|loss| (0..9).map(move |ports| (ports, loss))) {
            let mut trial = Draft::default();
            trial.core.extend(LOSSES.map(|(loss, _)| (loss, 0.0)));
            trial.core.insert(loss, f64::from(size) / 20.0);
            trial.core.insert(Parameter::PortImbalance, f64::from(ports) / 20.0);
            let error = error(&model.clone().with_layer(&trial.to_string())?);
            if error < best.0 {
                best = (error, trial);
            }
        }
        draft.core.extend(best.1.core);
        Ok(best.0 / LOOPS as f64)
    }
}

fn generate(random: &mut Random) -> Kernel {
    let mut choose = |choices: &[usize]| *choices.choose(random).expect("there are choices");
    let (copies, length) = (choose(&[1, 1, 1, 2, 4, 8]), choose(&[0, 1, 1, 2, 2, 3, 4, 6, 9]));
    let (streams, sums) = (choose(&[1, 2]), choose(&[0, 0, 0, 1, 4]));
    let (in_vectors, second_counter) = (random.random_bool(0.6), random.random_bool(0.3));
    let operations: Vec<u32> = (0..length).map(|_| random.random_range(0..OPERATIONS)).collect();
    let element = Element { operations: &operations, streams, sums };
    let emit = |a: &mut CodeAssembler| {
        (0..copies).try_for_each(|copy| {
            if in_vectors { element.vector(a, copy) } else { element.scalar(a, copy) }
        })?;
        // It stays 0, but the core must wait for it all the same.
        if second_counter { a.add(rdi, rbp) } else { Ok(()) }
    };
    Kernel { offset: Some(0), settles: true, ..Kernel::of(emit) }
}

/// The work on one element. Without sums, the result is stored.
struct Element<'a> {
    operations: &'a [u32],
    streams: usize,
    sums: usize,
}

impl Element<'_> {
    fn scalar(&self, a: &mut CodeAssembler, copy: usize) -> Emitted {
        let (value, other, place) = (r8d, r9d, rsi + rdi + 4 * copy);
        a.mov(value, ptr(place))?;
        if self.streams > 1 {
            a.add(value, ptr(place + 64))?;
        }
        for operation in self.operations {
            match operation {
                0 => a.add(value, 5),
                1 => a.xor(value, ebx),
                2 => a.sar(value, 3),
                3 => a.imul_2(value, ebx),
                4 => a.lea(value, ptr(r8 + r8 * 2)),
                5 => a.cmp(value, ecx).and(a.cmovg(value, ecx)),
                6 => a.mov(other, value).and(a.shr(other, 7)).and(a.sub(value, other)),
                _ => a.movzx(value, r8w),
            }?;
        }
        match self.sums {
            0 => a.mov(ptr(place + STORES), value),
            sums => a.add([r10d, r11d, r12d, r14d][copy % sums], value),
        }
    }

    fn vector(&self, a: &mut CodeAssembler, copy: usize) -> Emitted {
        let (value, other, place) = (xmm5, xmm6, rsi + rdi + 16 * copy);
        a.vmovups(value, ptr(place))?;
        if self.streams > 1 {
            a.vmovups(other, ptr(place + 256)).and(a.vpsubd(value, value, other))?;
        }
        for operation in self.operations {
            match operation {
                0 => a.vpaddd(value, value, xmm1),
                1 => a.vpand(value, value, xmm1),
                2 => a.vpsrad(value, value, 3),
                3 => a.vmulps(value, value, xmm1),
                4 => a.vaddps(value, value, xmm1),
                5 => a.vpshufd(other, value, 1).and(a.vpaddd(value, value, other)),
                6 => a.vpmaddwd(value, value, xmm1),
                _ => a.vshufps(value, value, xmm1, 1),
            }?;
        }
        match self.sums {
            0 => a.vmovups(ptr(place + STORES), value),
            sums => {
                let sum = [xmm8, xmm9, xmm10, xmm11][copy % sums];
                a.vpaddd(sum, sum, value)
            }
        }
    }
}
