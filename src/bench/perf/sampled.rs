//! What sampling one run gives.

use std::path::Path;
use std::sync::Arc;

/// A byte of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub file: Arc<Path>,
    pub offset: u64,
}

#[derive(Default)]
pub struct Sampled {
    pub samples: Vec<Sample>,
    /// Whether a process started a thread or a child.
    pub forked: bool,
}

/// How often the processes were found at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    pub spot: Spot,
    /// The end of the call that led there, for a function that keeps little on the stack.
    pub caller: Option<Spot>,
    pub count: u32,
}
