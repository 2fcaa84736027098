//! Measures the host's CPU with generated microbenchmarks, and writes the corrections that the
//! nearest built-in model needs.

mod clock;
mod conflicts;
mod core;
mod events;
mod extensions;
mod forms;
mod kernel;
mod probes;
mod repeated;
mod subject;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use crate::cpu::file::{Draft, Parameter};
use crate::cpu::{Model, host};
use crate::isa::x86::samples;
use crate::isa::{Class, Instruction};
use clock::{Clock, Hardware, Misjudged};
use repeated::Repeated;
use subject::Subject;

/// Only a noisy machine uses it all. What is left of two minutes is for the work between timings.
const TIME_LIMIT: Duration = Duration::from_secs(110);
const TIME_FOR_EVENTS: Duration = Duration::from_secs(20);
/// Every core with AVX issues at least this many instructions a cycle.
const NARROWEST_CORE: f64 = 4.0;

pub struct Calibration {
    /// The model file.
    pub text: String,
    pub base: &'static str,
    pub forms_timed: usize,
    pub forms_corrected: usize,
    /// Forms for which the core was not quiet long enough.
    pub forms_left: usize,
    /// The share by which the model misses the timings of generated loops, on average.
    pub mean_error: f64,
}

pub fn calibrate(only_corrections: bool, progress: &ProgressBar) -> Result<Calibration> {
    let identity = host::identity().context("calibration needs an x86-64 host")?;
    let extensions = extensions::of_host();
    ensure!(extensions.contains(&("avx", true)), "calibration needs a CPU with AVX");
    let host::Nearest { model: base, note } =
        identity.nearest().context("there is no built-in model to start from")?;
    let table = Model::built_in(base)?;
    let narrowest = if note.is_none() { table.core(Parameter::IssueWidth) } else { NARROWEST_CORE };
    let deadline = Instant::now() + TIME_LIMIT;
    let subjects = subjects(&extensions, &table);
    // On a machine that is too busy for these, the built-in figures stand.
    let clock = Hardware::new(Instant::now() + TIME_FOR_EVENTS, narrowest);
    let events = clock.and_then(|mut clock| events::measure(&mut clock, &table)).unwrap_or_default();
    let (mut draft, findings, mean_error) = loop {
        let mut clock = Hardware::new(deadline, narrowest)?;
        match measure(&mut clock, &table, &extensions, &subjects, progress) {
            Err(error) if error.is::<Misjudged>() => progress.set_position(0),
            outcome => break outcome?,
        }
    };
    let forms_timed = subjects.keys().filter(|&&form| findings.entries.contains_key(form)).count();
    let forms_corrected = subjects.keys().filter(|&&form| findings.corrections.contains_key(form)).count();
    draft.forms = if only_corrections { findings.corrections } else { findings.entries };
    draft.core.extend(events);
    draft.comment = format!(
        "Measured by `cyclediff cpu calibrate` on {identity}. Each figure comes from a\n\
         microbenchmark, or is the base model's where that agrees with the clock."
    );
    draft.texts.push(("base", base.name.into()));
    Ok(Calibration {
        text: draft.to_string(),
        base: base.name,
        forms_timed,
        forms_corrected,
        forms_left: subjects.len() - forms_timed,
        mean_error,
    })
}

/// The forms that the host can run, and that need timing.
fn subjects(extensions: &[(&str, bool)], base: &Model) -> BTreeMap<&'static str, Subject> {
    let runs = |instruction: &Instruction| {
        instruction.extensions.iter().all(|&name| extensions.contains(&(name, true)))
    };
    // Arithmetic on a memory operand is the same arithmetic and a load.
    let distinct = |instruction: &Instruction| {
        instruction.memory.is_none()
            || matches!(instruction.class, Class::Move | Class::Shuffle | Class::Gather)
            || instruction.mnemonic().contains("cvt")
            || base.form(instruction.form).is_some()
    };
    let wanted = samples::all()
        .into_iter()
        .filter(|(_, sample)| runs(&sample.instruction) && distinct(&sample.instruction));
    wanted.filter_map(|(form, sample)| Some((form, Subject::new(sample)?))).collect()
}

/// Gives the core's figures, the forms', and the mean error that is left on generated loops.
fn measure(
    clock: &mut dyn Clock,
    base: &Model,
    extensions: &[(&str, bool)],
    subjects: &BTreeMap<&str, Subject>,
    progress: &ProgressBar,
) -> Result<(Draft, forms::Findings, f64)> {
    let mut draft = Draft::default();
    let inherited = base.extensions().filter(|&name| !extensions.contains(&(name, false)));
    let present: BTreeSet<&str> =
        extensions.iter().filter(|found| found.1).map(|found| found.0).chain(inherited).collect();
    draft.lists.insert("extensions", present.iter().map(|name| name.to_string()).collect());
    let (transfer, mixed_loops, probes) = Repeated::run(clock, |clock| {
        let transfer = core::measure(clock, base, &|name| present.contains(name), &mut draft)?;
        let probes = probes::find(clock, base, draft.core[&Parameter::IssueWidth], subjects)?;
        Ok((transfer, conflicts::Timings::take(clock)?, probes))
    })?;
    let model = base.clone().with_layer(&draft.to_string())?;
    let wide_probes = match subjects.get("vmovups zmm,m512") {
        Some(wide_load) => probes::beside_wide_code(clock, &probes, wide_load)?,
        None => Vec::new(),
    };
    let mut bench =
        forms::Bench { clock, model: &model, probes: &probes, wide_probes: &wide_probes, transfer };
    let findings = bench.measure(subjects, progress)?;
    let corrections = Draft { forms: findings.corrections.clone(), ..Draft::default() };
    let error = mixed_loops.fit(&model.with_layer(&corrections.to_string())?, &mut draft)?;
    Ok((draft, findings, error))
}
