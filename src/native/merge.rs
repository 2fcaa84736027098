//! Joins the readings of many objects into one build.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::reader::{Found, Reading};
use super::trip::MOST_PATHS;
use crate::cpu::Model;
use crate::loops::{Build, Loop, Method};

pub fn build(mut readings: Vec<Reading>, model: &Model, mut warnings: Vec<String>) -> Build {
    // Of a function that is found twice, the linked copy is kept: its addresses are final.
    readings.sort_by_key(|reading| !reading.linked);
    let method = Some(Method { analysis: super::ANALYSIS, model: Some(model.digest()) });
    let flushes_denormals = readings.iter().filter_map(|reading| reading.flushes_denormals).max();
    let mut build = Build { cpu: Some(model.name().into()), method, flushes_denormals, ..Build::default() };
    let mut first_holders = FxHashMap::default();
    let mut code_by_producer = BTreeMap::new();
    for (holder, reading) in readings.into_iter().enumerate() {
        warnings.extend(reading.warnings);
        let producer = reading.producer;
        let code: &mut u64 = code_by_producer.entry((producer.compiler, producer.options)).or_default();
        for found in reading.functions {
            if *first_holders.entry(identity(&found)).or_insert(holder) == holder {
                *code += found.bytes;
                let offset = build.loops.len();
                let moved = |each: Loop| Loop { parent: each.parent.map(|parent| parent + offset), ..each };
                build.loops.extend(found.loops.into_iter().map(moved));
                build.flattened.extend(found.flattened);
                build.functions.extend(found.function);
                build.sources.read.extend(found.sources.read);
                build.sources.stale.extend(found.sources.stale);
                build.sources.unread.extend(found.sources.unread);
            }
        }
    }
    let producers =
        code_by_producer.into_iter().max_by_key(|((compiler, _), code)| (compiler.is_some(), *code));
    (build.compiler, build.options) = producers.map(|(producer, _)| producer).unwrap_or_default();
    mark_precompiled(&mut build);
    build.number_implementations();
    build.notes = [model.note().map(String::from), advice(&build), path_limit(&build.loops)]
        .into_iter()
        .flatten()
        .collect();
    build.warnings = warnings;
    build
}

/// What stays the same when an object is linked into a program or put in an archive.
fn identity(found: &Found) -> impl Eq + std::hash::Hash + use<> {
    let loops = found
        .loops
        .iter()
        .map(|each| (each.file.clone(), each.line, each.code().map(|code| code.contents.callees.clone())));
    (found.symbol.clone(), found.digest, loops.collect::<Vec<_>>())
}

/// Rust's library brings these crates along, for its backtraces. Where the program's own code has lines, a
/// copy of one that has none is the library's.
fn mark_precompiled(build: &mut Build) {
    const CRATES: [&str; 8] = [
        "addr2line::",
        "adler",
        "gimli::",
        "hashbrown::",
        "memchr::",
        "miniz_oxide::",
        "object::",
        "rustc_demangle::",
    ];
    let has_lines = build.loops.iter().any(|each| each.line.is_some())
        || build.functions.iter().any(|each| each.line.is_some());
    if !is_rust(build) || !has_lines {
        return;
    }
    // An implementation for a primitive type is named after the type, and then the library's trait.
    let is_theirs = |name: &str| {
        name.starts_with('<')
            || name.starts_with("__rust")
            || CRATES.iter().any(|known| name.starts_with(known))
    };
    build
        .loops
        .iter_mut()
        .for_each(|each| each.precompiled = each.line.is_none() && is_theirs(&each.function));
    build
        .functions
        .iter_mut()
        .for_each(|each| each.precompiled = each.line.is_none() && is_theirs(&each.name));
}

fn is_rust(build: &Build) -> bool {
    build.compiler.as_ref().is_some_and(|compiler| compiler.starts_with("rustc"))
}

fn advice(build: &Build) -> Option<String> {
    let own = || build.loops.iter().filter(|each| !each.is_library());
    let nameless = own().filter(|each| each.line.is_none()).count();
    // A program that has lines for any of its own loops was built with them. The rest were linked in.
    let remedy = match (nameless == own().count(), is_rust(build)) {
        (false, _) => "they come from code that was built without it",
        (true, true) => {
            "set `debug = true` in Cargo's profile, or give rustc -g, for source lines and surer unroll factors"
        }
        (true, false) => "build with -g for source lines and surer unroll factors",
    };
    (nameless > 0).then(|| {
        format!("{nameless} of {} loops have no debug information, so they are known by symbol and shape alone; {remedy}", own().count())
    })
}

fn path_limit(loops: &[Loop]) -> Option<String> {
    let mut paths = loops.iter().filter_map(|each| Some(each.traits.code.as_ref()?.paths));
    paths.any(|paths| paths > MOST_PATHS).then(|| {
        format!(
            "some loops have more than {MOST_PATHS} paths, of which only the longest, the shortest and \
             the one through the most source were priced"
        )
    })
}
