//! Finds the flags that make the loop slow.

use anyhow::Result;
use rayon::prelude::*;

use super::answer::Answer;
use super::changes::{Differences, FlagChange};
use super::judge::{Judge, is_fast, is_slow};
use super::remedy::Remedy;
use super::search::smallest;
use crate::passes::switchboard::gcc::settings;
use crate::toolchain::{CompileLine, Family, process};

/// The fewest differences that make `fast` as slow as `slow`, which has the same compiler.
pub fn written(judge: &Judge, fast: &CompileLine, slow: &CompileLine) -> Result<Answer> {
    let differences = Differences::between(&fast.parsed(), &slow.parsed());
    let line = |chosen: &[usize]| slow.with_flags(differences.applying(chosen));
    let works = |sets: &[Vec<usize>]| {
        judge.lines(sets.iter().map(|set| line(set))).into_iter().map(is_slow).collect()
    };
    let chosen = smallest(differences.changes.len(), &works);
    let others: Vec<_> = (0..differences.changes.len()).filter(|at| !chosen.contains(at)).collect();
    if !others.is_empty() && works(std::slice::from_ref(&others))[0] {
        judge.note(format!("The other differences are also enough: `{}` is slow.", line(&others)));
    }
    let (mut changes, mut cures) = (Vec::new(), Vec::new());
    for &at in &chosen {
        let change = &differences.changes[at];
        let mut parts = None;
        if change.name.starts_with("-O") && slow.family()? == Family::Gcc {
            let others: Vec<_> = chosen.iter().copied().filter(|&other| other != at).collect();
            let levels = [&change.old, &change.new].map(|level| level.as_deref().unwrap_or("-O0"));
            parts = implied(judge, [&line(&others), &line(&chosen)], levels)?;
            if parts.is_none() {
                judge.note(format!(
                    "No flags reproduce the effect of {}: GCC also tests the level itself.",
                    change.name
                ));
            }
        }
        cures.extend(parts.as_ref().map(|parts| slow.plus(&parts.undoing)));
        changes.extend(parts.map_or_else(|| vec![change.clone()], |parts| parts.changes));
    }
    cures.extend([line(&others), fast.clone()]);
    Ok(Answer { remedy: Remedy::first_of(judge, slow, &cures), ..Answer::from_changes(changes) })
}

/// Settings that neither line spells out.
pub struct Implied {
    pub changes: Vec<FlagChange>,
    /// The flags that give them the fast side's values.
    pub undoing: Vec<String>,
}

/// The fewest of GCC's default settings that account for the difference between a fast and a slow line.
/// `sources` say what implies each side's settings.
///
/// Giving one line the other's settings may work in only one direction, because GCC also tests the level
/// itself: `-O2 -fpeel-loops` unrolls as `-O3` does, but `-O3 -fno-peel-loops` still unrolls.
pub fn implied(judge: &Judge, lines: [&CompileLine; 2], sources: [&str; 2]) -> Result<Option<Implied>> {
    let [fast, slow] =
        [settings(&judge.workshop.unit(lines[0])?.0)?, settings(&judge.workshop.unit(lines[1])?.0)?];
    let both = fast.iter().filter_map(|(name, flag)| Some([flag, slow.get(name)?]));
    let differing: Vec<_> = both.filter(|[fast, slow]| fast != slow).collect();
    let enabled = |side: usize| differing.iter().filter(|flags| !is_off(flags[side])).count();
    let richer = usize::from(enabled(1) >= enabled(0));
    for donor in [richer, 1 - richer] {
        let base = lines[1 - donor];
        let usable: Vec<_> = differing.par_iter().filter(|flags| accepts(base, flags[donor])).collect();
        let works = |sets: &[Vec<usize>]| -> Vec<bool> {
            let trials = sets.iter().map(|set| base.plus(set.iter().map(|&at| usable[at][donor])));
            judge.lines(trials).into_iter().map([is_fast, is_slow][donor]).collect()
        };
        if usable.is_empty() || !works(&[(0..usable.len()).collect()])[0] {
            continue;
        }
        let change = |at: usize| {
            let flags = usable[at];
            let haver = flags.iter().position(|flag| is_off(flag)).map_or(richer, |off| 1 - off);
            let [old, new] = flags.map(|flag| (!is_off(flag)).then(|| flag.clone()));
            FlagChange { old, new, implied_by: Some(sources[haver].into()), name: flags[haver].clone() }
        };
        let chosen = smallest(usable.len(), &works);
        let undoing: Vec<_> = chosen.iter().map(|&at| usable[at][0].clone()).collect();
        let undone = lines[1].plus(&undoing);
        if donor == 1 && is_slow(judge.lines([undone.clone()].into_iter())[0]) {
            judge
                .note(format!("That is enough to slow the old line, but not all: `{undone}` is still slow."));
        }
        return Ok(Some(Implied { changes: chosen.into_iter().map(change).collect(), undoing }));
    }
    Ok(None)
}

fn is_off(flag: &str) -> bool {
    flag.starts_with("-fno-")
}

/// Some of the settings that GCC lists are internal, or belong to another version or language.
fn accepts(line: &CompileLine, flag: &str) -> bool {
    let mut command = line.with_flags([flag, "-fsyntax-only", "-x", "c", "-"]).command();
    let said = process::output(&mut command, line.timeout()).and_then(|finished| finished.stderr.text());
    said.is_ok_and(|said| said.is_empty())
}
