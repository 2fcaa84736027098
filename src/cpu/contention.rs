//! The bound of a core whose parts hold each other up.
//!
//! The other bounds assume that the fullest part never waits for the rest. On Zen 3, a loop that
//! nearly fills several parts is slower than any of them explains, while one that fills a single part
//! runs at that part's speed. So the demands are joined by a maximum with a soft knee, whose softness
//! calibration fits to generated loops.

use super::conflicts::noticeable;
use super::file::Parameter;
use super::price::Priced;
use super::{Limit, Model, issue, ports, stores};

/// `ideal` is the largest of the other bounds.
pub fn limit(model: &Model, code: &[Priced], ideal: f64) -> Option<Limit> {
    let contention = Some(model.core(Parameter::Contention)).filter(|&softness| softness > 0.0)?;
    // A knee that is any sharper would overflow, and one that is softer than a sum means nothing.
    let power = 1.0 / contention.clamp(0.05, 1.0);
    let issue = issue::with_loss(model, code, 0.0);
    let commits = stores::commits(model, code);
    let sets = ports::demands(model, code, model.core(Parameter::PortImbalance));
    let demands = sets.iter().map(|&(_, cycles)| cycles).chain([issue.bound.cycles, commits.bound.cycles]);
    let cycles = demands.map(|cycles| cycles.powf(power)).sum::<f64>().powf(1.0 / power);
    let cycles = noticeable(cycles, ideal)?;
    let fullest = sets.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let at_ports = fullest.map(|(set, cycles)| ports::limit(model, code, set, cycles));
    let candidates = [commits, issue].into_iter().chain(at_ports);
    let largest = candidates.max_by(|a, b| a.bound.cycles.total_cmp(&b.bound.cycles))?;
    let name = format!("{}, with contention", largest.bound.name);
    Some(Limit::new(largest.bound.kind, name, cycles, largest.instructions))
}
