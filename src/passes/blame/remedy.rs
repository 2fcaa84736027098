//! A change to the slow line that was built, and found to cure the loop.

use serde::Serialize;

use super::changes::Differences;
use super::judge::Judge;
use super::timer::TrialTime;
use crate::toolchain::CompileLine;

#[derive(Clone, Serialize)]
pub struct Remedy {
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// Against the old side. `None` where no clock was read.
    pub timed: Option<TrialTime>,
}

impl Remedy {
    pub(super) fn between(slow: &CompileLine, cured: &CompileLine, timed: Option<TrialTime>) -> Self {
        let changes = Differences::between(&slow.parsed(), &cured.parsed()).changes;
        let (remove, add): (Vec<_>, Vec<_>) =
            changes.into_iter().map(|change| (change.old, change.new)).unzip();
        Remedy {
            add: add.into_iter().flatten().collect(),
            remove: remove.into_iter().flatten().collect(),
            timed,
        }
    }

    /// From the first of these lines that cures the loop.
    pub(super) fn first_of(judge: &Judge, slow: &CompileLine, lines: &[CompileLine]) -> Option<Self> {
        lines.iter().find_map(|line| Some(Remedy::between(slow, line, judge.confirm_cure(line)?)))
    }
}
