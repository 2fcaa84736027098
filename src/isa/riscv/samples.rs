//! One instruction of each form, from which CPU tables are imported.

use std::collections::BTreeMap;

use super::vector::{ELEMENTS, GROUPS, Type};
use super::{LACKING, RiscV};
use crate::isa::{Instruction, Isa, Mode};

const VECTOR_OPCODE: u32 = 0x57;

/// A word for each mnemonic. Its registers are multiples of 8, so that they suit any group of vectors.
pub fn words(isa: &RiscV) -> Vec<u32> {
    let opcodes = [
        0x03, 0x07, 0x0f, 0x13, 0x17, 0x1b, 0x23, 0x27, 0x2f, 0x33, 0x37, 0x3b, 0x43, 0x47, 0x4b, 0x4f, 0x53,
    ];
    let mut words = Vec::new();
    for opcode in opcodes.into_iter().chain([VECTOR_OPCODE, 0x63, 0x67, 0x6f]) {
        // A vector instruction is unmasked if the lowest of these bits is set, and a shift is then too long for RV32.
        let highs = (0..128).map(|high| high ^ u32::from(!matches!(opcode, 0x13 | 0x1b)));
        for (high, middle) in highs.flat_map(|high| (0..8).map(move |middle| (high, middle))) {
            // Operations with one input have more opcode in place of the other.
            let is_unary = opcode == VECTOR_OPCODE && matches!(high >> 1, 0x10..=0x14 | 0x27);
            let firsts = if is_unary { (0..32).rev().collect() } else { vec![16, 0] };
            for (first, second) in firsts
                .into_iter()
                .flat_map(|first| [24, 16, 0, 1, 2, 3, 8, 11, 31].map(|second| (first, second)))
            {
                words.push(high << 25 | second << 20 | first << 15 | middle << 12 | 8 << 7 | opcode);
            }
        }
    }
    // csrr of vlenb, nop, j, jr, ret, zext.b and mv
    words.extend([0xc220_2473, 0x13, 0x0080_006f, 0x0008_0067, 0x8067, 0x0ff8_7413, 0x0008_0413]);
    words.extend(LACKING.examples(40));
    let mut first = BTreeMap::new();
    for word in words {
        let text = isa.text(&word.to_le_bytes(), 0, Mode::default());
        let is_reserved = text.ends_with("unknown") || text.contains("vli ") && !text.contains(",e");
        if !is_reserved && !text.starts_with("c.") {
            first.entry(text.split(' ').next().unwrap().to_string()).or_insert(word);
        }
    }
    first.remove(Instruction::UNKNOWN);
    first.into_values().collect()
}

/// Each form's instruction, and its text after the `vsetvli` that it needs.
pub fn all(isa: &RiscV) -> Vec<(Instruction, String)> {
    let mut forms = BTreeMap::new();
    for bytes in words(isa).into_iter().map(u32::to_le_bytes) {
        // An element must fit its share of a register of 64 bits.
        for (element, group) in (0..4).flat_map(|element| (element..7).map(move |group| (element, group))) {
            let mut mode = Type { element, group, length: None }.mode();
            let instruction = isa.decode_in(&bytes, 0, &mut mode).unwrap();
            let setting = format!(
                "vsetvli zero,zero,{},{},ta,ma\n",
                ELEMENTS[element as usize], GROUPS[group as usize]
            );
            let text = instruction.vector.map_or(String::new(), |_| setting) + &isa.text(&bytes, 0, mode);
            forms.entry(instruction.form).or_insert((instruction, text));
        }
    }
    forms.into_values().collect()
}
