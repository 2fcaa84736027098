//! What a pipeline loses, or gains, without each of its passes.
//!
//! Every variant is the pipeline, spelled out by `opt`, less all runs of one pass or group. Many come
//! to the same IR or the same machine code, and each distinct result is built and measured once.

mod effect;
mod estimate;
mod measure;
mod variants;
mod weighed;

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

pub use effect::{Effect, Variant};
pub use estimate::{FunctionEffect, LoopChange, VariantTime};
pub use measure::RunPlan;
pub use variants::{PassGroup, Removals, Request};

use self::estimate::VariantCode;
use self::variants::{Builder, Built, first_equals};
use crate::native;
use crate::toolchain::progress;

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

pub fn ablate(request: &Request, measure: Option<&RunPlan>, scratch: &Path) -> Result<Ablation> {
    let mut notes = Vec::new();
    let builder = Builder::new(request, scratch, &mut notes)?;
    let (whole, specifications) = builder.plan(&mut notes)?;
    let built = builder.build(&specifications, &whole);
    let options = native::Options { cpu: request.cpu.clone(), ignore_placement: true, ..Default::default() };
    let baseline =
        VariantCode::new(&whole.project.code, &options).context("cannot read the pipeline's code")?;
    notes.extend(baseline.build.warnings.iter().cloned());

    let origins = first_equals(built.iter().map(|built| built.as_ref().ok().map(|built| built.digest)));
    let is_distinct = |at: usize, built: &Built| origins[at] == at && built.digest != whole.digest;
    let shown = progress::counting("pricing variants", built.len());
    let price = |(at, specification): (usize, &variants::Specification)| {
        let functions = built[at].clone().and_then(|built| match is_distinct(at, &built) {
            true => VariantCode::new(&built.project.code, &options)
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

    if let Some(measure) = measure {
        let pairs = passes.iter_mut().zip(&built).enumerate();
        let distinct = pairs.filter_map(|(at, (variant, built))| {
            Some((variant, built.as_deref().ok().filter(|built| is_distinct(at, built))?))
        });
        measure.apply(&whole, distinct.collect(), &options)?;
    }
    share_results(&mut passes, &origins);
    let against = match (request.plan, &mut passes[..], &built[..]) {
        (Removals::Against(other), [variant], [built]) => {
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
