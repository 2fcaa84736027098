//! What an interval allows us to say.

use serde::Serialize;

use super::statistics::Measurement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    /// Shown to be within the threshold.
    Same,
    /// Different as built, but not over layouts.
    Layout,
    Inconclusive,
}

impl Verdict {
    pub fn is_change(self) -> bool {
        matches!(self, Verdict::Slower | Verdict::Faster)
    }

    pub fn word(self) -> &'static str {
        match self {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Same => "same",
            Verdict::Layout => "layout",
            Verdict::Inconclusive => "inconclusive",
        }
    }
}

/// The standard of proof at one look at the data.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    /// The largest change that still counts as none: 0.02 for 2%.
    pub threshold: f64,
    /// The chance that an interval misses the truth.
    pub risk: f64,
}

impl Standard {
    pub fn log_threshold(&self) -> f64 {
        self.threshold.ln_1p()
    }

    /// A change must be sure to exist, and more likely than not to exceed the threshold.
    pub fn judge(&self, log_ratio: &Measurement) -> Verdict {
        let (size, margin) = (log_ratio.value.abs(), log_ratio.margin(self.risk));
        if size + margin <= self.log_threshold() {
            Verdict::Same
        } else if size <= margin || size <= self.log_threshold() {
            Verdict::Inconclusive
        } else if log_ratio.value > 0.0 {
            Verdict::Slower
        } else {
            Verdict::Faster
        }
    }

    /// Whether the ratio of the total times must speak in place of a typical pair's. Trimming keeps a busy machine's
    /// stalls from drowning a change, but a program's own slow runs are time that its users spend. So they count where
    /// they are surely one side's, and wherever they speak against the verdict.
    pub fn slow_runs_matter(&self, typical: &Measurement, total: &Measurement) -> bool {
        let threshold = self.log_threshold();
        let is_marked = (total.value - typical.value).abs() > 2.0 * total.error;
        let is_contradicted = match self.judge(typical) {
            Verdict::Same => total.value.abs() > threshold,
            Verdict::Slower => is_marked && total.value < -threshold,
            Verdict::Faster => is_marked && total.value > threshold,
            _ => false,
        };
        is_contradicted || (total.value - typical.value).abs() > total.margin(self.risk).max(threshold)
    }

    /// Whether slow runs move the ratio by more than its precision, and do not just cancel out by chance.
    pub fn slow_runs_show(&self, typical: &Measurement, total: &Measurement) -> bool {
        (total.value - typical.value).abs()
            > self.log_threshold().max(typical.value.abs() / 3.0).max(total.error)
    }

    pub fn ratio_interval(&self, log_ratio: &Measurement) -> Option<[f64; 2]> {
        log_ratio.interval(self.risk).map(|ends| ends.map(f64::exp)).filter(|[_, high]| high.is_finite())
    }

    /// Whether more runs would only polish the figure.
    pub(super) fn is_tight(&self, log_ratio: &Measurement) -> bool {
        let enough = (self.log_threshold() / 2.0).max(log_ratio.value.abs() / 3.0);
        let verdict = self.judge(log_ratio);
        verdict == Verdict::Same || verdict.is_change() && log_ratio.margin(self.risk) <= enough
    }
}
