//! Measures what a simulation needs: the caches, and the cost of mispredictions, calls and `rep`.

use anyhow::Result;
use iced_x86::code_asm::*;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::clock::Clock;
use super::kernel::{Kernel, STORES};
use crate::cpu::Model;
use crate::cpu::file::Parameter::{self, *};

const LINE_BYTES: usize = 64;
const LINE_WORDS: usize = LINE_BYTES / 8;
/// Lines on so few pages that the TLB holds them.
const NEARBY_LINES: usize = 1 << 14;
const MOST_BYTES: usize = 256 << 20;

pub fn measure(clock: &mut dyn Clock, base: &Model) -> Result<Vec<(Parameter, f64)>> {
    let mut figures = stated_caches();
    let bytes = |parameter, unit: f64| {
        let stated = figures.iter().find(|figure| figure.0 == parameter);
        (unit * stated.map_or(base.core(parameter), |figure| figure.1)) as usize
    };
    let (second, last) = (bytes(L2Kilobytes, 1024.0), bytes(L3Megabytes, 1024.0 * 1024.0));
    let sizes = [second / 4, (4 * second).min(last / 2), (4 * last).min(MOST_BYTES)];
    let levels = [(L2Latency, L2LineCycles), (L3Latency, L3LineCycles), (MemoryLatency, MemoryLineCycles)];
    for (bytes, (latency, line_cycles)) in sizes.into_iter().zip(levels) {
        let mut lines = Lines::new(bytes);
        let nearby = lines.chase(clock, NEARBY_LINES)?;
        figures.extend([(latency, nearby), (line_cycles, lines.stream(clock, LINE_BYTES)?)]);
        match latency {
            L3Latency => figures.push((SameSetCycles, lines.stream(clock, 4096)?)),
            MemoryLatency => figures.push((TlbMissCycles, lines.chase(clock, usize::MAX)? - nearby)),
            _ => {}
        }
    }
    figures.extend(control(clock, base)?);
    Ok(figures
        .into_iter()
        .map(|(parameter, figure)| (parameter, (4.0 * figure.max(0.0)).round() / 4.0))
        .collect())
}

/// Sizes and ways, as CPUID gives them.
fn stated_caches() -> Vec<(Parameter, f64)> {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{__cpuid, __cpuid_count};
            const AMD_LEAF: u32 = 0x8000_001d;
            let leaf = if __cpuid(0x8000_0000).eax >= AMD_LEAF { AMD_LEAF } else { 4 };
            let caches = (0..8).map(|index| __cpuid_count(leaf, index)).take_while(|cache| cache.eax & 31 != 0);
            caches.flat_map(|cache| cache_figures(cache.eax, cache.ebx, cache.ecx)).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(any(test, target_arch = "x86_64"))]
fn cache_figures(kind: u32, shape: u32, last_set: u32) -> Vec<(Parameter, f64)> {
    const FOR_CODE: u32 = 2;
    let [ways, partitions, line, sets] =
        [shape >> 22, shape >> 12 & 0x3ff, shape & 0xfff, last_set].map(|less| f64::from(less) + 1.0);
    let kilobytes = ways * partitions * line * sets / 1024.0;
    match (kind >> 5 & 7, kind & 31) {
        (1, FOR_CODE) => vec![(CodeKilobytes, kilobytes)],
        (1, _) => vec![(L1Kilobytes, kilobytes), (L1Ways, ways)],
        (2, _) => vec![(L2Kilobytes, kilobytes), (L2Ways, ways)],
        (3, _) => vec![(L3Megabytes, kilobytes / 1024.0), (L3Ways, ways)],
        _ => Vec::new(),
    }
}

/// A power of two of cache lines, and a word in which a kernel keeps its place from run to run.
struct Lines {
    words: Vec<u64>,
    place: Box<u64>,
}

impl Lines {
    fn new(bytes: usize) -> Lines {
        Lines { words: vec![1; (1 << bytes.max(4096).ilog2()) / 8], place: Box::new(0) }
    }

