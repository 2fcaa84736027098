//! Each build system, and what builds do.

use super::*;
use crate::support::{both, have, refusal};

fn assert_compared_and_timed(folder: &Folder, sides: &str) {
    let compared = report(folder, &format!("{sides} app"));
    let row = row(&compared, "sum");
    assert_eq!(row["verdict"], "degraded", "{row}");
    assert!(!row.to_string().contains("/cache/"), "a report names the user's own files: {row}");
    assert!(report(folder, &format!("{BENCH} {sides} app"))["over_layouts"].is_object());
}

#[test]
fn make_with_stale_objects_an_archive_and_a_generated_source() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let makefile = "CC = gcc -DNEEDED\nCFLAGS = -O3\napp: main.o libsum.a\n\t$(CC) -s main.o -L. -lsum -o $@\n\tstrip $@\n\
        libsum.a: made.o\n\tar rc $@ $^\nmade.c: maker\n\t./maker > $@\nmaker: maker.c\n\t$(CC) $< -o $@\n";
    let maker =
        "#include <stdio.h>\n#ifdef NEEDED\nint main(void) { puts(\"#include \\\"sum.c\\\"\"); }\n#endif\n";
    let folder = project(&[("Makefile", makefile), ("maker.c", maker)]);
    folder.shell("make -C app");
    assert!(refusal(&mut run(&folder, &format!("bench {SIDES} app"))).contains("--program: app, maker"));
    assert_compared_and_timed(&folder, &format!("{SIDES} --program app"));
    let notes = report(&folder, &format!("{SIDES} app"))["notes"].to_string();
    assert!(notes.contains("`make` compiled 3 of 3 units with `gcc -O1`"), "{notes}");
}

