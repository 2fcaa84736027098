//! What was found out about one variant.

use serde::Serialize;

use super::estimate::{FunctionEffect, VariantTime};
use super::variants::Specification;
use crate::bench;
use crate::compare::Verdict;

/// The build without one pass or group. Ratios are its cost over that of the whole pipeline.
#[derive(Clone, Serialize)]
pub struct Variant {
    pub name: String,
    pub dropped: Vec<String>,
    pub effect: Effect,
    /// How it failed, or how its output differs.
    pub problem: Option<String>,
    /// An earlier variant with the same machine code, whose figures these are.
    pub same_as: Option<String>,
    /// Over a whole run: counted blocks times their estimated cycles.
    pub counted_ratio: Option<f64>,
    pub timed: Option<VariantTime>,
    pub functions: Vec<FunctionEffect>,
}

/// What taking the pass out does, by the best evidence at hand. In report order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    OutputDiffers,
    Slower,
    /// Some code is slower and some faster.
    Mixed,
    Faster,
    /// The code differs in a way that could not be priced, or the timing was inconclusive.
    Unknown,
    /// The code differs and its cost does not.
    Same,
    /// The machine code is the same.
    Identical,
    Failed,
}

impl Variant {
    pub(super) fn new(
        specification: &Specification,
        functions: Result<Vec<FunctionEffect>, String>,
        is_identical: bool,
    ) -> Self {
        let has = |verdict| functions.iter().flatten().any(|function| function.has(verdict));
        let effect = match (has(Verdict::Degraded), has(Verdict::Improved)) {
            _ if functions.is_err() => Effect::Failed,
            _ if is_identical => Effect::Identical,
            (true, true) => Effect::Mixed,
            (true, false) => Effect::Slower,
            // What could not be priced may outweigh the gain.
            _ if [Verdict::Unknown, Verdict::OnlyOld, Verdict::OnlyNew].into_iter().any(has) => {
                Effect::Unknown
            }
            (false, true) => Effect::Faster,
            (false, false) => Effect::Same,
        };
        Variant {
            name: specification.name.clone(),
            dropped: specification.dropped.clone(),
            effect,
            problem: functions.as_ref().err().cloned(),
            same_as: None,
            counted_ratio: None,
            timed: None,
            functions: functions.unwrap_or_default(),
        }
    }

    /// How large its effect is, for ranking.
    pub(super) fn size(&self) -> f64 {
        let whole = self.timed.as_ref().map(|timed| timed.ratio).or(self.counted_ratio);
        let parts = || {
            self.functions.iter().filter_map(|function| function.ratio).map(|ratio| ratio.ln().abs()).sum()
        };
        whole.map_or_else(parts, |ratio| ratio.ln().abs())
    }
}

impl From<bench::Verdict> for Effect {
    fn from(verdict: bench::Verdict) -> Self {
        match verdict {
            bench::Verdict::Slower => Effect::Slower,
            bench::Verdict::Faster => Effect::Faster,
            bench::Verdict::Same | bench::Verdict::Layout => Effect::Same,
            bench::Verdict::Inconclusive => Effect::Unknown,
        }
    }
}
