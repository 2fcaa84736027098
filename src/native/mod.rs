//! Turns compiled programs into loops.
//!
//! For each function: `flow` finds the machine loops, `naming` says which source loop each was
//! made from, `trip` prices a path round it, `family` gives unroll factors and roles, and
//! `describe` writes all that in the shared vocabulary.

mod analysis;
mod callees;
mod describe;
mod digest;
mod fallbacks;
mod family;
mod flattened;
mod function;
mod listing;
mod memory;
mod merge;
mod naming;
mod nests;
mod outline;
mod reader;
mod sites;
mod sketch;
mod sources;
mod tally;
mod trip;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use rayon::prelude::*;

use crate::binary::{File, Function, Object};
use crate::cpu::{self, Model};
use crate::isa::Architecture;
use crate::loops::Build;
use reader::{Reader, Reading};
use sources::Texts;
pub use trip::price;

/// Raise it with any change that gives some loop other figures, so that saved builds are known to be older.
pub const ANALYSIS: u32 = 3;

#[derive(Clone, Default)]
pub struct Options {
    /// A model's name or file. The default suits the host and the input.
    pub cpu: Option<String>,
    /// Whether to fill `Loop::body`.
    pub bodies: bool,
    pub ignore_placement: bool,
    /// Whether to fill `Build::functions`, which takes decoding those without loops too.
    pub functions: bool,
    /// The source functions whose text the other side of a comparison lacks. See `Sources`.
    pub unread: BTreeSet<String>,
    /// See `Build::mirror`.
    pub mirror: Option<PathBuf>,
}

/// The loops of executables, libraries, objects and archives, as one build.
pub fn read(files: &[PathBuf], options: &Options) -> Result<Build> {
    read_chosen(files, options, &|_, _| true)
}

type Choice<'a> = dyn Fn(&Object, &Function) -> bool + Sync + 'a;

/// The same, for only some of their functions.
pub fn read_chosen(files: &[PathBuf], options: &Options, chosen: &Choice) -> Result<Build> {
    let job = Job { options, chosen, model: OnceLock::new(), texts: Texts::new(options.mirror.clone()) };
    let results: Vec<Result<Reading>> = files.par_iter().flat_map(|path| job.read_file(path)).collect();
    let (mut readings, mut failures) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(reading) => readings.push(reading),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    let Some((_, model)) = job.model.into_inner() else {
        bail!(failures.into_iter().next().unwrap_or_else(|| no_code(files)));
    };
    if let [first, rest @ ..] = &readings[..]
        && let Some(other) = rest.iter().find(|other| other.architecture != first.architecture)
    {
        let [first, other] =
            [first, other].map(|each| format!("{} is {}", each.name, each.architecture.isa().name()));
        bail!("mixed architectures: {first}, but {other}; give one architecture's files at a time");
    }
    let model = model?;
    let ablest = cpu::ablest(readings.iter().filter_map(|reading| reading.usual_cpu));
    if let Some(name) = ablest.filter(|&name| options.cpu.is_none() && name != model.name()) {
        return read_chosen(files, &Options { cpu: Some(name.into()), ..options.clone() }, chosen);
    }
    Ok(merge::build(readings, &model, failures))
}

fn no_code(files: &[PathBuf]) -> String {
    let name = files.first().map_or("the input".into(), |path| path.to_string_lossy());
    format!("{name} holds no machine code; give the program or the objects themselves")
}

/// What the objects of one build share.
struct Job<'a> {
    options: &'a Options,
    chosen: &'a Choice<'a>,
    /// For the architecture of whichever object came first. Any other ends the job.
    model: OnceLock<(Architecture, Result<Model>)>,
    texts: Texts,
}

impl Job<'_> {
    fn read_file(&self, path: &Path) -> Vec<Result<Reading>> {
        let file = match File::open(path) {
            Ok(file) => file,
            Err(error) => return vec![Err(error)],
        };
        if file.is_debug_only() {
            return Vec::new();
        }
        let read = |object: Result<Object>| {
            let object = object?;
            let architecture = object.target.architecture;
            let cpu = self.options.cpu.as_deref().or(object.target.usual_cpu);
            let select = || (architecture, Model::select(cpu, architecture));
            Ok(match self.model.get_or_init(select) {
                (first, Ok(model)) if *first == architecture => {
                    Reader::new(&object, model, self.options, &self.texts).read(self.chosen)
                }
                _ => Reading::empty(&object),
            })
        };
        let suits_cpu = |architecture| Model::select(self.options.cpu.as_deref(), architecture).is_ok();
        file.objects_for(suits_cpu).into_par_iter().map(read).collect()
    }
}
