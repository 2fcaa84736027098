//! Builds variants of the two sides, by compiling only the loop's own units again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::excerpt::Excerpt;
use super::hotspot::Hotspot;
use super::machine_code;
use super::request::Request;
use super::trial::Trial;
use crate::native;
use crate::passes::{Module, module};
use crate::project::Project;
use crate::toolchain::CompileLine;

pub struct Workshop<'a> {
    request: &'a Request<'a>,
    /// For each side, the units that make the loop.
    homes: [Vec<usize>; 2],
    options: native::Options,
    /// Those in which the loop may turn up.
    functions: BTreeSet<String>,
    /// Whether objects alone would not show what is in question.
    links: bool,
}

impl<'a> Workshop<'a> {
    /// `is_local` if the loop's own instructions are what differs.
    pub fn new(
        request: &'a Request,
        hotspot: &Hotspot,
        sides: &[Trial; 2],
        options: native::Options,
        is_local: bool,
    ) -> Self {
        let links = !is_local || request.projects.iter().any(|project| project.optimizes_at_link());
        let homes = [0, 1].map(|side| {
            let project = &request.projects[side];
            match project.is_list() && (links || request.timing.is_some()) {
                true => (0..project.units.len()).collect(),
                false => hotspot.homes(project, side),
            }
        });
        let loops = sides.iter().flat_map(|side| &side.build.loops);
        let near = loops.filter(|found| hotspot.sides().any(|own| own.file == found.file));
        Workshop {
            request,
            homes,
            options,
            functions: near.map(|found| &found.function).chain([&hotspot.function]).cloned().collect(),
            links,
        }
    }

    /// The side whose other units a trial with this line keeps.
    fn base(&self, line: &CompileLine) -> usize {
        let [old, new] = &self.request.lines;
        let is_old = line.words().starts_with(old.words()) && !line.words().starts_with(new.words());
        usize::from(!(self.request.has_same_sources && (is_old || line.program() != new.program())))
    }

    pub fn with_line(&self, line: &CompileLine) -> Result<Trial> {
        let base = self.base(line);
        let project = &self.request.projects[base];
        if line.words() == project.line().words() {
            return Trial::read(project.clone(), &self.options, Some(&self.functions));
        }
        self.read(project.rebuilt(&self.homes[base], line)?)
    }

    /// With optimized IR in place of the sources of [`Workshop::unit`] for `line`.
    pub fn with_modules(
        &self,
        line: &CompileLine,
        back_end: &CompileLine,
        modules: &[Module],
    ) -> Result<Trial> {
        let base = self.base(line);
        let objects = module::recipe(back_end, modules).compile()?;
        self.read(self.request.projects[base].with_code_of(self.alike(base), objects))
    }

    /// The unit that makes the hotspot under `line`, cut down to it.
    pub fn excerpt(&self, line: &CompileLine, hotspot: &Hotspot) -> Result<Excerpt> {
        let project = self.project(line);
        let (unit, sources) = unit(project, &hotspot.homes(project, self.base(line))[..1], line)?;
        let code =
            machine_code::of(&project.code, &hotspot.function).context("the build lacks the function")?;
        Excerpt::new(&unit, &std::path::absolute(&sources[0])?, &code.symbol)
    }

    /// The trial lasts only as long as `folder`.
    pub fn with_excerpt(&self, excerpt: &Excerpt, flags: &[String], folder: &Path) -> Result<Trial> {
        let mut project = (*self.request.projects[1]).clone();
        project.code = vec![folder.join("excerpt.o")];
        excerpt.compile(flags, &project.code[0])?;
        Trial::read(Arc::new(project), &self.options, Some(&self.functions))
    }

    fn read(&self, project: Project) -> Result<Trial> {
        let project = if self.links { project.finished()? } else { project };
        Trial::read(Arc::new(project), &self.options, Some(&self.functions))
    }

    pub fn needs_only_the_function(&self) -> bool {
        !self.links && self.request.timing.is_none()
    }

    /// The homes that share a compile line.
    fn alike(&self, side: usize) -> &[usize] {
        let homes = &self.homes[side];
        if self.request.projects[side].is_list() { homes } else { &homes[..1] }
    }

    /// The whole line that compiles the loop, where `line` is the side's, and the sources that it is for.
    pub fn unit(&self, line: &CompileLine) -> Result<(CompileLine, Vec<PathBuf>)> {
        let base = self.base(line);
        unit(&self.request.projects[base], self.alike(base), line)
    }

    pub fn project(&self, line: &CompileLine) -> &Project {
        &self.request.projects[self.base(line)]
    }
}

pub fn unit(project: &Project, homes: &[usize], line: &CompileLine) -> Result<(CompileLine, Vec<PathBuf>)> {
    let sources = homes.iter().map(|&at| project.units[at].path()).collect();
    Ok((project.line_of(homes[0], line)?, sources))
}
