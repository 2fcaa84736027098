//! Says where each trial lies between the old side and the new.
//!
//! A trial's *position* is 0 if its loop is like the old one and 1 if it is like the new one. Costs
//! and times are placed on a logarithmic scale, so a position is the share of the slowdown that the
//! trial has. A trial that cannot be built or compared has none, and is taken for neither side.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::hotspot::{Hotspot, Mnemonics, Scope, distance};
use super::measure::Measure;
use super::request::Request;
use super::timer::TrialTime;
use super::trial::Trial;
use super::workshop::Workshop;
use crate::cause::CauseKind;
use crate::compare::{self, Comparison};
use crate::native;
use crate::passes::switchboard::{self, Switchboard};
use crate::toolchain::{CompileLine, Scratch, interrupt, progress};

pub type TrialPosition = Option<f64>;

pub fn is_slow(position: TrialPosition) -> bool {
    position.is_some_and(|position| position >= 2.0 / 3.0)
}

pub fn is_fast(position: TrialPosition) -> bool {
    position.is_some_and(|position| position <= 1.0 / 3.0)
}

/// Timing is slow, so only this many removals are timed: those whose code is most like the old.
const TIMED_CURES: usize = 4;

/// What a switch should make of its side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Fast,
    Slow,
}

/// An excerpt, and what compiling it showed.
pub struct Cut {
    pub excerpt: Excerpt,
    key: u64,
    /// Whether it has nearly the instructions that the whole unit gives.
    is_faithful: bool,
}

pub struct Judge<'a> {
    pub request: &'a Request<'a>,
    pub hotspot: &'a Hotspot,
    pub workshop: Workshop<'a>,
    measure: &'a Measure,
    old: &'a Trial,
    /// The loop's instructions on each side, and each side's key.
    ends: [Mnemonics; 2],
    keys: [u64; 2],
    /// The times of code that has been timed, by its key.
    timed: Mutex<HashMap<u64, Option<TrialTime>>>,
    /// By line. See [`Judge::excerpt`].
    cuts: Mutex<HashMap<String, Option<Arc<Cut>>>>,
    notes: Mutex<Vec<String>>,
}

impl<'a> Judge<'a> {
    pub fn new(
        request: &'a Request,
        hotspot: &'a Hotspot,
        measure: &'a Measure,
        sides: &'a [Trial; 2],
        options: native::Options,
    ) -> Self {
        let ends = sides.each_ref().map(|side| hotspot.mnemonics(side));
        let is_local = options.ignore_placement && (ends[0] != ends[1] || request.timing.is_none());
        let workshop = Workshop::new(request, hotspot, sides, options, is_local);
        let (timed, cuts, notes) = Default::default();
        let mut judge = Judge {
            request,
            hotspot,
            workshop,
            measure,
            old: &sides[0],
            ends,
            keys: [0; 2],
            timed,
            cuts,
            notes,
        };
        judge.keys = sides.each_ref().map(|side| judge.key(side));
        judge
    }

