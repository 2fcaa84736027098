//! The places where the clock finds a loss, joined to what the comparison says of them.

use serde::Serialize;

use crate::bench::{self, LoopTime, Outcome, TimeChange};
use crate::cause::{CauseKind, RunChange, Shift};
use crate::compare::{Cause, Comparison, Filter, LoopRef, Row, Verdict};
use crate::loops::{Loop, Role};
use crate::passes::blame::{Blame, Remedy, Stage};

const MOST_FINDINGS: usize = 3;
/// A place is named only if it has this share of the whole loss.
const LEAST_SHARE: f64 = 0.15;

#[derive(Default, Serialize)]
pub struct Finding {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
    /// `FILE:LINE`, or the function.
    pub label: String,
    /// By the clock. `None` if the old side spent no time there.
    pub ratio: Option<f64>,
    pub seconds_lost: f64,
    /// Of the whole program's loss.
    pub share: f64,
    pub causes: Vec<Cause>,
    /// False where the estimate for this place does not show the loss that the clock does.
    pub model_agrees: bool,
    pub flags: Option<Vec<String>>,
    pub stage: Option<Stage>,
    pub pass: Option<String>,
    pub remedy: Option<Remedy>,
    pub blame: Option<Blame>,
    /// The old and the new loop, and the text of their source file, for a report that shows the code.
    #[serde(skip)]
    pub loops: [Option<Loop>; 2],
    #[serde(skip)]
    pub source_file: Option<std::path::PathBuf>,
}

impl Finding {
    pub(super) fn take(&mut self, blame: Blame) {
        let answer = &blame.answer;
        (self.flags, self.stage, self.pass) = (answer.flags.clone(), answer.stage, answer.pass.clone());
        self.remedy.clone_from(&answer.remedy);
        self.blame = Some(blame);
    }
}

/// `by_code` compares the code alone, and `weighed` has the runs too, if there are any.
pub fn of(outcome: &Outcome, by_code: &Comparison, weighed: &Comparison, filter: &Filter) -> Vec<Finding> {
    let lost = outcome.sampled_loss();
    let is_slower = |change: &TimeChange| change.verdict == bench::Verdict::Slower;
    let timed = |change: &TimeChange| Finding {
        ratio: change.ratio,
        seconds_lost: change.seconds_lost(),
        share: change.seconds_lost() / lost,
        ..Finding::default()
    };
    let mut findings: Vec<Finding> = Vec::new();
    // Fewer samples may leave a loop in doubt, although it has most of the loss of a function that is not.
    let is_guilty = |time: &&LoopTime| {
        let mut functions = outcome.functions.iter().filter(|function| function.name == time.source.function);
        is_slower(&time.change)
            || functions.any(|own| {
                is_slower(&own.change) && time.change.seconds_lost() > own.change.seconds_lost() / 2.0
            })
    };
    for time in outcome.loops.iter().filter(is_guilty) {
        let source = &time.source;
        let is_there = |found: &Loop| {
            (&found.file, found.line) == (&source.file, source.line)
                && (found.line.is_some() || found.function == source.function)
        };
        let Some(own) = likeliest(weighed, is_there) else { continue };
        let runs_another_version =
            own.causes.iter().any(|cause| matches!(cause, Cause::Run(RunChange::IdleMainLoop { .. })));
        let changed = changed_loop(by_code, own.subject()).filter(|_| !runs_another_version);
        let row =
            changed.and_then(|outer| likeliest(weighed, |found| is_same_loop(found, outer))).unwrap_or(own);
        let subject = row.subject();
        if !filter.keeps_row(row) {
            continue;
        }
        if let Some(known) = findings
            .iter_mut()
            .find(|known| known.line.is_some() && (&known.file, known.line) == (&subject.file, subject.line))
        {
            known.seconds_lost += time.change.seconds_lost();
            known.share = known.seconds_lost / lost;
            continue;
        }
        let of_code = likeliest(by_code, |found| is_same_loop(found, subject));
        let inner = of_code.map(|row| reshaped_inner_loops(by_code, row)).unwrap_or_default();
        let own_causes = [Some(row), Some(own), of_code].into_iter().flatten().flat_map(|row| &row.causes);
        findings.push(Finding {
            file: subject.file.clone(),
            line: subject.line,
            function: subject.function.clone(),
            label: row
                .short_file()
                .zip(subject.line)
                .map_or(source.label.clone(), |(file, line)| format!("{file}:{line}")),
            loops: row.hottest().map(|side| side.cloned()),
            source_file: row.source_file(),
            causes: causes(inner.iter().chain(own_causes)),
            model_agrees: [row, own].iter().any(|row| {
                row.cost().map_or(row.verdict == Verdict::Degraded, |cost| {
                    cost.verdict(weighed.threshold) == Verdict::Degraded
                })
            }),
            ..timed(&time.change)
        });
    }
    for function in outcome.functions.iter().filter(|function| is_slower(&function.change)) {
        let in_loops: f64 = findings
            .iter()
            .filter(|known| known.function == function.name)
            .map(|known| known.seconds_lost)
            .sum();
        let named = Loop { function: function.name.clone(), ..Loop::default() };
        // Its time is in its caller's finding.
        let is_included = outcome
            .functions
            .iter()
            .any(|caller| caller.includes.contains(&function.name) && is_slower(&caller.change));
        if is_included || in_loops > function.change.seconds_lost() / 2.0 || !filter.keeps(&named) {
            continue;
        }
        findings.retain(|known| known.function != function.name);
        let cost = weighed.run.iter().flat_map(|run| &run.functions).find(|cost| cost.name == function.name);
        let rows = weighed.rows.iter().filter(|row| row.subject().function == function.name && row.ran());
        let of_loops = rows.filter(|row| row.verdict != Verdict::Same).take(1).flat_map(|row| &row.causes);
        findings.push(Finding {
            function: function.name.clone(),
            label: function.name.clone(),
            causes: causes(cost.iter().flat_map(|cost| &cost.causes).chain(of_loops)),
            model_agrees: cost.is_some_and(|cost| cost.verdict == Verdict::Degraded),
            ..timed(&function.change)
        });
    }
    for moved in of_placement(outcome) {
        for finding in
            findings.iter_mut().filter(|known| (&known.file, known.line) == (&moved.file, moved.line))
        {
            finding.causes = causes(moved.causes.iter().chain(&finding.causes));
            finding.model_agrees = true;
        }
    }
    findings.retain(|finding| finding.share >= LEAST_SHARE);
    findings.sort_by(|a, b| b.seconds_lost.total_cmp(&a.seconds_lost));
    findings.truncate(MOST_FINDINGS);
    findings
}

