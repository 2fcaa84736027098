//! Layouts really move the code. The programs themselves say where they were.

use std::collections::BTreeSet;

use super::*;
use crate::support::{have, refusal};

/// Logs where its functions lie in a cache line. It prints its name, which must not change.
const WHERE: &str = r#"#include <stdio.h>
    int helper(void);
    int main(int count, char **words) {
        fprintf(fopen("places", "a"), "%d %d\n", (int)((long)main % 64), (int)((long)helper % 64));
        puts(words[0]);
    }"#;
const HELPER: &str = "int helper(void) { return 1; }";
const MAKEFILE: &str = "prog: where.o helper.o\n\t$(CC) $(LDFLAGS) $^ -o $@\n";

/// Far more than the first round needs. So wide a threshold ends the experiment long before it.
const FIRST_ROUNDS: [&str; 5] = ["--budget", "100", "--threshold", "100000%", "--no-sampling"];

fn sources() -> TempDir {
    folder(&[("where.c", WHERE), ("helper.c", HELPER), ("Makefile", MAKEFILE)])
}

fn assert_every_quarter(folder: &Path, arguments: &[&str], functions: usize) {
    let report = report(folder, &[&FIRST_ROUNDS, arguments].concat());
    assert!(report["over_layouts"]["layouts"].as_u64() >= Some(8), "{report}");
    for function in 0..functions {
        let quarter = |line: &String| line.split(' ').nth(function).unwrap().parse::<u32>().unwrap() / 16;
        let quarters: BTreeSet<_> = lines(&folder.join("places")).iter().map(quarter).collect();
        assert_eq!(quarters.len(), 4, "function {function} with {arguments:?}");
    }
    assert_nothing_left(folder);
}

fn assert_line_moves_both_objects(line: &str) {
    assert_every_quarter(sources().path(), &["--old", line, "--new", line, "where.c", "helper.c"], 2);
}

#[test]
fn every_object_visits_every_quarter_of_a_line() {
    assert_line_moves_both_objects("cc -O2");
}

#[test]
fn padding_survives_garbage_collection_and_link_time_optimization() {
    assert_line_moves_both_objects("cc -O2 -ffunction-sections -Wl,--gc-sections");
    assert_line_moves_both_objects("cc -O2 -flto");
}

#[test]
fn lld_moves_the_code_too() {
    if have(&["clang-19", "ld.lld-19"]) {
        assert_line_moves_both_objects("clang-19 -O2 -fuse-ld=lld");
    }
}

#[test]
fn the_hot_functions_of_one_source_change_places() {
    let source = r#"#include <stdio.h>
        #define HOT(name) __attribute__((noinline)) void name(int n) { for (volatile int i = 0; i < n; i++); }
        HOT(first) HOT(second)
        int main(void) {
            first(20000000), second(20000000);
            fprintf(fopen("orders", "a"), "%d\n", (long)first < (long)second);
        }"#;
    let lld = have(&["clang-19", "ld.lld-19"]).then_some("clang-19 -O2 -fuse-ld=lld");
    for line in ["cc -O2 -fno-ipa-icf", "cc -O2 -fno-ipa-icf -flto"].into_iter().chain(lld) {
        let folder = folder(&[("two.c", source)]);
        let arguments = ["--old", line, "--new", line, "two.c", "--budget", "600", "--threshold", "100000%"];
        let Some(report) = sampled_report(folder.path(), &arguments) else { return };
        let orders: BTreeSet<_> = lines(&folder.path().join("orders")).into_iter().collect();
        assert_eq!(orders.len(), 2, "{line}: {}", report["notes"]);
    }
}

#[test]
fn rust_is_compiled_once_and_linked_in_layouts() {
    let source = r#"use std::io::Write;
        fn main() {
            let mut log = std::fs::File::options().create(true).append(true).open("places").unwrap();
            writeln!(log, "{}", main as *const () as usize % 64).unwrap();
        }"#;
    let folder = folder(&[("where.rs", source)]);
    assert_every_quarter(folder.path(), &["--cc", "rustc -O", "where.rs", "where.rs"], 1);
}

