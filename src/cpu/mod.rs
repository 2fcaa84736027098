//! CPU models, and the bounds that give a trip's cycles.
//!
//! A core that runs a loop in a steady state is held up by one thing at a time, so the largest of
//! a few bounds comes as close as a simulation does, far sooner, and names the cause (Abel, Sharma
//! and Reineke, "Facile", 2023). Every load hits the first cache and every branch is predicted.

mod amendment;
mod builtin;
mod conflicts;
mod contention;
mod dependency;
pub mod file;
mod front_end;
pub mod host;
#[cfg(test)]
mod import;
mod in_order;
mod issue;
mod model;
mod port_set;
mod ports;
mod price;
mod routines;
mod splits;
mod stores;
#[cfg(test)]
mod tests;
mod timing;

pub use builtin::{BUILT_IN, BuiltIn, ablest};
pub use in_order::IN_ORDER_BOUND;
pub use model::Model;
pub use price::access_form;
pub use routines::{Routine, routine};
pub use stores::FAILED_FORWARDS_BOUND;

pub use crate::isa::Forward;
use crate::isa::{Abi, Instruction, Reg};
use crate::loops::{Bound, BoundKind};
use price::{Gap, Priced};

/// One trip along one path round a loop. Instructions are known by their place in it.
#[derive(Clone, Copy)]
pub struct Trip<'a> {
    /// In execution order, ending with the back edge. A branch is taken when the next instruction
    /// does not start at its end.
    pub instructions: &'a [&'a Instruction],
    pub forwards: &'a [Forward],
    pub abi: &'a Abi,
    /// Whether the addresses are final, modulo 64.
    pub placed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    pub cycles: f64,
    /// The cycles at the best address.
    pub cycles_anywhere: f64,
    /// Largest first.
    pub bounds: Vec<Bound>,
    /// The instructions that take part in the largest bound.
    pub binding: Vec<usize>,
    /// The longest chain that runs from trip to trip, in the order in which its values flow.
    pub chain: Vec<usize>,
    /// Whether a store on the chain feeds a load on it.
    pub chain_through_memory: bool,
    /// An instruction that lengthens the chain by waiting for a register that it has no use for.
    pub false_dependency: Option<(usize, Reg)>,
    /// Calls, and instructions whose time varies or is not in the table. They make `cycles` a
    /// lower bound.
    pub unpriced: Vec<usize>,
    /// Instructions that the CPU lacks. They are left out.
    pub unsupported: Vec<usize>,
    /// Present when the loop's address makes it slower.
    pub placement: Option<Misplacement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misplacement {
    /// The code runs across the start of a fetch line, at this address.
    CrossesLine { boundary: u64, line_bytes: u64 },
    /// The jump at this address crosses or ends on a 32-byte boundary.
    JumpErratum { jump: u64 },
}

impl Misplacement {
    pub fn map_address(self, map: impl Fn(u64) -> u64) -> Misplacement {
        match self {
            Misplacement::CrossesLine { boundary, line_bytes } => {
                Misplacement::CrossesLine { boundary: map(boundary), line_bytes }
            }
            Misplacement::JumpErratum { jump } => Misplacement::JumpErratum { jump: map(jump) },
        }
    }

    /// The compiler flag that prevents it.
    pub fn flag(self) -> String {
        match self {
            Misplacement::CrossesLine { line_bytes, .. } => format!("-falign-loops={line_bytes}"),
            Misplacement::JumpErratum { .. } => "-mbranches-within-32B-boundaries".into(),
        }
    }
}

impl std::fmt::Display for Misplacement {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Misplacement::CrossesLine { boundary, line_bytes } => {
                write!(out, "crosses a {line_bytes}-byte fetch line at {boundary:#x}")
            }
            Misplacement::JumpErratum { jump } => {
                write!(out, "has a jump at {jump:#x} that touches a 32-byte boundary (JCC erratum)")
            }
        }
    }
}

/// A bound, with the instructions that take part in it.
struct Limit {
    bound: Bound,
    instructions: Vec<usize>,
}

impl Limit {
    fn new(kind: BoundKind, name: impl Into<String>, cycles: f64, instructions: Vec<usize>) -> Limit {
        Limit { bound: Bound { kind, name: name.into(), cycles: rounded(cycles) }, instructions }
    }
}

/// Lets bounds that are equal on paper tie.
fn rounded(cycles: f64) -> f64 {
    (cycles * 1e6).round() / 1e6
}

impl Model {
    /// The cycles of a trip in the steady state.
    pub fn cost(&self, trip: &Trip) -> Cost {
        let code = price::all(self, trip.instructions);
        let graph = dependency::Graph::of(self, &code, trip.forwards, trip.abi);
        let chain = &graph.chain;
        let name = if chain.through_memory { "dependency chain through memory" } else { "dependency chain" };
        let mut limits = vec![
            Limit::new(BoundKind::Dependency, name, chain.cycles, chain.instructions.clone()),
            stores::failed_forwards(self, trip.forwards),
            stores::commits(self, &code),
            ports::busiest(self, &code),
            issue::limit(self, &code),
            front_end::anywhere(self, &code),
            front_end::flash(self, &code),
            in_order::stalls(self, &code),
        ];
        let largest = |limits: &[Limit]| limits.iter().map(|limit| limit.bound.cycles).fold(0.0, f64::max);
        limits.extend(conflicts::limit(self, &code, &graph, largest(&limits)));
        limits.extend(contention::limit(self, &code, largest(&limits)));
        let cycles_anywhere = largest(&limits);
        let placed = trip.placed.then(|| front_end::in_place(self, &code)).flatten();
        let (placed, placement) = placed.filter(|(limit, _)| limit.bound.cycles > cycles_anywhere).unzip();
        limits.extend(placed);
        limits.retain(|limit| limit.bound.cycles > 0.0);
        limits.sort_by(|a, b| b.bound.cycles.total_cmp(&a.bound.cycles));
        Cost {
            cycles: limits.first().map_or(0.0, |limit| limit.bound.cycles),
            cycles_anywhere,
            binding: limits.first().map(|limit| limit.instructions.clone()).unwrap_or_default(),
            bounds: limits.into_iter().map(|limit| limit.bound).collect(),
            chain: chain.instructions.clone(),
            chain_through_memory: chain.through_memory,
            false_dependency: chain.false_dependency,
            unpriced: positions(&code, |each| each.gap == Some(Gap::Unpriced)),
            unsupported: positions(&code, |each| each.gap == Some(Gap::Unsupported)),
            placement,
        }
    }

    /// The cycles that straight code takes up when it overlaps with the code around it.
    pub fn block_cycles(&self, instructions: &[&Instruction]) -> f64 {
        let code = price::all(self, instructions);
        rounded(ports::cycles(self, &code)).max(issue::at_full_width(self, &code))
    }
}

fn positions(code: &[Priced], wanted: impl Fn(&Priced) -> bool) -> Vec<usize> {
    (0..code.len()).filter(|&at| wanted(&code[at])).collect()
}
