//! A program that the user's own command builds, in their own tree and with their own compilers.
//!
//! Such a build may have its compilers' paths stored, where no shim reaches. So it is not recorded: it is run
//! again for each layout, with the same arrangement as any other project gets, in `LDFLAGS`.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::arrangement::Arrangement;
use super::files::{among_neighbours, long_ago};
use crate::toolchain::{Scratch, flags, interrupt, process, progress};

pub struct InPlace {
    command: String,
    product: PathBuf,
    /// The product as built, and when that build ended.
    pub copy: PathBuf,
    pub built: SystemTime,
    was_padded: AtomicBool,
    scratch: Scratch,
}

impl InPlace {
    pub fn build(command: &str, product: &Path) -> Result<Self> {
        let mut in_place = InPlace {
            command: command.into(),
            product: product.into(),
            copy: PathBuf::new(),
            built: SystemTime::now(),
            was_padded: false.into(),
            scratch: Scratch::new()?,
        };
        let _shown = progress::waiting(format!("running `{command}`"));
        in_place.run(None)?;
        in_place.copy = in_place.copy_to(&in_place.folder()?)?;
        in_place.built = SystemTime::now();
        Ok(in_place)
    }

    /// Where its copies lie.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(self.scratch.path().canonicalize()?)
    }

    pub fn relink(&self, arrangement: &Arrangement, folder: &Path) -> Result<PathBuf> {
        // A build may store its flags, so their files must last until the build that clears them.
        let keep = |path: &PathBuf| {
            let kept = self.scratch.path().join(path.file_name().unwrap_or_default());
            std::fs::copy(path, &kept).map(|_| kept)
        };
        let (padding, script) =
            (keep(&arrangement.padding)?, arrangement.script.as_ref().map(keep).transpose()?);
        self.was_padded.store(true, Ordering::Relaxed);
        self.run(Some(&Arrangement { padding, script, seed: arrangement.seed }))?;
        self.copy_to(folder)
    }

    fn run(&self, arrangement: Option<&Arrangement>) -> Result<()> {
        let mut command = process::command("sh");
        // A linker that Ctrl-C ends cannot remove its own temporary files.
        command.args(["-c", &self.command]).env("TMPDIR", self.scratch.path());
        if let Some(arrangement) = arrangement {
            let own = std::env::var("LDFLAGS").unwrap_or_default();
            let ours = [arrangement.padding.display().to_string().into()]
                .into_iter()
                .chain(arrangement.script_flag());
            let flags = format!("{} {own}", shell_words::join(flags::words(ours)));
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

impl Drop for InPlace {
    /// Leaves the project without padding. A build also clears flags that it has stored, as CMake does.
    fn drop(&mut self) {
        if self.was_padded.load(Ordering::Relaxed) && interrupt::tidying(|| self.run(None)).is_err() {
            let _ = std::fs::copy(&self.copy, &self.product);
        }
    }
}
