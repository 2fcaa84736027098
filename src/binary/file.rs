//! Files on disk: what kind they are, and the objects that they hold.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use object::FileKind;
use rayon::prelude::*;

use super::archive::{self, Content, Member};
use super::functions::Naming;
use super::loader::{Input, Refusal};
use super::store::{Bytes, Store, map};
use super::{Object, coff, display_name, elf, macho, text};
use crate::isa::Architecture;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Elf,
    Archive,
    Bitcode,
    MachO,
    Universal,
    Windows,
    /// What MSVC makes under `/GL`.
    WindowsBytecode,
    WebAssembly,
}

fn kind(head: &[u8]) -> Option<Kind> {
    Some(match head {
        [0x7f, b'E', b'L', b'F', ..] => Kind::Elf,
        _ if head.starts_with(b"!<arch>\n") || head.starts_with(b"!<thin>\n") => Kind::Archive,
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Kind::Bitcode,
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..] => Kind::MachO,
        // Java's class files have the same magic number, followed by a version of 45 or more.
        [0xca, 0xfe, 0xba, 0xbe | 0xbf, 0, 0, 0, ..45, ..] => Kind::Universal,
        [0, b'a', b's', b'm', ..] => Kind::WebAssembly,
        [b'M', b'Z', rest @ ..] if rest.contains(&0) => Kind::Windows,
        _ if matches!(FileKind::parse(head), Ok(FileKind::Coff | FileKind::CoffBig)) => Kind::Windows,
        [0, 0, 0xff, 0xff, 1 | 2, 0, ..] => Kind::WindowsBytecode,
        _ => return None,
    })
}

/// Whether a file that starts with `head` (64 bytes are enough) is compiled code. That includes
/// the formats which `File::objects` can only explain.
pub fn is_binary(head: &[u8]) -> bool {
    kind(head).is_some()
}

/// The architecture of the program at `path`, if it has just one, and one that we read.
pub fn architecture_of(path: &Path) -> Option<Architecture> {
    let file = File::open(path).ok()?;
    let target = match kind(file.bytes())? {
        Kind::Elf => elf::target,
        Kind::MachO => macho::target,
        Kind::Windows => coff::target,
        _ => return None,
    };
    Some(target(file.bytes()).ok()?.architecture)
}

/// An executable, a shared library, an object or an archive.
pub struct File {
    name: String,
    path: Option<PathBuf>,
    bytes: Bytes,
    /// The members of a thin archive, and debug files.
    store: Store,
    naming: Naming,
}

impl File {
    pub fn open(path: &Path) -> Result<File> {
        let name = path.display().to_string();
        let bytes = map(path).with_context(|| format!("cannot read {name}"))?;
        Ok(File { path: Some(path.into()), ..File::from_bytes(&name, bytes) })
    }

    pub fn from_bytes(name: &str, bytes: Bytes) -> File {
        File { name: name.into(), path: None, bytes, store: Store::default(), naming: display_name }
    }

    /// Leaves the names of functions as their symbols. Demangling is most of the cost of reading a large
    /// C++ library.
    pub fn without_demangling(self) -> File {
        File { naming: str::to_owned, ..self }
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Whether this is another file's debug information, such as `prog.debug`, `x.dwo` or the file in a `.dSYM`.
    pub fn is_debug_only(&self) -> bool {
        is_debug_only(self.bytes())
    }

    /// The file itself, or the compiled members of an archive. Each error names its object.
    pub fn objects(&self) -> Vec<Result<Object<'_>>> {
        self.objects_for(|_| true)
    }

