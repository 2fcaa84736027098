//! Finds a pass by switching each off: on the slow side, where that may cure the loop, and on the fast side, where
//! it may take away what the slow side lacks. The likeliest are tried first, and the first that holds is named.

use std::collections::BTreeSet;

use anyhow::Result;

use super::answer::Answer;
use super::changes::FlagChange;
use super::culprit::{Culprit, Proof};
use super::judge::{Aim, Judge};
use super::remedy::Remedy;
use crate::passes::ir;
use crate::passes::switchboard::{Edit, Switch};
use crate::toolchain::CompileLine;

/// Trials that are built together.
const BATCH: usize = 6;
/// What one flag adds to a pipeline.
const FEW_PASSES: usize = 3;

/// Why a switch is tried, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// A guilty flag names it, or only this side runs its pass.
    Named,
    /// Its pass is known for the loop's causes, or the dumps part there.
    Related,
    Usual,
    Any,
}

struct Attempt<'a> {
    reason: Reason,
    aim: Aim,
    line: &'a CompileLine,
    switch: Switch,
}

/// Fills in the pass of an answer that has none, and the remedy of one that has none. `suspect` gives the pass at
/// which the dumps part. Taking them is slow, so it is asked only if no likely switch holds.
pub fn complete(
    judge: &Judge,
    [fast, slow]: [&CompileLine; 2],
    suspect: impl FnOnce() -> Option<String>,
    answer: &mut Answer,
) -> Result<()> {
    let mut candidates = candidates(judge, [fast, slow], &answer.changes)?;
    // The pass is known, and only a flag that drops it is wanted.
    if let Some(culprit) = &answer.culprit {
        candidates.retain(|each| {
            each.aim == Aim::Fast && (culprit.is_about(&each.switch.pass) || each.reason == Reason::Related)
        });
        try_each(judge, slow, candidates, answer);
        return Ok(());
    }
    let (likely, mut others): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|each| each.reason <= Reason::Related);
    if try_each(judge, slow, likely, answer) {
        return Ok(());
    }
    let suspect = suspect();
    for each in others.iter_mut().filter(|each| suspect.is_some() && each.switch.pass == suspect) {
        each.reason = Reason::Related;
    }
    let weakest = match answer.flags {
        // Where a flag is known, the dumps show well enough where it acts.
        Some(_) if suspect.is_some() => Reason::Related,
        None if fast.family()? == slow.family()? => Reason::Any,
        _ => Reason::Usual,
    };
    others.retain(|each| each.reason <= weakest);
    try_each(judge, slow, others, answer);
    Ok(())
}

/// Whether one of them holds. The first that does goes into the answer.
fn try_each(judge: &Judge, slow: &CompileLine, mut candidates: Vec<Attempt>, answer: &mut Answer) -> bool {
    let is_known =
        |each: &Attempt| answer.culprit.as_ref().is_some_and(|culprit| culprit.is_about(&each.switch.pass));
    candidates.sort_by_key(|each| (!is_known(each), each.reason, each.aim));
    let batches = candidates
        .chunk_by(|a, b| (a.reason, a.aim) == (b.reason, b.aim))
        .flat_map(|alike| alike.chunks(BATCH));
    for batch in batches.take_while(|_| judge.has_time()) {
        let flags: Vec<_> = batch.iter().map(|each| &each.switch.flags[..]).collect();
        let Some((at, timed)) =
            judge.first_to_reach(batch[0].aim, batch[0].line, &flags, batch[0].reason <= Reason::Related)
        else {
            continue;
        };
        let Attempt { aim, line, switch, .. } = &batch[at];
        if *aim == Aim::Fast && answer.remedy.is_none() {
            answer.remedy = Some(Remedy::between(slow, &line.plus(&switch.flags), timed.clone()));
        }
        if let Some(pass) = switch.pass.as_ref().filter(|_| answer.culprit.is_none()) {
            let finding = if *aim == Aim::Fast { Proof::Removal } else { Proof::Missing };
            answer.name(Culprit { timed, ..culprit(judge, line, pass, switch, finding) });
            answer.stage = Some(switch.stage);
        }
        return true;
    }
    false
}

fn candidates<'a>(
    judge: &Judge,
    lines: [&'a CompileLine; 2],
    changes: &[FlagChange],
) -> Result<Vec<Attempt<'a>>> {
    let switches = [judge.switchboard(lines[0])?.switches()?, judge.switchboard(lines[1])?.switches()?];
    let is_one_compiler = lines[0].version()? == lines[1].version()?;
    let guilty: Vec<_> = changes
        .iter()
        .flat_map(|change| change.old.iter().chain(&change.new))
        .map(|flag| subject(flag))
        .collect();
    let mut candidates = Vec::new();
    for (side, aim) in [(0, Aim::Slow), (1, Aim::Fast)] {
        let is_only_here = |switch: &Switch| {
            is_one_compiler && switches[1 - side].iter().all(|other| other.pass != switch.pass)
        };
        let own_passes: BTreeSet<_> =
            switches[side].iter().filter(|switch| is_only_here(switch)).map(|switch| &switch.pass).collect();
        // A flag that stands for no pass is of use only as a remedy.
        for switch in switches[side].iter().filter(|switch| switch.pass.is_some() || aim == Aim::Fast) {
            let is_only_here = is_only_here(switch);
            let is_guilty = switch.flags.iter().any(|flag| guilty.contains(&subject(flag)));
            let reason = match switch.causes {
                _ if switch.pass.is_none() => Reason::Any,
                // A level brings dozens of passes.
                _ if is_guilty
                    || is_only_here && (switch.causes.is_some() || own_passes.len() <= FEW_PASSES) =>
                {
                    Reason::Named
                }
                Some(kinds) if judge.causes().any(|kind| kinds.contains(&kind)) => Reason::Related,
                _ if is_only_here => Reason::Usual,
                Some(_) => Reason::Usual,
                None => Reason::Any,
            };
            candidates.push(Attempt { reason, aim, line: lines[side], switch: switch.clone() });
        }
    }
    Ok(candidates)
}

/// What a flag is about, however it is passed and whichever way it is set.
fn subject(flag: &str) -> String {
    let option = flag.rsplit(' ').next().unwrap_or(flag);
    let option = option.rsplit_once("llvm-args=").map_or(option, |parts| parts.1);
    crate::toolchain::Flag::from(option).setting()
}

fn culprit(judge: &Judge, line: &CompileLine, pass: &str, switch: &Switch, finding: Proof) -> Culprit {
    let edits =
        judge.ask(line, |switchboard, source| switchboard.edits(pass, source, &judge.hotspot.focus()));
    let runs = judge.or_note(edits, "that shows the pass at work").unwrap_or_default();
    // A run that changed nothing is no evidence.
    let runs: Vec<_> = runs.into_iter().filter(|run| run.before != run.after).collect();
    let largest = runs.iter().enumerate().max_by_key(|(_, run)| ir::diff(&run.before, &run.after).len());
    let (run, before, after) = largest.map_or_else(Default::default, |(at, Edit { before, after })| {
        (at + 1, before.clone(), after.clone())
    });
    Culprit {
        name: pass.into(),
        finding,
        run,
        runs: runs.len(),
        switch: Some(switch.flags.join(" ")),
        timed: None,
        pipeline_without: None,
        other_cures: Vec::new(),
        parted_after: None,
        before,
        after,
        old_side_after: None,
    }
}
