//! Loops in x86-64 machine code: their names, unroll factors, figures, verdicts and reasons.

mod calls;
mod cases;
mod data;
mod growth;
mod naming;
mod nests;
mod reshaped;
mod same_code;
mod structure;
mod unroll;
mod verdicts;

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Folder, cyclediff, have, json, project, skip, tool};

/// Whether these compilers are installed and build for x86-64. If not, the test is skipped.
fn can_build(compile_lines: &[&str]) -> bool {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        skip("x86-64 Linux");
        return false;
    }
    have(&Vec::from_iter(compile_lines.iter().filter_map(|line| line.split(' ').next())))
}

fn source(name: &str) -> PathBuf {
    project("tests/cli/native/sources").join(name)
}

fn list(report: &Value) -> Vec<Value> {
    report["loops"].as_array().unwrap().clone()
}

/// The loops of one source file under one compile line.
fn loops_of(compile_line: &str, source: PathBuf) -> Vec<Value> {
    let folder = TempDir::new().unwrap();
    let object = folder.path().join("code.o");
    tool(compile_line, [source.as_os_str(), "-o".as_ref(), object.as_os_str()]);
    list(&json(cyclediff().arg("loops").arg(object).args(["--cpu", "skylake", "--format", "json"])))
}

/// Writes a function `f` in assembly. Its statements are separated by semicolons.
fn assembly(folder: &TempDir, name: &str, code: &str) -> PathBuf {
    let path = folder.path().join(name);
    std::fs::write(&path, format!(".text\n.globl f\n.type f, @function\nf:\n{code}\n.size f, .-f\n"))
        .unwrap();
    path
}

/// The number of the line that holds `marker`.
fn line_with(source: &std::path::Path, marker: &str) -> u64 {
    let text = std::fs::read_to_string(source).unwrap();
    text.lines().position(|line| line.contains(marker)).expect(marker) as u64 + 1
}

/// The comparison of one file under two compile lines, or `None` if the test is skipped.
fn compared(name: &str, text: &str, [old, new]: [&str; 2]) -> Option<Value> {
    let folder = Folder::new();
    folder.write(name, text);
    let mut command = folder.run("--cpu znver4 --ignore-placement --format json");
    can_build(&[old, new]).then(|| json(command.args(["--old", old, "--new", new, name])))
}

/// A report's first row as `line verdict kind`, and the text of its first cause.
fn first_row(report: &Value) -> (String, String) {
    let row = &report["loops"][0];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    (
        format!("{} {} {}", row["line"], text(&row["verdict"]), text(&row["causes"][0]["kind"])),
        text(&row["causes"][0]["text"]),
    )
}
