//! Imports flow one way, and each word has one meaning, as the architecture page says.

mod imports;

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::project;
use imports::Modules;

fn page() -> String {
    fs::read_to_string(project("docs/architecture.md")).unwrap()
}

fn documented_layers() -> BTreeMap<String, u32> {
    let page = page();
    let row = Regex::new(r"(?m)^\| (\d+) \| `(\w+)` \|").unwrap();
    row.captures_iter(&page).map(|row| (row[2].to_owned(), row[1].parse().unwrap())).collect()
}

#[test]
fn the_architecture_page_lists_every_folder() {
    let entries = fs::read_dir(project("src")).unwrap().map(|entry| entry.unwrap());
    let folders = entries.filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> = folders.map(|folder| folder.file_name().into_string().unwrap()).collect();
    names.sort();
    assert_eq!(names, Vec::from_iter(documented_layers().into_keys()));
}

#[test]
fn each_folder_imports_only_from_lower_layers() {
    let layers = documented_layers();
    let import = Regex::new(r"\bcrate::(\{[^;]*\}|\w+)").unwrap();
    let first_segment = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let mut upward = Vec::new();
    for (folder, layer) in &layers {
        for file in WalkDir::new(project("src").join(folder)).into_iter().map(|entry| entry.unwrap()) {
            let name = file.file_name().to_string_lossy();
            if !name.ends_with(".rs") || name == "tests.rs" {
                continue;
            }
            let text = fs::read_to_string(file.path()).unwrap();
            // Unit tests may take their inputs from any layer.
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for path in import.captures_iter(code) {
                let used = first_segment.captures_iter(&path[1]).map(|segment| segment[1].to_owned());
                let wrong = used.filter(|used| used != folder && layers.get(used) >= Some(layer));
                upward.extend(wrong.map(|used| format!("{} uses {used}", file.path().display())));
            }
        }
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = Modules::read(&project("src")).circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_seen_through_a_reexport_but_a_parent_makes_none() {
    let folder = crate::support::Folder::new();
    folder.write("x/mod.rs", "pub use a::{A as First};\npub struct Shared(c::C);");
    folder.write("x/a.rs", "use super::b;\npub struct A(b::B);");
    folder.write("x/b.rs", "use crate::x::{First, c::{self, C}};\npub struct B(First, C);");
    folder.write("x/c.rs", "pub struct C(super::Shared); // super::a::A");
    assert_eq!(Modules::read(&folder.path("")).circles(), ["x::a uses x::b", "x::b uses x::a"]);
}

#[test]
fn each_word_of_the_vocabulary_names_one_type() {
    let (page, modules) = (page(), Modules::read(&project("src")));
    let (_, table) = page.split_once("## Vocabulary").unwrap();
    let cells = table
        .split("\n## ")
        .next()
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" |").next());
    let words: Vec<&str> =
        cells.flat_map(|cell| cell.split(", ")).map(|word| word.trim_matches('`')).collect();
    assert!(words.len() > 10);
    for word in words {
        let homes =
            modules.matching(&Regex::new(&format!(r"\b(?:struct|enum|trait|type) {word}\b")).unwrap());
        assert_eq!(homes.len(), 1, "`{word}` is defined in {homes:?}");
    }
}

#[test]
fn every_file_that_the_page_names_exists() {
    let page = page();
    let path = Regex::new(r"`([\w.]+(?:/[\w.]+)+)`").unwrap();
    let exists =
        |path: &&str| path.starts_with("..") || project(path).exists() || project("src").join(path).exists();
    let missing: Vec<_> = path
        .captures_iter(&page)
        .map(|found| found.extract::<1>().1[0])
        .filter(|path| !exists(path))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
