//! Sums of unknown values, each times a constant.

/// An unknown value. Zero marks an unused term.
pub type Symbol = u32;

/// Enough for a base, an index and an offset. Longer sums become a new unknown.
const MOST_TERMS: usize = 4;

/// Sorted by symbol, with unused terms last, so that equal sums compare equal.
pub type Terms = [(Symbol, i32); MOST_TERMS];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Linear {
    pub fn constant(constant: i64) -> Linear {
        Linear { constant, ..Linear::default() }
    }

    pub fn symbol(symbol: Symbol) -> Linear {
        let mut sum = Linear::default();
        sum.terms[0] = (symbol, 1);
        sum
    }

    pub fn used_terms(&self) -> impl Iterator<Item = (Symbol, i32)> {
        self.terms.into_iter().take_while(|term| term.0 != 0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        (self.terms[0].0 == 0).then_some(self.constant)
    }

    /// The greatest common factor of its terms. Zero for a constant.
    pub fn scale(&self) -> u64 {
        self.used_terms().fold(0, |all, (_, times)| gcd(all, times.unsigned_abs().into()))
    }

    /// `self + other * factor`, if that fits.
    pub fn plus(&self, other: &Linear, factor: i64) -> Option<Linear> {
        let mut sum =
            Linear { constant: self.constant.wrapping_add(other.constant.wrapping_mul(factor)), ..*self };
        for (symbol, times) in other.used_terms() {
            let times = i32::try_from(i64::from(times).checked_mul(factor)?).ok()?;
            let at = sum.terms.iter().position(|term| term.0 == 0 || term.0 >= symbol)?;
            if sum.terms[at].0 != symbol {
                if sum.terms[MOST_TERMS - 1].0 != 0 {
                    return None;
                }
                sum.terms[at..].rotate_right(1);
            }
            sum.terms[at] = (symbol, sum.terms[at].1.checked_add(times)?);
            if sum.terms[at].1 == 0 {
                sum.terms[at] = (0, 0);
                sum.terms[at..].rotate_left(1);
            }
        }
        Some(sum)
    }

    /// Divided by 2 so many times, if it has terms and that leaves no remainder.
    pub fn halved(&self, times: u8) -> Option<Linear> {
        let divides = |number: u64| number.trailing_zeros() >= times.into();
        (self.scale() != 0 && divides(self.scale()) && divides(self.constant as u64)).then(|| Linear {
            terms: self.terms.map(|(symbol, factor)| (symbol, factor >> times)),
            constant: self.constant >> times,
        })
    }

    pub fn minus(&self, other: &Linear) -> Option<Linear> {
        self.plus(other, -1)
    }
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_sums_compare_equal_whatever_their_history() {
        let [a, b, c] = [1, 2, 3].map(Linear::symbol);
        let long_way = c.plus(&a, 4).and_then(|sum| sum.plus(&b, 1)).and_then(|sum| sum.minus(&c));
        assert_eq!(long_way, b.plus(&a, 4));
        assert_eq!(a.minus(&a).and_then(|nothing| nothing.as_constant()), Some(0));
    }
}
