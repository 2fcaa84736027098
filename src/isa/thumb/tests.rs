use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proptest::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::samples::{self, bytes_of};
use super::{LACKING, Thumb};
use crate::binary::File;
use crate::isa::llvm;
use crate::isa::*;
use crate::testing::have;

/// Where LLVM has another name for the same thing.
const SYNONYMS: [(&str, &str); 8] = [
    ("cs", "hs"),
    ("bcs", "bhs"),
    ("bcc", "blo"),
    ("cc", "lo"),
    ("vldmia", "vldm"),
    ("vstmia", "vstm"),
    ("apsr_nzcv", "APSR_nzcv"),
    ("-0", "0"),
];
/// Coprocessors, and what a compiler does not emit in loops: stores and moves of system registers, and branch futures.
const NOT_DECODED: &str =
    "cdp* ldc* stc* mcr* mrc* mrrc* bf* vscclrm vlldm vlstm fldm* fstm* vmrs vmsr msr mrs";
/// LLVM's shorthands for selections whose inputs are the same. It has none for a wide `push` or `pop` of one register.
const SHORTHANDS: &str = "cinc cinv cneg";

fn words(text: &str) -> Vec<String> {
    let mut words = llvm::words(&text.replacen(".w", "", 1));
    for word in &mut words {
        if let Some((_, usual)) = SYNONYMS.iter().find(|(other, _)| other == word) {
            *word = usual.to_string();
        } else if let Ok(real) = word.parse::<f64>() {
            *word = real.to_string();
        }
    }
    // An offset of zero may go unsaid, as may the program counter before one.
    words.retain(|word| word != "0" && (word != "pc" || !text.contains("[pc")));
    words
}

#[test]
fn the_text_of_helium_and_of_every_row_of_the_table_is_llvms() {
    if !have(&[llvm::PROGRAM]) {
        return;
    }
    let mut random = StdRng::seed_from_u64(0);
    let mut helium = || {
        let (word, first) =
            (random.random::<u32>() & !0x40_00a1, [0xec, 0xed, 0xee, 0xef][random.random_range(0..4)]);
        word & 0x10ff_ffff | first << 24 | if first == 0xef { 0x40 } else { 0xe00 }
    };
    let all = LACKING.examples(60).into_iter().chain((0..30_000).map(|_| helium()));
    check(all.map(bytes_of).collect(), 15_000);
}

#[test]
fn the_text_of_whole_libraries_is_llvms() {
    if !have(&[llvm::PROGRAM, "arm-none-eabi-gcc"]) {
        return;
    }
    let mut all = BTreeSet::new();
    for library in ["v7e-m+dp/hard/libm.a", "v8.1-m.main+mve/hard/libc.a"] {
        let file = File::open(&Path::new("/usr/lib/arm-none-eabi/lib/thumb").join(library)).unwrap();
        for object in file.objects().into_iter().map(Result::unwrap) {
            for range in object.functions.iter().flat_map(|function| &function.ranges) {
                let mut bytes = &object.bytes_at(range.start).unwrap()[..(range.end - range.start) as usize];
                while !bytes.is_empty() {
                    let (instruction, rest) = bytes.split_at(if bytes[1] >= 0xe8 { 4 } else { 2 });
                    all.insert(instruction.to_vec());
                    bytes = rest;
                }
            }
        }
    }
    check(all.into_iter().collect(), 20_000);
}

fn check(all: Vec<Vec<u8>>, least: usize) {
    let (mut wrong, mut compared) = (BTreeMap::new(), 0);
    for (bytes, theirs) in all.iter().zip(samples::LLVM.texts(&all)) {
        let Some(theirs) = theirs else { continue };
        // LLVM gives a target from the end of the instruction.
        let ours = Thumb.text(bytes, -4_i64 as u64, Mode::default());
        let (left, right) = (words(&ours), words(&theirs));
        let is_excused = listed(SHORTHANDS, &right[0])
            || listed("push pop", &left[0]) && theirs.contains("[sp")
            || (listed(NOT_DECODED, &right[0]) || theirs.contains(" fp")) && !theirs.contains("p0");
        compared += 1;
        if left != right && !is_excused {
            wrong.insert(right[0].clone(), format!("{bytes:02x?} is {ours}, not {theirs}"));
        }
    }
    assert!(wrong.is_empty() && compared > least, "{compared}: {wrong:#?}");
}

fn decoded(words: &[u32]) -> Vec<(String, Instruction)> {
    let mut mode = Mode::default();
    let decode = |&word| {
        let instruction = Thumb.decode_in(&bytes_of(word), 0x1000, &mut mode).unwrap();
        (Thumb.text(&bytes_of(word), 0x1000, instruction.mode), instruction)
    };
    words.iter().map(decode).collect()
}

fn names(set: RegSet) -> String {
    Vec::from_iter(set.iter().map(|register| Thumb.register_name(register))).join(" ")
}

#[test]
fn an_it_block_makes_its_instructions_conditional_and_no_others() {
    // ite eq; adds r0,#1; bx lr; adds r0,#1
    let [_, add, leave, after] = &decoded(&[0xbf0c, 0x3001, 0x4770, 0x3001])[..] else { panic!() };
    assert_eq!([&add.0, &leave.0, &after.0], ["addeq r0, #0x1", "bxne lr", "adds r0, #0x1"]);
    assert_eq!(
        [names(add.1.reads), names(add.1.writes), names(after.1.writes)],
        ["r0 flags", "r0", "r0 flags"]
    );
    assert!(add.1.stepped_register().is_none() && after.1.stepped_register().is_some());
    assert!(matches!(leave.1.flow, Flow::Branch(_, Condition::NotEqual)));
}

#[test]
fn a_vpt_block_masks_its_instructions() {
    // vpste; then three of vadd.i32 q0,q1,q2
    let all = decoded(&[0xfe71_8f4d, 0xef22_0844, 0xef22_0844, 0xef22_0844]);
    let mnemonics: Vec<_> = all.iter().map(|(text, _)| text.split(' ').next().unwrap()).collect();
    assert_eq!(mnemonics, ["vpste", "vaddt.i32", "vadde.i32", "vadd.i32"]);
    assert!(names(all[2].1.reads).starts_with("vpr s0 ") && names(all[3].1.reads).starts_with("s4 "));
}

#[test]
fn a_literal_is_a_constant() {
    // ldr r2,[pc]; nop; the literal
    let load = Thumb.decode(&[0x00, 0x4a, 0x00, 0xbf, 0x10, 0x27, 0, 0], 0x1000).unwrap();
    let value = Value::Sum { terms: [None; 2], constant: 10_000 };
    assert_eq!(load.assignments[1], Some(Assignment { to: Place::Register(Reg(2)), value }));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 30_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_bytes_are_an_instruction_of_the_length_that_they_say(before: u32, word in 0xe000_0000_u32..) {
        let mut mode = Mode::default();
        Thumb.decode_in(&before.to_le_bytes(), 0, &mut mode);
        for bytes in [bytes_of(word), word.to_le_bytes().to_vec()] {
            let instruction = Thumb.decode_in(&bytes, 0, &mut mode).unwrap();
            prop_assert_eq!(instruction.length == 4, bytes[1] >= 0xe8);
            prop_assert!(!Thumb.text(&bytes, 0, instruction.mode).is_empty());
        }
    }
}
