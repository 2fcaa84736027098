//! Compiles a few units of a project again, with another line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::link::Argument;
use super::sources::object_paths;
use super::{Need, Project, SourceList, Toolset, Unit, crates};
use crate::binary;
use crate::toolchain::{CompileLine, Family, Language};

impl Project {
    /// Whether it is a list of sources, which is cheap to build whole.
    pub fn is_list(&self) -> bool {
        self.list.is_some()
    }

    /// The units that make the code of `function`, which has a loop in `file`. All, if nothing tells.
    pub fn homes(&self, function: &str, file: &Path) -> Vec<usize> {
        let has_file = |unit: &Unit| match self.toolset.is_rust() && !self.is_list() {
            true => file.starts_with(self.original(unit.path().parent().unwrap_or(file))),
            false => unit.source.file_name() == file.file_name(),
        };
        let all = 0..self.units.len();
        let mut homes: Vec<_> = match self.optimizes_at_link() {
            true => all.clone().filter(|&at| has_file(&self.units[at])).collect(),
            false => all
                .clone()
                .into_par_iter()
                .filter(|&at| defines(&self.units[at], |name| name == function))
                .collect(),
        };
        // Static functions of several sources may share a name. A Rust program has the code of its libraries too.
        if self.toolset.is_rust() && !self.optimizes_at_link() {
            homes.truncate(1);
        } else if homes.iter().any(|&at| has_file(&self.units[at])) {
            homes.retain(|&at| has_file(&self.units[at]));
        }
        if homes.is_empty() { all.collect() } else { homes }
    }

    /// The first unit whose source is this file, or ends in this path.
    pub fn unit_of(&self, source: &Path) -> Result<usize> {
        let whole = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let sources: Vec<_> = self.units.iter().map(|unit| self.original(&whole(&unit.path()))).collect();
        let found = sources
            .iter()
            .position(|own| *own == whole(source))
            .or_else(|| sources.iter().position(|own| own.ends_with(source)));
        found.with_context(|| {
            format!("the build compiles no {}; for Rust, name the root of a crate", source.display())
        })
    }

    /// The path in the user's tree of a file in its copy.
    pub fn original(&self, path: &Path) -> PathBuf {
        self.without_copy(&path.to_string_lossy()).into()
    }

    /// `text` with the user's paths in place of the copy's.
    pub fn without_copy(&self, text: &str) -> String {
        let text = self
            .toolset
            .path_map
            .iter()
            .fold(text.to_string(), |text, flag| text.replace(&format!(" {flag}"), ""));
        self.homes
            .iter()
            .fold(text, |text, (home, _)| text.replace(&format!("{}/tree/", home.display()), "/"))
    }

    /// The whole line of a unit, were the side's line `line`. It names neither the source nor an output.
    pub fn line_of(&self, unit: usize, line: &CompileLine) -> Result<CompileLine> {
        self.units[unit].line(&Toolset { line: line.clone(), ..self.toolset.clone() })
    }

    /// The project with these units compiled by `line`. Its code is theirs, and it is not [`Project::finished`].
    pub fn rebuilt(&self, units: &[usize], line: &CompileLine) -> Result<Project> {
        let mut project = self.clone();
        project.toolset.line = line.clone();
        match &self.list {
            Some(list) if self.toolset.is_rust() => {
                return SourceList { line: line.clone(), ..list.clone() }.build(self.need);
            }
            None if self.toolset.is_rust() => return crates::rebuild(project, units),
            _ => {}
        }
        let sources: Vec<_> = units.iter().map(|&at| self.units[at].source.clone()).collect();
        let objects = object_paths(&sources, &project.scratch()?);
        for (&at, object) in units.iter().zip(&objects) {
            let mut unit = Unit { object: object.clone(), ..self.units[at].clone() };
            // The modules of the other sources lie beside their objects.
            let is_fortran = self.is_list() && Language::of(&unit.source) == Some(Language::Fortran);
            unit.flags.extend(
                self.units[at]
                    .object
                    .parent()
                    .filter(|_| is_fortran)
                    .map(|home| format!("-I{}", home.display()).into()),
            );
            unit.compile(&project.toolset)
                .with_context(|| format!("cannot compile {}", unit.source.display()))?;
        }
        Ok(project.with_objects(units, objects))
    }

