//! Functions, so that a change outside every loop is seen too.

use super::Digest;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FunctionSummary {
    pub name: String,
    pub digest: Digest,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// See `Loop::precompiled`.
    pub precompiled: bool,
    /// That of its loops together, if it has any.
    pub loops: Option<Digest>,
    pub body: Body,
}

/// What one call of a function costs, from its entry to a return, without its loops.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// Of its cheapest and its dearest path, with the callees that could be priced.
    pub cycles: (f64, f64),
    /// On the dearest path.
    pub instructions: u32,
    /// Sorted, and each once.
    pub callees: Vec<String>,
    /// The callees and instructions whose time is not known. Any entry makes `cycles` lower bounds.
    pub left_out: Vec<String>,
}

/// A function that only the unwind tables knew of is called after its address, which says nothing across builds.
pub fn is_unnamed(function: &str) -> bool {
    function
        .strip_prefix("sub_")
        .is_some_and(|address| address.len() > 2 && u64::from_str_radix(address, 16).is_ok())
}
