//! Measures the figures that describe a core as a whole.

use anyhow::Result;
use iced_x86::code_asm::*;

use super::clock::Clock;
use super::kernel::{self, CLOSING_BYTES, Emitted, Kernel, STORES, assemble, fillers};
use crate::cpu::Model;
use crate::cpu::file::{Draft, Parameter::*};

/// One time must exceed another by this factor to count as slower.
const SLOWER: f64 = 1.3;

/// Fills `draft`. Gives the latency of a move between a vector and a general register.
pub fn measure(
    clock: &mut dyn Clock,
    base: &Model,
    has: &dyn Fn(&str) -> bool,
    draft: &mut Draft,
) -> Result<f64> {
    let [filler] = time(clock, [kernel::full_core()])?;
    let width = (1.0 / filler).round().max(1.0);
    draft.core.insert(IssueWidth, width);
    draft.core.insert(VectorBytes, if has("avx512f") { 64.0 } else { 32.0 });
    slots(clock, width, draft)?;
    fusion(clock, width, draft)?;
    false_dependencies(clock, has, draft)?;
    stores(clock, draft)?;
    split_loads(clock, draft)?;
    forwarding(clock, draft)?;
    fetch(clock, base, width as usize, draft)?;
    loads(clock, draft)
}

fn time<const N: usize>(clock: &mut dyn Clock, kernels: [Kernel; N]) -> Result<[f64; N]> {
    let cycles = clock.cycles(&kernels)?;
    Ok(std::array::from_fn(|number| cycles[number]))
}

/// To the nearest half cycle.
fn halves(cycles: f64) -> f64 {
    (cycles.max(0.0) * 2.0).round() / 2.0
}

fn loads(clock: &mut dyn Clock, draft: &mut Draft) -> Result<f64> {
    // Memory holds zeros, so each load gives the next its index.
    let [plain, scaled, round_trip, vector] = time(
        clock,
        [
            Kernel::of(|a| a.mov(r8, ptr(rsi + r8))),
            Kernel::of(|a| a.mov(r8, ptr(rsi + r8 * 8))),
            Kernel::of(|a| a.vmovq(xmm5, r8).and(a.vmovq(r8, xmm5))),
            Kernel::of(|a| a.vmovq(xmm5, qword_ptr(rsi + r8)).and(a.vmovq(r8, xmm5))),
        ],
    )?;
    // The two directions cannot be timed apart. On a chain they come in pairs, so halves serve.
    let transfer = round_trip.round() / 2.0;
    draft.core.insert(LoadLatency, plain.round());
    draft.core.insert(ScaledIndexLatency, (scaled.round() - plain.round()).max(0.0));
    draft.core.insert(VectorLoadLatency, halves(vector - transfer));
    Ok(transfer)
}

fn forwarding(clock: &mut dyn Clock, draft: &mut Draft) -> Result<()> {
    let slot = rsi + STORES;
    // The multiply keeps the stores' own throughput out of the figure.
    let multiplied = |a: &mut CodeAssembler| a.imul_2(r8d, r8d);
    let [multiply, narrow, whole, vector, failed, independent] = time(
        clock,
        [
            kernel::multiply_chain(),
            Kernel::of(|a| a.movzx(r8d, byte_ptr(slot)).and(multiplied(a)).and(a.mov(ptr(slot), r8b))),
            Kernel::of(|a| a.mov(r8, ptr(slot)).and(multiplied(a)).and(a.mov(ptr(slot), r8))),
            Kernel::of(|a| a.vmovsd(xmm5, ptr(slot)).and(a.vmovsd(ptr(slot), xmm5))),
            Kernel::of(|a| a.mov(r8, ptr(slot)).and(a.mov(ptr(slot), r8d))),
            Kernel::of(|a| a.mov(ptr(slot), ebx).and(a.mov(r8, ptr(slot)))),
        ],
    )?;
    draft.core.insert(ForwardLatency, halves(narrow - multiply));
    draft.core.insert(RenamedForwardLatency, halves(whole - multiply));
    draft.core.insert(VectorForwardLatency, halves(vector));
    draft.core.insert(FailedForwardLatency, failed.round());
    draft.core.insert(FailedForwardCycles, independent.round());
    Ok(())
}

