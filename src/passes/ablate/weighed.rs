//! What each function and loop costs in a variant, by a counted run.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::estimate::{FunctionEffect, LoopChange, Weighting, owner};
use super::{Effect, Variant};
use crate::compare::weight::{Cost, WholeRun};
use crate::compare::{self, Comparison, Verdict};
use crate::cpu::Model;
use crate::loops::Build;
use crate::profile::Run;
use crate::toolchain::Workload;
use crate::weigh::{Runs, weigh};
use crate::{count, native};

/// The least share of a run for which a library's function is listed.
const NOTICEABLE: f64 = 0.001;

/// A program's loops, and one run of it.
pub struct CountedProgram {
    build: Build,
    run: Run,
    /// The program's position in `Run::objects`, by its path.
    objects: HashMap<String, usize>,
}

impl CountedProgram {
    pub fn new(program: &Path, workload: &Workload, options: &native::Options) -> Result<Self> {
        let (run, finished) = count::in_child(workload, program)?;
        ensure!(finished.succeeded(), "the counted run {}", finished.ending);
        ensure!(run.gaps().is_empty(), "{}", run.gaps().join("; "));
        let object = run.processes[0].program.context("the counts do not name the program")?;
        let objects = HashMap::from([(program.display().to_string(), object)]);
        Ok(CountedProgram { build: native::read(&[program.into()], options)?, run, objects })
    }

    /// Puts the figures of the two runs in place of the variant's static ones.
    pub fn weigh(&self, other: CountedProgram, variant: &mut Variant, model: &Model) {
        let runs = Runs {
            runs: [self.run.clone(), other.run],
            binaries: Default::default(),
            objects: [self.objects.clone(), other.objects],
            difference: None,
            notes: Vec::new(),
        };
        let mut comparison = compare::compare(&self.build, &other.build, &compare::Options::default());
        weigh(&mut comparison, &runs, model, false);
        let Some(whole) = &comparison.run else { return };
        variant.counted_ratio = Some(whole.ratio);
        variant.effect = match whole.cost.verdict(comparison.threshold) {
            Verdict::Degraded => Effect::Slower,
            Verdict::Improved => Effect::Faster,
            Verdict::Same => Effect::Same,
            _ => Effect::Unknown,
        };
        variant.functions = functions(&comparison, whole, &variant.functions);
    }
}

/// The variant's own functions, and those of libraries whose work changed. The most cycles first.
fn functions(comparison: &Comparison, whole: &WholeRun, own: &[FunctionEffect]) -> Vec<FunctionEffect> {
    let mut costs: BTreeMap<&str, (Cost, Vec<LoopChange>)> =
        own.iter().map(|function| (function.name.as_str(), Default::default())).collect();
    for (row, cost) in
        comparison.rows.iter().filter(|row| row.ran()).filter_map(|row| Some((row, row.cost()?)))
    {
        let (sum, loops) = costs.entry(owner(row)).or_default();
        add(sum, cost);
        loops.push(LoopChange::of(row));
    }
    for function in &whole.functions {
        let is_noticeable = function.cost.cycles_lost.abs() > NOTICEABLE * whole.cost.cycles.old;
        if is_noticeable || costs.contains_key(function.name.as_str()) {
            add(&mut costs.entry(&function.name).or_default().0, &function.cost);
        }
    }
    let function = |(name, (cost, loops)): (&str, (Cost, _))| FunctionEffect {
        why_unknown: cost.ratio().is_none().then_some(match cost.cycles.new > 0.0 {
            true => "it runs only in this variant",
            false => "it did not run, or is counted with its callers",
        }),
        loops,
        cycles_lost: Some(cost.cycles_lost),
        ..FunctionEffect::new(name, cost.verdict(comparison.threshold), cost.ratio(), Weighting::Counts)
    };
    let mut functions: Vec<_> = costs.into_iter().map(function).collect();
    let size = |function: &FunctionEffect| function.cycles_lost.unwrap_or_default().abs();
    functions.sort_by(|a, b| size(b).total_cmp(&size(a)));
    functions
}

fn add(sum: &mut Cost, part: &Cost) {
    sum.cycles.old += part.cycles.old;
    sum.cycles.new += part.cycles.new;
    sum.cycles_lost += part.cycles_lost;
    sum.cycles_at_risk += part.cycles_at_risk;
}
