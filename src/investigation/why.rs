//! From "it got slower" to the pass: time the sides, find where the loss is, explain it, and blame it.
//!
//! The clock decides what is slower. The counted and simulated runs say why, and may disagree.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::findings::{self, Finding};
use super::{Side, blaming, timing, weighing};
use crate::bench::{self, Outcome, Verdict};
use crate::compare::{self, Comparison, Filter, Location};
use crate::native;
use crate::passes::blame::{self, Blame, Request, TrialTiming};
use crate::toolchain::{Scratch, Workload, interrupt, progress};

/// The shares of the budget for timing the two sides, for more of that if it gives no verdict, and at most for timing one
/// trial of a short program.
const FOR_THE_SIDES: f64 = 0.4;
const FOR_OVERTIME: f64 = 0.45;
const FOR_A_TRIAL: f64 = 0.08;
const FOR_THE_REMARKS: f64 = 0.05;
/// Fewer give no interval worth having.
const LEAST_PAIRS_OF_A_TRIAL: f64 = 8.0;

pub struct Question<'a> {
    pub sides: &'a [Side; 2],
    pub has_same_sources: bool,
    pub workload: Workload,
    /// Its budget is that of the whole answer.
    pub options: bench::Options,
    pub filter: &'a Filter,
    pub cpu: Option<String>,
    /// Whether the first finding gets the files of a bug report.
    pub with_ir: bool,
}

#[derive(Serialize)]
pub struct Why {
    pub verdict: Verdict,
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
    /// The largest loss first.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// All that `bench` would report.
    pub timing: Outcome,
}

/// `tell` gets the answer so far after each stage. Stages only add to it.
pub fn answer(question: &Question, mut tell: impl FnMut(&Why) -> Result<()>) -> Result<Why> {
    let Question { sides, workload, options, filter, .. } = question;
    let deadline = Instant::now() + options.budget;
    let [budget, overtime] = [FOR_THE_SIDES, FOR_OVERTIME].map(|share| options.budget.mul_f64(share));
    let first = bench::Options { budget, overtime, ..options.clone() };
    let timing = timing::measure(sides, workload, &first, false)?;
    let Outcome { verdict, ratio, interval, .. } = timing;
    let mut why = Why { verdict, ratio, interval, findings: Vec::new(), notes: timing.notes.clone(), timing };
    tell(&why)?;
    let found = match verdict {
        Verdict::Slower => explained(question, &why.timing, &mut why.notes)?,
        Verdict::Layout => findings::of_placement(&why.timing),
        _ => Vec::new(),
    };
    let can_blame = verdict == Verdict::Slower && blaming(sides, true, filter, options.budget).is_some();
    for finding in found {
        why.findings.push(finding);
        tell(&why)?;
        let at = why.findings.len() - 1;
        if !can_blame || interrupt::requested() {
            continue;
        }
        let label = why.findings[at].label.clone();
        match blamed(question, &why, deadline) {
            Ok(blame) => why.findings[at].take(blame),
            Err(_) if interrupt::requested() => {}
            Err(error) => why.notes.push(format!("No pass was looked for at {label}: {error:#}.")),
        }
        tell(&why)?;
    }
    if verdict == Verdict::Slower && why.findings.is_empty() {
        why.notes.push(
            "No one loop or function stands out; `cyclediff bench --all` lists the time of each.".into(),
        );
    } else if verdict == Verdict::Slower {
        if why.findings.iter().map(|finding| finding.share).sum::<f64>() < 0.5 {
            why.notes
                .push("Most of the loss is spread over other code; `cyclediff bench --all` lists it.".into());
        }
        if !can_blame {
            why.notes.push(
                "To find the flag or pass, let cyclediff build the sides, with --old and --new.".into(),
            );
        }
    }
    Ok(why)
}

/// The places that lost the time, each with its causes.
fn explained(question: &Question, outcome: &Outcome, notes: &mut Vec<String>) -> Result<Vec<Finding>> {
    let _shown = progress::waiting("counting a run of each side".into());
    let (sides, runs) =
        match weighing::run_both(question.sides.clone(), &question.workload, question.cpu.as_deref()) {
            Ok((sides, runs)) => (sides, Some(runs)),
            Err(error) => {
                notes.push(format!(
                    "The causes are from the code alone, as no run could be counted: {error:#}."
                ));
                (question.sides.clone(), None)
            }
        };
    let options = native::Options {
        cpu: question.cpu.clone(),
        bodies: true,
        ignore_placement: outcome.over_layouts.is_some(),
        ..Default::default()
    };
    let is_hot =
        |name: &str| outcome.functions.is_empty() || outcome.functions.iter().any(|hot| hot.name == name);
    let read = |side: &Side| {
        let mut build = native::read_chosen(&side.paths, &options, &|_, function| is_hot(&function.name))?;
        side.name_origins(&mut build);
        build.mirror = side.mirror();
        anyhow::Ok(build)
    };
    let mut builds = match (read(&sides[0]), read(&sides[1])) {
        (Ok(old), Ok(new)) => [old, new],
        (Err(error), _) | (_, Err(error)) => {
            notes.push(format!("No causes: {error:#}."));
            Default::default()
        }
    };
    if let Some(runs) = &runs {
        weighing::mark_loops(&mut builds, runs, question.cpu.as_deref())?;
    }
    let [old, new] = builds;
    let compared = || -> Comparison { compare::compare(&old, &new, &compare::Options::default()) };
    let mut weighed = compared();
    if let Some(runs) = &runs {
        weighing::weigh(&mut weighed, runs, question.cpu.as_deref(), !options.ignore_placement)?;
    }
    Ok(findings::of(outcome, &compared(), &weighed, question.filter))
}

/// Blames the last of the findings so far.
fn blamed(question: &Question, why: &Why, deadline: Instant) -> Result<Blame> {
    let (budget, finding) = (question.options.budget, &why.findings[why.findings.len() - 1]);
    anyhow::ensure!(Instant::now() < deadline, "the budget ran out; raise --budget");
    let location = finding.file.clone().zip(finding.line).map(|(file, line)| Location { file, line });
    // A trial is as hard to time as the sides were.
    let least = LEAST_PAIRS_OF_A_TRIAL * 2.0 * why.timing.sides.old.time.seconds;
    let seconds = why.timing.seconds.min(budget.as_secs_f64() * FOR_A_TRIAL).max(least);
    let for_a_trial = Duration::from_secs_f64(seconds);
    let request = blaming(
        question.sides,
        question.has_same_sources,
        question.filter,
        budget.max(Duration::from_secs(60)),
    );
    let request = Request {
        location: location.as_ref(),
        function: location.is_none().then_some(&finding.function),
        causes: &finding.causes,
        cpu: question.cpu.clone(),
        timing: Some(TrialTiming { workload: question.workload.clone(), budget: for_a_trial }),
        times: Some(&why.timing),
        // The last trial, and then the compilers' remarks, must fit too.
        deadline: Some(deadline - for_a_trial.min(budget / 4) - budget.mul_f64(FOR_THE_REMARKS)),
        with_ir: question.with_ir && why.findings.len() == 1,
        ..request.ok_or_else(|| anyhow::anyhow!("the sides cannot be built again"))?
    };
    blame::blame(&request, Scratch::new()?.path())
}
