//! The address of every section and symbol.
//!
//! A linked file states them. For an unlinked object we invent them as a linker would, but with
//! gaps, so that no address can be taken for part of a neighbour: first the undefined symbols,
//! then code, data, a global offset table (GOT) with a slot for every symbol, and zeroed data.

use anyhow::{Context, Result, ensure};
use object::{
    BinaryFormat, Object as _, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolSection,
};

use super::Parsed;
use super::image::{Content, Section};

const FIRST_ADDRESS: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Layout {
    /// By section index. Empty for a linked file.
    sections: Vec<u64>,
    /// By symbol index. Empty for a linked file.
    pub symbols: Vec<u64>,
    pub got: u64,
    /// How far the addresses that a Mach-O object gives itself have been moved.
    pub shift: u64,
    pointer_bytes: usize,
}

impl Layout {
    /// `reach` is how far a call can go. The undefined symbols and the gaps take half of it together.
    pub fn new(file: &Parsed, reach: u64, is_loaded: fn(&object::Section) -> bool) -> Result<Layout> {
        if file.kind() != ObjectKind::Relocatable {
            return Ok(Layout::default());
        }
        let mut layout = Layout {
            sections: vec![0; file.sections().last().map_or(0, |last| last.index().0) + 1],
            symbols: vec![0; file.symbols().last().map_or(0, |last| last.index().0) + 1],
            got: 0,
            shift: 0,
            pointer_bytes: if file.is_64() { 8 } else { 4 },
        };
        let mut next = FIRST_ADDRESS;
        let mut place = |size: u64, alignment: u64| -> Result<u64> {
            let start = next.next_multiple_of(alignment);
            let end = start.checked_add(size).filter(|end| *end < 1 << 48);
            next = end.context("a section or symbol is impossibly large")? + 1;
            Ok(start)
        };
        let spacing_for =
            |count: usize, most: u64| (reach / 4 / (count as u64).next_power_of_two()).clamp(64, most);

        let spacing = spacing_for(file.symbols().filter(ObjectSymbol::is_undefined).count(), 1 << 20);
        for symbol in file.symbols().filter(ObjectSymbol::is_undefined) {
            layout.symbols[symbol.index().0] = place(spacing - 1, spacing)?;
        }
        let spacing = spacing_for(layout.sections.len(), 4096);
        let got_bytes = (layout.pointer_bytes * layout.symbols.len()) as u64;
        let mut loaded: Vec<_> = file.sections().filter(is_loaded).collect();
        // Mach-O's assembler works out distances between sections, so they have to move as one.
        let moves_as_one = file.format() == BinaryFormat::MachO;
        if moves_as_one {
            layout.got = place(got_bytes, spacing)?;
            let end = loaded.iter().map(|section| section.address().saturating_add(section.size())).max();
            layout.shift = place(end.unwrap_or(0), 4096)?;
            for section in loaded {
                layout.sections[section.index().0] = layout.shift + section.address();
            }
        } else {
            loaded.sort_by_key(|section| section.kind() != SectionKind::Text);
            let (zeroed, filled): (Vec<_>, Vec<_>) =
                loaded.into_iter().partition(|section| section.kind().is_bss());
            for section in filled {
                layout.sections[section.index().0] = place(section.size(), spacing)?;
            }
            layout.got = place(got_bytes, spacing)?;
            for section in zeroed {
                layout.sections[section.index().0] = place(section.size(), spacing)?;
            }
        }
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            layout.symbols[symbol.index().0] = match symbol.section() {
                SymbolSection::Section(_) if moves_as_one => layout.shift.wrapping_add(symbol.address()),
                SymbolSection::Section(index) => layout.section(index.0, 0).wrapping_add(symbol.address()),
                SymbolSection::Absolute => symbol.address(),
                _ => place(symbol.size(), 64)?,
            };
        }
        Ok(layout)
    }

    /// The address of a section whose header says `stated`.
    pub fn section(&self, index: usize, stated: u64) -> u64 {
        self.sections.get(index).copied().unwrap_or(stated)
    }

    pub fn symbol(&self, symbol: &object::Symbol) -> u64 {
        self.symbols.get(symbol.index().0).copied().unwrap_or(symbol.address())
    }

    pub fn undefined<'a>(&self, file: &Parsed<'a>) -> impl Iterator<Item = (u64, &'a [u8])> {
        let undefined = file.symbols().filter(ObjectSymbol::is_undefined);
        undefined.filter_map(|symbol| Some((self.symbol(&symbol), symbol.name_bytes().ok()?)))
    }

    /// The address of a symbol's slot in the GOT.
    pub fn slot(&self, symbol: usize) -> u64 {
        self.got + (self.pointer_bytes * symbol) as u64
    }

    pub fn got_section(&self) -> Section<'static> {
        let slot = |address: &u64| address.to_le_bytes().into_iter().take(self.pointer_bytes);
        Section {
            name: ".got".into(),
            address: self.got,
            bytes: self.symbols.iter().flat_map(slot).collect(),
            alignment: 8,
            content: Content::Slots,
        }
    }
}

/// Sections that shared their bytes could make a small file take any amount of memory.
pub fn ensure_apart(file: &Parsed, file_bytes: usize) -> Result<()> {
    let mut total = 0;
    for section in file.sections() {
        let name = || format!("section {}", super::text(section.name_bytes().unwrap_or_default()));
        total += section.data().with_context(name)?.len();
        ensure!(total <= file_bytes, "its sections overlap");
    }
    Ok(())
}
