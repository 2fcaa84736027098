//! A counted run of each side of a comparison.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Provenance, Side, SidePlan, prepare};
use crate::compare::Comparison;
use crate::count;
use crate::loops::Build;
use crate::profile::{self, Binaries, Run, shared_object_names};
use crate::project::Need;
use crate::toolchain::Workload;
use crate::weigh::{self, Runs};

/// Ranks a comparison by its runs, for the model `cpu`.
pub fn weigh(
    comparison: &mut Comparison,
    runs: &Runs,
    cpu: Option<&str>,
    counts_placement: bool,
) -> Result<()> {
    weigh::weigh(comparison, runs, &runs.runs[1].model(cpu)?, counts_placement);
    Ok(())
}

/// Notes on each listed instruction of the builds what it did in its side's run.
pub fn mark_loops(builds: &mut [Build; 2], runs: &Runs, cpu: Option<&str>) -> Result<()> {
    let model = runs.runs[1].model(cpu)?;
    for (side, build) in builds.iter_mut().enumerate() {
        profile::mark_loops(build, &runs.runs[side], &runs.objects[side], &model);
    }
    Ok(())
}

/// The runs, with the programs and changed libraries of each side.
pub fn run_both(sides: [Side; 2], workload: &Workload, cpu: Option<&str>) -> Result<([Side; 2], Runs)> {
    let count = |side: &Side| count::simulated_in_child(workload, &side.paths[0], cpu);
    // One after the other, since they may write the same files.
    let ((old, old_outcome), (new, new_outcome)) = (count(&sides[0])?, count(&sides[1])?);
    let difference = workload.difference(&old_outcome, &new_outcome)?;
    // A script is no object of its own run.
    let binaries = [(&sides[0], &old), (&sides[1], &new)]
        .map(|(side, run)| Binaries::new(&side.paths, run).unwrap_or_default());
    assemble(sides, [old, new], binaries, difference)
}

/// Without paths, the sides are the programs that ran.
pub fn from_files(paths: &[PathBuf], files: &[PathBuf]) -> Result<([Side; 2], Runs)> {
    let runs = [Run::read(&files[0], None)?, Run::read(&files[1], None)?];
    let programs =
        runs.iter().filter_map(|run| Some(run.objects[run.processes[0].program?].path.clone().into()));
    let paths: Vec<PathBuf> = if paths.is_empty() { programs.collect() } else { paths.into() };
    let [old, new] = &paths[..] else {
        anyhow::bail!("expected two paths, OLD and NEW, but got {}", paths.len())
    };
    let plans = [old, new]
        .map(|path| SidePlan { name: path.display().to_string(), origin: Provenance::Given(path.clone()) });
    let sides = prepare(&plans, Need::Code)?;
    let binaries = [Binaries::new(&sides[0].paths, &runs[0])?, Binaries::new(&sides[1].paths, &runs[1])?];
    let [old, new] = runs.each_ref().map(|run| run.processes[0].ending);
    let difference = (old != new).then(|| format!("one ended with {old}, the other with {new}"));
    assemble(sides, runs, binaries, difference)
}

/// Makes each side's paths those whose loops are compared: what the user named, and every object of which
/// the other run has another build.
fn assemble(
    mut sides: [Side; 2],
    runs: [Run; 2],
    binaries: [Binaries; 2],
    difference: Option<String>,
) -> Result<([Side; 2], Runs)> {
    let names = shared_object_names(runs.each_ref());
    let mut objects = [HashMap::new(), HashMap::new()];
    let mut notes = notes(&runs);
    for (at, side) in sides.iter_mut().enumerate() {
        side.paths.clear();
        for (index, object) in runs[at].objects.iter().enumerate() {
            let has_changed = names[1 - at].contains(&names[at][index])
                && runs[1 - at].objects.iter().all(|other| other.identity != object.identity);
            if !has_changed && !binaries[at].is_given(object) {
                continue;
            }
            match binaries[at].find(object) {
                Ok(path) => {
                    objects[at].extend(path.map(|path| (side.shown(path).display().to_string(), index)));
                    side.paths.extend(path.map(PathBuf::from));
                }
                Err(error) => notes.push(format!("{error:#}, so its code is weighed by function alone")),
            }
        }
        ensure!(
            !side.paths.is_empty(),
            "{} ran no code that the other side did not; name the programs themselves",
            side.name
        );
    }
    Ok((sides, Runs { runs, binaries, objects, difference, notes }))
}

fn notes([old, new]: &[Run; 2]) -> Vec<String> {
    let [of_old, of_new] = [old, new].map(|run| [run.gaps(), run.notes.clone()].concat());
    let mut notes = Vec::new();
    for note in of_old.iter().chain(of_new.iter().filter(|note| !of_old.contains(note))) {
        notes.push(match (of_old.contains(note), of_new.contains(note)) {
            (true, true) => format!("both runs: {note}"),
            (true, false) => format!("old run: {note}"),
            (false, _) => format!("new run: {note}"),
        });
    }
    if old.command.get(1..) != new.command.get(1..) {
        let [old, new] = [old, new].map(|run| shell_words::join(&run.command));
        notes.push(format!("the runs had different arguments: `{old}` and `{new}`"));
    }
    notes
}
