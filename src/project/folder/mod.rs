//! A project's folder, built by its own build system.
//!
//! Builds write into their trees, so the `tree` is copied into an entry of the `cache`, and built there. The
//! `shim` stands in for every compiler meanwhile: it runs the side's own, and logs the command. `capture` turns
//! that log into a project, which is kept with the `stamps` of all that it was made from.

pub mod cache;
mod capture;
mod cargo;
mod choice;
mod database;
mod git;
mod given;
mod keep;
mod log;
mod marks;
pub mod shim;
mod stamps;
mod stand_in;
mod step;
mod system;
mod tree;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use given::Folder;

use self::cache::CachedBuild;
use self::stamps::Stamps;
use self::system::System;
use self::tree::Tree;
use super::profiles::{self, Profiles};
use super::{Need, Project, Toolset};
use crate::toolchain::{CompileLine, Family};

/// What a finished entry of the cache holds.
#[derive(Serialize, Deserialize)]
struct Kept {
    project: Project,
    tree: Stamps,
    /// Compilers, headers, libraries and profiles.
    outside: Stamps,
}

/// The project that a command means when it names none.
pub fn around_here(line: Option<&CompileLine>) -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let may_be_rust = line.is_none_or(|line| line.family().is_ok_and(|family| family == Family::Rustc));
    let package = || here.ancestors().find(|folder| may_be_rust && folder.join("Cargo.toml").is_file());
    marks::has_any(&here).then(|| ".".into()).or_else(|| package().map(Into::into))
}

impl Folder {
    pub fn build(&self, need: Need) -> Result<Project> {
        let whole = self.obtain(need, None)?;
        // A program that is not built by default may be a target of its own.
        let project = match &self.program {
            Some(name) if !choice::has_program(&whole, name) && self.command.is_none() => {
                self.obtain(need, Some(name)).unwrap_or(whole)
            }
            _ => whole,
        };
        choice::narrow(Project { need, ..project }, self.program.as_deref(), need)
    }

    fn obtain(&self, need: Need, target: Option<&str>) -> Result<Project> {
        let tree = Tree::new(&self.path, self.revision.as_deref())?;
        let system = System::of(self, &tree, need, target)?;
        let line = system.line(self.line.as_ref(), &tree.folder)?;
        let key = (&tree.folder, &tree.commit, &system, line.words(), stamps::settings(&line)?);
        let slot = cache::CacheSlot::lock(&serde_json::to_string(&key)?)?;
        let files = tree.stamps();
        let fresh = |entry: &CachedBuild| {
            let kept: Kept = serde_json::from_slice(&entry.record()?).ok()?;
            (kept.tree.describe(&files) && kept.outside.hold()).then_some(kept.project)
        };
        let (entry, mut project) = match slot.find(fresh)? {
            Some(found) => found,
            None => {
                let entry = slot.create()?;
                let (project, outside) = build_in(&entry, &tree, &system, line)?;
                let kept = Kept { project, tree: files, outside };
                entry.finish(&serde_json::to_vec(&kept)?)?;
                (entry, kept.project)
            }
        };
        project.homes.push((entry.path().into(), Arc::new(entry)));
        Ok(project)
    }
}

fn build_in(
    entry: &CachedBuild,
    tree: &Tree,
    system: &System,
    line: CompileLine,
) -> Result<(Project, Stamps)> {
    let mirror = entry.path().join("tree");
    let mut toolset =
        Toolset { profiles: Profiles::find(&line, &tree.folder, usize::MAX)?, ..Toolset::new(line) };
    let mut outside =
        Stamps::of(stamps::tool_files(&toolset.line).into_iter().chain(toolset.profiles.0.clone()));
    let folder = match system {
        System::Database(_) => tree.folder.clone(),
        _ => tree.copy_into(&mirror)?,
    };
    toolset.hide(&mirror);
    let shims = shim::install(entry.path(), &toolset)?;
    // The copy's paths mean nothing to the user.
    let tidy = |text: &str| text.replace(&*mirror.to_string_lossy(), "");
    let said = match system.run(&folder, &shims, &toolset.line) {
        Ok(said) => tidy(&said),
        Err(error) => bail!(tidy(&format!("{error:#}{}", submodule_advice(tree)))),
    };
    let (mut project, read) = capture::project(toolset, shims.log()?, entry.path())?;
    outside.extend(Stamps::of(read));
    project.warnings.extend(profiles::warning(project.line(), &said));
    project.description = Some(capture::description(&project, system.name())?);
    project.mirror = tree.commit.is_some().then_some(mirror);
    Ok((project, outside))
}

/// A likely reason for a failed build, or nothing.
fn submodule_advice(tree: &Tree) -> String {
    match &git::absent_submodules(&tree.folder)[..] {
        [] => String::new(),
        absent => format!(
            "\nThese submodules are empty until you run `git submodule update --init`: {}.",
            absent.join(", ")
        ),
    }
}
