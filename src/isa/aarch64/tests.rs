use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use proptest::prelude::*;

use super::{SHORTEST, samples};
use crate::binary::File;
use crate::isa::*;
use crate::testing::{have, output_of};

const LIBC: &str = "/usr/aarch64-linux-gnu/lib/libc.so.6";

fn decoded(word: u32) -> Instruction {
    SHORTEST.decode(&word.to_le_bytes(), 0x1000).unwrap()
}

fn names(set: RegSet) -> BTreeSet<String> {
    set.iter().map(|register| SHORTEST.register_name(register).into()).collect()
}

/// LLVM's names, such as `W1` or `Q0_Q1`, as ours.
fn translated(list: &str) -> BTreeSet<String> {
    let name = |name: &str| match (name, name.trim_start_matches(char::is_alphabetic)) {
        ("NZCV", _) => Some("flags".into()),
        ("SP" | "WSP", _) => Some("sp".into()),
        ("FP", _) => Some("x29".into()),
        ("LR", _) => Some("x30".into()),
        // The zero register, and state that is not renamed.
        (_, "") => None,
        (_, number) if name.starts_with(['W', 'X']) => Some(format!("x{number}")),
        (_, number) if name.starts_with('P') => Some(format!("p{number}")),
        (_, number) => Some(format!("v{number}")),
    };
    list.split([' ', '_']).filter_map(name).collect()
}

/// Each word with what LLVM has it read and write, if it is an instruction of Neoverse V2's.
fn llvm_effects(words: &[u32]) -> Vec<(u32, BTreeSet<String>, BTreeSet<String>)> {
    let folder = tempfile::tempdir().unwrap();
    let (oracle, input) = (folder.path().join("oracle"), folder.path().join("words"));
    let flags = output_of(Command::new("llvm-config-19").args(["--cxxflags", "--ldflags", "--libs"]));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/isa/aarch64/llvm_registers.cpp");
    output_of(Command::new("g++-12").arg(source).args(flags.split_whitespace()).arg("-o").arg(&oracle));
    std::fs::write(&input, words.iter().map(|word| format!("{word:x}\n")).collect::<String>()).unwrap();
    let answers = output_of(Command::new(oracle).stdin(std::fs::File::open(input).unwrap()));
    let effects = |(&word, answer): (&u32, &str)| {
        answer.split_once(';').map(|(reads, writes)| (word, translated(reads), translated(writes)))
    };
    words.iter().zip(answers.lines()).filter_map(effects).collect()
}

fn words_of_libc() -> BTreeSet<u32> {
    let file = File::open(LIBC.as_ref()).unwrap();
    let object = file.objects().remove(0).unwrap();
    let ranges = object.functions.iter().flat_map(|function| &function.ranges);
    let addresses = ranges.flat_map(|range| range.clone().step_by(4));
    addresses
        .filter_map(|address| Some(u32::from_le_bytes(*object.bytes_at(address)?.first_chunk()?)))
        .collect()
}

/// LLVM has `mrs` and `msr` write the flags in case they name them, and misses an input of `cterm` and
/// the output of `sysl`. We leave out what `pacia1716` and its like imply, and what `rmif` keeps, and
/// take the returns from exceptions for ordinary ones.
const KNOWN_TO_DIFFER: &str = "mrs msr smst* cterm* sysl *1716 rmif hinte eret drps";
/// LLVM has `fmov v0.d[1], x0` overwrite the lane that it keeps.
const HALF_MOVE: &str = "fmov v.d[i],x";

