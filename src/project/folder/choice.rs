//! Which of a project's programs to run, and which of its files to read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::project::link::Link;
use crate::project::{Need, Project};

fn programs(project: &Project) -> impl Iterator<Item = &Link> {
    project.links.iter().filter(|link| !link.is_library())
}

/// `name` is the end of its path. Cargo writes `-` as `_`, and adds a hash.
fn is_named(project: &Project, link: &Link, name: &str) -> bool {
    link.output.ends_with(name.trim_start_matches("./"))
        || project.toolset.is_rust() && short_name(project, link) == name.replace('-', "_")
}

fn short_name(project: &Project, link: &Link) -> String {
    let name = link.output.file_name().unwrap_or_default().to_string_lossy();
    name.rsplit_once('-').filter(|_| project.toolset.is_rust()).map_or(&*name, |(stem, _)| stem).into()
}

pub fn has_program(project: &Project, name: &str) -> bool {
    programs(project).any(|link| is_named(project, link, name))
}

pub fn unknown(name: &str, programs: BTreeSet<String>) -> String {
    format!("the project builds no program `{name}`; it has {}", listed(programs))
}

pub fn undecided(programs: BTreeSet<String>) -> String {
    match programs.len() {
        0 => {
            "the project builds no program to run; build one with --build, or compare it without a run".into()
        }
        _ => format!("the project has several programs; choose one with --program: {}", listed(programs)),
    }
}

fn listed(programs: BTreeSet<String>) -> String {
    if programs.is_empty() { "none".into() } else { Vec::from_iter(programs).join(", ") }
}

/// Keeps one program and its libraries. Where none is named or needed, all the code is wanted.
pub fn narrow(mut project: Project, name: Option<&str>, need: Need) -> Result<Project> {
    if name.is_none() && need == Need::Code {
        project.code = cover(&project);
        return Ok(project);
    }
    let names = || programs(&project).map(|link| short_name(&project, link)).collect();
    let found: Vec<_> =
        programs(&project).filter(|link| name.is_none_or(|name| is_named(&project, link, name))).collect();
    let program = match (&found[..], name) {
        ([only], _) => (*only).clone(),
        ([], Some(name)) => bail!(unknown(name, names())),
        (_, None) if names().len() == found.len() => bail!(undecided(names())),
        _ => {
            let with_folder = |link: &&Link| {
                link.output.iter().skip(link.output.iter().count().saturating_sub(2)).collect::<PathBuf>()
            };
            bail!(undecided(found.iter().map(|link| with_folder(link).display().to_string()).collect()))
        }
    };
    let mut needed: BTreeSet<PathBuf> = program.libraries().map(Into::into).collect();
    for link in project.links.iter().rev() {
        if needed.contains(&link.output) {
            needed.extend(link.libraries().map(Into::into));
        }
    }
    project.links.retain(|link| needed.contains(&link.output));
    project.links.push(program);
    if project.toolset.is_rust() {
        name_as_cargo_does(&mut project)?;
    } else {
        let linked: BTreeSet<_> = project.links.iter().flat_map(Link::objects).cloned().collect();
        project.units.retain(|unit| linked.contains(&unit.object));
    }
    project.code = project.links.iter().rev().map(|link| link.output.clone()).collect();
    Ok(project)
}

/// The two sides' hashes differ, and runs pair their files by name.
fn name_as_cargo_does(project: &mut Project) -> Result<()> {
    let names: Vec<_> = project.links.iter().map(|link| short_name(project, link)).collect();
    for (link, name) in project.links.iter_mut().zip(names).filter(|(link, _)| !link.is_library()) {
        let named = link.output.with_file_name(name);
        if let Err(error) = std::fs::hard_link(&link.output, &named)
            && !named.exists()
        {
            bail!("cannot write {}: {error}", named.display());
        }
        link.output = named;
    }
    Ok(())
}

/// Files that hold each source's code, in few copies: linked ones where there are any, the largest first.
fn cover(project: &Project) -> Vec<PathBuf> {
    if project.toolset.is_rust() {
        let mut named = project.clone();
        let _ = name_as_cargo_does(&mut named);
        let is_linked = |object: &Path| {
            project
                .links
                .iter()
                .flat_map(Link::flags)
                .any(|flag| flag.file().and_then(Path::file_name) == object.file_name())
        };
        // Under link-time optimization a program has the libraries' code, and its link names none of them.
        let is_left =
            |object: &&PathBuf| !project.optimizes_at_link() || project.links.is_empty() || is_linked(object);
        let libraries = project
            .units
            .iter()
            .map(|unit| &unit.object)
            .filter(|object| object.extension() == Some("rlib".as_ref()));
        let libraries = libraries.filter(is_left).filter(|object| !is_linked(object)).cloned();
        return BTreeSet::from_iter(named.links.into_iter().map(|link| link.output).chain(libraries))
            .into_iter()
            .collect();
    }
    let sources = |link: &Link| -> BTreeSet<PathBuf> {
        let objects: BTreeSet<_> = link.objects().collect();
        project
            .units
            .iter()
            .filter(|unit| objects.contains(&unit.object))
            .map(|unit| real(&unit.path()))
            .collect()
    };
    let mut links: Vec<_> = project.links.iter().map(|link| (sources(link), &link.output)).collect();
    links.sort_by_key(|(sources, output)| (std::cmp::Reverse(sources.len()), *output));
    let (mut covered, mut files) = (BTreeSet::new(), Vec::new());
    for (sources, output) in links {
        if !sources.is_subset(&covered) {
            covered.extend(sources);
            files.push(output.clone());
        }
    }
    // A program takes only some members of an archive. Copies of the same code count once.
    let members = project.links.iter().filter(|link| files.contains(&link.output)).flat_map(Link::members);
    let members: BTreeSet<_> = members.filter(|_| !project.optimizes_at_link()).collect();
    let others = project
        .units
        .iter()
        .filter(|unit| members.contains(&unit.object) || covered.insert(real(&unit.path())));
    files.extend(others.map(|unit| unit.object.clone()).collect::<Vec<_>>());
    files
}

fn real(source: &Path) -> PathBuf {
    source.canonicalize().unwrap_or_else(|_| source.into())
}
