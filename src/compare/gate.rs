//! Whether a comparison is bad enough to fail a check, and the regressions that a team has accepted.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Comparison, Filter, Row, Verdict};
use crate::cause::CauseKind;
use crate::loops::Loop;

/// A relative change, written as `10%`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Percent(pub f64);

impl std::str::FromStr for Percent {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Percent> {
        let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
        let number = number.filter(|number| number.is_finite() && *number >= 0.0);
        let number = number.context("expected a percentage, such as 10%")?;
        let is_clear = text.contains('%') || number == 0.0 || number.fract() == 0.0;
        ensure!(is_clear, "{number} could be a percentage or a ratio; write a percentage, such as 10%");
        Ok(Percent(number / 100.0))
    }
}

impl TryFrom<toml::Value> for Percent {
    type Error = anyhow::Error;

    fn try_from(value: toml::Value) -> Result<Percent> {
        value.as_str().map_or(value.to_string(), String::from).parse()
    }
}

impl Percent {
    fn is_exceeded_by(self, ratio: f64) -> bool {
        ratio > 1.0 + self.0 + 1e-9
    }
}

/// A known regression. It names no line, so it survives edits around the loop.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub file: Option<String>,
    pub function: Option<String>,
    /// Which of those source loops, counting from 1 down the file. All of them, if not given.
    pub nth: Option<std::num::NonZeroUsize>,
    /// How much slower it may be. Any amount, if not given.
    pub up_to: Option<Percent>,
    pub reason: Option<String>,
}

impl Acceptance {
    /// The narrowest entry that accepts a row as it is.
    pub fn of(row: &Row, comparison: &Comparison) -> Result<Acceptance> {
        let subject = row.subject();
        let mut entry = Acceptance {
            file: row.short_file().map(String::from),
            function: Some(subject.owner().into()),
            nth: None,
            up_to: Some(row.least_ratio())
                .filter(|ratio| ratio.is_finite())
                .map(|ratio| Percent(((ratio - 1.0) * 100.0 - 1e-9).ceil() / 100.0)),
            reason: None,
        };
        let lines = entry.lines(&entry.filter()?, comparison);
        let position =
            lines.iter().position(|line| *line == source_line(subject)).filter(|_| lines.len() > 1);
        entry.nth = position.and_then(|position| (position + 1).try_into().ok());
        Ok(entry)
    }

    fn filter(&self) -> Result<Filter> {
        ensure!(
            self.file.is_some() || self.function.is_some(),
            "an [[accept]] entry needs a `file` or a `function`"
        );
        Filter::new([self.file.as_slice(), &[]], [self.function.as_slice(), &[]])
    }

    fn lines(&self, filter: &Filter, comparison: &Comparison) -> BTreeSet<(Option<u32>, Option<String>)> {
        comparison.new.loops.iter().filter(|found| filter.keeps(found)).map(source_line).collect()
    }

    /// Marks the degraded rows that this accepts, and tells whether it names any degraded row at all.
    pub fn apply(&self, comparison: &mut Comparison) -> Result<bool> {
        let filter = self.filter()?;
        let line = self.nth.map(|nth| self.lines(&filter, comparison).into_iter().nth(nth.get() - 1));
        let mut is_used = false;
        for row in comparison.rows.iter_mut().filter(|row| row.verdict == Verdict::Degraded) {
            if filter.keeps_row(row)
                && line.as_ref().is_none_or(|line| *line == Some(source_line(row.subject())))
            {
                is_used = true;
                if self.up_to.is_none_or(|limit| !limit.is_exceeded_by(row.least_ratio())) {
                    row.accepted = Some(self.reason.clone().unwrap_or("no reason given".into()));
                }
            }
        }
        Ok(is_used)
    }
}

fn source_line(found: &Loop) -> (Option<u32>, Option<String>) {
    (found.line, found.source_path())
}

pub struct Gate {
    pub limit: Percent,
    /// Whether a loop that only lies at a worse address counts.
    pub counts_placement: bool,
}

pub enum Failure<'c, 'a> {
    Loops(Vec<&'c Row<'a>>),
    /// The whole run's cycles, new over old, without what is excused.
    Run(f64),
}

impl Gate {
    /// With counts the whole run is judged, and without them each loop.
    pub fn check<'c, 'a>(&self, comparison: &'c Comparison<'a>) -> Option<Failure<'c, 'a>> {
        let degraded = comparison.own_rows().filter(|row| row.verdict == Verdict::Degraded);
        if let Some(run) = &comparison.run {
            let judged = comparison.rows.iter().filter(|row| row.accepted.is_none()).filter_map(Row::cost);
            let ratio = run.judged_ratio(judged, self.counts_placement);
            return self.limit.is_exceeded_by(ratio).then_some(Failure::Run(ratio));
        }
        let rows: Vec<_> = degraded.filter(|row| self.fails(row)).collect();
        (!rows.is_empty()).then_some(Failure::Loops(rows))
    }

    /// The loops that it lets pass though they may be over its limit.
    pub fn unjudged<'c, 'a>(&self, comparison: &'c Comparison<'a>) -> Vec<&'c Row<'a>> {
        let is_open =
            |row: &&Row| row.accepted.is_none() && !row.only_moved() && row.may_be_slower_than(self.limit.0);
        comparison
            .own_rows()
            .filter(is_open)
            .filter(|row| row.verdict != Verdict::Degraded || !self.fails(row))
            .collect()
    }

    /// Why a comparison without counts is worth nothing to a gate, if it is.
    pub fn why_blind(&self, comparison: &Comparison) -> Option<&'static str> {
        let functions = comparison.own_functions().map(|each| &each.causes);
        let mut causes = comparison.own_rows().map(|row| &row.causes).chain(functions).flatten();
        let open = self.unjudged(comparison).len();
        let has_verdicts = comparison.own_rows().count() > open;
        let has_functions =
            comparison.same_functions > 0 || comparison.own_functions().any(|each| !each.is_unjudged());
        if causes.any(|cause| cause.kind() == CauseKind::OlderBaseline) {
            Some(
                "the baseline was costed by another CPU model or version of cyclediff, so the gate cannot judge the code that changed; save the baseline again",
            )
        } else if !has_verdicts && (open > 0 || !has_functions) {
            Some(
                "the gate could judge no loop; see the report's reasons, check the paths, the filters and --cpu, or judge a run with --run",
            )
        } else {
            None
        }
    }

    fn fails(&self, row: &Row) -> bool {
        let from_placement = row.pair().map(|(old, new)| new.placement_factor() / old.placement_factor());
        let excused = from_placement.filter(|_| !self.counts_placement).map_or(1.0, |factor| factor.max(1.0));
        row.accepted.is_none() && self.limit.is_exceeded_by(row.least_ratio() / excused)
    }
}
