//! Puts a link's objects in another order, where that cannot change what the program does.
//!
//! Order decides when constructors run, and which copy of an inline function is kept. Objects with either
//! stay in place. An archive's members come in the order in which they are needed, so those that the
//! program has are named before it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::link::{Argument, Link};
use crate::binary;

#[derive(Default)]
struct Definitions {
    /// The symbols that it defines. For an object, only the global ones.
    symbols: HashSet<Vec<u8>>,
    can_move: bool,
}

fn contents(path: &Path) -> Definitions {
    let read = || {
        let mapped = binary::File::open(path).ok()?;
        let file = object::File::parse(mapped.bytes()).ok()?;
        let is_object = file.kind() == object::ObjectKind::Relocatable;
        let defined =
            || file.symbols().filter(|symbol| symbol.is_definition() && (symbol.is_global() || !is_object));
        let is_ordered = |name: &str| {
            [".init", ".fini", ".ctors", ".dtors", ".preinit", ".gnu.lto"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        Some(Definitions {
            symbols: defined().filter_map(|symbol| Some(symbol.name_bytes().ok()?.to_vec())).collect(),
            can_move: !file.sections().any(|section| section.name().is_ok_and(is_ordered))
                && !defined().any(|symbol| symbol.is_weak() && symbol.kind() == SymbolKind::Text),
        })
    };
    read().unwrap_or_default()
}

/// `link` must have been run.
pub fn shuffled(link: &Link, seed: u64) -> Vec<Argument> {
    let mut arguments = with_members_named(link);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    // An object must stay before the libraries that it needs.
    let are_objects =
        |a: &Argument, b: &Argument| matches!((a, b), (Argument::Object(_), Argument::Object(_)));
    for run in arguments.chunk_by_mut(are_objects).filter(|run| run.len() > 1) {
        let can_move = |at: &usize| matches!(&run[*at], Argument::Object(path) if contents(path).can_move);
        let places: Vec<_> = (0..run.len()).filter(can_move).collect();
        let mut moved: Vec<_> = places.iter().map(|&at| run[at].clone()).collect();
        moved.shuffle(&mut random);
        places.into_iter().zip(moved).for_each(|(at, object)| run[at] = object);
    }
    arguments
}

fn with_members_named(link: &Link) -> Vec<Argument> {
    let has_members =
        |argument: &Argument| matches!(argument, Argument::Archive { members, .. } if !members.is_empty());
    if !link.arguments.iter().any(has_members) {
        return link.arguments.clone();
    }
    // What the program has, less what earlier inputs gave it.
    let mut open = contents(&link.output).symbols;
    let mut take = |path: &PathBuf| {
        let contents = contents(path);
        let taken = contents.symbols.iter().filter(|symbol| open.remove(*symbol)).count();
        (taken > 0).then_some(contents.can_move)
    };
    let mut arguments = Vec::new();
    for argument in &link.arguments {
        match argument {
            Argument::Object(path) => _ = take(path),
            Argument::Archive { members, is_whole: false, .. } => {
                let linked: Vec<_> = members.iter().filter_map(|path| Some((path, take(path)?))).collect();
                if linked.iter().all(|(_, can_move)| *can_move) {
                    arguments.extend(linked.into_iter().map(|(path, _)| Argument::Object(path.clone())));
                }
            }
            _ => {}
        }
        arguments.push(argument.clone());
    }
    arguments
}
