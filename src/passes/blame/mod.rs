//! Which flag, stage or pass made a loop slow.
//!
//! `measure` picks the loop and a yardstick, and `judge` holds trial builds against it. `flags` searches
//! the differences between two compile lines. For two Clangs, `stages` crosses their parts, and then
//! `optimizer` or `generator` looks for the pass. For every compiler, `switches` turns passes off one by one.

mod changes;
mod culprit;
mod evidence;
mod flags;
mod generator;
mod judge;
mod measure;
mod optimizer;
mod remedy;
mod search;
mod stages;
mod switches;
mod target;
mod timer;
mod trials;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;

pub use super::switchboard::Stage;
pub use changes::Change;
pub use culprit::{Culprit, Finding};
pub use measure::Measure;
pub use remedy::Remedy;
pub use stages::Crossing;
pub use target::Target;
pub use timer::{Timed, Timing};

use self::judge::{Judge, is_fast};
use self::stages::Pair;
use super::Opt;
use super::opt::Version;
use crate::bench::Outcome;
use crate::compare::{Cause, Filter, Location};
use crate::project::Project;
use crate::toolchain::{CompileLine, Family, find_on_path};

/// Below this ratio of costs, one instruction more or less decides a trial.
const NARROW: f64 = 1.15;

pub struct Request<'a> {
    /// The old and the new.
    pub projects: [Arc<Project>; 2],
    /// Their lines, with the time-out.
    pub lines: [CompileLine; 2],
    /// What the user called them.
    pub names: [&'a str; 2],
    pub has_same_sources: bool,
    pub location: Option<&'a Location>,
    pub filter: &'a Filter,
    /// What a run has shown about the loop.
    pub causes: &'a [Cause],
    /// To be used for the compilers of their versions.
    pub opts: Vec<Opt>,
    pub cpu: Option<String>,
    pub timing: Option<Timing>,
    /// The two sides' times, if they have been taken.
    pub times: Option<&'a Outcome>,
    /// No trial starts after it.
    pub deadline: Option<Instant>,
    /// For each run of a tool.
    pub timeout: Duration,
    /// Whether to fill `Side::files`.
    pub with_ir: bool,
}

#[derive(Serialize)]
pub struct Blame {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(rename = "loop")]
    pub target: Option<Target>,
    /// `None` if there was nothing to blame.
    #[serde(flatten)]
    pub measure: Option<Measure>,
    pub cpu: Option<String>,
    pub sources: Vec<String>,
    pub old: Side,
    pub new: Side,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Answer {
    pub flags: Option<Vec<String>>,
    pub stage: Option<Stage>,
    pub pass: Option<String>,
    /// Why none of the three could be named.
    pub why_none: Option<String>,
    /// What to do where no pass could be named.
    pub next_step: Option<String>,
    pub remedy: Option<Remedy>,
    /// The detail behind `flags`, `stage` and `pass`.
    pub changes: Vec<Change>,
    pub crossings: Vec<Crossing>,
    pub culprit: Option<Culprit>,
}

#[derive(Serialize)]
pub struct Side {
    pub command: String,
    pub version: String,
    pub remarks: Vec<String>,
    /// The command that compiles the loop's source.
    pub unit_command: String,
    /// The ends of file names, and their texts.
    #[serde(skip)]
    pub files: Vec<(String, String)>,
}

