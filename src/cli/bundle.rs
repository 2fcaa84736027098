//! The folder that `--bundle` fills.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::destination;
use super::output::write_whole;
use crate::report::passes::{BUNDLE_FILES, is_bundle_summary};

/// Refuses a folder in which a bundle would replace files that no bundle wrote.
pub fn check(folder: &Path) -> Result<()> {
    let shown = folder.display();
    ensure!(folder.is_dir() || !folder.exists(), "{shown} is a file; --bundle takes a folder");
    let is_bundle = crate::text::read(&folder.join("summary.md")).is_ok_and(|text| is_bundle_summary(&text));
    if let Some(name) = BUNDLE_FILES.iter().find(|name| folder.join(name).exists()) {
        ensure!(is_bundle, "{shown} has a {name} that is not from a bundle; name another folder");
    }
    let absolute = std::path::absolute(folder)?;
    let nearest = absolute.ancestors().find(|above| above.exists()).unwrap_or(&absolute);
    destination::check(&nearest.join(".cyclediff")).with_context(|| format!("cannot write in {shown}"))
}

/// Leaves nothing of an earlier bundle, which may show other code.
pub fn write(folder: &Path, files: &[(String, String)]) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let stale = BUNDLE_FILES.iter().filter(|name| files.iter().all(|(fresh, _)| fresh != *name));
    for path in stale.map(|name| folder.join(name)).filter(|path| path.exists()) {
        std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    files.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes()))
}
