//! Builds the simplest project: a list of sources.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::link::Link;
use super::profiles::{self, Profiles};
use super::sources::object_paths;
use super::{Need, Project, SourceList, Toolset, Unit, rust};
use crate::toolchain::{Family, Language};

impl SourceList {
    pub fn build(&self, need: Need) -> Result<Project> {
        let project = match (need, self.line.family()?) {
            (Need::Program, Family::Rustc) => self.check().and_then(|()| rust::program(self)),
            (Need::Program, _) => self.compile()?.linked(),
            (Need::Code, Family::Rustc) => self.compile(),
            (Need::Code, _) => self.compile()?.linked_if_whole(),
        };
        Ok(Project { need, list: Some(self.clone()), ..project? })
    }

    /// The project with its objects, and a link that has not been run.
    pub fn compile(&self) -> Result<Project> {
        self.check()?;
        let profiles = Profiles::find(&self.line, Path::new("."), 1)?;
        let mut project = Project::new(Toolset { profiles, ..Toolset::new(self.line.clone()) });
        let folder = project.scratch()?;
        project.code = object_paths(&self.files, &folder);
        let unit = |(source, object): (&PathBuf, &PathBuf)| Unit {
            source: source.clone(),
            object: object.clone(),
            call: Default::default(),
            flags: Vec::new(),
        };
        project.units = self.files.iter().zip(&project.code).map(unit).collect();
        let compile = |unit: &Unit| {
            let said = match project.toolset.is_rust() {
                true => rust::object(self, &unit.source, &unit.object, &folder).map(|()| String::new()),
                false => unit.compile(&project.toolset),
            };
            said.with_context(|| format!("cannot compile {}", unit.source.display()))
        };
        // A Fortran source needs the modules of those before it. Otherwise all outcomes are collected first, so
        // that the error is that of the first source whichever thread is quickest.
        let said: Result<String> = match self.has(Language::Fortran) {
            true => project.units.iter().map(compile).collect(),
            false => project.units.par_iter().map(compile).collect::<Vec<_>>().into_iter().collect(),
        };
        project.warnings.extend(profiles::warning(&self.line, &said?));
        let link = Link::of_objects(project.code.iter().cloned(), folder.join(&self.stem));
        project.links.push(Link { last: self.libraries(), ..link });
        Ok(project)
    }

    /// Those that the sources' languages need, where the compiler that links is another language's.
    fn libraries(&self) -> Vec<String> {
        if self.line.flags().iter().any(|flag| flag == "-nostdlib" || flag == "-nodefaultlibs") {
            return Vec::new();
        }
        let needs = |language, name| self.has(language) && !self.line.program().contains(name);
        let libraries = [
            ("-lstdc++", needs(Language::Cpp, "++")),
            ("-lgfortran", needs(Language::Fortran, "fortran") && self.line.program().contains("gcc")),
            ("-lm", !cfg!(windows)),
        ];
        libraries.into_iter().filter(|(_, is_needed)| *is_needed).map(|(flag, _)| flag.into()).collect()
    }

    fn has(&self, language: Language) -> bool {
        self.files.iter().any(|source| Language::of(source) == Some(language))
    }

    fn check(&self) -> Result<()> {
        let family = self.line.family()?;
        for source in &self.files {
            let name = source.display();
            let found = source.metadata().with_context(|| format!("cannot read {name}"))?;
            ensure!(!found.is_dir(), "{name} is a folder; name one project's folder alone, or source files");
            match (Language::of(source), family) {
                (Some(Language::Rust), Family::Gcc | Family::Clang | Family::Llc) => {
                    bail!("{name} is Rust, which `{}` does not compile; use 'rustc -O'", self.line)
                }
                (Some(Language::Ir), Family::Gcc | Family::Rustc) => {
                    bail!("{name} is LLVM IR, which `{}` does not compile; use clang or llc", self.line)
                }
                _ => {}
            }
        }
        Ok(())
    }
}
