//! Adds up one pass's runs.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::log::{PassRun, Text};
use super::shadow::Shadow;
use crate::binary::display_name;

/// Both sides of the rewrite that stands for whatever fits no shape.
pub const NO_SHAPE: &str = "(no shape)";
pub const NOTHING: &str = "nothing";
const COSTLIEST_FUNCTIONS: usize = 10;

#[derive(Serialize)]
pub struct Pass {
    pub name: String,
    pub runs: u64,
    /// The runs that changed something.
    pub changed: u64,
    /// Processor time, with the analyses that it asked for, and without the passes that it runs.
    pub seconds: f64,
    pub analysis_seconds: f64,
    /// Its part of all the passes' time, from 0 to 1.
    pub share: f64,
    pub added: u64,
    pub removed: u64,
    /// The sum of the rewrites' counts.
    pub changes: u64,
    /// The IR functions on which it spent most.
    pub functions: Vec<FunctionTime>,
    pub rewrites: Vec<Rewrite>,
}

#[derive(Serialize)]
pub struct FunctionTime {
    pub name: String,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Rewrite {
    pub from: String,
    pub to: String,
    pub count: u64,
    /// Instructions, over all of `count`.
    pub added: u64,
    pub removed: u64,
    #[serde(flatten)]
    pub example: Example,
}

#[derive(Serialize)]
pub struct Example {
    #[serde(rename = "example")]
    pub text: String,
    pub function: String,
    pub line: Option<u32>,
}

#[derive(Default)]
pub struct PassTally {
    runs: u64,
    changed: u64,
    changes: u64,
    seconds: f64,
    analysis_seconds: f64,
    function_seconds: FxHashMap<Text, f64>,
    rewrites: FxHashMap<(String, String), Rewrite>,
}

impl PassTally {
    /// Counts a run. `sort` counts its rewrites.
    pub fn run(&mut self, run: &PassRun, sort: impl FnOnce(&mut Self)) {
        let before = self.changes;
        sort(self);
        let changed = self.changes > before;
        self.runs += u64::from(run.is_complete);
        self.changed += u64::from(run.is_complete && changed);
        self.seconds += run.seconds;
        self.analysis_seconds += run.analysis_seconds;
        *self.function_seconds.entry(run.function).or_default() += run.seconds;
    }

    /// Counts one rewrite, with the instructions that it removed and added.
    pub fn count(
        &mut self,
        from: &str,
        to: &str,
        (removed, added): (u64, u64),
        example: impl FnOnce() -> Example,
    ) {
        let first = || Rewrite {
            from: from.into(),
            to: to.into(),
            count: 0,
            added: 0,
            removed: 0,
            example: example(),
        };
        let rewrite = self.rewrites.entry((from.into(), to.into())).or_insert_with(first);
        rewrite.count += 1;
        rewrite.added += added;
        rewrite.removed += removed;
        self.changes += 1;
    }

    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    pub fn finish(self, name: &str, total_seconds: f64, shadow: &Shadow) -> Pass {
        let mut rewrites: Vec<_> = self.rewrites.into_values().collect();
        rewrites.sort_by(|a, b| (b.count, &a.from, &a.to).cmp(&(a.count, &b.from, &b.to)));
        for rewrite in &mut rewrites {
            rewrite.example.function = display_name(&rewrite.example.function);
        }
        let mut functions: Vec<_> =
            self.function_seconds.into_iter().filter(|&(name, _)| name != 0).collect();
        functions.sort_by(|a, b| b.1.total_cmp(&a.1));
        functions.truncate(COSTLIEST_FUNCTIONS);
        let named = |(name, seconds)| FunctionTime { name: display_name(shadow.text(name)), seconds };
        Pass {
            name: name.into(),
            runs: self.runs,
            changed: self.changed,
            seconds: self.seconds,
            analysis_seconds: self.analysis_seconds,
            share: if total_seconds > 0.0 { self.seconds / total_seconds } else { 0.0 },
            added: rewrites.iter().map(|rewrite| rewrite.added).sum(),
            removed: rewrites.iter().map(|rewrite| rewrite.removed).sum(),
            changes: self.changes,
            functions: functions.into_iter().map(named).collect(),
            rewrites,
        }
    }
}
