//! The port bound: for any set of ports, the work that only they can do, divided by their number.
//!
//! The largest such quotient is exactly what a perfect scheduler needs. Only unions of overlapping
//! sets from the table can give it, so those are all that is tried.

use super::port_set::PortSet;
use super::price::Priced;
use super::{Limit, Model, positions};
use crate::loops::BoundKind;

pub fn busiest(model: &Model, code: &[Priced]) -> Limit {
    let (ports, cycles) = fullest(model, code.iter().flat_map(Priced::work), |_| 1.0);
    limit(model, code, ports, cycles)
}

/// The same without the explanation, which takes longer than the figure.
pub fn cycles(model: &Model, code: &[Priced]) -> f64 {
    fullest(model, code.iter().flat_map(Priced::work), |_| 1.0).1
}

/// The bound on operations if the widest set of ports is filled less evenly by the share `imbalance`.
/// Narrower sets lose less, and a single port nothing.
pub fn unevenly_filled(model: &Model, code: &[Priced], imbalance: f64) -> Limit {
    let operations = code.iter().flat_map(Priced::operation).copied();
    let (ports, cycles) = fullest(model, operations, uneven_loss(model, imbalance));
    limit(model, code, ports, cycles)
}

fn uneven_loss(model: &Model, imbalance: f64) -> impl Fn(u32) -> f64 {
    let widest = model.ports.sets.iter().map(|set| set.count_ones()).fold(2, u32::max);
    move |size| 1.0 + imbalance * (f64::from(size.min(widest) - 1) / f64::from(widest - 1)).powi(2)
}

/// The cycles of each set of ports that an operation or a load uses. Operations fill theirs unevenly.
pub fn demands(model: &Model, code: &[Priced], imbalance: f64) -> Vec<(PortSet, f64)> {
    let (work, loss) = (totals(code.iter().flat_map(Priced::work)), uneven_loss(model, imbalance));
    let has = |part: &[(PortSet, f64)], set| part.iter().any(|&(used, _)| used == set);
    let demand = |&(set, _): &(PortSet, f64)| {
        let cycles = confined(&work, set);
        if code.iter().any(|each| has(each.operation(), set)) {
            return Some((set, cycles * loss(set.count_ones())));
        }
        code.iter().any(|each| has(each.load(), set)).then_some((set, cycles))
    };
    work.iter().filter_map(demand).collect()
}

/// The work on each distinct set of ports.
fn totals(uses: impl Iterator<Item = (PortSet, f64)>) -> Vec<(PortSet, f64)> {
    let mut work: Vec<(PortSet, f64)> = Vec::with_capacity(8);
    uses.for_each(|(set, cycles)| match work.iter_mut().find(|(known, _)| *known == set) {
        Some((_, total)) => *total += cycles,
        None => work.push((set, cycles)),
    });
    work
}

/// The cycles that `ports` need for the work that only they can do.
fn confined(work: &[(PortSet, f64)], ports: PortSet) -> f64 {
    let within = work.iter().filter(|(set, _)| set & !ports == 0);
    within.map(|(_, cycles)| cycles).sum::<f64>() / f64::from(ports.count_ones())
}

/// The set of ports that needs the most cycles, once they are multiplied by a `loss` for its size.
fn fullest(
    model: &Model,
    uses: impl Iterator<Item = (PortSet, f64)>,
    loss: impl Fn(u32) -> f64,
) -> (PortSet, f64) {
    let work = totals(uses);
    let used = work.iter().fold(0, |all, (set, _)| all | set);
    let (mut fullest, mut most) = (0, 0.0);
    for &union in model.ports.unions().iter().filter(|&union| union & !used == 0) {
        let cycles = confined(&work, union) * loss(union.count_ones());
        if cycles > most + 1e-9 {
            (fullest, most) = (union, cycles);
        }
    }
    (fullest, most)
}

pub fn limit(model: &Model, code: &[Priced], ports: PortSet, cycles: f64) -> Limit {
    let users = positions(code, |each| each.work().any(|(set, _)| set & !ports == 0));
    Limit::new(BoundKind::Resource, model.ports.describe(ports), cycles, users)
}
