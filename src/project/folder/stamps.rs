//! Tells whether anything that a build was made from has changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::toolchain::{CompileLine, Family, find_on_path, process};

/// The starts of the variables that differ between two shells or CI steps, and that no build reads.
#[rustfmt::skip]
const PASSING: [&str; 20] = [
    "_", "PWD", "OLDPWD", "SHLVL", "TMP", "TERM", "COLUMNS", "LINES", "WINDOWID", "DISPLAY", "SSH_", "XDG_", "DBUS_",
    "TMUX", "VSCODE_", "GITHUB_", "RUNNER_", "CI_", "CYCLEDIFF_", "RUST_RECURSION_COUNT",
];

/// The extensions of reports and of programs' output. A new file of these kinds is no change to a project.
const RESULTS: [&str; 8] = ["html", "md", "csv", "json", "txt", "counts", "out", "log"];

/// For each file, a text that changes whenever it is written.
#[derive(Default, Serialize, Deserialize)]
pub struct Stamps(BTreeMap<String, String>);

pub fn stamp(path: &Path) -> String {
    let Ok(found) = path.metadata() else { return String::new() };
    // Unlike the date of the content, this one cannot be set back.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (found.ino(), found.ctime(), found.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = found.modified().ok();
    format!("{} {changed:?}", found.len())
}

impl Stamps {
    pub fn of(files: impl IntoIterator<Item = PathBuf>) -> Self {
        Stamps(files.into_iter().map(|path| (path.display().to_string(), stamp(&path))).collect())
    }

    pub fn extend(&mut self, more: Stamps) {
        more.0.into_iter().for_each(|(path, stamp)| _ = self.0.entry(path).or_insert(stamp));
    }

    /// Whether each file is as it was.
    pub fn hold(&self) -> bool {
        self.0.iter().all(|(path, old)| stamp(path.as_ref()) == *old)
    }

    /// Whether these are still the stamps of a tree that has `now`.
    pub fn describe(&self, now: &Stamps) -> bool {
        let is_result = |path: &str| {
            !path.ends_with("CMakeLists.txt")
                && path.rsplit_once('.').is_some_and(|(_, end)| RESULTS.contains(&end))
        };
        self.0.iter().all(|(path, old)| now.0.get(path) == Some(old))
            && now.0.keys().all(|path| self.0.contains_key(path) || is_result(path))
    }
}

/// What decides a build besides files: the environment, and what the line means on this machine.
pub fn settings(line: &CompileLine) -> Result<String> {
    let variables = std::env::vars_os()
        .filter(|(name, _)| !PASSING.iter().any(|start| name.to_string_lossy().starts_with(start)));
    let variables: BTreeMap<_, _> = variables.collect();
    Ok(format!(
        "{variables:?} {:?} {} {}",
        find_on_path(line.program().as_ref()),
        line.version()?,
        plan(line, "c")
    ))
}

/// The commands that a driver would run, which spell out flags such as `-march=native`.
fn plan(line: &CompileLine, language: &str) -> String {
    let line = line.without_outputs();
    let asking = match line.family() {
        Ok(Family::Rustc) => line.plus(["--print=cfg"]),
        _ => line.plus(["-###", "-S", "-x", language, "-", "-o", "-"]),
    };
    let mut command = asking.command();
    let said = process::run(command.current_dir("/"), line.timeout());
    said.and_then(|said| Ok(said.stdout.text()? + &said.stderr.text()?)).unwrap_or_default()
}

/// The files of a compiler: its programs, their shared libraries, and whatever its flags name.
pub fn tool_files(line: &CompileLine) -> Vec<PathBuf> {
    let said = |words: &[&str]| {
        let finished = process::output(&mut line.with_flags(words.iter().copied()).command(), line.timeout());
        finished.and_then(|finished| finished.stdout.text()).unwrap_or_default().trim().to_string()
    };
    let mut words = line.words().to_vec();
    let mut files = Vec::new();
    if line.family().is_ok_and(|family| family == Family::Rustc) {
        let standard = WalkDir::new(said(&["--print=target-libdir"])).into_iter().flatten();
        files.extend(standard.map(|entry| entry.into_path()));
    } else {
        let tools = ["cc1", "cc1plus", "f951", "lto1", "as", "ld", "ld.lld"];
        words.extend(tools.map(|tool| said(&[&format!("-print-prog-name={tool}")])));
        words.extend(
            plan(line, "c").split([' ', '"', '\n']).filter(|word| word.starts_with('/')).map(String::from),
        );
    }
    let parts = words.iter().flat_map(|word| word.split(['=', ','])).filter(|part| !part.starts_with('-'));
    let mut named: Vec<_> = parts.filter_map(|part| find_on_path(part.as_ref())).collect();
    named.sort();
    named.dedup();
    // A compiler under development changes in its shared libraries, under one version number.
    let listed = process::run(process::command("ldd").args(&named), line.timeout())
        .and_then(|done| done.stdout.text());
    let listed = listed.unwrap_or_default();
    let libraries =
        listed.lines().filter_map(|row| Some(row.split_once(" => ")?.1.rsplit_once(" (")?.0.into()));
    files.into_iter().chain(named).chain(libraries).collect()
}
