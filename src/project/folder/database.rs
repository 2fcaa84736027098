//! A project of which only `compile_commands.json` is known. It lists no links, and its paths lead into the
//! user's tree, so each command runs there with its outputs taken out.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Deserialize;

use super::shim::Shims;
use super::step::step;
use crate::project::sources::object_paths;
use crate::toolchain::{self, Family, Language, flags, process};

#[derive(Deserialize)]
struct DatabaseCommand {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn build(text: &str, folder: &Path, shims: &Shims) -> Result<String> {
    let mut rows: Vec<DatabaseCommand> =
        serde_json::from_str(text).context("compile_commands.json is damaged; make it again")?;
    // A source may be listed for several targets.
    let mut seen = std::collections::HashSet::new();
    rows.retain(|row| seen.insert(row.directory.join(&row.file)));
    let home = shims.home().join("objects");
    std::fs::create_dir_all(&home)?;
    let sources: Vec<_> = rows.iter().map(|row| row.file.clone()).collect();
    let objects = object_paths(&sources, &home);
    let driver = |sources: &[PathBuf]| {
        let has = |language| sources.iter().any(|source| Language::of(source) == Some(language));
        [(Language::Cpp, "c++"), (Language::Fortran, "gfortran")]
            .into_iter()
            .find(|pair| has(pair.0))
            .map_or("cc", |pair| pair.1)
    };
    let compile = |(row, object): (&DatabaseCommand, &PathBuf)| {
        let words = match (&row.arguments, &row.command) {
            (Some(words), _) => words.clone(),
            (None, command) => shell_words::split(command.as_deref().unwrap_or_default())?,
        };
        let directory = folder.join(&row.directory);
        let words = flags::expand_in(&directory, &words, Family::Gcc);
        // The files are the compiler, a launcher and the source.
        let mut own = toolchain::without_outputs(flags::parse(&words, Family::Gcc), Family::Gcc);
        own.retain(|flag| flag.file().is_none() && flag.first() != "--");
        let driver = driver(std::slice::from_ref(&row.file));
        let mut command = shims.command(driver, &directory);
        command.args(flags::words(own)).args((driver == "gfortran").then(|| format!("-J{}", home.display())));
        step(command.arg("-c").arg(&row.file).arg("-o").arg(object), shims)
    };
    let said: Result<String> =
        match sources.iter().any(|source| Language::of(source) == Some(Language::Fortran)) {
            true => rows.iter().zip(&objects).map(compile).collect(),
            false => rows.par_iter().zip(&objects).map(compile).collect(),
        };
    // If all of it makes one program, that can be run.
    let program = home.join(folder.file_name().unwrap_or("program".as_ref()));
    process::run(
        shims.command(driver(&sources), &home).args(&objects).arg("-lm").arg("-o").arg(program),
        None,
    )?;
    said
}
