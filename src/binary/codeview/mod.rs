//! CodeView, the debug information of MSVC, clang-cl and rustc on Windows.
//!
//! An object and a module of a PDB file hold the same records, so one reader serves both. The `pdb2` crate
//! opens the file, and `ms-codeview` parses the records of symbols and types.

mod annotations;
mod names;
pub mod pdb;
mod source;
mod tables;

use anyhow::{Context, Result};
use ms_codeview::parser::Parser;
use ms_codeview::syms::{Compile3, OffsetSegment, Proc, Pub, Sym, SymIter, SymKind};
use rayon::prelude::*;

use super::loader::Start;
use super::text;
use names::Types;
pub use source::CodeViewSource;

/// Ranks below every symbol that keeps its mangling, and so its parameters.
const PLAIN_NAME: u8 = 16;

pub struct CodeView<'a> {
    modules: Vec<Module<'a>>,
    /// The address of each segment, from number 1 on.
    segments: Vec<u64>,
    /// The names of source files.
    strings: &'a [u8],
    /// The linker's symbols.
    publics: &'a [u8],
    types: Types<'a>,
    /// Sorted by address. Of several that the linker has folded into one, only the first is here.
    procedures: Vec<Procedure<'a>>,
}

/// What one object contributes.
#[derive(Default)]
struct Module<'a> {
    symbols: Vec<&'a [u8]>,
    lines: Vec<&'a [u8]>,
    /// Where each inlined function starts in the source.
    inlinees: Vec<&'a [u8]>,
    files: &'a [u8],
    strings: &'a [u8],
}

struct Procedure<'a> {
    address: u64,
    size: u32,
    name: &'a [u8],
    module: usize,
}

impl<'a> Module<'a> {
    fn add_subsections(&mut self, bytes: &'a [u8]) -> Result<()> {
        let mut parser = Parser::new(bytes);
        while !parser.is_empty() {
            let (kind, size) = (parser.u32()?, parser.u32()? as usize);
            let content = parser.bytes(size)?;
            parser.skip((size.next_multiple_of(4) - size).min(parser.len()))?;
            match kind {
                0xf1 => self.symbols.push(content),
                0xf2 => self.lines.push(content),
                0xf3 => self.strings = content,
                0xf4 => self.files = content,
                0xf6 => self.inlinees.push(content),
                _ => {}
            }
        }
        Ok(())
    }

    fn records(&self) -> impl Iterator<Item = Sym<'a>> {
        self.symbols.iter().flat_map(|bytes| SymIter::new(bytes))
    }

    /// A line that `Producer::parse` reads.
    fn producer(&self) -> Option<String> {
        let record = self.records().find(|record| record.kind == SymKind::S_COMPILE3)?;
        let Compile3 { fixed, name } = record.parse_as().ok()?;
        Some(format!("{name} {}.{}.{}", fixed.ver_major, fixed.ver_minor, fixed.ver_build))
    }
}

fn procedure<'a>(record: &Sym<'a>) -> Option<Proc<'a>> {
    const KINDS: [SymKind; 4] =
        [SymKind::S_GPROC32, SymKind::S_LPROC32, SymKind::S_GPROC32_ID, SymKind::S_LPROC32_ID];
    KINDS.contains(&record.kind).then(|| record.parse_as().ok())?
}

impl<'a> CodeView<'a> {
    /// From the `.debug$S` sections, relocated to addresses in segment 1, and from `.debug$T`.
    pub fn of_object(sections: &[&'a [u8]], types: &'a [u8]) -> Result<CodeView<'a>> {
        const SIGNATURE: &[u8] = &[4, 0, 0, 0];
        let mut module = Module::default();
        for section in sections.iter().filter_map(|section| section.strip_prefix(SIGNATURE)) {
            module.add_subsections(section).context("section .debug$S")?;
        }
        let types = types.strip_prefix(SIGNATURE).unwrap_or_default();
        let strings = module.strings;
        Ok(CodeView::new(vec![module], vec![0], strings, &[], Types::new(types, types)))
    }

    fn new(
        modules: Vec<Module<'a>>,
        segments: Vec<u64>,
        strings: &'a [u8],
        publics: &'a [u8],
        types: Types<'a>,
    ) -> CodeView<'a> {
        let mut whole = CodeView { modules, segments, strings, publics, types, procedures: Vec::new() };
        let of_module = |module: usize| {
            let whole = &whole;
            whole.modules[module].records().filter_map(move |record| {
                let Proc { fixed, name } = procedure(&record)?;
                let address = whole.address(fixed.offset_segment)?;
                Some(Procedure { address, size: fixed.proc_len.get(), name, module })
            })
        };
        let mut procedures: Vec<_> =
            (0..whole.modules.len()).into_par_iter().flat_map_iter(of_module).collect();
        procedures.sort_by_key(|procedure| procedure.address);
        procedures.dedup_by_key(|procedure| procedure.address);
        whole.procedures = procedures;
        whole
    }

    /// `None` for what the linker has dropped.
    fn address(&self, place: OffsetSegment) -> Option<u64> {
        self.segments
            .get(usize::from(place.segment.get()).checked_sub(1)?)?
            .checked_add(place.offset().into())
    }

    /// MSVC names itself in every object, even without debug information.
    pub fn has_lines(&self) -> bool {
        self.modules.iter().any(|module| !module.lines.is_empty())
    }

    pub fn starts(&self) -> impl Iterator<Item = Start<'a>> {
        let publics = SymIter::new(self.publics).filter(|record| record.kind == SymKind::S_PUB32);
        let publics = publics.filter_map(|record| {
            let Pub { fixed, name } = record.parse_as().ok()?;
            let (address, rank) =
                (self.address(fixed.offset_segment)?, Start::rank(name, true, false, false));
            // Where functions were folded into one, its lines are those of the procedure that was kept.
            let kept = self.procedures.binary_search_by_key(&address, |procedure| procedure.address);
            let is_other = kept.is_ok_and(|at| !names::may_mangle(name, self.procedures[at].name));
            Some(Start { address, size: 0, symbol: text(name), file: 0, rank: rank + 8 * u8::from(is_other) })
        });
        publics.chain(self.procedures.iter().map(|procedure| Start {
            address: procedure.address,
            size: procedure.size.into(),
            symbol: text(procedure.name),
            file: procedure.module,
            rank: PLAIN_NAME,
        }))
    }
}
