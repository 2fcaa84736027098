//! One link, with the project's own files told apart from the other arguments.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::toolset::{Invocation, Toolset};
use crate::toolchain::{Flag, process};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    Flag(Flag),
    Object(PathBuf),
    Archive {
        path: PathBuf,
        /// The objects of the units that it holds.
        members: Vec<PathBuf>,
        /// Every member is linked, and not just those that are needed.
        is_whole: bool,
    },
    /// The output of another link.
    Library(PathBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub call: Invocation,
    pub arguments: Vec<Argument>,
    /// Libraries that must follow the side's own.
    pub last: Vec<String>,
    pub output: PathBuf,
}

impl Argument {
    pub fn flag(&self) -> Flag {
        match self {
            Argument::Flag(flag) => flag.clone(),
            Argument::Object(path) | Argument::Archive { path, .. } | Argument::Library(path) => {
                path.display().to_string().into()
            }
        }
    }
}

impl Link {
    pub fn of_objects(objects: impl Iterator<Item = PathBuf>, output: PathBuf) -> Self {
        Link {
            call: Invocation::default(),
            arguments: objects.map(Argument::Object).collect(),
            last: Vec::new(),
            output,
        }
    }

    pub fn flags(&self) -> Vec<Flag> {
        self.arguments.iter().map(Argument::flag).collect()
    }

    pub fn is_library(&self) -> bool {
        self.flags().iter().any(|flag| matches!(flag.first(), "-shared" | "--shared" | "-Wl,-shared"))
    }

    /// The name by which the loader looks for it.
    pub fn file_name(&self) -> PathBuf {
        static SONAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[\n,]-(?:-?soname|h)[=,\n](?:-Wl,|-Xlinker\n)?(?:[^,\n]*/)?([^,\n]+)")
                .expect("a valid pattern")
        });
        let words = crate::toolchain::flags::words(self.flags()).join("\n");
        let soname = SONAME.captures(&words).map(|found| found[1].into());
        soname.unwrap_or_else(|| self.output.file_name().unwrap_or_default().into())
    }

    pub fn libraries(&self) -> impl Iterator<Item = &Path> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Library(path) => Some(path.as_path()),
            _ => None,
        })
    }

    /// The units' objects that it may take in.
    pub fn objects(&self) -> impl Iterator<Item = &PathBuf> {
        self.arguments.iter().flat_map(|argument| match argument {
            Argument::Object(path) => std::slice::from_ref(path),
            Argument::Archive { members, .. } => members,
            _ => &[],
        })
    }

    /// Those of its objects that lie in archives.
    pub fn members(&self) -> impl Iterator<Item = &PathBuf> {
        self.objects().filter(|object| !self.arguments.contains(&Argument::Object(object.to_path_buf())))
    }

    pub fn run(&self, toolset: &Toolset) -> Result<()> {
        let line = toolset.link_line(&self.call, &self.flags())?.plus(&self.last);
        let mut command = line.command();
        command.arg("-o").arg(&self.output).envs(self.output.parent().map(|folder| ("TMPDIR", folder)));
        process::output(&mut command, toolset.line.timeout()).map(drop)
    }
}

/// Has the loader look in `folder` first: before `LD_LIBRARY_PATH`, and for the libraries' own libraries too.
/// Otherwise both sides could get an installed copy. They go before and after the other arguments.
pub fn search_first(folder: &Path) -> [Flag; 2] {
    [format!("-Wl,-rpath,{}", folder.display()).into(), "-Wl,--disable-new-dtags".into()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_by_its_soname_in_each_spelling() {
        for flags in
            ["-Wl,-soname,a.so.1", "-Wl,-O1,--soname=a.so.1,-x", "-Wl,-soname -Wl,a.so.1", "-Wl,-h,a.so.1"]
        {
            let mut link = Link::of_objects(["a.o".into()].into_iter(), "a.so.1.2".into());
            assert_eq!(link.file_name(), Path::new("a.so.1.2"));
            link.arguments.extend(flags.split(' ').map(|word| Argument::Flag(word.into())));
            assert_eq!(link.file_name(), Path::new("a.so.1"), "{flags}");
        }
    }
}