pub fn blame(request: &Request, scratch: &Path) -> Result<Blame> {
    for opt in &request.opts {
        let is_its = |line| Version::of(line).is_ok_and(|version| version.major == opt.version.major);
        ensure!(
            request.lines.iter().any(is_its),
            "{} is from LLVM {}, and neither compiler is; leave out --opt, or give a matching one",
            opt.name,
            opt.version
        );
    }
    let measure::Finding { sides, options, target, measure } = measure::find(request)?;
    let mut notes: Vec<_> = sides.iter().flat_map(|side| side.build.warnings.clone()).collect();
    let answer = match (&target, &measure) {
        (Some(target), Ok(measure)) => {
            if !options.ignore_placement && matches!(measure, Measure::Cost { .. }) {
                notes.push(
                    "Only the loop's address makes it slower. What is named moved it, perhaps by chance, \
                     and need not have made any code worse."
                        .into(),
                );
            }
            let judge = Judge::new(request, target, measure, &sides, options);
            let mut answer = search(&judge, scratch)?;
            answer.next_step = answer.pass.is_none().then(|| next_step(&judge, &answer));
            if let [_, ..] = &target.other_copies[..] {
                let copies = target.other_copies.join("; ");
                judge.note(format!("The loop has other copies, which --function chooses: {copies}"));
            }
            if matches!(measure, Measure::Cost { ratio } if *ratio < NARROW) {
                judge.note(
                    "The model's margin is narrow, so a trial can cross it by chance; --bench is surer."
                        .into(),
                );
            }
            notes.extend(judge.into_notes());
            answer
        }
        _ => Answer { why_none: measure.as_ref().err().cloned(), ..Answer::default() },
    };
    let [old, new] = [0, 1].map(|at| side(request, at, target.as_ref(), &mut notes));
    let project = &request.projects[1];
    let units = match &target {
        Some(target) if !project.is_list() => target.homes(project, 1),
        _ => (0..project.units.len()).collect(),
    };
    Ok(Blame {
        answer,
        target,
        measure: measure.ok(),
        cpu: sides[1].build.cpu.clone(),
        sources: units
            .iter()
            .map(|&at| project.original(&project.units[at].path()).display().to_string())
            .collect(),
        old: old?,
        new: new?,
        notes,
    })
}

fn search(judge: &Judge, scratch: &Path) -> Result<Answer> {
    let [old, new] = &judge.request.lines;
    // Two builds of a compiler may share a version.
    let file =
        |line: &CompileLine| find_on_path(line.program().as_ref()).and_then(|path| path.canonicalize().ok());
    let is_one_compiler = old.version()? == new.version()? && file(old) == file(new);
    if is_one_compiler && old.flags() == new.flags() {
        return Ok(Answer::none(
            "Both sides have the same compiler and flags, so their sources make the difference.",
        ));
    }
    if !judge.request.has_same_sources && !is_fast(judge.lines([old.clone()].into_iter())[0]) {
        return Ok(Answer::none("The new sources are slow with the old compiler and flags too."));
    }
    // Where both differ, the new compiler with the old flags tells which of them is at fault.
    let between = new.with_flags(old.flags());
    let position = match (is_one_compiler, old.flags() == new.flags()) {
        (true, _) => Some(0.0),
        (_, true) => None,
        _ => judge.lines([between.clone()].into_iter())[0],
    };
    let (lines, mut answer) = if is_fast(position) {
        if !is_one_compiler {
            judge.note(format!("The change of compiler is not at fault: `{between}` is fast."));
        }
        ([&between, new], flags::written(judge, &between, new)?)
    } else {
        let slow = if judge::is_slow(position) { &between } else { new };
        ([old, slow], compilers(judge, [old, slow], scratch)?)
    };
    if let Err(error) = switches::complete(judge, lines, &mut answer) {
        judge.note(format!("The search for the pass failed: {error:#}"));
    }
    Ok(answer)
}

/// What is particular to a pair of compilers.
fn compilers(judge: &Judge, [fast, slow]: [&CompileLine; 2], scratch: &Path) -> Result<Answer> {
    let unexplained = || Answer::none("The compilers make the difference, and no one pass accounts for it.");
    let is_optimized_at_link = judge.request.projects.iter().any(|project| project.optimizes_at_link());
    match (fast.family()?, slow.family()?) {
        (Family::Clang, Family::Clang) if !is_optimized_at_link => {
            let pair = judge.or_note(Pair::new(judge, [fast, slow], scratch), "that crosses the stages");
            pair.map_or_else(|| Ok(unexplained()), |pair| cross(judge, &pair))
        }
        (Family::Gcc, Family::Gcc) => {
            let names = [fast, slow].map(CompileLine::to_string);
            Ok(flags::implied(judge, [fast, slow], [&names[0], &names[1]])?.map_or_else(
                unexplained,
                |found| {
                    let remedy = Remedy::first_of(judge, slow, &[slow.plus(found.undoing)]);
                    Answer { remedy, ..Answer::from_changes(found.changes) }
                },
            ))
        }
        _ => Ok(unexplained()),
    }
}

