//! A change to many forms at once, by which a core's model is made from that of a similar one.

use std::collections::BTreeMap;

use regex::Regex;

use super::file::{Amendment, FormCost};

impl Amendment {
    pub fn pattern(&self) -> Result<Regex, String> {
        Regex::new(&format!("^(?:{})", self.forms)).map_err(|_| "`forms` is no regular expression".into())
    }

    pub fn apply(&self, cost: &FormCost) -> FormCost {
        let own = self
            .ports
            .as_ref()
            .map(|ports| ports.iter().map(|(ports, cycles)| (ports.clone(), cycles.0)).collect());
        let mut ports = BTreeMap::new();
        for (set, cycles) in own.as_ref().unwrap_or(&cost.ports) {
            let set = self.moved.get(set).unwrap_or(set).clone();
            *ports.entry(set).or_default() += cycles * self.work_factor.map_or(1.0, |factor| factor.0);
        }
        FormCost {
            latency: self.latency.map_or(cost.latency, |latency| latency.0),
            accumulator_latency: cost.accumulator_latency.filter(|_| self.latency.is_none()),
            slots: self.slots.map_or(cost.slots, |slots| slots.0),
            ports,
        }
    }
}
