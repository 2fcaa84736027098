//! Where an access finds its line, and when that arrives.
//!
//! Between the windows of a long run, the program touches lines that we never see. The small caches are soon warm
//! again, but the last one stays mostly empty. So a line that is new to it may be no miss at all. It is taken for one as
//! often as the program's memory exceeds that cache, and otherwise to lie where the same instruction last found one.

use std::ops::Range;

use super::Events;
use super::cache::{Cache, Lookup};
use super::times::{Event, Times};
use crate::cpu::Model;
use crate::cpu::file::Parameter::{self, *};

pub const LINE_BYTES: u32 = 64;
const PAGE_LINES: u32 = 64;
const FIRST_SETS: usize = 64;
const PAGES: usize = 1 << 20;
/// A prefetcher acts after this many steps of one size.
const CONVINCING_STEPS: u8 = 2;

/// Where a line that is not in the first cache comes from. It is also how many further caches missed.
#[derive(Clone, Copy, Default, PartialEq)]
enum Level {
    #[default]
    Second,
    Last,
    Memory,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Load,
    Store,
    Prefetch,
}

/// What is known of one instruction's accesses.
#[derive(Clone, Default)]
pub struct Site {
    pub events: Events,
    last_address: u32,
    stride: i32,
    /// The stride's lead over other steps, lately and in all.
    confidence: u8,
    lead: i64,
    last_level: Level,
}

impl Site {
    /// Whether the address continues a stride.
    #[inline(always)]
    fn step_to(&mut self, address: u32) -> bool {
        let step = address.wrapping_sub(std::mem::replace(&mut self.last_address, address)) as i32;
        let is_same = step == self.stride;
        let is_expected = is_same && self.confidence >= CONVINCING_STEPS;
        self.lead += if is_same { 1 } else { -1 };
        self.stride = if self.confidence == 0 { step } else { self.stride };
        self.confidence = if step == self.stride { 3.min(self.confidence + 1) } else { self.confidence - 1 };
        is_expected
    }

    pub fn finish(&self) -> Events {
        Events { stride: if self.lead > 0 { self.stride } else { 0 }, ..self.events }
    }
}

#[derive(Clone, Copy, Default)]
struct Arrival {
    line: u32,
    time: Times,
    /// It came from beyond the second cache, and has not been written since.
    is_far_and_clean: bool,
}

pub struct Memory {
    caches: [Cache; 3],
    tlb: Cache,
    /// By `Level`.
    latency: [f32; 3],
    line_cycles: [f32; 3],
    tlb_miss_cycles: f32,
    longest_stride: u32,
    /// Each page's number in the order of first use, which no address randomization changes.
    frames: Vec<u32>,
    frames_used: u32,
    /// For some pages, the last line that missed and how many neighbours missed before it.
    streams: [(u32, u8); 64],
    /// When each level can next deliver a line.
    busy_until: [Times; 3],
    /// When each miss buffer is free again, and the next to be taken.
    buffers: Vec<Times>,
    next_buffer: usize,
    /// When each set of the first cache can next take a line from beyond the second.
    sets_busy_until: [Times; FIRST_SETS],
    same_set_cycles: f32,
    /// The latest line to be fetched into each of those sets.
    arriving: [Arrival; FIRST_SETS],
    /// The stretches of pages that the program is seen to use.
    extents: Vec<Range<u32>>,
    has_gaps: bool,
    owed_misses: f32,
}

impl Memory {
    pub fn new(model: &Model) -> Memory {
        let cache = |size, unit: f64, ways| {
            Cache::new(model.core(size) * unit / f64::from(LINE_BYTES), model.core(ways))
        };
        let each = |parameters: [Parameter; 3]| parameters.map(|parameter| model.core(parameter) as f32);
        Memory {
            caches: [
                cache(L1Kilobytes, 1024.0, L1Ways),
                cache(L2Kilobytes, 1024.0, L2Ways),
                cache(L3Megabytes, 1024.0 * 1024.0, L3Ways),
            ],
            tlb: Cache::new(model.core(TlbEntries), 8.0),
            latency: each([L2Latency, L3Latency, MemoryLatency])
                .map(|all| all - model.core(LoadLatency) as f32),
            line_cycles: each([L2LineCycles, L3LineCycles, MemoryLineCycles]),
            tlb_miss_cycles: model.core(TlbMissCycles) as f32,
            longest_stride: model.core(PrefetchStrideBytes) as u32,
            frames: vec![0; PAGES],
            frames_used: 0,
            streams: [(0, 0); 64],
            busy_until: Default::default(),
            buffers: vec![Times::default(); (model.core(MissBuffers) as usize).max(1)],
            next_buffer: 0,
            sets_busy_until: [Times::default(); FIRST_SETS],
            same_set_cycles: model.core(SameSetCycles) as f32,
            arriving: [Arrival::default(); FIRST_SETS],
            extents: Vec::new(),
            has_gaps: false,
            owed_misses: 0.0,
        }
    }

    /// The program has run on unseen.
    pub fn skip(&mut self) {
        self.has_gaps = true;
    }

    pub fn times(&mut self) -> impl Iterator<Item = &mut Times> {
        let arriving =
            self.arriving.iter_mut().map(|arrival| &mut arrival.time).chain(&mut self.sets_busy_until);
        self.busy_until.iter_mut().chain(&mut self.buffers).chain(arriving)
    }

