//! What an experiment may spend, and what it varies.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Options {
    /// The largest change that still counts as none: 0.02 for 2%.
    pub threshold: f64,
    /// Covers the warm-up, the runs and the links in other layouts.
    pub budget: Duration,
    /// More time, for when the budget gives no verdict.
    pub overtime: Duration,
    pub seed: u64,
    pub sampling: bool,
    /// Whether to link programs in many layouts, where both can be.
    pub layouts: bool,
    /// Whether layouts reorder the hot functions too. Each side must be as its own line built it.
    pub function_order: bool,
}

impl Default for Options {
    fn default() -> Self {
        let seed = rand::random::<u32>().into();
        Options {
            threshold: 0.02,
            budget: Duration::from_secs(30),
            overtime: Duration::ZERO,
            seed,
            sampling: true,
            layouts: true,
            function_order: false,
        }
    }
}