    pub fn note(&self, note: String) {
        let mut notes = lock(&self.notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn into_notes(self) -> Vec<String> {
        std::mem::take(&mut lock(&self.notes))
    }

    pub fn has_time(&self) -> bool {
        !interrupt::requested() && self.request.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }

    /// The kinds of the loop's causes.
    pub fn causes(&self) -> impl Iterator<Item = CauseKind> {
        self.hotspot.causes.iter().chain(self.request.causes).map(|cause| cause.kind())
    }

    pub fn switchboard(&self, line: &CompileLine) -> Result<Box<dyn Switchboard>> {
        switchboard::of(&self.workshop.unit(line)?.0, self.workshop.project(line).optimizes_at_link())
    }

    pub fn code_differs(&self) -> bool {
        self.ends[0] != self.ends[1]
    }

    /// The hotspot's unit under `line`, cut down. If cutting loses either side's code, the effect needs more than
    /// the function, and no excerpt can show whether a switch has it.
    pub fn excerpt(&self, line: &CompileLine) -> Option<Arc<Cut>> {
        let [old, new] = &self.request.lines;
        let mut cuts = [line, old, new].into_iter().filter_map(|line| self.cut(line));
        self.cut(line).filter(|_| cuts.all(|cut| cut.is_faithful))
    }

    fn cut(&self, line: &CompileLine) -> Option<Arc<Cut>> {
        let make = || {
            let (excerpt, folder) = (self.workshop.excerpt(line, self.hotspot).ok()?, Scratch::new().ok()?);
            let cut = self.workshop.with_excerpt(&excerpt, &[], folder.path()).ok()?;
            let whole = self.workshop.with_line(line).ok()?;
            let error = distance(&self.hotspot.mnemonics(&cut), &self.hotspot.mnemonics(&whole));
            let is_faithful = error < distance(&self.ends[0], &self.ends[1]) / 3.0;
            Some(Arc::new(Cut { excerpt, key: self.key(&cut), is_faithful }))
        };
        let known = lock(&self.cuts).get(&line.to_string()).cloned();
        let cut = known.unwrap_or_else(|| self.code_differs().then(make).flatten());
        lock(&self.cuts).insert(line.to_string(), cut.clone());
        cut
    }

    /// Puts a question on each source of the hotspot to the switchboard of `line`, and joins the answers.
    pub fn ask<T>(
        &self,
        line: &CompileLine,
        question: impl Fn(&dyn Switchboard, &Path) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (unit, sources) = match self.excerpt(line).as_deref() {
            Some(Cut { excerpt, .. }) if excerpt.line.family()? == line.family()? => {
                (excerpt.line.clone(), vec![excerpt.source.clone()])
            }
            _ => self.workshop.unit(line)?,
        };
        let switchboard = switchboard::of(&unit, false)?;
        let answers: Result<Vec<_>> = sources.iter().map(|source| question(&*switchboard, source)).collect();
        Ok(answers?.into_iter().flatten().collect())
    }

    pub fn lines(&self, lines: impl Iterator<Item = CompileLine>) -> Vec<TrialPosition> {
        let lines: Vec<_> = lines.map(|line| (format!("with `{line}`"), line)).collect();
        // Anyone can try a line, so one that is slow by accident must pass neither for the fault nor for its cure.
        self.place(&lines, |line, _| self.workshop.with_line(line), |_, _| None)
    }

    /// Each item has a label that completes "The trial…". `build` may put files in the folder that it is given.
    pub fn positions<T: Sync>(
        &self,
        items: &[(String, T)],
        build: impl Fn(&T, &Path) -> Result<Trial> + Sync,
    ) -> Vec<TrialPosition> {
        self.place(items, build, |trial, label| {
            self.note(format!("The trial {label} is slow for another reason, and was judged by its code."));
            self.likeness(trial)
        })
    }

    /// Builds and places each item. `by_accident` places one that is slow by accident.
    fn place<T: Sync>(
        &self,
        items: &[(String, T)],
        build: impl Fn(&T, &Path) -> Result<Trial> + Sync,
        by_accident: impl Fn(&Trial, &str) -> TrialPosition,
    ) -> Vec<TrialPosition> {
        let trials = self.build(items, build);
        let position = |(trial, (label, _)): (&Option<Trial>, &(String, T))| {
            let trial = trial.as_ref()?;
            let position = self.position(trial, label);
            if is_fast(position) || !self.is_slow_by_accident(trial) {
                position
            } else {
                by_accident(trial, label)
            }
        };
        trials.iter().zip(items).map(position).collect()
    }

    /// A build between the two sides can have a fault that neither has. Its code is then still like the old
    /// side's, and it lacks the new side's chief cause.
    fn is_slow_by_accident(&self, trial: &Trial) -> bool {
        matches!(self.measure, Measure::Cost { .. })
            && is_fast(self.likeness(trial))
            && !self.has_chief_cause(trial)
    }

    fn has_chief_cause(&self, trial: &Trial) -> bool {
        self.hotspot.has_chief_cause_in(&self.compare(trial))
    }

    /// The position by the loop's instructions alone.
    fn likeness(&self, trial: &Trial) -> TrialPosition {
        let mnemonics = self.hotspot.mnemonics(trial);
        let [from_old, from_new] = self.ends.each_ref().map(|end| distance(&mnemonics, end));
        Some(from_old / (from_old + from_new)).filter(|position| position.is_finite())
    }

    fn compare<'t>(&'t self, trial: &'t Trial) -> Comparison<'t> {
        compare::compare(&self.old.build, &trial.build, &compare::Options::default())
    }

    /// The items that make the loop fast, last first. Of several passes whose removal cures, the last
    /// does the damage, and the others prepare for it.
    pub fn cures<'t, T: Sync>(
        &self,
        items: &'t [(String, T)],
        build: impl Fn(&T, &Path) -> Result<Trial> + Sync,
    ) -> Vec<&'t T> {
        let trials = self.build(items, build);
        let mut built: Vec<_> =
            trials.iter().enumerate().filter_map(|(at, trial)| Some((at, trial.as_ref()?))).collect();
        built.sort_by_cached_key(|(_, trial)| distance(&self.hotspot.mnemonics(trial), &self.ends[0]) as u64);
        let limit = lock(&self.timed).len() + TIMED_CURES;
        built.retain(|&(at, trial)| {
            let key = self.key(trial);
            let is_known = self.keys.contains(&key) || lock(&self.timed).contains_key(&key);
            let is_due =
                !matches!(self.measure, Measure::Time { .. }) || self.is_promising(trial, Aim::Fast, false);
            (is_known || is_due && lock(&self.timed).len() < limit)
                && is_fast(self.position(trial, &items[at].0))
        });
        built.sort_by_key(|&(at, _)| std::cmp::Reverse(at));
        built.into_iter().map(|(at, _)| &items[at].1).collect()
    }

