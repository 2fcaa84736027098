//! The manual's recipes, run as they are written.

use std::path::Path;

use crate::support::{Folder, have, project, stdout};

/// A shell in `folder` that finds the program under test.
pub fn shell(folder: &Path, script: &str) -> assert_cmd::Command {
    let program = Path::new(env!("CARGO_BIN_EXE_cyclediff"));
    let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env("PATH", path).env_remove("CARGO_TARGET_DIR");
    shell.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    shell
}

/// Follows the recipe under a heading of the manual, in a project of these files, and gives the
/// functions of the loops that were paired.
fn follow(heading: &str, files: &[(&str, &str)]) -> Vec<String> {
    let manual = std::fs::read_to_string(project("docs/ci.md")).unwrap();
    let (_, section) = manual.split_once(&format!("### {heading}\n")).unwrap();
    let script = section.split("```").nth(1).unwrap().trim_start_matches("sh").trim_end();
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| folder.write(&format!("app/{name}"), text));
    stdout(&mut shell(&folder.path("app"), &format!("{script} --cpu znver4 --format csv -o ../loops.csv")));
    let csv = std::fs::read_to_string(folder.path("loops.csv")).unwrap();
    let main_rows = csv.lines().filter(|row| row.contains(",main,"));
    let mut functions: Vec<_> = main_rows.map(|row| row.split(',').nth(2).unwrap().to_string()).collect();
    functions.sort();
    functions
}

const KERNELS: (&str, &str) = ("kernels.c", include_str!("../../../examples/kernels.c"));
const MAIN: (&str, &str) = ("main.c", "int main(void) { return 0; }\n");

#[test]
fn the_recipe_for_make_compares_each_loop_once() {
    if have(&["make", "gcc-12", "clang-19"]) {
        let makefile = "app: kernels.o main.o\n\t$(CC) $^ -o $@\nclean:\n\trm -f app *.o\n";
        assert_eq!(
            follow("Make, CMake or Meson", &[KERNELS, MAIN, ("Makefile", makefile)]),
            ["hash", "scale", "sum"]
        );
    }
}

#[test]
fn the_recipe_for_cmake_compares_each_loop_once() {
    if have(&["cmake", "make", "gcc-12", "clang-19"]) {
        let lists =
            "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app kernels.c main.c)\n";
        assert_eq!(
            follow("Make, CMake or Meson", &[KERNELS, MAIN, ("CMakeLists.txt", lists)]),
            ["hash", "scale", "sum"]
        );
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_recipe_for_cargo_finds_the_crates_loops() {
    let manifest = "[package]\nname = \"app\"\nedition = \"2021\"\n";
    let main = "#[inline(never)]\nfn triple(values: &mut [u32]) {\n    for value in values {\n        *value *= 3;\n    }\n}\n\
                fn main() {\n    triple(std::hint::black_box(&mut [1; 99][..]));\n}\n";
    assert!(
        follow("Cargo", &[("Cargo.toml", manifest), ("src/main.rs", main)]).contains(&"app::triple".into())
    );
}
