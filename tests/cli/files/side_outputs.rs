//! A line from a build log writes nothing into the user's folders.

use super::built;
use crate::support::{Folder, have, stdout};

fn assert_writes_nothing(folder: &Folder, line: &str, sources: &str) {
    let before = folder.files();
    let sides = if line.starts_with("rustc") {
        ["-O", "-O -Cno-vectorize-loops"]
    } else {
        ["-O3", "-O3 -fno-tree-vectorize"]
    };
    let [old, new] = sides.map(|flags| format!("{line} {flags}"));
    for command in ["", "passes blame"] {
        let mut run = folder.run(&format!("{command} {sources}"));
        stdout(run.args(["--old", &old, "--new", &new]).env("DEPENDENCIES_OUTPUT", "from-variable.d"));
        assert!(folder.files() == before, "{command} {line}: {:?}", folder.files().keys());
    }
}

#[test]
fn of_c() {
    if !have(&["gcc", "clang-19"]) {
        return;
    }
    let folder = built();
    folder.write("sum.c", super::SUM.replace(" * s + 1", ""));
    folder.write("flags", "-MD -MF inner.d -Wl,@linker");
    folder.write("linker", "-Map inner.map");
    for line in [
        "gcc -Wp,-MD,k.d -Wl,-Map=k.map -Wa,-adhln=k.lst -fstack-usage -fopt-info-all=k.txt -aux-info k.aux",
        "gcc -MMD -MFk.d -save-temps=cwd -fdump-tree-optimized=k.dump -Xlinker -Map -Xlinker k.map",
        "gcc @flags -Wl,--dependency-file=link.d -dumpdir here- -fcallgraph-info -gsplit-dwarf",
        "clang-19 -MJ k.json -save-temps -ftime-trace=. -save-stats --serialize-diagnostics k.dia",
    ] {
        assert_writes_nothing(&folder, line, "sum.c main.c");
    }
}

#[test]
fn of_fortran_whose_sources_share_modules() {
    if !have(&["gfortran"]) {
        return;
    }
    let folder = Folder::new();
    let sum = "integer function total(a)\ninteger a(:)\ntotal = 0\ndo i = 1, size(a)\ntotal = total + a(i)\nend do\nend";
    folder.write("sums.f90", format!("module sums\ncontains\n{sum} function\nend module\n"));
    folder.write("main.f90", "use sums\nprint *, total([1])\nend\n");
    folder.write("modules/sums.txt", "");
    for line in ["gfortran", "gfortran -J modules"] {
        assert_writes_nothing(&folder, line, "sums.f90 main.f90");
    }
}

#[test]
fn of_rust() {
    let folder = Folder::new();
    folder.write("sum.rs", "pub fn sum(a: &[u32]) -> u32 { let mut s = 0; for x in a { s ^= x } s }");
    assert_writes_nothing(
        &folder,
        "rustc --emit=dep-info=k.d,asm=k.s --out-dir . -C incremental=cache",
        "sum.rs",
    );
}
