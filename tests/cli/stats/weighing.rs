//! `--run` and `--counts`.

use serde_json::json;

use super::*;
use crate::reports::browser::Browser;
use crate::support::{have, refusal, stdout};

fn run(lines: [&str; 2], source: &Path) -> assert_cmd::Command {
    let mut command = cyclediff();
    command.args(["--old", lines[0], "--new", lines[1]]).arg(source).arg("--run").args(CPU);
    command
}

/// The JSON report on one of the kernels, whose rows must add up to the whole.
fn weigh(lines: [&str; 2], arguments: [&str; 3]) -> Value {
    let report = json(run(lines, &source("kernels.c")).args(["--format", "json", "--"]).args(arguments));
    for figure in ["/cycles/old", "/cycles/new", "/cycles_lost"] {
        let parts = sum(&report["loops"], figure) + sum(&report["run"]["functions"], figure);
        assert_eq!(report["run"].pointer(figure).unwrap().as_f64(), Some(parts), "{figure}");
    }
    report
}

/// The text of the kernel's cause of one kind.
fn cause<'a>(report: &'a Value, kernel: &'a str, kind: &'a str) -> &'a str {
    let mut causes =
        rows(&report["loops"], "function", kernel).flat_map(|row| rows(&row["causes"], "kind", kind));
    causes.next().unwrap_or_else(|| panic!("no {kind} in {:#}", report["loops"]))["text"].as_str().unwrap()
}

const VECTORS_LOST: [&str; 2] = ["cc -O3", "cc -O3 -fno-tree-vectorize"];

#[test]
fn the_loop_that_ran_ranks_first_and_the_others_share_a_line() {
    let arguments = ["sum", "4000", "500"];
    let report = weigh(VECTORS_LOST, arguments);
    let first = &report["loops"][0];
    assert_eq!(json!([first["line"], first["verdict"]]), json!([line_of("sum"), "degraded"]));
    assert!(first["cycles_lost"].as_f64().unwrap() > 0.95 * report["run"]["cycles_lost"].as_f64().unwrap());
    let idle = rows(&report["loops"], "function", "shift").next().unwrap();
    assert_eq!(json!([idle["ran"], idle["cycles_lost"]]), json!([false, 0.0]));

    let text = stdout(run(VECTORS_LOST, &source("kernels.c")).arg("--").args(arguments));
    assert!(text.contains("slower; the loop at kernels.c:") && text.contains("loops never ran"), "{text}");
    assert!(!text.contains("shift") && !text.contains("10000000 0 0"), "{text}");
}

#[test]
fn the_whole_is_what_stats_estimates_and_swapping_sides_negates_it() {
    let folder = Folder::new();
    let [old, new] = [("old", "cc -O1"), ("new", "cc -O3")]
        .map(|(name, line)| folder.build(name, line, &source("kernels.c")));
    let counts = [&old, &new].map(|program| count(program, &["copy", "5", "2000"]));
    let compare = |order: [usize; 2]| {
        let mut command = cyclediff();
        command.args(order.map(|at| [&old, &new][at])).arg("--counts").args(order.map(|at| &counts[at]));
        json(command.args(CPU).args(["--format", "json"]))["run"].clone()
    };
    let (forward, backward) = (compare([0, 1]), compare([1, 0]));
    let estimate = stats_json(&counts[1])["totals"]["estimated_cycles"].as_f64().unwrap();
    assert!((forward["cycles"]["new"].as_f64().unwrap() / estimate - 1.0).abs() < 1e-3);
    assert_eq!(forward["cycles_lost"].as_f64(), backward["cycles_lost"].as_f64().map(|lost| -lost));

    let message = refusal(cyclediff().args([&old, &new]).arg("--counts").args([&counts[1], &counts[0]]));
    assert!(
        message.contains("new.counts belongs to another binary") && message.contains("/old:"),
        "{message}"
    );
}

#[test]
fn short_trips_and_failing_alias_checks_undo_vectorization() {
    if !have(&["clang-19"]) {
        return;
    }
    let lines = ["clang-19 -O2 -fno-vectorize -fno-unroll-loops", "clang-19 -O2 -fno-slp-vectorize"];
    for (arguments, kind) in
        [(["sum", "5", "20000"], "short_trips"), (["shift", "1000", "200"], "run_time_check_fails")]
    {
        let report = weigh(lines, arguments);
        assert!(cause(&report, arguments[0], kind).contains("never runs"));
        let row = rows(&report["loops"], "function", arguments[0]).next().unwrap();
        assert_eq!(row["static_verdict"], "improved");
        assert!(row["ratio"].as_f64().unwrap() > 0.5, "{row:#}");
    }
}

