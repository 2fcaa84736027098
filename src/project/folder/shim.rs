//! Stands in for the compilers during a build.
//!
//! A folder at the start of `PATH` has a script under each compiler's name, which runs `cyclediff --shim`. That
//! reaches a makefile with `CC = gcc -std=c99` too, whose flags `make CC=…` would lose. The shim runs the side's
//! compiler with the side's flags added, and appends what it did to a log.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::keep::Keeper;
use super::log::{BuildEvent, LIBRARIES, LOG, SHIMS};
use super::stand_in::StandIn;
use crate::project::toolset::{Invocation, Toolset, is_compiler_name};
use crate::toolchain::{process, search_path};

/// As the first argument, it makes cyclediff a shim.
pub const FLAG: &str = "--shim";
/// A file of the home folder.
const PLAN: &str = "plan.json";

const ALWAYS: [&str; 9] = ["cc", "gcc", "clang", "c++", "g++", "clang++", "gfortran", "f77", "f95"];
const RUSTC_WRAPPER: &str = "rustc-wrapper";
/// A cache would answer for the shim, whichever side it stands for.
const LAUNCHER: &str = "exec \"$@\"";
/// Symbols are needed, and change no code.
const STRIP: &str = "case \" $* \" in *' -o'*) PATH=${PATH#*:} exec strip \"$@\"; esac";

#[derive(Serialize, Deserialize)]
struct ShimSettings {
    toolset: Toolset,
    /// Hashes of the variables that the build started with, whose values may be secret.
    inherited: BTreeSet<u64>,
}

#[derive(Clone)]
pub(super) struct Shims(PathBuf);

pub(super) fn install(home: &Path, toolset: &Toolset) -> Result<Shims> {
    ensure!(cfg!(unix), "projects are built only on Unix; build each side, and name the two results");
    for folder in [SHIMS, LIBRARIES, "tmp"] {
        std::fs::create_dir_all(home.join(folder))?;
    }
    let plan = ShimSettings { toolset: toolset.clone(), inherited: std::env::vars_os().map(hash).collect() };
    std::fs::write(home.join(PLAN), serde_json::to_vec(&plan)?)?;
    let files = search_path().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let mut names: BTreeSet<_> = files
        .filter_map(|file| file.file_name().into_string().ok())
        .filter(|name| is_compiler_name(name))
        .collect();
    // With rustc, a shim runs the C compiler of its own name, so it must not make one seem installed.
    names.extend(
        ALWAYS
            .iter()
            .filter(|_| !plan.toolset.is_rust())
            .chain([&RUSTC_WRAPPER])
            .map(|name| name.to_string()),
    );
    let own =
        shell_words::join([&*std::env::current_exe()?.to_string_lossy(), FLAG, &home.to_string_lossy()]);
    let scripts = names.iter().map(|name| (name.as_str(), format!("exec {own} {name} \"$@\"")));
    for (name, script) in scripts.chain([("sccache", LAUNCHER.into()), ("strip", STRIP.into())]) {
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
        writeln!(
            options.write(true).create_new(true).open(home.join(SHIMS).join(name))?,
            "#!/bin/sh\n{script}"
        )?;
    }
    Ok(Shims(home.into()))
}

fn hash(variable: (OsString, OsString)) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(variable)
}

impl Shims {
    pub fn home(&self) -> &Path {
        &self.0
    }

    pub fn rustc_wrapper(&self) -> PathBuf {
        self.0.join(SHIMS).join(RUSTC_WRAPPER)
    }

    /// A command in whose descendants the shims stand in.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let path = std::env::join_paths([self.0.join(SHIMS)].into_iter().chain(search_path()));
        let mut command = process::command(program);
        command.current_dir(folder).env("PWD", folder).env("PATH", path.unwrap_or_default());
        command.envs([("CC", "cc"), ("CXX", "c++"), ("FC", "gfortran"), ("CCACHE_DISABLE", "1")]);
        // The copy is no repository, and must not pass for a part of one that holds the cache.
        command.env("TMPDIR", self.0.join("tmp")).env("GIT_CEILING_DIRECTORIES", &self.0);
        for name in ["MAKEFLAGS", "MAKELEVEL", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
    }

    /// How many events there have been.
    pub fn count(&self) -> usize {
        std::fs::read(self.0.join(LOG)).map_or(0, |log| memchr::memchr_iter(b'\n', &log).count())
    }

    pub fn log(&self) -> Result<Vec<BuildEvent>> {
        let log = crate::text::read(&self.0.join(LOG)).unwrap_or_default();
        log.lines()
            .map(|line| serde_json::from_str(line).context("the log of the build is damaged"))
            .collect()
    }

    pub fn last_failure(&self, since: usize) -> Option<String> {
        self.log().ok()?.into_iter().skip(since).rev().find_map(|event| match event {
            // A build system expects some of its own trials to fail.
            BuildEvent::Failed(command)
                if !["cmTC_", "meson-private", "conftest"].iter().any(|mark| command.contains(mark)) =>
            {
                Some(command)
            }
            _ => None,
        })
    }
}

/// `arguments` are the home folder, the name that was called, and what it was given.
pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let words: Result<Vec<_>, _> = arguments.into_iter().map(OsString::into_string).collect();
    let words = words.map_err(|word| anyhow!("the argument {word:?} is not UTF-8"))?;
    let [home, name, words @ ..] = &words[..] else { anyhow::bail!("{FLAG} is for cyclediff's own use") };
    let plan: ShimSettings = serde_json::from_str(&crate::text::read(&Path::new(home).join(PLAN))?)?;
    let is_set = |variable: &(OsString, OsString)| !plan.inherited.contains(&hash(variable.clone()));
    let variables = std::env::vars_os().filter(is_set);
    let variables =
        variables.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let environment = variables.filter(|(name, _)| name != "PATH" && !name.ends_with("FLAGS")).collect();
    let driver = if name == RUSTC_WRAPPER { "rustc" } else { name };
    let call =
        Invocation { driver: Some(driver.into()), folder: Some(std::env::current_dir()?), environment };
    let shim = StandIn { toolset: plan.toolset, call, keeper: Keeper::new(home.as_ref()), home: home.into() };
    let succeeded = if name == RUSTC_WRAPPER { shim.rustc(words) } else { shim.driver(words) }?;
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