#[test]
fn registers_read_and_written_are_those_that_llvm_gives() {
    if !have(&["llvm-config-19", "g++-12", "aarch64-linux-gnu-gcc-12"]) {
        return;
    }
    let mut words = words_of_libc();
    words.extend(samples::all().values().copied().map(u32::from_le_bytes));
    let (mut checked, mut wrong) = (BTreeSet::new(), BTreeMap::new());
    for (word, mut reads, writes) in llvm_effects(&Vec::from_iter(words)) {
        let ours = decoded(word);
        // Calls and signed returns imply the stack pointer, which they do not wait for.
        if listed("bl blr* reta* ereta* paci*sp auti*sp", ours.mnemonic())
            && !ours.reads.contains(SHORTEST.stack_pointer())
        {
            reads.remove("sp");
        }
        let address = ours.memory.map(|access| access.registers()).unwrap_or_default();
        let (our_reads, our_writes) = (names(ours.reads | address), names(ours.writes));
        if !listed(KNOWN_TO_DIFFER, ours.mnemonic()) && ours.form != HALF_MOVE {
            checked.insert(ours.form);
            if (&our_reads, &our_writes) != (&reads, &writes) {
                let text = SHORTEST.text(&word.to_le_bytes(), 0, Mode::default());
                wrong.insert(
                    ours.mnemonic(),
                    format!("{text}: {our_reads:?} > {our_writes:?}, not {reads:?} > {writes:?}"),
                );
            }
        }
    }
    assert!(wrong.is_empty(), "{}", Vec::from_iter(wrong.into_values()).join("\n"));
    assert!(checked.len() > 5000, "only {} forms were checked", checked.len());
}

#[test]
fn every_form_in_real_code_has_a_sample() {
    if have(&["aarch64-linux-gnu-gcc-12"]) {
        let samples = samples::all();
        let real = words_of_libc().into_iter().filter_map(|word| SHORTEST.decode(&word.to_le_bytes(), 0));
        let missing: BTreeSet<_> =
            real.map(|each| each.form).filter(|form| !samples.contains_key(form)).collect();
        assert_eq!(missing, BTreeSet::new());
    }
}

/// The words that LLVM assembles these lines into.
fn assembled(lines: &[&str]) -> Vec<u32> {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, lines.join("\n")).unwrap();
    let options = ["--triple=aarch64", "--mcpu=neoverse-v2", "--show-encoding"];
    let listing = output_of(Command::new("llvm-mc-19").args(options).arg(source.path()));
    let word = |line: &str| {
        let bytes = line.split_once("encoding: [0x")?.1.trim_end_matches(']').rsplit(",0x");
        u32::from_str_radix(&bytes.collect::<String>(), 16).ok()
    };
    listing.lines().filter_map(word).collect()
}

/// Checks what `describe` says of each line, with 256-bit scalable vectors.
fn check<T: PartialEq + std::fmt::Debug>(cases: &[(&str, T)], describe: impl Fn(Instruction) -> T) {
    if have(&["llvm-mc-19"]) {
        let words = assembled(&cases.iter().map(|(line, _)| *line).collect::<Vec<_>>());
        assert_eq!(words.len(), cases.len());
        for ((line, expected), word) in cases.iter().zip(words) {
            let instruction = SHORTEST.with_vector_bytes(32).decode(&word.to_le_bytes(), 0x1004).unwrap();
            assert_eq!(&describe(instruction), expected, "{line}");
        }
    }
}

#[test]
fn accesses_have_their_size_element_and_offset() {
    let cases = [
        ("ldrsh x0, [x1, #6]", (2, Some(2), 6)),
        ("ldr q0, [x1], #16", (16, None, 0)),
        ("str w0, [x1, #-4]!", (4, Some(4), -4)),
        ("ldp q0, q1, [x1, #-32]", (32, None, -32)),
        ("ldpsw x0, x2, [x1]", (8, Some(4), 0)),
        ("ldadd w0, w2, [x1]", (4, Some(4), 0)),
        ("stxp w3, x0, x2, [x1]", (16, Some(8), 0)),
        ("ld3 {v0.8h-v2.8h}, [x1], x2", (48, Some(2), 0)),
        ("ld1 {v0.8b, v1.8b}, [x1]", (16, None, 0)),
        ("st2 {v0.s, v1.s}[1], [x1]", (8, Some(4), 0)),
        ("ld4r {v0.4s-v3.4s}, [x1]", (16, Some(4), 0)),
        ("ldr x0, #8", (8, Some(8), 0x100c)),
        ("ld1w {z0.s}, p0/z, [x1, #2, mul vl]", (32, Some(4), 64)),
        ("ld1sb {z0.s}, p0/z, [x1, #1, mul vl]", (8, Some(1), 8)),
        ("st2d {z0.d, z1.d}, p0, [x1, #2, mul vl]", (64, Some(8), 64)),
        ("ld1rqw {z0.s}, p0/z, [x1]", (16, Some(4), 0)),
        ("ld1w {z0.s}, p0/z, [x1, z1.s, sxtw #2]", (4, Some(4), 0)),
        ("str p4, [sp, #1, mul vl]", (4, None, 4)),
    ];
    check(&cases, |each| each.memory.map(|at| (at.bytes, at.element_bytes, at.displacement)).unwrap());
}

