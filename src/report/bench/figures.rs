//! Times, ratios and counts in few digits.

use crate::bench::{LINE_BYTES, QUARTERS, Time, Verdict};
use crate::report::document::Tone;

pub const NONE: &str = "-";

/// Three digits, or more where the whole part has them.
fn digits(value: f64) -> usize {
    [100.0, 10.0].iter().position(|&least| value >= least).unwrap_or(2)
}

/// The factor and the name of the unit that suits a time.
pub fn unit(seconds: f64) -> (f64, &'static str) {
    match seconds {
        1.0.. => (1.0, "s"),
        1e-4.. | 0.0 => (1e3, "ms"),
        1e-6.. => (1e6, "µs"),
        _ => (1e9, "ns"),
    }
}

pub fn seconds(seconds: f64) -> String {
    let (factor, unit) = unit(seconds);
    format!("{:.*} {unit}", digits(seconds * factor), seconds * factor)
}

pub fn time(time: &Time) -> String {
    let (factor, unit) = unit(time.seconds);
    let places = digits(time.seconds * factor);
    match time.interval {
        _ if time.seconds == 0.0 => "0".into(),
        // No time is below nothing, so such an interval is not symmetric.
        Some([_, high]) if high > 2.0 * time.seconds => format!("0 to {}", seconds(high)),
        Some([_, high]) => {
            format!("{:.places$} ±{:.places$} {unit}", time.seconds * factor, (high - time.seconds) * factor)
        }
        None => seconds(time.seconds),
    }
}

/// Near 1, a third decimal tells whether a threshold is passed.
pub fn ratio(ratio: f64) -> String {
    format!("{ratio:.*}", if (0.8..1.25).contains(&ratio) { 3 } else { digits(ratio) })
}

pub fn interval(interval: Option<[f64; 2]>) -> String {
    match interval {
        Some([low, high]) if high < 1e4 => format!("{} to {}", ratio(low), ratio(high)),
        _ => NONE.into(),
    }
}

/// The most padding that the layouts of each quarter of a cache line have, beyond whole lines.
pub fn paddings() -> impl Iterator<Item = usize> {
    (1..=QUARTERS).map(|quarter| quarter * LINE_BYTES / QUARTERS)
}

pub fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Slower => Tone::Worse,
        Verdict::Faster => Tone::Better,
        _ => Tone::Neutral,
    }
}
