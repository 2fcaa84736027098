//! The ways to build a side. Each gives a [`Project`].

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::in_place::InPlace;
use super::link::Link;
use super::{Folder, Need, Project, SourceList, Toolset};

#[derive(Clone, Debug)]
pub enum Recipe {
    Sources(SourceList),
    Folder(Folder),
    /// A shell command that makes a program in the user's own tree.
    InPlace {
        command: String,
        product: PathBuf,
    },
}

impl Recipe {
    pub fn build(&self, need: Need) -> Result<Project> {
        match self {
            Recipe::Sources(sources) => sources.build(need),
            Recipe::Folder(folder) => folder.build(need),
            Recipe::InPlace { command, product } => around(InPlace::build(command, product)?),
        }
    }
}

/// A project with no units, and one link that only the user's command can run.
fn around(in_place: InPlace) -> Result<Project> {
    let in_place = Arc::new(in_place);
    let mut project = Project::new(Toolset::new("cc".parse()?));
    project.links.push(Link::of_objects(std::iter::empty(), in_place.copy.clone()));
    project.code.push(in_place.copy.clone());
    project.homes.push((in_place.folder()?, in_place.clone()));
    project.in_place = Some(in_place);
    Ok(project)
}
