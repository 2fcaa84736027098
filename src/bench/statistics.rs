//! Estimates with standard errors, from timings that have outliers.
//!
//! A plain mean and its t-test are at the mercy of one interrupted run, and rank tests can say nothing
//! before about ten pairs, which a slow program never reaches. A trimmed mean with its Winsorized standard
//! error (Tukey and McLaughlin) is the t-test at first and resists outliers as samples come in.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance that the interval we report misses the truth.
pub const RISK: f64 = 0.01;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measurement {
    pub value: f64,
    /// The standard error. Infinite while there are too few values to tell.
    pub error: f64,
    /// The degrees of freedom of `error`.
    pub freedom: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mean {
    Plain,
    /// Without the lowest and the highest fifth or so, from seven values on.
    Trimmed,
}

impl Mean {
    /// `values` must not be empty.
    pub fn of(self, mut values: Vec<f64>) -> Measurement {
        values.sort_by(f64::total_cmp);
        let cut = if self == Mean::Trimmed { values.len().saturating_sub(2) / 5 } else { 0 };
        let kept = &values[cut..values.len() - cut];
        let (value, count) = (average(kept), kept.len() as f64);
        if kept.len() < 2 {
            return Measurement { value, error: f64::INFINITY, freedom: 1.0 };
        }
        let winsorized: Vec<_> = values.iter().map(|v| v.clamp(kept[0], kept[kept.len() - 1])).collect();
        let centre = average(&winsorized);
        let squares: f64 = winsorized.iter().map(|v| (v - centre).powi(2)).sum();
        Measurement { value, error: (squares / (count * (count - 1.0))).sqrt(), freedom: count - 1.0 }
    }
}

fn average(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Measurement {
    /// The mean of independent estimates, with Satterthwaite's degrees of freedom.
    ///
    /// All that the parts differ by can be taken for noise instead, which overstates it. That is the only way
    /// while a part has no error of its own, and may be the tighter one while a part has just two values.
    pub fn mean_of(parts: &[Measurement]) -> Measurement {
        let across = Mean::Plain.of(parts.iter().map(|part| part.value).collect());
        if parts.iter().any(|part| part.error.is_infinite()) {
            return across;
        }
        let within = Measurement::within(parts);
        let is_scant = parts.iter().any(|part| part.freedom <= 1.0) && within.freedom < across.freedom;
        if is_scant && across.margin(RISK) < within.margin(RISK) { across } else { within }
    }

    fn within(parts: &[Measurement]) -> Measurement {
        let count = parts.len() as f64;
        let variance: f64 = parts.iter().map(|part| part.error.powi(2)).sum();
        let unevenness: f64 = parts.iter().map(|part| part.error.powi(4) / part.freedom).sum();
        let freedom = variance.powi(2) / unevenness;
        Measurement {
            value: parts.iter().map(|part| part.value).sum::<f64>() / count,
            error: variance.sqrt() / count,
            freedom: if freedom.is_finite() { freedom } else { parts.iter().map(|part| part.freedom).sum() },
        }
    }

    /// Half the width of the interval that misses the truth with probability `risk`.
    pub fn margin(&self, risk: f64) -> f64 {
        self.error * self.distribution().inverse_cdf(1.0 - risk / 2.0)
    }

    pub fn interval(&self, risk: f64) -> Option<[f64; 2]> {
        let margin = self.margin(risk);
        margin.is_finite().then_some([self.value - margin, self.value + margin])
    }

    /// The chance of a value this far from zero, were zero the truth.
    pub fn p_value(&self) -> f64 {
        let distance = (self.value / self.error).abs();
        if distance.is_nan() { 1.0 } else { 2.0 * self.distribution().sf(distance) }
    }

    fn distribution(&self) -> StudentsT {
        // The quantile's search is slow and imprecise for huge degrees, which make no difference.
        StudentsT::new(0.0, 1.0, self.freedom.clamp(1.0, 1000.0)).expect("the degrees are positive")
    }
}

/// Which findings to accept so that a share `rate` of them at most is false (Benjamini and Hochberg).
pub fn discoveries(p_values: &[f64], rate: f64) -> Vec<bool> {
    let mut sorted = p_values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let allowed = |rank: usize| rate * (rank + 1) as f64 / sorted.len() as f64;
    let largest = sorted.iter().enumerate().rfind(|(rank, p)| **p <= allowed(*rank));
    p_values.iter().map(|p| largest.is_some_and(|(_, largest)| p <= largest)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sample_gets_the_textbook_t_interval() {
        // The standard deviation is 1.5811, and t for 95% with 4 degrees is 2.7764.
        let estimate = Mean::Trimmed.of(vec![1.0, 2.0, 3.0, 4.0, 5.0]);
        let [low, high] = estimate.interval(0.05).unwrap();
        assert!((low - 1.0368).abs() < 1e-3 && (high - 4.9632).abs() < 1e-3, "{low} {high}");
        assert!((estimate.p_value() - 0.01324).abs() < 1e-4);
    }

    #[test]
    fn the_size_of_an_outlier_makes_no_difference() {
        let with = |outlier| Mean::Trimmed.of(vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0, outlier]);
        assert_eq!(with(7.0), with(7e9));
        assert_eq!(with(7e9).value, 4.0);
    }

    #[test]
    fn one_value_has_no_interval() {
        let lone = Mean::Trimmed.of(vec![3.0]);
        assert_eq!((lone.interval(0.05), lone.p_value()), (None, 1.0));
        assert_eq!(Measurement::mean_of(&[lone]).interval(0.05), None);
    }

    #[test]
    fn a_second_value_in_each_part_does_not_blow_up_the_interval() {
        let margin = |parts: [[f64; 2]; 4]| {
            Measurement::mean_of(&parts.map(|values| Mean::Trimmed.of(values.into()))).margin(RISK)
        };
        // One disturbed run holds nearly all the variance, which leaves about one degree of freedom.
        assert!(margin([[1.0, 1.4], [1.0, 1.02], [0.98, 1.0], [1.01, 1.03]]) < 0.3);
        // Parts that really differ are still not noise.
        assert!(margin([[1.0, 1.01], [2.0, 2.002], [0.0, 0.002], [1.0, 1.002]]) < 0.1);
    }

    #[test]
    fn a_finding_is_accepted_when_a_weaker_one_passes() {
        // The limits by rank are 0.0125, 0.025, 0.0375 and 0.05.
        assert_eq!(discoveries(&[0.03, 0.9, 0.02, 0.035], 0.05), [true, false, true, true]);
        assert_eq!(discoveries(&[0.03, 0.9, 0.02, 0.5], 0.05), [false; 4]);
    }
}
