//! What a pipeline loses, or gains, without each of its passes.
//!
//! Every variant is the pipeline, spelled out by `opt`, less all runs of one pass or group. Many come
//! to the same IR or the same machine code, and each distinct result is built and measured once.

mod estimate;
mod measure;
mod variants;
mod weighed;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

pub use estimate::{Function, LoopChange};
pub use measure::{Measure, Timed};
pub use variants::{Group, Plan};

use self::estimate::Reading;
use self::variants::{Builder, Built};
use super::Tools;
use crate::compare::Verdict;
use crate::project::Project;
use crate::toolchain::progress;
use crate::{bench, native};

pub struct Request<'a> {
    pub tools: &'a Tools,
    pub inputs: &'a [PathBuf],
    pub pipeline: &'a str,
    pub plan: Plan<'a>,
    pub measure: Option<Measure>,
    pub cpu: Option<String>,
    /// The project whose program each variant is linked into, and the unit that it replaces.
    pub home: Option<(&'a Project, usize)>,
}

#[derive(Serialize)]
pub struct Ablation {
    pub inputs: Vec<String>,
    pub pipeline: String,
    /// The other pipeline, if two were compared. It is then the only entry of `passes`.
    pub against: Option<String>,
    pub llvm: String,
    pub cpu: Option<String>,
    /// The most useful first.
    pub passes: Vec<Variant>,
    pub notes: Vec<String>,
}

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
    pub timed: Option<Timed>,
    pub functions: Vec<Function>,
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

pub fn ablate(request: &Request, scratch: &Path) -> Result<Ablation> {
    let mut notes = Vec::new();
    let builder = Builder::new(request, scratch, &mut notes)?;
    let (whole, specifications) = builder.plan(&mut notes)?;
    let built = builder.build(&specifications, &whole);
    let options = native::Options { cpu: request.cpu.clone(), ignore_placement: true, ..Default::default() };
    let baseline = Reading::new(&whole.project.code, &options).context("cannot read the pipeline's code")?;
    notes.extend(baseline.build.warnings.iter().cloned());

    let origins = first_equals(built.iter().map(|built| built.as_ref().ok().map(|built| built.digest)));
    let is_distinct = |at: usize, built: &Built| origins[at] == at && built.digest != whole.digest;
    let shown = progress::counting("pricing variants", built.len());
    let price = |(at, specification): (usize, &variants::Specification)| {
        let functions = built[at].clone().and_then(|built| match is_distinct(at, &built) {
            true => Reading::new(&built.project.code, &options)
                .map(|reading| baseline.compare(&reading))
                .map_err(|error| format!("{error:#}")),
            false => Ok(baseline.unchanged()),
        });
        shown.inc(1);
        let is_identical = built[at].as_ref().is_ok_and(|built| built.digest == whole.digest);
        Variant::new(specification, functions, is_identical)
    };
    let mut passes: Vec<_> = specifications.par_iter().enumerate().map(price).collect();
    drop(shown);

    if let Some(measure) = &request.measure {
        let pairs = passes.iter_mut().zip(&built).enumerate();
        let distinct = pairs.filter_map(|(at, (variant, built))| {
            Some((variant, built.as_deref().ok().filter(|built| is_distinct(at, built))?))
        });
        measure.apply(&whole, distinct.collect(), &options)?;
    }
    share_results(&mut passes, &origins);
    let against = match (request.plan, &mut passes[..], &built[..]) {
        (Plan::Against(other), [variant], [built]) => {
            let built = built.clone().map_err(anyhow::Error::msg)?;
            estimate::attach_ir(&mut variant.functions, builder.texts([&whole, &built])?);
            Some(other.into())
        }
        _ => None,
    };
    passes.sort_by(|a, b| a.effect.cmp(&b.effect).then(b.size().total_cmp(&a.size())));
    Ok(Ablation {
        inputs: request.inputs.iter().map(|input| input.display().to_string()).collect(),
        pipeline: request.pipeline.into(),
        against,
        llvm: request.tools.opt.version.to_string(),
        cpu: baseline.build.cpu,
        passes,
        notes,
    })
}

/// For each key, the position of the first equal one. A missing key equals no other.
fn first_equals(keys: impl Iterator<Item = Option<u64>>) -> Vec<usize> {
    let mut firsts = std::collections::HashMap::new();
    keys.enumerate().map(|(at, key)| key.map_or(at, |key| *firsts.entry(key).or_insert(at))).collect()
}

fn share_results(variants: &mut [Variant], origins: &[usize]) {
    for (at, &origin) in origins.iter().enumerate() {
        if origin != at && variants[at].effect != Effect::Identical {
            let Variant { name, dropped, .. } = variants[at].clone();
            let same_as = Some(variants[origin].name.clone());
            variants[at] = Variant { name, dropped, same_as, ..variants[origin].clone() };
        }
    }
}

impl Ablation {
    /// What sets a variant apart, in words.
    pub fn label(&self, variant: &Variant) -> String {
        format!("{} {}", if self.against.is_some() { "With" } else { "Without" }, variant.name)
    }
}

impl Variant {
    fn new(
        specification: &variants::Specification,
        functions: Result<Vec<Function>, String>,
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
    fn size(&self) -> f64 {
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
