//! Chooses the windows of a thread's run that are simulated. It reads no clock, so the choice is the same each time.
//!
//! Work is measured in bytes of code that ran. The start of a run is simulated whole, and then ever less of it, so that
//! a short run is exact and a long one is quick. A block that keeps running while the windows miss it gets one of its own.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::count::translate::layout::area;

/// Executions of a block before its alarm first rings.
pub const FIRST_INTERVAL: u32 = 256;
const WINDOW: f64 = area::BUFFER_BYTES as f64;
/// Some 4 million instructions.
const WHOLE_START: f64 = 32.0 * WINDOW;
/// In the end, one part in so many is simulated.
const SPARSEST: f64 = 80.0;
/// A block with fewer samples than this, and than a fourth of its alarm's interval, asks for a window.
const ENOUGH_SAMPLES: u32 = 1 << 16;

pub struct Schedule {
    /// What each execution in the present window stands for. `None` between windows.
    weight: Option<f64>,
    whole_start: f64,
    work: f64,
    /// The work that no window stands for yet.
    unseen: f64,
    /// How many more windows single blocks may ask for.
    spare_windows: f64,
    random: Xoshiro256PlusPlus,
}

impl Schedule {
    /// For a run's thread number `ordinal`, from 1. Later ones get less, so that thousands stay affordable.
    pub fn new(ordinal: usize) -> Schedule {
        let whole_start = WHOLE_START / ordinal as f64;
        Schedule {
            weight: Some(1.0),
            whole_start,
            work: 0.0,
            unseen: 0.0,
            spare_windows: 4.0 * whole_start / WINDOW,
            random: Xoshiro256PlusPlus::seed_from_u64(0),
        }
    }

    pub fn weight(&self) -> Option<f64> {
        self.weight
    }

    /// Whether a gap follows.
    pub fn end_window(&mut self) -> bool {
        self.work += WINDOW;
        self.weight = self.weight.filter(|_| self.work < self.whole_start);
        self.weight.is_none()
    }

    /// A block has run `interval` times more, each time with `bytes` of code. Gives its next interval.
    pub fn ring(&mut self, interval: u32, bytes: u32, samples: u64) -> u32 {
        let work = f64::from(interval) * f64::from(bytes);
        self.work += work;
        self.unseen += work;
        let gap = WINDOW * (self.work / self.whole_start).clamp(1.0, SPARSEST);
        if self.unseen >= gap {
            self.weight = Some(1.0 + std::mem::take(&mut self.unseen) / WINDOW);
            self.spare_windows += 0.25;
        } else if samples < u64::from(ENOUGH_SAMPLES.min(interval / 4)) && self.spare_windows >= 1.0 {
            self.weight = Some(1.0 + work / WINDOW);
            self.spare_windows -= 1.0;
        }
        // It varies, so that it cannot keep step with a loop in the program.
        let longest = gap / 2.0 / f64::from(bytes.max(1)) * self.random.random_range(0.5..1.0);
        interval.saturating_mul(4).min(longest as u32).max(FIRST_INTERVAL)
    }
}