fn stores(clock: &mut dyn Clock, draft: &mut Draft) -> Result<()> {
    let apart = |bytes| Kernel::of(|a| (0..4).try_for_each(|n| a.mov(ptr(rsi + STORES + n * bytes), ebx)));
    let [near, half_line, far] = time(clock, [4, 32, 64].map(apart))?;
    let reach = [(half_line, 64.0), (near, 32.0)].into_iter().find(|(cycles, _)| cycles * SLOWER < far);
    draft.core.insert(StoreCommitCycles, halves(far / 4.0));
    draft.core.insert(StorePairBytes, reach.map_or(0.0, |(_, bytes)| bytes));
    // Two arrays are written in turn.
    let in_turn = |size: i32, store: fn(&mut CodeAssembler, AsmMemoryOperand) -> Emitted| {
        Kernel::of(|a| {
            (0..4).try_for_each(|n| store(a, rsi + STORES + n * size).and(store(a, rsp - 64 + n * size)))
        })
    };
    let [bytes, words, whole] = time(
        clock,
        [
            in_turn(1, |a, to| a.mov(to, bl)),
            in_turn(2, |a, to| a.mov(to, bx)),
            in_turn(4, |a, to| a.mov(to, ebx)),
        ],
    )?;
    draft.core.insert(NarrowStoreCycles, halves(((bytes + words) / 2.0 - whole) / 8.0));
    Ok(())
}

fn split_loads(clock: &mut dyn Clock, draft: &mut Draft) -> Result<()> {
    let at = |offset: i32| Kernel::of(|a| a.vmovups(xmm5, ptr(rsi + offset)));
    let [aligned, across_32, across_64] = time(clock, [0, 24, 56].map(at))?;
    let split =
        [(across_32, 32.0), (across_64, 64.0)].into_iter().find(|(cycles, _)| *cycles > aligned * SLOWER);
    draft.core.insert(SplitLoadBytes, split.map_or(0.0, |(_, bytes)| bytes));
    Ok(())
}

/// The issue slots of each pattern, from the time that it adds to fillers.
fn slots_of(clock: &mut dyn Clock, width: f64, patterns: &[Vec<u8>]) -> Result<Vec<f64>> {
    // Whole 32-byte blocks keep every branch clear of a boundary.
    let filler_count = |pattern: &[u8]| (pattern.len().next_multiple_of(32) + 32 - pattern.len()) / 2;
    let padded = |pattern: &Vec<u8>| {
        const HARMLESS_PREFIX: u8 = 0x40;
        let odd = vec![HARMLESS_PREFIX; pattern.len() % 2];
        Kernel {
            pattern: [&pattern[..], &odd, &fillers(filler_count(pattern))].concat(),
            units: 1,
            ..Kernel::default()
        }
    };
    let cycles = clock.cycles(&patterns.iter().map(padded).collect::<Vec<_>>())?;
    Ok(patterns
        .iter()
        .zip(cycles)
        .map(|(pattern, cycles)| cycles * width - filler_count(pattern) as f64)
        .collect())
}

fn slots(clock: &mut dyn Clock, width: f64, draft: &mut Draft) -> Result<()> {
    let updates =
        assemble(|a| (0..4).try_for_each(|n| a.add(ptr(rsi + STORES + n * 8), rbx).and(a.db(&fillers(8)))));
    let indexed = assemble(|a| a.vaddps(xmm5, xmm1, ptr(rsi + rdi)));
    let slots = slots_of(clock, width, &[updates, indexed])?;
    draft.core.insert(ReadModifyWriteSlots, (slots[0] / 4.0 - 9.0).round().max(0.0));
    draft.core.insert(IndexedOperandSlots, f64::from(slots[1] > 1.5));
    Ok(())
}

/// Follows a flag-setting instruction with a branch that is never taken.
fn with_branch(first: impl FnOnce(&mut CodeAssembler) -> Emitted) -> Vec<u8> {
    const JE_NEXT: [u8; 2] = [0x74, 0];
    [assemble(first), JE_NEXT.into()].concat()
}

