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
fn a_dispatch_with_many_copies_shows_its_jump_until_all_is_asked_for() {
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
        report.lines().count() < 40
            && report.contains("jmp *")
            && report.contains("in its handlers")
            && report.contains("other machine loops of it"),
        "{report}"
    );
    assert!(shown(&text, lines, "--loop x.c:2 --all").unwrap().matches("case 79:").count() >= 3);
}

#[test]
fn a_long_loop_folds_its_cold_paths_to_fit_two_screens() {
    let tests: String = (0..60)
        .map(|at| {
            format!("if (a[i] == {at})\n s = s * {} + a[{at}];\nelse\n s += a[i + {at}];\n", 2 * at + 3)
        })
        .collect();
    let text = format!(
        "int f(volatile int *a, int n) {{ int s = 0;\nfor (int i = 0; i < n; i++) {{\n{tests}}}\nreturn s; }}"
    );
    let Some(report) = shown(&text, ["gcc-12 -O2", "gcc-12 -O1"], "--loop x.c:2") else { return };
    assert!(report.lines().count() < 110 && report.contains("    … lines "), "{report}");
}

#[test]
fn inlined_code_stands_under_its_call_and_jumps_name_their_lines() {
    let text = "static inline int mix(int s, int x) {\n return s * x;\n}\nint f(int *a, int n) { int s = 1;\n for (int i = 0; i < n; i++)\n s = mix(s, a[i]);\n return s;\n}";
    let Some(report) = shown(text, ["gcc-12 -O1", "gcc-12 -Os"], "--loop x.c:5") else { return };
    let call = under(&report, "6: s = mix");
    let inlined = call.iter().position(|line| *line == "  ↳ 2: return s * x;").expect(&report);
    assert!(call[inlined + 1].contains("* imul"), "{report}");
    assert!(under(&report, "5: for").iter().any(|line| line.contains("→ line ")), "{report}");
}

/// Of a run of one kernel of `events.c`, under two values of its `STEP`.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn of_run(kernel: &str, line: &str) -> Option<String> {
    let text = include_str!("../stats/programs/events.c");
    let line = text.lines().position(|each| each.contains(line)).unwrap() + 1;
    let folder = have(&["gcc-12"]).then(Folder::new)?;
    folder.write("x.c", text);
    folder.shell("gcc-12 -O2 -g x.c -o old; gcc-12 -O2 -g -DSTEP=2 x.c -o new");
    Some(stdout(&mut folder.run(&format!("old new --cpu skylake --loop x.c:{line} --run -- {kernel} 20000"))))
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_run_gives_counts_and_shares_and_marks_only_the_branch_that_mispredicts() {
    let Some(report) = of_run("coin", "i < trips; i++) {") else { return };
    let old_side = |line: &str| {
        let (share, rest) = line.split_once("% ")?;
        Some((
            share.trim().parse::<f64>().ok()?,
            rest.split_whitespace().take(3).collect::<Vec<_>>().join(" "),
        ))
    };
    let code: Vec<_> = report.lines().filter_map(old_side).collect();
    assert!((code.iter().map(|each| each.0).sum::<f64>() - 100.0).abs() < 1.0, "{report}");
    let [(share, branch)] = code.iter().filter(|each| each.1.contains('!')).collect::<Vec<_>>()[..] else {
        panic!("{report}")
    };
    assert!(*share > 50.0 && branch.starts_with("20k ") && branch.contains("! j"), "{report}");
    assert!(code.iter().any(|each| each.1.starts_with("10k ") || each.1.starts_with("9.9k ")), "{report}");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_run_shows_an_interpreter_by_handler_with_the_worst_first() {
    let Some(report) = of_run("interpret", "add: value") else { return };
    let (_, code) = report.split_once("likeliest path\n\n").expect(&report);
    let first: Vec<_> = code.lines().take_while(|line| !line.is_empty()).collect();
    assert!(first[0].contains(": scale: value =") && first[first.len() - 1].contains("jmp *"), "{report}");
    assert!(first.iter().any(|line| line.contains(" div")), "{report}");
}
