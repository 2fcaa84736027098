//! Bytes that outlive the step that found them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use elsa::sync::FrozenVec;

pub(super) type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

/// Keeps the bytes that turn up during reading, so that they can be borrowed like the file's own.
#[derive(Default)]
pub(super) struct Store {
    bytes: FrozenVec<Bytes>,
    paths: FrozenVec<PathBuf>,
}

impl Store {
    pub fn keep(&self, bytes: Bytes) -> &[u8] {
        self.bytes.push_get(bytes).as_ref()
    }

    pub fn hold<'a>(&'a self, bytes: Cow<'a, [u8]>) -> &'a [u8] {
        match bytes {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => self.keep(Box::new(bytes)),
        }
    }

    pub fn keep_path(&self, path: PathBuf) -> &Path {
        self.paths.push_get(path)
    }
}

#[allow(unsafe_code)]
pub(super) fn map(path: &Path) -> std::io::Result<Bytes> {
    // Paths also come out of archives and debug information, and opening a pipe could block.
    if !std::fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("not a regular file"));
    }
    // SAFETY: the mapping is only read. As for any tool that maps its input, the file must not be
    // rewritten meanwhile.
    Ok(Box::new(unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?) }?))
}
