//! One side's program, and the means to link it again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::layout::{LINE_BYTES, Layout};
use super::symbols::FunctionMap;
use crate::project::{Arrangement, Linked, Project};

#[derive(Clone)]
pub struct Contender {
    /// What the user called it.
    pub name: String,
    /// The program as built.
    pub program: PathBuf,
    /// `None` for a program that can only be run as it is.
    pub project: Option<Arc<Project>>,
    /// The name and symbol of each function that layouts put in another order.
    pub(super) movable: BTreeSet<(String, String)>,
}

impl Contender {
    pub fn new(name: &str, program: &Path, project: Option<Arc<Project>>) -> Self {
        Contender { name: name.into(), program: program.into(), project, movable: BTreeSet::new() }
    }

    pub fn built(name: &str, project: Arc<Project>) -> Result<Self> {
        Ok(Contender::new(name, project.program()?, Some(project.clone())))
    }

    pub(super) fn is_built(&self) -> bool {
        self.project.is_some()
    }

    /// Whether the user's own command builds it, in their tree.
    pub(super) fn is_in_place(&self) -> bool {
        self.project.as_ref().is_some_and(|project| project.in_place_since().is_some())
    }

    /// Refuses a run that loaded one of `files` after a later build had replaced it. We keep a copy of only
    /// the program, so such a run has the other side's code, or another layout's.
    pub(super) fn check_libraries<'a>(
        &self,
        files: impl Iterator<Item = &'a Path>,
        run_started: SystemTime,
    ) -> Result<()> {
        let Some(built) = self.project.as_ref().and_then(|project| project.in_place_since()) else {
            return Ok(());
        };
        for file in files.collect::<BTreeSet<_>>() {
            let written = file.metadata().and_then(|metadata| metadata.modified());
            ensure!(
                !written.is_ok_and(|written| (built..run_started).contains(&written)),
                "{} runs code in {}, which a later build replaced; link it statically, \
                 or build each side in a folder of its own and add --no-layouts",
                self.name,
                file.display()
            );
        }
        Ok(())
    }

    /// Links the program in `folder`.
    pub(super) fn link(&self, layout: Layout, folder: &Path) -> Result<Linked> {
        let Some(project) = &self.project else {
            return Ok(Linked { program: self.program.clone(), libraries: Vec::new() });
        };
        let padding = layout.assemble(&project.assembler()?, folder)?;
        let script = (!self.movable.is_empty()).then(|| padding.with_extension("ld"));
        script.iter().try_for_each(|path| std::fs::write(path, layout.script(&self.movable)))?;
        let linked = project.relink(&Arrangement { padding, script, seed: layout.seed() }, folder)?;
        ensure!(
            !self.is_in_place() || code_moved(&self.program, &linked.program)?,
            "the build did not move the code of {}; it must link again and give $LDFLAGS to the linker, \
             before the objects if that is lld or mold",
            self.name
        );
        Ok(linked)
    }
}

/// Does some building for each side.
pub(super) fn for_both<T: Send>(
    [old, new]: &[Contender; 2],
    build: impl Fn(&Contender) -> Result<T> + Sync,
) -> Result<[T; 2]> {
    // Two builds in the user's tree may share a folder.
    let (old, new) = if old.is_in_place() {
        (Ok(build(old)?), build(new))
    } else {
        rayon::join(|| build(old), || build(new))
    };
    Ok([old?, new?])
}

/// A build that ignored the layout would have us call luck a real change.
fn code_moved(as_built: &Path, relinked: &Path) -> Result<bool> {
    let (before, after) = (FunctionMap::read(as_built)?, FunctionMap::read(relinked)?);
    // `_fini` and its like follow the padding wherever that is.
    let mut functions =
        before.functions.iter().zip(&after.functions).filter(|(f, _)| !f.name.starts_with('_'));
    Ok(functions.any(|(before, after)| after.ranges[0].start >= before.ranges[0].start + LINE_BYTES as u64))
}
