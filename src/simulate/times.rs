//! One moment in four worlds: the real one, and three that each lack one kind of event.
//!
//! What the worlds differ by is what those events cost, overlap included. The four fit one vector register, so they
//! take no longer than one.

use std::ops::{Add, Sub};

use wide::f32x4;

use super::Cycles;

#[derive(Clone, Copy, Debug, Default)]
pub struct Times(f32x4);

/// The world that lacks it has this position.
#[derive(Clone, Copy)]
pub enum Event {
    Misprediction = 1,
    Miss = 2,
    FailedForward = 3,
}

impl Times {
    #[inline(always)]
    pub fn real(self) -> f32 {
        self.0.to_array()[0]
    }

    #[inline(always)]
    pub fn max(self, other: Times) -> Times {
        Times(self.0.fast_max(other.0))
    }

    /// No earlier than `until`, in the worlds that have the event.
    #[inline(always)]
    pub fn held_by(self, event: Event, until: Times) -> Times {
        let mut absent = [0.0; 4];
        absent[event as usize] = f32::INFINITY;
        self.max(until - Times(f32x4::from_array(absent)))
    }

    /// Adds `weight` times this duration to each world's sum.
    #[inline(always)]
    pub fn add_to(self, sums: &mut Sums, weight: f64) {
        let ([a, b, c, d], [w, x, y, z]) = (self.0.to_array(), sums.0);
        sums.0 = [w + weight * a as f64, x + weight * b as f64, y + weight * c as f64, z + weight * d as f64];
    }
}

#[derive(Default)]
pub struct Sums([f64; 4]);

impl Sums {
    pub fn cycles(&self) -> Cycles {
        let [all, predicted, cached, forwarded] = self.0;
        Cycles {
            all,
            of_mispredictions: all - predicted,
            of_misses: all - cached,
            of_failed_forwards: all - forwarded,
        }
    }
}

impl Add<f32> for Times {
    type Output = Times;
    #[inline(always)]
    fn add(self, cycles: f32) -> Times {
        Times(self.0 + f32x4::from_array([cycles; 4]))
    }
}

impl Sub for Times {
    type Output = Times;
    #[inline(always)]
    fn sub(self, other: Times) -> Times {
        Times(self.0 - other.0)
    }
}
