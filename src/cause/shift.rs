//! A figure that changed.

use std::fmt::{self, Display};

use crate::loops::wording::{figure, with_decimals};

/// An old and a new figure that differ. There is no way to make one of equal figures, so no cause can say "0 → 0".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    old: f64,
    new: f64,
}

const MOST_DECIMALS: usize = 6;

impl Shift {
    pub fn of(old: impl Into<f64>, new: impl Into<f64>) -> Option<Shift> {
        let (old, new) = (old.into(), new.into());
        ((old - new).abs() > 1e-5).then_some(Shift { old, new })
    }

    pub fn between([old, new]: [impl Into<f64>; 2]) -> Option<Shift> {
        Shift::of(old, new)
    }

    pub fn figures(self) -> [f64; 2] {
        [self.old, self.new]
    }

    pub fn rose(self) -> bool {
        self.new > self.old
    }

    /// With as many decimals as it takes to tell them apart.
    pub fn shown(self) -> [String; 2] {
        let finer =
            (2..=MOST_DECIMALS).map(|places| self.figures().map(|value| with_decimals(value, places)));
        let usual = self.figures().map(figure);
        [usual.clone()].into_iter().chain(finer).find(|[old, new]| old != new).unwrap_or(usual)
    }
}

impl Display for Shift {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.shown().join(" → "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn the_two_figures_never_read_alike(old in 0.0..5000.0, power in -9..2) {
            let shown = Shift::of(old, old + 10_f64.powi(power)).map(Shift::shown);
            assert!(shown.map_or(power <= -5, |[old, new]| old != new));
        }
    }

    #[test]
    fn figures_have_no_more_digits_than_they_need() {
        let shown = |old, new| Shift::of(old, new).map(|shift| shift.to_string());
        assert_eq!(shown(8.0, 8.0), None);
        assert_eq!(shown(1.0 / 3.0, 12345.6).unwrap(), "0.33 → 12,346");
        assert_eq!(shown(1.001, 1.002).unwrap(), "1.001 → 1.002");
    }
}
