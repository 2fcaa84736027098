//! An ELF file's image.

use std::borrow::Cow;

use anyhow::{Context, Result};
use gimli::{BaseAddresses, EhFrameHdr, LittleEndian};
use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::{Object as _, ObjectSection, elf};

use super::machine::Machine;
use super::{flags, is_loaded, relocate};
use crate::binary::image::{Content, Image, Section};
use crate::binary::layout::Layout;
use crate::binary::{Parsed, text};

pub fn image<'a>(file: &Parsed<'a>, machine: &Machine, layout: &Layout) -> Result<Image<'a>> {
    if file.sections().next().is_none() {
        return Image::new(in_either_class!(file, elf => segments(elf))?);
    }
    let mut sections = vec![layout.got_section()];
    for section in file.sections().filter(is_loaded) {
        let (flags, name) = (flags(&section), text(section.name_bytes()?));
        let content = match &*name {
            _ if name.starts_with(".plt") || name == ".iplt" => Content::Stubs,
            _ if flags.contains(elf::SHF_EXECINSTR) => Content::Code,
            ".got" => Content::Slots,
            _ if !flags.contains(elf::SHF_WRITE) || name.starts_with(".data.rel.ro") => Content::Constants,
            _ => continue,
        };
        let mut bytes = Cow::from(section.data()?);
        relocate::apply(file, machine, layout, section.index(), &mut bytes)?;
        let address = layout.section(section.index().0, section.address());
        sections.push(Section { name, address, bytes, alignment: section.align().max(1), content });
    }
    Image::new(sections)
}

/// Stands in for sections where their table has been stripped.
fn segments<'a, Header: FileHeader>(elf: &ElfFile<'a, Header>) -> Result<Vec<Section<'a>>> {
    let order = elf.endian();
    elf.elf_program_headers()
        .iter()
        .filter(|header| header.p_type(order) == elf::PT_LOAD && !header.p_flags(order).contains(elf::PF_W))
        .map(|header| {
            Ok(Section {
                name: "segment".into(),
                address: header.p_vaddr(order).into(),
                bytes: header.data(order, elf.data()).ok().context("a segment runs past the end")?.into(),
                alignment: header.p_align(order).into().max(1),
                content: match header.p_flags(order).contains(elf::PF_X) {
                    true => Content::Code,
                    false => Content::Constants,
                },
            })
        })
        .collect()
}

/// The address of `.eh_frame`.
pub fn unwind_table(file: &Parsed, image: &Image, pointer_bytes: u8) -> Option<u64> {
    fn header_address<Header: FileHeader>(elf: &ElfFile<Header>) -> Option<u64> {
        let mut segments = elf.elf_program_headers().iter();
        let segment = segments.find(|header| header.p_type(elf.endian()) == elf::PT_GNU_EH_FRAME)?;
        Some(segment.p_vaddr(elf.endian()).into())
    }
    if let Some(section) = image.sections.iter().find(|section| section.name == ".eh_frame") {
        return Some(section.address);
    }
    let address = in_either_class!(file, elf => header_address(elf))?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(address);
    let header = EhFrameHdr::new(image.bytes_at(address)?, LittleEndian).parse(&bases, pointer_bytes).ok()?;
    header.eh_frame_ptr().direct().ok()
}
