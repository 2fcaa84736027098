//! The Windows program, under wine. `.ci/cross` builds it, and `.ci/wine` runs these tests.

use std::path::Path;

use serde_json::Value;

use crate::support::{Folder, both, json, project, refusal, stdout};

const MINGW: &str = "x86_64-w64-mingw32-gcc -g";

fn windows(folder: &Folder, arguments: &str) -> assert_cmd::Command {
    let program = std::env::var_os("CYCLEDIFF_WINDOWS_PROGRAM").expect("`.ci/wine` names the program");
    let mut command = assert_cmd::Command::new("wine");
    command.arg(program).args(arguments.split_whitespace()).current_dir(folder.path(""));
    command.timeout(std::time::Duration::from_secs(120));
    command
}

/// Wine shows the whole file system as drive Z.
fn with_drive(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

/// Of each row, what must not depend on the host.
fn rows(report: &Value) -> Vec<String> {
    let row = |row: &Value| {
        let sides =
            ["old", "new"].map(|side| ["function", "line", "unroll", "ii"].map(|key| &row[side][key]));
        format!("{} {} {} {sides:?}", row["verdict"], row["ratio"], row["causes"])
    };
    report["loops"].as_array().unwrap().iter().map(row).collect()
}

/// The example listings as TI's compiler writes them on Windows, each side built on a drive of its own.
fn listings() -> Folder {
    let folder = Folder::new();
    for (side, drive) in [("old", 'C'), ("new", 'D')] {
        let text = std::fs::read_to_string(project(&format!("examples/ti/{side}/filter.asm"))).unwrap();
        let text = text.replace("../filter.c", &format!(r"{drive}:\work\dsp\filter.c"));
        folder.write(&format!("{side}/Debug/FILTER.ASM"), text.replace('\n', "\r\n"));
    }
    folder
}

#[test]
#[ignore = "needs the Windows program"]
fn listings_with_backslashes_drives_and_crlf() {
    let folder = listings();
    let expected = rows(&json(
        folder.run("--format json").args(["old", "new"].map(|side| project("examples/ti").join(side))),
    ));
    assert!(expected.iter().any(|row| row.contains("degraded")), "{expected:?}");
    let old = with_drive(&folder.path("old"));
    assert_eq!(rows(&json(&mut windows(&folder, &format!(r"{old} .\new\Debug\ --format json")))), expected);
}

#[test]
#[ignore = "needs the Windows program"]
fn baselines_the_gate_and_reports() {
    let folder = listings();
    windows(&folder, r"loops old\Debug --format json -o saved.json").assert().success();
    windows(&folder, "saved.json old --fail-over 5% -o NUL").assert().success();
    let [report, _] = both(&mut windows(&folder, "saved.json new --fail-over 5%"), 1);
    assert!(report.contains("filter.c:"), "{report}");
    // A baseline moves between hosts.
    folder.run("saved.json new --fail-over 5%").assert().code(1);

    for (format, mark) in [("html", "</html>"), ("markdown", "|"), ("csv", "degraded"), ("sarif", "results")]
    {
        let output = with_drive(&folder.path("report"));
        windows(&folder, &format!("old new --format {format} -o {output}")).assert().success();
        assert!(folder.read("report").contains(mark), "{format}");
    }
    assert!(refusal(&mut windows(&folder, r"saved.json new -o .\saved.json")).contains("is an input"));
}

#[test]
#[ignore = "needs the Windows program"]
fn pe_pairs_compare_as_on_linux() {
    let folder = Folder::new();
    folder.write("kernels.c", std::fs::read(project("examples/kernels.c")).unwrap());
    folder.shell(&format!(
        "for level in 3 1; do
           {MINGW} -O$level -shared kernels.c -o dwarf$level.dll
           clang-19 --target=x86_64-windows-msvc -g -O$level -c kernels.c -o a.obj
           echo 'int _fltused;' | clang-19 --target=x86_64-windows-msvc -xc -c - -o b.obj
           lld-link-19 /dll /noentry /debug a.obj b.obj /out:pdb$level.dll
         done"
    ));
    for kind in ["dwarf", "pdb"] {
        let arguments = format!("{kind}3.dll {kind}1.dll --cpu znver4");
        let report = stdout(&mut windows(&folder, &arguments));
        assert!(report.contains("kernels.c:5") && report.contains("vectorization lost"), "{report}");
        let arguments = arguments + " --format json";
        assert_eq!(rows(&json(&mut windows(&folder, &arguments))), rows(&json(&mut folder.run(&arguments))));
    }
}

#[test]
#[ignore = "needs the Windows program"]
fn whole_programs_are_timed_and_the_rest_asks_for_linux() {
    let folder = Folder::new();
    folder.write("a.c", "#include <stdio.h>\nint main(void) { puts(WORD); }\n");
    folder.shell(&format!(
        r#"{MINGW} -DWORD='"a"' a.c -o a.exe; cp a.exe b.exe; {MINGW} -DWORD='"c"' a.c -o c.exe"#
    ));
    let timed = json(&mut windows(&folder, "bench a.exe b.exe --budget 3 --format json"));
    let first = &timed["samples"][0]["old"];
    assert!(first["seconds"].as_f64() > Some(0.0) && first["user_seconds"].is_null(), "{timed}");
    assert!(timed["notes"].to_string().contains("needs Linux"), "{timed}");
    assert!(refusal(&mut windows(&folder, "bench a.exe c.exe")).contains("did not do the same"));

    for (arguments, code) in [("count -o a.counts -- a.exe", 125), ("a.exe b.exe --run", 2)] {
        let [_, message] = both(&mut windows(&folder, arguments), code);
        assert!(message.contains("needs Linux"), "{arguments}: {message}");
    }
}

/// No Windows compiler is at hand. Like MinGW's, this one refuses `\\?\` paths, and adds `.exe` to a program.
/// For `-O3` it copies `-O3.o` or `-O3.exe`.
const STAND_IN: &str = r#"
#include <stdio.h>
#include <string.h>
#include <windows.h>
int main(int count, char **words) {
  const char *level = "", *output = 0, *kind = "exe";
  for (int at = 1; at < count; at++) {
    if (!strncmp(words[at], "\\\\?\\", 4)) return 1;
    if (!strncmp(words[at], "-O", 2)) level = words[at];
    if (!strcmp(words[at], "-c")) kind = "o";
    if (!strcmp(words[at - 1], "-o")) output = words[at];
  }
  if (!output) return puts("gcc (stand-in) 12") < 0;
  char from[99], to[999];
  snprintf(from, sizeof from, "%s.%s", level, kind);
  snprintf(to, sizeof to, "%s%s", output, *kind == 'e' ? ".exe" : "");
  return !CopyFileA(from, to, FALSE);
}"#;

#[test]
#[ignore = "needs the Windows program"]
fn compile_lines_keep_their_backslashes() {
    let folder = Folder::new();
    folder.write("my tools/cc.c", STAND_IN);
    let kernels = std::fs::read_to_string(project("examples/kernels.c")).unwrap();
    folder.write("kernels.c", kernels + "int main(void) {}\n");
    folder.shell(&format!(
        "{MINGW} 'my tools/cc.c' -o 'my tools/cc.exe'; mkdir bin; cp 'my tools/cc.exe' bin
         for level in -O3 -O1; do {MINGW} $level -c kernels.c -o ./$level.o; {MINGW} ./$level.o -o ./$level.exe; done"
    ));
    let lines = ["--old", r"bin\cc -O3", "--new", r#""my tools\cc.exe" -O1"#];
    let report = stdout(windows(&folder, "kernels.c --cpu znver4").args(lines));
    assert!(report.contains("kernels.c:5") && report.contains("vectorization lost"), "{report}");
    let timed = stdout(windows(&folder, "bench kernels.c --budget 3").args(lines));
    assert!(timed.contains("relinking needs Linux"), "{timed}");
}
