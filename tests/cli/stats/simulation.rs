//! `count --simulate` and `count --paths`, as `stats` and `--run` show them.

use serde_json::json;

use super::*;
use crate::support::stdout;

fn line(comment: &str) -> usize {
    let text = std::fs::read_to_string(source("events.c")).unwrap();
    text.lines().position(|line| line.contains(&format!("/* {comment} */"))).unwrap() + 1
}

/// Builds `events.c` and counts one of its kernels.
fn counted(folder: &Folder, flags: &str, options: &[&str], arguments: [&str; 2]) -> PathBuf {
    let program = folder.build(&flags.replace(' ', ""), &format!("cc -O1 {flags}"), &source("events.c"));
    let counts = program.with_extension(format!("{}{}", arguments[0], options.len()));
    cyclediff()
        .args(["count", "-o"])
        .arg(&counts)
        .args(options)
        .arg(program)
        .args(arguments)
        .assert()
        .success();
    counts
}

const SIMULATE: [&str; 3] = ["--simulate", CPU[0], CPU[1]];

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn mispredictions_are_given_by_function_line_and_instruction() {
    let folder = Folder::new();
    let counts = counted(&folder, "-DSTEP=1", &SIMULATE, ["coin", "20000"]);
    let report = stats_json(&counts);
    assert_eq!(report["simulation"], json!({"cpu": "skylake", "share": 1.0}));
    let at_line = report["lines"].as_array().unwrap().iter().find(|row| row["line"] == line("coin")).unwrap();
    for row in
        [function(&report, "coin"), at_line, rows(&report["loops"], "function", "coin").next().unwrap()]
    {
        assert!((9500.0..10_500.0).contains(&number(&row["mispredictions"])), "{row}");
    }
    assert!(stdout(stats(&counts).args(["--annotate", "coin"])).contains("mispredicted "));
    assert!(
        stdout(stats(&counts).args(["--format", "callgrind"])).contains("Calls Bcm Bim Brm L1m L2m LLm\n")
    );

    let periodic = stats_json(&counted(&folder, "-DSTEP=1", &SIMULATE, ["period", "20000"]));
    assert!(number(&function(&periodic, "period")["mispredictions"]) < 50.0);
    let plain = stats_json(&counted(&folder, "-DSTEP=1", &[], ["coin", "20"]));
    for name in ["mispredictions", "l1_misses", "cache_misses"] {
        assert_eq!(function(&plain, "coin").get(name), Some(&Value::Null));
    }
}

#[test]
fn windows_stand_for_a_long_run_and_fall_alike_each_time() {
    let folder = Folder::new();
    let report = || stats_json(&counted(&folder, "-DSTEP=1", &SIMULATE, ["coin", "3000000"]));
    let (first, second) = (report(), report());
    assert!(number(&first["simulation"]["share"]) < 0.7, "{}", first["simulation"]);
    assert!((1.45e6..1.55e6).contains(&number(&function(&first, "coin")["mispredictions"])));
    assert_eq!(function(&first, "coin"), function(&second, "coin"));
}

fn compare(counts: [PathBuf; 2]) -> Value {
    json(cyclediff().arg("--counts").args(counts).args(CPU).args(["--format", "json"]))
}

#[test]
fn a_longer_stride_is_named_as_the_cause() {
    let folder = Folder::new();
    let sides = |options: [&[&str]; 2]| {
        [("-DSTEP=2", options[0]), ("-DSTEP=1024", options[1])]
            .map(|(flag, options)| counted(&folder, flag, options, ["walk", "100000"]))
    };
    let first = &compare(sides([&SIMULATE; 2]))["loops"][0];
    assert_eq!(json!([first["line"], first["verdict"]]), json!([line("walk"), "degraded"]));
    assert_eq!(first["causes"][0]["kind"], "cache_misses");
    assert!(first["causes"][0]["text"].as_str().unwrap().ends_with("from 8 to 4,096 bytes"), "{first:#}");

    // One side's simulation must not be set against the other's estimate.
    let mixed = compare(sides([&[], &SIMULATE]));
    assert_eq!(json!([mixed["run"]["simulation"], mixed["run"]["l1_misses"]]), json!([null, null]));
    assert!(mixed.to_string().contains("was counted without --simulate"));
}

#[test]
fn an_interpreter_is_one_row_with_its_handlers_beneath() {
    let folder = Folder::new();
    let sides =
        ["-DSTEP=1 -O2", "-DSTEP=2"].map(|flags| counted(&folder, flags, &SIMULATE, ["interpret", "20000"]));
    let report = compare(sides);
    let with_cycles =
        rows(&report["loops"], "function", "interpret").filter(|row| number(&row["cycles"]["new"]) > 0.0);
    let [row] = Vec::from_iter(with_cycles)[..] else { panic!("{report:#}") };
    let handler =
        row["handlers"].as_array().unwrap().iter().find(|handler| handler["line"] == line("scale")).unwrap();
    assert!(handler["entries"] == 20_000 && number(&handler["cycles_lost"]) > 0.0, "{row:#}");
}

#[test]
fn branches_that_go_together_have_exact_paths_which_two_runs_compare() {
    let folder = Folder::new();
    let [old, new] =
        ["-DSTEP=1", "-DSTEP=2"].map(|flag| counted(&folder, flag, &["--paths"], ["together", "8000"]));
    let report = stats_json(&old);
    let paths = &rows(&report["loops"], "function", "together").next().unwrap()["paths"];
    let ends = Vec::from_iter(
        paths.as_array().unwrap().iter().map(|path| json!([path["at_least"], path["at_most"]])),
    );
    assert_eq!(ends, [json!([6000, 6000]), json!([2000, 2000])]);
    assert_eq!(
        sum(&function(&report, "together")["paths"], "/instructions"),
        number(&function(&report, "together")["instructions"])
    );
    assert!(stdout(&mut stats(&old)).contains("together  "));

    let changes = json(stats(&old).arg(&new).args(["--format", "json"]));
    let own = Vec::from_iter(
        rows(&changes["paths"], "function", "together")
            .map(|path| number(&path["new"]) + number(&path["old"])),
    );
    assert_eq!(own.iter().sum::<f64>(), 16_000.0);
}
