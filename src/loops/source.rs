//! Source paths, which may have been recorded on another system than this one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::{Build, Loop};

const LIBRARY_FOLDERS: &[&str] = &[
    "/include/c++/",
    "/lib/gcc/",
    "/lib/gcc-cross/",
    "/lib/clang/",
    "/rustc/",
    "/rustlib/",
    "/rust/deps/",
    "/VC/Tools/MSVC/",
    "/vctools/crt/",
    "VCCRT/",
    "minkernel/crts/",
    "/Windows Kits/",
    "/mingw-w64-crt/",
    "/mingw-w64/include/",
];
const LIBRARY_SCOPES: [&str; 5] = ["std::", "core::", "alloc::", "__gnu_cxx::", "__cxxabiv1::"];
const START_UP: [&str; 8] = [
    "_start",
    "_init",
    "_fini",
    "frame_dummy",
    "register_tm_clones",
    "deregister_tm_clones",
    "__do_global_dtors_aux",
    "call_weak_fn",
];

/// Whether the file belongs to the language's standard library. Other dependencies are the user's code.
pub fn is_library(path: &str) -> bool {
    let is_libc = |header: &str| {
        header
            .split_once('/')
            .is_none_or(|(folder, _)| matches!(folder, "bits" | "sys") || folder.contains("-linux-"))
    };
    LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder))
        || path.split_once("/usr/include/").is_some_and(|(_, header)| is_libc(header))
}

