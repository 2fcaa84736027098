//! A program that the user's own command builds, in their own tree and with their own compilers.
//!
//! Such a build may have its compilers' paths stored, where no shim reaches. So it is not recorded: it is run
//! again for each layout, with the padding in `LDFLAGS`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::link::Link;
use super::relink::among_neighbours;
use super::{Project, Toolset};
use crate::toolchain::{Scratch, interrupt, process, progress};

pub struct InPlace {
    command: String,
    product: PathBuf,
    /// The product as built, and when that build ended.
    copy: PathBuf,
    pub built: SystemTime,
    was_padded: AtomicBool,
    scratch: Arc<Scratch>,
}

pub fn build(command: &str, product: &Path) -> Result<Project> {
    let mut in_place = InPlace {
        command: command.into(),
        product: product.into(),
        copy: PathBuf::new(),
        built: SystemTime::now(),
        was_padded: false.into(),
        scratch: Arc::new(Scratch::new()?),
    };
    let folder = in_place.scratch.path().canonicalize()?;
    let shown = progress::waiting(format!("running `{command}`"));
    in_place.run(None)?;
    drop(shown);
    in_place.copy = in_place.copy_to(&folder)?;
    in_place.built = SystemTime::now();
    let mut project = Project::new(Toolset::new("cc".parse()?));
    project.links.push(Link::of_objects(std::iter::empty(), in_place.copy.clone()));
    project.code.push(in_place.copy.clone());
    project.homes.push((folder, in_place.scratch.clone()));
    project.in_place = Some(Arc::new(in_place));
    Ok(project)
}

impl InPlace {
    pub fn relink(&self, padding: &Path, folder: &Path) -> Result<PathBuf> {
        // A build may store its flags, so the padding must last until the build that clears them.
        let kept = self.scratch.path().join(padding.file_name().unwrap_or_default());
        std::fs::copy(padding, &kept)?;
        self.was_padded.store(true, Ordering::Relaxed);
        self.run(Some(&kept))?;
        self.copy_to(folder)
    }

    fn run(&self, padding: Option<&Path>) -> Result<()> {
        let mut command = process::command("sh");
        // A linker that Ctrl-C ends cannot remove its own temporary files.
        command.args(["-c", &self.command]).env("TMPDIR", self.scratch.path());
        if let Some(padding) = padding {
            let own = std::env::var("LDFLAGS").unwrap_or_default();
            let flags = format!("{} {own}", shell_words::quote(&padding.to_string_lossy()));
            command.env("LDFLAGS", flags.trim_end());
        }
        // `make` does not notice new flags, but it links a product that looks out of date.
        let date = || self.product.metadata().and_then(|found| found.modified()).ok();
        let set_date = |date| _ = std::fs::File::open(&self.product).and_then(|file| file.set_modified(date));
        let (own_date, _deferral) = (date(), interrupt::defer());
        set_date(long_ago());
        let built = process::output(&mut command, None);
        if let Some(own_date) = own_date.filter(|_| date() == Some(long_ago())) {
            set_date(own_date);
        }
        built.map(drop).context("the build failed")
    }

    /// The next build replaces the product. The copy finds by `$ORIGIN` what the product does.
    fn copy_to(&self, folder: &Path) -> Result<PathBuf> {
        let missing = || format!("`{}` did not make {}", self.command, self.product.display());
        let product = self.product.canonicalize().with_context(missing)?;
        let copy = among_neighbours(&product, folder)?;
        std::fs::copy(&product, &copy).with_context(missing)?;
        Ok(copy)
    }
}

/// Not the epoch itself, which some build tools take for a missing file.
pub(super) fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)
}

impl Drop for InPlace {
    /// Leaves the project without padding. A build also clears flags that it has stored, as CMake does.
    fn drop(&mut self) {
        if self.was_padded.load(Ordering::Relaxed) && interrupt::tidying(|| self.run(None)).is_err() {
            let _ = std::fs::copy(&self.copy, &self.product);
        }
    }
}
