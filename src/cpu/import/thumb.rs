//! The Thumb instructions that the importer asks LLVM about.

use super::Target;
use crate::isa::Isa;
use crate::isa::thumb::{Thumb, samples};

pub fn target() -> Target {
    let all: Vec<Vec<u8>> = samples::all().into_values().flatten().collect();
    // LLVM's own text assembles to the same width again. A block's first instruction cannot stand alone.
    let texts = samples::LLVM.texts(&all).into_iter();
    let texts = texts
        .map(|text| text.filter(|text| !["it", "vpt", "vpst"].iter().any(|start| text.starts_with(start))));
    Target {
        arguments: &["-mtriple=thumb-none-eabi"],
        samples: all
            .iter()
            .zip(texts)
            .filter_map(|(bytes, text)| Some((Thumb.decode(bytes, 0)?, text?)))
            .collect(),
        accesses: &["ldr r,[r]", "vldr s,[r]", "vldrw.u32 q,[r]"],
        fuses_accesses: false,
    }
}
