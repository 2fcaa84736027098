//! Self time by function.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::outlined::Outlined;
use super::samples::{Design, TimedRun};
use super::shares::{self, Time, TimeChange};
use super::verdict::{Standard, Verdict};
use crate::loops::Both;

/// Stands for all time in the kernel, which an ordinary user may not sample.
pub const KERNEL: &str = "[kernel]";

#[derive(Clone, Debug, Serialize)]
pub struct FunctionTime {
    pub name: String,
    #[serde(flatten)]
    pub change: TimeChange,
    /// Functions that it calls on one side only. `change` includes the time of those calls.
    pub includes: Vec<String>,
    /// Without them.
    #[serde(rename = "self")]
    pub self_time: Both<Time>,
    /// Only if a run of each side was counted.
    pub counted: Option<Both<Counted>>,
}

/// What a function did in one run, exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Counted {
    pub calls: u64,
    pub instructions: u64,
    /// The function's sampled time over its counted calls.
    pub seconds_per_call: Option<f64>,
}

/// A function that ran, but too briefly to be timed.
#[derive(Clone, Debug, Serialize)]
pub struct Untimed {
    pub name: String,
    pub counted: Both<Counted>,
}

pub fn compare(design: &Design, standard: Standard) -> Vec<FunctionTime> {
    let own: BTreeMap<_, _> = self_times(design, standard).into_iter().collect();
    let outlined = Outlined::find(design);
    let parts =
        |_, run: &TimedRun| outlined.charges(run).map(|(site, time)| (site.function.clone(), time)).collect();
    let function = |(name, change): (Arc<str>, TimeChange)| {
        let own = own.get(&name).map(|own| [own.old, own.new]);
        let (includes, self_time) = (outlined.callees(&name), own.unwrap_or_default().into());
        FunctionTime { name: name.to_string(), change, includes, self_time, counted: None }
    };
    shares::compare(design, standard, parts).into_iter().map(function).collect()
}

fn self_times(design: &Design, standard: Standard) -> Vec<(Arc<str>, TimeChange)> {
    let parts =
        |_, run: &TimedRun| run.hits.iter().map(|hit| (hit.site.function.clone(), hit.seconds)).collect();
    shares::compare(design, standard, parts)
}

/// Whether the functions account for the verdict, with no large one still under suspicion.
pub fn are_settled(design: &Design, verdict: Verdict, standard: Standard) -> bool {
    const LARGE_SHARE: f64 = 0.05;
    const SUSPICIOUS_P: f64 = 0.02;
    let changes: Vec<_> = self_times(design, standard).into_iter().map(|(_, change)| change).collect();
    let [old, new] = design.means(|run| run.seconds).map(|time| time.value);
    let is_suspect = |change: &TimeChange| {
        change.verdict == Verdict::Inconclusive
            && change.p_value < SUSPICIOUS_P
            && change.old.seconds.max(change.new.seconds) > LARGE_SHARE * old.max(new)
            && change.ratio.is_none_or(|ratio| ratio.ln().abs() > standard.log_threshold())
    };
    let undecided = changes.iter().filter(|change| change.verdict == Verdict::Inconclusive);
    let unexplained = undecided.map(TimeChange::seconds_lost).sum::<f64>() / (new - old);
    !changes.iter().any(is_suspect) && (!verdict.is_change() || unexplained < 0.5)
}
