//! Profile-guided builds.
//!
//! GCC finds a unit's profile by the path of its object, and our objects lie elsewhere than those of the
//! training build. So we find each profile ourselves, and put a copy beside the object.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::toolchain::{CompileLine, Family, Flag};

/// What GCC and Clang say when they compile without the profile that they were given.
const COMPLAINTS: [&str; 4] =
    ["missing-profile]", "coverage-mismatch]", "profile-instr-unprofiled]", "profile-instr-out-of-date]"];

/// The `.gcda` files that a side's line asks for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Profiles(pub Vec<PathBuf>);

impl Profiles {
    /// Searches the folder that the line names, or else `home` to this `depth`.
    pub fn find(line: &CompileLine, home: &Path, depth: usize) -> Result<Self> {
        let flags = line.parsed();
        let is_used = |flag: &Flag| matches!(&*flag.setting(), "-fprofile-use" | "-fbranch-probabilities");
        if line.family()? != Family::Gcc || !flags.iter().any(is_used) {
            return Ok(Profiles::default());
        }
        let named =
            flags.iter().rev().find_map(|flag| flag.value("-fprofile-use").or(flag.value("-fprofile-dir")));
        let walk =
            named.map_or_else(|| WalkDir::new(home).max_depth(depth), WalkDir::new).sort_by_file_name();
        let files = walk.into_iter().flatten().map(|entry| std::path::absolute(entry.path()));
        Ok(Profiles(files.flatten().filter(|path| path.extension() == Some("gcda".as_ref())).collect()))
    }

    /// The flags that have GCC look beside the object.
    pub fn respell(&self, mut flags: Vec<Flag>) -> Vec<Flag> {
        if !self.0.is_empty() {
            flags.retain(|flag| flag.value("-fprofile-dir").is_none());
            let named = flags.iter_mut().filter(|flag| flag.value("-fprofile-use").is_some());
            named.for_each(|flag| *flag = "-fprofile-use".into());
        }
        flags
    }

    /// Puts the profile of `source` beside `object`. Of several, it is the one whose path is most like theirs.
    pub fn supply(&self, source: &Path, object: &Path) -> Result<()> {
        let [stem, name] =
            [source.file_stem(), source.file_name()].map(|part| part.unwrap_or_default().to_string_lossy());
        let likeness = |profile: &PathBuf| {
            // GCC writes a whole path as one name, with `#` for each slash, and puts `PROGRAM-` before a stem.
            let path = PathBuf::from(profile.to_string_lossy().replace('#', "/")).with_extension("");
            let own = path.file_name()?.to_string_lossy().into_owned();
            let is_exact = own == stem || own == name;
            (is_exact || own.ends_with(&format!("-{stem}"))).then_some(())?;
            let shared = |other: &Path| {
                path.iter().rev().zip(other.iter().rev()).skip(1).take_while(|(a, b)| a == b).count()
            };
            Some((is_exact, shared(object).max(shared(source)), profile.metadata().ok()?.modified().ok()?))
        };
        let ranked = self.0.iter().filter_map(|profile| Some((likeness(profile)?, profile)));
        let Some((_, profile)) = ranked.max() else { return Ok(()) };
        let copied = std::fs::copy(profile, object.with_extension("gcda")).map(drop);
        copied.with_context(|| format!("cannot copy the profile {}", profile.display()))
    }
}

/// A warning, if a build's output shows code that was compiled without its profile.
pub fn warning(line: &CompileLine, said: &str) -> Option<String> {
    let is_complaint = |text: &&str| COMPLAINTS.iter().any(|complaint| text.contains(complaint));
    let first = said.lines().find(is_complaint)?;
    let place = first.split(':').next().unwrap_or_default();
    let kind = first.rsplit_once(" [").map_or("", |(_, flag)| flag.trim_end_matches(']'));
    Some(format!(
        "`{line}` has no fitting profile for {place}, and perhaps for more ({kind}); \
         that code is built without one, so train it again"
    ))
}
