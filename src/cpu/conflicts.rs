//! The bound of a scheduler that is not perfect.
//!
//! Intel's cores tie each micro-op to one port as it enters, long before it is ready. So some ports
//! idle while others queue, the more so the more ports there are to choose from; and a chain of
//! one-cycle operations loses a cycle, for good, whenever a link finds its port taken. Simulating that
//! is barely more accurate than the smooth estimate here, and makes the figure jump with every
//! reordering. Calibration fits the estimate's two parameters to generated loops.

use super::dependency::{self, Graph};
use super::file::Parameter;
use super::price::Priced;
use super::{Limit, Model, ports};
use crate::loops::BoundKind;

/// An estimate, rounded. A small excess over the `ideal` is within its error, and is left out.
pub fn noticeable(cycles: f64, ideal: f64) -> Option<f64> {
    Some((cycles * 100.0).round() / 100.0).filter(|&cycles| cycles > ideal * 1.02)
}

/// `ideal` is the largest of the other bounds.
pub fn limit(model: &Model, code: &[Priced], graph: &Graph, ideal: f64) -> Option<Limit> {
    let (imbalance, overlap) = (model.core(Parameter::PortImbalance), model.core(Parameter::ChainConflicts));
    if imbalance == 0.0 && overlap == 0.0 {
        return None;
    }
    let ports = ports::unevenly_filled(model, code, imbalance);
    let chains = if overlap > 0.0 { dependency::tight_chains(graph, 0.4 * ideal) } else { Vec::new() };
    // A maximum with a soft knee: demands that come close to each other add up in part.
    let power = 1.0 / overlap.max(0.05);
    let demands = chains.iter().chain([&ports.bound.cycles]);
    let cycles = demands.map(|cycles| cycles.powf(power)).sum::<f64>().powf(1.0 / power);
    let cycles = noticeable(cycles, ideal)?;
    Some(if graph.chain.cycles >= ideal && chains.first().is_some_and(|&chain| chain > 0.85 * cycles) {
        let name = "dependency chain, with port conflicts";
        Limit::new(BoundKind::Dependency, name, cycles, graph.chain.instructions.clone())
    } else {
        let name = format!("conflicts on {}", ports.bound.name);
        Limit::new(BoundKind::Resource, name, cycles, ports.instructions)
    })
}
