use std::collections::BTreeMap;

use proptest::prelude::*;

use super::{LACKING, RV32, RV64, RiscV, samples};
use crate::binary::File;
use crate::isa::llvm::{self, Disassembler};
use crate::isa::*;
use crate::testing::have;

const LIBRARIES: [&str; 2] = ["/usr/riscv64-linux-gnu/lib/libc.so.6", "/usr/riscv64-linux-gnu/lib/libm.so.6"];
const EXTENSIONS: &str = "-mattr=+m,+a,+f,+d,+c,+v,+b,+zbc,+zicond,+zcb,+zfh,+zvbb";

/// The instructions on which we and LLVM differ, one for each mnemonic, and how many were compared.
fn differences(isa: &RiscV, mut words: Vec<u32>) -> (BTreeMap<String, String>, usize) {
    let arguments: &[&str] =
        if isa.is_64 { &["-triple=riscv64", EXTENSIONS] } else { &["-triple=riscv32", EXTENSIONS] };
    let oracle = Disassembler { arguments, separator: &[&[0x73, 0, 0x50, 0x10]], marker: "wfi" };
    words.sort_unstable();
    words.dedup();
    let bytes = |word: &u32| word.to_le_bytes()[..if word & 3 == 3 { 4 } else { 2 }].to_vec();
    let all: Vec<_> = words.iter().map(bytes).collect();
    let (mut wrong, mut compared) = (BTreeMap::new(), 0);
    for (bytes, theirs) in all.iter().zip(oracle.texts(&all)) {
        let (ours, Some(theirs)) = (isa.text(bytes, 0, Mode::default()), theirs) else { continue };
        compared += 1;
        // GNU's and LLVM's shorthands differ for these, and LLVM leaves out a rounding mode that changes nothing.
        let [left, right] = [&ours, &theirs].map(|text| {
            Vec::from_iter(
                llvm::words(text).into_iter().filter(|word| word != "rne" || !ours.starts_with("fcvt")),
            )
        });
        if left != right && !listed("c.* csr* fence* j jal jr jalr", &left[0]) {
            wrong.insert(left[0].clone(), format!("{ours}, not {theirs}"));
        }
    }
    (wrong, compared)
}

#[test]
fn the_text_of_whole_libraries_is_llvms() {
    if !have(&[llvm::PROGRAM, "riscv64-linux-gnu-gcc-12"]) {
        return;
    }
    let mut words = Vec::new();
    for path in LIBRARIES {
        let file = File::open(path.as_ref()).unwrap();
        let object = file.objects().remove(0).unwrap();
        for range in object.functions.iter().flat_map(|function| &function.ranges) {
            let mut bytes = &object.bytes_at(range.start).unwrap()[..(range.end - range.start) as usize];
            while !bytes.is_empty() {
                let (instruction, rest) = bytes.split_at(if bytes[0] & 3 == 3 { 4 } else { 2 });
                words.push(instruction.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
                bytes = rest;
            }
        }
    }
    let (wrong, compared) = differences(&RV64[0], words);
    assert!(wrong.is_empty() && compared > 50_000, "{compared}: {wrong:#?}");
}

#[test]
fn the_text_of_every_mnemonic_and_every_row_of_the_table_is_llvms() {
    for isa in [&RV32[0], &RV64[0]].into_iter().filter(|_| have(&[llvm::PROGRAM])) {
        let (wrong, compared) = differences(isa, [samples::words(isa), LACKING.examples(60)].concat());
        assert!(wrong.is_empty() && compared > 1500, "{compared}: {wrong:#?}");
    }
}

fn decoded(isa: &RiscV, words: &[u32]) -> Instruction {
    let mut mode = Mode::default();
    words.iter().map(|word| isa.decode_in(&word.to_le_bytes(), 0x1000, &mut mode).unwrap()).last().unwrap()
}

#[test]
fn a_vector_load_is_as_wide_as_the_type_before_it_and_the_cpus_registers() {
    // vsetvli a3,a2,e16,m2,ta,ma; vsetivli zero,4,e32,m1,ta,ma; vle16.v v8,(a0)
    let (longest, four, load) = (0x0c96_76d7, 0xcd02_7057, 0x0205_5407);
    let bytes = |isa, setting| decoded(isa, &[setting, load]).memory.unwrap().bytes;
    assert_eq!([bytes(&RV64[0], longest), bytes(&RV64[1], longest), bytes(&RV64[1], four)], [32, 64, 8]);
    assert_eq!(decoded(&RV64[0], &[longest, load]).form, "vle16.v m2,e16");
}

#[test]
fn a_far_call_is_one_instruction() {
    // auipc ra,0x1; jalr -4(ra)
    let bytes = [0x0000_1097_u32, 0xffc0_80e7].map(u32::to_le_bytes);
    let call = RV64[0].decode(bytes.as_flattened(), 0x1000).unwrap();
    assert_eq!((call.length, call.flow), (8, Flow::Call(0x1ffc)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_bytes_are_an_instruction_of_the_length_that_they_say(word: u64, setting in 0u32..256, is_64: bool) {
        let (isa, mut mode) = (if is_64 { &RV64[2] } else { &RV32[0] }, Mode::default());
        isa.decode_in(&(setting << 20 | 0x0006_76d7).to_le_bytes(), 0, &mut mode);
        let length = isa.decode_in(&word.to_le_bytes(), 0, &mut mode).unwrap().length;
        prop_assert_eq!(length == 2, word & 3 != 3);
    }
}