fn next_step(judge: &Judge, answer: &Answer) -> String {
    let Target { file, line, .. } = judge.target;
    if !judge.has_time() {
        "The search was cut short; give it a larger --budget.".into()
    } else if answer.flags.is_some() {
        "No one pass does the flag's work. --bundle DIR writes both sides' code and IR, to compare.".into()
    } else if !judge.request.has_same_sources {
        format!("Read the changes to {file} around line {line}, and to what it calls.")
    } else {
        "Compare the two compilers' remarks on the loop. --bundle DIR writes them, with the IR, for a bug report.".into()
    }
}

fn cross(judge: &Judge, pair: &Pair) -> Result<Answer> {
    // Without its callers a function may be compiled otherwise, so the cut must keep the effect.
    let cut = pair.cut_down(judge).map(|cut| (cut.cross(judge), cut));
    let cut = cut.filter(|(crossings, cut)| cut.culprit(crossings).is_ok());
    let (crossings, pair) =
        cut.as_ref().map_or_else(|| (pair.cross(judge), pair), |(crossings, cut)| (crossings.clone(), cut));
    let (stage, share) = match pair.culprit(&crossings) {
        Ok(found) => found,
        Err(why) => {
            return Ok(Answer { crossings, ..Answer::none(&format!("No stage can be named: {why}.")) });
        }
    };
    if !judge::is_slow(Some(share)) {
        judge.note(format!(
            "The stage makes {:.0}% of the difference, and others make the rest.",
            share * 100.0
        ));
    }
    let culprit = match stage {
        Stage::Codegen => generator::culprit(judge, pair),
        Stage::Opt => optimizer::culprit(judge, pair, stages::between_optimizers(&crossings)),
        Stage::Frontend => optimizer::culprit(judge, pair, None),
    };
    let culprit = culprit.unwrap_or_else(|error| {
        judge.note(format!("The search for the pass failed: {error:#}"));
        None
    });
    let pass = culprit.as_ref().map(|culprit| culprit.name.clone());
    Ok(Answer { stage: Some(stage), pass, crossings, culprit, ..Answer::default() })
}

impl Answer {
    fn from_changes(changes: Vec<Change>) -> Self {
        let flags = changes.iter().map(|change| change.name.clone()).collect();
        Answer { flags: Some(flags), changes, ..Answer::default() }
    }

    fn none(why: &str) -> Self {
        Answer { why_none: Some(why.into()), ..Answer::default() }
    }
}

fn side(request: &Request, at: usize, target: Option<&Target>, notes: &mut Vec<String>) -> Result<Side> {
    let (project, line) = (&request.projects[at], &request.lines[at]);
    let homes = target.map_or_else(|| vec![0], |target| target.homes(project, at));
    let (unit, sources) = trials::unit(project, if project.is_list() { &homes } else { &homes[..1] }, line)?;
    let names: Vec<_> = sources.iter().map(|source| source.to_string_lossy()).collect();
    let stage = if line.family()? == Family::Rustc { "--emit=obj" } else { "-c" };
    let mut side = Side {
        command: request.names[at].into(),
        version: line.version()?.lines().next().unwrap_or_default().into(),
        unit_command: project.without_copy(&format!("{unit} {stage} {}", shell_words::join(names))),
        remarks: Vec::new(),
        files: Vec::new(),
    };
    let Some(target) = target.filter(|_| !crate::toolchain::interrupt::requested()) else { return Ok(side) };
    let mut note =
        |what: &str, error: anyhow::Error| notes.push(format!("`{line}` gave no {what}: {error:#}"));
    side.remarks = evidence::remarks(&unit, &sources, target)
        .map_err(|error| note("remarks", error))
        .unwrap_or_default();
    if request.with_ir {
        let files = evidence::function_ir(request, &unit, &sources, target);
        side.files = files.map_err(|error| note("IR", error)).unwrap_or_default();
    }
    Ok(side)
}
