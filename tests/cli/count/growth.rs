//! The counter's work grows no faster than the program's.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use super::lab::{COUNT, Lab, text};
use crate::support::{have, project, skip};

#[test]
fn the_list_of_mappings_is_not_read_for_each_new_one() {
    if !std::path::Path::new("/proc/self/io").exists() {
        return skip("a kernel that counts what a process reads");
    }
    if have(&["gcc-12"]) {
        let lab = Lab::new();
        lab.build("gcc-12 -O1 \"$SOURCE\"", project("tests/cli/count/many_mappings.c"));
        // With paths, the counters are not read while the program runs.
        let counted = lab.run(&[&COUNT[..2], &["--paths"], &COUNT[2..], &["./a.out"]]);
        let bytes: u64 = text(&counted.stdout).parse().unwrap();
        assert!(bytes < 3000 * 8192, "{bytes} bytes, of which each page of code takes 4,096");
    }
}