#[test]
fn a_loop_that_became_calls_is_charged_with_them() {
    let report = weigh(["cc -O2 -fno-builtin -fno-tree-vectorize", "cc -O2"], ["copy", "1", "100000"]);
    assert_eq!(report["loops"][0]["line"], line_of("copy"));
    let text = cause(&report, "copy", "calls_replace_code");
    assert!(text.contains("calls memcpy 100,000 times, for about 1.0 bytes"), "{text}");
}

#[test]
fn a_branch_for_a_conditional_move_is_mispredicted_or_without_a_simulation_a_risk() {
    if !have(&["clang-19"]) {
        return;
    }
    let (lines, arguments) =
        (["clang-19 -O2 -mllvm -x86-cmov-converter=false", "clang-19 -O2"], ["search", "4096", "5000"]);
    let report = weigh(lines, arguments);
    let first = &report["loops"][0];
    assert_eq!(json!([first["line"], first["verdict"]]), json!([line_of("search"), "degraded"]));
    assert!(cause(&report, "search", "misprediction").ends_with("of the time; it was a cmov"));

    let folder = Folder::new();
    let counts = [0, 1].map(|side| {
        count(&folder.build(["old", "new"][side], lines[side], &source("kernels.c")), &arguments)
    });
    let report = json(cyclediff().arg("--counts").args(counts).args(CPU).args(["--format", "json"]));
    assert_eq!(report["loops"][0]["verdict"], "unknown");
    assert!(cause(&report, "search", "misprediction_risk").contains("of 60,000 times"));
}

#[test]
fn a_shared_library_s_loops_are_compared() {
    let folder = Folder::new();
    let driver = folder.write("driver.c", "unsigned sum(unsigned *, int), x[4000];\nint main(void) { for (int i = 0; i < 200; i++) sum(x, 4000); }\n");
    for (side, line) in ["old", "new"].into_iter().zip(VECTORS_LOST) {
        std::fs::create_dir(folder.path(side)).unwrap();
        folder.build(
            &format!("{side}/libkernels.so"),
            &format!("{line} -shared -fPIC -Dmain=unused"),
            &source("kernels.c"),
        );
        let program = folder.path(side).join("driver");
        tool(
            "cc -Wl,-rpath,$ORIGIN",
            [&driver, Path::new("-o"), &program, "-L".as_ref(), &folder.path(side), "-lkernels".as_ref()],
        );
    }
    let programs = ["old/driver", "new/driver"].map(|name| folder.path(name));
    let libraries = ["old/libkernels.so", "new/libkernels.so"].map(|name| folder.path(name));
    let counts = programs.each_ref().map(|program| count(program, &[]));
    for command in
        [cyclediff().args(&programs).arg("--run"), cyclediff().args(&libraries).arg("--counts").args(&counts)]
    {
        let first = &json(command.args(CPU).args(["--format", "json"]))["loops"][0];
        assert_eq!(json!([first["function"], first["verdict"]]), json!(["sum", "degraded"]));
    }
}

#[test]
fn runs_that_differ_say_so_first() {
    let folder = Folder::new();
    let program = folder.write(
        "echo.c",
        "#include <stdio.h>\nint main(void) { printf(\"%d\\n\", getchar() + ADD); return EXIT; }\n",
    );
    let input = folder.write("input", "A");
    let report = |new: &str, more: &[&str]| {
        stdout(run(["cc -DADD=0 -DEXIT=0", new], &program).arg("--stdin").arg(&input).args(more))
    };
    let first = report("cc -DADD=1 -DEXIT=0", &[]).lines().next().unwrap().to_string();
    assert!(first.contains("runs differ") && first.contains("65") && first.contains("66"), "{first}");
    assert!(!report("cc -DADD=1 -DEXIT=0", &["--ignore-output"]).contains("runs differ"));
    assert!(report("cc -DADD=0 -DEXIT=3", &["--ignore-output"]).lines().next().unwrap().contains("status 3"));
    let gated =
        refusal(run(["cc -DADD=0 -DEXIT=0", "cc -DADD=1 -DEXIT=0"], &program).args(["--fail-over", "10%"]));
    assert!(gated.contains("the gate cannot judge"), "{gated}");
}

