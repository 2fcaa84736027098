//! `cyclediff stats`, and comparisons that are weighed by a run.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod formats;
mod simulation;
mod statistics;
mod weighing;

use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{cyclediff, json, project, tool};

/// No test depends on the host's model.
const CPU: [&str; 2] = ["--cpu", "skylake"];

fn source(name: &str) -> PathBuf {
    project("tests/cli/stats/programs").join(name)
}

/// The line of `kernels.c` that has this comment.
fn line_of(kernel: &str) -> usize {
    let text = std::fs::read_to_string(source("kernels.c")).unwrap();
    text.lines().position(|line| line.contains(&format!("/* {kernel} */"))).unwrap() + 1
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::Builder::new().prefix("with blank").tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn build(&self, name: &str, line: &str, source: &Path) -> PathBuf {
        tool(line, [source, "-g".as_ref(), "-o".as_ref(), &self.path(name)]);
        self.path(name)
    }

    fn known(&self) -> PathBuf {
        count(&self.build("known", "cc -nostdlib -static", &source("known.s")), &[])
    }
}

/// Counts a run, and gives the counts file.
fn count(program: &Path, arguments: &[&str]) -> PathBuf {
    let counts = program.with_extension("counts");
    cyclediff().args(["count", "-o"]).arg(&counts).arg("--").arg(program).args(arguments).assert().success();
    counts
}

fn stats(counts: &Path) -> assert_cmd::Command {
    let mut command = cyclediff();
    command.arg("stats").arg(counts).args(CPU);
    command
}

fn stats_json(counts: &Path) -> Value {
    json(stats(counts).args(["--format", "json"]))
}

fn rows<'a>(list: &'a Value, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
    list.as_array().unwrap().iter().filter(move |row| row[key] == value)
}

fn function<'a>(report: &'a Value, name: &'a str) -> &'a Value {
    rows(&report["functions"], "name", name).next().unwrap_or_else(|| panic!("{name} is not in the report"))
}

fn sum(list: &Value, pointer: &str) -> f64 {
    list.as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().as_f64().unwrap()).sum()
}
