//! Names for the addresses through which Windows code reaches other objects.

use anyhow::{Result, ensure};
use object::pe::ImageNtHeaders64;
use object::read::pe::Import;
use object::{LittleEndian, Object as _};
use rustc_hash::FxHashMap;

use super::{Machine, Placed};
use crate::binary::image::Content;
use crate::binary::loader::Loaded;
use crate::binary::{Parsed, display_name, text};

/// A program's import address table, or an object's undefined symbols, among which `__imp_f` is the slot of `f`.
pub fn slots(placed: &Placed) -> Result<FxHashMap<u64, String>> {
    let name = |symbol: &[u8]| display_name(&text(symbol.strip_prefix(b"__imp_").unwrap_or(symbol)));
    let Parsed::Pe64(file) = &placed.file else {
        return Ok(placed.layout.undefined(&placed.file).map(|(at, symbol)| (at, name(symbol))).collect());
    };
    let mut slots = FxHashMap::default();
    let Some(table) = file.import_table()? else { return Ok(slots) };
    let mut libraries = table.descriptors()?;
    let mut count = 0;
    while let Some(library) = libraries.next()? {
        let (first, names) =
            (library.first_thunk.get(LittleEndian), library.original_first_thunk.get(LittleEndian));
        let mut entries = table.thunks(if names == 0 { first } else { names })?;
        let mut slot = file.relative_address_base().wrapping_add(first.into());
        while let Some(entry) = entries.next::<ImageNtHeaders64>()? {
            if let Ok(Import::Name(_, symbol)) = table.import::<ImageNtHeaders64>(entry) {
                slots.insert(slot, name(symbol));
            }
            (slot, count) = (slot.wrapping_add(8), count + 1);
            ensure!(8 * count <= file.data().len(), "its libraries share their imports");
        }
    }
    Ok(slots)
}

/// By its address, the import to which each possible stub jumps.
pub type Stubs = FxHashMap<u64, String>;

pub fn stubs(loaded: &Loaded, machine: &Machine) -> Stubs {
    let jumps = loaded.image.holding(Content::Code).flat_map(machine.stubs);
    jumps.filter_map(|(stub, slot)| Some((stub, loaded.imports.get(&slot)?.clone()))).collect()
}

/// The linker puts its stubs among the functions, and may give them symbols. A function of the program's
/// own that only jumps to an import has another name than that.
pub fn add_stubs(loaded: &mut Loaded, jumps: &Stubs) {
    let stubs = loaded.symbols.iter().filter_map(|start| {
        let import = jumps.get(&start.address)?;
        (start.symbol.is_empty() || display_name(&start.symbol) == *import)
            .then(|| (start.address, import.clone()))
    });
    let stubs: FxHashMap<_, _> = stubs.collect();
    loaded.symbols.retain(|start| !stubs.contains_key(&start.address));
    loaded.data_marks.extend(stubs.keys().map(|stub| (*stub, true)));
    loaded.imports.extend(stubs);
}
