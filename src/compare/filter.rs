//! Choosing loops by file, function and line.

use anyhow::{Context, Result};
use regex::Regex;

use super::Row;
use super::weight::FunctionCost;
use crate::binary::base_name;
use crate::loops::{Loop, Origin, source};

/// Lists of patterns, in which `*` stands for any text. An empty list says nothing.
#[derive(Clone, Default)]
pub struct Filter {
    files: Option<Regex>,
    functions: Option<Regex>,
    excluded_files: Option<Regex>,
    excluded_functions: Option<Regex>,
}

impl Filter {
    /// Each pair is the patterns to keep and those to leave out. A file pattern matches whole parts of
    /// a path, so it can name a folder. A function pattern matches with or without scope and parameters.
    pub fn new(files: [&[String]; 2], functions: [&[String]; 2]) -> Result<Filter> {
        let in_path = |patterns: &[String]| {
            let paths = patterns.iter().map(|pattern| source::normalize(pattern));
            any_of(paths.map(|path| path.trim_start_matches("../").to_string()), "(^|/)", "($|/)")
        };
        let as_name =
            |patterns: &[String]| any_of(patterns.iter().cloned(), r"(^|::|^__\w+_MOD_)", r"($|\(|<)");
        Ok(Filter {
            files: in_path(files[0])?,
            excluded_files: in_path(files[1])?,
            functions: as_name(functions[0])?,
            excluded_functions: as_name(functions[1])?,
        })
    }

    pub fn is_empty(&self) -> bool {
        [&self.files, &self.functions, &self.excluded_files, &self.excluded_functions]
            .iter()
            .all(|list| list.is_none())
    }

    pub fn keeps(&self, found: &Loop) -> bool {
        self.is_empty() || self.includes(found) && !self.excludes(found)
    }

    pub fn keeps_row(&self, row: &Row) -> bool {
        let sides = || row.old.iter().chain(&row.new);
        sides().any(|side| self.includes(side)) && !sides().any(|side| self.excludes(side))
    }

    pub fn keeps_function(&self, function: &FunctionCost) -> bool {
        let origin = Origin { path: function.object.clone(), position: 0 };
        self.keeps(&Loop {
            function: function.name.clone(),
            file: function.file.clone(),
            origin,
            ..Loop::default()
        })
    }

    /// For a function's code outside loops.
    pub fn keeps_named(&self, function: &str, file: Option<&str>) -> bool {
        self.is_empty()
            || self.keeps(&Loop {
                function: function.into(),
                file: file.map(String::from),
                ..Loop::default()
            })
    }

    /// Whether it names what to keep, so that the user has asked for whatever that is.
    pub fn chooses(&self) -> bool {
        self.files.is_some() || self.functions.is_some()
    }

    fn includes(&self, found: &Loop) -> bool {
        self.files.as_ref().is_none_or(|files| in_file(files, found))
            && self.functions.as_ref().is_none_or(|functions| in_function(functions, found))
    }

    fn excludes(&self, found: &Loop) -> bool {
        self.excluded_files.as_ref().is_some_and(|files| in_file(files, found))
            || self.excluded_functions.as_ref().is_some_and(|functions| in_function(functions, found))
    }
}

fn any_of(patterns: impl Iterator<Item = String>, before: &str, after: &str) -> Result<Option<Regex>> {
    let choices: Vec<_> = patterns.map(|pattern| regex::escape(&pattern).replace(r"\*", ".*")).collect();
    let whole = format!("{before}({}){after}", choices.join("|"));
    (!choices.is_empty()).then(|| Regex::new(&whole).context("the filter has too many patterns")).transpose()
}

/// Without debug information, the object stands for the source file.
fn in_file(pattern: &Regex, found: &Loop) -> bool {
    pattern.is_match(&found.source_path().unwrap_or_else(|| source::normalize(&found.origin.path)))
}

/// A loop is in its symbol, and in each function that was inlined on the way to it.
fn in_function(pattern: &Regex, found: &Loop) -> bool {
    let mut names = found.inlined.iter().map(|call| &call.callee).chain([&found.function]);
    names.any(|name| pattern.is_match(name) || pattern.is_match(base_name(name)))
}

/// `FILE:LINE`, where `FILE` is the end of a path.
#[derive(Clone, Debug)]
pub struct Location {
    pub file: String,
    pub line: u32,
}

impl std::str::FromStr for Location {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Location> {
        let parts = text.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        let (file, line) = parts.context("expected FILE:LINE, such as filter.c:42")?;
        Ok(Location { file: source::normalize(file), line })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Location {
    pub fn is_file_of(&self, found: &Loop) -> bool {
        let paths = [found.source_path(), found.file.as_deref().map(source::normalize)];
        paths.iter().flatten().any(|path| source::suffixes(path).any(|end| end == self.file))
    }

    pub fn matches(&self, found: &Loop) -> bool {
        found.line == Some(self.line) && self.is_file_of(found)
    }
}
