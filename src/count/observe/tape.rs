//! One thread's buffer and alarms in one cache.

use rustc_hash::FxHashMap;

use super::schedule::FIRST_INTERVAL;
use crate::count::cache::Cache;
use crate::count::kernel::Shared;
use crate::count::translate::layout::area;
use crate::count::translate::{Flow, Style, decoder};

/// What is needed to read a block's records.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// Its number in the `Record`.
    pub span: u32,
    /// Its number in the simulation.
    pub simulated: Option<u32>,
    /// The length of a record; 0 for a block that is not known yet.
    pub words: u32,
    pub exit: Exit,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Exit {
    #[default]
    SameFrame,
    Call,
    Return,
}

impl Known {
    pub fn new(span: usize, simulated: Option<usize>, words: u32, bytes: &[u8]) -> Known {
        let exit = match decoder(bytes, 0).into_iter().last().as_ref().map(Flow::of) {
            Some(Flow::Call(_) | Flow::IndirectCall) => Exit::Call,
            Some(Flow::Return) => Exit::Return,
            _ => Exit::SameFrame,
        };
        Known { span: span as u32, simulated: simulated.map(|number| number as u32), words, exit }
    }
}

pub struct Tape {
    area: Shared,
    pub(super) style: Style,
    /// Records that are yet to be read, how many executions each stands for, and whether their window ended.
    pub(super) collected: Vec<u32>,
    pub(super) weight: f64,
    pub(super) precedes_gap: bool,
    pub(super) known: Vec<Known>,
    /// The blocks below this one have their alarms set.
    armed: u32,
    /// What each alarm that has rung was last set to.
    intervals: FxHashMap<u32, u32>,
}

impl Tape {
    pub fn new(area: Shared, style: Style) -> Tape {
        if style.has_records {
            area.store(area::CURSOR, u64::from(area::EMPTY_CURSOR));
        }
        let (collected, known, intervals) = Default::default();
        Tape { area, style, collected, weight: 1.0, precedes_gap: false, known, armed: 0, intervals }
    }

    /// Sets the alarms of new blocks, and of those that other threads may translate before this one stops again.
    pub fn arm(&mut self, cache: &Cache) {
        const AHEAD: u32 = 1 << 13;
        let blocks = cache.block_count();
        if self.style.has_alarms && self.armed < blocks + AHEAD {
            let end = (blocks + 2 * AHEAD).min(crate::count::translate::layout::MOST_BLOCKS);
            let alarms = FIRST_INTERVAL.wrapping_neg().to_le_bytes().repeat((end - self.armed) as usize);
            self.area.write(area::alarm(self.armed), &alarms);
            self.armed = end;
        }
    }

    pub(super) fn interval(&self, block: u32) -> u32 {
        self.intervals.get(&block).copied().unwrap_or(FIRST_INTERVAL)
    }

    pub(super) fn set_alarm(&mut self, block: u32, interval: u32) {
        self.intervals.insert(block, interval);
        self.area.store(area::alarm(block), interval.wrapping_neg());
    }

    /// Whether the thread has made no record since the last were collected.
    pub fn is_empty(&self) -> bool {
        !self.style.has_records || self.area.load(area::CURSOR) == u64::from(area::EMPTY_CURSOR)
    }

    /// What was collected before must have been read.
    pub(super) fn collect(&mut self, weight: Option<f64>) {
        if self.style.has_records {
            let cursor = (self.area.load(area::CURSOR) as u32).clamp(area::EMPTY_CURSOR, area::LAST_CURSOR);
            let words = (cursor - area::EMPTY_CURSOR) as usize / 4;
            self.area.read_words(area::CURSOR_BASE + area::EMPTY_CURSOR, words, &mut self.collected);
            self.area.store(area::CURSOR, u64::from(area::EMPTY_CURSOR));
            self.weight = weight.unwrap_or(1.0);
        }
    }

    #[inline]
    pub(super) fn known(&self, block: u32) -> Option<Known> {
        self.known.get(block as usize).filter(|known| known.words > 0).copied()
    }

    pub(super) fn remember(&mut self, block: u32, known: Known) {
        self.known.resize(self.known.len().max(block as usize + 1), Known::default());
        self.known[block as usize] = known;
    }
}
