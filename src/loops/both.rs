//! A pair as reports write it.

use serde::Serialize;

/// For a value whose JSON has `old` and `new`. Anywhere else, a pair is `[T; 2]`, with the old side first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Both<T> {
    pub old: T,
    pub new: T,
}

impl<T> From<[T; 2]> for Both<T> {
    fn from([old, new]: [T; 2]) -> Self {
        Both { old, new }
    }
}

impl<T> Both<T> {
    pub fn each(&self) -> [&T; 2] {
        [&self.old, &self.new]
    }
}
