//! Finds debug information that lives in other files, where GDB would look for it.
//!
//! A stale file would put loops on the wrong lines, so each is checked against the identity that
//! the object records: a build ID, a checksum or a unit's ID.

use std::path::{Path, PathBuf};

use object::{BinaryFormat, Object as _};

use crate::binary::store::{Store, map};
use crate::binary::{Parsed, text};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// The file that holds what was stripped from `elf`.
pub fn separate_file<'a>(
    elf: &Parsed,
    path: Option<&Path>,
    store: &'a Store,
) -> Option<(&'a Path, &'a [u8])> {
    if elf.has_debug_symbols() {
        return None;
    }
    let build_id = elf.build_id().ok().flatten();
    let link = elf.gnu_debuglink().ok().flatten();
    let mut candidates = Vec::new();
    // A library is often reached through a symbolic link, and its debug file lies by the target.
    let real = path.and_then(|path| path.canonicalize().ok());
    for path in path.into_iter().chain(real.as_deref()) {
        let folder = folder_of(path);
        if let Some((name, _)) = link {
            let mirror = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
            candidates.extend(
                [folder.into(), folder.join(".debug"), mirror].map(|folder| folder.join(&*text(name))),
            );
        }
        candidates.push(path.with_added_extension("debug"));
        candidates.extend(build_id.and_then(|id| by_build_id(folder, id)));
    }
    candidates.extend(build_id.and_then(|id| by_build_id(Path::new(SYSTEM_FOLDER), id)));
    candidates.into_iter().find_map(|candidate| {
        let file = map(&candidate).ok()?;
        let bytes = (*file).as_ref();
        let other = Parsed::parse(bytes).ok().filter(|other| other.format() == BinaryFormat::Elf)?;
        let matches = match (build_id, other.build_id().ok()?) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => link.is_some_and(|(_, checksum)| checksum == crc32fast::hash(bytes)),
        };
        matches.then(|| (store.keep_path(candidate), store.keep(file)))
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn by_build_id(root: &Path, id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(root.join(format!(".build-id/{first:02x}/{rest}.debug")))
}

pub fn open<'a>(path: &Path, store: &'a Store) -> Option<Parsed<'a>> {
    Parsed::parse(store.keep(map(path).ok()?)).ok().filter(|file| file.format() == BinaryFormat::Elf)
}

/// The file into which `dwz` has moved what several programs share.
pub fn supplement<'a>(elf: &Parsed, path: Option<&Path>, store: &'a Store) -> Option<Parsed<'a>> {
    let (name, id) = elf.gnu_debugaltlink().ok()??;
    let by_name = path.map(|path| folder_of(path).join(&*text(name)));
    (by_name.into_iter().chain(by_build_id(Path::new(SYSTEM_FOLDER), id)))
        .filter_map(|candidate| open(&candidate, store))
        .find(|other| other.build_id() == Ok(Some(id)))
}

/// The `.dwp` file that gathers a program's split units.
pub fn package<'a>(path: Option<&Path>, store: &'a Store) -> Option<Parsed<'a>> {
    open(&path?.with_added_extension("dwp"), store)
}
