//! Refuses, before any command starts, a file to write that is an input or cannot be written.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use same_file::is_same_file;

use super::destination;
use crate::binary;
use crate::toolchain::{CompileLine, Language};

/// The arguments that name a file to write.
const OUTPUTS: [&str; 2] = ["output", "emit_ir"];

/// Files that a command can read although no argument names them.
const READ_UNNAMED: [&str; 6] =
    ["cyclediff.toml", "Cargo.toml", "CMakeLists.txt", "Makefile", "meson.build", "compile_commands.json"];
const HEADERS: [&str; 5] = ["h", "hh", "hpp", "hxx", "inc"];

pub fn check_outputs(matches: &ArgMatches) -> Result<()> {
    if let Some((_, below)) = matches.subcommand() {
        return check_outputs(below);
    }
    let inputs = inputs(matches);
    let outputs: Vec<_> = OUTPUTS.iter().flat_map(|id| values::<PathBuf>(matches, id)).collect();
    for (at, output) in outputs.iter().enumerate() {
        let check = || -> Result<()> {
            ensure!(!outputs[..at].contains(output), "it is named for two results");
            if output.is_file() {
                let is_input = inputs.iter().any(|input| is_same_file(input, output).unwrap_or(false));
                ensure!(!is_input, "it is an input of this command; name another file");
                if let Some(kind) = precious_kind(output) {
                    bail!("it is {kind}; name another file, or remove it first");
                }
            }
            Ok(destination::check(output)?)
        };
        check().with_context(|| format!("cannot write {}", output.display()))?;
    }
    Ok(())
}

fn values<'a, T: Clone + Send + Sync + 'static>(matches: &'a ArgMatches, id: &str) -> Vec<&'a T> {
    matches.try_get_many::<T>(id).ok().flatten().into_iter().flatten().collect()
}

/// The regular files that the other arguments name, even inside a word such as `--input=FILE`.
fn inputs(matches: &ArgMatches) -> Vec<PathBuf> {
    let mut words: Vec<OsString> = vec!["/dev/stdin".into()];
    words.extend(values::<String>(matches, "cpu").into_iter().map(Into::into));
    for id in matches.ids().map(|id| id.as_str()).filter(|id| !OUTPUTS.contains(id)) {
        words.extend(values::<PathBuf>(matches, id).into_iter().map(Into::into));
        words.extend(values::<OsString>(matches, id).into_iter().cloned());
        // As typed, since response files are inputs too.
        if !values::<CompileLine>(matches, id).is_empty() {
            let lines = matches.get_raw(id).into_iter().flatten().filter_map(|line| line.to_str());
            words.extend(lines.flat_map(CompileLine::split).flatten().map(Into::into));
        }
    }
    let parts = words.iter().filter_map(|word| word.to_str()).flat_map(|word| word.split(['=', ',', '@']));
    parts.map(PathBuf::from).chain(words.iter().map(PathBuf::from)).filter(|path| path.is_file()).collect()
}

/// Such a file may be read by way of a folder, the `PATH` or an `#include`, and no report is one.
fn precious_kind(path: &Path) -> Option<&'static str> {
    let language = Language::of(path);
    if language == Some(Language::Ir) {
        return None;
    }
    let mut head = Vec::new();
    std::fs::File::open(path).ok()?.take(64).read_to_end(&mut head).ok()?;
    if binary::is_binary(&head) || head.starts_with(b"#!") {
        Some("a program or compiled code")
    } else if language.is_some() || HEADERS.iter().any(|header| path.extension() == Some(header.as_ref())) {
        Some("source code")
    } else {
        READ_UNNAMED.iter().any(|name| path.ends_with(name)).then_some("a project's own file")
    }
}
