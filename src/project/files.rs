//! Links and dates, by which a copy of a file passes for its original.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

/// How many folders above a program it may look for its own files, as with `$ORIGIN/../lib`.
const LEVELS_SEEN: usize = 3;

pub fn symlink(target: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    let made = std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    let made = std::fs::copy(target, link).map(drop);
    made.with_context(|| format!("cannot make the link {}", link.display()))
}

/// Not the epoch itself, which some build tools take for a missing file.
pub fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)
}

/// A free path in `folder`, around which links make it look like the surroundings of `program`.
pub fn among_neighbours(program: &Path, folder: &Path) -> Result<PathBuf> {
    let mut steps: Vec<_> =
        program.ancestors().take(LEVELS_SEEN).filter(|step| step.parent().is_some()).collect();
    steps.reverse();
    let mut place = folder.join("tree");
    for step in steps {
        std::fs::create_dir_all(&place)?;
        let neighbours = step.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        for neighbour in neighbours.filter(|neighbour| neighbour.path() != step) {
            symlink(&neighbour.path(), &place.join(neighbour.file_name()))?;
        }
        place.push(step.file_name().unwrap_or_default());
    }
    Ok(place)
}
