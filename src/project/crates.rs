//! Compiles crates of a Cargo project again, without Cargo.
//!
//! A crate knows its dependencies by hashes that their flags go into. So whatever depends on a rebuilt crate must
//! be rebuilt too, before there is a program. That happens in a folder of links to all the other crates.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::files::symlink;
use super::rust::{SHOWING_THE_LINK, read_link_command};
use super::{Project, Unit};
use crate::toolchain::{Flag, as_operand, process};

/// Compiles only these crates, unless their code is made at the link.
pub fn rebuild(mut project: Project, units: &[usize]) -> Result<Project> {
    project.changed = units.into();
    if project.optimizes_at_link() || units.len() > 1 || !is_library(&project.units[units[0]]) {
        return finish(project);
    }
    // The units stay as they were, since `finish` starts from those.
    let mut trial = project.clone();
    compile(&mut trial, units)?;
    project.code = vec![trial.units[units[0]].object.clone()];
    project.homes = trial.homes;
    Ok(project)
}

/// Compiles the changed crates, and all that depend on them.
pub fn finish(mut project: Project) -> Result<Project> {
    let stale = with_dependents(&project.units, &project.changed);
    compile(&mut project, &stale)?;
    let (libraries, programs): (Vec<_>, Vec<_>) =
        stale.iter().map(|&at| &project.units[at]).partition(|unit| is_library(unit));
    project.code = if programs.is_empty() { libraries } else { programs }
        .iter()
        .rev()
        .map(|unit| unit.object.clone())
        .collect();
    project.changed.clear();
    Ok(project)
}

/// The `changed` crates and all that depend on them, each after its dependencies. The log's order will not do:
/// Cargo starts a crate once its dependencies' metadata is ready, so a small one ends before them.
fn with_dependents(units: &[Unit], changed: &[usize]) -> Vec<usize> {
    let mut stale = changed.to_vec();
    let mut done = 0;
    while let Some(&next) = stale.get(done) {
        let hash = suffix(&units[next]);
        let uses = |unit: &Unit| {
            unit.flags.iter().any(|flag| flag.value("--extern").is_some_and(|path| path.contains(&hash)))
        };
        stale.extend(
            (0..units.len())
                .filter(|&at| uses(&units[at]) && !stale[done + 1..].contains(&at))
                .collect::<Vec<_>>(),
        );
        done += 1;
    }
    // A crate was queued again after each of its dependencies, so its last place is the right one.
    let last = |(place, at): (usize, &usize)| (!stale[place + 1..].contains(at)).then_some(*at);
    stale.iter().enumerate().filter_map(last).collect()
}

fn is_library(unit: &Unit) -> bool {
    unit.object.extension() == Some("rlib".as_ref())
}

/// The `-HASH` that ends the names of a crate's files.
fn suffix(unit: &Unit) -> String {
    let stem = unit.object.file_stem().unwrap_or_default().to_string_lossy();
    stem.rfind('-').map_or(&*stem, |dash| &stem[dash..]).into()
}

fn compile(project: &mut Project, units: &[usize]) -> Result<()> {
    let folder = project.scratch()?;
    let suffixes: Vec<_> = units.iter().map(|&at| suffix(&project.units[at])).collect();
    let first = &project.units[units[0]];
    let shared =
        first.flags.iter().find_map(|flag| flag.value("-L")?.strip_prefix("dependency=")).map(PathBuf::from);
    let shared = shared.context("Cargo named no folder of dependencies")?;
    for file in shared.read_dir()?.flatten().map(|file| file.path()) {
        let name = file.file_name().unwrap_or_default();
        if !suffixes.iter().any(|suffix| name.to_string_lossy().contains(suffix)) {
            symlink(&file, &folder.join(name))?;
        }
    }
    for (&at, suffix) in units.iter().zip(&suffixes) {
        let mut unit = project.units[at].clone();
        unit.flags.iter_mut().for_each(|flag| redirect(flag, &shared, &folder));
        let line = unit.line(&project.toolset)?;
        let mut command = line.command();
        command.arg(as_operand(&unit.source)).arg("--out-dir").arg(&folder).env("TMPDIR", &folder);
        match is_library(&unit) {
            true => command.arg("--emit=metadata,link").arg(format!("-Cextra-filename={suffix}")),
            false => command.args(SHOWING_THE_LINK).arg("-o").arg(folder.join(format!("program{suffix}"))),
        };
        let printed = process::output(&mut command, line.timeout())?.stdout.text()?;
        if is_library(&unit) {
            unit.object = folder.join(unit.object.file_name().unwrap_or_default());
        } else {
            let link = read_link_command(&printed).context("rustc did not link a program")?;
            unit.object.clone_from(&link.output);
            project.links = vec![link];
        }
        project.units[at] = unit;
    }
    Ok(())
}

fn redirect(flag: &mut Flag, from: &Path, to: &Path) {
    flag.0.iter_mut().for_each(|word| *word = word.replace(&*from.to_string_lossy(), &to.to_string_lossy()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependents_follow_their_dependencies_in_whatever_order_they_were_logged() {
        let unit = |name: &str, uses: &[&str]| Unit {
            source: PathBuf::new(),
            object: format!("lib{name}-{name}.rlib").into(),
            call: Default::default(),
            flags: uses.iter().map(|used| format!("--extern={used}=lib{used}-{used}.rmeta").into()).collect(),
        };
        let units =
            [unit("top", &["mid", "low"]), unit("mid", &["low"]), unit("low", &[]), unit("other", &[])];
        assert_eq!(with_dependents(&units, &[2]), [2, 1, 0]);
    }
}
