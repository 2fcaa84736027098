//! The AArch64 instructions that the importer asks LLVM about.

use super::Target;
use crate::isa::Isa;
use crate::isa::aarch64::{SHORTEST, samples};

pub fn target() -> Target {
    let with_text =
        |bytes: &[u8; 4]| (SHORTEST.decode(bytes, 0).unwrap(), SHORTEST.text(bytes, 0, Default::default()));
    Target {
        arguments: &["-mtriple=aarch64"],
        samples: samples::all().values().map(with_text).collect(),
        accesses: &["ldr x,[x]", "ldr d,[x]"],
        fuses_accesses: false,
    }
}
