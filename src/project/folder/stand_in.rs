//! What a shim does with one compiler command. Each method says whether the compiler succeeded.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::keep::Keeper;
use super::log::{BuildEvent, LIBRARIES, LOG, SHIMS};
use crate::project::Unit;
use crate::project::link::{Link, search_first};
use crate::project::toolset::{Invocation, Toolset};
use crate::toolchain::{self, CompileLine, Family, Flag, Language, flags, search_path};

pub struct StandIn {
    pub toolset: Toolset,
    pub call: Invocation,
    pub keeper: Keeper,
    pub home: PathBuf,
}

impl StandIn {
    /// Acts as `cc`, `c++` or `gfortran`.
    pub fn driver(&self, words: &[String]) -> Result<bool> {
        let flags = flags::parse(&flags::expand(words, Family::Gcc), Family::Gcc);
        let has = |names: &[&str]| flags.iter().any(|flag| names.contains(&flag.first()));
        let output = flags.iter().rev().find_map(|flag| flag.value("-o")).map(Path::new);
        let is_source = |flag: &Flag| flag.file().and_then(Language::of).is_some();
        let sources: Vec<_> = flags.iter().filter(|flag| is_source(flag)).filter_map(Flag::file).collect();
        let makes_no_code = has(&["-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "-", "--version"])
            || flags
                .iter()
                .any(|flag| flag.value("-x").is_some_and(|language| language.ends_with("-header")))
            || output.is_some_and(|path| {
                path.starts_with("/dev") || path == "-" || path.extension() == Some("gch".as_ref())
            });
        if makes_no_code
            || sources.is_empty() && has(&["-c"])
            || flags.iter().all(|flag| flag.file().is_none())
        {
            return self.execute(&self.toolset.compile_line(&self.call, &flags)?, false);
        }
        let own: Vec<_> =
            flags.iter().filter(|flag| !is_source(flag) && flag.value("-o").is_none()).cloned().collect();
        let beside = |source: &Path| Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        if has(&["-c"]) {
            let mut objects =
                sources.iter().map(|source| (source, output.map_or_else(|| beside(source), Into::into)));
            return objects
                .try_fold(true, |ok, (source, object)| Ok(ok && self.compile(&own, source, &object)?));
        }
        // One command that compiles and links is split, since a unit needs an object of its own.
        let output = output.unwrap_or(Path::new("a.out"));
        let to_compile: Vec<_> =
            own.into_iter().filter(|flag| !flag.is_for_linker()).chain(["-c".into()]).collect();
        let (mut to_link, mut taken) = (Vec::new(), BTreeSet::new());
        for flag in flags.iter().filter(|flag| flag.value("-o").is_none() && flag.value("-x").is_none()) {
            let Some(source) = flag.file().filter(|_| is_source(flag)) else {
                to_link.push(flag.clone());
                continue;
            };
            // GCC gives this name to the unit's profile too.
            let mut object = format!("{}-{}", output.display(), beside(source).display());
            while !taken.insert(object.clone()) {
                object.push_str(".o");
            }
            if !self.compile(&to_compile, source, object.as_ref())? {
                return Ok(false);
            }
            to_link.push(object.into());
        }
        self.link(to_link, output)
    }

    fn compile(&self, own: &[Flag], source: &Path, object: &Path) -> Result<bool> {
        let (flags, list) = self.keeper.listing_headers(own, source, object);
        self.toolset.profiles.supply(&std::path::absolute(source)?, &std::path::absolute(object)?)?;
        let line = self.toolset.compile_line(&self.call, &flags)?;
        if !self
            .execute(&line.plus([source.to_string_lossy(), "-o".into(), object.to_string_lossy()]), true)?
        {
            return Ok(false);
        }
        if !self.toolset.is_rust() && object.is_file() {
            let flags = toolchain::without_outputs(own.to_vec(), Family::Gcc);
            let read = self.keeper.files_read(list.as_deref(), own, source);
            let unit = Unit {
                source: source.into(),
                object: self.keeper.keep(object)?,
                call: self.call.clone(),
                flags,
            };
            self.record(&BuildEvent::Compiled(unit, read))?;
        }
        Ok(true)
    }

    fn link(&self, mut flags: Vec<Flag>, output: &Path) -> Result<bool> {
        let (arguments, read) = self.keeper.sort_inputs(&mut flags)?;
        let is_partial = flags.iter().any(|flag| matches!(flag.first(), "-r" | "-Wl,-r"));
        let mut link = Link { call: self.call.clone(), arguments, last: Vec::new(), output: output.into() };
        if link.libraries().next().is_some() {
            let [first, last] = search_first(&self.home.join(LIBRARIES));
            flags.insert(0, first);
            flags.push(last);
        }
        let line = self.toolset.link_line(&self.call, &flags)?;
        let succeeded = self.execute(&line.plus(["-o", &output.to_string_lossy()]), true)?;
        if let Some(made) = output.canonicalize().ok().filter(|_| succeeded && !is_partial) {
            link.output = made;
            self.record(&BuildEvent::Linked(link, read))?;
        }
        Ok(succeeded)
    }

    /// Acts as Cargo's `RUSTC_WRAPPER`, whose first argument is the compiler.
    pub fn rustc(&self, words: &[String]) -> Result<bool> {
        let flags =
            flags::parse(&flags::expand(words.get(1..).unwrap_or_default(), Family::Rustc), Family::Rustc);
        // Cargo does not optimize build scripts, macros, or what only they use.
        let is_optimized = flags.iter().any(|flag| flag.codegen("opt-level").is_some());
        let value = |option| flags.iter().find_map(|flag| flag.value(option));
        let is_tool = value("--crate-type") == Some("proc-macro")
            || value("--crate-name").is_some_and(|name| name.starts_with("build_script_"));
        let source = flags.iter().find_map(Flag::file).filter(|_| is_optimized && !is_tool);
        let (Some(source), Some(name), Some(folder)) = (source, value("--crate-name"), value("--out-dir"))
        else {
            return self.execute(&CompileLine::new(words.to_vec())?, false);
        };
        // The shims stay on the `PATH`, so that one of them sees rustc's link.
        let line = self.toolset.compile_line(&self.call, &flags)?;
        if !self.spawn(&line, None, true)? {
            return Ok(false);
        }
        let stem = format!(
            "{name}{}",
            flags.iter().find_map(|flag| flag.codegen("extra-filename")).unwrap_or_default()
        );
        let made = [format!("lib{stem}.rlib"), stem.clone(), format!("lib{stem}.so"), format!("lib{stem}.a")];
        if let Some(object) =
            made.map(|name| Path::new(folder).join(name)).into_iter().find(|path| path.is_file())
        {
            let read =
                self.keeper.files_read(Some(&Path::new(folder).join(format!("{stem}.d"))), &[], source);
            let mut own = toolchain::without_outputs(flags.clone(), Family::Rustc);
            own.retain(|flag| flag.file().is_none());
            self.record(&BuildEvent::Compiled(
                Unit { source: source.into(), object, call: self.call.clone(), flags: own },
                read,
            ))?;
        }
        Ok(true)
    }

    /// Runs a real compiler, which must find no shim under any name.
    fn execute(&self, line: &CompileLine, logs_failure: bool) -> Result<bool> {
        let path = std::env::join_paths(search_path().filter(|folder| *folder != self.home.join(SHIMS)))?;
        self.spawn(line, Some(path), logs_failure)
    }

    fn spawn(&self, line: &CompileLine, path: Option<OsString>, logs_failure: bool) -> Result<bool> {
        let mut command = Command::new(&line.words()[0]);
        command.args(&line.words()[1..]).envs(path.map(|path| ("PATH", path)));
        let status = command.status().with_context(|| {
            format!(
                "cannot run `{}`, which stands for `{}` on this side; install it",
                line.words()[0],
                self.call.driver.as_deref().unwrap_or_default()
            )
        })?;
        if logs_failure && !status.success() {
            self.record(&BuildEvent::Failed(line.to_string()))?;
        }
        Ok(status.success())
    }

    fn record(&self, event: &BuildEvent) -> Result<()> {
        let mut log = std::fs::File::options().create(true).append(true).open(self.home.join(LOG))?;
        log.lock()?;
        Ok(log.write_all((serde_json::to_string(event)? + "\n").as_bytes())?)
    }
}
