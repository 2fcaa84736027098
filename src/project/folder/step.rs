//! One command of a build, and what to say when it fails.

use std::process::Command;

use anyhow::{Result, bail};

use super::shim::Shims;
use crate::toolchain::process;

/// Where the build's own files go, inside the copy.
pub const BUILD_FOLDER: &str = "cyclediff-build";

/// Gives what it said.
pub fn step(command: &mut Command, shims: &Shims) -> Result<String> {
    let before = shims.count();
    let finished = process::run(command, None)?;
    if finished.succeeded() {
        return Ok(finished.stdout.text()? + &finished.stderr.text()?);
    }
    // `make` and Cargo pass a compiler's message on to standard error, and Ninja to standard output.
    let said = finished.stderr.excerpt()?;
    let said = if said.to_lowercase().contains("error") { said } else { finished.stdout.excerpt()? + &said };
    let culprit =
        shims.last_failure(before).map(|failed| format!("\nThe last compiler command to fail: {failed}"));
    bail!(
        "`{}` {}\n{}{}",
        process::quoted(command),
        finished.ending,
        said.trim_end(),
        culprit.unwrap_or_default()
    )
}
