//! What the shims leave in a build's home folder.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::project::Unit;
use crate::project::link::Link;

pub const LOG: &str = "log";
pub const SHIMS: &str = "shims";
pub const LIBRARIES: &str = "libraries";

/// One line of the log.
#[derive(Serialize, Deserialize)]
pub enum BuildEvent {
    /// With the files that it read.
    Compiled(Unit, Vec<PathBuf>),
    Linked(Link, Vec<PathBuf>),
    Failed(String),
}
