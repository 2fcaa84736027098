//! Real compiler regressions, whose slowdowns were confirmed by timing.

use std::fs;

use serde_json::Value;

use super::{can_build, line_with, list};
use crate::support::{cyclediff, json, project};

/// The verdict and first cause of the loop that is marked hot or, if `around`, of the loop around it.
fn check(name: &str, around: bool, verdict: &str, cause: &str) {
    let folder = project("benchmarks/cases/plain").join(name);
    let case: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let [fast, slow] = ["fast", "slow"].map(|side| case[side].as_str().unwrap());
    if !can_build(&[fast, slow]) {
        return;
    }
    let source = folder.join(if fast.starts_with("rustc") { "case.rs" } else { "case.c" });
    let options = ["--old", fast, "--new", slow, "--cpu", "znver4", "--ignore-placement", "--format", "json"];
    let rows = list(&json(cyclediff().args(options).arg(&source)));
    let is_main =
        |row: &&Value| row["new"]["role"] == "main" || row["new"].is_null() && row["old"]["role"] == "main";
    let in_case = |row: &&Value| row["file"].as_str().is_some_and(|file| file.contains("/case."));
    let last = line_with(&source, "/* hot */") - u64::from(around);
    let before = rows.iter().filter(is_main).filter(in_case).filter(|row| row["line"].as_u64() <= Some(last));
    let hot = before.max_by_key(|row| row["line"].as_u64()).unwrap();
    assert_eq!((&hot["verdict"], &hot["causes"][0]["kind"]), (&verdict.into(), &cause.into()), "{hot:#}");
    for cold in rows.iter().filter(|row| row["function"].as_str().unwrap().contains("cold_")) {
        assert_ne!(cold["verdict"], "degraded", "{cold:#}");
    }
}

#[test]
fn dependencies_are_named() {
    check("bsr-false-dependency", false, "degraded", "false_dependency");
    check("neighbour-swap-store-forwarding", false, "degraded", "store_forwarding");
}

#[test]
fn vectorization_is_named_whichever_way_it_hurts() {
    check("masked-max-not-vectorized", false, "degraded", "vectorization");
    check("byteswap-vectorized-without-pshufb", false, "degraded", "vectorization");
    check("record-sum-uses-gathers", false, "degraded", "gather");
}

#[test]
fn calls_and_checks_are_named() {
    check("pic-helper-not-inlined", false, "degraded", "call");
    check("rust-bounds-checks-kept", false, "degraded", "bounds_checks");
}

#[test]
fn a_nest_stays_comparable_when_one_side_unrolls_its_inner_loop() {
    check("table-driven-round-not-unrolled", true, "degraded", "unrolling");
    check("unroll-then-hoist-spills", false, "degraded", "spills");
}

#[test]
fn a_slowdown_that_depends_on_data_gets_its_code_change_and_no_verdict() {
    check("search-cmov-becomes-branch", false, "unknown", "branch");
    check("short-copy-becomes-memcpy", false, "only_old", "library_call");
}
