//! Exact calls and instructions, from one counted run of each side. The timed runs carry no probes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};

use super::functions::{Counted, Untimed};
use super::symbols::{STUBS, unnamed};
use super::{Contender, Outcome, SIDES};
use crate::count;
use crate::loops::Both;
use crate::profile::{CountedFunction, Run};
use crate::toolchain::Workload;

/// Counts each side as built, and adds the counts to the outcome's functions.
pub fn add(outcome: &mut Outcome, contenders: &[Contender; 2], workload: &Workload) -> Result<()> {
    let mut counts = BTreeMap::<String, [Counted; 2]>::new();
    let mut own = BTreeSet::new();
    for (side, contender) in contenders.iter().enumerate() {
        let (run, finished) = count::in_child(workload, &contender.program)?;
        ensure!(finished.succeeded(), "the counted run of {} {}", contender.name, finished.ending);
        outcome.notes.extend(run.gaps().iter().map(|gap| format!("On the {} side, {gap}.", SIDES[side])));
        for function in &run.functions {
            let is_program = run.processes[0].program == Some(function.object);
            let name = sampled_name(&run, function, is_program);
            own.extend((is_program && !function.is_boilerplate()).then(|| name.clone()));
            let counted = &mut counts.entry(name).or_default()[side];
            for block in &function.blocks {
                counted.calls += block.calls;
                counted.instructions += block.count * block.instructions().len() as u64;
            }
        }
    }
    for function in &mut outcome.functions {
        let Some(mut counted) = counts.remove(&function.name) else { continue };
        for (counted, time) in counted.iter_mut().zip([function.change.old, function.change.new]) {
            let is_known = counted.calls > 0 && time.seconds > 0.0;
            counted.seconds_per_call = is_known.then(|| time.seconds / counted.calls as f64);
        }
        function.counted = Some(counted.into());
    }
    outcome.untimed =
        counts.into_iter().map(|(name, counted)| Untimed { name, counted: counted.into() }).collect();
    let instructions = |Both { old, new }: Both<Counted>| old.instructions.max(new.instructions);
    // The dynamic loader's functions would bury the program's.
    outcome.untimed.sort_by_key(|each| Reverse((own.contains(&each.name), instructions(each.counted))));
    Ok(())
}

/// The name that a sample in this function gets.
fn sampled_name(run: &Run, function: &CountedFunction, is_program: bool) -> String {
    if function.name.ends_with("@plt") {
        STUBS.into()
    } else if function.is_named() {
        function.name.clone()
    } else {
        unnamed(Path::new(&run.objects[function.object].path), is_program).to_string()
    }
}