    /// The project with a section for each of these functions, so that a link can move it. An error if compiling their
    /// units again takes longer than `limit`.
    pub fn with_function_sections<'a>(
        &self,
        functions: impl Iterator<Item = &'a str>,
        limit: Duration,
    ) -> Result<Project> {
        let mut project = self.clone();
        if self.toolset.is_rust() || self.units.is_empty() {
            return Ok(project);
        }
        let is_llc = self.line().family()? == Family::Llc;
        let line = self.line().plus([if is_llc { "-function-sections" } else { "-ffunction-sections" }]);
        let (functions, deadline) = (BTreeSet::from_iter(functions), Instant::now() + limit);
        let is_home = |at: &usize| defines(&self.units[*at], |name| functions.contains(name));
        for at in Vec::from_par_iter((0..self.units.len()).into_par_iter().filter(is_home)) {
            let rebuilt = project.rebuilt(&[at], &line.with_timeout(deadline - Instant::now()));
            ensure!(Instant::now() < deadline, "compiling them again takes too much of the budget");
            project = rebuilt?;
        }
        // Under link-time optimization it is the link that needs the flag.
        project.toolset.line = line;
        Ok(project)
    }

    /// The same, with the objects that `other` has made for these units in some other way.
    pub fn with_code_of(&self, units: &[usize], other: Project) -> Project {
        let mut project = self.clone().with_objects(units, other.code);
        project.homes.extend(other.homes);
        project
    }

    fn with_objects(mut self, units: &[usize], objects: Vec<PathBuf>) -> Project {
        if self.need == Need::Code {
            // Of a project's many programs, one that has the code is enough.
            let first = &self.units[units[0]].object;
            self.links = Vec::from_iter(
                self.links.iter().find(|link| link.objects().any(|object| object == first)).cloned(),
            );
        }
        for (&at, new) in units.iter().zip(&objects) {
            let old = std::mem::replace(&mut self.units[at].object, new.clone());
            for link in &mut self.links {
                link.arguments = std::mem::take(&mut link.arguments)
                    .into_iter()
                    .flat_map(|argument| replaced(argument, &old, new))
                    .collect();
            }
        }
        self.code = objects;
        self.changed = units.into();
        self
    }

    /// Links what was rebuilt, as far as the project itself was linked.
    pub fn finished(self) -> Result<Project> {
        match (self.need, self.toolset.is_rust()) {
            _ if self.changed.is_empty() => Ok(self),
            (_, true) => crates::finish(self),
            (Need::Program, _) => self.linked(),
            (Need::Code, _) => self.linked_if_whole(),
        }
    }
}

/// Whether a unit's object has the code of a function whose name is wanted.
fn defines(unit: &Unit, is_wanted: impl Fn(&str) -> bool) -> bool {
    let Ok(file) = binary::File::open(&unit.object) else { return false };
    file.objects().into_iter().flatten().any(|object| object.functions.iter().any(|own| is_wanted(&own.name)))
}

/// An object that stands before an archive keeps the linker from taking the member that it replaces.
fn replaced(argument: Argument, old: &Path, new: &Path) -> Vec<Argument> {
    match argument {
        Argument::Object(path) if path == old => vec![Argument::Object(new.into())],
        Argument::Archive { path, mut members, is_whole } if members.iter().any(|member| member == old) => {
            members.retain(|member| member != old);
            let first_wins = is_whole.then(|| Argument::Flag("-Wl,--allow-multiple-definition".into()));
            first_wins
                .into_iter()
                .chain([Argument::Object(new.into()), Argument::Archive { path, members, is_whole }])
                .collect()
        }
        other => vec![other],
    }
}
