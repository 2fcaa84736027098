//! Blame compiles only the loop's unit again.

use super::*;
use crate::support::have;

#[test]
fn one_unit_of_an_archive_is_rebuilt_with_the_projects_flags() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let makefile = "CFLAGS = -Iinclude\napp: main.o sum.o\n\tar rc sum.a sum.o\n\t$(CC) main.o sum.a -o $@\n";
    let folder = project(&[("Makefile", makefile), ("include/sum.h", SUM), ("sum.c", "#include <sum.h>")]);
    folder.write(
        "script",
        format!("#!/bin/sh\necho \"$@\" >> {}\nexec gcc \"$@\"\n", folder.path("log").display()),
    );
    folder.shell("install -m 755 script logging-gcc");
    let blamed = report(
        &folder,
        "passes blame --old './logging-gcc -O3' --new './logging-gcc -O3 -fno-tree-vectorize' app",
    );
    assert_eq!([&blamed["flags"][0], &blamed["pass"]], ["-fno-tree-vectorize", "vect"]);
    assert_eq!(blamed["sources"], serde_json::json!([folder.path("app/sum.c")]));
    assert_eq!(folder.read("log").matches("main.c").count(), 2, "once for each side");
}

#[test]
fn a_pass_of_rustc_is_found_in_a_dependency_with_and_without_link_time_optimization() {
    if !have(&["cargo"]) {
        return;
    }
    let folder = super::cargo::workspace();
    for flags in ["-O", "-O -Clto"] {
        let sides = format!("--old 'rustc {flags}' --new 'rustc {flags} -Cno-vectorize-loops'");
        let blamed = report(
            &folder,
            &format!("passes blame {sides} app --cpu skylake --program my-tool --function sums::*"),
        );
        assert_eq!(
            [&blamed["pass"], &blamed["culprit"]["finding"]],
            ["loop-vectorize", "missing"],
            "{flags}"
        );
    }
}

#[test]
fn the_configuration_says_how_to_build() {
    if have(&["gcc"]) {
        let folder = project(&[]);
        folder.write(
            "cyclediff.toml",
            "build = 'cc *.c -o one && cc *.c -o two'\nprogram = 'two'\ncpu = 'skylake'\n",
        );
        assert!(report(&folder, &format!("{BENCH} {SIDES} app"))["over_layouts"].is_object());
        assert_eq!(report(&folder, "passes blame --old gcc --new gcc app")["cpu"], "skylake");
    }
}

#[test]
fn ablate_takes_a_unit_with_its_flags() {
    if !have(&["make", "clang-19", "opt-19"]) {
        return;
    }
    let makefile = format!("CFLAGS = -Iinclude\n{MAKEFILE}");
    let folder = project(&[("Makefile", &makefile), ("include/sum.h", SUM), ("sum.c", "#include <sum.h>")]);
    let unit = "--cc clang-19 --project app --passes default<O2> app/sum.c";
    let ablated = report(&folder, &format!("passes ablate {unit} --group loop-vectorize --run"));
    assert_eq!(ablated["inputs"], serde_json::json!([folder.path("app/sum.c")]));
    assert_eq!(
        [&ablated["passes"][0]["functions"][0]["name"], &ablated["passes"][0]["functions"][0]["verdict"]],
        ["sum", "degraded"]
    );
}

#[test]
fn ablate_takes_a_crate() {
    let rustc = crate::support::tool("rustc", ["-vV"]);
    let major = rustc.split("LLVM version: ").nth(1).unwrap().split('.').next().unwrap();
    if have(&["cargo", &format!("opt-{major}")]) {
        let unit = "--cc rustc --project app --passes default<O3> sums/src/lib.rs";
        let ablated =
            report(&super::cargo::workspace(), &format!("passes ablate {unit} --group loop-vectorize"));
        assert_eq!(ablated["passes"][0]["effect"], "slower", "{ablated}");
    }
}
