//! Accuracy on the corpus in `benchmarks/nests`, against its recorded timings. No clock is read.
//!
//! The floors are counts of faults, not shares, so they still hold when a build is left out because
//! its compiler is of another version. Lower a count whenever a change earns it.

use std::io::Write;
use std::process::Command;

use serde_json::Value;

use super::can_build;
use crate::support::project;

const FAULTS: [&str; 4] = ["missed", "wrong_sign", "false_alarms", "wild"];

fn check(language: &str, compilers: &[&str], most: [u64; 4]) {
    if !can_build(&[&["python3"], compilers].concat()) {
        return;
    }
    let output = Command::new("python3")
        .arg("-B")
        .arg(project("benchmarks/nests.py"))
        .args(["--language", language, "--verbose"])
        .env("CYCLEDIFF", env!("CARGO_BIN_EXE_cyclediff"))
        .output()
        .unwrap();
    let listed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{listed}");
    let left_out: Vec<_> = listed.lines().filter(|line| line.starts_with("left out")).collect();
    // The harness hides `eprintln!` in tests that pass.
    for line in &left_out {
        std::io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
    }
    let scores: Value = serde_json::from_slice(&output.stdout).unwrap();
    let score = &scores["code"][language];
    assert!(score["slower"] != 0 || !left_out.is_empty(), "nothing was scored: {score}");
    for (fault, most) in FAULTS.into_iter().zip(most) {
        let found = score["faults"][fault].as_u64().unwrap();
        assert!(found <= most, "{language}: {found} {fault}, and the floor is {most}\n{listed}");
    }
}

#[test]
fn verdicts_on_c_hold_their_floors() {
    check("c", &["gcc-11", "gcc-12", "clang-14", "clang-19", "clang-22"], [7, 0, 6, 0]);
}

#[test]
fn verdicts_on_cpp_hold_their_floors() {
    check("c++", &["g++-11", "g++-12", "clang++-16", "clang++-19", "clang++-22"], [15, 1, 5, 3]);
}

#[test]
fn verdicts_on_rust_hold_their_floors() {
    check("rust", &["rustc"], [6, 0, 0, 2]);
}

#[test]
fn verdicts_on_fortran_hold_their_floors() {
    check("fortran", &["gfortran-11", "gfortran-12"], [3, 0, 0, 0]);
}
