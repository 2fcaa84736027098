//! The build attributes, in which Arm and RISC-V objects say what core they need.

use object::read::elf::{AttributesSection, FileHeader};
use object::{Endianness, Object as _, ObjectSection, elf};

use crate::binary::{Parsed, text};

#[derive(PartialEq)]
pub enum Attribute {
    Number(u64),
    Text(String),
}

/// The first attribute with this tag. `is_text` says which tags have a text and not a number.
pub fn find(file: &Parsed, section: &str, wanted: u64, is_text: fn(u64) -> bool) -> Option<Attribute> {
    fn read<Header: FileHeader<Endian = Endianness>>(
        bytes: &[u8],
        wanted: u64,
        is_text: fn(u64) -> bool,
    ) -> Option<Attribute> {
        let section = AttributesSection::<Header>::new(Endianness::Little, bytes).ok()?;
        let mut reader =
            section.subsections().ok()?.next().ok()??.subsubsections().next().ok()??.attributes();
        loop {
            let tag = reader.read_tag().ok()??;
            let value = match is_text(tag) {
                true => Attribute::Text(text(reader.read_string().ok()?).into()),
                false => Attribute::Number(reader.read_integer().ok()?),
            };
            if tag == wanted {
                return Some(value);
            }
        }
    }
    // The section has one layout in both classes.
    read::<elf::FileHeader32<Endianness>>(file.section_by_name(section)?.data().ok()?, wanted, is_text)
}
