//! Compares the self time of parts of a program, such as functions or loops, from samples.

use std::collections::BTreeMap;

use serde::Serialize;

use super::samples::{Design, TimedRun};
use super::statistics::{Mean, Measurement, discoveries};
use super::verdict::{Standard, Verdict};

/// A part with fewer samples than this, over all runs of both sides, is not listed.
const FEWEST_SAMPLES: f64 = 20.0;
/// With fewer samples a run, most runs have none or one, and trimming would drop all that there is to see.
const SAMPLES_TO_TRIM: f64 = 5.0;

/// The time of one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Time {
    pub seconds: f64,
    pub interval: Option<[f64; 2]>,
}

impl Time {
    pub fn new(estimate: Measurement, risk: f64) -> Self {
        let interval = estimate.interval(risk).map(|ends| ends.map(|end| end.max(0.0)));
        Time { seconds: estimate.value, interval }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct TimeChange {
    pub verdict: Verdict,
    /// New over old. `None` if the old side spent no time there.
    pub ratio: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub old: Time,
    pub new: Time,
    pub p_value: f64,
}

impl TimeChange {
    pub fn seconds_lost(&self) -> f64 {
        self.new.seconds - self.old.seconds
    }
}

/// Each part's change: those that changed first, and the largest first.
///
/// `parts` says where the time of a run of side 0 (old) or 1 (new) went.
pub fn compare<K: Ord>(
    design: &Design,
    standard: Standard,
    parts: impl Fn(usize, &TimedRun) -> Vec<(K, f64)>,
) -> Vec<(K, TimeChange)> {
    let pairs = design.pairs.len();
    let period = design.pairs.iter().map(|pair| pair.conditions.sample_seconds).sum::<f64>() / pairs as f64;
    let mut seen = BTreeMap::<K, Vec<(usize, usize, f64)>>::new();
    for (index, pair) in design.pairs.iter().enumerate() {
        for (side, run) in pair.runs.each().into_iter().enumerate() {
            for (part, seconds) in parts(side, run) {
                seen.entry(part).or_default().push((index, side, seconds));
            }
        }
    }
    let change = |(part, sightings): (K, Vec<(usize, usize, f64)>)| {
        let samples = sightings.iter().map(|sighting| sighting.2).sum::<f64>() / period;
        (samples >= FEWEST_SAMPLES).then(|| {
            let mut times = vec![[0.0; 2]; pairs];
            sightings.into_iter().for_each(|(index, side, seconds)| times[index][side] += seconds);
            (part, Series { design, times, period }.change(standard))
        })
    };
    let mut changes: Vec<_> = seen.into_iter().filter_map(change).collect();

    let p_values: Vec<_> = changes.iter().map(|(_, change)| change.p_value).collect();
    for ((_, change), accepted) in changes.iter_mut().zip(discoveries(&p_values, standard.risk)) {
        if change.verdict.is_change() && !accepted {
            change.verdict = Verdict::Inconclusive;
        }
    }
    changes.sort_by(|(_, a), (_, b)| importance(b).total_cmp(&importance(a)));
    changes.sort_by_key(|(_, change)| !change.verdict.is_change());
    changes
}

fn importance(change: &TimeChange) -> f64 {
    if change.verdict.is_change() {
        change.seconds_lost().abs()
    } else {
        change.old.seconds + change.new.seconds
    }
}

/// One part's old and new time in each pair.
struct Series<'a> {
    design: &'a Design<'a>,
    times: Vec<[f64; 2]>,
    period: f64,
}

impl Series<'_> {
    /// The verdict is as if this part were the only one tested.
    fn change(&self, standard: Standard) -> TimeChange {
        let [old, new] = [self.weighted([1.0, 0.0]), self.weighted([0.0, 1.0])];
        let log_ratio = (old.value > 0.0 && new.value > 0.0).then(|| {
            // What is left of each pair once the ratio is taken out. Drift cancels in it.
            let left = self.weighted([-1.0 / old.value, 1.0 / new.value]);
            Measurement { value: (new.value / old.value).ln() + left.value, ..left }
        });
        let verdict = match &log_ratio {
            Some(log_ratio) => standard.judge(log_ratio),
            None if new.value > old.value => Verdict::Slower,
            None if new.value < old.value => Verdict::Faster,
            None => Verdict::Inconclusive,
        };
        TimeChange {
            verdict,
            ratio: log_ratio.map(|ratio| ratio.value.exp()).or((old.value > 0.0).then_some(0.0)),
            interval: log_ratio.and_then(|ratio| standard.ratio_interval(&ratio)),
            old: Time::new(old, standard.risk),
            new: Time::new(new, standard.risk),
            p_value: log_ratio.unwrap_or_else(|| self.weighted([-1.0, 1.0])).p_value(),
        }
    }

    /// The mean of a weighted sum of the old and the new time.
    fn weighted(&self, [old, new]: [f64; 2]) -> Measurement {
        let pairs = self.times.len() as f64;
        let samples_a_run = self.times.iter().flatten().sum::<f64>() / self.period / pairs / 2.0;
        let mean = if samples_a_run >= SAMPLES_TO_TRIM { self.design.mean } else { Mean::Plain };
        let sum = |index: usize| old * self.times[index][0] + new * self.times[index][1];
        let estimate = self.design.estimate(mean, sum);
        // Counts of samples are whole numbers, and may agree in every run by chance.
        let rounding = old.hypot(new) * self.period / (6.0 * pairs).sqrt();
        Measurement { error: estimate.error.max(rounding), ..estimate }
    }
}