fn fusion(clock: &mut dyn Clock, width: f64, draft: &mut Draft) -> Result<()> {
    // `rsp` is far from zero, so nothing made from it here sets the zero flag.
    let fresh = |pair: Vec<u8>| [assemble(|a| a.lea(r8, ptr(rsp + 8))), pair].concat();
    let pairs = [
        ("cmp", with_branch(|a| a.cmp(r8, rdi))),
        ("test", with_branch(|a| a.test(r8, r8))),
        ("add", with_branch(|a| a.add(r8, rdi))),
        ("sub", with_branch(|a| a.sub(r8, rdi))),
        ("and", with_branch(|a| a.and(r8, r8))),
        ("or", with_branch(|a| a.or(r8, rdi))),
        ("xor", with_branch(|a| a.xor(r8, rdi))),
        ("inc", with_branch(|a| a.inc(r8))),
        ("dec", with_branch(|a| a.dec(r8))),
    ];
    let slots = slots_of(clock, width, &pairs.clone().map(|(_, pair)| fresh(pair)))?;
    let fused = pairs.iter().zip(slots).filter(|(_, slots)| *slots < 2.5);
    draft.lists.insert("fuses_with_branch", fused.map(|((mnemonic, _), _)| mnemonic.to_string()).collect());

    const BUSY: usize = 12;
    let among_arithmetic = |pair: &Vec<u8>| Kernel {
        pattern: [assemble(|a| a.cmp(ebx, ecx)).repeat(BUSY), pair.clone(), fillers(1), vec![0x90]].concat(),
        ..Kernel::of(|_| Ok(())).after(|a| a.mov(r8, rsp))
    };
    let [compare, add] = time(clock, [&pairs[0].1, &pairs[2].1].map(among_arithmetic))?;
    draft.core.insert(FusedArithmeticPorts, f64::from(add / compare > 1.0 + 0.5 / BUSY as f64));
    Ok(())
}

fn false_dependencies(clock: &mut dyn Clock, has: &dyn Fn(&str) -> bool, draft: &mut Draft) -> Result<()> {
    type Count = fn(&mut CodeAssembler) -> Emitted;
    let counts: [(&str, &str, Count); 3] = [
        ("popcnt", "popcnt", |a| a.popcnt(r8, rbx)),
        ("lzcnt", "lzcnt", |a| a.lzcnt(r8, rbx)),
        ("tzcnt", "bmi1", |a| a.tzcnt(r8, rbx)),
    ];
    let mut waiting = Vec::new();
    for (mnemonic, _, count) in counts.into_iter().filter(|(_, extension, _)| has(extension)) {
        // If it waits, it closes a chain with the multiplies.
        let multiplies = |a: &mut CodeAssembler| a.imul_2(r8, r8).and(a.imul_2(r8, r8));
        let [after_count, alone] =
            time(clock, [Kernel::of(|a| count(a).and(multiplies(a))), Kernel::of(multiplies)])?;
        waiting.extend((after_count > alone).then(|| mnemonic.to_string()));
    }
    draft.lists.insert("waits_for_destination", waiting);
    Ok(())
}

fn fetch(clock: &mut dyn Clock, base: &Model, width: usize, draft: &mut Draft) -> Result<()> {
    // The closing branch is one of the slots.
    let placed = |slots: usize, offset| Kernel {
        pattern: fillers(slots - 1),
        units: 1,
        offset: Some(offset),
        ..Kernel::default()
    };
    let ending_at = |end| placed(3, end - fillers(2).len() - CLOSING_BYTES);
    let [within, ends_on_32, crosses_32, crosses_64] =
        time(clock, [placed(3, 0), ending_at(32), placed(3, 30), placed(3, 62)])?;
    let slower = |cycles: f64| cycles > within * SLOWER;
    draft.core.insert(TakenBranchCycles, halves(within));
    draft.core.insert(ErratumDecodeBytes, if slower(ends_on_32) { 16.0 } else { 0.0 });
    draft.core.insert(FetchLineBytes, if slower(crosses_32) { 32.0 } else { 64.0 });
    if slower(crosses_64) {
        draft.core.insert(FetchLineCycles, halves(crosses_64 / 2.0));
        draft.core.insert(LoopBufferSlots, 0.0);
    } else {
        draft.core.insert(LoopBufferSlots, base.core(LoopBufferSlots).max(2.0 * width as f64));
    }
    // A loop that needs a second fetch takes longer than its slots explain.
    let sizes = width + 1..2 * width;
    let cycles = clock.cycles(&sizes.clone().map(|slots| placed(slots, 0)).collect::<Vec<_>>())?;
    let too_long = sizes.zip(cycles).find(|&(slots, cycles)| cycles * width as f64 > slots as f64 + 0.7);
    draft.core.insert(FetchWidth, too_long.map_or(2 * width, |(slots, _)| slots - 1) as f64);
    Ok(())
}
