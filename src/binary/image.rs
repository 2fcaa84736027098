//! An object's code and constant data, by address.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::last_from;
use super::patch::Patch;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Code,
    /// The linker's code for calls to other objects.
    Stubs,
    Constants,
    /// The addresses of symbols, as in a global offset table (GOT).
    Slots,
}

pub struct Section<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    pub bytes: Cow<'a, [u8]>,
    pub alignment: u64,
    pub content: Content,
}

impl Section<'_> {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes.len() as u64
    }

    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.bytes.get(usize::try_from(address.checked_sub(self.address)?).ok()?..)
    }
}

pub struct Image<'a> {
    /// Sorted by address, and none empty.
    pub sections: Vec<Section<'a>>,
}

impl<'a> Image<'a> {
    pub fn new(mut sections: Vec<Section<'a>>) -> Result<Image<'a>> {
        sections.retain(|section| !section.bytes.is_empty());
        let fits = |section: &Section| section.address.checked_add(section.bytes.len() as u64).is_some();
        ensure!(sections.iter().all(fits), "a section runs past the last address");
        sections.sort_by_key(|section| section.address);
        Ok(Image { sections })
    }

    pub fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        last_from(&self.sections, address, |section| section.address)
            .filter(|section| section.range().contains(&address))
    }

    pub fn code_at(&self, address: u64) -> Option<&Section<'a>> {
        self.section_at(address).filter(|section| section.content == Content::Code)
    }

    pub fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.section_at(address)?.bytes_at(address)
    }

    pub fn holding(&self, content: Content) -> impl Iterator<Item = &Section<'a>> {
        self.sections.iter().filter(move |section| section.content == content)
    }

    /// Does nothing outside the image.
    pub fn patch(&mut self, address: u64, patch: Patch) {
        let after = self.sections.partition_point(|section| section.address <= address);
        if let Some(section) = self.sections[..after].last_mut()
            && section.range().contains(&address)
        {
            patch.write(section.bytes.to_mut(), address - section.address);
        }
    }
}
