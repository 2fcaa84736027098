//! Pairs the loops of two builds, judges each pair and says why it changed.

mod causes;
mod filter;
mod functions;
pub mod gate;
mod nests;
mod pairing;
mod rank;
mod row;
mod verdict;
mod versions;
pub mod weight;

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use crate::cause::Cause;
use crate::loops::{Basis, Build, source};
pub use causes::option_changes;
use causes::{PerIteration, Traces};
pub use filter::{Filter, Location};
pub use functions::FunctionChange;
use nests::Part;
pub use rank::iterations as likely_iterations;
pub use row::{LoopRef, Row};

/// In report order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Degraded,
    Unknown,
    Improved,
    OnlyOld,
    OnlyNew,
    Same,
}

#[derive(Clone, Default)]
pub struct Options {
    /// The relative change below which loops are the same. The default depends on the figures' basis.
    pub threshold: Option<f64>,
}

pub struct Comparison<'a> {
    pub old: &'a Build,
    pub new: &'a Build,
    pub threshold: f64,
    /// Most important first.
    pub rows: Vec<Row<'a>>,
    /// The functions whose code outside loops changed, dearest first.
    pub functions: Vec<FunctionChange>,
    /// How many such functions are the same code.
    pub same_functions: usize,
    /// Whether the standard library's loops count as the user's own do.
    pub counts_library: bool,
    pub notes: Vec<String>,
    /// The cycles of a whole run, given counts.
    pub run: Option<weight::WholeRun>,
}

/// How many rows have each verdict.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Summary {
    pub loops: usize,
    pub degraded: usize,
    pub improved: usize,
    pub same: usize,
    pub only_old: usize,
    pub only_new: usize,
    pub unknown: usize,
}

pub fn default_threshold(build: &Build) -> f64 {
    match build.basis {
        Basis::Stated => 0.0,
        // Estimates this close say more about the model than about the code.
        Basis::Estimated => 0.05,
    }
}

pub fn compare<'a>(old: &'a Build, new: &'a Build, options: &Options) -> Comparison<'a> {
    let threshold = options.threshold.unwrap_or(default_threshold(new));
    let pairing = pairing::pair([old, new]);
    let files = source_files(&pairing.files);
    let traces = [old, new].map(Traces::of);
    let row = |pair: &pairing::Pair| {
        let mut row = Row::new(
            pair.loops[0].map(|at| LoopRef::new(old, at)),
            pair.loops[1].map(|at| LoopRef::new(new, at)),
        );
        row.file = pair.file.map(|file| files[file].clone());
        row.group = pair.group;
        row.doubt = pair.doubt;
        let is_open = verdict::prepare(&mut row, pair.is_unchanged, threshold);
        if row.is_unchanged {
            row.causes = causes::explain(&row, None, &traces, threshold);
        }
        (row, is_open)
    };
    let (mut rows, is_open): (Vec<Row>, Vec<bool>) = pairing.pairs.par_iter().map(row).unzip();
    let parts = nests::reshape(&mut rows, &is_open, [old, new]);
    let open =
        rows.par_iter_mut().zip(parts).zip(is_open).filter_map(|(each, is_open)| is_open.then_some(each));
    open.for_each(|(row, part)| judge(row, part, &traces, threshold));
    rows.retain(|row| row.old.is_some() || row.new.is_some());
    versions::settle(&mut rows);
    rows.iter_mut().for_each(|row| {
        let denormals = causes::denormals(row);
        row.causes.extend(denormals);
    });

    let (functions, same_functions) = functions::compare([old, new], threshold);
    let (counts_library, notes, run) = Default::default();
    let mut comparison =
        Comparison { old, new, threshold, rows, functions, same_functions, counts_library, notes, run };
    comparison.rank();
    comparison
}

fn judge(row: &mut Row, part: Part, traces: &[Traces; 2], threshold: f64) {
    let transformation = match (part, &mut row.old, &mut row.new) {
        (Part::Settled, ..) => return,
        (Part::Lead(transformation), ..) => transformation.or_else(|| nests::jamming(row)),
        (Part::Alone, Some(old), Some(new)) => {
            verdict::same_work::level(old, new);
            nests::jamming(row)
        }
        (Part::Alone, old, _) => {
            let lacking = usize::from(old.is_some());
            verdict::lone::judge(row, &traces[lacking], threshold);
            None
        }
    };
    let sides = row.pair().and_then(|(old, new)| PerIteration::of(old).zip(PerIteration::of(new)));
    let outside = sides.map(|(old, new)| {
        [verdict::lone::split_off(old, new, &traces[0]), verdict::lone::split_off(new, old, &traces[1])]
    });
    let decider = verdict::judge(row, outside.unwrap_or_default(), threshold);
    row.causes = causes::explain(row, decider, traces, threshold);
    transformation.into_iter().for_each(|cause| causes::add_transformation(row, cause));
}

/// Just enough of each path to tell it from the others.
fn source_files(paths: &[String]) -> Vec<Arc<str>> {
    let short = source::short_names(paths.iter().map(String::as_str));
    paths.iter().map(|path| short[path.as_str()].into()).collect()
}

impl<'a> Comparison<'a> {
    /// Puts the rows in report order.
    pub fn rank(&mut self) {
        let basis = self.new.basis;
        let mut keyed: Vec<_> = std::mem::take(&mut self.rows)
            .into_par_iter()
            .map(|row| (rank::Key::of(&row, basis), row))
            .collect();
        keyed.par_sort_by(|(a_key, a), (b_key, b)| {
            let lost = |row: &Row| row.cost().map_or(0.0, weight::Cost::stake);
            (lost(b).total_cmp(&lost(a)))
                .then(b.ran().cmp(&a.ran()))
                .then_with(|| a_key.order(b_key))
                .then_with(|| a.place().cmp(&b.place()))
        });
        self.rows = keyed.into_iter().map(|(_, row)| row).collect();
    }

    /// Whether a row is left to the reader's asking: it is the standard library's, or another row speaks for it.
    pub fn is_aside(&self, row: &Row) -> bool {
        self.run.is_none() && (row.is_covered || !self.counts_library && row.subject().is_library())
    }

    /// The rows that the headline and the gate go by.
    pub fn own_rows(&self) -> impl Iterator<Item = &Row<'a>> + Clone {
        self.rows.iter().filter(|row| !self.is_aside(row))
    }

    pub fn own_functions(&self) -> impl Iterator<Item = &FunctionChange> + Clone {
        self.functions.iter().filter(|each| self.run.is_none() && (self.counts_library || !each.library))
    }

    pub fn summary(&self) -> Summary {
        let count = |verdict| self.rows.iter().filter(|row| row.verdict == verdict).count();
        Summary {
            loops: self.rows.len(),
            degraded: count(Verdict::Degraded),
            improved: count(Verdict::Improved),
            same: count(Verdict::Same),
            only_old: count(Verdict::OnlyOld),
            only_new: count(Verdict::OnlyNew),
            unknown: count(Verdict::Unknown),
        }
    }

    /// Whether every file of both builds could be read.
    pub fn is_complete(&self) -> bool {
        self.old.warnings.is_empty() && self.new.warnings.is_empty()
    }
}
