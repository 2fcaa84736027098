//! Lets layouts put the functions in which the time goes in another order.
//!
//! A linker moves only whole sections. Rust, C++ templates and LLVM's link-time optimizer give each function its own.
//! Other units are compiled once more for that, which the programs as built must not be: it can change their addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::contender::Contender;
use super::layout::Layout;
use super::samples::TimedRun;
use super::symbols::FunctionMap;
use crate::toolchain::Scratch;

/// A function with less of a run's time stays where it is.
const LEAST_SHARE: f64 = 0.01;

/// The functions in which a run spends its time.
pub fn functions(run: &TimedRun) -> impl Iterator<Item = String> {
    let mut seconds = BTreeMap::<&str, f64>::new();
    for hit in run.hits.iter().filter(|hit| hit.site.place.is_some()) {
        *seconds.entry(&hit.site.function).or_default() += hit.seconds;
    }
    let least = LEAST_SHARE * seconds.values().sum::<f64>();
    seconds.into_iter().filter(move |(_, seconds)| *seconds >= least).map(|(name, _)| name.into())
}

/// The subject, with those of the functions `names` that it has set free to move. Compiling may take up to `limit`.
pub fn movable(contender: &Contender, names: &BTreeSet<String>, limit: Duration) -> Result<Contender> {
    let Some(project) = &contender.project else { return Ok(contender.clone()) };
    let as_built = found(project.code.iter().map(AsRef::as_ref), names)?;
    let symbols: BTreeSet<_> =
        as_built.iter().map(|(name, symbol, _)| (name.clone(), symbol.clone())).collect();
    if symbols.len() < 2 {
        return Ok(contender.clone());
    }
    let project = project.with_function_sections(symbols.iter().map(|(name, _)| &**name), limit)?;
    let movable = Contender { project: Some(Arc::new(project)), movable: symbols, ..contender.clone() };
    // Samples find their way back to the loops as built by their offsets in the function.
    let folder = Scratch::new()?;
    let linked = movable.link(Layout::default(), &folder.path().canonicalize()?)?;
    let files = linked.libraries.iter().map(|(library, _)| &**library).chain([&*linked.program]);
    let moved = found(files, names)?;
    let changed =
        as_built.iter().find(|own| !moved.iter().any(|other| (&own.0, own.2) == (&other.0, other.2)));
    ensure!(changed.is_none(), "moving {} changes its code", changed.map_or("", |changed| &changed.0));
    Ok(movable)
}

/// The name, symbol and size of each function of `names` in these files.
fn found<'a>(
    files: impl Iterator<Item = &'a Path>,
    names: &BTreeSet<String>,
) -> Result<Vec<(String, String, u64)>> {
    let mut found = Vec::new();
    for file in files {
        let wanted = FunctionMap::read(file)?.functions.into_iter().filter(|own| names.contains(&own.name));
        found.extend(wanted.map(|own| (own.name, own.symbol, own.ranges[0].end - own.ranges[0].start)));
    }
    Ok(found)
}
