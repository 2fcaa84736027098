//! Writes a file that the user named, and keeps what they have set up there.

use std::fs::{File, Metadata};
use std::io::{BufWriter, Error, Result, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Linux follows no more.
const MOST_LINKS: usize = 40;

/// Writes a file's content, and may be asked to twice.
pub type Content<'a> = &'a dyn Fn(&mut Buffered) -> Result<()>;
pub type Buffered<'a> = BufWriter<&'a mut dyn Write>;

enum Destination {
    StandardOutput,
    StandardError,
    /// A device, a pipe or an open descriptor, which is fed and never replaced.
    Stream,
    /// A regular file or a free name, with links followed.
    File(PathBuf),
}

fn destination(path: &Path) -> Result<Destination> {
    let mut path = std::path::absolute(path)?;
    // Windows spells its devices and pipes so, `NUL` among them.
    if cfg!(windows) && path.to_string_lossy().starts_with(r"\\.\") {
        return Ok(Destination::Stream);
    }
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd") {
            return Ok(match path.file_name().and_then(|name| name.to_str()) {
                Some("1") => Destination::StandardOutput,
                Some("2") => Destination::StandardError,
                _ => path.metadata().map(|_| Destination::Stream)?,
            });
        }
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => break,
        }
    }
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(Error::other("it is a folder")),
        Ok(found) if !found.is_file() => Ok(Destination::Stream),
        Ok(found) if found.permissions().readonly() => Err(Error::other("it is read-only")),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
        _ => Ok(Destination::File(path)),
    }
}

/// Finds out, before work that may be long, that its results would be lost.
pub fn check(path: &Path) -> Result<()> {
    match destination(path)? {
        Destination::File(file) if file.exists() => File::options().write(true).open(file).map(drop),
        Destination::File(file) => draft(&file, &|out| out.write_all(b"\n")).map(drop),
        _ => Ok(()),
    }
}

/// A file is written whole or not at all.
pub fn write(path: &Path, content: Content) -> Result<()> {
    match destination(path)? {
        Destination::StandardOutput => feed(&mut std::io::stdout(), content),
        Destination::StandardError => feed(&mut std::io::stderr(), content),
        Destination::Stream => feed(&mut File::options().append(true).open(path)?, content),
        Destination::File(file) => match (file.metadata(), draft(&file, content)) {
            (Err(_), draft) => Ok(draft?.persist(&file).map(drop)?),
            (Ok(old), Ok(draft)) if can_replace(&file, &old, &draft.as_file().metadata()?) => {
                draft.as_file().set_permissions(old.permissions())?;
                Ok(draft.persist(&file).map(drop)?)
            }
            (Ok(old), draft) => {
                drop(draft);
                let mut bytes = Vec::new();
                feed(&mut bytes, content)?;
                overwrite(&file, old.len(), &bytes)
            }
        },
    }
}

pub fn feed(sink: &mut dyn Write, content: Content) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, sink);
    content(&mut out)?;
    out.flush()
}

fn draft(file: &Path, content: Content) -> Result<NamedTempFile> {
    let create = |name: &Path| {
        let created = File::create_new(name)?;
        // Nobody may read the new text who could not read the old.
        if let Ok(old) = file.metadata() {
            let _ = created.set_permissions(old.permissions());
        }
        Ok(created)
    };
    let mut draft = tempfile::Builder::new().make_in(file.parent().unwrap_or(file), create)?;
    feed(draft.as_file_mut(), content)?;
    Ok(draft)
}

/// Whether a new file in its place would have the same names, owner and access lists.
#[cfg(target_os = "linux")]
fn can_replace(file: &Path, old: &Metadata, new: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let has_attributes = rustix::fs::listxattr(file, &mut [0_u8; 0]).is_ok_and(|bytes| bytes > 0);
    // A file that is mounted by itself, as into a container, is on another device than its folder.
    old.nlink() == 1
        && (old.uid(), old.gid(), old.dev()) == (new.uid(), new.gid(), new.dev())
        && !has_attributes
}

#[cfg(not(target_os = "linux"))]
fn can_replace(_: &Path, _: &Metadata, _: &Metadata) -> bool {
    false
}

/// Claims the space first, so that a full disk leaves the old text.
fn overwrite(path: &Path, old_length: u64, bytes: &[u8]) -> Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let (over, beyond) = bytes.split_at(bytes.len().min(old_length as usize));
    file.seek(std::io::SeekFrom::End(0))?;
    file.write_all(beyond).inspect_err(|_| _ = file.set_len(old_length))?;
    file.rewind()?;
    file.write_all(over)?;
    file.set_len(bytes.len() as u64)
}
