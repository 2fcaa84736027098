//! One side, built: its compile units and its links, kept so that either can be done again with a change.
//!
//! A [`Recipe`] says what to build. A list of `sources` is compiled directly. A project `folder` is built by
//! its own build system, while a shim records each command. Both give the same [`Project`].

mod arrangement;
mod crates;
mod files;
pub mod folder;
mod in_place;
mod link;
mod list;
mod order;
mod profiles;
mod rebuild;
mod recipe;
mod relink;
mod rust;
mod sources;
mod toolset;
mod unit;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use arrangement::Arrangement;
pub use folder::Folder;
pub use recipe::Recipe;
pub use relink::Linked;
pub use sources::SourceList;
pub use unit::Unit;

use self::in_place::InPlace;
use self::link::Link;
use self::toolset::Toolset;
use crate::toolchain::{CompileLine, Scratch};

/// What a command needs of a side.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Need {
    /// Machine code, which needs no `main`.
    #[default]
    Code,
    Program,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    toolset: Toolset,
    pub units: Vec<Unit>,
    /// Each comes after the libraries that it uses. Where a program was asked for, it is the last.
    links: Vec<Link>,
    /// The files that hold its machine code.
    pub code: Vec<PathBuf>,
    /// What it was really built with, where the user's line does not say it all.
    pub description: Option<String>,
    /// What makes it differ from the build that the user meant.
    pub warnings: Vec<String>,
    /// For a Git revision, the folder under which its sources lie at their whole paths.
    pub mirror: Option<PathBuf>,
    #[serde(skip)]
    need: Need,
    /// What it was built from, if that was a list of sources.
    #[serde(skip)]
    list: Option<SourceList>,
    /// The units that were compiled again since it was linked.
    #[serde(skip)]
    changed: Vec<usize>,
    #[serde(skip)]
    in_place: Option<Arc<InPlace>>,
    /// Folders whose names change from run to run, and what keeps each from being removed.
    #[serde(skip)]
    homes: Vec<(PathBuf, Arc<dyn Any + Send + Sync>)>,
}

impl Project {
    fn new(toolset: Toolset) -> Self {
        Project {
            toolset,
            units: Vec::new(),
            links: Vec::new(),
            code: Vec::new(),
            description: None,
            warnings: Vec::new(),
            mirror: None,
            need: Need::Code,
            list: None,
            changed: Vec::new(),
            in_place: None,
            homes: Vec::new(),
        }
    }

    /// A temporary folder that lasts as long as the project.
    fn scratch(&mut self) -> Result<PathBuf> {
        let scratch = Scratch::new()?;
        // Compilers do not take the `\\?\` paths that Windows gives.
        let folder = dunce::canonicalize(scratch.path())?;
        self.homes.push((folder.clone(), Arc::new(scratch)));
        Ok(folder)
    }

    /// The side's compiler and the flags that the user gave.
    pub fn line(&self) -> &CompileLine {
        &self.toolset.line
    }

    pub fn program(&self) -> Result<&Path> {
        Ok(&self.links.last().context("the build linked no program")?.output)
    }

    pub fn optimizes_at_link(&self) -> bool {
        self.units.iter().any(|unit| unit.line(&self.toolset).is_ok_and(|line| line.optimizes_at_link()))
    }

    /// If the user's own command built it in their tree, when that build ended.
    pub fn in_place_since(&self) -> Option<std::time::SystemTime> {
        self.in_place.as_ref().map(|in_place| in_place.built)
    }

    /// A name for one of its files that is the same in every run.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        let is_ours = self.homes.iter().any(|(home, _)| path.starts_with(home));
        path.file_name().filter(|_| is_ours).map_or(path, Path::new)
    }
}