/// The same for a function, which without a file is known by its name.
pub fn is_library_code(file: Option<&str>, function: &str) -> bool {
    let by_name = || {
        LIBRARY_SCOPES.iter().any(|scope| function.trim_start_matches('<').starts_with(scope))
            || START_UP.contains(&function)
    };
    file.map_or_else(by_name, is_library)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Loop {
    pub fn is_library(&self) -> bool {
        self.precompiled || is_library_code(self.file.as_deref(), &self.function)
    }

    /// The function in whose text the loop stands.
    pub fn owner(&self) -> &str {
        self.inlined.last().map_or(&self.function, |call| &call.callee)
    }

    /// `file` from the root that the build knew, with forward slashes and without `.` and `..`.
    pub fn source_path(&self) -> Option<String> {
        let file = self.file.as_deref()?;
        let is_absolute = matches!(file.as_bytes(), [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
        Some(match self.directory.as_deref().filter(|directory| !is_absolute && !directory.is_empty()) {
            Some(directory) => normalize(&format!("{directory}/{file}")),
            None => normalize(file),
        })
    }
}

impl Build {
    /// Where the text of a loop's source file is, unless that is gone or no longer what was compiled.
    pub fn source_file(&self, found: &Loop) -> Option<PathBuf> {
        let recorded = normalize(found.file.as_deref()?);
        // A listing that names no source file lends its own name, but the line is not one of its lines.
        let is_listing = found.code().is_none() && Path::new(&found.origin.path).ends_with(&recorded);
        if is_listing || self.sources.stale.contains(file_name(&recorded)) {
            return None;
        }
        let beside_build = Path::new(&found.origin.path).with_file_name(&recorded);
        let candidates = [found.source_path()?.into(), beside_build, recorded.into()];
        candidates.iter().map(|path| text_path(path, self.mirror.as_deref())).find(|path| path.is_file())
    }

    /// The loop at `index`, and then each loop around it.
    pub fn outwards(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&at| self.loops[at].parent)
    }

    /// Numbers the machine loops of each file and line, in order of appearance.
    pub fn number_implementations(&mut self) {
        let mut counts = FxHashMap::default();
        for found in &mut self.loops {
            let unplaced = found.line.is_none().then(|| found.function.clone());
            let count = counts.entry((found.source_path(), found.line, unplaced)).or_insert(0);
            found.implementation = *count;
            *count += 1;
        }
    }

    /// Drops the loops that `keep` refuses. A loop whose parent goes has none.
    pub fn retain_loops(&mut self, keep: impl Fn(&Loop) -> bool) {
        let mut next = 0..;
        let places: Vec<_> = self.loops.iter().map(|found| keep(found).then(|| next.next())?).collect();
        let mut kept = places.iter().map(Option::is_some);
        self.loops.retain(|_| kept.next() == Some(true));
        for found in &mut self.loops {
            found.parent = found.parent.and_then(|parent| places[parent]);
        }
    }

    /// Gives temporary files the names by which the user knows them.
    pub fn rename_origins(&mut self, names: &HashMap<String, String>) {
        for found in &mut self.loops {
            if let Some(name) = names.get(&found.origin.path) {
                found.origin.path.clone_from(name);
            }
        }
        for message in self.notes.iter_mut().chain(&mut self.warnings) {
            *message = names.iter().fold(message.clone(), |text, (from, to)| text.replace(from, to));
        }
    }

    /// Each loop's source file, with just enough path to tell it from the build's other files.
    pub fn short_files(&self) -> Vec<Option<String>> {
        let paths: Vec<_> = self.loops.iter().map(Loop::source_path).collect();
        let short = short_names(paths.iter().flatten().map(String::as_str));
        paths.iter().map(|path| Some(short[path.as_deref()?].to_string())).collect()
    }
}

/// Where the text of a source is: under `mirror`, if it has the file.
pub fn text_path(path: &Path, mirror: Option<&Path>) -> PathBuf {
    let copy = mirror.zip(path.strip_prefix("/").ok()).map(|(mirror, inside)| mirror.join(inside));
    copy.filter(|copy| copy.exists()).unwrap_or_else(|| path.into())
}

pub fn normalize(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// The ends of a normalized path, shortest first: `c.h`, `b/c.h`, `a/b/c.h`.
pub fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[slash + 1..]).chain([path])
}

/// For each normalized path, its shortest end that no other has.
pub fn short_names<'a>(paths: impl IntoIterator<Item = &'a str>) -> HashMap<&'a str, &'a str> {
    let mut names: HashMap<&str, &str> = paths.into_iter().map(|path| (path, path)).collect();
    let mut users: HashMap<&str, usize> = HashMap::new();
    for suffix in names.keys().flat_map(|path| suffixes(path)) {
        *users.entry(suffix).or_default() += 1;
    }
    for (path, name) in &mut names {
        *name = suffixes(path).find(|suffix| users[suffix] == 1).unwrap_or(path);
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_resolve_against_the_compile_folder_on_any_system() {
        let path = |directory: &str, file: &str| {
            Loop { directory: Some(directory.into()), file: Some(file.into()), ..Loop::default() }
                .source_path()
        };
        assert_eq!(path(r"C:\My Work\Debug", "../x.c").unwrap(), "C:/My Work/x.c");
        assert_eq!(path("/build", r"D:\src\.\x.c").unwrap(), "D:/src/x.c");
        assert_eq!(path("", "../../x.c").unwrap(), "../../x.c");
    }

    #[test]
    fn only_standard_libraries_are_not_the_users() {
        for path in [
            "/usr/include/string.h",
            "/usr/include/x86_64-linux-gnu/bits/stdio.h",
            "/usr/include/c++/12/vector",
        ] {
            assert!(is_library(path), "{path}");
        }
        for path in ["/usr/include/eigen3/Eigen/src/Core/Dot.h", "/home/me/.cargo/registry/src/x/lib.rs"] {
            assert!(!is_library(path), "{path}");
        }
    }

    #[test]
    fn names_keep_just_enough_path() {
        let names = short_names(["/p/a/util.c", "/p/b/util.c", "/p/a/main.c", "util.c"]);
        assert_eq!(names["/p/a/util.c"], "a/util.c");
        assert_eq!(names["/p/a/main.c"], "main.c");
        assert_eq!(names["util.c"], "util.c");
    }
}