    /// The first of these additions to `line` that reaches the goal, with its time if a clock is used. One that the
    /// compiler refuses is passed over. `are_likely` if there is a reason to try them.
    pub fn first_to_reach(
        &self,
        aim: Aim,
        line: &CompileLine,
        additions: &[&[String]],
        are_likely: bool,
    ) -> Option<(usize, Option<TrialTime>)> {
        let (shown, excerpt) =
            (progress::counting("switching passes off", additions.len()), self.excerpt(line));
        let is_worth_building = |flags: &[String]| {
            let Some(Cut { excerpt, key, .. }) = excerpt.as_deref() else { return Some(true) };
            let folder = Scratch::new().ok()?;
            let cut = self.workshop.with_excerpt(excerpt, flags, folder.path()).ok()?;
            let is_timed = matches!(self.measure, Measure::Time { .. });
            let has_effect = self.key(&cut) != *key && self.is_promising(&cut, aim, are_likely);
            Some(has_effect && (is_timed || self.confirm(&cut, aim, "cut down").is_some()))
        };
        let build = |flags: &&[String]| {
            (self.has_time() && is_worth_building(flags)?)
                .then(|| self.workshop.with_line(&line.plus(*flags)).ok())?
        };
        let trials: Vec<_> = additions.par_iter().map(build).inspect(|_| shown.inc(1)).collect();
        drop(shown);
        let built = trials.iter().enumerate().filter_map(|(at, trial)| Some((at, trial.as_ref()?)));
        let mut promising = built.filter(|(_, trial)| self.is_promising(trial, aim, are_likely));
        promising.find_map(|(at, trial)| {
            Some((at, self.confirm(trial, aim, &format!("with `{}`", line.plus(additions[at])))?))
        })
    }

    /// Whether its code alone makes a trial worth judging. Many things slow a loop, so one that is to show what
    /// the slow side lacks must be slow in the same way.
    fn is_promising(&self, trial: &Trial, aim: Aim, is_likely: bool) -> bool {
        let unchanged = self.keys[usize::from(aim == Aim::Fast)];
        let has_cause = || !self.hotspot.causes.is_empty() && self.has_chief_cause(trial);
        self.key(trial) != unchanged
            && match aim {
                Aim::Slow => is_slow(self.likeness(trial)) || is_likely && has_cause(),
                Aim::Fast if !matches!(self.measure, Measure::Time { .. }) => true,
                Aim::Fast => {
                    let is_cheap = || {
                        self.hotspot
                            .ratio
                            .filter(|ratio| *ratio > 1.0)
                            .is_some_and(|ratio| is_fast(self.by_cost(trial, ratio)))
                    };
                    self.likeness(trial).is_some_and(|position| position <= 0.5)
                        || is_cheap()
                        || is_likely && !(self.code_differs() && has_cause())
                }
            }
    }

