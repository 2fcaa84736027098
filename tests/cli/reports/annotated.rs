//! `--loop`: two loops side by side, under their source lines.

use crate::support::{Folder, have, stdout};

fn shown(text: &str, [old, new]: [&str; 2], options: &str) -> Option<String> {
    let folder = have(&["gcc-12"]).then(Folder::new)?;
    folder.write("x.c", text);
    Some(stdout(folder.run(&format!("x.c --cpu znver4 {options}")).args(["--old", old, "--new", new])))
}

/// The lines from a source line to the next.
fn under<'a>(report: &'a str, source: &str) -> Vec<&'a str> {
    report
        .lines()
        .skip_while(|line| !line.starts_with(source))
        .skip(1)
        .take_while(|line| !line.is_empty())
        .collect()
}

#[test]
fn instructions_stand_under_their_lines_and_only_real_differences_are_marked() {
    let text = "long f(long *a, long n, long k) {\n long s = 1;\n for (long i = 0; i < n; i++) {\n s OP a[i];\n }\n return s;\n}";
    let lines = ["gcc-12 -O1 -DOP=+=", "gcc-12 -O1 -DOP=*= -ffixed-rdx"];
    let Some(report) = shown(text, lines, "--loop x.c:3") else { return };
    let counting = under(&report, "3: for (long i");
    assert!(counting.len() == 3 && counting.iter().all(|line| !line.contains(['|', '<', '>'])), "{report}");
    let [work] = under(&report, "4: s OP a[i];")[..] else { panic!("{report}") };
    assert!(work.contains("add") && work.contains(" | ") && work.contains("* imul"), "{report}");
}

#[test]
fn unrolled_copies_fold_and_spills_are_marked() {
    let text = "void f(int *a, int n) {\n for (int i = 0; i < n; i++)\n a[i] = a[i] * a[i];\n}";
    let Some(report) = shown(text, ["gcc-12 -O1 -funroll-loops", "gcc-12 -O0"], "--loop x.c:2") else {
        return;
    };
    let work = under(&report, "3: a[i]");
    assert_eq!(
        work.iter().filter(|line| line.contains("×8") && line.contains("imul")).count(),
        1,
        "{report}"
    );
    assert!(work.iter().any(|line| line.contains("s mov") && line.contains("(%rbp)")), "{report}");
}

#[test]
fn a_long_loop_with_many_copies_fits_two_screens_until_all_is_asked_for() {
    let cases: String =
        (0..80).map(|at| format!("case {at}: s = s * {} + p[{at}]; break;\n", 2 * at + 3)).collect();
    let callers: String =
        (0..3).map(|at| format!("int f{at}(char *p) {{ return run(p + {at}); }}\n")).collect();
    let text = format!(
        "static inline __attribute__((always_inline)) int run(char *p) {{ int s = 0;\nwhile (*p) switch (*p++) {{\n{cases}}}\nreturn s; }}\n{callers}"
    );
    let lines = ["gcc-12 -O2", "gcc-12 -O1"];
    let Some(report) = shown(&text, lines, "--loop x.c:2") else { return };
    assert!(
        report.lines().count() < 110
            && report.contains("on cold paths")
            && report.contains("other machine loops of it"),
        "{report}"
    );
    assert!(shown(&text, lines, "--loop x.c:2 --all").unwrap().matches("case 79:").count() >= 3);
}
