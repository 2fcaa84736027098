//! The port bound: for any set of ports, the work that only they can do, divided by their number.
//!
//! The largest such quotient is exactly what a perfect scheduler needs. Only unions of overlapping
//! sets from the table can give it, so those are all that is tried.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use super::price::Priced;
use super::{Limit, Model, positions};
use crate::loops::BoundKind;

/// Real cores have a few hundred unions. The limit keeps a contrived model file quick.
const MOST_UNIONS: usize = 2048;

/// A bit for each port.
pub type PortSet = u64;

#[derive(Clone, Debug, Default)]
pub struct Ports {
    names: Vec<String>,
    sets: Vec<PortSet>,
    /// Smallest first.
    unions: OnceLock<Vec<PortSet>>,
}

impl Ports {
    /// The set of these blank-separated ports, which may be new.
    pub fn set(&mut self, names: &str) -> Result<PortSet, &'static str> {
        let mut set = 0;
        for name in names.split_whitespace() {
            let number = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
                self.names.push(name.into());
                self.names.len() - 1
            });
            set |= PortSet::checked_shl(1, number as u32).ok_or("a model can have at most 64 ports")?;
        }
        if !self.sets.contains(&set) {
            self.sets.push(set);
            self.unions.take();
        }
        (set != 0).then_some(set).ok_or("a key in `ports` names no port")
    }

    pub fn unions(&self) -> &[PortSet] {
        self.unions.get_or_init(|| {
            let mut unions = self.sets.clone();
            let mut seen: FxHashSet<PortSet> = unions.iter().copied().collect();
            let mut next = 0;
            while next < unions.len() && unions.len() < MOST_UNIONS {
                let union = unions[next];
                let grown = self.sets.iter().filter(|&set| set & union != 0).map(|set| set | union);
                unions.extend(grown.filter(|&grown| seen.insert(grown)));
                next += 1;
            }
            unions.sort_by_key(|union| union.count_ones());
            unions
        })
    }

    fn describe(&self, set: PortSet) -> String {
        let members = self.names.iter().enumerate().filter(|(number, _)| set >> number & 1 == 1);
        let mut names: Vec<&str> = members.map(|(_, name)| name.as_str()).collect();
        names.sort_by_key(|name| (name.parse::<u32>().ok(), *name));
        match names[..] {
            // A unit behind the ports, such as `divider`.
            [unit] if unit.len() > 3 && !unit.ends_with(|letter: char| letter.is_ascii_digit()) => {
                format!("{unit} unit")
            }
            [port] => format!("port {port}"),
            _ => format!("ports {}", names.join(",")),
        }
    }
}

pub fn busiest(model: &Model, code: &[Priced]) -> Limit {
    let (ports, cycles) = fullest(model, code.iter().flat_map(Priced::work), |_| 1.0);
    limit(model, code, ports, cycles)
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
    let mut work: Vec<(PortSet, f64)> = Vec::new();
    for (set, cycles) in uses {
        match work.iter_mut().find(|(known, _)| *known == set) {
            Some((_, total)) => *total += cycles,
            None => work.push((set, cycles)),
        }
    }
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
