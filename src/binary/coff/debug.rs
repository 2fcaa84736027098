//! A Windows file's debug information: DWARF from MinGW, CodeView in an object, or a program's PDB file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use object::{Object as _, ObjectSection};

use super::{Placed, relocate};
use crate::binary::codeview::{CodeView, CodeViewSource, pdb};
use crate::binary::debug::Source;
use crate::binary::dwarf::sections;
use crate::binary::image::Image;
use crate::binary::loader::{DebugOpener, Refusal, Start};
use crate::binary::store::{Store, map};
use crate::binary::text;

pub struct Opener<'a> {
    bytes: &'a [u8],
    /// It is read at once, since it also names the functions and gives their lengths.
    codeview: Result<Option<CodeView<'a>>>,
}

impl<'a> Opener<'a> {
    pub fn new(bytes: &'a [u8], placed: &Placed<'a>, path: Option<&Path>, store: &'a Store) -> Opener<'a> {
        let codeview = match placed.file.pdb_info() {
            // Without a path, it is only MinGW's build ID.
            Ok(Some(identity)) if !identity.path().is_empty() => {
                from_pdb(placed, &identity, path, store).map(Some)
            }
            Ok(_) => from_sections(placed, store),
            Err(error) => Err(error.into()),
        };
        Opener { bytes, codeview }
    }

    pub fn starts(&self) -> impl Iterator<Item = Start<'a>> {
        self.codeview.iter().flatten().flat_map(CodeView::starts)
    }
}

impl DebugOpener for Opener<'_> {
    fn open<'s>(&'s self, image: &'s Image, store: &'s Store) -> Result<Option<Box<dyn Source + 's>>> {
        if let Ok(Some(codeview)) = &self.codeview
            && codeview.has_lines()
        {
            return Ok(Some(Box::new(CodeViewSource::new(codeview))));
        }
        let placed = Placed::new(self.bytes)?;
        let dwarf = sections::whole(&placed.file, image, store, |section, bytes| {
            relocate::apply(&placed, section.index(), bytes)
        })?;
        match (dwarf, &self.codeview) {
            (None, Err(error)) if error.is::<Refusal>() => bail!(Refusal(error.to_string())),
            (None, Err(error)) => bail!("{error:#}"),
            (dwarf, _) => Ok(dwarf.map(|dwarf| Box::new(dwarf) as _)),
        }
    }
}

fn from_sections<'a>(placed: &Placed<'a>, store: &'a Store) -> Result<Option<CodeView<'a>>> {
    let named = |name: &'static str| placed.file.sections().filter(move |section| section.name() == Ok(name));
    let symbols = named(".debug$S").map(|section| Ok(store.hold(placed.contents(&section)?)));
    let symbols: Vec<_> = symbols.collect::<Result<_>>()?;
    let types = named(".debug$T").next().map(|section| section.data()).transpose()?;
    (!symbols.is_empty()).then(|| CodeView::of_object(&symbols, types.unwrap_or_default())).transpose()
}

/// A stale file would put loops on the wrong lines, so it has to have the identity that the program records.
fn from_pdb<'a>(
    placed: &Placed,
    identity: &object::CodeView,
    path: Option<&Path>,
    store: &'a Store,
) -> Result<CodeView<'a>> {
    let recorded = text(identity.path());
    let name = recorded.rsplit(['/', '\\']).next().unwrap_or_default();
    let beside = path.into_iter().flat_map(|path| [path.with_file_name(name), path.with_extension("pdb")]);
    // Opening a share would send the user's login to whatever host the file names.
    let is_local = !matches!(recorded.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..]);
    let sections: Vec<u64> = placed.file.sections().map(|section| section.address()).collect();
    for candidate in beside.chain(is_local.then(|| PathBuf::from(&*recorded))) {
        let Ok(file) = map(&candidate) else { continue };
        let read = pdb::read((*file).as_ref(), identity.guid(), identity.age(), sections.clone(), store);
        if let Some(codeview) = read.with_context(|| candidate.display().to_string())? {
            return Ok(codeview);
        }
    }
    bail!(Refusal(format!(
        "{name} is missing or comes from another build, so names and lines are unknown; keep it beside the program"
    )))
}
