//! The members of an archive, plain or thin.

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use object::read::archive::{ArchiveFile, ArchiveOffset};

const THIN_MAGIC: &[u8] = b"!<thin>\n";
const HEADER_BYTES: usize = 60;

pub(super) struct Member<'a> {
    pub name: &'a [u8],
    pub content: Content<'a>,
}

pub(super) enum Content<'a> {
    Here(&'a [u8]),
    /// In the file of the member's name.
    Elsewhere,
    /// In the archive of the member's name, at this offset.
    Nested(u64),
}

/// Each member. After damage, the last entry is an error.
pub(super) fn members(bytes: &[u8]) -> Vec<Result<Member<'_>>> {
    let mut members = Vec::new();
    let listed = list(bytes, &mut members);
    members.into_iter().map(Ok).chain(listed.err().map(Err)).collect()
}

/// The name and bytes of the member at `offset`.
pub(super) fn member_at(bytes: &[u8], offset: u64) -> Result<(&[u8], &[u8])> {
    let member = ArchiveFile::parse(bytes)?.member(ArchiveOffset(offset))?;
    Ok((member.name(), member.data(bytes)?))
}

fn list<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<()> {
    if let Some(entries) = bytes.strip_prefix(THIN_MAGIC) {
        list_thin(entries, members)?;
    } else {
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let data = member.data(bytes).with_context(|| format!("in {}", member.name().as_bstr()))?;
            members.push(Member { name: member.name(), content: Content::Here(data) });
        }
    }
    // An archive has no end mark, so only its index shows a cut between two members.
    let index = ArchiveFile::parse(bytes).and_then(|archive| archive.symbols()).ok().flatten();
    let is_lost = |offset: ArchiveOffset| offset.0 >= bytes.len() as u64;
    ensure!(
        !index.into_iter().flatten().flatten().any(|symbol| is_lost(symbol.offset())),
        "its index names members beyond its end"
    );
    Ok(())
}

/// The `object` crate refuses `/NAME:OFFSET`, which is how GNU `ar` names a member of a nested archive.
fn list_thin<'a>(mut entries: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<()> {
    let number = |digits: &[u8]| digits.trim_ascii().to_str().ok()?.parse::<usize>().ok();
    let mut names: &[u8] = &[];
    while !entries.is_empty() {
        let (header, rest) = entries.split_at_checked(HEADER_BYTES).context("a header is cut short")?;
        let (label, size) = (header[..16].trim_ascii_end(), number(&header[48..58]).context("a bad size")?);
        entries = rest;
        if matches!(label, b"/" | b"//" | b"/SYM64/") {
            let table = rest.get(..size).context("a table is cut short")?;
            names = if label == b"//" { table } else { names };
            entries = rest.get(size.next_multiple_of(2)..).unwrap_or_default();
            continue;
        }
        // What follows a blank is left over from the label of the nested member.
        let mut parts = label.fields().next().unwrap_or_default().split_str(":");
        let name = match parts.next().unwrap_or_default() {
            [b'/', start @ ..] => number(start).and_then(|start| names.get(start..)?.lines().next()),
            short => Some(short),
        };
        let name = name.context("a member has no name")?;
        let content = match parts.next() {
            Some(offset) => Content::Nested(number(offset).context("a bad offset")? as u64),
            None => Content::Elsewhere,
        };
        members.push(Member { name: name.strip_suffix(b"/").unwrap_or(name), content });
    }
    Ok(())
}