    /// Of a universal file, those of an architecture that is `wanted`, and if several are, of the host's.
    pub fn objects_for(&self, wanted: impl Fn(Architecture) -> bool) -> Vec<Result<Object<'_>>> {
        let mut bytes = self.bytes();
        if kind(bytes) == Some(Kind::Universal) {
            let demerits = |&(architecture, _): &_| {
                (!wanted(architecture), Some(architecture) != Architecture::of_host())
            };
            match macho::universal::slices(bytes) {
                Ok(slices) => {
                    bytes = slices.into_iter().min_by_key(demerits).map_or(bytes, |(_, slice)| slice)
                }
                Err(error) => return vec![Err(explained(&self.name, "universal file", error))],
            }
        }
        if kind(bytes) != Some(Kind::Archive) {
            return vec![self.read(self.name.clone(), self.path.as_deref(), bytes)];
        }
        archive::members(bytes)
            .into_par_iter()
            .map(|member| self.member(&member.map_err(|error| explained(&self.name, "archive", error))?))
            .filter_map(Result::transpose)
            .collect()
    }

    /// The bytes of each member of an archive that can be read.
    pub fn members(&self) -> Vec<&[u8]> {
        let members = archive::members(self.bytes()).into_iter().flatten();
        members.filter_map(|member| Some(self.locate(&member).ok()?.bytes)).collect()
    }

    fn member<'a>(&'a self, member: &Member<'a>) -> Result<Option<Object<'a>>> {
        let Located { name, path, bytes } = self.locate(member)?;
        // An import library's entries are no objects, whatever they are called.
        let is_object_by_name = [".o", ".obj"].iter().any(|end| name.trim_end_matches(')').ends_with(end))
            && !matches!(FileKind::parse(bytes), Ok(FileKind::CoffImport));
        (is_binary(bytes) || is_object_by_name).then(|| self.read(name, path, bytes)).transpose()
    }

    fn read<'a>(&'a self, name: String, path: Option<&'a Path>, bytes: &'a [u8]) -> Result<Object<'a>> {
        let input = Input { bytes, path, store: &self.store };
        let (format, loaded) = match kind(bytes) {
            _ if is_debug_only(bytes) => {
                bail!("{name}: this holds debug information but no code; give the file that it belongs to")
            }
            Some(Kind::Elf) => ("ELF file", elf::load(input)),
            Some(Kind::Bitcode) => bail!("{name}: {}", Refusal::of_bytecode("LLVM bitcode")),
            Some(Kind::MachO) => ("Mach-O file", macho::load(input)),
            Some(Kind::Windows) => ("PE/COFF file", coff::load(input)),
            Some(Kind::WindowsBytecode) => {
                bail!(
                    "{name}: this is MSVC's bytecode, not machine code; give the linked program, or compile without /GL"
                )
            }
            Some(Kind::WebAssembly) => bail!("{name}: this is WebAssembly; build for a processor"),
            Some(Kind::Universal) => {
                bail!("{name}: this is a universal file inside another file; extract it")
            }
            Some(Kind::Archive) => {
                bail!("{name}: this is an archive inside an archive; extract it with `ar x`")
            }
            None if bytes.is_empty() => bail!("{name}: the file is empty; build or copy it again"),
            None => bail!("{name}: this is not an object, whatever its name; build or copy it again"),
        };
        let loaded = loaded.map_err(|error| explained(&name, format, error))?;
        Ok(Object::new(name, loaded, self.naming))
    }

    fn locate<'a>(&'a self, member: &Member<'a>) -> Result<Located<'a>> {
        let mut name = format!("{}({})", self.name, text(member.name));
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let outside = folder.join(&*text(member.name));
        let open = |name: &str| {
            map(&outside).map(|bytes| self.store.keep(bytes)).map_err(|error| {
                anyhow!(
                    "{name}: cannot read {}: {error}; a thin archive needs its objects",
                    outside.display()
                )
            })
        };
        let (path, bytes) = match member.content {
            Content::Here(bytes) => (self.path.as_deref(), bytes),
            Content::Elsewhere => (Some(self.store.keep_path(outside.clone())), open(&name)?),
            Content::Nested(offset) => {
                let nested = archive::member_at(open(&name)?, offset);
                let (own_name, bytes) = nested.map_err(|error| explained(&name, "archive", error))?;
                name = format!("{}({}({}))", self.name, text(member.name), text(own_name));
                (Some(self.store.keep_path(outside.clone())), bytes)
            }
        };
        Ok(Located { name, path, bytes })
    }
}

/// A member of an archive, and the file in which it lies.
struct Located<'a> {
    name: String,
    path: Option<&'a Path>,
    bytes: &'a [u8],
}

fn explained(name: &str, what: &str, error: anyhow::Error) -> anyhow::Error {
    if error.is::<Refusal>() {
        return anyhow!("{name}: {error}");
    }
    anyhow!("{name}: the {what} is truncated or corrupt ({error:#}); build or copy it again")
}

fn is_debug_only(bytes: &[u8]) -> bool {
    match kind(bytes) {
        Some(Kind::Elf) => elf::is_debug_only(bytes),
        Some(Kind::MachO) => macho::is_debug_only(bytes),
        Some(Kind::Universal) => {
            macho::universal::slices(bytes).is_ok_and(|all| macho::is_debug_only(all[0].1))
        }
        _ => false,
    }
}
