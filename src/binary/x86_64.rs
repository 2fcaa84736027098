//! What the formats share of x86-64.

use super::image::Section;

/// A call goes further, but this is room enough for an unlinked object's layout.
pub const REACH: u64 = 1 << 27;

/// The slot through which `bytes` jump, if they start with `jmp *slot(%rip)`.
fn stub_slot(bytes: &[u8], address: u64) -> Option<u64> {
    const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    let jump = match bytes.strip_prefix(ENDBR64).unwrap_or(bytes) {
        [0xf2, rest @ ..] | [0x41, 0xbb, _, _, _, _, rest @ ..] => rest, // bnd; mov $n, %r11d
        jump => jump,
    };
    let (distance, after) = jump.strip_prefix(&[0xff, 0x25])?.split_first_chunk()?;
    let next = address + (bytes.len() - after.len()) as u64;
    Some(next.wrapping_add_signed(i32::from_le_bytes(*distance).into()))
}

/// Each such jump at a multiple of `step`, as its address and that of its slot.
pub fn stubs(section: &Section, step: usize) -> Vec<(u64, u64)> {
    let stub = |offset: usize| {
        let address = section.address + offset as u64;
        Some((address, stub_slot(&section.bytes[offset..], address)?))
    };
    (0..section.bytes.len()).step_by(step).filter_map(stub).collect()
}
