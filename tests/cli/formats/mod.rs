//! Mach-O and PE/COFF, made here by Clang, LLD, MinGW and rustc.

mod macho;
mod windows;

use serde_json::Value;

use crate::binaries::{loops, place};
use crate::support::{Folder, have, project, stdout};

/// The names that the tools have for one architecture, and a CPU of it.
struct Architecture {
    triple: &'static str,
    apple: &'static str,
    dlltool: &'static str,
    cpu: &'static str,
}

const X86_64: Architecture =
    Architecture { triple: "x86_64", apple: "x86_64", dlltool: "i386:x86-64", cpu: "znver4" };
const AARCH64: Architecture =
    Architecture { triple: "aarch64", apple: "arm64", dlltool: "arm64", cpu: "neoverse-v2" };

const SYSTEM_LIBRARY: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ _puts, _abort, _memcpy, dyld_stub_binder ]
...
";

fn have_tools() -> bool {
    have(&["clang-19", "lld-link-19", "ld64.lld-19", "dsymutil-19"])
}

/// A folder with `portable.c`, in which `script` has run. `cc SYSTEM` compiles it, and `ld64` and `link` make
/// libraries.
fn built(architecture: &Architecture, script: &str) -> Folder {
    let Architecture { triple, apple, dlltool, .. } = architecture;
    let folder = Folder::new();
    folder.write("portable.c", include_str!("portable.c"));
    folder.write("portable.h", include_str!("portable.h"));
    folder.write("system.tbd", SYSTEM_LIBRARY);
    folder.write("c.def", "LIBRARY msvcrt.dll\nEXPORTS\nputs\nabort\nmemcpy\n");
    let cpu = if *triple == "x86_64" { "-march=x86-64" } else { "-mcpu=generic" };
    folder.shell(&format!(
        r#"cc() {{ system=$1; shift; clang-19 --target={triple}-$system {cpu} -O2 -g -c portable.c "$@"; }}
        ld64() {{ ld64.lld-19 -dylib -arch {apple} -platform_version macos 13 13 system.tbd "$@"; }}
        link() {{ llvm-dlltool-19 -m {dlltool} -d c.def -l c.lib; lld-link-19 /dll /noentry /opt:noref c.lib "$@"; }}
        {script}"#
    ));
    folder
}

/// What must not depend on the format: of each loop, its place if `with_places`, and its structure.
fn essence(folder: &Folder, path: &str, architecture: &Architecture, with_places: bool) -> Vec<String> {
    let describe = |found: &Value| {
        let fields = ["role", "status", "unroll", "left_out"].map(|name| found[name].to_string());
        let callees = found["inlined"].as_array().unwrap().iter().map(|call| call["callee"].to_string());
        let place = format!("{} {}", place(found), callees.collect::<String>());
        let place = if with_places { &place } else { "" };
        format!("{place} {} {}", fields.join(" "), found["traits"]["code"]["paths"])
    };
    let mut all: Vec<_> =
        loops(folder, &format!("{path} --cpu {}", architecture.cpu)).iter().map(describe).collect();
    all.sort();
    all
}

/// Each script makes `out`, which must have the loops of the ELF object, on both architectures.
fn check_like_elf(with_places: bool, scripts: &[&str]) {
    for architecture in [&X86_64, &AARCH64] {
        let elf = built(architecture, "cc linux-gnu -o out");
        let expected = essence(&elf, "out", architecture, with_places);
        assert!(expected.len() >= 6 && expected.concat().contains("a call to puts"), "{expected:?}");
        for script in scripts {
            let found = essence(&built(architecture, script), "out", architecture, with_places);
            assert_eq!(found, expected, "{}: {script}", architecture.triple);
        }
    }
}

#[test]
fn compile_lines_for_other_systems_give_the_first_comparison() {
    if have_tools() && have(&["x86_64-w64-mingw32-gcc"]) {
        let folder = Folder::new();
        let kernels = std::fs::read_to_string(project("examples/kernels.c")).unwrap();
        folder.write("kernels.c", kernels + "int main(void) {}\n");
        for (compiler, cpu) in [
            ("clang-19 --target=arm64-apple-macos13 -fuse-ld=lld -nostdlib", "neoverse-v2"),
            ("clang-19 --target=x86_64-windows-msvc", "znver4"),
            ("x86_64-w64-mingw32-gcc", "znver4"),
        ] {
            let lines = ["--old", &format!("{compiler} -O3"), "--new", &format!("{compiler} -O1")];
            let report = stdout(folder.run(&format!("kernels.c --cpu {cpu}")).args(lines));
            assert!(report.contains("kernels.c:5") && report.contains("vectorization lost"), "{report}");
        }
    }
}
