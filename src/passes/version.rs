//! Which LLVM a tool has, or a file of IR comes from.

use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::toolchain::{CompileLine, Family, process};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LlvmVersion {
    pub major: u32,
    minor: u32,
    patch: u32,
}

impl LlvmVersion {
    /// The first version of LLVM or Clang that is named in `text`.
    pub fn find(text: &[u8]) -> Option<LlvmVersion> {
        static NAMED: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
            let pattern = r"(?-u)(?:clang version |LLVM version:? |LLVM)(\d{1,3})\.(\d{1,3})\.(\d{1,3})";
            regex::bytes::Regex::new(pattern).expect("a valid pattern")
        });
        let found = NAMED.captures(text)?;
        let part = |index: usize| str::from_utf8(&found[index]).ok()?.parse().ok();
        Some(LlvmVersion { major: part(1)?, minor: part(2)?, patch: part(3)? })
    }

    /// The LLVM inside a compiler.
    pub fn of(compiler: &CompileLine) -> Result<LlvmVersion> {
        let banner = match compiler.family()? {
            Family::Rustc => {
                process::output(&mut compiler.with_flags(["-vV"]).command(), None)?.stdout.text()?
            }
            _ => compiler.version()?.into(),
        };
        LlvmVersion::find(banner.as_bytes())
            .with_context(|| format!("`{compiler}` is not built on LLVM; use Clang, as in 'clang -O2'"))
    }
}

impl std::fmt::Display for LlvmVersion {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
