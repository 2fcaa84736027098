//! Function bounds from the unwind tables, which survive stripping.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};

use super::image::Image;

/// The code ranges that the `.eh_frame` at `address` describes, as far as it can be read.
pub fn ranges(image: &Image, address: u64, pointer_bytes: u8) -> Vec<Range<u64>> {
    let mut table = EhFrame::new(image.bytes_at(address).unwrap_or_default(), LittleEndian);
    table.set_address_size(pointer_bytes);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut entries = table.entries(&bases);
    let mut ranges = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(entry) = entry
            && let Ok(entry) = entry.parse(EhFrame::cie_from_offset)
        {
            ranges.push(entry.initial_address()..entry.end_address());
        }
    }
    ranges
}
