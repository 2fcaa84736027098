//! What the pairs so far show of the whole program, and whether that is enough to stop.

use super::samples::{Design, TimedPair};
use super::statistics::{Mean, Measurement};
use super::verdict::{Standard, Verdict};

/// A difference has disappeared when none is seen, and at most this share of it can be left.
const LEFT_OVER: f64 = 0.5;
/// Stopping early takes a clearer case.
const LEFT_OVER_TO_STOP: f64 = 0.08;
/// Placement costs a loop a fetch or two a trip, so at worst it doubles or triples the shortest loop's time.
const LARGEST_LUCK: f64 = 4.0;

/// Pairs. In fewer than 16, one slow run in eight stays unseen too often. In 40 it does so once in 200 times.
pub const FEWEST_FOR_SAME: usize = 16;
const FEWEST_TO_STOP_AT_SAME: usize = 40;
/// Slow runs that are yet to be seen would hardly reverse a larger ratio.
const LARGE_CHANGE: f64 = 1.5;

/// The whole program's log ratios.
pub struct Evidence {
    pub standard: Standard,
    pub as_built: Measurement,
    pub over_layouts: Option<Measurement>,
    /// Layouts were asked for, so the ratio as built gives the verdict only if it is beyond luck.
    pub relinks: bool,
    pub pairs: usize,
    /// As built, slow runs take the total beyond the threshold.
    slow_runs_as_built: bool,
    /// The headline leaves out slow runs, and more pairs may show that they are one side's.
    slow_runs_in_doubt: bool,
}

impl Evidence {
    pub fn new(pairs: &[TimedPair], relinks: bool, standard: Standard) -> Option<Self> {
        let as_built = Design::as_built(pairs, standard)?;
        let over_layouts = Design::over_layouts(pairs, standard);
        let headline = over_layouts.as_ref().unwrap_or(&as_built);
        Some(Evidence {
            standard,
            as_built: as_built.log_ratio(),
            over_layouts: over_layouts.as_ref().map(Design::log_ratio),
            relinks,
            pairs: pairs.len(),
            slow_runs_as_built: as_built.mean == Mean::Plain
                && as_built.log_ratio().value.abs() > standard.log_threshold(),
            slow_runs_in_doubt: standard.slow_runs_show(&headline.log_ratio(), &headline.total_log_ratio()),
        })
    }

    /// The ratio that speaks for the comparison.
    pub fn headline(&self) -> &Measurement {
        self.over_layouts.as_ref().unwrap_or(&self.as_built)
    }

    pub fn verdict(&self) -> Verdict {
        if self.relinks && self.over_layouts.is_none() && self.as_built.value.abs() <= LARGEST_LUCK.ln() {
            Verdict::Inconclusive
        } else if self.disappears(LEFT_OVER) {
            Verdict::Layout
        } else {
            match self.standard.judge(self.headline()) {
                Verdict::Same if self.pairs < FEWEST_FOR_SAME || self.slow_runs_as_built => {
                    Verdict::Inconclusive
                }
                verdict => verdict,
            }
        }
    }

    fn disappears(&self, share: f64) -> bool {
        let (Some(over), standard) = (&self.over_layouts, &self.standard) else { return false };
        let allowed = standard.log_threshold().max(share * self.as_built.value.abs());
        standard.judge(&self.as_built).is_change()
            && !standard.judge(over).is_change()
            && over.value.abs() + over.margin(standard.risk) <= allowed
    }

    pub fn is_settled(&self) -> bool {
        match self.verdict() {
            Verdict::Inconclusive => false,
            Verdict::Layout => self.disappears(LEFT_OVER_TO_STOP),
            // It may yet turn out to be `layout`.
            Verdict::Same => {
                self.pairs >= FEWEST_TO_STOP_AT_SAME && self.standard.judge(&self.as_built) == Verdict::Same
            }
            Verdict::Slower | Verdict::Faster => {
                let is_beyond_slow_runs = self.headline().value.abs() > LARGE_CHANGE.ln();
                self.standard.is_tight(self.headline())
                    && (is_beyond_slow_runs || self.pairs >= FEWEST_FOR_SAME)
                    && !self.slow_runs_in_doubt
            }
        }
    }

    /// How many times the runs so far would give a verdict, if the ratio and the noise stay as they are.
    pub fn effort_needed(&self) -> Option<f64> {
        /// Standard errors: 2.8 for the interval, and the rest for the ratio to wander in.
        const ERRORS: f64 = 4.5;
        let (ratio, threshold) = (self.headline(), self.standard.log_threshold());
        // Some of the difference seen so far is noise, and will not be seen again.
        let size = (ratio.value.abs() - ratio.error).max(0.0);
        let luck = self.over_layouts.filter(|_| self.standard.judge(&self.as_built).is_change());
        let allowed = luck.map_or(threshold, |_| threshold.max(LEFT_OVER * self.as_built.value.abs()));
        let room = (allowed - size).max(if size > threshold { size } else { 0.0 });
        let effort = (ERRORS * ratio.error / room).powi(2);
        effort.is_finite().then(|| effort.max(2.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STANDARD: Standard = Standard { threshold: 0.02, risk: 0.05 };

    /// A ratio whose interval reaches `margin` to each side.
    fn ratio(ratio: f64, margin: f64) -> Measurement {
        Measurement { value: ratio.ln(), error: margin / 1.962, freedom: 1000.0 }
    }

    #[test]
    fn same_is_shown_and_not_assumed() {
        assert_eq!(STANDARD.judge(&ratio(1.0, 0.01)), Verdict::Same);
        assert_eq!(STANDARD.judge(&ratio(1.01, 0.005)), Verdict::Same);
        assert_eq!(STANDARD.judge(&ratio(1.0, 0.05)), Verdict::Inconclusive);
        assert_eq!(STANDARD.judge(&ratio(1.015, 0.01)), Verdict::Inconclusive);
        assert_eq!(STANDARD.judge(&ratio(1.05, 0.06)), Verdict::Inconclusive);
        assert_eq!(STANDARD.judge(&ratio(1.05, 0.04)), Verdict::Slower);
        assert_eq!(STANDARD.judge(&ratio(0.95, 0.04)), Verdict::Faster);
    }

    #[test]
    fn layout_needs_the_difference_to_be_shown_gone() {
        let verdict = |as_built, over_layouts| {
            let (standard, slow_runs_as_built, slow_runs_in_doubt) = (STANDARD, false, false);
            Evidence {
                standard,
                as_built,
                over_layouts,
                relinks: true,
                pairs: 40,
                slow_runs_as_built,
                slow_runs_in_doubt,
            }
            .verdict()
        };
        let doubled = ratio(2.0, 0.05);
        assert_eq!(verdict(doubled, Some(ratio(1.0, 0.04))), Verdict::Layout);
        assert_eq!(verdict(doubled, Some(ratio(1.0, 0.4))), Verdict::Inconclusive);
        assert_eq!(verdict(doubled, Some(ratio(1.05, 0.01))), Verdict::Slower);
        assert_eq!(verdict(doubled, None), Verdict::Inconclusive);
        assert_eq!(verdict(ratio(10.0, 0.05), None), Verdict::Slower);
        assert_eq!(verdict(ratio(1.0, 0.01), Some(ratio(1.0, 0.01))), Verdict::Same);
        assert_eq!(verdict(ratio(1.0, 0.01), Some(ratio(1.2, 0.01))), Verdict::Slower);
    }
}
