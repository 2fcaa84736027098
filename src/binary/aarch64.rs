//! The address fields of AArch64's instructions, which every format's relocations fill.

use super::image::Section;
use super::patch::Patch;

/// How far a call can go.
pub const REACH: u64 = 1 << 27;

/// The immediate of `adr` and `adrp`, which comes in two pieces.
pub fn split_field(value: u64) -> Patch {
    Patch { bytes: 4, mask: 0x60ff_ffe0, bits: (value & 3) << 29 | (value >> 2 & 0x7_ffff) << 5 }
}

pub fn split_value(instruction: u32) -> i64 {
    i64::from((instruction << 8) as i32 >> 13) << 2 | i64::from(instruction >> 29 & 3)
}

/// For an `adrp` at `place`.
pub fn pages(place: u64, address: u64) -> Patch {
    split_field((address >> 12).wrapping_sub(place >> 12))
}

/// For an `add`, or for an access of 2 to the power of `scale` bytes.
pub fn in_page(address: u64, scale: u32) -> Patch {
    Patch::field(10, 12, (address & 0xfff) >> scale)
}

/// That power, for an `add`, a load or a store.
pub fn scale(instruction: u32) -> u32 {
    match instruction {
        _ if instruction & 0x3b00_0000 != 0x3900_0000 => 0,
        _ if instruction & 0xc480_0000 == 0x0480_0000 => 4,
        _ => instruction >> 30,
    }
}

/// Each `adrp x16, page; ldr x16 or x17, [x16, offset]`, as the address of its stub and that of its slot.
pub fn stubs(section: &Section) -> Vec<(u64, u64)> {
    const BTI_C: u32 = 0xd503_245f;
    let words: Vec<u32> = section.bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let stub = |index: usize| {
        let (adrp, load) = (words[index], *words.get(index + 1)?);
        (adrp & 0x9f00_001f == 0x9000_0010 && load & 0xffc0_03fe == 0xf940_0210).then_some(())?;
        let address = section.address + 4 * index as u64;
        let slot = (address & !0xfff)
            .wrapping_add_signed(split_value(adrp) << 12)
            .wrapping_add(8 * u64::from(load >> 10 & 0xfff));
        Some((if words[..index].last() == Some(&BTI_C) { address - 4 } else { address }, slot))
    };
    (0..words.len()).filter_map(stub).collect()
}
