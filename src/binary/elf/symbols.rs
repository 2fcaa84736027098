//! What the symbols say of the code: where functions start, and where data lies among them.

use object::{Object as _, ObjectSymbol, SymbolFlags, elf};

use super::machine::Machine;
use crate::binary::layout::Layout;
use crate::binary::loader::Start;
use crate::binary::{Parsed, text};

pub fn kind(symbol: &object::Symbol) -> elf::SymbolType {
    match symbol.flags() {
        SymbolFlags::Elf { st_info, .. } => st_info.st_type(),
        _ => elf::STT_NOTYPE,
    }
}

/// A symbol of a debug section has an offset for its value, which may look like an address in the code.
fn is_in_code(file: &Parsed, symbol: &object::Symbol) -> bool {
    let Some(index) = symbol.section_index() else { return false };
    // The table of sections may have been stripped.
    file.section_by_index(index).map_or(true, |section| super::flags(&section).contains(elf::SHF_EXECINSTR))
}

pub fn starts<'a>(file: &Parsed<'a>, machine: &Machine, layout: &Layout) -> Vec<Start<'a>> {
    let mut starts = Vec::new();
    let mut sources = 0;
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let kind = kind(&symbol);
        sources += usize::from(kind == elf::STT_FILE);
        let address = match kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => (machine.entry)(layout.symbol(&symbol)),
            // Assembly often leaves out `.type`. Its local labels are not functions.
            elf::STT_NOTYPE if symbol.is_global() || symbol.size() > 0 => Some(layout.symbol(&symbol)),
            _ => None,
        };
        if let Some(address) = address
            && is_in_code(file, &symbol)
            && let Ok(name) = symbol.name_bytes()
        {
            let rank = Start::rank(name, kind == elf::STT_FUNC, symbol.is_local(), symbol.is_weak());
            starts.push(Start { address, size: symbol.size(), symbol: text(name), file: sources, rank });
        }
    }
    starts
}

/// The mapping symbols: from each address on, whether the bytes are data (`$d`) or our code.
pub fn data_marks(file: &Parsed, machine: &Machine, layout: &Layout) -> Vec<(u64, bool)> {
    let Some(code) = machine.code_mark else { return Vec::new() };
    (file.symbols())
        .filter(|symbol| symbol.is_local() && kind(symbol) == elf::STT_NOTYPE && is_in_code(file, symbol))
        .filter_map(|symbol| match symbol.name_bytes().ok()? {
            [b'$', letter @ (b'a' | b'd' | b't' | b'x'), ..] => {
                Some((layout.symbol(&symbol), *letter != code))
            }
            _ => None,
        })
        .collect()
}
