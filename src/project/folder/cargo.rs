//! What is particular to Cargo.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::choice;
use super::shim::Shims;
use super::step::BUILD_FOLDER;
use crate::project::Need;
use crate::project::toolset::OF_CARGOS_PROFILE;
use crate::toolchain::{CompileLine, process};

/// The kinds of target that are programs, the likeliest first.
const PROGRAMS: [&str; 4] = ["bin", "example", "bench", "test"];

/// Which targets to build. Examples and benches are built only where they are needed.
#[derive(Serialize)]
pub struct CargoGoal {
    program: Option<String>,
    must_run: bool,
}

impl CargoGoal {
    pub fn new(program: Option<String>, need: Need) -> Self {
        CargoGoal { must_run: need == Need::Program || program.is_some(), program }
    }
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<CargoTarget>,
}

#[derive(Deserialize)]
struct CargoTarget {
    name: String,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    features: Vec<String>,
}

/// The line with the compiler itself in place of rustup's proxy, whose choice depends on the folder.
pub fn without_rustup(line: &CompileLine, folder: &Path) -> Result<CompileLine> {
    let mut asking = line.with_flags(["--print=sysroot"]).command();
    let sysroot = process::output(asking.current_dir(folder), line.timeout())?.stdout.text()?;
    let rustc = Path::new(sysroot.trim()).join("bin/rustc");
    if line.program().contains('/') && !line.words().iter().any(|word| word.starts_with('+'))
        || !rustc.is_file()
    {
        return Ok(line.clone());
    }
    CompileLine::new([&[rustc.display().to_string()], line.flags()].concat())
}

pub fn command(wanted: &CargoGoal, folder: &Path, shims: &Shims, line: &CompileLine) -> Result<Command> {
    // A newer Cargo passes flags that an older rustc refuses.
    let own = Path::new(line.program()).with_file_name("cargo");
    let cargo = || {
        let mut command = shims.command(if own.is_file() { &own } else { Path::new("cargo") }, folder);
        configure(&mut command, shims, line);
        command.env("CARGO_TARGET_DIR", folder.join(BUILD_FOLDER));
        command
    };
    let mut build = cargo();
    build.args(["build", "--release"]);
    build.args(
        line.parsed()
            .iter()
            .find_map(|flag| flag.value("--target"))
            .map(|target| format!("--target={target}")),
    );
    if wanted.must_run {
        let listed = process::output(cargo().args(["metadata", "--no-deps", "--format-version=1"]), None)?;
        let metadata =
            serde_json::from_str(&listed.stdout.text()?).context("cannot read what `cargo metadata` said")?;
        build.args(selection(&metadata, wanted.program.as_deref(), folder)?);
    }
    Ok(build)
}

/// Has any Cargo that `command` runs use the side's compiler, by way of the shim.
pub fn configure(command: &mut Command, shims: &Shims, line: &CompileLine) {
    command.env("RUSTC", line.program()).env("RUSTC_WRAPPER", shims.rustc_wrapper());
    command.env_remove("CARGO_TARGET_DIR").env("CARGO_INCREMENTAL", "0");
    command.env("CARGO_PROFILE_RELEASE_DEBUG", "1").env("CARGO_PROFILE_RELEASE_STRIP", "none");
    for flag in line.parsed() {
        for (name, value) in OF_CARGOS_PROFILE.iter().filter_map(|name| Some((name, flag.codegen(name)?))) {
            let value = match value {
                "" | "y" | "yes" | "on" => "true",
                "n" | "no" | "false" => "off",
                other => other,
            };
            command.env(format!("CARGO_PROFILE_RELEASE_{}", name.to_uppercase()), value);
        }
    }
}

/// The arguments that build one program.
fn selection(metadata: &Metadata, program: Option<&str>, folder: &Path) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for kind in PROGRAMS {
        for package in &metadata.packages {
            let targets = package.targets.iter().filter(|target| target.kind.iter().any(|own| own == kind));
            found.extend(targets.map(|target| (kind, package, target)));
        }
    }
    match program {
        Some(name) if found.iter().any(|(.., target)| target.name == name) => {
            found.retain(|(.., target)| target.name == name);
            found.sort_by_key(|(_, package, _)| !package.manifest_path.starts_with(folder));
            found.truncate(1);
        }
        Some(name) => {
            bail!(choice::unknown(name, found.iter().map(|(.., target)| target.name.clone()).collect()))
        }
        None => {
            found.retain(|(kind, package, _)| *kind != "test" && package.manifest_path.starts_with(folder))
        }
    }
    let (kind, package, target) = match found[..] {
        [only] => only,
        [first @ ("bin", ..), (second, ..), ..] if second != "bin" => first,
        _ => bail!(choice::undecided(found.iter().map(|(.., target)| target.name.clone()).collect())),
    };
    let features = target.features.iter().map(|feature| format!("--features={feature}"));
    Ok([format!("--package={}", package.name), format!("--{kind}={}", target.name)]
        .into_iter()
        .chain(features)
        .collect())
}

/// What a package in `folder` needs from beyond `root`: path dependencies, and Cargo's settings.
pub fn needed_from_outside(folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut manifests: Vec<PathBuf> =
        folder.ancestors().filter(|above| above.starts_with(root)).map(Into::into).collect();
    let mut outside: Vec<PathBuf> = Vec::new();
    let mut done = 0;
    while let Some(package) = manifests.get(done).cloned() {
        done += 1;
        let Some(manifest) =
            crate::text::read(&package.join("Cargo.toml")).ok().and_then(|text| text.parse().ok())
        else {
            continue;
        };
        for path in paths_in(&manifest).into_iter().filter_map(|path| package.join(path).canonicalize().ok())
        {
            if !path.starts_with(root) && !outside.iter().any(|known| path.starts_with(known)) {
                outside.retain(|known| !known.starts_with(&path));
                outside.push(path.clone());
            }
            manifests.extend((!manifests.contains(&path)).then_some(path));
        }
    }
    if folder.join("Cargo.toml").exists() {
        // Cargo reads that of the home folder wherever it runs, and would add its flags twice.
        let above = root.ancestors().skip(1).filter(|above| std::env::home_dir().as_deref() != Some(above));
        outside.extend(above.map(|above| above.join(".cargo/config.toml")).filter(|file| file.is_file()));
    }
    outside.retain(|path| !root.starts_with(path));
    outside
}

fn paths_in(table: &toml::Table) -> Vec<&str> {
    let own = table.get("path").and_then(toml::Value::as_str);
    let members = table
        .get("members")
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(toml::Value::as_str);
    own.into_iter()
        .chain(members)
        .chain(table.values().filter_map(toml::Value::as_table).flat_map(paths_in))
        .collect()
}
