//! What the searches find, each adding its part.

use serde::Serialize;

use super::changes::FlagChange;
use super::culprit::Culprit;
use super::remedy::Remedy;
use super::stages::Crossing;
use crate::passes::switchboard::Stage;

#[derive(Clone, Default, Serialize)]
pub struct Answer {
    pub flags: Option<Vec<String>>,
    pub stage: Option<Stage>,
    pub pass: Option<String>,
    /// Why none of the three could be named.
    pub why_none: Option<String>,
    /// What to do where no pass could be named.
    pub next_step: Option<String>,
    pub remedy: Option<Remedy>,
    /// The detail behind `flags`, `stage` and `pass`.
    pub changes: Vec<FlagChange>,
    pub crossings: Vec<Crossing>,
    pub culprit: Option<Culprit>,
}

impl Answer {
    pub(super) fn from_changes(changes: Vec<FlagChange>) -> Self {
        let flags = changes.iter().map(|change| change.name.clone()).collect();
        Answer { flags: Some(flags), changes, ..Answer::default() }
    }

    pub(super) fn none(why: &str) -> Self {
        Answer { why_none: Some(why.into()), ..Answer::default() }
    }

    pub(super) fn name(&mut self, culprit: Culprit) {
        (self.pass, self.why_none) = (Some(culprit.name.clone()), None);
        self.culprit = Some(culprit);
    }
}
