//! Builds with rustc, which emits only the functions that something uses, and links by itself.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::link::{Argument, Link};
use super::toolset::Invocation;
use super::{Project, SourceList, Toolset, Unit};
use crate::toolchain::process::{self, Finished};
use crate::toolchain::{CompileLine, Family, as_operand, flags};

/// rustc's code for a program without `main`.
const NO_MAIN: &str = "E0601";
/// They have rustc keep its objects, and print its link command.
pub const SHOWING_THE_LINK: [&str; 2] = ["-Csave-temps", "--print=link-args"];

/// Compiles one crate into one object: as a program if it has a `main`, and otherwise as a library.
///
/// `-C link-dead-code` is the last resort. It keeps unused functions, but also every helper from the
/// standard library that was inlined away, and it makes the inliner less bold.
pub fn object(recipe: &SourceList, source: &Path, object: &Path, folder: &Path) -> Result<()> {
    let compile = |flags: &[&str]| -> Result<(Finished, Command)> {
        let mut command = rustc(recipe, source, folder);
        command.args(["--emit=obj", "-Ccodegen-units=1", "-Wdead-code"]).args(flags).arg("-o").arg(object);
        if flags.iter().any(|flag| flag.starts_with("-Z")) {
            command.env("RUSTC_BOOTSTRAP", "1");
        }
        Ok((process::run(&mut command, recipe.line.timeout())?, command))
    };
    let mut flags = Vec::new();
    let (mut finished, mut command) = compile(&flags)?;
    let lacks_main = !finished.succeeded() && finished.stderr.text()?.contains(NO_MAIN);
    if lacks_main {
        flags.push("--crate-type=lib");
    }
    if lacks_main || has_flag(&recipe.line, "--crate-type") {
        // A library leaves its small functions for their callers to compile. Before 1.75 it did not.
        (finished, command) = compile(&[&flags[..], &["-Zcross-crate-inline-threshold=never"]].concat())?;
        if !finished.succeeded() {
            (finished, command) = compile(&flags)?;
        }
    }
    let warnings = finished.checked(&command)?.stderr.text()?;
    if has_unused_function(&warnings) || !has_code(object)? {
        let (finished, command) = compile(&[&flags[..], &["-Clink-dead-code"]].concat())?;
        finished.checked(&command)?;
    }
    Ok(())
}

fn has_unused_function(warnings: &str) -> bool {
    let names_code = |line: &str| line.contains("function") || line.contains("method");
    warnings.lines().any(|line| line.contains("never used") && names_code(line))
}

fn has_code(path: &Path) -> Result<bool> {
    use object::{Object, ObjectSection, SectionKind};
    let bytes = std::fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    Ok(file.sections().any(|section| section.kind() == SectionKind::Text && section.size() > 0))
}

/// Builds the program once, and keeps rustc's objects and its own link command.
pub fn program(recipe: &SourceList) -> Result<Project> {
    let [source] = &recipe.files[..] else {
        bail!("a Rust program is built from one file; name only the one with `main`");
    };
    let mut project = Project::new(Toolset::new(recipe.line.clone()));
    let folder = project.scratch()?;
    let program = folder.join(&recipe.stem);
    let mut command = rustc(recipe, source, &folder);
    command.args(SHOWING_THE_LINK).arg("-o").arg(&program);
    let finished = process::output(&mut command, recipe.line.timeout());
    let printed = finished.with_context(|| format!("cannot compile {}", source.display()))?.stdout.text()?;
    let link =
        read_link_command(&printed).with_context(|| format!("`{}` did not link a program", recipe.line))?;
    project.links.push(link);
    project.units.push(Unit {
        source: source.clone(),
        object: program.clone(),
        call: Invocation::default(),
        flags: Vec::new(),
    });
    project.code.push(program);
    Ok(project)
}

/// Reads `[env -u NAME] NAME="value"... "cc" "-m64" "a.o"... "-lc" "-o" "program"`.
pub fn read_link_command(printed: &str) -> Option<Link> {
    let words = shell_words::split(printed).ok()?;
    let mut words = &words[..];
    while let [first, rest @ ..] = words
        && (first == "env" || first == "-u")
    {
        words = if first == "-u" { rest.get(1..)? } else { rest };
    }
    let settings = words.iter().map_while(|word| word.split_once('='));
    let environment: Vec<_> = settings.map(|(name, value)| (name.into(), value.into())).collect();
    let (driver, words) = words[environment.len()..].split_first()?;
    let mut flags = flags::parse(words, Family::Gcc);
    let output = flags.remove(flags.iter().position(|flag| flag.first() == "-o")?).value("-o")?.into();
    let argument = |flag: flags::Flag| match flag.file() {
        // The standard library has objects of its own for some targets, whose order is fixed.
        Some(file)
            if file.extension() == Some("o".as_ref()) && !file.iter().any(|part| part == "rustlib") =>
        {
            Argument::Object(file.into())
        }
        _ => Argument::Flag(flag),
    };
    let call = Invocation { driver: Some(driver.clone()), folder: None, environment };
    Some(Link { call, arguments: flags.into_iter().map(argument).collect(), last: Vec::new(), output })
}

fn rustc(recipe: &SourceList, source: &Path, folder: &Path) -> Command {
    let mut command = recipe.line.without_outputs().command();
    command.arg("-Cdebuginfo=2").arg(as_operand(source)).env("TMPDIR", folder);
    if !has_flag(&recipe.line, "--crate-name") {
        let stem = if recipe.files.len() == 1 {
            recipe.stem.as_ref()
        } else {
            source.file_stem().unwrap_or_default()
        };
        command.arg("--crate-name").arg(stem.to_string_lossy().replace(|c: char| !c.is_alphanumeric(), "_"));
    }
    command
}

fn has_flag(line: &CompileLine, name: &str) -> bool {
    line.flags().iter().any(|flag| flag.starts_with(name))
}
