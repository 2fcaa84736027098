//! `passes trace`. The oracle is plain `opt`, and IR whose rewrites are known.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;

use super::{fixture, list, named, passes, report, text, versions};
use crate::support::{have, refusal, skip, stdout, tool};

/// Whether this LLVM has the headers that tracing needs. If not, the test is skipped.
fn can_trace(major: u32) -> bool {
    if !have(&[&format!("clang-{major}"), &format!("llvm-config-{major}")]) {
        return false;
    }
    let headers = tool(&format!("llvm-config-{major}"), ["--includedir"]);
    let has_headers = Path::new(headers.trim()).join("llvm/Passes/PassBuilder.h").exists();
    if !has_headers {
        skip(&format!("llvm-{major}-dev"));
    }
    has_headers
}

fn traceable_versions() -> impl Iterator<Item = u32> {
    versions().filter(|major| can_trace(*major))
}

fn rewrite<'a>(pass: &'a Value, from: &str) -> &'a Value {
    let found = list(&pass["rewrites"]).iter().find(|rewrite| rewrite["from"] == from);
    found.unwrap_or_else(|| panic!("no {from} in {}", pass["rewrites"]))
}

fn sum(entries: &Value, field: &str) -> i64 {
    list(entries).iter().map(|entry| entry[field].as_i64().unwrap()).sum()
}

fn count_instructions(module: &str) -> i64 {
    let is_instruction = |line: &&str| {
        line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']', '#']))
            && !line.contains("@llvm.dbg.")
    };
    module.lines().filter(is_instruction).count() as i64
}

#[test]
fn known_rewrites_get_their_shapes_and_counts() {
    for major in traceable_versions() {
        let traced = report(&format!("trace --opt opt-{major} --passes dce,instcombine rewrites.ll"));
        let (dce, combine) = (named(&traced["passes"], "dce"), named(&traced["passes"], "instcombine"));
        // The renumbered calls are no change.
        assert_eq!([&dce["runs"], &dce["changed"], &dce["changes"], &dce["removed"]], [4, 1, 1, 1]);
        assert_eq!([&combine["runs"], &combine["changed"], &combine["changes"]], [4, 3, 3]);
        let shift = &combine["rewrites"][0];
        assert_eq!([&shift["from"], &shift["to"]], ["mul X, 2^k", "shl X, k"]);
        assert_eq!(shift["count"], 2);
        assert_eq!(shift["example"], "%y = mul i32 %x, 8 → %y = shl i32 %x, 3");
        assert_eq!(rewrite(combine, "icmp sle X, C")["to"], "icmp slt X, C2");
    }
}

#[test]
fn the_final_ir_is_plain_opts_and_the_totals_add_up() {
    for major in traceable_versions() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["input.ll", "output.ll"].map(|name| folder.path().join(name));
        let front_end = format!("clang-{major} -O2 -g -S -emit-llvm -Xclang -disable-llvm-passes -o");
        tool(&front_end, [&input, &fixture("program.c")]);
        let plain = tool(&format!("opt-{major} -S -passes=default<O2>"), [&input]);

        // No --opt: the IR says which LLVM made it.
        let traced =
            report(&format!("trace --passes default<O2> --emit-ir {} {}", output.display(), input.display()));
        assert!(text(&traced["llvm"]).starts_with(&format!("{major}.")));
        assert_eq!(std::fs::read_to_string(output).unwrap(), plain);

        let before = count_instructions(&std::fs::read_to_string(input).unwrap());
        let all = Value::from_iter(list(&traced["passes"]).iter().chain([&traced["managers"]]).cloned());
        assert_eq!(traced["instructions_before"], before);
        assert_eq!(before + sum(&all, "added") - sum(&all, "removed"), count_instructions(&plain));
        for pass in list(&all) {
            assert_eq!(pass["changes"], sum(&pass["rewrites"], "count"), "{}", pass["name"]);
        }
        assert_eq!(rewrite(named(&all, "inline"), "call F")["function"], "hot");
        assert!(text(&rewrite(named(&all, "sroa"), "load X")["to"]).contains("forwarded"));

        let log = std::process::Command::new(format!("opt-{major}"))
            .args(["-disable-output", "-debug-pass-manager", "-passes=default<O2>"])
            .arg(folder.path().join("input.ll"))
            .output();
        let runs = String::from_utf8(log.unwrap().stderr).unwrap().matches("pass: InstCombinePass").count();
        assert_eq!(named(&all, "instcombine")["runs"], runs);
    }
}

