//! The same machine code has the verdict `same`, whatever else differs.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{can_build, list, source};
use crate::support::{Folder, both, json, project};

const COLD: &str = "
__attribute__((cold, noinline)) void rare(int x) { __asm__ volatile(\"\" :: \"r\"(x)); }
int mostly(int *a, int n) {
    int s = 0;
    for (int i = 0; i < n; i++) { if (a[i] < 0) { rare(i); s--; } s += a[i] * s; }
    return s;
}
";

/// Comments, blank lines and indents, which move lines and columns but change no code.
fn reflowed(text: &str, random: &mut StdRng) -> String {
    let mut is_continued = false;
    let mut line = |line: &str| {
        let before = ["", "", "", "\n", "  ", "/* for (;;) {\n */\n"][random.random_range(0..6)];
        let before = if std::mem::replace(&mut is_continued, line.ends_with('\\')) { "" } else { before };
        format!("{before}{line}\n")
    };
    text.lines().map(&mut line).collect()
}

fn without_comments(text: &str) -> String {
    regex::Regex::new(r"(?s)/\*.*?\*/").unwrap().replace_all(text, "").into()
}

#[test]
fn whatever_happens_to_sources_symbols_and_dates() {
    let mut random = StdRng::seed_from_u64(7);
    let files = [project("benchmarks/kernels/shapes.c"), source("names.c"), source("nests.c")];
    let lines = ["gcc-12 -O2", "gcc-12 -O3", "clang-19 -O2"];
    let accidents = [
        "rm old/x.c",
        "touch -d tomorrow old/x.c",
        "cp new/x.c old/x.c",
        "strip old/x.so",
        "strip --strip-debug old/x.so",
        "objcopy --redefine-sym mostly.cold=mostly.cold.3 old/x.so",
    ];
    for (round, accident) in accidents.iter().cycle().take(12).enumerate() {
        let (file, line) =
            (&files[random.random_range(0..files.len())], lines[random.random_range(0..lines.len())]);
        if !can_build(&[line]) {
            return;
        }
        let text = without_comments(&std::fs::read_to_string(file).unwrap()) + COLD;
        let folder = Folder::new();
        folder.write("old/x.c", &text);
        folder.write("new/x.c", reflowed(&text, &mut random));
        folder.shell(&format!(
            "for side in old new; do (cd $side; {line} -w -g -shared -fPIC x.c -o x.so); done; {accident}"
        ));
        // Every other round goes through a baseline, which has no code to read again.
        folder.run("loops old/x.so --cpu znver3 --format json -o old.json").assert().success();
        let old = ["old/x.so", "old.json"][round / accidents.len()];
        for sides in [[old, "new/x.so"], ["new/x.so", old]] {
            let mut command = folder.run("--cpu znver3 --fail-over 0 --format json");
            let [report, warnings] = both(command.args(sides), 0);
            let rows = list(&serde_json::from_str(&report).unwrap());
            let odd: Vec<_> =
                rows.iter().filter(|row| row["verdict"] != "same" || row["uncertain"] == true).collect();
            assert!(
                rows.len() > 2 && odd.is_empty() && warnings.is_empty(),
                "{line} {file:?}, {accident}: {warnings} {odd:#?}"
            );
        }
    }
}

#[test]
fn a_source_informs_both_sides_or_neither() {
    if !can_build(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    let text = "int g(int);\nint f(int n) {\n    for (;;) {\n        n = g(n);\n        if (n == 3)\n            return n;\n    }\n}\n";
    folder.write("old/x.c", text);
    folder.write("new/x.c", text);
    folder.shell("gcc-12 -g -O1 -c old/x.c -o old.o; gcc-12 -g -O2 -c new/x.c -o new.o");
    let lines = |script: &str| {
        folder.shell(script);
        let report = json(&mut folder.run("old.o new.o --format json"));
        ["old", "new"].map(|side| report["loops"][0][side]["line"].as_u64().unwrap())
    };
    assert_eq!(lines("touch -d tomorrow old/x.c"), [3, 3]);
    assert_eq!(lines("sed -i '1i // moved' new/x.c; touch -d yesterday new/x.c"), [5, 5]);
    assert_eq!(lines("cp old/x.c new/x.c; rm old/x.c"), [5, 5]);
}

#[test]
fn functions_of_one_name_and_size_but_other_code_stay_apart() {
    if !can_build(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    folder.write("x.c", "static double f(double *a, int n) { double s = 1; while (n--) s = s OP *a++; return s; }\nvoid *NAME = f;");
    folder.shell(
        "mkdir old new; make() { gcc-12 -g -O2 -c -DOP=$1 -DNAME=$2 x.c -o $3/$2.o; }
         make + a old; make + b old; make + a new; make / b new",
    );
    assert!(both(&mut folder.run("old new --cpu znver4 --fail-over 10%"), 1)[1].contains("1 loop degraded"));
}

#[test]
fn loops_of_unrelated_files_do_not_pair() {
    if !can_build(&["gcc-12"]) {
        return;
    }
    let folder = Folder::new();
    folder.write("kept.c", "int sum(int *a, int n) { int s = 0; while (n--) s += *a++; return s; }");
    folder.write("reader.c", "int init(int *a) { int s = 0; while (*a) s ^= *a++; return s; }");
    folder
        .write("writer.c", "\n\nvoid init(int *a, int n) { for (int i = 1; i < n; i++) a[i] /= a[i - 1]; }");
    folder
        .shell("gcc-12 -g -O2 -shared kept.c reader.c -o old; gcc-12 -g -O2 -shared kept.c writer.c -o new");
    let summary = &json(&mut folder.run("old new --ignore-placement --format json"))["summary"];
    assert_eq!(["same", "only_old", "only_new"].map(|verdict| &summary[verdict]), [1, 1, 1]);
}
