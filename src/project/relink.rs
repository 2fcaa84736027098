//! Links a project's program again, with its shared libraries, in another folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::arrangement::Arrangement;
use super::files::among_neighbours;
use super::link::{Argument, Link, search_first};
use super::{Project, Toolset, order};
use crate::toolchain::{CompileLine, Family, flags};

pub struct Linked {
    pub program: PathBuf,
    /// Each shared library that was linked again, and the one as built.
    pub libraries: Vec<(PathBuf, PathBuf)>,
}

impl Project {
    /// A line that assembles for the program's target.
    pub fn assembler(&self) -> Result<CompileLine> {
        let link = self.links.last().context("the build linked no program")?;
        let mut flags = link.flags();
        flags
            .retain(|flag| ["-m", "--target", "-target"].iter().any(|start| flag.first().starts_with(start)));
        Ok(self.toolset.link_line(&link.call, &flags)?.plus(["-w"]))
    }

    /// The same program at other addresses, in `folder`.
    pub fn relink(&self, arrangement: &Arrangement, folder: &Path) -> Result<Linked> {
        if let Some(in_place) = &self.in_place {
            return Ok(Linked { program: in_place.relink(arrangement, folder)?, libraries: Vec::new() });
        }
        let padded = |arguments: Vec<Argument>| {
            let pad = |argument: Argument| {
                let has_code = matches!(argument, Argument::Object(_) | Argument::Archive { .. });
                has_code.then(|| Argument::Object(arrangement.padding.clone())).into_iter().chain([argument])
            };
            arguments.into_iter().flat_map(pad).chain(arrangement.script_flag().map(Argument::Flag)).collect()
        };
        let links = self.link_in(folder, |link| padded(order::shuffled(link, arrangement.seed)))?;
        let mut libraries: Vec<_> =
            links.into_iter().zip(&self.links).map(|(new, old)| (new.output, old.output.clone())).collect();
        let (program, _) = libraries.pop().context("the build linked no program")?;
        Ok(Linked { program, libraries })
    }

    /// Links its objects as they now are.
    pub fn linked(mut self) -> Result<Project> {
        let folder = self.scratch()?;
        let links = self.link_in(&folder, |link| link.arguments.clone());
        self.links = links
            .context("cannot link a program; it needs a `main`, and its libraries in the compile line")?;
        self.code = self.links.iter().rev().map(|link| link.output.clone()).collect();
        self.changed.clear();
        Ok(self)
    }

    /// Code that makes a whole program is linked, since only then is every address final. The exception
    /// is a program that would take in its language's library, whose loops would bury the user's own.
    pub(super) fn linked_if_whole(mut self) -> Result<Project> {
        let line = self.line().clone();
        let is_static = line.flags().iter().any(|flag| flag == "-static" || flag == "-static-pie");
        if !is_static
            && !self.links.is_empty()
            && let Ok(linked) = self.clone().linked()
        {
            return Ok(linked);
        }
        if let Some(link) = self.links.last().cloned().filter(|_| self.optimizes_at_link()) {
            // Into one object, which needs no `main` and keeps every global function.
            let mut last = vec!["-r".to_string(), "-nostdlib".into()];
            last.extend((line.family()? == Family::Gcc).then(|| "-flinker-output=nolto-rel".into()));
            let own = line.parsed().into_iter().filter(|flag| {
                !flag.is_for_linker()
                    || flag.setting() == "-fuse-ld"
                    || flag.first().starts_with("-Wl,-plugin-opt")
            });
            let toolset = Toolset { line: line.with_flags(flags::words(own)), ..self.toolset.clone() };
            let link = Link { last, output: self.scratch()?.join(link.file_name()), ..link };
            link.run(&toolset).context("cannot run link-time optimization")?;
            self.code = vec![link.output];
        }
        Ok(self)
    }

    fn link_in(&self, folder: &Path, arguments: impl Fn(&Link) -> Vec<Argument>) -> Result<Vec<Link>> {
        let libraries = folder.join("libraries");
        std::fs::create_dir_all(&libraries)?;
        let mut done: Vec<Link> = Vec::new();
        for (at, link) in self.links.iter().enumerate() {
            let mut new = Link { arguments: arguments(link), ..link.clone() };
            for argument in &mut new.arguments {
                if let Argument::Library(path) = argument
                    && let Some((_, relinked)) =
                        self.links.iter().zip(&done).find(|(old, _)| old.output == *path)
                {
                    path.clone_from(&relinked.output);
                }
            }
            if link.libraries().next().is_some() {
                new.arguments.splice(0..0, search_first(&libraries).map(Argument::Flag));
            }
            new.output = match &link.call.folder {
                _ if at + 1 < self.links.len() => libraries.join(link.file_name()),
                Some(_) => among_neighbours(&link.output, folder)?,
                None => folder.join(link.file_name()),
            };
            new.run(&self.toolset)?;
            // MinGW adds the extension unasked.
            if !new.output.exists() {
                new.output.add_extension("exe");
            }
            done.push(new);
        }
        Ok(done)
    }
}
