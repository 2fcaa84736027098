//! Builds trials, and says where each lies between the old side and the new.
//!
//! A trial's *position* is 0 if its loop is like the old one and 1 if it is like the new one. Costs
//! and times are placed on a logarithmic scale, so a position is the share of the slowdown that the
//! trial has. A trial that cannot be built or compared has none, and is taken for neither side.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use rayon::prelude::*;

use super::Request;
use super::measure::Measure;
use super::target::{Mnemonics, Target, distance};
use crate::compare::{self, Comparison};
use crate::loops::Build;
use crate::native;
use crate::passes::digest::digest;
use crate::project::{Need, Project, Sources};
use crate::toolchain::progress;
use crate::toolchain::{CompileLine, Scratch};

pub type Position = Option<f64>;

pub fn is_slow(position: Position) -> bool {
    position.is_some_and(|position| position >= 2.0 / 3.0)
}

pub fn is_fast(position: Position) -> bool {
    position.is_some_and(|position| position <= 1.0 / 3.0)
}

/// Timing is slow, so only this many removals are timed: those whose code is most like the old.
const TIMED_CURES: usize = 4;

/// One build, read.
pub struct Trial {
    pub build: Build,
    pub program: Option<Project>,
    code: Project,
    digest: u64,
}

impl Trial {
    /// `recipe` may put files in the folder that it is given.
    pub fn new(
        recipe: impl FnOnce(&Path) -> Result<Sources>,
        options: &native::Options,
        runs: bool,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        let recipe = recipe(scratch.path())?;
        let code = recipe.build(Need::Code)?;
        let (build, digest) = (native::read(&code.code, options)?, digest(&code.code)?);
        let program = runs.then(|| recipe.build(Need::Program)).transpose()?;
        Ok(Trial { build, program, code, digest })
    }

    pub fn read(&self, options: &native::Options) -> Result<Build> {
        native::read(&self.code.code, options)
    }
}

pub struct Judge<'a> {
    pub request: &'a Request<'a>,
    pub target: &'a Target,
    /// What each trial compiles.
    pub sources: Vec<PathBuf>,
    options: native::Options,
    measure: &'a Measure<'a>,
    old: &'a Trial,
    /// The loop's instructions on each side.
    ends: [Mnemonics; 2],
    /// The positions of code that has been timed.
    timed: Mutex<HashMap<u64, Position>>,
    notes: Mutex<Vec<String>>,
}

impl<'a> Judge<'a> {
    pub fn new(
        request: &'a Request,
        target: &'a Target,
        measure: &'a Measure,
        sides: &'a [Trial; 2],
        options: native::Options,
    ) -> Self {
        let ends = sides.each_ref().map(|side| target.mnemonics(&side.build));
        let (timed, notes) = Default::default();
        // A time or an address depends on the whole program.
        let is_local = options.ignore_placement
            && request.timing.is_none()
            && !request.lines.iter().any(CompileLine::optimizes_at_link);
        let sources = if is_local { target.homes(request.sources) } else { request.sources.into() };
        let judge = Judge { request, target, sources, options, measure, old: &sides[0], ends, timed, notes };
        lock(&judge.timed).extend([(judge.key(&sides[0]), Some(0.0)), (judge.key(&sides[1]), Some(1.0))]);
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

    pub fn lines(&self, lines: impl Iterator<Item = CompileLine>) -> Vec<Position> {
        let lines: Vec<_> = lines.map(|line| (format!("with `{line}`"), line)).collect();
        let recipe = |line: &CompileLine, _: &Path| Ok(Sources::new(line.clone(), self.sources.clone()));
        // Anyone can try a line, so one that is slow by accident must pass neither for the fault nor for its cure.
        self.place(&lines, recipe, |_, _| None)
    }

    /// Each item has a label that completes "The trial…".
    pub fn positions<T: Sync>(
        &self,
        items: &[(String, T)],
        recipe: impl Fn(&T, &Path) -> Result<Sources> + Sync,
    ) -> Vec<Position> {
        self.place(items, recipe, |trial, label| {
            self.note(format!("The trial {label} is slow for another reason, and was judged by its code."));
            self.likeness(trial)
        })
    }

    /// Builds and places each item. `by_accident` places one that is slow by accident.
    fn place<T: Sync>(
        &self,
        items: &[(String, T)],
        recipe: impl Fn(&T, &Path) -> Result<Sources> + Sync,
        by_accident: impl Fn(&Trial, &str) -> Position,
    ) -> Vec<Position> {
        let trials = self.build(items, recipe);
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
            && !self.target.has_chief_cause_in(&self.compare(trial))
    }

    /// The position by the loop's instructions alone.
    fn likeness(&self, trial: &Trial) -> Position {
        let mnemonics = self.target.mnemonics(&trial.build);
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
        recipe: impl Fn(&T, &Path) -> Result<Sources> + Sync,
    ) -> Vec<&'t T> {
        let trials = self.build(items, recipe);
        let mut built: Vec<_> =
            trials.iter().enumerate().filter_map(|(at, trial)| Some((at, trial.as_ref()?))).collect();
        built.sort_by_cached_key(|(_, trial)| {
            distance(&self.target.mnemonics(&trial.build), &self.ends[0]) as u64
        });
        let limit = lock(&self.timed).len() + TIMED_CURES;
        built.retain(|&(at, trial)| {
            let is_known = lock(&self.timed).contains_key(&self.key(trial));
            (is_known || lock(&self.timed).len() < limit) && is_fast(self.position(trial, &items[at].0))
        });
        built.sort_by_key(|&(at, _)| std::cmp::Reverse(at));
        built.into_iter().map(|(at, _)| &items[at].1).collect()
    }

