//! Layouts: the same compiled code at other addresses.
//!
//! A layout is an object file of padding that the linker puts before the code. The padding ends at a chosen
//! offset in a cache line, and the code follows as closely as its own alignment lets it. Nothing is
//! compiled again, and code that asked for an alignment keeps it. The objects also get another order,
//! and a linker script gives the hot functions one, each after padding of its own.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rand::{Rng, RngExt};
use serde::Serialize;

use crate::toolchain::{CompileLine, process};

pub const LINE_BYTES: usize = 64;
/// Optimizing compilers mostly align functions to 16 bytes, which leaves them four places in a line.
pub const QUARTERS: usize = 4;
const QUARTER_BYTES: usize = LINE_BYTES / QUARTERS;
const PAGE_LINES: usize = 64;
/// GNU ld gathers each of these apart.
const KINDS_OF_CODE: [&str; 4] = ["unlikely.", "startup.", "hot.", ""];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Layout {
    pub number: usize,
    /// Whole cache lines of padding, which move the code within its page.
    pub lines: usize,
    /// The bytes of padding after those, from 1 to 64.
    pub offset: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Layout { number: 0, lines: 1, offset: LINE_BYTES }
    }
}

impl Layout {
    /// Rounds count from 1. Sixteen of them reach every byte of a quarter, the coarsest steps first.
    pub fn draw(round: usize, quarter: usize, random: &mut impl Rng) -> Layout {
        let step = ((round - 1) as u8).reverse_bits() >> 4;
        Layout {
            number: (round - 1) * QUARTERS + quarter,
            lines: random.random_range(1..=PAGE_LINES),
            offset: (quarter + 1) * QUARTER_BYTES - usize::from(step),
        }
    }

    /// Code that is aligned to 16 bytes lands on one place in all the layouts of a quarter.
    pub fn quarter(self) -> usize {
        (self.offset - 1) / QUARTER_BYTES
    }

    /// Decides the order of the objects.
    pub fn seed(self) -> u64 {
        (self.number * PAGE_LINES + self.lines) as u64
    }

    /// Makes the padding in `folder`, with a C compiler for the programs' target.
    pub fn assemble(self, compiler: &CompileLine, folder: &Path) -> Result<PathBuf> {
        let source = folder.join(format!("padding-{}.s", self.number));
        let object = source.with_extension("o");
        std::fs::write(&source, self.assembly()?)?;
        let mut command = compiler.command();
        command.arg("-c").arg(&source).arg("-o").arg(&object);
        process::output(&mut command, None).context("cannot assemble the padding; try --no-layouts")?;
        Ok(object)
    }

    /// A script for GNU ld or lld that places functions, given by name and symbol. Their order goes by their names,
    /// so that both sides get the same.
    pub fn script(self, functions: &BTreeSet<(String, String)>) -> String {
        let draw = |name: &str| BuildHasherDefault::<DefaultHasher>::default().hash_one((self.seed(), name));
        let mut drawn: Vec<_> = functions.iter().map(|(name, symbol)| (draw(name), symbol)).collect();
        drawn.sort_unstable();
        let place = |(drawn, symbol): (u64, &String)| {
            let bytes = drawn as usize % PAGE_LINES * LINE_BYTES + self.offset;
            let sections = KINDS_OF_CODE.map(|kind| format!("\".text.{kind}{symbol}\""));
            format!("  . = ALIGN({LINE_BYTES}) + {bytes}; *({})\n", sections.join(" "))
        };
        let places: String = drawn.into_iter().map(place).collect();
        format!("SECTIONS {{ .text.moved : ALIGN({LINE_BYTES}) {{\n{places}}} }} INSERT AFTER .text;\n")
    }

    fn assembly(self) -> Result<String> {
        let bytes = self.lines * LINE_BYTES + self.offset;
        let mut text = String::from(".section .note.GNU-stack,\"\",%progbits\n");
        // `R` saves a section from --gc-sections.
        for kind in KINDS_OF_CODE {
            writeln!(text, ".section .text.{kind}cyclediff,\"axR\",%progbits")?;
            writeln!(text, ".balign {LINE_BYTES}\n.skip {bytes}")?;
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn rounds_reach_every_place_that_an_alignment_allows() {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
        for (alignment, rounds) in [(16, 1), (8, 2), (4, 4), (1, 16)] {
            let mut places = std::collections::BTreeSet::new();
            for (round, quarter) in (1..=rounds).flat_map(|round| (0..QUARTERS).map(move |q| (round, q))) {
                let layout = Layout::draw(round, quarter, &mut random);
                assert_eq!(layout.quarter(), quarter);
                places.insert(layout.offset.next_multiple_of(alignment) % LINE_BYTES);
            }
            assert_eq!(places.len(), LINE_BYTES / alignment);
        }
    }
}
