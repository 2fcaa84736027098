//! Files of LLVM's IR, and running a compiler to make or to use one.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::version::LlvmVersion;
use crate::project::SourceList;
use crate::toolchain::{CompileLine, Family, Language, as_operand, process};

/// A file of IR.
#[derive(Clone, Debug)]
pub struct Module {
    /// What the user called it.
    pub name: String,
    pub path: PathBuf,
    /// The LLVM that wrote it, if that is known.
    pub producer: Option<LlvmVersion>,
    /// The `-mllvm` options of its compile line.
    pub llvm_options: Vec<String>,
}

/// How to build optimized modules with a line from [`Tools::back_end`].
pub fn recipe(back_end: &CompileLine, modules: &[Module]) -> SourceList {
    SourceList::new(back_end.clone(), modules.iter().map(|module| module.path.clone()).collect())
}

/// Equal for equal IR.
pub fn hash(modules: &[Module]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for module in modules {
        read(&module.path)?.hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Runs a line on one source. A Rust source without `main` is taken for a library.
pub fn compile(line: &CompileLine, source: &Path, output: &Path) -> Result<process::Finished> {
    let run = |line: &CompileLine| {
        process::output(line.command().arg(as_operand(source)).arg("-o").arg(output), line.timeout())
    };
    run(line).or_else(|error| match line.family()? {
        Family::Rustc => run(&line.plus(["--crate-type=lib"])).map_err(|_| error),
        _ => Err(error),
    })
}

/// Writes the IR of `source` on which no pass has run, with its source lines, and gives its text.
pub fn unoptimized_text(line: &CompileLine, source: &Path, output: &Path) -> Result<String> {
    let flags: &[&str] = match line.family()? {
        Family::Rustc => &["--emit=llvm-ir", "-Ccodegen-units=1", "-Cdebuginfo=1", "-Cno-prepopulate-passes"],
        _ => &[
            "-S",
            "-emit-llvm",
            "-gline-tables-only",
            "-Qunused-arguments",
            "-Xclang",
            "-disable-llvm-passes",
        ],
    };
    compile(&line.without_outputs().plus(flags.iter().copied()), source, output)?;
    crate::text::read(output)
}

pub fn is_ir(path: &Path) -> bool {
    Language::of(path) == Some(Language::Ir)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn llvm_options(line: &CompileLine) -> Vec<String> {
    let joined = line.flags().iter().filter_map(|flag| flag.strip_prefix("-mllvm="));
    let parted = line.flags().windows(2).filter(|pair| pair[0] == "-mllvm").map(|pair| pair[1].as_str());
    joined.chain(parted).map(String::from).collect()
}
