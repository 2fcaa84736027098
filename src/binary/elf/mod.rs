//! The loader of ELF files, of 32 and 64 bits. `machine` has the table of instruction sets.

/// The `object` crate has a type for each class, and only those give headers and raw relocations.
macro_rules! in_either_class {
    ($file:expr, $elf:ident => $body:expr) => {
        match $file {
            object::File::Elf32($elf) => $body,
            object::File::Elf64($elf) => $body,
            _ => unreachable!("only ELF files come here"),
        }
    };
}

mod aarch64;
mod arm;
mod attributes;
mod debug;
mod debug_files;
mod imports;
mod machine;
mod machines;
mod relocate;
mod riscv;
mod sections;
mod symbols;
mod x86_64;

use anyhow::{Result, bail};
use object::{Object as _, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, elf};

use super::layout::{Layout, ensure_apart};
use super::loader::{Input, Loaded, Refusal};
use super::patch::Patch;
use super::{Parsed, Producer, unwind};
use crate::isa::Target;

pub fn target(bytes: &[u8]) -> Result<Target> {
    let machine = machines::of(bytes)?;
    Ok((machine.target)(&Parsed::parse(bytes)?).map_err(|name| machines::refusal(&name))?)
}

pub fn load(Input { bytes, path, store }: Input<'_>) -> Result<Loaded<'_>> {
    let (machine, target, file) = (machines::of(bytes)?, target(bytes)?, Parsed::parse(bytes)?);
    if file.kind() == ObjectKind::Core {
        bail!(Refusal("this is a core dump; give the program itself".into()));
    }
    if file.symbols().any(|symbol| symbol.name_bytes() == Ok(b"__gnu_lto_slim")) {
        bail!(Refusal::of_bytecode("GCC's bytecode"));
    }
    ensure_apart(&file, bytes.len())?;
    let layout = Layout::new(&file, machine.reach, is_loaded)?;
    let mut image = sections::image(&file, machine, &layout)?;
    let dynamic = imports::dynamic_relocations(&file)?;
    // The pointers that a position-independent file leaves to the loader.
    for entry in dynamic.iter().filter(|entry| entry.kind == machine.relative) {
        if let Some(addend) = entry.addend {
            image.patch(entry.offset, Patch::word(target.pointer_bytes.into(), addend as u64));
        }
    }

    let linked = file.kind() != ObjectKind::Relocatable;
    let debug_file = debug_files::separate_file(&file, path, store);
    let fuller = (debug_file.and_then(|(_, bytes)| Parsed::parse(bytes).ok()))
        .filter(|other| linked && other.symbols().count() > file.symbols().count());
    let with_symbols = fuller.as_ref().unwrap_or(&file);
    let unwind_table = sections::unwind_table(&file, &image, target.pointer_bytes);
    let comment = file.section_by_name(".comment").and_then(|section| section.data().ok());
    let described_by = debug_file.map_or((path, bytes), |(path, bytes)| (Some(path), bytes));
    Ok(Loaded {
        target,
        linked,
        symbols: symbols::starts(with_symbols, machine, &layout),
        unwound: unwind_table.map(|at| unwind::ranges(&image, at, target.pointer_bytes)).unwrap_or_default(),
        data_marks: symbols::data_marks(with_symbols, machine, &layout),
        imports: imports::names(&file, machine, &layout, &image, &dynamic),
        image,
        producer: Producer::from_comment(comment.unwrap_or_default()),
        debug: Box::new(debug::Opener { machine, path, described_by }),
    })
}

pub fn is_debug_only(bytes: &[u8]) -> bool {
    let Ok(file) = Parsed::parse(bytes) else { return false };
    let is_code = |section: &object::Section| flags(section).contains(elf::SHF_EXECINSTR);
    let code: Vec<_> = file.sections().filter(|section| is_code(section) && section.size() > 0).collect();
    if code.is_empty() {
        return file.section_by_name(".debug_info.dwo").is_some() && file.section_by_name(".text").is_none();
    }
    code.iter().all(|section| section.file_range().is_none())
}

fn flags(section: &object::Section) -> elf::SectionFlags {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags,
        _ => elf::SectionFlags(0),
    }
}

fn is_loaded(section: &object::Section) -> bool {
    flags(section).contains(elf::SHF_ALLOC)
}