#[test]
fn a_path_that_only_counts_can_pick_is_explained() {
    let folder = Folder::new();
    // The common path's product goes from a register of its own to the one that the next trip reads.
    let program = |name: &str, product: &str| {
        let text = std::fs::read_to_string(source("known.s")).unwrap();
        let text = text.replace("mulss %xmm1, %xmm1", product).replace("$100", "$10000");
        folder.build(name, "cc -nostdlib -static", &folder.write("edited.s", &text.replace("$3,", "$63,")))
    };
    let sides = [program("old", "movaps %xmm2, %xmm1"), program("new", "mulss %xmm1, %xmm1")];
    let report = json(cyclediff().args(sides).args(["--run", "--format", "json"]).args(CPU));
    assert_eq!(report["loops"][0]["verdict"], "degraded");
    assert!(cause(&report, "work", "cycles_per_instruction").contains("→ dependency chain"), "{report:#}");
}

#[test]
fn the_page_has_the_loops_that_ran_and_plots_those_of_one_side() {
    let folder = Folder::new();
    let page = folder.path("weighed.html");
    let mut command = run(["cc -O2 -fno-builtin -fno-tree-vectorize", "cc -O2"], &source("kernels.c"));
    command
        .args(["--format", "html", "-o"])
        .arg(&page)
        .args(["--", "copy", "1", "100000"])
        .assert()
        .success();
    let Some(mut browser) = Browser::open(&page) else { return };
    let place = format!("kernels.c:{}", line_of("copy"));
    assert!(browser.texts("h1")[0].contains(&place));
    assert!(!browser.texts("tr[id] td").contains(&"search".into()));
    assert!(browser.texts("figure title").iter().any(|tooltip| tooltip.starts_with(&place)));
    browser.click("tr[id] a");
    assert!(
        browser
            .texts(".detail .bullet")
            .iter()
            .any(|remark| remark.contains("100,000 trips in 100,000 entries"))
    );
}

#[test]
fn the_gate_judges_the_whole_run() {
    for (arguments, code) in [(["sum", "4000", "500"], 1), (["sum", "40", "1"], 0)] {
        run(VECTORS_LOST, &source("kernels.c"))
            .args(["--fail-over", "20%", "--"])
            .args(arguments)
            .assert()
            .code(code);
    }
}

#[test]
fn the_gate_leaves_out_what_the_filters_do() {
    for (filter, code) in [("--exclude-function=sum", 0), ("--function=copy", 0), ("--function=sum", 1)] {
        let mut command = run(VECTORS_LOST, &source("kernels.c"));
        command.args([filter, "--fail-over", "20%", "--", "sum", "4000", "500"]).assert().code(code);
    }
}

#[test]
fn runs_that_both_fail_are_not_judged() {
    let folder = Folder::new();
    let program = folder.build("fails", "cc", &folder.write("fails.c", "int main(void) { return 3; }"));
    let report = stdout(cyclediff().args([&program, &program]).arg("--run"));
    assert!(report.starts_with("Both runs ended with exit status 3"), "{report}");
    let counts = folder.path("counts");
    cyclediff().args(["count", "-o"]).args([&counts, &program]).assert().code(3);
    let gated = || {
        let mut command = cyclediff();
        command.args([&program, &program]).args(["--fail-over", "10%"]);
        command
    };
    for command in [gated().arg("--run"), gated().arg("--counts").args([&counts, &counts])] {
        assert!(refusal(command).contains("exit status 3, so the gate cannot judge"));
    }
}

#[test]
fn a_short_method_that_is_no_longer_inlined_is_the_cause() {
    if !have(&["g++-12"]) {
        return;
    }
    let case = crate::support::project("benchmarks/cases/second/virtual-call-not-guessed/case.cpp");
    let folder = crate::support::Folder::new();
    folder.write("case.cpp", std::fs::read_to_string(case).unwrap().replace("round < 75000", "round < 500"));
    let lines = ["g++-12 -O2", "g++-12 -O2 -fno-devirtualize-speculatively"];
    let report = json(run(lines, &folder.path("case.cpp")).args(["--format", "json"]));
    let first = &report["loops"][0]["causes"][0];
    assert!(first["text"].as_str().unwrap().contains("calls Shape::area"), "{first}");
}
