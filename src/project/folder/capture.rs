//! Turns the shims' log into a project.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::log::{BuildEvent, LIBRARIES};
use crate::binary;
use crate::project::files::symlink;
use crate::project::link::{Argument, Link};
use crate::project::{Project, Toolset, Unit};
use crate::toolchain::{Flag, flags};

/// Where build systems try the compiler out, and build their own tools.
const TRIALS: [&str; 5] =
    ["/CompilerId", "/CMakeScratch/", "/CMakeTmp/", "/meson-private/", "/build_script_"];

/// The project, and the files outside `home` that its build read.
pub fn project(toolset: Toolset, log: Vec<BuildEvent>, home: &Path) -> Result<(Project, BTreeSet<PathBuf>)> {
    let is_real = |path: &Path| {
        let inside = path.strip_prefix(home).unwrap_or(path).to_string_lossy();
        path.exists() && !TRIALS.iter().any(|trial| inside.contains(trial))
    };
    let (mut project, mut outside) = (Project::new(toolset), BTreeSet::new());
    for event in log {
        match event {
            BuildEvent::Compiled(unit, read) if is_real(&unit.path()) && !is_probe(&unit) => {
                outside.extend(read);
                project.units.push(unit);
            }
            BuildEvent::Linked(link, read) if is_real(&link.output) => {
                outside.extend(read);
                project.links.retain(|earlier| earlier.output != link.output);
                project.links.push(link);
            }
            _ => {}
        }
    }
    ensure!(
        !project.units.is_empty(),
        "the build compiled nothing with `{}`; it must run a compiler by a name such as `cc` or `$CC`, so try \
         --build 'make CC=cc', and for Cargo a release build",
        project.line()
    );
    if project.toolset.is_rust() {
        project.links.retain(|link| project.units.iter().any(|unit| unit.object == link.output));
    } else {
        // Builds run commands in parallel, and reports must not depend on which ended first.
        project.units.sort_by_key(|unit| (unit.path(), unit.flags.clone()));
        find_members(&mut project);
        project.warnings.extend(strangers(&project));
    }
    for library in project.links.iter().filter(|link| link.is_library()) {
        let link = home.join(LIBRARIES).join(library.file_name());
        let _ = std::fs::remove_file(&link);
        symlink(&library.output, &link)?;
    }
    Ok((project, outside))
}

/// CMake compiles some of its own sources, to learn about the compiler.
fn is_probe(unit: &Unit) -> bool {
    unit.source.file_name().is_some_and(|name| name.to_string_lossy().contains("CompilerABI"))
        || unit
            .call
            .folder
            .iter()
            .any(|folder| TRIALS.iter().any(|trial| format!("{}/", folder.display()).contains(trial)))
}

/// Tells each archive which units it holds. `ar` is not watched, so this goes by content.
fn find_members(project: &mut Project) {
    let mut by_size: HashMap<u64, Vec<&PathBuf>> = HashMap::new();
    for unit in &project.units {
        by_size.entry(unit.object.metadata().map_or(0, |found| found.len())).or_default().push(&unit.object);
    }
    let find = |bytes: &[u8]| {
        let is_same = |object: &&&PathBuf| std::fs::read(object).is_ok_and(|own| own == bytes);
        by_size.get(&(bytes.len() as u64))?.iter().find(is_same).map(|object| (*object).clone())
    };
    let mut known = HashMap::new();
    for argument in project.links.iter_mut().flat_map(|link| &mut link.arguments) {
        match argument {
            Argument::Archive { path, members, .. } => {
                let read = || {
                    binary::File::open(path)
                        .map(|file| file.members().into_iter().filter_map(find).collect::<Vec<_>>())
                };
                members.clone_from(known.entry(path.clone()).or_insert_with(|| read().unwrap_or_default()));
            }
            // It may have been moved or copied since it was compiled.
            Argument::Object(path) if !project.units.iter().any(|unit| unit.object == *path) => {
                *path = std::fs::read(&path).ok().and_then(|bytes| find(&bytes)).unwrap_or(path.clone());
            }
            _ => {}
        }
    }
}

/// A warning of objects that a link took in, and that the side's compiler did not make.
fn strangers(project: &Project) -> Option<String> {
    let ours: BTreeSet<_> = project.units.iter().map(|unit| &unit.object).collect();
    let objects = project.links.iter().flat_map(Link::objects).filter(|object| !ours.contains(object));
    let names: BTreeSet<_> = objects.filter_map(|object| object.file_name()).collect();
    Some(format!(
        "`{}` did not compile {} of the linked objects, such as {}; the flags given have no effect on those",
        project.line(),
        names.len(),
        names.first()?.display()
    ))
}

/// The compiler and the flags that most units got, without those that only name things.
pub fn description(project: &Project, system: &str) -> Result<String> {
    let shapes_code = |flag: &Flag| {
        let text = flag.0.concat();
        let names = [
            "-prefix-map",
            "-fdiagnostics",
            "-fcolor",
            "-Cmetadata",
            "-Cdebuginfo",
            "-Cstrip",
            "-Cembed",
            "-Clinker-plugin",
        ];
        ["-O", "-f", "-m", "-std", "-C", "-Z", "--param", "--target", "-DNDEBUG"]
            .iter()
            .any(|start| text.starts_with(start))
            && !names.iter().any(|name| text.contains(name))
    };
    let mut lines = BTreeMap::<String, usize>::new();
    for unit in &project.units {
        let line = unit.line(&project.toolset)?;
        let mut used: Vec<Flag> = Vec::new();
        for flag in line.parsed().into_iter().filter(shapes_code) {
            used.retain(|earlier| earlier.setting() != flag.setting());
            used.push(flag);
        }
        let name = Path::new(line.program()).file_name().unwrap_or_default().display().to_string();
        *lines.entry([vec![name], flags::words(used)].concat().join(" ")).or_default() += 1;
    }
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let (all, version) = (project.units.len(), project.line().version()?.lines().next().unwrap_or_default());
    let shown = lines.iter().take(2).map(|(line, count)| format!("{count} of {all} units with `{line}`"));
    Ok(format!("`{system}` compiled {}; that is {version}", shown.collect::<Vec<_>>().join(" and ")))
}
