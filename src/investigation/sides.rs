//! The two sides, given as files or built.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::bench::{Contender, SIDES};
use crate::compare::Filter;
use crate::loops::Build;
use crate::passes::blame::Request;
use crate::project::{Need, Project, Recipe};
use crate::toolchain::{Language, find_on_path};

/// Where a side comes from.
pub struct SidePlan {
    /// What the user called it: a path, a compile line or a revision.
    pub name: String,
    pub origin: Provenance,
}

pub enum Provenance {
    Given(PathBuf),
    Built(Recipe),
}

/// One side's files. Those that were built last as long as this does.
#[derive(Clone)]
pub struct Side {
    pub name: String,
    /// Its machine code. Where a program was needed, that is the first.
    pub paths: Vec<PathBuf>,
    pub project: Option<Arc<Project>>,
}

pub fn prepare(plans: &[SidePlan; 2], need: Need) -> Result<[Side; 2]> {
    let side = |at: usize| {
        let SidePlan { name, origin } = &plans[at];
        let (paths, project) = match origin {
            Provenance::Given(path) if need == Need::Program => (vec![find_program(path)?], None),
            Provenance::Given(path) => (vec![path.clone()], None),
            Provenance::Built(recipe) => {
                let project =
                    recipe.build(need).with_context(|| format!("the {} side, {name}", SIDES[at]))?;
                (project.code.clone(), Some(Arc::new(project)))
            }
        };
        anyhow::Ok(Side { name: name.clone(), paths, project })
    };
    // A build system uses every processor by itself, and two in the user's tree may share a folder.
    let (old, new) = match plans[0].origin {
        Provenance::Built(Recipe::Sources(_)) => rayon::join(|| side(0), || side(1)),
        _ => (Ok(side(0)?), side(1)),
    };
    Ok([old?, new?])
}

/// What each side was really built with, as notes for a report.
pub fn descriptions(sides: &[Side; 2]) -> impl Iterator<Item = String> {
    let described = sides.iter().zip(SIDES).filter_map(|(side, name)| Some((side.description()?, name)));
    described.map(|(description, name)| format!("For the {name} side, {description}."))
}

/// A request to blame the worst loop by the model, if both sides can be built again.
pub fn blaming<'a>(
    sides: &'a [Side; 2],
    has_same_sources: bool,
    filter: &'a Filter,
    timeout: Duration,
) -> Option<Request<'a>> {
    let projects = [sides[0].project.clone()?, sides[1].project.clone()?];
    projects.iter().all(|project| !project.units.is_empty()).then(|| Request {
        lines: projects.each_ref().map(|project| project.line().with_timeout(timeout)),
        projects,
        names: sides.each_ref().map(|side| side.name.as_str()),
        has_same_sources,
        location: None,
        function: None,
        filter,
        causes: &[],
        opts: Vec::new(),
        cpu: None,
        timing: None,
        times: None,
        deadline: None,
        timeout,
        with_ir: false,
    })
}

impl Side {
    /// `path` without a folder of ours, whose name changes from run to run.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        self.project.as_ref().map_or(path, |project| project.shown(path))
    }

    /// Gives the files in a build of it those names.
    pub fn name_origins(&self, build: &mut Build) {
        let names = |path: &PathBuf| (path.display().to_string(), self.shown(path).display().to_string());
        build.rename_origins(&self.paths.iter().map(names).collect());
    }

    pub fn mirror(&self) -> Option<PathBuf> {
        self.project.as_ref()?.mirror.clone()
    }

    pub fn description(&self) -> Option<&str> {
        self.project.as_ref()?.description.as_deref()
    }

    pub fn contender(&self) -> Contender {
        Contender::new(&self.name, &self.paths[0], self.project.clone())
    }
}

/// A path by which a program can be run: the file of that name, or else the command on the `PATH`.
fn find_program(name: &Path) -> Result<PathBuf> {
    let shown = name.display();
    ensure!(!name.is_dir(), "{shown} is a folder; name the program to run, or build it with --old and --new");
    if name.exists() {
        let advice = "say how to build it with --cc, or with --old and --new";
        ensure!(Language::of(name).is_none(), "{shown} is source code; {advice}");
        return Ok(std::path::absolute(name)?);
    }
    find_on_path(name).with_context(|| format!("cannot find the program {shown}"))
}