    /// When a load can read the first cache, or when a store or prefetch has been sent on its way. The instruction
    /// entered the core at `entered`, and has its address at `ready`.
    #[inline(always)]
    pub fn access(
        &mut self,
        address: u32,
        intent: Intent,
        site: &mut Site,
        [entered, mut ready]: [Times; 2],
        weight: f64,
    ) -> Times {
        let is_expected = site.step_to(address);
        let line = address / LINE_BYTES;
        if self.caches[0].touch(line) != Lookup::Hit {
            let is_strided = is_expected && site.stride.unsigned_abs() <= self.longest_stride;
            let is_prefetched = self.continues_stream(line) | is_strided;
            let (level, walk) = self.find(line, site);
            if is_prefetched || intent == Intent::Prefetch {
                site.events.prefetched_lines += weight;
            } else {
                site.events.misses[..=level as usize].iter_mut().for_each(|misses| *misses += weight);
            }
            let sent = self.fetch(line, level, (!is_prefetched).then_some(walk), [entered, ready]);
            ready = ready.held_by(Event::Miss, sent);
        }
        let set = line as usize % FIRST_SETS;
        let arrival = &mut self.arriving[set];
        if arrival.line == line {
            if intent == Intent::Load {
                ready = ready.held_by(Event::Miss, arrival.time);
            } else if intent == Intent::Store && std::mem::take(&mut arrival.is_far_and_clean) {
                // Writing it back will take the set another turn.
                self.sets_busy_until[set] = self.sets_busy_until[set] + self.same_set_cycles;
            }
        }
        ready
    }

    /// The cycles for which a long copy waits for each line.
    pub fn bulk_line_cycles(&self, bytes: f64) -> f32 {
        let lines = bytes / f64::from(LINE_BYTES);
        let outgrown = self.caches.iter().take_while(|cache| lines > cache.lines() as f64).count();
        outgrown.checked_sub(1).map_or(0.0, |level| self.line_cycles[level])
    }

    fn continues_stream(&mut self, line: u32) -> bool {
        let (last, run) = &mut self.streams[(line / PAGE_LINES) as usize % 64];
        *run = if std::mem::replace(last, line).abs_diff(line) == 1 { run.saturating_add(1) } else { 0 };
        *run >= CONVINCING_STEPS
    }

    /// Also gives the time that translating the address takes.
    fn find(&mut self, line: u32, site: &mut Site) -> (Level, f32) {
        let page = line / PAGE_LINES;
        if self.frames[page as usize] == 0 {
            self.frames_used += 1;
            self.frames[page as usize] = self.frames_used;
            self.note_page(page);
        }
        let frame = self.frames[page as usize];
        let walk = if self.tlb.touch(frame) == Lookup::Hit { 0.0 } else { self.tlb_miss_cycles };
        let physical = frame * PAGE_LINES + line % PAGE_LINES;
        if self.caches[1].touch(physical) == Lookup::Hit {
            site.last_level = Level::Second;
            return (Level::Second, walk);
        }
        let level = match self.caches[2].touch(physical) {
            Lookup::Hit => {
                site.last_level = Level::Last;
                Level::Last
            }
            Lookup::Cold if self.has_gaps && !self.is_miss_owed() => site.last_level,
            _ => Level::Memory,
        };
        (level, walk)
    }

    fn note_page(&mut self, page: u32) {
        /// Pages. A window sees only a part of an array.
        const LONGEST_GAP: u32 = 8192;
        let mut joined = page..page + 1;
        self.extents.retain(|extent| {
            let is_near = extent.start <= page + LONGEST_GAP && page <= extent.end + LONGEST_GAP;
            if is_near {
                joined = joined.start.min(extent.start)..joined.end.max(extent.end);
            }
            !is_near
        });
        self.extents.push(joined);
    }

    fn is_miss_owed(&mut self) -> bool {
        let lines = self.extents.iter().map(|extent| extent.len() as f32).sum::<f32>() * PAGE_LINES as f32;
        self.owed_misses += (1.0 - self.caches[2].lines() as f32 / lines).max(0.0);
        let is_owed = self.owed_misses >= 1.0;
        self.owed_misses = self.owed_misses.fract();
        is_owed
    }

    /// Gives the time at which the request left. `walk` is `None` if a prefetcher sent it long ago, so that only the
    /// rate of lines is a limit.
    fn fetch(&mut self, line: u32, level: Level, walk: Option<f32>, [entered, ready]: [Times; 2]) -> Times {
        let busy_until = &mut self.busy_until[level as usize];
        *busy_until = busy_until.max(entered) + self.line_cycles[level as usize];
        let (mut sent, set, is_far) = (*busy_until, line as usize % FIRST_SETS, level != Level::Second);
        if is_far {
            self.sets_busy_until[set] = self.sets_busy_until[set].max(entered) + self.same_set_cycles;
            sent = sent.max(self.sets_busy_until[set] + -self.same_set_cycles);
        }
        let mut arrival = sent;
        if let Some(walk) = walk {
            let buffer = &mut self.buffers[self.next_buffer];
            let start = ready.max(*buffer) + walk;
            (sent, arrival) = (sent.max(start), arrival.max(start + self.latency[level as usize]));
            *buffer = arrival;
            self.next_buffer = (self.next_buffer + 1) % self.buffers.len();
        }
        self.arriving[set] = Arrival { line, time: arrival, is_far_and_clean: is_far };
        sent
    }
}
