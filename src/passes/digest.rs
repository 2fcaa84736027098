//! Tells whether two builds are the same program, whatever their debug information says.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind};

/// A hash of the code and data in these object files or programs.
pub fn digest(files: &[PathBuf]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in files {
        let whole = crate::binary::File::open(path)?;
        let members = whole.members().into_iter().filter_map(|member| object::File::parse(member).ok());
        for file in members.chain(object::File::parse(whole.bytes())) {
            for section in file.sections().filter(|section| is_loaded(section.kind())) {
                (section.name_bytes()?, section.size(), section.data()?).hash(&mut hasher);
                for (offset, relocation) in section.relocations() {
                    (offset, relocation.addend()).hash(&mut hasher);
                    if let RelocationTarget::Symbol(index) = relocation.target() {
                        let symbol = file.symbol_by_index(index)?;
                        let home =
                            symbol.section_index().map(|index| file.section_by_index(index)).transpose()?;
                        let home = home.map(|section| section.name_bytes()).transpose()?;
                        (symbol.name_bytes()?, symbol.address(), home).hash(&mut hasher);
                    }
                }
            }
        }
    }
    Ok(hasher.finish())
}

fn is_loaded(kind: SectionKind) -> bool {
    use SectionKind::*;
    matches!(
        kind,
        Text | Data | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString | UninitializedData | Tls
    )
}
