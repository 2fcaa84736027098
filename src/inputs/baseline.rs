//! A build saved by `cyclediff loops --format json`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::walk::{head, is_json};
use crate::loops::{Build, Loop};

/// The newest `schema` that this version understands.
const NEWEST_SCHEMA: u32 = 1;

#[derive(Deserialize)]
struct Envelope {
    schema: u32,
    /// Only a build has these at its top level; a comparison has them under `old` and `new`.
    #[serde(rename = "basis")]
    _basis: IgnoredAny,
    #[serde(rename = "loops")]
    _loops: IgnoredAny,
    cpu: Option<String>,
}

fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let shown = path.display();
    serde_json::from_str(&crate::text::read(path)?).with_context(|| {
        format!("{shown} is not a whole report of `cyclediff loops --format json`; save it again")
    })
}

pub fn read(path: &Path, ignore_placement: bool) -> Result<Build> {
    let shown = path.display();
    let Envelope { schema, .. } = parse(path)?;
    ensure!(schema <= NEWEST_SCHEMA, "{shown} has schema {schema}, from a later cyclediff; upgrade this one");
    let mut build: Build = parse(path)?;
    for (index, found) in build.loops.iter().enumerate() {
        let mut ancestors = std::iter::successors(found.parent, |parent| build.loops.get(*parent)?.parent);
        let is_nested_well = ancestors.by_ref().take(1000).all(|parent| parent < build.loops.len());
        let is_positive =
            [found.ii, found.eii, found.unroll.map(f64::from)].iter().flatten().all(|n| *n > 0.0);
        ensure!(
            is_nested_well && ancestors.next().is_none() && is_positive,
            "{shown} is damaged: loop {index} has an impossible parent or cost; save it again"
        );
    }
    if ignore_placement {
        build.loops.iter_mut().for_each(Loop::forget_placement);
    }
    Ok(build)
}

/// The CPU model that a saved build was costed for, if `path` is one.
pub fn cpu(path: &Path) -> Option<String> {
    (path.is_file() && is_json(&head(path).ok()?)).then(|| parse::<Envelope>(path).ok()?.cpu)?
}