/// What `x0` holds afterwards, if each `xN` held 100 times `N + 1`.
fn x0_after(instruction: Instruction) -> Option<i64> {
    let read = |operand| match operand {
        Operand::Register(register) | Operand::Signed(register) => Some(100 * (i64::from(register.0) + 1)),
        Operand::Constant(value) => Some(value),
        Operand::Memory => None,
    };
    match instruction.assignments.iter().flatten().find(|each| each.to == Place::Register(Reg(0)))?.value {
        Value::Sum { terms, constant } => terms
            .iter()
            .flatten()
            .try_fold(constant, |sum, &(operand, factor)| Some(sum + read(operand)? * factor)),
        Value::And(operand, mask) => Some(read(operand)? & read(mask)?),
        Value::Product(first, second) => Some(read(first)? * read(second)?),
        Value::ShiftRight(operand, bits) => Some(read(operand)? >> bits),
        Value::Replace { from, mask, bits } => Some(read(from)? & !mask | bits),
        Value::SignedLoad | Value::UpperHalf(_) => None,
    }
}

#[test]
fn integer_results_follow_the_architecture() {
    let cases = [
        ("add x0, x1, w2, sxtw #2", Some(1400)),
        ("subs w0, w1, #1, lsl #12", Some(200 - 4096)),
        ("neg x0, x1, lsl #1", Some(-400)),
        ("mov w0, #-2", Some(-2)),
        ("mov x0, #0x30000", Some(0x30000)),
        ("mov w0, wzr", Some(0)),
        ("movk w0, #0xffff, lsl #16", Some(100 - 0x10000)),
        ("and w0, w1, #0xfffffff0", Some(192)),
        ("sbfiz x0, x1, #3, #32", Some(1600)),
        ("ubfx x0, x1, #2, #30", Some(50)),
        ("ubfx x0, x1, #2, #3", None),
        ("add x0, x1, x2, lsr #1", None),
        ("adrp x0, #8192", Some(0x3000)),
        ("ldp q0, q1, [x0], #32", Some(132)),
        ("st1 {v0.4s}, [x0], x3", Some(500)),
        ("cntw x0", Some(8)),
        ("incd x0, all, mul #4", Some(116)),
        ("cntw x0, vl4", None),
        ("addvl x0, x1, #-2", Some(136)),
    ];
    check(&cases, x0_after);
}

#[test]
fn accumulators_and_kept_lanes_are_told_from_other_inputs() {
    let cases = [
        ("fmla v0.4s, v1.4s, v2.s[1]", (Some("v0"), None)),
        ("fmla v0.4s, v0.4s, v2.4s", (None, None)),
        ("fmadd d0, d1, d2, d3", (Some("v3"), None)),
        ("umaddl x0, w1, w2, x0", (Some("x0"), None)),
        ("udot v0.4s, v1.16b, v2.16b", (Some("v0"), None)),
        ("mov v0.s[1], w1", (None, Some("v0"))),
        ("ld1 {v3.b}[1], [x1]", (None, Some("v3"))),
        ("xtn2 v0.8h, v1.4s", (None, Some("v0"))),
        ("fadd z0.s, p0/m, z0.s, z1.s", (None, None)),
    ];
    let name = |register| SHORTEST.register_name(register);
    check(&cases, |each| (each.accumulator.map(name), each.merges.iter().next().map(name)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_word_scans_as_it_decodes(word: u32, address: u64) {
        let (bytes, address) = (word.to_le_bytes(), address & !3);
        let decoded = SHORTEST.with_vector_bytes(64).decode(&bytes, address);
        prop_assert_eq!(SHORTEST.scan(&bytes, address), decoded.map(|each| (each.length, each.flow)));
    }
}
