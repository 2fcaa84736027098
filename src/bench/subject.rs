//! One side's program, and the means to link it again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::layout::{LINE_BYTES, Layout};
use super::symbols::Symbols;
use crate::toolchain::{Linkable, Scratch, interrupt, process};

pub struct Subject {
    /// What the user called it.
    pub name: String,
    /// The program as built.
    pub program: PathBuf,
    source: Source,
}

enum Source {
    Fixed,
    Objects(Linkable),
    Project(Project),
}

impl Subject {
    /// A program that can only be run as it is.
    pub fn fixed(name: &str, program: &Path) -> Self {
        Subject { name: name.into(), program: program.into(), source: Source::Fixed }
    }

    /// Links `objects` into `program`, and keeps them for other layouts.
    pub fn linked(name: &str, objects: Linkable, program: &Path) -> Result<Self> {
        objects.link(program, None)?;
        Ok(Subject { name: name.into(), program: program.into(), source: Source::Objects(objects) })
    }

    /// Runs a shell command that makes `product`.
    pub fn project(command: &str, product: &Path) -> Result<Self> {
        let scratch = Scratch::new()?;
        let program = scratch.path().join(product.file_name().context("a program's path ends in its name")?);
        let mut project = Project {
            command: command.into(),
            product: product.into(),
            kept: None,
            was_padded: false.into(),
            scratch,
        };
        project.build(None, &program)?;
        project.kept = Some(Kept { copy: program.clone(), time: SystemTime::now() });
        let source = Source::Project(project);
        Ok(Subject { name: product.display().to_string(), program, source })
    }

    /// Whether the program is a temporary file of ours.
    pub fn is_built(&self) -> bool {
        !matches!(self.source, Source::Fixed)
    }

    pub(super) fn is_project(&self) -> bool {
        matches!(self.source, Source::Project(_))
    }

    /// Refuses a run that loaded one of `files` after a later build had replaced it. We keep a copy of only
    /// the program, so such a run has the other side's code, or another layout's.
    pub(super) fn check_libraries<'a>(
        &self,
        files: impl Iterator<Item = &'a Path>,
        run_started: SystemTime,
    ) -> Result<()> {
        let Source::Project(Project { kept: Some(kept), .. }) = &self.source else { return Ok(()) };
        for file in files.collect::<BTreeSet<_>>() {
            let written = file.metadata().and_then(|metadata| metadata.modified());
            ensure!(
                !written.is_ok_and(|written| (kept.time..run_started).contains(&written)),
                "{} runs code in {}, which a later build replaced; link it statically, \
                 or build each side in a folder of its own and add --no-layouts",
                self.name,
                file.display()
            );
        }
        Ok(())
    }

    /// Links the program in `folder`.
    pub(super) fn link(&self, layout: Layout, folder: &Path) -> Result<PathBuf> {
        let program = folder.join(self.program.file_name().unwrap_or_default());
        match &self.source {
            Source::Fixed => return Ok(self.program.clone()),
            Source::Objects(objects) => {
                objects.link(&program, Some(&layout.assemble(objects.driver(), folder)?))?;
            }
            Source::Project(project) => {
                let padding = layout.assemble(&"cc".parse()?, project.scratch.path())?;
                project.build(Some(&padding), &program)?;
                ensure!(
                    code_moved(&self.program, &program)?,
                    "`{}` did not move the code of {}; it must link again and give $LDFLAGS to the linker, \
                     before the objects if that is lld or mold",
                    project.command,
                    self.name
                );
            }
        }
        Ok(program)
    }
}

/// A build that ignored the layout would have us call luck a real change.
fn code_moved(as_built: &Path, relinked: &Path) -> Result<bool> {
    let (before, after) = (Symbols::read(as_built)?, Symbols::read(relinked)?);
    // `_fini` and its like follow the padding wherever that is.
    let mut functions =
        before.functions.iter().zip(&after.functions).filter(|(f, _)| !f.name.starts_with('_'));
    Ok(functions.any(|(before, after)| after.ranges[0].start >= before.ranges[0].start + LINE_BYTES as u64))
}

/// A project with a build of its own.
struct Project {
    command: String,
    product: PathBuf,
    kept: Option<Kept>,
    was_padded: AtomicBool,
    scratch: Scratch,
}

/// The product as built, and when that build ended.
struct Kept {
    copy: PathBuf,
    time: SystemTime,
}

impl Project {
    fn build(&self, padding: Option<&Path>, copy: &Path) -> Result<()> {
        let mut command = process::command("sh");
        // A linker that Ctrl-C ends cannot remove its own temporary files.
        command.args(["-c", &self.command]).env("TMPDIR", self.scratch.path());
        if let Some(padding) = padding {
            self.was_padded.store(true, Ordering::Relaxed);
            let own = std::env::var("LDFLAGS").unwrap_or_default();
            let flags = format!("{} {own}", shell_words::quote(&padding.to_string_lossy()));
            command.env("LDFLAGS", flags.trim_end());
        }
        // `make` does not notice new flags, but it links a product that looks out of date.
        let date = || self.product.metadata().and_then(|found| found.modified()).ok();
        let set_date = |date| _ = std::fs::File::open(&self.product).and_then(|file| file.set_modified(date));
        let own_date = date();
        let _deferral = interrupt::defer();
        set_date(long_ago());
        let built = process::output(&mut command, None);
        if let Some(own_date) = own_date.filter(|_| date() == Some(long_ago())) {
            set_date(own_date);
        }
        built.context("the build failed")?;
        let copied = std::fs::copy(&self.product, copy).map(drop);
        copied.with_context(|| format!("`{}` did not make {}", self.command, self.product.display()))
    }
}

/// Not the epoch itself, which some build tools take for a missing file.
fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(86_400)
}

impl Drop for Project {
    /// Leaves the project without padding. A build also clears flags that it has stored, as CMake does.
    fn drop(&mut self) {
        let Some(kept) = self.kept.as_ref().filter(|_| self.was_padded.load(Ordering::Relaxed)) else {
            return;
        };
        if interrupt::tidying(|| self.build(None, &self.scratch.path().join("restored.tmp"))).is_err() {
            let _ = std::fs::copy(&kept.copy, &self.product);
        }
    }
}
