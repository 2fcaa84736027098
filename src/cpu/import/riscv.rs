//! The RISC-V instructions that the importer asks LLVM about.

use super::Target;
use crate::isa::riscv::{RV32, RV64, samples};

pub fn target(is_64: bool) -> Target {
    Target {
        // A core's table may have figures for more than its name turns on.
        arguments: if is_64 { &["-mtriple=riscv64"] } else { &["-mtriple=riscv32", "-mattr=+d,+zba,+zbb"] },
        samples: samples::all(if is_64 { &RV64[0] } else { &RV32[0] }),
        accesses: &["lw", "flw"],
        fuses_accesses: false,
    }
}
