//! Assembles GNU-syntax files, for whichever architecture they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::{CompileLine, process};

/// A file does not say what it is for, so each of these that is installed gets a turn. Clang's output
/// for AArch64 does not say which extensions it uses, either.
const ASSEMBLERS: [&str; 5] = [
    "as",
    "aarch64-linux-gnu-as -march=all",
    "x86_64-linux-gnu-as",
    "clang -c --target=x86_64-linux-gnu",
    "clang -c --target=aarch64-linux-gnu -march=armv9-a+crypto",
];

/// Clang's hints to the linker, which GNU `as` refuses and which change no code.
const IGNORED_DIRECTIVES: [&str; 3] = [".addrsig", ".addrsig_sym", ".cg_profile"];

/// Gives the path of an object in `folder`.
pub fn assemble(source: &Path, folder: &Path) -> Result<PathBuf> {
    let name = source.display().to_string();
    let text = std::fs::File::open(source).and_then(crate::text::bytes);
    let text = text.with_context(|| format!("cannot read {name}"))?;
    let macros = IGNORED_DIRECTIVES.map(|directive| format!(".macro {directive} rest:vararg\n.endm\n"));
    // The line marker keeps the assembler's messages on the user's file and lines.
    let prelude = format!("{}# 1 {name:?}\n", macros.concat());
    let (copy, object) = (folder.join("copy.s"), folder.join("copy.o"));
    std::fs::write(&copy, [prelude.as_bytes(), &text, b"\n"].concat())?;

    let mut failures = Vec::new();
    for assembler in ASSEMBLERS {
        let mut command = assembler.parse::<CompileLine>()?.command();
        let Ok(finished) = process::run(command.arg(&copy).arg("-o").arg(&object), None) else { continue };
        if finished.succeeded() {
            return Ok(object);
        }
        let errors = finished.stderr.text()?.to_lowercase().matches("error: ").count();
        failures.push((errors, assembler, finished.stderr.excerpt()?));
    }
    // The assembler for the right architecture has the least to complain of.
    Err(match failures.into_iter().min_by_key(|(errors, ..)| (*errors == 0, *errors)) {
        Some((_, assembler, said)) => anyhow!(
            "`{assembler}` cannot assemble {name}; if it is for another architecture, install that one's \
             binutils, or give the object\n{}",
            said.trim_end()
        ),
        None => anyhow!("cannot assemble {name}: cannot find `as`; install binutils"),
    })
}
