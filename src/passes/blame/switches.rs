//! Finds a pass by switching each off: on the slow side, where that may cure the loop, and on the fast side, where
//! it may take away what the slow side lacks. The likeliest are tried first, and the first that holds is named.

use anyhow::Result;

use super::changes::Change;
use super::culprit::{Culprit, Finding};
use super::judge::{Goal, Judge};
use super::remedy::Remedy;
use super::{Answer, evidence};
use crate::passes::ir;
use crate::passes::switchboard::{Run, Switch};
use crate::toolchain::CompileLine;

/// Trials that are built together.
const BATCH: usize = 6;

/// Why a switch is tried, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// A guilty flag names it, or only this side runs its pass.
    Named,
    /// Its pass is known for the loop's causes.
    Related,
    Usual,
    Any,
}

struct Candidate<'a> {
    reason: Reason,
    goal: Goal,
    line: &'a CompileLine,
    switch: Switch,
}

/// Fills in the pass of an answer that has none, and the remedy of one that has none.
pub fn complete(judge: &Judge, [fast, slow]: [&CompileLine; 2], answer: &mut Answer) -> Result<()> {
    let mut candidates = candidates(judge, [fast, slow], &answer.changes)?;
    let is_one_vendor = fast.family()? == slow.family()?;
    match &answer.culprit {
        // The pass is known, and only a flag that drops it is wanted.
        Some(culprit) => candidates.retain(|each| {
            each.goal == Goal::Fast && (culprit.is_about(&each.switch.pass) || each.reason == Reason::Related)
        }),
        None => {
            candidates.retain(|each| each.reason < Reason::Any || answer.flags.is_none() && is_one_vendor)
        }
    }
    let is_known =
        |each: &Candidate| answer.culprit.as_ref().is_some_and(|culprit| culprit.is_about(&each.switch.pass));
    candidates.sort_by_key(|each| (!is_known(each), each.reason, each.goal));
    let batches = candidates
        .chunk_by(|a, b| (a.reason, a.goal) == (b.reason, b.goal))
        .flat_map(|alike| alike.chunks(BATCH));
    for batch in batches.take_while(|_| judge.has_time()) {
        let lines: Vec<_> = batch.iter().map(|each| each.line.plus(&each.switch.flags)).collect();
        let Some((at, timed)) =
            judge.first_to_reach(batch[0].goal, &lines, batch[0].reason <= Reason::Related)
        else {
            continue;
        };
        let Candidate { goal, line, switch, .. } = &batch[at];
        if *goal == Goal::Fast && answer.remedy.is_none() {
            answer.remedy = Some(Remedy::between(slow, &lines[at], timed.clone()));
        }
        if let Some(pass) = switch.pass.as_ref().filter(|_| answer.culprit.is_none()) {
            let finding = if *goal == Goal::Fast { Finding::Removal } else { Finding::Missing };
            answer.culprit = Some(Culprit { timed, ..culprit(judge, line, pass, switch, finding) });
            (answer.stage, answer.pass, answer.why_none) = (Some(switch.stage), Some(pass.clone()), None);
        }
        break;
    }
    Ok(())
}

fn candidates<'a>(
    judge: &Judge,
    lines: [&'a CompileLine; 2],
    changes: &[Change],
) -> Result<Vec<Candidate<'a>>> {
    let switches = [judge.switchboard(lines[0])?.switches()?, judge.switchboard(lines[1])?.switches()?];
    let is_one_compiler = lines[0].version()? == lines[1].version()?;
    let guilty: Vec<_> = changes
        .iter()
        .flat_map(|change| change.old.iter().chain(&change.new))
        .map(|flag| subject(flag))
        .collect();
    let mut candidates = Vec::new();
    for (side, goal) in [(0, Goal::Slow), (1, Goal::Fast)] {
        // A flag that stands for no pass is of use only as a remedy.
        for switch in switches[side].iter().filter(|switch| switch.pass.is_some() || goal == Goal::Fast) {
            let is_only_here =
                is_one_compiler && switches[1 - side].iter().all(|other| other.pass != switch.pass);
            let is_guilty = switch.flags.iter().any(|flag| guilty.contains(&subject(flag)));
            let reason = match switch.causes {
                _ if switch.pass.is_none() => Reason::Any,
                // A level brings dozens of passes.
                _ if is_guilty || is_only_here && switch.causes.is_some() => Reason::Named,
                Some(kinds) if judge.causes().any(|kind| kinds.contains(&kind)) => Reason::Related,
                _ if is_only_here => Reason::Usual,
                Some(_) => Reason::Usual,
                None => Reason::Any,
            };
            candidates.push(Candidate { reason, goal, line: lines[side], switch: switch.clone() });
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

fn culprit(judge: &Judge, line: &CompileLine, pass: &str, switch: &Switch, finding: Finding) -> Culprit {
    let runs =
        judge.or_note(evidence::runs(judge, line, pass), "that shows the pass at work").unwrap_or_default();
    // A run that changed nothing is no evidence.
    let runs: Vec<_> = runs.into_iter().filter(|run| run.before != run.after).collect();
    let largest = runs.iter().enumerate().max_by_key(|(_, run)| ir::diff(&run.before, &run.after).len());
    let (run, before, after) = largest
        .map_or_else(Default::default, |(at, Run { before, after })| (at + 1, before.clone(), after.clone()));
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