/// The loops whose address made the programs differ as they were built.
pub fn of_placement(outcome: &Outcome) -> Vec<Finding> {
    let finding = |moved: &bench::Moved| {
        let offsets = Shift::between(moved.extents.each().map(|extent| extent.line_offset() as f64));
        let boundary = moved.boundary.map(|boundary| boundary.bytes);
        Finding {
            file: moved.source.file.clone(),
            line: moved.source.line,
            function: moved.source.function.clone(),
            label: moved.source.label.clone(),
            ratio: Some(moved.ratio),
            seconds_lost: moved.seconds_lost,
            share: moved.seconds_lost
                / (outcome.as_built.times.new.seconds - outcome.as_built.times.old.seconds),
            causes: vec![RunChange::Moved { offsets, boundary }.into()],
            model_agrees: true,
            ..Finding::default()
        }
    };
    outcome.placement.iter().filter(|moved| moved.ratio > 1.0).take(MOST_FINDINGS).map(finding).collect()
}

/// Of the rows of a source loop, the one that lost most. Rows are ranked so.
fn likeliest<'c, 'b>(
    comparison: &'c Comparison<'b>,
    is_there: impl Fn(&Loop) -> bool,
) -> Option<&'c Row<'b>> {
    let rows = comparison.rows.iter().filter(|row| is_there(row.subject()));
    rows.min_by_key(|row| (!row.ran(), row.subject().role != Role::Main))
}

fn is_same_loop(first: &Loop, second: &Loop) -> bool {
    (&first.function, &first.file, first.line) == (&second.function, &second.file, second.line)
}

/// A loop whose own code is the same is slow for what happens around it, as when a prefetch is gone. This is the
/// nearest loop, from `inner` outwards, whose code differs.
fn changed_loop<'b>(by_code: &Comparison<'b>, inner: &Loop) -> Option<&'b Loop> {
    let start =
        by_code.new.loops.iter().position(|found| is_same_loop(found, inner) && found.role == Role::Main)?;
    let differs = |at: &usize| {
        let row = by_code.rows.iter().find(|row| row.new.as_ref().is_some_and(|new| new.index == *at));
        let hash = |side: &Loop| side.code().map(|code| code.hash);
        row.is_some_and(|row| row.pair().is_none_or(|(old, new)| hash(old) != hash(new)))
    };
    by_code.new.outwards(start).find(differs).map(|at| &by_code.new.loops[at])
}

/// What became of the loops that only one side has inside `outer`, whose time counts with it.
fn reshaped_inner_loops(by_code: &Comparison, outer: &Row) -> Vec<Cause> {
    let is_inside = |inner: &Option<LoopRef>, outer: &Option<LoopRef>| {
        inner.as_ref().zip(outer.as_ref()).is_some_and(|(inner, outer)| inner.parent == Some(outer.index))
    };
    let lone = by_code.rows.iter().filter(|row| row.pair().is_none() && row.subject().role == Role::Main);
    let cause = |row: &Row| Some(Cause::OfInnerLoop(row.subject().line?, row.causes.first()?.clone().into()));
    lone.filter(|row| is_inside(&row.old, &outer.old) || is_inside(&row.new, &outer.new))
        .filter_map(cause)
        .collect()
}

/// Each kind once. What may happen on some data follows what does, and those that only restate the figures come last.
fn causes<'a>(all: impl Iterator<Item = &'a Cause>) -> Vec<Cause> {
    use CauseKind::*;
    const ONLY_FIGURES: [CauseKind; 6] =
        [InstructionsExecuted, CyclesPerInstruction, Bound, LowerBound, Paths, Unpaired];
    let mut causes: Vec<Cause> = Vec::new();
    for cause in all.filter(|cause| !matches!(cause.kind(), CountedElsewhere | NoFigure)) {
        if causes.iter().all(|known| known.kind() != cause.kind()) {
            causes.push(cause.clone());
        }
    }
    causes.sort_by_key(|cause| (ONLY_FIGURES.contains(&cause.kind()), matches!(cause, Cause::Risk(_))));
    causes
}
