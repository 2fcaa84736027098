//! A unit, cut down to one function and what that needs, so that it compiles far more quickly.
//!
//! Without its callers a function may be compiled otherwise. So an excerpt is used only if it keeps the effect, and only to
//! choose the trials that are worth building whole.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::passes::{Opt, ir, module, slice};
use crate::toolchain::{CompileLine, Family, Language, Scratch, process};

pub struct Excerpt {
    /// For a Rust crate, it is the Clang of the same LLVM.
    pub line: CompileLine,
    pub source: PathBuf,
    _folder: Scratch,
}

impl Excerpt {
    /// `unit` compiles `source`, whose object calls the function `symbol`.
    pub fn new(unit: &CompileLine, source: &Path, symbol: &str) -> Result<Self> {
        let scratch = Scratch::new()?;
        let folder = &scratch.path().canonicalize()?;
        let unit = unit.confined(source, folder);
        // GCC names its copies of a function as in `f.isra.0`.
        let original = symbol.split('.').next().unwrap_or(symbol);
        let (line, source) = match (unit.family()?, Language::of(source)) {
            (Family::Gcc | Family::Clang, Some(Language::C)) => {
                (unit.clone(), of_c(&unit, source, original, folder)?)
            }
            (Family::Gcc, Some(Language::Cpp)) => (keeping_only(&unit, original, folder)?, source.into()),
            (Family::Clang | Family::Rustc, _) => of_ir(&unit, source, symbol, folder)?,
            _ => bail!("`{unit}` cannot compile a part of {}", source.display()),
        };
        Ok(Excerpt { line: line.plus(["-fno-lto", "-w"]), source, _folder: scratch })
    }

    /// Makes an object of it, with more of the unit's compiler's flags.
    pub fn compile(&self, flags: &[String], object: &Path) -> Result<()> {
        let line = self.line.plus(flags.iter().flat_map(|flag| for_clang(flag))).plus(["-c"]);
        module::compile(&line, &self.source, object).map(drop)
    }

    /// Its text, if that is C which compiles alone.
    pub fn text(&self) -> Option<String> {
        let is_c = self.source.extension() == Some("i".as_ref());
        is_c.then(|| crate::text::read(&self.source).ok()).flatten().map(|text| slice::tidied(&text))
    }
}

fn of_c(unit: &CompileLine, source: &Path, function: &str, folder: &Path) -> Result<PathBuf> {
    let path = folder.join("excerpt.i");
    module::compile(&unit.plus(["-E", "-w"]), source, &path)?;
    let needed = slice::needed_by(function, &crate::text::read(&path)?);
    // A static function must still be used.
    std::fs::write(&path, format!("{needed}__typeof__({function}) *keep_{function} = {function};\n"))?;
    Ok(path)
}

/// A line under which GCC drops every function that `symbol` does not need before it optimizes.
fn keeping_only(unit: &CompileLine, symbol: &str, folder: &Path) -> Result<CompileLine> {
    let header = folder.join("keep.h");
    std::fs::write(
        &header,
        format!("static void cyclediff_keep() __attribute__((used, alias(\"{symbol}\")));\n"),
    )?;
    Ok(unit.plus(["-fwhole-program", "-include", &header.to_string_lossy()]))
}

fn of_ir(unit: &CompileLine, source: &Path, symbol: &str, folder: &Path) -> Result<(CompileLine, PathBuf)> {
    let opt = Opt::matching(unit, unit.timeout().unwrap_or(std::time::Duration::MAX))?;
    let tool = |name: &str| opt.sibling(name).with_context(|| format!("{name} is not installed"));
    let (extract, whole, cut) = (tool("llvm-extract")?, folder.join("whole.ll"), folder.join("excerpt.bc"));
    let line = match unit.family()? {
        Family::Rustc => {
            let flags = unit.parsed();
            let level = flags.iter().rev().find_map(|flag| flag.codegen("opt-level")).unwrap_or("3");
            let options =
                flags.iter().filter_map(|flag| flag.codegen("llvm-args")).flat_map(str::split_whitespace);
            tool("clang")?
                .plus([&format!("-O{level}"), "-fPIC"])
                .plus(options.flat_map(|option| ["-mllvm", option]))
        }
        _ => unit.clone(),
    };
    let text = module::unoptimized_text(unit, source, &whole)?;
    // A hash in a Rust symbol depends on the flags.
    let (symbol, _) =
        ir::function(&text, &crate::binary::display_name(symbol)).context("its IR lacks the function")?;
    let mut command = extract.plus(["--recursive", "--keep-const-init", "--func", symbol]).command();
    process::output(command.arg(&whole).arg("-o").arg(&cut), extract.timeout())?;
    Ok((line.plus(["-Qunused-arguments", "-x", "ir"]), cut))
}

/// Clang's spelling of one of rustc's switches. Other flags stay as they are.
fn for_clang(flag: &str) -> Vec<&str> {
    match (flag.strip_prefix("-Cllvm-args="), flag) {
        (Some(option), _) => vec!["-mllvm", option],
        (_, "-Cno-vectorize-loops") => vec!["-fno-vectorize"],
        (_, "-Cno-vectorize-slp") => vec!["-fno-slp-vectorize"],
        _ => vec![flag],
    }
}
