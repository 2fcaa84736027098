//! One instruction of each form, from which CPU tables are imported.

use std::collections::BTreeMap;

use exarmo_aarch32::{ItState, t32};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{LACKING, Thumb};
use crate::isa::llvm::Disassembler;
use crate::isa::{Instruction, Isa};

/// With all that a Cortex-M core may have.
pub const LLVM: Disassembler = Disassembler {
    arguments: &["-triple=thumbv8.1m.main", "-mattr=+mve.fp,+fp-armv8d16,+fullfp16,+dsp,+lob,+8msecext"],
    separator: &[MOVE, MOVE, MOVE, MOVE, &[0x40, 0xbf]],
    marker: "sev",
};
const MOVE: &[u8] = &[0x2e, 0xef, 0x5e, 0xe1];

pub fn bytes_of(word: u32) -> Vec<u8> {
    let halves = if word >> 16 == 0 { vec![word] } else { vec![word >> 16, word] };
    halves.into_iter().flat_map(|half| (half as u16).to_le_bytes()).collect()
}

/// Each form with the bytes of an instruction. Some are Neon's or of no M-profile core; LLVM tells.
pub fn all() -> BTreeMap<&'static str, Vec<Vec<u8>>> {
    const KEPT: usize = 6;
    let narrow = (0..0xe800).step_by(3).chain(0xb400..0xc000);
    // Register fields hold a plain register, or the value that selects another instruction.
    let firsts: Vec<u32> = (0xe800..=0xffff)
        .filter(|first| matches!(first & 15, 2 | 15) || first & 0xefb0 == 0xeeb0 || first & 0xffb0 == 0xffb0)
        .collect();
    let wide = firsts.into_par_iter().flat_map_iter(|first| {
        let highs = [
            0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f,
            0x10, 0x11, 0x1f, 0x40, 0x4e, 0x4f, 0x80, 0x90, 0xd0, 0xf0, 0xf1,
        ];
        let seconds = highs
            .into_iter()
            .flat_map(|high| (0..16).flat_map(move |low| [6, 2, 0].map(|last| high << 8 | low << 4 | last)));
        // One of each of exarmo's encodings, for each value of the bits that give types and shifts.
        let mut seen = FxHashSet::default();
        seconds.map(move |second| first << 16 | second).filter(move |&word| {
            let raw = t32::decode_word(word, ItState::Outside).ok().filter(|raw| !raw.unpredictable());
            raw.is_some_and(|raw| {
                seen.insert((
                    raw.encoding() as u32,
                    word & if first & 0xec00 == 0xec00 { 0xfc0 } else { 0 },
                    word & 0xf0 == 0,
                ))
            })
        })
    });
    let lists = (1..=13).flat_map(|count| {
        let registers = (1 << count) - 1;
        [0xe8be, 0xe8ae, 0xe93e, 0xe92e, 0xe92d, 0xe8bd].map(|first: u32| first << 16 | registers)
    });
    let float_lists = (1..=32)
        .flat_map(|words| {
            [0xed2d_0a00, 0xecbd_0a00, 0xeca2_0a00, 0xecb2_0a00]
                .map(|word| [word | words, word | 0x100 | words])
        })
        .flatten();
    let mut words: Vec<u32> = wide.collect();
    // A wide push and pop of one register, and a wide comparison
    words.extend([0xf84d_4d04, 0xf85d_4b04, 0xebb2_0f06]);
    words.extend(narrow.chain(lists).chain(float_lists).chain(LACKING.examples(200)));
    let decoded: Vec<_> = words
        .into_par_iter()
        .map(bytes_of)
        .map(|bytes| (Thumb.decode(&bytes, 0).unwrap().form, bytes))
        .collect();
    let mut forms: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (form, bytes) in decoded
        .into_iter()
        .filter(|(form, _)| !form.starts_with(Instruction::UNKNOWN) && !form.starts_with("sev"))
    {
        forms.entry(form).or_default().push(bytes);
    }
    // LLVM refuses some choices of registers, so a few are kept.
    let spread = |all: Vec<Vec<u8>>| all.iter().step_by(all.len().div_ceil(KEPT)).cloned().collect();
    forms.into_iter().map(|(form, all)| (form, spread(all))).collect()
}
