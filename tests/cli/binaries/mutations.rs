//! No damage to a file makes the program panic or hang.

use std::time::Duration;

use object::{BinaryFormat, Object, ObjectSection};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use super::built;
use crate::support::{Folder, have};

/// `PROPTEST_CASES` asks for a longer search.
const CASES: u32 = 60;

/// The parts of a file, each as likely to be hit as any other, however small: its header, its sections
/// and its tables. A PDB file is made of pages, most of them nearly empty.
fn parts(bytes: &[u8]) -> Vec<(usize, usize)> {
    let mut parts = vec![(0, 64), (0, bytes.len())];
    match object::File::parse(bytes) {
        Ok(file) => {
            let sections = file.sections().filter_map(|section| section.file_range());
            let sections: Vec<_> = sections.map(|(start, size)| (start as usize, size as usize)).collect();
            let table = (64 * file.sections().count()).min(bytes.len());
            let end = sections.iter().map(|(start, size)| start + size).max().unwrap_or(0);
            parts.extend(sections);
            match file.format() {
                BinaryFormat::Elf => parts.extend([(bytes.len() - table, table); 6]),
                _ => parts.extend([[(0, bytes.len().min(2 * table)), (end, bytes.len() - end)]; 3].concat()),
            }
        }
        Err(_) => parts.extend(bytes.chunks(4096).enumerate().map(|(page, bytes)| {
            (4096 * page, bytes.iter().rposition(|byte| !matches!(byte, 0 | 0xff)).unwrap_or(0))
        })),
    }
    parts.retain(|(_, size)| *size > 0);
    parts
}

/// New bytes for a place in a file. Extremes, as of a size or an offset, find more than noise does.
fn damage(file: &[u8]) -> impl Strategy<Value = (usize, Vec<u8>)> + use<> {
    let place = (select(parts(file)), any::<Index>()).prop_map(|((start, size), at)| start + at.index(size));
    let extremes = select(&[0, 1, u64::MAX, i64::MAX as u64, 1 << 63, 1 << 31, 1 << 40][..]);
    let bytes = prop_oneof![
        prop::collection::vec(any::<u8>(), 1..3),
        (extremes, select(&[1, 4, 8][..])).prop_map(|(value, width)| value.to_le_bytes()[..width].to_vec()),
    ];
    (place, bytes).prop_map(|(place, bytes)| (place - place % bytes.len(), bytes))
}

fn check(script: &str) {
    survives(&built(&format!("{script}; cp whole damaged")), "damaged", "whole damaged --format html");
}

/// Damages `victim` again and again. The command must succeed, or refuse a file with `damaged` in its path.
pub fn survives(folder: &Folder, victim: &str, arguments: &str) {
    let whole = std::fs::read(folder.path(victim)).unwrap();
    folder.run(arguments).assert().success();
    let cases = std::env::var("PROPTEST_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    };
    let changes = (prop::collection::vec(damage(&whole), 1..6), prop::option::weighted(0.05, any::<Index>()));
    let outcome = TestRunner::new(config).run(&changes, |(damages, cut)| {
        let mut bytes = whole.clone();
        for (place, new) in damages {
            bytes[place..].iter_mut().zip(new).for_each(|(byte, new)| *byte = new);
        }
        bytes.truncate(cut.map_or(whole.len(), |cut| cut.index(whole.len())));
        folder.write(victim, bytes);
        let done = folder.run(arguments).timeout(Duration::from_secs(120)).output()?;
        let message = String::from_utf8_lossy(&done.stderr);
        let is_explained = done.status.code() == Some(2) && message.contains("damaged");
        prop_assert!(done.status.success() || is_explained, "{}: {message}", done.status);
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{victim}: {error}"));
    folder.write(victim, whole);
}

#[test]
fn of_an_object_and_an_archive() {
    if have(&["gcc-12"]) {
        check("gcc-12 -O3 -g -ffunction-sections -c program.c -o whole");
        check("gcc-12 -O2 -gdwarf-4 -gz -c program.c; ar rcD whole program.o");
    }
}

#[test]
fn of_a_program() {
    if have(&["clang-19"]) {
        check("clang-19 -O2 -g program.c -o whole");
    }
}

#[test]
fn of_aarch64_code() {
    if have(&["aarch64-linux-gnu-gcc-12"]) {
        check("aarch64-linux-gnu-gcc-12 -O3 -g -c program.c -o whole");
    }
}

#[test]
fn of_risc_v_and_thumb_code() {
    if have(&["riscv64-linux-gnu-gcc-12", "arm-none-eabi-gcc"]) {
        check("riscv64-linux-gnu-gcc-12 -O2 -g -c program.c -o whole");
        check("arm-none-eabi-gcc -mcpu=cortex-m55 -mfloat-abi=hard -O3 -g -c program.c -o whole");
    }
}
