//! A build saved by `cyclediff loops --format baseline` or `--format json`.

mod compact;
mod rows;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

pub use compact::write;

use super::walk::{head, is_json};
use crate::loops::{Basis, Build, Digest, Loop, Method, Way};
use crate::schema::{BuildRecord, Convert};

/// The newest `schema` that this version understands.
const NEWEST_SCHEMA: u32 = compact::SCHEMA;

/// The models of the first release, whose baselines record only a name.
const FIRST_MODELS: [(&str, Digest); 14] = [
    ("znver2", 7160876586060),
    ("znver3", 7474317442812),
    ("znver4", 8383970025997),
    ("haswell", 7876243939562),
    ("skylake", 7013153329690),
    ("skylake-avx512", 8051052848674),
    ("icelake-server", 8038346957865),
    ("alderlake", 7160769957534),
    ("sapphirerapids", 8094477288087),
    ("neoverse-v2", 11464287659460),
    ("neoverse-v1", 9849656855445),
    ("neoverse-n1", 6524317658655),
    ("cortex-a72", 5816715847126),
    ("cortex-a55", 6515878649249),
];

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
        format!("{shown} is not a whole report of `cyclediff loops`, as a baseline or JSON; save it again")
    })
}

pub fn read(path: &Path, ignore_placement: bool) -> Result<Build> {
    let shown = path.display();
    let Envelope { schema, .. } = parse(path)?;
    ensure!(schema <= NEWEST_SCHEMA, "{shown} has schema {schema}, from a later cyclediff; upgrade this one");
    let mut build: Build = match schema {
        compact::SCHEMA => {
            compact::read(parse(path)?).with_context(|| format!("{shown} is damaged; save it again"))?
        }
        _ => parse::<BuildRecord>(path)?.convert(),
    };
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
    if build.method.is_none() && build.basis == Basis::Estimated {
        upgrade_first_release(&mut build);
    }
    if ignore_placement {
        build.loops.iter_mut().for_each(Loop::forget_placement);
    }
    Ok(build)
}

/// Works out what later versions save, as far as the first release's figures tell it.
fn upgrade_first_release(build: &mut Build) {
    let model =
        FIRST_MODELS.iter().find(|(name, _)| Some(*name) == build.cpu.as_deref()).map(|(_, digest)| *digest);
    build.method = Some(Method { analysis: 1, model });
    for found in &mut build.loops {
        let Some(code) = &mut found.traits.code else { continue };
        let cycles = found
            .ii_range
            .map_or((code.ii_anywhere, code.ii_anywhere), |(low, high)| (low.min(code.ii_anywhere), high));
        code.ways = vec![Way { cycles, ..Way::default() }];
        code.contents.callees = found.traits.calls.iter().filter_map(|call| call.callee.clone()).collect();
    }
}

/// The CPU model that a saved build was costed for, if `path` is one.
pub fn cpu(path: &Path) -> Option<String> {
    (path.is_file() && is_json(&head(path).ok()?)).then(|| parse::<Envelope>(path).ok()?.cpu)?
}
