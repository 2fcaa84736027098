//! Which file uses what another defines, with re-exports followed to their source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A path such as `a::b`, by its segments.
type Name = Vec<String>;

struct Module {
    /// Without comments, tests and `use` items.
    code: String,
    uses: BTreeMap<String, Name>,
}

pub struct Modules(BTreeMap<Name, Module>);

fn segments(path: &str) -> Name {
    path.split("::")
        .map(str::trim)
        .filter(|each| !each.is_empty() && *each != "self")
        .map(String::from)
        .collect()
}

/// Each name that a `use` item brings in, with its path.
fn flatten(tree: &str) -> Vec<(String, Name)> {
    let (mut prefixes, mut found) = (vec![String::new()], Vec::new());
    for piece in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (text, end) = piece.split_at(piece.len() - 1);
        let whole = format!("{}{}", prefixes[prefixes.len() - 1], text.trim());
        if end == "{" {
            prefixes.push(whole);
            continue;
        }
        if !text.trim().is_empty() {
            let (path, alias) =
                whole.split_once(" as ").map_or((&*whole, None), |(path, alias)| (path, Some(alias.into())));
            let path = segments(path);
            found.extend(alias.or(path.last().cloned()).map(|name| (name, path)));
        }
        prefixes.pop_if(|_| end == "}");
    }
    found
}

impl Modules {
    pub fn read(root: &Path) -> Modules {
        let [comment, import] =
            [r"//.*", r"\buse ([\w:\s{},*]+);"].map(|pattern| Regex::new(pattern).unwrap());
        let files = WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
        let files =
            files.filter(|path| path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs"));
        let module = |path: std::path::PathBuf| {
            let text = std::fs::read_to_string(&path).unwrap();
            let text = comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "");
            let mut name: Name = path
                .strip_prefix(root)
                .unwrap()
                .with_extension("")
                .iter()
                .map(|part| part.to_string_lossy().into())
                .collect();
            name.pop_if(|last| last == "mod" || last == "main");
            let uses = import.captures_iter(&text).flat_map(|item| flatten(&item[1])).collect();
            (name, Module { code: import.replace_all(&text, "").into(), uses })
        };
        Modules(files.map(module).collect())
    }

    pub fn matching(&self, pattern: &Regex) -> Vec<String> {
        self.0
            .iter()
            .filter(|(_, module)| pattern.is_match(&module.code))
            .map(|(name, _)| name.join("::"))
            .collect()
    }

    /// The module that defines what `path` names in the module `from`.
    fn home(&self, from: &Name, path: &[String]) -> Option<Name> {
        let mut at = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(segment)].concat();
            let used = self
                .0
                .get(&at)
                .and_then(|module| module.uses.get(segment))
                .filter(|used| used[0] != *segment);
            match (segment.as_str(), used) {
                ("crate", _) => at.clear(),
                ("super", _) => _ = at.pop(),
                _ if self.0.contains_key(&child) => at = child,
                (_, Some(used)) => return self.home(&at, &[used, &path[index + 1..]].concat()),
                _ => return Some(at),
            }
        }
        None
    }

    /// Each import that lies on a circle. Those from a module's own parents do not count.
    pub fn circles(&self) -> Vec<String> {
        let path = Regex::new(r"[.\w]\w*(?:::\w+)*").unwrap();
        let imports = |(name, module): (&Name, &Module)| {
            let paths: BTreeSet<&str> = path.find_iter(&module.code).map(|found| found.as_str()).collect();
            let homes = paths.into_iter().filter_map(|path| self.home(name, &segments(path)));
            (
                name.join("::"),
                homes.filter(|home| !name.starts_with(home)).map(|home| home.join("::")).collect(),
            )
        };
        let graph: BTreeMap<String, BTreeSet<String>> = self.0.iter().map(imports).collect();
        let leads = |from: &String, to: &String| {
            let (mut open, mut seen) = (vec![from], BTreeSet::new());
            while let Some(at) = open.pop() {
                open.extend(graph[at].iter().filter(|next| seen.insert(*next)));
            }
            seen.contains(to)
        };
        let edges = graph.iter().flat_map(|(user, used)| used.iter().map(move |used| (user, used)));
        edges
            .filter(|(user, used)| leads(used, user))
            .map(|(user, used)| format!("{user} uses {used}"))
            .collect()
    }
}
