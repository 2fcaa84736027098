//! What code was compiled for: an instruction set, a calling convention and a pointer width.

use super::{Architecture, Reg, RegSet};

/// As many arguments as the usual library routines have.
pub const ARGUMENTS: usize = 4;

/// A calling convention. Each architecture's folder defines its own.
#[derive(Debug, PartialEq)]
pub struct Abi {
    /// The registers that a call may overwrite.
    pub caller_saved: RegSet,
    /// The registers of the first integer arguments of a call.
    pub arguments: [Reg; ARGUMENTS],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub architecture: Architecture,
    pub abi: &'static Abi,
    pub pointer_bytes: u8,
    /// The model that suits it, where the file says more of its core than the architecture does.
    pub usual_cpu: Option<&'static str>,
}
