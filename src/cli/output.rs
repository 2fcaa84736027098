//! Where results and warnings go.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::destination::{self, Content};
use crate::report::document::{Document, Extent};
use crate::report::format::printable;
use crate::report::json;
use crate::report::render::{Medium, render};

/// The formats that every report has.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

#[derive(clap::Args)]
pub struct Output {
    /// Write the report to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Output {
    /// `data` as JSON, or else the document that `build` makes. `all` asks for every row, which a page always has.
    pub fn report(
        &self,
        format: Format,
        all: bool,
        data: &impl serde::Serialize,
        build: impl FnOnce(Extent) -> Document,
    ) -> Result<String> {
        match format {
            Format::Text => self.document(Medium::Text, all, build),
            Format::Json => json::document(data),
            Format::Markdown => self.document(Medium::Markdown, all, build),
            Format::Html => self.document(Medium::Html, all, build),
        }
    }

    pub fn document(
        &self,
        medium: Medium,
        all: bool,
        build: impl FnOnce(Extent) -> Document,
    ) -> Result<String> {
        let extent = match medium {
            Medium::Html => Extent::Page,
            _ if all => Extent::All,
            _ => Extent::Top,
        };
        let is_terminal = self.output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout());
        // A Windows console shows escape sequences as text until it is asked.
        let takes_styles = || !cfg!(windows) || console::Term::stdout().features().colors_supported();
        let is_styled = is_terminal
            && takes_styles()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Ok(render(&build(extent), medium, is_styled))
    }

    pub fn write(&self, report: &str) -> Result<()> {
        self.stream(&|out| out.write_all(report.as_bytes()))
    }

    /// For data whose text may be too large to hold.
    pub fn write_json<T: serde::Serialize>(&self, data: &T) -> Result<()> {
        self.stream(&|out| json::write(out, data))
    }

    fn stream(&self, content: Content) -> Result<()> {
        match &self.output {
            Some(path) => write_to(path, content),
            None => unless_closed(destination::feed(&mut std::io::stdout(), content))
                .context("cannot write to standard output"),
        }
    }
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_to(path, &|out| out.write_all(bytes))
}

fn write_to(path: &Path, content: Content) -> Result<()> {
    unless_closed(destination::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A reader such as `head` may stop early.
fn unless_closed(written: std::io::Result<()>) -> std::io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

pub fn warn(message: &str) {
    tell("warning", message);
}

/// Writes a labelled message to standard error, which may be closed.
pub fn tell(label: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{label}: {}", lines.join("\n"));
}
