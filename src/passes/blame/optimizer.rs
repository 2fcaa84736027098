//! Finds the pass at fault in the optimizer.
//!
//! Two versions' IR differs in small ways from the start, so comparing it cannot tell where their
//! histories part in the way that matters. An experiment can: run the older optimizer up to some pass and
//! the newer one from there on, and search for the pass at which the outcome changes sides.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::culprit::{Culprit, Joint, Proof, align};
use super::judge::Judge;
use super::stages::{ClangPair, Stages};
use crate::passes::pipeline::Pipeline;
use crate::passes::{ir, module};
use crate::toolchain::Scratch;
use crate::toolchain::progress;

/// `divide` is the position that tells one optimizer's work from the other's, if they differ.
pub fn culprit(judge: &Judge, pair: &ClangPair, divide: Option<f64>) -> Result<Option<Culprit>> {
    let (fast, slow) = (pair.fast(), pair.slow());
    let parting = divide.and_then(|divide| parting(judge, pair, divide));
    let removals = slow.pipeline.passes().into_iter();
    let cures = cures(
        judge,
        slow,
        removals.map(|pass| (format!("without {pass}"), slow.pipeline.without(&[pass]), pass)),
    )?;
    let (finding, name, [in_fast, in_slow]) = match (cures.first(), &parting) {
        (Some(&pass), _) => {
            let run = harmful_run(judge, slow, pass)?;
            (Proof::Removal, pass, [0..0, run..run + 1])
        }
        (None, Some(step)) => (Proof::Parting, step.pass, step.runs.clone()),
        (None, None) => return Ok(None),
    };
    let (owner, end) = if in_slow.is_empty() { (fast, in_fast.end) } else { (slow, in_slow.end) };
    if finding == Proof::Parting && (in_fast.is_empty() || in_slow.is_empty()) {
        judge.note(format!("Only `{}` runs {name} at that point of its pipeline.", owner.line));
    }
    let runs = owner.pipeline.runs();
    let count = |runs: &[&str]| runs.iter().filter(|pass| **pass == name).count();
    let is_removal = finding == Proof::Removal;
    Ok(Some(Culprit {
        name: name.into(),
        finding,
        run: count(&runs[..end]),
        runs: count(&runs),
        switch: None,
        timed: None,
        pipeline_without: is_removal.then(|| slow.pipeline.without(&[name]).to_string()),
        other_cures: cures.iter().skip(1).map(|pass| pass.to_string()).collect(),
        parted_after: parting.map(|step| step.pass.into()),
        before: loop_after(judge, slow, in_slow.start)?,
        after: loop_after(judge, slow, in_slow.end)?,
        old_side_after: (!is_removal).then(|| loop_after(judge, fast, in_fast.end)).transpose()?,
    }))
}

/// Of labelled pipelines, each with a key, the keys of those that make the loop fast.
fn cures<K: Copy + Send + Sync>(
    judge: &Judge,
    slow: &Stages,
    removals: impl Iterator<Item = (String, Pipeline, K)>,
) -> Result<Vec<K>> {
    let (scratch, removals) = (Scratch::new()?, Vec::from_iter(removals));
    let whole = module::hash(&slow.optimize(&slow.pipeline, &slow.modules, scratch.path())?)?;
    let shown = progress::counting("dropping passes", removals.len());
    let optimize = |(at, (label, pipeline, key)): (usize, (String, Pipeline, K))| {
        let modules = slow.optimize(&pipeline, &slow.modules, &scratch.path().join(at.to_string()));
        shown.inc(1);
        (label, modules, key)
    };
    let optimized: Vec<_> = removals.into_par_iter().enumerate().map(optimize).collect();
    drop(shown);
    // Many removals change nothing, and need no code generated.
    let trials = optimized.into_iter().filter_map(|(label, modules, key)| {
        let modules = judge.or_note(modules, &label)?;
        (module::hash(&modules).ok() != Some(whole)).then_some((label, (modules, key)))
    });
    let trials: Vec<_> = trials.collect();
    let cures = judge.cures(&trials, |(modules, _), _| slow.trial(judge, modules));
    Ok(cures.into_iter().map(|(_, key)| *key).collect())
}

/// The step, of the fast and the slow pipeline, after which the loop's fate is settled.
fn parting<'p>(judge: &Judge, pair: &'p ClangPair, divide: f64) -> Option<Joint<'p>> {
    let ClangPair { older, newer, newer_is_slow } = pair;
    let steps = align(&older.pipeline.runs(), &newer.pipeline.runs());
    let ends_as_older = |step: &Joint| {
        let label = format!("that changes optimizers after {}", step.pass);
        let ends = step.runs.each_ref().map(|runs| runs.end);
        let positions = judge.positions(&[(label, ends)], |&[done, skipped], folder| {
            let begun = older.optimize(
                &older.pipeline.keeping(|run| run < done),
                &older.modules,
                &folder.join("begun"),
            )?;
            newer
                .trial(judge, &newer.optimize(&newer.pipeline.keeping(|run| run >= skipped), &begun, folder)?)
        });
        Some((positions[0]? < divide) == *newer_is_slow)
    };
    let (mut low, mut high) = (0, steps.len());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if ends_as_older(&steps[middle])? { (low, middle) } else { (middle + 1, high) };
    }
    let mut step = steps.into_iter().nth(low)?;
    if !newer_is_slow {
        step.runs.reverse();
    }
    Some(step)
}

/// Of a pass's runs, one whose removal is enough; or else the one that changes the loop most.
fn harmful_run(judge: &Judge, slow: &Stages, pass: &str) -> Result<usize> {
    let runs = slow.pipeline.runs().into_iter().enumerate().filter(|(_, name)| *name == pass);
    let runs: Vec<_> = runs.map(|(run, _)| run).collect();
    if let [only] = runs[..] {
        return Ok(only);
    }
    let size = |&run: &usize| {
        Ok((ir::diff(&loop_after(judge, slow, run)?, &loop_after(judge, slow, run + 1)?).len(), run))
    };
    let sizes: Vec<_> = runs.par_iter().map(size).collect::<Result<_>>()?;
    // A run that leaves the loop alone has nothing to show.
    let active = sizes.iter().filter(|(size, _)| *size > 0).map(|(_, run)| *run);
    let removal = |dropped| {
        (format!("without one run of {pass}"), slow.pipeline.keeping(|run| run != dropped), dropped)
    };
    let cures = cures(judge, slow, active.map(removal))?;
    cures
        .first()
        .copied()
        .or(sizes.iter().max().map(|(_, run)| *run))
        .context("the pass is not in the pipeline")
}

/// The loop's IR after this many runs.
fn loop_after(judge: &Judge, stages: &Stages, runs: usize) -> Result<String> {
    let (scratch, pipeline) = (Scratch::new()?, stages.pipeline.keeping(|run| run < runs).to_string());
    let (module, _) = stages.home(&stages.modules, &judge.hotspot.function)?;
    let text = stages.opt.text(&pipeline, module, scratch.path())?;
    Ok(ir::renumbered(
        &ir::source_loop(&text, &judge.hotspot.function, judge.hotspot.line).unwrap_or_default(),
    ))
}
