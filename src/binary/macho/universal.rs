//! Universal files, which hold a program or an archive for each of several architectures.

use anyhow::{Context, Result};
use object::read::macho::{FatArch, MachOFatFile32, MachOFatFile64};

use super::machine_for;
use crate::isa::Architecture;

/// Those of the architectures that we read: at least one.
pub fn slices(bytes: &[u8]) -> Result<Vec<(Architecture, &[u8])>> {
    fn read<'a>(entries: &[impl FatArch], bytes: &'a [u8]) -> Result<Vec<(Architecture, &'a [u8])>> {
        let mut slices = Vec::new();
        for entry in entries {
            if let Ok(machine) = machine_for(entry.cputype()) {
                slices.push((machine.target.architecture, entry.data(bytes)?));
            }
        }
        if slices.is_empty() {
            machine_for(entries.first().context("it has no architecture")?.cputype())?;
        }
        Ok(slices)
    }
    match bytes.get(3) {
        Some(0xbf) => read(MachOFatFile64::parse(bytes)?.arches(), bytes),
        _ => read(MachOFatFile32::parse(bytes)?.arches(), bytes),
    }
}

/// Its slices if `bytes` are a universal file, or else the bytes themselves.
pub(super) fn or_whole(bytes: &[u8]) -> Vec<&[u8]> {
    slices(bytes).map_or(vec![bytes], |slices| slices.into_iter().map(|(_, bytes)| bytes).collect())
}
