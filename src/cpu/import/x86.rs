//! The x86-64 instructions that the importer asks LLVM about.

use super::Target;
use crate::isa::Isa;
use crate::isa::x86::{X86, samples};

pub fn target() -> Target {
    // LLVM has no name for the predicate that the samples' constant picks. All cost the same.
    let text = |bytes: &[u8]| X86.text(bytes, 0, Default::default()).replace("vpcmpfalse", "vpcmplt");
    let with_text = |sample: samples::Sample| (sample.instruction, text(&sample.bytes));
    Target {
        arguments: &["-mtriple=x86_64"],
        samples: samples::all().into_values().map(with_text).collect(),
        accesses: samples::BARE_ACCESSES,
        fuses_accesses: true,
    }
}
