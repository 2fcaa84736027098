//! The core on invented traces, whose right answers follow from the model's parameters.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Core, Sampled};
use crate::cpu::Model;
use crate::cpu::file::Parameter;
use crate::isa::Architecture;

/// `mov rax, [rax]`, `mov rcx, [rax]` and `mov [rax], ecx`.
const CHASE: &[u8] = &[0x48, 0x8b, 0x00];
const LOAD: &[u8] = &[0x48, 0x8b, 0x08];
const STORE: &[u8] = &[0x89, 0x08];
const NOP: &[u8] = &[0x90];

fn model() -> Model {
    Model::select(Some("skylake"), Architecture::X86_64).unwrap()
}

/// A core with one block for each instruction, end to end.
fn core(instructions: &[&[u8]]) -> Box<Core> {
    let (model, mut address) = (model(), 0x1000);
    let mut core = Core::new(&model);
    for bytes in instructions {
        core.add_block(&[Architecture::X86_64.isa().decode(bytes, address).unwrap()], &model);
        address += bytes.len() as u64;
    }
    core
}

fn mispredictions(sampled: Sampled) -> f64 {
    sampled.events.iter().map(|(_, events)| events.mispredictions).sum::<f64>() / sampled.weight
}

#[test]
fn patterns_are_learnt_and_chance_is_not() {
    let rate = |is_taken: &mut dyn FnMut(usize) -> bool| {
        // `je` over a `nop`, and a `jmp` back.
        let mut core = core(&[&[0x74, 1], NOP, &[0xeb, 0xfb]]);
        for trip in 0..20_000 {
            let blocks: &[usize] = if is_taken(trip) { &[0, 2] } else { &[0, 1, 2] };
            blocks.iter().for_each(|&block| core.run(block, &[], 1.0));
        }
        mispredictions(core.sampled(0))
    };
    for period in [2, 7, 31] {
        assert!(rate(&mut |trip| trip % period == 0) < 0.005, "{period}");
    }
    let mut random = StdRng::seed_from_u64(1);
    assert!((0.47..0.53).contains(&rate(&mut |_| random.random_bool(0.5))));
    assert!((0.09..0.14).contains(&rate(&mut |_| random.random_bool(0.1))));
}

#[test]
fn indirect_jumps_follow_their_path_and_returns_their_calls() {
    let mut jumps = core(&[&[0xff, 0xe0], NOP, NOP, NOP]);
    (0..9000).for_each(|trip| [0, 1 + trip % 3].into_iter().for_each(|block| jumps.run(block, &[], 1.0)));
    assert!(mispredictions(jumps.sampled(0)) < 0.005);

    // A call, what follows it, another place, and a return.
    for (back_at, expected) in [(1, 0.0), (2, 1.0)] {
        let mut calls = core(&[&[0xe8, 2, 0, 0, 0], NOP, NOP, &[0xc3]]);
        (0..100).for_each(|_| [0, 3, back_at].into_iter().for_each(|block| calls.run(block, &[64], 1.0)));
        assert_eq!(mispredictions(calls.sampled(3)), expected);
    }
}

/// The misses of each level, and the cycles, for each access of a second pass over `lines`.
fn second_pass(instruction: &[u8], lines: &[u32]) -> ([f64; 3], f64) {
    let mut core = core(&[instruction]);
    for weight in [0.0, 1.0] {
        lines.iter().for_each(|line| core.run(0, &[64 * line], weight));
    }
    let Sampled { weight, cycles, events, .. } = core.sampled(0);
    (
        events.first().map_or([0.0; 3], |(_, events)| events.misses.map(|misses| misses / weight)),
        cycles.all / weight,
    )
}

fn shuffled(kilobytes: u32) -> Vec<u32> {
    let mut lines = Vec::from_iter(0..kilobytes * 16);
    lines.shuffle(&mut StdRng::seed_from_u64(1));
    lines
}

#[test]
fn a_chase_takes_the_latency_of_the_level_that_holds_it() {
    use Parameter::*;
    for (level, (kilobytes, latency)) in
        [(16, LoadLatency), (128, L2Latency), (2048, L3Latency)].into_iter().enumerate()
    {
        let (misses, cycles) = second_pass(CHASE, &shuffled(kilobytes));
        assert_eq!(misses.map(f64::round), [0, 1, 2].map(|cache| f64::from(cache < level)), "{kilobytes}");
        assert!((cycles / model().core(latency) - 1.0).abs() < 0.1, "{kilobytes}: {cycles}");
    }
    assert!(second_pass(CHASE, &shuffled(12 << 10)).0[2] > 0.9);
}

#[test]
fn independent_misses_overlap_and_a_stream_is_prefetched() {
    let lines = shuffled(2048);
    assert!(5.0 * second_pass(LOAD, &lines).1 < second_pass(CHASE, &lines).1);
    assert!(second_pass(LOAD, &Vec::from_iter(0..32_768)).0[0] < 0.01);
}

#[test]
fn lines_of_one_set_evict_each_other() {
    for (lines, misses) in [(8, 0.0), (9, 1.0)] {
        assert_eq!(second_pass(LOAD, &Vec::from_iter((0..lines).map(|line| 64 * line))).0[0], misses);
    }
}

#[test]
fn a_load_that_is_wider_than_its_store_waits() {
    let run = |load_at| {
        let mut core = core(&[STORE, LOAD]);
        for _ in 0..1000 {
            core.run(0, &[64], 1.0);
            core.run(1, &[load_at], 1.0);
        }
        core.sampled(1)
    };
    let (waiting, apart) = (run(64), run(72));
    assert!(waiting.events[0].1.failed_forwards > 900.0 && waiting.cycles.of_failed_forwards > 5000.0);
    assert_eq!(apart.cycles.of_failed_forwards, 0.0);
}
