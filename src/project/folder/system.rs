//! Build systems: how to recognise each, and the commands that build with it.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail, ensure};
use regex::Regex;
use serde::Serialize;

use super::marks::{DATABASES, MAKEFILES};
use super::shim::Shims;
use super::step::{BUILD_FOLDER, step};
use super::tree::Tree;
use super::{Folder, cargo, database};
use crate::project::Need;
use crate::project::toolset::is_compiler_name;
use crate::toolchain::{CompileLine, Family, find_on_path, progress};

/// Most hold the one target to build, if not the default ones.
#[derive(Serialize)]
pub enum System {
    Cargo(cargo::CargoGoal),
    CMake(Option<String>),
    Meson(Option<String>),
    /// With its arguments.
    Make(Vec<String>),
    /// With the text of `compile_commands.json`.
    Database(String),
    Command(String),
}

impl System {
    pub fn of(folder: &Folder, tree: &Tree, need: Need, target: Option<&str>) -> Result<System> {
        if let Some(command) = &folder.command {
            return Ok(System::Command(command.clone()));
        }
        let (shown, target) = (folder.path.display(), target.map(String::from));
        let is_rust =
            folder.line.as_ref().map(CompileLine::family).transpose()?.map(|family| family == Family::Rustc);
        let has_cargo = tree.read("Cargo.toml").is_some();
        if has_cargo && is_rust != Some(false) {
            return Ok(System::Cargo(cargo::CargoGoal::new(folder.program.clone(), need)));
        }
        ensure!(is_rust != Some(true), "{shown} has no Cargo.toml; name the package's folder, or a .rs file");
        let makefile = MAKEFILES
            .iter()
            .find_map(|name| tree.read(name))
            .filter(|_| tree.read("CMakeCache.txt").is_none());
        let found = [
            tree.read("CMakeLists.txt").map(|_| System::CMake(target.clone())),
            tree.read("meson.build").map(|_| System::Meson(target.clone())),
            makefile.map(|text| System::Make(compiler_settings(&text).chain(target.clone()).collect())),
            DATABASES.iter().find_map(|name| tree.read(name)).map(System::Database),
        ];
        let mut found: Vec<_> = found.into_iter().flatten().collect();
        found.sort_by_key(|system| system.tool().is_some_and(|tool| find_on_path(tool.as_ref()).is_none()));
        match found.into_iter().next() {
            Some(system) => Ok(system),
            None if has_cargo => {
                bail!("{shown} is a Cargo project; its lines are 'rustc FLAGS' or 'rustc +TOOLCHAIN FLAGS'")
            }
            None if tree.read("configure").is_some() => {
                bail!("{shown} must be configured; add --build './configure && make'")
            }
            None => bail!(
                "{shown} is a folder with no Cargo.toml, CMakeLists.txt, meson.build, Makefile or compile_commands.json; \
                 name its source files, or say how to build it with --build"
            ),
        }
    }

    fn tool(&self) -> Option<&str> {
        match self {
            System::Cargo(_) => Some("cargo"),
            System::CMake(_) => Some("cmake"),
            System::Meson(_) => Some("meson"),
            System::Make(_) => Some("make"),
            System::Database(_) | System::Command(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            System::Command(command) => command,
            _ => self.tool().unwrap_or(DATABASES[0]),
        }
    }

    /// The side's line, fit to be run from any folder.
    pub fn line(&self, given: Option<&CompileLine>, folder: &Path) -> Result<CompileLine> {
        let line = match (given, self) {
            (Some(line), _) => line.anchored()?,
            (None, System::Cargo(_)) => "rustc".parse()?,
            (None, System::Command(command)) if command.contains("cargo ") => "rustc".parse()?,
            (None, _) => std::env::var("CC").as_deref().unwrap_or("cc").parse::<CompileLine>()?.anchored()?,
        };
        match line.family()? {
            Family::Rustc => cargo::without_rustup(&line, folder),
            Family::Llc => bail!("`{line}` compiles only IR, and cannot build a project"),
            _ => Ok(line),
        }
    }

    /// Builds the project in `folder`, and gives what the build said.
    pub fn run(&self, folder: &Path, shims: &Shims, line: &CompileLine) -> Result<String> {
        let message = format!("building with `{line}`");
        let counted = shims.clone();
        let _shown = progress::watching(move || format!("{message}, {} commands done", counted.count()));
        let jobs = std::thread::available_parallelism().map_or(1, usize::from).to_string();
        let command = |words: &[&str]| {
            let mut command = shims.command(words[0], folder);
            command.args(&words[1..]);
            command
        };
        let step = |command: &mut Command| step(command, shims);
        let configure = |words: &[&str], by_hand: &str| {
            step(&mut command(words))
                .map_err(|error| anyhow!("{error:#}\nIf it needs options, add --build '{by_hand}'."))
        };
        Ok(match self {
            System::Cargo(wanted) => step(&mut cargo::command(wanted, folder, shims, line)?)?,
            System::CMake(target) => {
                let mut build = command(&["cmake", "--build", BUILD_FOLDER, "--parallel", &jobs]);
                build.args(target.iter().flat_map(|target| ["--target", target]));
                let release = ["cmake", "-S", ".", "-B", BUILD_FOLDER, "-DCMAKE_BUILD_TYPE=Release"];
                configure(
                    &release,
                    "cmake -B out -DCMAKE_BUILD_TYPE=Release -DNAME=VALUE && cmake --build out",
                )?;
                step(&mut build)?
            }
            System::Meson(target) => {
                let release = ["meson", "setup", "--buildtype=release", BUILD_FOLDER];
                configure(
                    &release,
                    "meson setup --buildtype=release -DNAME=VALUE out && meson compile -C out",
                )?;
                step(command(&["meson", "compile", "-C", BUILD_FOLDER]).args(target))?
            }
            // Many makefiles leave out dependencies, and work only in order.
            System::Make(arguments) => step(command(&["make", "-j", &jobs]).args(arguments))
                .or_else(|_| step(command(&["make"]).args(arguments)))?,
            System::Database(text) => database::build(text, folder, shims)?,
            System::Command(script) => {
                let mut shell = command(&["sh", "-c", script]);
                if line.family()? == Family::Rustc {
                    cargo::configure(&mut shell, shims, line);
                }
                step(&mut shell)?
            }
        })
    }
}

/// Arguments for `make` that replace compilers for which no shim stands in, such as one named by its path.
fn compiler_settings(makefile: &str) -> impl Iterator<Item = String> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(CC|CXX|FC|F77|F90)[ \t]*:?=[ \t]*(/\S+)([^#\r\n]*)").expect("a valid pattern")
    });
    SETTING.captures_iter(makefile).filter_map(|found| {
        let name = found[2].rsplit('/').next().filter(|name| is_compiler_name(name))?;
        Some(format!("{}={name}{}", &found[1], found[3].trim_end()))
    })
}
