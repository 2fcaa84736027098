//! Searches paths for files that we can read, and sorts them by content.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use walkdir::{DirEntry, WalkDir};

use super::Options;
use crate::ti::{self, Listing, Target};
use crate::{binary, text};

const HOW_TO_BUILD: &str = "for source files: say how to build them, with --old and --new or with --cc";

/// A regular expression for the whole extension of assembly files, in either case.
#[derive(Clone, Default)]
pub struct Extension(Option<Regex>);

impl std::str::FromStr for Extension {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, regex::Error> {
        // TI's compiler takes `-ea=.asm` as well as `-ea=asm`.
        Regex::new(pattern)?;
        let whole = RegexBuilder::new(&format!(r"^\.?(?:{pattern})$")).case_insensitive(true).build()?;
        // As in loopdiff, a pattern such as `s*` matches nothing, and so is found in every extension.
        Ok(Extension(Some(if whole.is_match("") { Regex::new("")? } else { whole })))
    }
}

impl Extension {
    pub fn matches_everything(&self) -> bool {
        self.0.as_ref().is_some_and(|pattern| ["q", "7z", "Xy_9"].iter().all(|any| pattern.is_match(any)))
    }

    fn matches(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match &self.0 {
            Some(pattern) => pattern.is_match(&format!(".{extension}")),
            None => extension == "asm" || extension.starts_with('s'),
        }
    }
}

enum Content {
    Listing(Listing),
    /// A listing for a TI processor whose compiler does not pipeline loops.
    OtherTarget(String),
    TiObject,
    Binary,
    Assembly,
    Baseline,
    /// As a build or a redirection that failed leaves it.
    Empty,
    Other,
}

#[derive(Default)]
pub struct Found {
    pub listings: Vec<Listing>,
    pub binaries: Vec<PathBuf>,
    pub assembly: Vec<PathBuf>,
    pub baselines: Vec<PathBuf>,
    pub warnings: Vec<String>,
    other_targets: Vec<String>,
    ti_objects: Vec<PathBuf>,
    others: usize,
}

/// A file to look at, and the path that the user named to reach it.
struct Candidate<'a> {
    path: PathBuf,
    root: &'a Path,
}

impl Found {
    pub fn search(roots: &[PathBuf], options: &Options) -> Result<Found> {
        let mut found = Found::default();
        let candidates = found.walk(roots, options)?;
        let contents: Vec<_> = candidates.par_iter().map(|candidate| candidate.content(options)).collect();
        for (Candidate { path, root }, content) in candidates.into_iter().zip(contents) {
            let shown = path.display().to_string();
            if let (Some(announce), Ok(content)) = (options.announce, &content)
                && !matches!(content, Content::Other)
            {
                announce(&shown);
            }
            match content {
                Ok(Content::Listing(listing)) => found.listings.push(listing),
                Ok(Content::OtherTarget(name)) => found.other_targets.push(format!("{shown} is for {name}")),
                Ok(Content::TiObject) => found.ti_objects.push(path),
                Ok(Content::Binary) => found.binaries.push(path),
                Ok(Content::Assembly) => found.assembly.push(path),
                Ok(Content::Baseline) => found.baselines.push(path),
                Ok(Content::Empty) => found.warnings.push(format!("{shown} is empty; make it again")),
                Ok(Content::Other) if path == root => {
                    let kinds = "a TI listing, machine code or a baseline from `cyclediff loops`";
                    found.warnings.push(format!("{shown} is not {kinds}; {HOW_TO_BUILD}"));
                }
                Ok(Content::Other) => found.others += 1,
                Err(error) => found.warnings.push(format!("cannot read {shown}: {error}")),
            }
        }
        Ok(found)
    }

