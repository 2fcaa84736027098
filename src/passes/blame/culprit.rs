//! The pass at fault, in whichever stage.

use std::ops::Range;

use serde::Serialize;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use super::timer::TrialTime;
use crate::passes::switchboard::Dump;

#[derive(Clone, Serialize)]
pub struct Culprit {
    pub name: String,
    pub finding: Proof,
    /// Which of the pass's runs `before` and `after` show, from 1, and how many it has.
    pub run: usize,
    pub runs: usize,
    /// The flags that turn the pass off, if it was found by them.
    pub switch: Option<String>,
    /// The time of the build with those flags, over the old side's.
    pub timed: Option<TrialTime>,
    /// For a removal in the optimizer, the pipeline without the pass.
    pub pipeline_without: Option<String>,
    /// Other passes whose removal also brings the cost back.
    pub other_cures: Vec<String>,
    /// The pass after which the two compilers' histories part.
    pub parted_after: Option<String>,
    /// The loop's IR around the pass, in the slow compiler.
    pub before: String,
    pub after: String,
    /// For a parting, the loop after the same pass in the fast compiler.
    pub old_side_after: Option<String>,
}

impl Culprit {
    /// The pass that made the dump `at`.
    pub(super) fn in_dumps(dumps: &[Dump], at: usize, finding: Proof) -> Self {
        let count = |some: &[Dump]| some.iter().filter(|dump| dump.pass == dumps[at].pass).count();
        Culprit {
            name: dumps[at].pass.clone(),
            finding,
            run: count(&dumps[..=at]),
            runs: count(dumps),
            switch: None,
            timed: None,
            pipeline_without: None,
            other_cures: Vec::new(),
            parted_after: None,
            before: dumps[at.saturating_sub(1)].code.clone(),
            after: dumps[at].code.clone(),
            old_side_after: None,
        }
    }

    pub(super) fn is_about(&self, pass: &Option<String>) -> bool {
        pass.as_ref().is_some_and(|pass| self.name == *pass || self.other_cures.contains(pass))
    }
}

/// How a pass was found.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    /// Without the pass, the cost comes back.
    Removal,
    /// The slow side lacks its work: without the pass, the fast side is slow in the same way.
    Missing,
    /// No removal helps, and the histories part after this pass.
    Parting,
}

/// A run of a pass in one of two pipelines, or in both.
#[derive(Debug, PartialEq)]
pub struct Joint<'a> {
    pub pass: &'a str,
    /// Its place among each pipeline's runs. Empty in one that lacks it.
    pub runs: [Range<usize>; 2],
}

/// Two pipelines side by side. A run that only one has is a step too, or its work would be blamed on the next.
pub fn align<'a>(first: &[&'a str], second: &[&'a str]) -> Vec<Joint<'a>> {
    let (mut steps, mut done) = (Vec::new(), [0, 0]);
    let changes = capture_diff_slices(Algorithm::Myers, first, second);
    for change in changes.iter().flat_map(|changes| changes.iter_changes(first, second)) {
        let has = [change.tag() != ChangeTag::Insert, change.tag() != ChangeTag::Delete];
        let runs = [0, 1].map(|side| done[side]..done[side] + usize::from(has[side]));
        done = runs.each_ref().map(|runs| runs.end);
        steps.push(Joint { pass: change.value(), runs });
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_one_pipeline_lacks_is_a_step_of_its_own() {
        let step = |pass, runs| Joint { pass, runs };
        assert_eq!(
            align(&["sroa", "licm", "gvn"], &["sroa", "gvn", "dce"]),
            [
                step("sroa", [0..1, 0..1]),
                step("licm", [1..2, 1..1]),
                step("gvn", [2..3, 1..2]),
                step("dce", [3..3, 2..3])
            ]
        );
    }
}
