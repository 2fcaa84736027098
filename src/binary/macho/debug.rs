//! A Mach-O file's DWARF: its own, that of its `.dSYM` bundle, or that of the objects it was linked from.

use std::path::Path;

use anyhow::Result;
use object::Object as _;

use super::debug_map::{DebugMap, dwarf};
use super::{Placed, universal};
use crate::binary::Parsed;
use crate::binary::debug::Source;
use crate::binary::image::Image;
use crate::binary::loader::DebugOpener;
use crate::binary::store::{Store, map};

pub struct Opener<'a> {
    /// The file or its bundle.
    pub bytes: &'a [u8],
    pub path: Option<&'a Path>,
}

impl DebugOpener for Opener<'_> {
    fn open<'s>(&'s self, image: &'s Image, store: &'s Store) -> Result<Option<Box<dyn Source + 's>>> {
        let placed = Placed::new(self.bytes)?;
        Ok(match dwarf(&placed, image, store)? {
            Some(dwarf) => Some(Box::new(dwarf)),
            None => DebugMap::new(&placed, self.path, image, store).map(|map| Box::new(map) as _),
        })
    }
}

/// The file in `prog.dSYM`, or in `Prog.app.dSYM` for `Prog.app/Contents/MacOS/prog`, that has the same UUID.
pub fn bundle<'a>(file: &Parsed, path: Option<&Path>, store: &'a Store) -> Option<&'a [u8]> {
    let uuid = file.mach_uuid().ok()??;
    let real = path?.canonicalize().ok();
    let owners = path.into_iter().chain(real.iter().flat_map(|real| real.ancestors().take(4)));
    let folders = owners.map(|owner| owner.with_added_extension("dSYM").join("Contents/Resources/DWARF"));
    let files = folders.filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let mut slices = files
        .filter_map(|file| map(&file.path()).ok())
        .flat_map(|file| universal::or_whole(store.keep(file)));
    slices.find(|bytes| Placed::new(bytes).is_ok_and(|other| other.file.mach_uuid() == Ok(Some(uuid))))
}