    /// `Some` if the line cures the loop, with its time if a clock is used.
    pub fn confirm_cure(&self, line: &CompileLine) -> Option<Option<TrialTime>> {
        let label = format!("with `{line}`");
        self.confirm(&self.or_note(self.workshop.with_line(line), &label)?, Aim::Fast, &label)
    }

    /// By the clock, a cure is run even if its loop is the old side's, and an interval must exclude the other side.
    fn confirm(&self, trial: &Trial, aim: Aim, label: &str) -> Option<Option<TrialTime>> {
        let reaches = if aim == Aim::Fast { is_fast } else { is_slow };
        let Measure::Time { ratio, timer } = self.measure else {
            return reaches(self.position(trial, label)).then_some(None);
        };
        if aim == Aim::Slow && self.key(trial) == self.keys[1] {
            return Some(None);
        }
        let timed = self.time(trial, label)?;
        let [low, high] = timed.interval?;
        // A part also looks cured if its work has only moved.
        let is_no_worse = timed.program_ratio < timer.program_ratio.max(1.02);
        let is_sure = if aim == Aim::Fast { high < *ratio && is_no_worse } else { low > 1.0 };
        (is_sure && reaches(Some(timed.ratio.ln() / ratio.ln()))).then_some(Some(timed))
    }

    fn build<T: Sync>(
        &self,
        items: &[(String, T)],
        build: impl Fn(&T, &Path) -> Result<Trial> + Sync,
    ) -> Vec<Option<Trial>> {
        let shown = progress::counting("building trials", items.len());
        let build = |(_, item): &(String, T)| self.has_time().then(|| build(item, Scratch::new()?.path()));
        let built: Vec<_> = items.par_iter().map(build).inspect(|_| shown.inc(1)).collect();
        built.into_iter().zip(items).map(|(trial, item)| self.or_note(trial?, &item.0)).collect()
    }

    pub fn or_note<T>(&self, outcome: Result<T>, label: &str) -> Option<T> {
        let note = |error: anyhow::Error| {
            let said: Vec<_> = format!("{error:#}").lines().take(3).map(String::from).collect();
            if !interrupt::requested() {
                self.note(format!("The trial {label} failed and was left out: {}", said.join("\n")));
            }
        };
        outcome.map_err(note).ok()
    }

    fn position(&self, trial: &Trial, label: &str) -> TrialPosition {
        match self.measure {
            Measure::Cost { ratio } => self.by_cost(trial, *ratio),
            Measure::Code => self.likeness(trial),
            Measure::Placement => {
                let lines = [self.old, trial].map(|side| self.hotspot.cache_lines(&side.build));
                let is_same_code = self.hotspot.mnemonics(trial) == self.ends[0];
                is_same_code.then(|| f64::from(lines[1] > lines[0]))
            }
            Measure::Time { ratio, .. } => match self.keys.iter().rposition(|key| *key == self.key(trial)) {
                Some(side) => Some(side as f64),
                None => Some(self.time(trial, label)?.ratio.ln() / ratio.ln()),
            },
        }
    }

    fn by_cost(&self, trial: &Trial, ratio: f64) -> TrialPosition {
        let comparison = self.compare(trial);
        let position = Some(self.hotspot.ratio_in(&comparison)?.ln() / ratio.ln());
        position.filter(|_| !is_fast(position) || !self.hotspot.has_slower_inner_loop(&comparison))
    }

    fn time(&self, trial: &Trial, label: &str) -> Option<TrialTime> {
        let Measure::Time { timer, .. } = self.measure else { return None };
        let time = || timer.time([self.old.project.clone(), trial.program()?]);
        lock(&self.timed)
            .entry(self.key(trial))
            .or_insert_with(|| self.or_note(self.has_time().then(time)?, label))
            .clone()
    }

    /// Equal for trials that need only one timing between them.
    fn key(&self, trial: &Trial) -> u64 {
        if self.ends[0] == self.ends[1] {
            return trial.digest();
        }
        let mut hasher = DefaultHasher::new();
        if self.hotspot.scope == Scope::Function {
            self.hotspot.mnemonics(trial).hash(&mut hasher);
        }
        let loops = trial
            .build
            .loops
            .iter()
            .filter(|found| self.hotspot.sides().any(|side| side.function == found.function));
        loops.for_each(|found| found.code().map(|code| code.hash).hash(&mut hasher));
        hasher.finish()
    }
}

fn lock<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
