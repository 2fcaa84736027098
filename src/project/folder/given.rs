//! A project's folder, and how the user asked for it to be built.

use std::path::PathBuf;

use crate::toolchain::CompileLine;

#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    /// `None` for the machine's own compiler.
    pub line: Option<CompileLine>,
    /// `None` for the files as they are.
    pub revision: Option<String>,
    /// A shell command to build it with, in place of its build system's usual one.
    pub command: Option<String>,
    pub program: Option<String>,
}
