//! `passes blame`, on regressions whose causes are known.

use serde_json::{Value, json};

use super::{list, passes, report, text};
use crate::support::{have, project, stdout, tool};

fn blame(old: &str, new: &str, rest: &str) -> Value {
    let cpu = if old.contains("aarch64") { "neoverse-n1" } else { "skylake" };
    report(&format!("blame --cpu {cpu} --old '{old}' --new '{new}' {rest}"))
}

fn has_remark(side: &Value, words: &str) -> bool {
    list(&side["remarks"]).iter().any(|remark| text(remark).contains(words))
}

#[test]
fn one_flag_is_picked_from_many() {
    for gcc in ["gcc-12", "aarch64-linux-gnu-gcc-12"].into_iter().filter(|gcc| have(&[gcc])) {
        let old = format!("{gcc} -O3 -DA -ffast-math -fno-plt -Wall");
        let blamed =
            blame(&old, &format!("{gcc} -O3 -fno-common -DB -fomit-frame-pointer"), "either.c dot.c");
        assert_eq!([&blamed["flags"], &blamed["loop"]["function"]], [&json!(["-ffast-math"]), &json!("dot")]);
        assert_eq!(blamed["remedy"]["add"], json!(["-ffast-math"]));
        assert!(has_remark(&blamed["old"], "loop vectorized"), "{}", blamed["old"]);
    }
}

#[test]
fn two_flags_are_named_where_it_takes_both() {
    if have(&["clang-19"]) {
        let blamed = blame("clang-19 -O2 -DFIRST -DIDLE -DSECOND", "clang-19 -O2 -fno-plt", "either.c");
        assert_eq!(blamed["flags"], json!(["-DFIRST", "-DSECOND"]));
    }
}

#[test]
fn an_llvm_option_is_one_flag() {
    if have(&["clang-19"]) {
        let new = "clang-19 -O2 -DFIRST -mllvm -inline-threshold=9 -mllvm -force-vector-width=1";
        let blamed = blame("clang-19 -O2 -DFIRST", new, "--loop either.c:7 either.c");
        assert_eq!(blamed["flags"], json!(["-mllvm -force-vector-width=1"]));
    }
}

#[test]
fn a_level_of_gcc_is_expanded() {
    if have(&["gcc-11"]) {
        let blamed = blame("gcc-11 -O3", "gcc-11 -O2", "either.c");
        assert_eq!(blamed["flags"], json!(["-ftree-loop-vectorize"]));
        assert_eq!(blamed["changes"][0]["implied_by"], "-O3");
    }
}

#[test]
fn a_flag_is_blamed_before_an_innocent_compiler() {
    if have(&["clang-16", "clang-19"]) {
        let blamed = blame("clang-16 -O2 -ffast-math", "clang-19 -O2", "dot.c");
        assert_eq!([&blamed["flags"], &blamed["pass"]], [&json!(["-ffast-math"]), &json!("loop-vectorize")]);
    }
}

#[test]
fn equal_builds_blame_nothing() {
    if have(&["gcc-12"]) {
        let blamed = blame("gcc-12 -O2", "gcc-12 -O2 -Wall", "dot.c");
        assert!(blamed["flags"].is_null() && text(&blamed["why_none"]).starts_with("No loop differs"));
    }
}

#[test]
fn a_faster_build_is_not_blamed_unless_a_loop_is_named() {
    if have(&["gcc-12"]) {
        let blamed = |rest| blame("gcc-12 -O3", "gcc-12 -O3 -ffast-math", rest);
        assert!(blamed("dot.c")["flags"].is_null());
        assert_eq!(blamed("--loop dot.c:4 dot.c")["flags"], json!(["-ffast-math"]));
    }
}

#[test]
fn a_second_cause_is_noted() {
    if have(&["clang-19"]) {
        let blamed = blame("clang-19 -O2 -ffast-math", "clang-19 -O2 -fno-vectorize", "dot.c");
        assert_eq!(list(&blamed["flags"]).len(), 1);
        assert!(text(&blamed["notes"][0]).contains("also enough"), "{}", blamed["notes"]);
    }
}

