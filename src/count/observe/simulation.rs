//! Feeds a thread's windows to a simulated core.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::count::record::{Location, Record};
use crate::count::translate::decoder;
use crate::count::translate::layout::area;
use crate::cpu::Model;
use crate::isa::x86::lift;
use crate::simulate::Core;

/// After a gap, this many words of records warm the core up.
const WARM_UP_WORDS: usize = area::BUFFER_BYTES as usize / 4 / 8;
/// They count only for blocks that have no better samples.
const WARM_UP_WEIGHT: f64 = 1.0 / 64.0;

pub struct Simulation {
    model: Rc<Model>,
    core: Box<Core>,
    /// The core's number for each span.
    numbers: FxHashMap<usize, usize>,
    /// The same for each instruction, since two caches may divide code into different blocks.
    holders: FxHashMap<Location, usize>,
    words_to_warm: usize,
}

impl Simulation {
    pub fn new(model: Rc<Model>) -> Simulation {
        Simulation {
            core: Core::new(&model),
            model,
            numbers: FxHashMap::default(),
            holders: FxHashMap::default(),
            words_to_warm: 0,
        }
    }

    pub fn number(&mut self, span: usize, location: Location, bytes: &[u8]) -> usize {
        *self.numbers.entry(span).or_insert_with(|| {
            // Link addresses, unlike those at run time, are the same in every run.
            let address = location.address.wrapping_add((location.object as u64) << 48);
            let instructions: Vec<_> = decoder(bytes, address).into_iter().map(|each| lift(&each)).collect();
            let number = self.core.add_block(&instructions, &self.model);
            self.holders.extend(instructions.iter().map(|each| {
                (Location { address: location.address + (each.address - address), ..location }, number)
            }));
            number
        })
    }

    pub fn samples(&self, instruction: Location) -> u64 {
        self.holders.get(&instruction).map_or(0, |&number| self.core.samples(number))
    }

    #[inline]
    pub fn run(&mut self, number: usize, record: &[u32], weight: f64) {
        let weight = if self.words_to_warm > 0 { weight * WARM_UP_WEIGHT } else { weight };
        self.words_to_warm = self.words_to_warm.saturating_sub(record.len());
        self.core.run(number, &record[1..], weight);
    }

    pub fn interrupt(&mut self) {
        self.core.interrupt();
    }

    pub fn skip(&mut self) {
        self.core.skip();
        self.words_to_warm = WARM_UP_WORDS;
    }

    pub fn finish(self, process: usize, record: &mut Record) {
        let sampled = record.sampled.entry(process).or_default();
        for (span, number) in self.numbers {
            sampled.entry(span).or_default().add(&self.core.sampled(number));
        }
    }
}