    /// The cycles of a load that waits for the one before, in random order within each `group` of lines.
    fn chase(&mut self, clock: &mut dyn Clock, group: usize) -> Result<f64> {
        let mut order = Vec::from_iter((0..self.words.len()).step_by(LINE_WORDS));
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        order.chunks_mut(group).for_each(|group| group.shuffle(&mut random));
        for (at, &word) in order.iter().enumerate() {
            self.words[word] = 8 * order[(at + 1) % order.len()] as u64;
        }
        self.time(clock, |a| a.mov(r8, ptr(r10 + r8)))
    }

    /// The cycles of loads that lie `stride` bytes apart, and wait for nothing.
    fn stream(&mut self, clock: &mut dyn Clock, stride: usize) -> Result<f64> {
        let mask = (8 * self.words.len() - 1) as i32;
        self.time(clock, |a| a.mov(r11, ptr(r10 + r8)).and(a.add(r8, stride as i32)).and(a.and(r8, mask)))
    }

    /// `step` must leave an offset of one of our words in `r8`.
    fn time(
        &mut self,
        clock: &mut dyn Clock,
        step: impl FnOnce(&mut CodeAssembler) -> Result<(), IcedError>,
    ) -> Result<f64> {
        *self.place = 0;
        let [place, words] =
            [&raw mut *self.place, self.words.as_mut_ptr()].map(|pointer| pointer.expose_provenance() as u64);
        let kernel = Kernel::of(|a| step(a).and(a.mov(ptr(r9), r8)));
        let kernel = kernel.after(|a| a.mov(r9, place).and(a.mov(r10, words)).and(a.mov(r8, ptr(r9))));
        Ok(clock.cycles(&[kernel])?[0])
    }
}

fn control(clock: &mut dyn Clock, base: &Model) -> Result<[(Parameter, f64); 4]> {
    const SKIP_A_NOP_IF_NEGATIVE: [u8; 3] = [0x78, 1, 0x90];
    /// `call` to the `ret`, which leads to a `jmp` past it and 56 more bytes.
    const CALL_AND_RETURN: [u8; 8] = [0xe8, 2, 0, 0, 0, 0xeb, 57, 0xc3];
    const LENGTHS: [i32; 2] = [256, 2048];
    // The generator's state lasts from run to run, or the predictor would learn it.
    let seed = rsi + STORES + 8;
    let random = Kernel::of(|a| {
        a.imul_3(r8d, r8d, 1_664_525)
            .and(a.add(r8d, 12_345))
            .and(a.mov(ptr(seed), r8d))
            .and(a.db(&SKIP_A_NOP_IF_NEGATIVE))
    });
    // Branches that lie close together would be limited by fetching.
    let calls = Kernel::of(|a| a.db(&CALL_AND_RETURN).and(a.db(&[0xcc; 56])));
    let copy = |bytes: i32| {
        let copy = Kernel::of(|a| {
            a.lea(rsi, ptr(r9 + 2048)).and(a.lea(rdi, ptr(r9 + 6144))).and(a.mov(ecx, bytes / 8))?;
            a.rep().movsq().and(a.mov(rsi, r9))
        });
        copy.after(|a| a.mov(r9, rsi))
    };
    let kernels = [random.after(|a| a.mov(r8d, ptr(seed))), calls, copy(LENGTHS[0]), copy(LENGTHS[1])];
    let cycles = clock.cycles(&kernels)?;
    let rep_bytes = f64::from(LENGTHS[1] - LENGTHS[0]) / (cycles[3] - cycles[2]).max(1.0);
    // Half of the branches are foreseen. Every trip takes 4 cycles to its number, and a wrong one 1 more to its branch.
    Ok([
        (MispredictionCycles, 2.0 * (cycles[0] - 4.0) - 1.0),
        (CallCycles, (cycles[1] - base.core(TakenBranchCycles)) / 2.0),
        (RepBytes, rep_bytes),
        (RepCycles, cycles[2] - f64::from(LENGTHS[0]) / rep_bytes),
    ])
}

#[test]
fn cpuid_s_description_of_a_cache_is_read() {
    // Zen 3's second level: 8 ways, 64-byte lines and 1,024 sets.
    assert_eq!(cache_figures(0x143, 0x01c0_003f, 0x3ff), [(L2Kilobytes, 512.0), (L2Ways, 8.0)]);
}
