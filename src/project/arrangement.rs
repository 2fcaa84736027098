//! What a link is given so that the same code gets other addresses.

use std::path::PathBuf;

use crate::toolchain::Flag;

pub struct Arrangement {
    /// An object to put before each of the others.
    pub padding: PathBuf,
    /// A linker script that places some functions.
    pub script: Option<PathBuf>,
    /// Decides the order of the objects.
    pub seed: u64,
}

impl Arrangement {
    pub(super) fn script_flag(&self) -> Option<Flag> {
        self.script.as_ref().map(|script| Flag(vec!["-T".into(), script.display().to_string()]))
    }
}
