//! Finds what a command reads, and keeps the files that a build may delete or overwrite before it ends.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::project::link::Argument;
use crate::toolchain::{self, Family, Flag, Language};

pub struct Keeper {
    home: PathBuf,
}

impl Keeper {
    pub fn new(home: &Path) -> Self {
        Keeper { home: home.into() }
    }

    /// A lasting path for a file as it is now. Whoever keeps the same file gets the same path.
    pub fn keep(&self, file: &Path) -> Result<PathBuf> {
        let (file, found) = (file.canonicalize()?, file.metadata()?);
        let identity =
            BuildHasherDefault::<DefaultHasher>::default().hash_one((&file, found.len(), found.modified()?));
        let folder = self.home.join(format!("kept/{identity:016x}"));
        let kept = folder.join(file.file_name().unwrap_or_default());
        std::fs::create_dir_all(folder)?;
        if std::fs::hard_link(&file, &kept).is_err() && !kept.exists() {
            std::fs::copy(&file, &kept).with_context(|| format!("cannot keep {}", file.display()))?;
        }
        Ok(kept)
    }

    /// Flags that also have the compiler list every header that it reads, and where the list will be.
    pub fn listing_headers(
        &self,
        own: &[Flag],
        source: &Path,
        object: &Path,
    ) -> (Vec<Flag>, Option<PathBuf>) {
        if !matches!(Language::of(source), Some(Language::C | Language::Cpp)) {
            return (own.to_vec(), None);
        }
        // A compiler writes one list. `-MMD` would leave the system's headers out of it.
        let whole = |flag: &Flag| match flag.first().strip_prefix("-Wp,-MMD,") {
            Some(file) => format!("-Wp,-MD,{file}").into(),
            None if flag.first() == "-MMD" => "-MD".into(),
            None => flag.clone(),
        };
        let mut flags: Vec<Flag> = own.iter().map(whole).collect();
        let named = flags.iter().rev().find_map(|flag| {
            flag.value("-MF").or_else(|| flag.first().strip_prefix("-Wp,-MD,")?.split(',').next())
        });
        let list = match named {
            Some(file) => file.into(),
            None if flags.contains(&"-MD".into()) => object.with_extension("d"),
            None => {
                let list = self.home.join(format!("tmp/{}.d", std::process::id()));
                flags.extend(["-MD".into(), Flag(vec!["-MF".into(), list.display().to_string()])]);
                list
            }
        };
        (flags, Some(list))
    }

    /// The files outside the build that a compile read, by its list of dependencies if it wrote one.
    pub fn files_read(&self, list: Option<&Path>, flags: &[Flag], source: &Path) -> Vec<PathBuf> {
        let mut files = vec![source.to_path_buf()];
        match list.and_then(|list| crate::text::read(list).ok()) {
            Some(rules) => files.extend(prerequisites(&rules)),
            None => {
                let folders = flags.iter().filter_map(|flag| Path::new(flag.value("-I")?).read_dir().ok());
                files.extend(folders.flatten().flatten().map(|file| file.path()));
            }
        }
        files.into_iter().flat_map(std::path::absolute).filter(|file| !file.starts_with(&self.home)).collect()
    }

    /// A link's arguments, and the files outside the build that they name. In `flags`, the build's own shared
    /// libraries get their whole paths, since the loader would take a relative one from the user's folder.
    pub fn sort_inputs(&self, flags: &mut [Flag]) -> Result<(Vec<Argument>, Vec<PathBuf>)> {
        let folders: Vec<PathBuf> = flags.iter().filter_map(|flag| Some(flag.value("-L")?.into())).collect();
        let mut is_static = flags.iter().any(|flag| matches!(flag.first(), "-static" | "-static-pie"));
        let (mut is_whole, mut arguments, mut outside) = (false, Vec::new(), Vec::new());
        for flag in flags {
            for option in flag.0.iter().flat_map(|word| word.split(',')) {
                match option.trim_start_matches('-') {
                    "Bstatic" | "Bdynamic" => is_static = option.ends_with("static"),
                    "whole-archive" | "no-whole-archive" => is_whole = !option.contains("no-"),
                    _ => {}
                }
            }
            let file =
                flag.file().map(Into::into).or_else(|| library(flag.value("-l")?, &folders, is_static));
            let Some(file) = file.and_then(|file| file.canonicalize().ok()) else {
                arguments.push(Argument::Flag(flag.clone()));
                continue;
            };
            let is_object =
                file.extension().is_some_and(|found| found == "o" || found == "obj" || found == "lo");
            let is_archive = file.extension().is_some_and(|found| found == "a" || found == "rlib");
            arguments.push(if !file.starts_with(&self.home) {
                outside.push(file);
                Argument::Flag(flag.clone())
            } else if is_object {
                Argument::Object(self.keep(&file)?)
            } else if is_archive {
                // A thin archive finds its members from where it lies.
                let is_thin = crate::binary::File::open(&file)?.bytes().starts_with(b"!<thin>");
                Argument::Archive {
                    path: if is_thin { file } else { self.keep(&file)? },
                    members: Vec::new(),
                    is_whole,
                }
            } else if file.to_string_lossy().contains(".so") {
                *flag = file.display().to_string().into();
                Argument::Library(file)
            } else {
                Argument::Flag(flag.clone())
            });
        }
        Ok((without_outputs(arguments), outside))
    }
}

fn without_outputs(arguments: Vec<Argument>) -> Vec<Argument> {
    let mut kept = Vec::new();
    for run in arguments.chunk_by(|a, b| matches!((a, b), (Argument::Flag(_), Argument::Flag(_)))) {
        match run {
            [Argument::Flag(_), ..] => {
                let flags = toolchain::without_outputs(run.iter().map(Argument::flag).collect(), Family::Gcc);
                kept.extend(flags.into_iter().map(Argument::Flag));
            }
            _ => kept.extend_from_slice(run),
        }
    }
    kept
}

/// The file that `-lNAME` finds in these folders.
fn library(name: &str, folders: &[PathBuf], is_static: bool) -> Option<PathBuf> {
    let names = match name.strip_prefix(':') {
        Some(exact) => vec![exact.into()],
        None => {
            ["so", "a"][usize::from(is_static)..].iter().map(|kind| format!("lib{name}.{kind}")).collect()
        }
    };
    folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|file| file.is_file())
}

/// The files after the colons of rules for `make`.
fn prerequisites(rules: &str) -> Vec<PathBuf> {
    let rules = rules.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let lists =
        rules.lines().filter(|rule| !rule.starts_with('#')).filter_map(|rule| Some(rule.split_once(": ")?.1));
    lists.flat_map(str::split_whitespace).map(|name| name.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prerequisites_may_span_lines_and_hold_blanks() {
        let found = prerequisites("a.o: a.c my\\ files/b.h \\\n /usr/include/c.h\nb.h:\n# env-dep: X\n");
        assert_eq!(found, ["a.c", "my files/b.h", "/usr/include/c.h"].map(PathBuf::from));
    }
}