#[test]
fn a_project_gets_its_layout_through_ldflags_and_is_left_as_built() {
    if !have(&["make"]) {
        return;
    }
    let folder = sources();
    tool("make CFLAGS=-O2 -C", [folder.path()]);
    let as_built = std::fs::read(folder.path().join("prog")).unwrap();
    assert_every_quarter(folder.path(), &["--old-build", "make", "--new-build", "make", "prog", "prog"], 2);
    assert!(std::fs::read(folder.path().join("prog")).unwrap() == as_built);
}

#[test]
fn a_build_that_ignores_the_layout_is_refused() {
    let (folder, build) = (sources(), "cc where.c helper.c -o prog");
    let message =
        refusal(&mut bench(folder.path(), &["--old-build", build, "--new-build", build, "prog", "prog"]));
    assert!(message.contains("did not move the code") && message.contains("$LDFLAGS"), "{message}");
}

#[test]
fn a_failed_build_shows_its_output() {
    let folder = sources();
    let arguments = ["--old-build", "echo no rule >&2; false", "--new-build", "true", "prog", "prog"];
    assert!(refusal(&mut bench(folder.path(), &arguments)).contains("\nno rule"));
}

#[test]
fn two_builds_in_one_folder_do_not_pass_for_two_programs_unnoticed() {
    if !have(&["make"]) {
        return;
    }
    let is_noted = |makefile: &str| {
        let folder = folder(&[("where.c", WHERE), ("helper.c", HELPER), ("Makefile", makefile)]);
        let builds = ["--old-build", "make CFLAGS=-O0", "--new-build", "make CFLAGS=-O2", "prog", "prog"];
        let report = report(folder.path(), &[&builds[..], &["--budget", "0.01"]].concat());
        report["notes"].to_string().contains("the same bytes")
    };
    assert!(is_noted(MAKEFILE), "the objects are stale");
    assert!(!is_noted("prog: where.c helper.c\n\t$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@\n"));
}

#[test]
fn a_library_that_the_other_build_replaced_is_refused() {
    let library = [SPIN, "SPIN(work)"].concat();
    let folder =
        folder(&[("lib.c", &library), ("main.c", "void *work(void *); int main(void) { work(0); }")]);
    if sampled_report(folder.path(), &["true", "true", "--budget", "0.01"]).is_none() {
        return;
    }
    let build = |level, library| {
        format!("cc {level} -shared -fPIC lib.c -o {library} && cc $LDFLAGS main.c ./{library} -o prog")
    };
    let run = |new_library| {
        let (old, new) = (build("-O1", "one.so"), build("-O2", new_library));
        let builds = ["--old-build", &old, "--new-build", &new, "prog", "prog"];
        bench(folder.path(), &[&builds[..], &["--no-layouts", "--budget", "0.01"]].concat())
    };
    let message = refusal(&mut run("one.so"));
    assert!(message.contains("one.so, which a later build replaced"), "{message}");
    run("two.so").assert().success();
}

#[test]
fn ctrl_c_in_a_build_leaves_the_program_as_built_and_no_temporary_file() {
    let folder = sources();
    let build = r#"echo "$LDFLAGS" > stored
        if [ -n "$LDFLAGS" ]; then mktemp; echo half > prog; kill -INT $PPID; sleep 1000; fi
        cc where.c helper.c -o prog"#;
    let builds = ["--old-build", build, "--new-build", build, "prog", "prog"];
    bench(folder.path(), &[&FIRST_ROUNDS[..], &builds].concat()).env_remove("LDFLAGS").assert().code(130);
    assert!(std::fs::read(folder.path().join("prog")).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(
        lines(&folder.path().join("stored")),
        [""],
        "the padding is gone, so no build may remember it"
    );
    assert_nothing_left(folder.path());
}
