//! The one reader of text files, which takes them as editors and shells save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Honours a byte-order mark, such as that of the UTF-16 which PowerShell's `>` writes.
pub fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(source)
}

/// For text that a tool will read: bytes that are not UTF-8 stay as they are.
pub fn bytes(source: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    decoded(source).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A stray byte, as in a Latin-1 comment, becomes the replacement character.
pub fn string(source: impl Read) -> std::io::Result<String> {
    Ok(String::from_utf8_lossy(&bytes(source)?).into_owned())
}

pub fn read(path: &Path) -> Result<String> {
    File::open(path).and_then(string).with_context(|| format!("cannot read {}", path.display()))
}