#[test]
fn cmake_with_cpp_a_launcher_and_a_write_into_its_sources() {
    if !have(&["cmake", "make", "gcc-12", "g++-12", "ccache"]) {
        return;
    }
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(app C CXX)\nset(CMAKE_CXX_COMPILER_LAUNCHER ccache)\n\
        file(WRITE ${CMAKE_SOURCE_DIR}/made.h \"\")\nadd_library(sum STATIC sum.cc)\nadd_executable(app main.c)\n\
        target_link_libraries(app sum)\nadd_executable(extra EXCLUDE_FROM_ALL main.c sum.c)\n";
    let cpp = format!("#include <string>\nstd::string text(99, 'x');\nextern \"C\" {SUM}");
    let folder = project(&[("CMakeLists.txt", lists), ("sum.cc", &cpp)]);
    let sides = "--old gcc-12 --new 'gcc-12 -fno-tree-vectorize'";
    assert_compared_and_timed(&folder, sides);
    assert_eq!(row(&report(&folder, &format!("{sides} app --program extra")), "sum")["line"], 3);
}

#[test]
fn meson_with_its_thin_archives() {
    if have(&["meson", "ninja", "gcc"]) {
        let build =
            "project('app', 'c')\nexecutable('app', 'main.c', link_with: static_library('sum', 'sum.c'))\n";
        assert_compared_and_timed(&project(&[("meson.build", build)]), SIDES);
    }
}

#[test]
fn fortran_gets_the_compiler_that_matches() {
    if !have(&["make", "gcc-12", "gfortran-12"]) {
        return;
    }
    let module = "module m\ncontains\ninteger function sums(a, n)\ninteger a(n)\nsums = 0\ndo i = 1, n\n\
        sums = sums + a(i)\nend do\nend function\nend module\n";
    let main = "use m\ninteger :: a(999) = 1\nprint *, sums(a, 999)\nend\n";
    let makefile = "app:\n\t$(FC) m.f90 main.f90 -o $@\n";
    let folder = project(&[("Makefile", makefile), ("m.f90", module), ("main.f90", main)]);
    assert_compared_and_timed(&folder, "--old 'gcc-12 -O3' --new 'gcc-12 -O1'");
}

#[test]
fn a_compilation_database_is_enough() {
    if !have(&["gcc"]) {
        return;
    }
    let folder = project(&[("flags", "-MD -MF sum.d")]);
    let directory = folder.path("app");
    let rows = serde_json::json!([
        {"directory": directory, "file": "sum.c", "command": "ccache /old/cc @flags -c sum.c -o sum.o"},
        {"directory": directory, "file": "main.c", "arguments": ["cc", "-Wp,-MD,main.d", "-c", "main.c"]},
    ]);
    folder.write("app/compile_commands.json", rows.to_string());
    assert_compared_and_timed(&folder, SIDES);
}

#[test]
fn any_command_builds_with_response_files_and_link_time_optimization() {
    if have(&["gcc"]) {
        let noinline = format!("__attribute__((noipa)) {SUM}");
        let folder = project(&[("sum.c", &noinline), ("list", "main.o sum.o -flto")]);
        assert_compared_and_timed(
            &folder,
            &format!("{SIDES} --build '$CC -flto -c *.c && cc @list -o app && rm *.o'"),
        );
    }
}

#[test]
fn a_failure_shows_the_side_the_command_and_the_compilers_message() {
    if !have(&["make", "gcc"]) {
        return;
    }
    let folder =
        project(&[("Makefile", MAKEFILE), ("sum.c", &format!("#ifdef BAD\n#error sorry\n#endif\n{SUM}"))]);
    let said = refusal(&mut run(&folder, "--old gcc --new 'gcc -DBAD' app"));
    assert!(
        ["the new side", "sum.c:2", "#error sorry", "gcc -c -MD"].iter().all(|part| said.contains(part)),
        "{said}"
    );
    for (arguments, cause) in [
        ("--old gcc --new gcc app --program absent", "no program `absent`; it has app"),
        ("--old gcc --new gcc app --build true", "compiled nothing"),
        ("--old rustc --new rustc app", "no Cargo.toml"),
        ("--old gcc --new gcc cache", "--build"),
        ("--old gcc --new gcc app/sum.c --program app", "for a project"),
    ] {
        let said = refusal(&mut run(&folder, arguments));
        assert!(said.contains(cause), "{arguments}: {said}");
    }
}

#[test]
fn a_failed_configuration_names_absent_submodules_and_the_way_to_give_options() {
    if have(&["cmake", "make", "git"]) {
        let lists = "cmake_minimum_required(VERSION 3.16)\nproject(app NONE)\nadd_subdirectory(extra)\n";
        let modules = "[submodule \"extra\"]\npath = extra\nurl = ../extra\n";
        let folder = project(&[("CMakeLists.txt", lists), (".gitmodules", modules)]);
        let commit = "1".repeat(40);
        folder
            .shell(&format!("cd app; git init -q; git update-index --add --cacheinfo 160000,{commit},extra"));
        let said = refusal(&mut run(&folder, &format!("{SIDES} app")));
        assert!(said.contains("update --init`: extra.") && said.contains("--build 'cmake"), "{said}");
    }
}

#[test]
fn a_compiler_named_by_its_path_is_replaced_or_reported() {
    if !have(&["make", "/usr/bin/gcc"]) {
        return;
    }
    let folder = project(&[("Makefile", &format!("CC = /usr/bin/gcc\n{MAKEFILE}"))]);
    assert_eq!(row(&report(&folder, &format!("{SIDES} app")), "sum")["verdict"], "degraded");
    folder.write("app/Makefile", format!("{MAKEFILE}sum.o:\n\t/usr/bin/gcc -c sum.c\n"));
    assert!(both(&mut run(&folder, &format!("{SIDES} app")), 0)[1].contains("such as sum.o"));
}

#[test]
fn a_profile_is_used_or_its_lack_reported() {
    if !have(&["make", "gcc"]) {
        return;
    }
    // The loop never runs in training, so it is compiled for size.
    let main = MAIN.replace("main(void) { return", "main(int c, char **v) { return c < 5 ? 0 :");
    for (training, using) in
        [("-fprofile-generate", "-fprofile-use"), ("-fprofile-generate=../data", "-fprofile-use=data")]
    {
        let folder = project(&[("Makefile", MAKEFILE), ("main.c", &main)]);
        let sides = format!("--old 'gcc -O3' --new 'gcc -O3 {using}'");
        assert!(both(&mut run(&folder, &format!("{sides} app")), 0)[1].contains("no fitting profile"));
        folder.shell(&format!("cd app; make CC='gcc -O3 {training}'; ./app"));
        let inside = format!("{} sum.c main.c", sides.replace("=data", "=../data"));
        for (arguments, place) in [(format!("{sides} app"), ""), (inside, "app")] {
            let [out, err] = both(run(&folder, &arguments).current_dir(folder.path(place)), 0);
            assert!(
                out.contains("vectorization lost") && !err.contains("profile"),
                "{arguments}: {out}{err}"
            );
        }
    }
}