    fn build<T: Sync>(
        &self,
        items: &[(String, T)],
        recipe: impl Fn(&T, &Path) -> Result<Sources> + Sync,
    ) -> Vec<Option<Trial>> {
        let shown = progress::counting("building trials", items.len());
        let runs = matches!(self.measure, Measure::Time { .. });
        let build = |(_, item): &(String, T)| Trial::new(|folder| recipe(item, folder), &self.options, runs);
        let built: Vec<_> = items.par_iter().map(build).inspect(|_| shown.inc(1)).collect();
        built.into_iter().zip(items).map(|(trial, item)| self.or_note(trial, &item.0)).collect()
    }

    pub fn or_note<T>(&self, outcome: Result<T>, label: &str) -> Option<T> {
        let note = |error: anyhow::Error| {
            let said: Vec<_> = format!("{error:#}").lines().take(3).map(String::from).collect();
            self.note(format!("The trial {label} failed and was left out: {}", said.join("\n")));
        };
        outcome.map_err(note).ok()
    }

    fn position(&self, trial: &Trial, label: &str) -> Position {
        match self.measure {
            Measure::Cost { ratio } => {
                let comparison = self.compare(trial);
                let position = Some(self.target.ratio_in(&comparison)?.ln() / ratio.ln());
                position.filter(|_| !is_fast(position) || !self.target.has_slower_inner_loop(&comparison))
            }
            Measure::Code => self.likeness(trial),
            Measure::Placement => {
                let lines = [self.old, trial].map(|side| self.target.cache_lines(&side.build));
                let is_same_code = self.target.mnemonics(&trial.build) == self.ends[0];
                is_same_code.then(|| f64::from(lines[1] > lines[0]))
            }
            Measure::Time { timer, ratio } => {
                *lock(&self.timed).entry(self.key(trial)).or_insert_with(|| {
                    Some(self.or_note(timer.ratio([self.old, trial]), label)?.ln() / ratio.ln())
                })
            }
        }
    }

    /// Equal for trials that need only one timing between them.
    fn key(&self, trial: &Trial) -> u64 {
        if self.ends[0] == self.ends[1] {
            return trial.digest;
        }
        let mut hasher = DefaultHasher::new();
        let loops = trial
            .build
            .loops
            .iter()
            .filter(|found| self.target.sides().any(|side| side.function == found.function));
        loops.for_each(|found| found.traits.code.as_ref().map(|code| code.hash).hash(&mut hasher));
        hasher.finish()
    }
}

fn lock<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
