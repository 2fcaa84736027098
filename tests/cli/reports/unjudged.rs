//! The gate never passes in silence what it did not judge.

use crate::listings::synthetic::{listing, verdicts};
use crate::support::{Folder, both, have, json, project, refusal, stdout};

const SUM: &str = "int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }\n";
const COPY: &str =
    "void copy(char *restrict a, char *restrict b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }\n";

/// With `old.o` and `new.o`, each from its text and flags.
fn built([old, new]: [(&str, &str); 2]) -> Option<Folder> {
    let folder = have(&["gcc-12"]).then(Folder::new)?;
    for (side, (text, flags)) in [("old", old), ("new", new)] {
        folder.write(&format!("{side}/x.c"), text);
        folder.shell(&format!("gcc-12 -g {flags} -c {side}/x.c -o {side}.o"));
    }
    Some(folder)
}

#[test]
fn a_loop_that_appears_is_named_and_alone_is_nothing_to_judge() {
    let text = [SUM, COPY].concat();
    let Some(folder) = built([(&text, "-O2"), (&text, "-O2 -fno-builtin")]) else { return };
    let [out, err] = both(&mut folder.run("old.o new.o --cpu znver4 --fail-over 10%"), 0);
    assert!(out.contains("1 of 2 loops changed and could not be judged") && !out.contains("None"), "{out}");
    assert!(err.contains("could not judge 1 loop") && err.contains("x.c:2 in copy"), "{err}");
    assert!(
        refusal(&mut folder.run("old.o new.o --cpu znver4 --fail-over 10% --function copy"))
            .contains("could judge no loop")
    );
    assert!(
        refusal(&mut folder.run("old.o new.o --fail-over 10% --function nothing"))
            .contains("could judge no loop")
    );
}

#[test]
fn a_model_that_lacks_the_instructions_judges_only_the_same_code() {
    let wide = "-O3 -march=skylake-avx512 -mprefer-vector-width=512";
    let Some(folder) = built([(SUM, wide), (SUM, "-O1")]) else { return };
    assert!(refusal(&mut folder.run("old.o new.o --cpu znver3 --fail-over 10%")).contains("znver3 lacks"));
    assert_eq!(both(&mut folder.run("old.o old.o --cpu znver3 --fail-over 10%"), 0)[1], "");
}

#[test]
fn functions_that_come_and_go_are_told_of_but_a_renamed_one_is_judged() {
    let [old, new] = ["int twice(int x) { return 2 * x; }", "int third(int x) { return x / 3; }"]
        .map(|text| [SUM, text].concat());
    let Some(folder) = built([(&old, "-O2"), (&new, "-O2")]) else { return };
    let [out, err] = both(&mut folder.run("old.o new.o --fail-over 10%"), 0);
    assert!(
        !out.contains("None") && [out, err].iter().all(|text| text.contains("loops, 2 functions came, went"))
    );

    let folder = built([(&old, "-O3"), (&old, "-O3 -Dsum=total -Dtwice=doubled")]).unwrap();
    assert_eq!(both(&mut folder.run("old.o new.o --fail-over 10%"), 0)[1], "");
    folder.shell("gcc-12 -g -O1 -Dsum=total -c old/x.c -o new.o");
    both(&mut folder.run("old.o new.o --cpu znver4 --fail-over 10%"), 1);
}

#[test]
fn machine_code_beside_listings_is_not_ignored_in_silence() {
    let Some(folder) = built([(SUM, "-O3"), (SUM, "-O1")]) else { return };
    for side in ["old", "new"] {
        folder.write(&format!("{side}/dsp.asm"), listing("7.4.24", &["f x.c:1 2"]));
        folder.shell(&format!("mv {side}.o {side}/"));
    }
    assert!(
        both(&mut folder.run("old new --fail-over 10%"), 0)
            .iter()
            .all(|text| text.contains("ignored the machine code"))
    );
}

#[test]
fn listings_of_unrelated_files_do_not_pair() {
    let folder = Folder::with_builds(&["f reader.c:16 DQ"], &["f writer.c:40 5"]);
    assert_eq!(verdicts(&json(&mut folder.run("old new --format json"))), ["f only_old", "f only_new"]);
    assert!(refusal(&mut folder.run("old new --fail-over 10%")).contains("could judge no loop"));
}

#[test]
fn under_another_model_only_changed_code_lacks_a_verdict() {
    let Some(folder) = built([(SUM, "-O2"), (SUM, "-O0")]) else { return };
    folder.write("mine.toml", "format = 1\nbase = \"znver3\"\n");
    stdout(&mut folder.run("loops old.o --cpu mine.toml --format json -o saved.json"));
    both(&mut folder.run("saved.json new.o --fail-over 10%"), 1);
    folder.write("mine.toml", "format = 1\nbase = \"znver3\"\n[core]\nissue_width = 1\n");
    let report = json(&mut folder.run("saved.json old.o --fail-over 0 --format json"));
    assert_eq!((verdicts(&report), &report["loops"][0]["ratio"]), (vec!["sum same".into()], &1.0.into()));
    assert!(refusal(&mut folder.run("saved.json new.o --fail-over 10%")).contains("save the baseline again"));
}

/// The fixture was saved from this very compile line.
#[test]
fn the_first_versions_baseline_knows_its_own_code_under_any_model() {
    if have(&["gcc-12"]) {
        let folder = Folder::new();
        folder.shell(&format!("gcc-12 -O3 -g -c {:?} -o x.o", project("examples/kernels.c")));
        let saved =
            std::fs::read_to_string(project("tests/cli/reports/fixtures/x86-64-schema-1.json")).unwrap();
        folder.write("saved.json", saved.replace("znver4", "mine.toml"));
        folder.write("mine.toml", "format = 1\nbase = \"skylake\"\n");
        let [out, err] = both(&mut folder.run("saved.json x.o --fail-over 0"), 0);
        assert!(out.contains("None of 3 loops got slower or faster") && err.is_empty(), "{out}{err}");
    }
}

#[test]
fn a_loop_that_only_moved_stays_out_of_the_headline() {
    if have(&["gcc-12"]) {
        let folder = Folder::new();
        for (side, padding) in [("old", 0), ("new", 60)] {
            let code = format!(
                ".p2align 6\n.globl f\nf: .skip {padding}, 0x90\n1: add (%rsi), %eax; dec %edi; jne 1b; ret\n"
            );
            folder.write(&format!("{side}.s"), code);
        }
        let out = stdout(&mut folder.run("old.s new.s --cpu znver3 --fail-over 10%"));
        assert!(
            out.contains("None of 1 loop got slower or faster through a change of code")
                && out.contains("Only moved"),
            "{out}"
        );
        both(&mut folder.run("old.s new.s --cpu znver3 --fail-over 10% --fail-on-placement"), 1);
    }
}