#[test]
fn a_history_has_a_diff_for_each_pass_that_changed_the_function() {
    for major in traceable_versions() {
        let arguments = format!("--opt opt-{major} --passes sroa,dce,instcombine --function dead_first");
        let traced = report(&format!("trace {arguments} rewrites.ll"));
        let [step] = list(&traced["history"]["steps"]) else { panic!("{}", traced["history"]) };
        let changed: Vec<_> =
            text(&step["diff"]).lines().filter(|line| line.starts_with(['+', '-'])).collect();
        assert_eq!((text(&step["pass"]), changed), ("dce", vec!["-  %2 = xor i32 %0, 77"]));
    }
}

#[test]
fn a_function_is_found_by_its_name_in_the_source() {
    if !can_trace(19) {
        return;
    }
    let follow = |name| {
        passes(&format!("trace --cc clang-19 --passes sroa,instcombine --function {name} overloads.cpp"))
    };
    let history = stdout(&mut follow("twice"));
    assert!(history.contains("After instcombine") && history.contains("shl nsw i32 %x, 1"), "{history}");
    assert!(refusal(&mut follow("area")).contains("_ZN6shapes4areaEd"));
    assert!(refusal(&mut follow("shapes::twise")).contains("did you mean `shapes::twice"));
}

#[test]
fn bitcode_for_another_architecture_is_traced() {
    if !can_trace(19) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("dot.bc");
    let front_end =
        "clang-19 --target=aarch64-linux-gnu -Ofast -w -c -emit-llvm -Xclang -disable-llvm-passes -o";
    tool(front_end, [input.as_os_str(), OsStr::new(&fixture("dot.c"))]);
    let history = stdout(passes("trace --passes default<O2> --function dot").arg(input));
    let vectorized = history.split("After ").find(|step| step.starts_with("loop-vectorize")).unwrap();
    assert!(vectorized.contains("<4 x float>"), "{vectorized}");
}

#[test]
fn ir_made_without_optimization_gets_a_note() {
    if !can_trace(19) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("dot.ll");
    tool("clang-19 -S -emit-llvm -o", [&input, &fixture("dot.c")]);
    for command in ["trace", "ablate"] {
        let said = stdout(passes(&format!("{command} --passes sroa")).arg(&input));
        assert!(said.contains("optnone"), "{said}");
    }
}

#[test]
fn a_profile_lists_routines_of_opt() {
    if !can_trace(19) {
        return;
    }
    let mut command = passes("trace --cc clang-19 --passes default<O2> --profile --format json program.c");
    let output = command.output().unwrap();
    if String::from_utf8_lossy(&output.stderr).contains("perf_event_paranoid") {
        return skip("perf_event_open");
    }
    let traced: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(list(&traced["profile"]).iter().any(|routine| text(&routine["name"]).contains("llvm::")));
}

#[test]
fn an_llvm_that_can_be_traced_is_preferred_to_a_newer_one() {
    if !can_trace(19) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let newer = super::wrapper(folder.path(), "opt-19", "echo LLVM version 99.0.0; exit");
    std::fs::rename(newer, folder.path().join("opt-99")).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let traced =
        crate::support::json(passes("trace --format json --passes dce rewrites.ll").env("PATH", path));
    assert!(!text(&traced["llvm"]).starts_with("99") && named(&traced["passes"], "dce")["changed"] == 1);
}
