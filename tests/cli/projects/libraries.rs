//! Shared libraries, and what layouts do to a project. The programs themselves say where their code was.

use std::collections::BTreeSet;

use super::*;
use crate::support::have;

const LOGGER: &str = r#"#include <stdio.h>
    int side(void), first(void), second(void);
    int main(void) {
        fprintf(fopen("log", "a"), "%d %d %d\n", side(), (int)((long)side % 64 / 16), (long)first < (long)second);
    }"#;

fn logging(makefile: &str) -> Folder {
    let folder = project(&[
        ("Makefile", makefile),
        ("side.c", "int side(void) { return SIDE; }"),
        ("first.c", "int first(void) { return 1; }"),
        ("second.c", "int second(void) { return 2; }"),
        ("main.c", LOGGER),
    ]);
    folder.shell("mkdir installed; gcc -shared -fPIC -DSIDE=9 app/side.c -o installed/libside.so.1");
    folder
}

fn column(folder: &Folder, at: usize) -> Vec<String> {
    let values = folder
        .read("log")
        .lines()
        .map(|line| line.split(' ').nth(at).unwrap().into())
        .collect::<BTreeSet<_>>();
    values.into_iter().collect()
}

#[test]
fn each_side_loads_its_own_library_and_layouts_move_it_and_reorder_an_archive() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let folder = logging(
        "app: main.o first.o second.o\n\t$(CC) -shared -fPIC side.c -Wl,-soname,libside.so.1 -o libside.so\n\
         \tar rc both.a first.o second.o\n\t$(CC) main.o both.a -L. -lside -o $@\n",
    );
    let mut bench = run(&folder, &format!("{BENCH} --seed 1 --old 'gcc -DSIDE=1' --new 'gcc -DSIDE=2' app"));
    bench.env("LD_LIBRARY_PATH", folder.path("installed")).assert().success();
    assert_eq!(column(&folder, 0), ["1", "2"]);
    assert_eq!(column(&folder, 1), ["0", "1", "2", "3"]);
    assert_eq!(column(&folder, 2), ["0", "1"]);
}

#[test]
fn a_build_in_place_finds_its_library_by_its_origin() {
    if !have(&["gcc"]) {
        return;
    }
    let folder = logging("");
    let build = |side: u32| {
        format!(
            "mkdir -p {side}/bin {side}/lib; gcc -shared -fPIC -DSIDE={side} app/side.c -Wl,-soname,libside.so.1 -o {side}/lib/libside.so.1
             gcc app/main.c app/first.c app/second.c {side}/lib/libside.so.1 -Wl,-rpath,'$ORIGIN/../lib':$PWD/installed -o {side}/bin/app"
        )
    };
    let mut bench = run(&folder, "bench 1/bin/app 2/bin/app --no-layouts --budget 0.01");
    bench.args(["--old-build", &build(1), "--new-build", &build(2)]).assert().success();
    assert_eq!(column(&folder, 0), ["1", "2"]);
}

#[test]
fn constructors_keep_their_order_in_every_layout() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let step = |number| {
        format!(
            "extern int n; __attribute__((constructor)) static void step(void) {{ n = n * 10 + {number}; }}"
        )
    };
    let folder = project(&[
        ("Makefile", "app: main.o one.o two.o sum.o\n\t$(CC) $^ -o $@\n"),
        ("main.c", "int n; int main(void) { return n != 12; }"),
        ("one.c", &step(1)),
        ("two.c", &step(2)),
    ]);
    assert!(report(&folder, &format!("{BENCH} {SIDES} app"))["over_layouts"]["layouts"].as_u64() >= Some(8));
}
