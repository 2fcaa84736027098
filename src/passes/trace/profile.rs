//! Samples `opt` itself. The run is a plain one, so none of the samples are the tracer's.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::bench;
use crate::passes::{Module, Opt};
use crate::toolchain::progress;

#[derive(Serialize)]
pub struct SampledRoutine {
    pub name: String,
    /// Sampled time in the routine itself, without those that it calls.
    pub seconds: f64,
    pub share: f64,
}

pub fn routines(opt: &Opt, pipeline: &str, module: &Module) -> Result<Vec<SampledRoutine>> {
    let _shown = progress::waiting(format!("sampling {}", opt.name));
    let mut command = opt.command(pipeline, module, None);
    command.arg("-disable-verify");
    let sampled = bench::profile(&mut command, Some(opt.timeout));
    let (finished, samples) = sampled.context("cannot sample `opt`; the trace works without --profile")?;
    finished.checked(&command)?;
    let total: f64 = samples.iter().map(|sample| sample.1).sum();
    Ok(samples
        .into_iter()
        .map(|(name, seconds)| SampledRoutine { name, seconds, share: seconds / total })
        .collect())
}
