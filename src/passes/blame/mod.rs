//! Which flag, stage or pass made a loop slow.
//!
//! `measure` picks the loop and a yardstick, and `judge` holds trial builds against it. `flags` searches
//! the differences between two compile lines. For two Clangs, `stages` crosses their parts, and then
//! `optimizer` or `generator` looks for the pass. For every compiler, `switches` turns passes off one by one,
//! and failing that `parting` compares their dumps.

mod answer;
mod changes;
mod culprit;
mod evidence;
mod excerpt;
mod flags;
mod generator;
mod hotspot;
mod judge;
mod machine_code;
mod measure;
mod optimizer;
mod parting;
mod remedy;
mod request;
mod search;
mod stages;
mod switches;
mod timer;
mod trial;
mod workshop;

use std::cell::LazyCell;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use super::switchboard::Stage;
pub use changes::FlagChange;
pub use culprit::{Culprit, Proof};
pub use evidence::Compilation;
pub use hotspot::{Hotspot, Scope};
pub use measure::Measure;
pub use remedy::Remedy;
pub use request::Request;
pub use stages::Crossing;
pub use timer::{TrialTime, TrialTiming};

use self::answer::Answer;
use self::judge::{Judge, is_fast};
use self::stages::ClangPair;
use super::version::LlvmVersion;
use crate::cause::CauseKind;
use crate::toolchain::{CompileLine, Family, find_on_path};

/// Below this ratio of costs, one instruction more or less decides a trial.
const NARROW: f64 = 1.15;

#[derive(Serialize)]
pub struct Blame {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(rename = "loop")]
    pub hotspot: Option<Hotspot>,
    /// `None` if there was nothing to blame.
    #[serde(flatten)]
    pub measure: Option<Measure>,
    pub cpu: Option<String>,
    pub sources: Vec<String>,
    pub old: Compilation,
    pub new: Compilation,
    pub notes: Vec<String>,
}

pub fn blame(request: &Request, scratch: &Path) -> Result<Blame> {
    for opt in &request.opts {
        let is_its = |line| LlvmVersion::of(line).is_ok_and(|version| version.major == opt.version.major);
        ensure!(
            request.lines.iter().any(is_its),
            "{} is from LLVM {}, and neither compiler is; leave out --opt, or give a matching one",
            opt.name,
            opt.version
        );
    }
    let measure::Scene { sides, options, hotspot, measure } = measure::find(request)?;
    let mut notes: Vec<_> = sides.iter().flat_map(|side| side.build.warnings.clone()).collect();
    let mut cuts = [None, None];
    let answer = match (&hotspot, &measure) {
        (Some(hotspot), Ok(measure)) => {
            if !options.ignore_placement && matches!(measure, Measure::Cost { .. }) {
                notes.push(
                    "Only the loop's address makes it slower. What is named moved it, perhaps by chance, \
                     and need not have made any code worse."
                        .into(),
                );
            }
            let judge = Judge::new(request, hotspot, measure, &sides, options);
            let mut answer = search(&judge, scratch)?;
            let is_tested = answer.culprit.as_ref().is_some_and(|culprit| culprit.finding != Proof::Parting);
            answer.next_step = (!is_tested || answer.remedy.is_none()).then(|| next_step(&judge, &answer));
            cuts = request.lines.each_ref().map(|line| judge.excerpt(line));
            if let [_, ..] = &hotspot.other_copies[..] {
                let copies = hotspot.other_copies.join("; ");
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
    let excerpt = |at: usize| cuts[at].as_deref().map(|cut| &cut.excerpt);
    let compilation = |at: usize| Compilation::new(request, at, hotspot.as_ref(), excerpt(at));
    let (old, new) = rayon::join(|| compilation(0), || compilation(1));
    let [(old, of_old), (new, of_new)] = [old?, new?];
    notes.extend(of_old.into_iter().chain(of_new));
    let project = &request.projects[1];
    let units = match &hotspot {
        Some(hotspot) if !project.is_list() => hotspot.homes(project, 1),
        _ => (0..project.units.len()).collect(),
    };
    Ok(Blame {
        answer,
        hotspot,
        measure: measure.ok(),
        cpu: sides[1].build.cpu.clone(),
        sources: units
            .iter()
            .map(|&at| project.original(&project.units[at].path()).display().to_string())
            .collect(),
        old,
        new,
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
    let level = |line: &CompileLine| {
        line.parsed().into_iter().rfind(|flag| flag.setting() == "-O" || flag.codegen("opt-level").is_some())
    };
    let differ_in_details = is_fast(position) && level(lines[0]) == level(lines[1]);
    let needs_dumps = answer.stage.is_none() && !is_outside_the_code(judge);
    let parting = LazyCell::new(|| {
        let compare =
            || judge.or_note(parting::answer(judge, lines, differ_in_details), "that compares the dumps");
        (needs_dumps && judge.has_time()).then(compare).flatten().unwrap_or_default()
    });
    if let Err(error) = switches::complete(judge, lines, || parting.pass.clone(), &mut answer) {
        judge.note(format!("The search for the pass failed: {error:#}"));
    }
    if answer.stage.is_none() && parting.stage.is_some() {
        let Answer { stage, pass, culprit, why_none, .. } = parting.clone();
        answer = Answer { stage, pass, culprit, why_none, ..answer };
    }
    Ok(answer)
}

/// Whether the fault is one that a compiler's dumps cannot show.
fn is_outside_the_code(judge: &Judge) -> bool {
    !judge.code_differs()
        || judge.causes().any(|kind| matches!(kind, CauseKind::Denormals | CauseKind::Placement))
}

/// What is particular to a pair of compilers.
fn compilers(judge: &Judge, [fast, slow]: [&CompileLine; 2], scratch: &Path) -> Result<Answer> {
    let unexplained = || Answer::none("The compilers make the difference, and no one pass accounts for it.");
    let is_optimized_at_link = judge.request.projects.iter().any(|project| project.optimizes_at_link());
    match (fast.family()?, slow.family()?) {
        (Family::Clang, Family::Clang) if !is_optimized_at_link => {
            let pair = judge.or_note(ClangPair::new(judge, [fast, slow], scratch), "that crosses the stages");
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
    let Hotspot { file, line, .. } = judge.hotspot;
    if !judge.has_time() {
        "The search was cut short; give it a larger --budget.".into()
    } else if answer.culprit.as_ref().is_some_and(|culprit| culprit.finding != Proof::Parting) {
        "No flag was found that cures it. --bundle DIR writes a bug report for the compiler.".into()
    } else if answer.remedy.is_some() && answer.pass.is_none() && is_outside_the_code(judge) {
        "The flag seems to act outside the loop's own code, as on its address, its callees or the start-up code. Build with the remedy.".into()
    } else if answer.flags.is_some() {
        "To see what the flag changes, --bundle DIR writes both sides' code and IR.".into()
    } else if !judge.request.has_same_sources {
        format!("Read the changes to {file} around line {line}, and to what it calls.")
    } else {
        "Compare the two compilers' remarks on the loop. --bundle DIR writes them, with the IR, for a bug report.".into()
    }
}

fn cross(judge: &Judge, pair: &ClangPair) -> Result<Answer> {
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
