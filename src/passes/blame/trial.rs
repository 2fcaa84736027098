//! A build of one side, or of a variant of it, with its loops read.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::machine_code::{self, MachineCode};
use crate::loops::Build;
use crate::native;
use crate::passes::digest::digest;
use crate::project::Project;

pub struct Trial {
    pub build: Build,
    pub project: Arc<Project>,
    /// What has been read, by function.
    machine_code: Mutex<HashMap<String, Arc<MachineCode>>>,
}

impl Trial {
    /// `functions` are those to read, if not all.
    pub fn read(
        project: Arc<Project>,
        options: &native::Options,
        functions: Option<&BTreeSet<String>>,
    ) -> Result<Self> {
        let build = native::read_chosen(&project.code, options, &|_, function| {
            functions.is_none_or(|names| names.contains(&function.name))
        })?;
        Ok(Trial { build, project, machine_code: Mutex::default() })
    }

    /// Empty if this build lacks the function.
    pub fn machine_code(&self, function: &str) -> Arc<MachineCode> {
        let read = || machine_code::of(&self.project.code, function).unwrap_or_default().into();
        let mut known = self.machine_code.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(function.into()).or_insert_with(read).clone()
    }

    pub fn program(&self) -> Result<Arc<Project>> {
        Ok(Arc::new((*self.project).clone().finished()?))
    }

    /// Equal for equal code and data.
    pub fn digest(&self) -> u64 {
        digest(&self.project.code).unwrap_or_else(|_| rand::random())
    }
}
