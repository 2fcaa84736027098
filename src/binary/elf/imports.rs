//! Names for the addresses through which code reaches other objects: undefined symbols, slots of
//! the global offset table (GOT) and stubs of the procedure linkage table (PLT).

use anyhow::Result;
use object::{Object as _, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, SymbolIndex, elf};
use rustc_hash::FxHashMap;

use super::machine::Machine;
use super::relocate::{self, Entry};
use super::symbols::kind;
use crate::binary::image::{Content, Image};
use crate::binary::layout::Layout;
use crate::binary::{Parsed, display_name, patch, text};

/// The relocations that a linked file leaves to the loader.
pub fn dynamic_relocations(file: &Parsed) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for section in file.sections().filter(|_| file.kind() != ObjectKind::Relocatable).filter(super::is_loaded)
    {
        all.extend(relocate::entries(file, section.index())?);
    }
    Ok(all)
}

pub fn names(
    file: &Parsed,
    machine: &Machine,
    layout: &Layout,
    image: &Image,
    dynamic: &[Entry],
) -> FxHashMap<u64, String> {
    if file.kind() == ObjectKind::Relocatable {
        return layout.undefined(file).map(|(address, name)| (address, display_name(&text(name)))).collect();
    }
    let (resolvers, table) = (resolvers(file), file.dynamic_symbol_table());
    let stored_at = |slot: u64| {
        let bytes = if file.is_64() { 8 } else { 4 };
        file.sections()
            .find_map(|section| section.data_range(slot, bytes).ok()?)
            .map(|word| patch::stored(word, 0))
    };
    let slot_symbol = |entry: &Entry| {
        let symbol = if machine.slots.contains(&entry.kind) {
            table.as_ref()?.symbol_by_index(SymbolIndex(entry.symbol)).ok()?.name_bytes().ok()?
        } else if entry.kind == machine.indirect {
            resolvers.get(&entry.addend.map(|addend| addend as u64).or_else(|| stored_at(entry.offset))?)?
        } else {
            return None;
        };
        Some((entry.offset, display_name(&text(symbol))))
    };
    let mut names: FxHashMap<_, _> = dynamic.iter().filter_map(slot_symbol).collect();
    for (stub, slot) in image.holding(Content::Stubs).flat_map(machine.stubs) {
        if let Some(name) = names.get(&slot) {
            names.insert(stub, name.clone());
        }
    }
    names
}

/// The functions, such as `memcpy`, that are chosen at load time, by the address of the chooser.
fn resolvers<'a>(file: &Parsed<'a>) -> FxHashMap<u64, &'a [u8]> {
    let mut symbols: Vec<_> = (file.symbols().chain(file.dynamic_symbols()))
        .filter(|symbol| kind(symbol) == elf::STT_GNU_IFUNC)
        .filter_map(|symbol| Some((symbol.is_weak(), symbol.address(), symbol.name_bytes().ok()?)))
        .collect();
    // Of several names the last one stays: the public one, and `memcmp` rather than the weak `bcmp`.
    symbols.sort_by_key(|&(weak, _, name)| std::cmp::Reverse((name.starts_with(b"_"), weak, name)));
    symbols.into_iter().map(|(_, address, name)| (address, name)).collect()
}
