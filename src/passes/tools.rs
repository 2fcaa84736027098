//! Turns the user's inputs into unoptimized IR, and chooses the LLVM that will work on it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::module::{Module, compile, is_ir, llvm_options, read};
use super::opt::Opt;
use super::version::LlvmVersion;
use crate::toolchain::{CompileLine, Family, Language, as_operand};

/// An `opt`, and the compile line that goes with it.
#[derive(Clone, Debug)]
pub struct Tools {
    pub opt: Opt,
    /// `None` if none was given and this LLVM has no Clang.
    pub compiler: Option<CompileLine>,
    pub is_compiler_given: bool,
}

impl Tools {
    /// Fills in whichever of the two the user left out, from the other or from the first input. Where
    /// neither decides, an `opt` that `suits` is preferred.
    pub fn choose(
        opt: Option<&Path>,
        compiler: Option<&CompileLine>,
        input: &Path,
        timeout: Duration,
        suits: fn(&Opt) -> bool,
    ) -> Result<Self> {
        let opt = match (opt, compiler) {
            (Some(path), _) => Opt::at(path, timeout)?,
            (None, Some(compiler)) => Opt::matching(compiler, timeout)?,
            (None, None) => {
                let producer =
                    if is_ir(input) { LlvmVersion::find(&crate::text::bytes(&*read(input)?)?) } else { None };
                let own = producer.and_then(|version| Opt::of_version(version.major, None, timeout));
                own.map_or_else(|| Opt::newest(timeout, suits), Ok)?
            }
        };
        let is_compiler_given = compiler.is_some();
        let compiler = match compiler {
            Some(given) => Some(given.with_timeout(timeout)),
            None => opt.sibling("clang"),
        };
        Ok(Tools { compiler: compiler.map(optimizing).transpose()?, opt, is_compiler_given })
    }

    pub fn modules(&self, inputs: &[PathBuf], folder: &Path) -> Result<Vec<Module>> {
        let module = |(at, input): (usize, &PathBuf)| self.module(input, &folder.join(format!("input{at}")));
        inputs.par_iter().enumerate().map(module).collect::<Vec<_>>().into_iter().collect()
    }

    /// A line that turns IR into machine code and runs no pass of the optimizer.
    pub fn back_end(&self, inputs: &[PathBuf]) -> Result<CompileLine> {
        let Opt { name, version, .. } = &self.opt;
        // Clang would put its own target in place of that in the IR.
        let compiler = self
            .compiler
            .as_ref()
            .filter(|_| self.is_compiler_given || !inputs.iter().all(|input| is_ir(input)));
        match compiler.map(|line| line.family().map(|family| (line, family))).transpose()? {
            Some((line, Family::Clang | Family::Llc)) if LlvmVersion::of(line)?.major < version.major => {
                bail!(
                    "`{line}` cannot read the IR of {name}, which is from LLVM {version}; leave out --opt, or give a matching one"
                )
            }
            Some((line, Family::Clang)) => {
                let line = line.without_outputs();
                let is_cpp = inputs.iter().any(|input| Language::of(input) == Some(Language::Cpp));
                let line = line.plus(["-fno-lto", "-Xclang", "-disable-llvm-passes", "-x", "ir"]);
                Ok(line.plus(is_cpp.then_some("-lstdc++")))
            }
            Some((line, Family::Llc)) => Ok(line.clone()),
            _ => match self.opt.sibling("llc") {
                Some(llc) => Ok(llc.plus(["-O2", "-relocation-model=pic"])),
                None => {
                    bail!("cannot find the `llc` of LLVM {version}; install it, or name a Clang with --cc")
                }
            },
        }
    }

    /// The IR of `input`. Any file made for it is `stem` with an extension.
    pub fn module(&self, input: &Path, stem: &Path) -> Result<Module> {
        let name = input.display().to_string();
        let llvm_options = self.compiler.as_ref().map(llvm_options).unwrap_or_default();
        let bytes = read(input)?;
        if is_ir(input) {
            let mut path = as_operand(input);
            // LLVM would refuse a byte-order mark.
            let text = crate::text::bytes(&*bytes)?;
            if text != bytes {
                path = stem.with_extension("ll");
                std::fs::write(&path, &text)?;
            }
            return Ok(Module { name, path, producer: LlvmVersion::find(&text), llvm_options });
        }
        let Opt { name: opt, version, .. } = &self.opt;
        let compiler = self.compiler.as_ref().with_context(|| {
            format!(
                "{name} is not .ll or .bc, and no Clang {} was found to compile it; give --cc",
                version.major
            )
        })?;
        let producer = LlvmVersion::of(compiler)?;
        ensure!(
            producer.major <= version.major,
            "{opt} is from LLVM {version} and cannot read the IR of `{compiler}`, which has LLVM {producer}; \
             leave out --opt, or give a newer one"
        );
        let path = stem.with_extension("bc");
        front_end(compiler, input, &path).with_context(|| format!("cannot compile {name}"))?;
        Ok(Module { name, path, producer: Some(producer), llvm_options })
    }
}

/// The line with a level, if it had none: at the default one, front ends forbid optimization.
fn optimizing(line: CompileLine) -> Result<CompileLine> {
    let has_level = line.flags().iter().any(|flag| flag.starts_with("-O") || flag.contains("opt-level"));
    Ok(match line.family()? {
        _ if has_level => line,
        Family::Rustc => line.plus(["-Copt-level=2"]),
        _ => line.plus(["-O2"]),
    })
}

/// Compiles a source to bitcode on which no pass has run.
fn front_end(compiler: &CompileLine, source: &Path, output: &Path) -> Result<()> {
    let line = compiler.without_outputs();
    let has_debug = line.flags().iter().any(|flag| matches!(&**flag, "-g" | "-g2" | "-g3" | "-ggdb"));
    let line = match line.family()? {
        Family::Clang => line.plus([
            if has_debug { "-g" } else { "-gline-tables-only" },
            "-c",
            "-emit-llvm",
            "-Qunused-arguments",
            "-fno-discard-value-names",
            "-Xclang",
            "-disable-llvm-passes",
            "-Xclang",
            "-disable-O0-optnone",
        ]),
        Family::Rustc => {
            line.plus(["--emit=llvm-bc", "-Cdebuginfo=1", "-Ccodegen-units=1", "-Cno-prepopulate-passes"])
        }
        Family::Gcc | Family::Llc => bail!("`{compiler}` does not turn source into LLVM IR; use Clang"),
    };
    compile(&line, source, output)?;
    ensure!(output.exists(), "`{compiler}` made no IR of it; the input must be .ll, .bc or source code");
    Ok(())
}
