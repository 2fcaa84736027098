//! Saved builds as sides of a comparison.

use crate::listings::synthetic::verdicts;
use crate::support::{Folder, cyclediff, have, json, project, refusal, stdout, tool};

#[test]
fn a_saved_build_stands_for_either_side() {
    let folder = Folder::new();
    let [old, new] = ["old", "new"].map(|side| project("examples/ti").join(side));
    stdout(folder.run("loops --format json -o old.json").arg(&old));
    stdout(folder.run("loops --format json -o new.json").arg(&new));
    let direct = stdout(cyclediff().args([&old, &new]));
    assert_eq!(stdout(folder.run("old.json").arg(&new)), direct);
    assert_eq!(stdout(folder.run("").arg(&old).arg("new.json")), direct);
}

/// The fixtures were saved by version 0.1.0. Never save them again: every later version must read them.
#[test]
fn the_first_versions_baseline_of_listings_is_still_read() {
    let saved = project("tests/cli/reports/fixtures/listings-schema-1.json");
    let report = json(cyclediff().args([saved, project("examples/ti/new")]).arg("--format=json"));
    assert_eq!(
        verdicts(&report)[..4],
        ["limit degraded", "smooth degraded", "scale degraded", "dot improved"]
    );
    assert_eq!(report["loops"][1]["causes"][0]["text"], "dependency bound rose from 4 to 9");
}

#[test]
fn other_json_is_refused_with_its_cause() {
    let folder = Folder::with_builds(&["f x.c:1 1"], &["f x.c:1 2"]);
    let saved = stdout(&mut folder.run("loops old --format json"));
    let cases = [
        (saved[..saved.len() / 2].to_string(), "not a whole report"),
        (stdout(&mut folder.run("old new --format json")), "not a whole report"),
        (saved.replace("\"schema\": 1", "\"schema\": 3"), "a later cyclediff"),
        (saved.replace("\"parent\": null", "\"parent\": 0"), "damaged"),
        (saved.replace("\"unroll\": 1", "\"unroll\": 0"), "damaged"),
        (saved.replace("\"stated\"", "\"estimated\""), "cannot be compared"),
    ];
    for (text, cause) in cases {
        folder.write("saved.json", text);
        let message = refusal(&mut folder.run("saved.json new"));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_baseline_that_powershell_saved_is_read() {
    let folder = Folder::with_builds(&["f x.c:1 1"], &["f x.c:1 2"]);
    let saved = format!("\u{feff}{}", stdout(&mut folder.run("loops old --format json")));
    folder.write("saved.json", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(stdout(&mut folder.run("saved.json new")), stdout(&mut folder.run("old new")));
}

#[test]
fn a_baseline_of_machine_code_gives_the_binarys_report() {
    if !have(&["gcc-12", "clang-19"]) {
        return;
    }
    let (folder, source) = (Folder::new(), project("benchmarks/kernels/shapes.c"));
    for (compiler, side) in [("gcc-12 -O2", "old"), ("clang-19 -O3", "new")] {
        tool(&format!("{compiler} -g -shared -fPIC -o"), [&folder.path(side), &source]);
        stdout(&mut folder.run(&format!("loops {side} --cpu skylake --format json -o {side}.json")));
    }
    for option in ["", "--ignore-placement"] {
        let rows = |sides: &str| stdout(&mut folder.run(&format!("{sides} {option} --format csv")));
        let direct = rows("old new --cpu skylake");
        assert!(direct.matches(",degraded,").count() > 2);
        for sides in ["old.json new", "old new.json", "old.json new.json"] {
            assert_eq!(rows(sides), direct, "{sides} {option}");
        }
    }
    assert!(refusal(&mut folder.run("old.json new --cpu znver4")).contains("costed for skylake"));
}

/// Saved from `gcc-12 -O3 -g -c examples/kernels.c`, for znver4.
#[test]
fn the_first_versions_baseline_of_machine_code_is_still_read() {
    if !have(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    tool("gcc-12 -O1 -g -c -o", [folder.path("new.o"), project("examples/kernels.c")]);
    let saved = project("tests/cli/reports/fixtures/x86-64-schema-1.json");
    let report = json(folder.run("--format json").arg(saved).arg("new.o"));
    assert_eq!(report["cpu"], "znver4");
    let mut found = verdicts(&report);
    found.sort();
    assert_eq!(found, ["hash same", "scale degraded", "sum degraded"]);
    assert!(report["loops"][0]["causes"][0]["text"].as_str().unwrap().contains("vectorization lost"));
}

#[test]
fn the_compact_form_gives_the_same_rows_and_an_edit_changes_only_its_own_lines() {
    if !have(&["gcc-12", "clang-19"]) {
        return;
    }
    let folder = Folder::new();
    let text = ["benchmarks/kernels/shapes.c", "tests/cli/native/sources/nests.c"]
        .map(|path| std::fs::read_to_string(project(path)).unwrap())
        .concat();
    let save = |first_line: &str| {
        folder.write("x.c", format!("{first_line}\n{text}"));
        folder.shell("gcc-12 -O3 -g -shared -fPIC x.c -o old");
        stdout(&mut folder.run("loops old --cpu skylake --format baseline"))
    };
    let [before, after] = ["", "int zz(int *a) { int s = 0; while (*a) s += *a++; return s; }"].map(save);
    let gone = before.lines().filter(|line| !after.lines().any(|kept| kept == *line)).count();
    // The first row of each list names its file, and the notes count the loops.
    assert!(before.lines().count() > 50 && gone <= 5, "{gone} lines changed");

    folder.write("saved.json", &after);
    folder.shell("clang-19 -O2 -g -shared -fPIC x.c -o new");
    let rows = |old: &str| {
        stdout(&mut folder.run(&format!("{old} new --cpu skylake --ignore-placement --format csv")))
    };
    assert_eq!(rows("saved.json"), rows("old"));
    assert!(8 * after.len() < stdout(&mut folder.run("loops old --format json")).len());
}
