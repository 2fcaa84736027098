//! Turns sources into machine code with debug information.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::{CompileLine, Family, Language, Linkable, process, rust};

/// How to build one side.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub line: CompileLine,
    pub sources: Vec<PathBuf>,
    /// Names the program and, in Rust, the crate. Two sides must share it for their symbols to pair.
    pub stem: String,
}

impl Recipe {
    pub fn new(line: CompileLine, sources: Vec<PathBuf>) -> Self {
        let stem = sources.first().map_or_else(|| "program".into(), |source| stem(source));
        Recipe { line, sources, stem }
    }

    /// Files of machine code in `folder`. The sources need no `main`.
    ///
    /// Sources that make a whole program are linked, since only then is every address final. The exception
    /// is a program that would take in its language's library, whose loops would bury the user's own.
    pub fn objects(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let objects = self.compile(folder)?;
        let family = self.line.family()?;
        if family == Family::Rustc {
            return Ok(objects);
        }
        let linkable = Linkable::new(&self.line, objects, &self.sources)?;
        let linked = folder.join(&self.stem);
        if self.line.links_statically() || linkable.link(&linked, None).is_err() {
            if !self.line.optimizes_at_link() {
                return Ok(linkable.objects);
            }
            linkable.link_partly(&linked, family)?;
        }
        Ok(vec![linked])
    }

    /// Compiles into `folder`, ready to be linked any number of times.
    pub fn linkable(&self, folder: &Path) -> Result<Linkable> {
        if self.line.family()? == Family::Rustc {
            self.check_sources()?;
            return rust::linkable(self, folder);
        }
        Linkable::new(&self.line, self.compile(folder)?, &self.sources)
    }

    /// A program in `folder`.
    pub fn program(&self, folder: &Path) -> Result<PathBuf> {
        let program = folder.join(&self.stem);
        self.linkable(folder)?.link(&program, None)?;
        Ok(program)
    }

    fn compile(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        self.check_sources()?;
        let objects = object_paths(&self.sources, folder);
        let compile = |(source, object): (&PathBuf, &PathBuf)| {
            let compiled = self.compile_one(source, object, folder);
            compiled.with_context(|| format!("cannot compile {}", source.display()))
        };
        // A Fortran source needs the modules of those before it.
        if self.sources.iter().any(|source| Language::of(source) == Some(Language::Fortran)) {
            self.sources.iter().zip(&objects).try_for_each(compile)?;
            return Ok(objects);
        }
        // Collected first, so that the error is that of the first source whichever thread is quickest.
        let outcomes: Vec<_> = self.sources.par_iter().zip(&objects).map(compile).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(objects)
    }

    fn compile_one(&self, source: &Path, object: &Path, folder: &Path) -> Result<()> {
        let line = self.line.confined(source, folder);
        let line = match line.family()? {
            Family::Rustc => return rust::object(self, source, object, folder),
            Family::Gcc => line.plus(["-g", "-c"]),
            // Flags for the linker must not trip `-Werror`.
            Family::Clang => line.plus(["-g", "-c", "-Qunused-arguments"]),
            Family::Llc => line.plus(["-filetype=obj"]),
        };
        let mut command = line.command();
        command.arg(as_operand(source)).arg("-o").arg(object).env("TMPDIR", folder);
        process::output(&mut command, line.timeout())?;
        ensure!(object.exists(), "`{}` made no object file of it; is it source code?", self.line);
        Ok(())
    }

    fn check_sources(&self) -> Result<()> {
        let family = self.line.family()?;
        for source in &self.sources {
            let name = source.display();
            let found = source.metadata().with_context(|| format!("cannot read {name}"))?;
            ensure!(!found.is_dir(), "{name} is a folder; name the source files in it");
            match (source.extension().and_then(|extension| extension.to_str()), family) {
                (Some("rs"), Family::Gcc | Family::Clang | Family::Llc) => {
                    bail!("{name} is Rust, which `{}` does not compile; use 'rustc -O'", self.line)
                }
                (Some("ll" | "bc"), Family::Gcc | Family::Rustc) => {
                    bail!("{name} is LLVM IR, which `{}` does not compile; use clang or llc", self.line)
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn stem(source: &Path) -> String {
    source.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// A path that no tool can take for a flag.
pub fn as_operand(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) { Path::new(".").join(path) } else { path.into() }
}

/// An object's path for each source. Sources in different folders may share a name.
fn object_paths(sources: &[PathBuf], folder: &Path) -> Vec<PathBuf> {
    let mut taken = HashSet::new();
    let name = |source: &PathBuf| {
        let (stem, mut copy) = (stem(source), 1);
        let mut name = format!("{stem}.o");
        while !taken.insert(name.clone()) {
            copy += 1;
            name = format!("{stem}-{copy}.o");
        }
        folder.join(name)
    };
    sources.iter().map(name).collect()
}
