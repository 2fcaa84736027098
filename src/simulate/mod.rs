//! One core, run on a trace of blocks and addresses: its mispredictions, its cache misses and its cycles.
//!
//! Adding a fixed price for each event would be wrong by up to ten times, because independent misses overlap and
//! a pointer chase does not. So each instruction gets a time: when its inputs, the window and the front end let it
//! run. No stage is stepped cycle by cycle, and ports are queues that whole blocks fill, which keeps it quick.
//!
//! | Module | Job |
//! |---|---|
//! | `code` | A block, prepared for simulation, and the words that a trace holds for it |
//! | `core` | Times for instructions |
//! | `times` | One moment, as it is and as it would be without each kind of event |
//! | `predictor` | Directions and targets of branches |
//! | `memory`, `cache` | Caches, prefetchers and the TLB |
//! | `stores` | Stores that loads must wait for |

#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    allow(dead_code, unused_imports, reason = "only the counter uses it")
)]

mod cache;
mod code;
mod core;
mod memory;
mod predictor;
mod stores;
#[cfg(test)]
mod tests;
mod times;

use serde::{Deserialize, Serialize};

pub use self::code::{Word, words};
pub use self::core::Core;

/// What a block did while it was simulated. Every figure but `samples` is a sum, in which each execution has the
/// weight of the executions that it stands for. It is stored in counts files, field by field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampled {
    pub samples: u64,
    pub weight: f64,
    pub cycles: Cycles,
    /// For those of its instructions that had any, by their offsets in the block.
    pub events: Vec<(u32, Events)>,
}

/// Cycles, and how many of them would go with each kind of event. Those parts may overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cycles {
    pub all: f64,
    pub of_mispredictions: f64,
    pub of_misses: f64,
    pub of_failed_forwards: f64,
}

/// What happened to one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Events {
    pub mispredictions: f64,
    /// In the first, second and last cache. A line that was prefetched is no miss.
    pub misses: [f64; 3],
    pub prefetched_lines: f64,
    pub failed_forwards: f64,
    /// What a `rep` instruction covered.
    pub repeated_bytes: f64,
    /// The step from each address to the next, if most were the same; else 0.
    pub stride: i32,
}

impl Cycles {
    pub fn add(&mut self, other: &Cycles, share: f64) {
        self.all += share * other.all;
        self.of_mispredictions += share * other.of_mispredictions;
        self.of_misses += share * other.of_misses;
        self.of_failed_forwards += share * other.of_failed_forwards;
    }
}

impl Events {
    pub fn add(&mut self, other: &Events, share: f64) {
        self.mispredictions += share * other.mispredictions;
        self.misses.iter_mut().zip(other.misses).for_each(|(sum, misses)| *sum += share * misses);
        self.prefetched_lines += share * other.prefetched_lines;
        self.failed_forwards += share * other.failed_forwards;
        self.repeated_bytes += share * other.repeated_bytes;
        self.stride = if self.stride == 0 { other.stride } else { self.stride };
    }
}

impl Sampled {
    /// The events at `offset`, which are added if there are none yet.
    pub fn events_at(&mut self, offset: u32) -> &mut Events {
        let at = self.events.binary_search_by_key(&offset, |each| each.0).unwrap_or_else(|at| {
            self.events.insert(at, (offset, Events::default()));
            at
        });
        &mut self.events[at].1
    }

    pub fn add(&mut self, other: &Sampled) {
        self.samples = self.samples.saturating_add(other.samples);
        self.weight += other.weight;
        self.cycles.add(&other.cycles, 1.0);
        other.events.iter().for_each(|(offset, events)| self.events_at(*offset).add(events, 1.0));
    }
}