    fn walk<'a>(&mut self, roots: &'a [PathBuf], options: &Options) -> Result<Vec<Candidate<'a>>> {
        let mut candidates = Vec::new();
        let mut seen = HashSet::new();
        for root in roots {
            root.metadata().with_context(|| format!("cannot read {}", root.display()))?;
            let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
            let mut entries = WalkDir::new(root).follow_links(true).sort_by(by_name).into_iter();
            // The folders above the entry, with their links resolved.
            let mut real_folders: Vec<PathBuf> = Vec::new();
            while let Some(entry) = entries.next() {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(error) => {
                        self.warnings.extend(walk_warning(&error, options));
                        continue;
                    }
                };
                real_folders.truncate(entry.depth());
                let target = match real_folders.last() {
                    Some(holder) if !entry.path_is_symlink() => holder.join(entry.file_name()),
                    _ => entry.path().canonicalize().unwrap_or_else(|_| entry.path().into()),
                };
                let is_cycle = real_folders.last().is_some_and(|holder| holder.starts_with(&target));
                real_folders.push(target.clone());
                self.warnings.extend(is_cycle.then(|| cycle_warning(entry.path())));
                // Links and overlapping paths must not count a file twice.
                let is_new = !is_cycle && seen.insert(target);
                if entry.file_type().is_dir() && (!is_new || entry.file_name() == ".git") {
                    entries.skip_current_dir();
                } else if is_new && entry.file_type().is_file() {
                    candidates.push(Candidate { path: entry.into_path(), root });
                }
            }
        }
        Ok(candidates)
    }

    /// Beside TI's objects, other binaries are the host's tools or libraries.
    pub fn has_machine_code(&self) -> bool {
        self.ti_objects.is_empty() && self.binaries.len() + self.assembly.len() > 0
    }

    /// The machine code that listings in the same folders keep from being read.
    pub fn beside_listings(&self) -> Option<String> {
        let is_ours = |path: &&PathBuf| {
            binary::File::open(path).is_ok_and(|file| file.objects().iter().any(Result::is_ok))
        };
        let mut ignored = self.binaries.iter().filter(is_ours);
        let first = ignored.next()?.display();
        let more = match ignored.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!(
            "ignored the machine code beside the TI listings ({first}{more}); name its files or folder to compare it"
        ))
    }

    /// Says that listings for other processors were passed over, if any were.
    pub fn skipped(&self) -> Option<String> {
        let (first, count) = (self.other_targets.first()?, self.other_targets.len());
        Some(format!("skipped the listings for other TI targets, {count} in all: {first}"))
    }

    /// Why the search gave nothing to read, and what to do about it.
    pub fn why_empty(&self, name: &str) -> String {
        let keep_assembly = "add -mw or -k to the compiler's options, so that it keeps its .asm files";
        if let Some(object) = self.ti_objects.first() {
            format!("{} is TI object code, and the build kept no assembly; {keep_assembly}", object.display())
        } else if let Some(listing) = self.other_targets.first() {
            format!(
                "{listing}, whose compiler reports no software pipelining; only C6000 and C7000 listings can be read"
            )
        } else if !self.warnings.is_empty() {
            self.warnings.join("\n")
        } else if self.others == 0 {
            format!("{name} is empty; name a folder with TI listings, objects, libraries or programs")
        } else {
            format!(
                "{name} holds no TI listing, object, library or program\n  \
                 for a TI build that kept no assembly: {keep_assembly}; -ea names other extensions\n  \
                 {HOW_TO_BUILD}"
            )
        }
    }
}

fn cycle_warning(link: &Path) -> String {
    format!("{} is a symbolic link cycle, back to a folder above it; skipped", link.display())
}

fn walk_warning(error: &walkdir::Error, options: &Options) -> Option<String> {
    let path = error.path()?;
    let Some(cause) = error.io_error() else { return Some(cycle_warning(path)) };
    let is_stray_link = cause.kind() == std::io::ErrorKind::NotFound
        && !options.extension.matches(path)
        && !path.extension().is_some_and(|extension| extension == "o" || extension == "a");
    (!is_stray_link).then(|| format!("cannot read {}: {cause}", path.display()))
}

impl Candidate<'_> {
    fn content(&self, options: &Options) -> std::io::Result<Content> {
        let is_named = self.path == self.root;
        let extension = self.path.extension().unwrap_or_default();
        let head = head(&self.path)?;
        if head.is_empty() && (is_named || extension.eq_ignore_ascii_case("asm")) {
            return Ok(Content::Empty);
        } else if ti::is_object(&head) {
            return Ok(Content::TiObject);
        } else if binary::is_binary(&head) || extension == "o" {
            return Ok(Content::Binary);
        } else if is_named && is_json(&head) {
            return Ok(Content::Baseline);
        } else if !is_named && !options.extension.matches(&self.path) {
            return Ok(Content::Other);
        }
        let shown = self.path.display().to_string();
        let mut listing = ti::read(&shown, text::decoded(File::open(&self.path)?), options.native.bodies)?;
        Ok(match listing.compiler.as_ref().map(|compiler| &compiler.target) {
            Some(Target::Other(name)) => Content::OtherTarget(name.clone()),
            // `.S` in a folder is source code that needs its build's preprocessor options.
            None if listing.loops.is_empty() && (extension == "s" || is_named && extension == "S") => {
                Content::Assembly
            }
            None if listing.loops.is_empty() => Content::Other,
            _ => {
                // Without debug information, the listing's folder is all that tells two `util.c` apart.
                let folder =
                    self.path.strip_prefix(self.root).ok().and_then(Path::parent).or(self.path.parent());
                for found in listing.loops.iter_mut().filter(|found| found.directory.is_none()) {
                    found.directory = folder.map(|folder| folder.display().to_string());
                }
                Content::Listing(listing)
            }
        })
    }
}

pub fn head(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(64);
    File::open(path)?.take(64).read_to_end(&mut head)?;
    Ok(head)
}

pub fn is_json(head: &[u8]) -> bool {
    let mut start = Vec::new();
    text::decoded(head).read_to_end(&mut start).is_ok() && start.trim_ascii_start().starts_with(b"{")
}
