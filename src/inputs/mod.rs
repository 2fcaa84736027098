//! Turns the paths that a user names into builds. A file's content picks its reader.

mod baseline;
mod listings;
mod machine_code;
mod walk;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::loops::Build;
use crate::native;
pub use baseline::{cpu as baseline_cpu, write as baseline_text};
pub use walk::Extension;
use walk::Found;

#[derive(Clone, Default)]
pub struct Options {
    pub native: native::Options,
    /// Which files in a folder may be assembly.
    pub extension: Extension,
    /// Is told the name of each file that is read.
    pub announce: Option<fn(&str)>,
}

/// What to call the build at `paths`.
pub fn name(paths: &[PathBuf]) -> String {
    const MOST: usize = 3;
    let shown: Vec<_> = paths.iter().take(MOST).map(|path| path.display().to_string()).collect();
    let more = if paths.len() > MOST { format!(" and {} more", paths.len() - MOST) } else { String::new() };
    shown.join(", ") + &more
}

/// Reads all that lies at `paths` as one build.
pub fn read(name: &str, paths: &[PathBuf], options: &Options) -> Result<Build> {
    let mut found = Found::search(paths, options)?;
    let mut build = if let Some(path) = found.baselines.first() {
        ensure!(paths.len() == 1, "{} is a saved build; name it alone", path.display());
        baseline::read(path, options.native.ignore_placement)?
    } else if !found.listings.is_empty() {
        Build { ignored: found.beside_listings(), ..listings::merge(std::mem::take(&mut found.listings)) }
    } else if found.has_machine_code() {
        machine_code::read(&found, &options.native)?
    } else {
        bail!(found.why_empty(name));
    };
    build.name = name.into();
    build.notes.extend(found.skipped());
    build.warnings.append(&mut found.warnings);
    Ok(build)
}

/// Reads the two sides of a comparison, each by its name and paths. A source file informs both or neither.
pub fn read_both(
    sides: [(&str, &[PathBuf]); 2],
    mirrors: [Option<PathBuf>; 2],
    options: &Options,
) -> Result<[Build; 2]> {
    let read = |side: usize, other: Option<&Build>| {
        let unread = other.map(|other| other.sources.unread.clone()).unwrap_or_default();
        let native = native::Options {
            unread,
            functions: true,
            mirror: mirrors[side].clone(),
            ..options.native.clone()
        };
        read(sides[side].0, sides[side].1, &Options { native, ..options.clone() })
    };
    let mut old = read(0, None)?;
    let new = read(1, Some(&old))?;
    if !old.sources.read.is_disjoint(&new.sources.unread) {
        old = read(0, Some(&new))?;
    }
    Ok([old, new])
}

/// Reads the TI listings at `paths` as one build for each compiler version that has loops, oldest
/// first. Each is named after the folders that hold it.
pub fn read_versions(paths: &[PathBuf], options: &Options) -> Result<Versions> {
    let name = &name(paths);
    let mut found = Found::search(paths, options)?;
    if found.listings.is_empty() {
        ensure!(found.has_machine_code() || !found.baselines.is_empty(), found.why_empty(name));
        bail!(
            "{name} holds no TI listings, which alone are told apart by compiler version; \
             compare two builds with `cyclediff OLD NEW`, or list one with `cyclediff loops PATH`"
        );
    }
    found.warnings.extend(found.listings.iter_mut().flat_map(|listing| listing.warnings.drain(..)));
    let (skipped, ignored) = (found.skipped(), found.beside_listings());
    let mut builds = listings::by_version(found.listings);
    builds.iter_mut().for_each(|build| build.notes.extend(skipped.clone()));
    builds.iter_mut().for_each(|build| build.ignored.clone_from(&ignored));
    Ok(Versions { builds, warnings: found.warnings })
}

pub struct Versions {
    pub builds: Vec<Build>,
    pub warnings: Vec<String>,
}

impl Versions {
    /// The older and the newer build.
    pub fn into_sides(mut self, name: &str) -> Result<[Build; 2]> {
        // Assembly that a person wrote can hold a pasted pipeline report, but is of no compiler version.
        self.builds.retain(|build| build.compiler.is_some());
        let describe = |build: &Build| {
            let [target, version] =
                [&build.target, &build.compiler].map(|text| text.as_deref().unwrap_or("?"));
            format!("\n  {target} {version} in {}", build.name)
        };
        let found: String = self.builds.iter().map(describe).collect();
        let count = self.builds.len();
        ensure!(
            count > 0,
            "no listing in {name} has both a compiler's banner and loops, so there is nothing to compare"
        );
        let advice = "name the old and the new folder: cyclediff OLD NEW";
        let Ok(mut sides) = <[Build; 2]>::try_from(self.builds) else {
            bail!(
                "a comparison needs two compiler versions, but {name} has loops from {count}:{found}\n{advice}"
            );
        };
        ensure!(
            sides[0].target == sides[1].target,
            "versions for different targets have no order:{found}\n{advice}"
        );
        sides[0].warnings = self.warnings;
        Ok(sides)
    }
}
