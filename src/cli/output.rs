//! Where results and warnings go.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::report::table::printable;

#[derive(clap::Args)]
pub struct Output {
    /// Write the report to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl Output {
    pub fn is_terminal(&self) -> bool {
        self.output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout())
    }

    pub fn write(&self, report: &str) -> Result<()> {
        match &self.output {
            Some(path) => write_whole(path, report.as_bytes()),
            None => {
                match std::io::stdout().write_all(report.as_bytes()).and_then(|()| std::io::stdout().flush())
                {
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                    written => written.context("cannot write to standard output"),
                }
            }
        }
    }
}

/// Writes a file whole or not at all.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    match super::destination::write(path, bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

pub fn warn(message: &str) {
    tell("warning", message);
}

/// Writes a labelled message to standard error, which may be closed.
pub fn tell(label: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{label}: {}", lines.join("\n"));
}
