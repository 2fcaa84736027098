//! What a relocation writes.

/// New values for some bits of a little-endian word.
#[derive(Clone, Copy)]
pub struct Patch {
    /// At most 8.
    pub bytes: usize,
    pub mask: u64,
    pub bits: u64,
}

impl Patch {
    pub fn word(bytes: usize, bits: u64) -> Patch {
        Patch { bytes, mask: u64::MAX, bits }
    }

    /// The `width` bits of a four-byte instruction from bit `lowest` up.
    pub fn field(lowest: u32, width: u32, value: u64) -> Patch {
        Patch { bytes: 4, mask: ((1 << width) - 1) << lowest, bits: value << lowest }
    }

    /// Each piece gives its lowest bit in the word, its lowest bit in `value`, and its width.
    pub fn scattered(bytes: usize, value: u64, pieces: &[(u32, u32, u32)]) -> Patch {
        pieces.iter().fold(Patch { bytes, mask: 0, bits: 0 }, |patch, &(at, from, width)| {
            let mask = ((1 << width) - 1) << at;
            Patch { bytes, mask: patch.mask | mask, bits: patch.bits | value >> from << at & mask }
        })
    }

    /// Where the place holds the addend, a whole word adds to it. A field is left as it is.
    pub fn added_to(self, stored: u64) -> Patch {
        if self.mask == u64::MAX { Patch { bits: self.bits.wrapping_add(stored), ..self } } else { self }
    }

    pub fn write(&self, section: &mut [u8], offset: u64) -> Option<()> {
        let word = section.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..self.bytes)?;
        for (byte, (mask, bits)) in
            word.iter_mut().zip(self.mask.to_le_bytes().iter().zip(self.bits.to_le_bytes()))
        {
            *byte = *byte & !mask | bits & mask;
        }
        Some(())
    }
}

/// The eight bytes at `offset`, with zeros for any beyond the end.
pub fn stored(section: &[u8], offset: u64) -> u64 {
    let rest = usize::try_from(offset).ok().and_then(|offset| section.get(offset..)).unwrap_or_default();
    rest.iter().take(8).rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
}