#[test]
fn a_harmful_pass_is_named_and_bundled() {
    if !have(&["clang-16", "clang-19", "opt-16", "opt-19"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let blamed =
        blame("clang-16 -O2", "clang-19 -O2", &format!("--bundle {} swap.c", folder.path().display()));
    let culprit = &blamed["culprit"];
    assert_eq!(
        [&blamed["stage"], &blamed["pass"], &culprit["finding"]],
        ["opt", "loop-vectorize", "removal"]
    );
    assert!(!text(&culprit["before"]).contains("<2 x i64>") && text(&culprit["after"]).contains("<2 x i64>"));
    assert!(has_remark(&blamed["new"], "vectorized loop") && !has_remark(&blamed["old"], "vectorized loop"));

    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).expect(name);
    assert!(read("old-loop.s").contains("bswap") && read("new-loop.s").contains("pshuf"));
    assert!(read("commands.txt").contains("version 16") && read("summary.md").contains("clang-19 -O2 -g"));
    // The bundle alone reproduces the fault, and its cure.
    let optimized = |pipeline: &str| {
        tool(&format!("opt-19 -S -passes={pipeline}"), [folder.path().join("new-unoptimized.ll")])
    };
    assert!(optimized("default<O2>").contains("<2 x i64>"));
    assert!(!optimized(&read("pipeline-without-pass.txt")).contains("<2 x i64>"));
}

#[test]
fn where_an_optimization_does_not_fire_the_histories_part() {
    if have(&["clang-19", "clang-22", "opt-19", "opt-22"]) {
        let blamed = blame("clang-22 -O2 -mavx2", "clang-19 -O2 -mavx2", "last.c");
        let culprit = &blamed["culprit"];
        assert_eq!(
            [&blamed["stage"], &blamed["pass"], &culprit["finding"]],
            ["opt", "loop-vectorize", "parting"]
        );
        assert!(text(&culprit["old_side_after"]).contains("<8 x i32>"));
    }
}

#[test]
fn code_generation_is_told_from_the_optimizer() {
    if have(&["clang-19", "clang-22", "opt-19", "opt-22"]) {
        let said =
            stdout(&mut passes("blame --cpu skylake --old 'clang-22 -O2' --new 'clang-19 -O2' bits.c"));
        assert!(said.contains("false dependency") && said.contains("Stage: code generation"), "{said}");
        assert!(said.contains("BSR64rr"), "{said}");
    }
}

#[test]
fn instruction_selection_has_one_name_in_every_version() {
    if have(&["clang-14", "clang-16", "opt-14", "opt-16"]) {
        let blamed = blame("clang-16 -O2", "clang-14 -O2", "distance.c");
        assert_eq!([&blamed["stage"], &blamed["pass"]], ["codegen", "x86-isel"]);
    }
}

#[test]
fn a_loop_that_became_a_call_comes_before_one_that_only_moved() {
    if !have(&["clang-19"]) {
        return;
    }
    let cases = project("benchmarks/cases/plain");
    let source = cases.join("short-copy-becomes-memcpy/case.c");
    let lines = "--old 'clang-19 -O2 -fno-builtin' --new 'clang-19 -O2'";
    let blamed =
        report(&format!("blame --cpu znver4 {lines} {}", shell_words::quote(&source.to_string_lossy())));
    assert_eq!(blamed["loop"]["function"], "pack");
}

#[test]
fn the_flags_of_known_regressions_are_found() {
    if !have(&["gcc-12", "clang-19"]) {
        return;
    }
    let cases = project("benchmarks/cases/plain");
    for (name, flag) in [
        ("pic-helper-not-inlined", "-fno-semantic-interposition"),
        ("search-cmov-becomes-branch", "-mllvm -x86-cmov-converter=false"),
        ("short-copy-becomes-memcpy", "-fno-builtin"),
        ("tiny-loop-straddles-cache-line", "-falign-loops=64"),
    ] {
        let case: Value =
            serde_json::from_slice(&std::fs::read(cases.join(name).join("case.json")).unwrap()).unwrap();
        let source = cases.join(name).join("case.c");
        let new = format!("{} -fno-common", text(&case["slow"]));
        let blamed = blame(text(&case["fast"]), &new, &shell_words::quote(&source.to_string_lossy()));
        assert_eq!(blamed["flags"], json!([flag]), "{name}");
    }
}

#[test]
fn between_two_gccs_a_pass_is_found_that_both_run() {
    if have(&["g++-11", "g++-12"]) {
        let blamed = blame("g++-11 -O2", "g++-12 -O2", "--loop ahead.cpp:12 ahead.cpp");
        assert_eq!([&blamed["pass"], &blamed["remedy"]["add"][0]], ["modref", "-fno-ipa-modref"], "{blamed}");
    }
}

#[test]
fn gccs_dumps_show_the_pass_at_work() {
    if have(&["gcc-12"]) {
        let culprit = &blame("gcc-12 -O3 -ffast-math", "gcc-12 -O3", "dot.c")["culprit"];
        let [before, after] =
            ["before", "after"].map(|when| text(&culprit[when]).contains("vector(4) float"));
        assert!(!before && after && text(&culprit["before"]).contains("goto"), "{culprit}");
    }
}

#[test]
fn a_pass_that_cannot_be_dropped_is_named_where_the_dumps_part() {
    if have(&["gcc-12"]) {
        let blamed = blame("gcc-12 -O2 -fcx-limited-range", "gcc-12 -O2", "divide.c");
        let culprit = &blamed["culprit"];
        assert_eq!([&blamed["pass"], &culprit["finding"]], ["cplxlower", "parting"], "{culprit}");
        assert!(
            text(&culprit["after"]).contains("__divsc3") && !text(&culprit["before"]).contains("__divsc3")
        );
    }
}

#[test]
fn remarks_are_read_from_an_excerpt_of_ir() {
    if have(&["clang++-19", "opt-19"]) {
        let blamed = blame("clang++-19 -O2", "clang++-19 -O2 -fno-vectorize", "copies.cpp");
        assert!(has_remark(&blamed["old"], "vectorized loop"), "{}", blamed["old"]);
    }
}

#[test]
fn a_function_without_a_loop_is_blamed() {
    if have(&["gcc-12"]) {
        let blamed = blame("gcc-12 -O2", "gcc-12 -O2 -fno-common -fno-inline", "--function blend blend.c");
        assert_eq!(
            [&blamed["loop"]["scope"], &blamed["flags"][0], &blamed["pass"]],
            ["function", "-fno-inline", "inline"]
        );
    }
}

#[test]
fn a_pass_is_found_under_link_time_optimization() {
    if have(&["clang-16", "clang-19", "ld.lld-19", "gcc-12"]) {
        let lto = "-O3 -flto -shared -fPIC";
        let blamed = blame(&format!("gcc-12 {lto} -ffast-math"), &format!("gcc-12 {lto}"), "dot.c");
        assert_eq!(blamed["pass"], "vect");
        let [old, new] = [16, 19].map(|major| format!("clang-{major} {lto} --ld-path=ld.lld-19"));
        let blamed = blame(&old.replace("-flto", ""), &new, "swap.c");
        assert_eq!(
            [&blamed["pass"], &blamed["culprit"]["finding"]],
            ["loop-vectorize", "removal"],
            "{blamed}"
        );
    }
}

#[test]
fn a_copy_of_a_loop_can_be_chosen_and_the_others_are_named() {
    if have(&["g++-12"]) {
        for (chosen, other) in [("long", "int"), ("int", "long")] {
            let blamed = blame(
                "g++-12 -O3",
                "g++-12 -O3 -fno-tree-vectorize",
                &format!("--function sum<{chosen}>* copies.cpp"),
            );
            assert!(text(&blamed["loop"]["function"]).contains(chosen), "{}", blamed["loop"]["function"]);
            assert!(blamed["notes"].to_string().contains(&format!("sum<{other}>")), "{}", blamed["notes"]);
        }
    }
}

#[test]
fn the_one_pass_that_a_flag_adds_comes_before_those_that_prepare_for_it() {
    if have(&["gfortran-12"]) {
        let source = project("benchmarks/cases/second/no-version-for-unit-stride/case.f90");
        let old = "gfortran-12 -O3 -fno-inline -fno-ipa-cp";
        let blamed = blame(old, &format!("{old} -fno-version-loops-for-strides"), &format!("{source:?}"));
        assert_eq!(blamed["pass"], "lversion", "{}", blamed["culprit"]["finding"]);
    }
}
