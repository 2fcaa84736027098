//! Two runs side by side, by function.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Binaries, CountedFunction, FunctionPath, Heading, Run, Summary, Tally, file};
use crate::cpu::Model;

#[derive(Serialize)]
pub struct Difference {
    pub old: Heading,
    pub new: Heading,
    pub totals: Change,
    /// The largest change in instructions, up or down, comes first.
    pub functions: Vec<FunctionChange>,
    /// If both runs counted them. The largest change in count comes first.
    pub paths: Option<Vec<PathChange>>,
}

/// The paths of a function that have the same source lines, or without lines the same blocks.
#[derive(Serialize)]
pub struct PathChange {
    pub function: String,
    pub object: String,
    pub file: Option<String>,
    pub lines: Vec<u32>,
    /// Only if there are no lines.
    pub blocks: Vec<u64>,
    /// How often they ran.
    pub old: u64,
    pub new: u64,
}

#[derive(Serialize)]
pub struct FunctionChange {
    pub name: String,
    pub object: String,
    #[serde(flatten)]
    pub change: Change,
}

/// `None` on a side where it did not run.
#[derive(Default, Serialize)]
pub struct Change {
    pub old: Option<Tally>,
    pub new: Option<Tally>,
}

impl Change {
    pub fn sides(&self) -> [Option<&Tally>; 2] {
        [self.old.as_ref(), self.new.as_ref()]
    }

    pub fn instructions_added(&self) -> i128 {
        let [old, new] = self.sides().map(|side| i128::from(side.map_or(0, Tally::instructions)));
        new - old
    }
}

impl Difference {
    /// A function's clones and parts count as one.
    pub fn of([mut old, mut new]: [Run; 2], model: &Model) -> Difference {
        if let Some(note) = why_unsimulated([&old, &new], model) {
            new.notes.extend((old.simulation.is_some() || new.simulation.is_some()).then_some(note));
            [&mut old, &mut new].into_iter().for_each(Run::forget_simulation);
        }
        let runs = [&old, &new];
        // Only paths need source lines.
        let binaries = (old.has_paths && new.has_paths).then(Binaries::default);
        let names = shared_names(runs);
        let [old, new] = runs.map(|run| Summary::of(run, model, binaries.as_ref(), Some(0)));
        let mut changes = BTreeMap::<_, Change>::new();
        for (side, summary) in [&old, &new].into_iter().enumerate() {
            for function in &summary.functions {
                let change = changes.entry(names[side][function.index].clone()).or_default();
                let tally = if side == 0 { &mut change.old } else { &mut change.new };
                tally.get_or_insert_default().merge(&function.tally);
            }
        }
        let row = |((object, name), change)| FunctionChange { name, object, change };
        let mut functions: Vec<_> = changes.into_iter().map(row).collect();
        functions.sort_by_cached_key(|row| {
            let size = row.change.new.as_ref().map_or(0, Tally::instructions);
            std::cmp::Reverse((row.change.instructions_added().abs(), size))
        });
        let paths = binaries.map(|_| path_changes([&old, &new], &names));
        let totals = Change { old: Some(old.totals), new: Some(new.totals) };
        Difference { old: old.heading, new: new.heading, totals, functions, paths }
    }
}

/// Simulated cycles do not compare with estimated ones. Unless both runs have them for `model`, both go without, and
/// this says why.
pub fn why_unsimulated(runs: [&Run; 2], model: &Model) -> Option<String> {
    let lacking = runs.iter().find(|run| !run.is_simulated_for(model))?;
    let reason = match &lacking.simulation {
        Some(other) => format!("was simulated for {}, not {}", other.cpu, model.name()),
        None => "was counted without --simulate".into(),
    };
    Some(format!("{} {reason}, so both sides lack mispredictions and cache misses", lacking.name))
}

fn path_changes(summaries: [&Summary; 2], names: &[Vec<(String, String)>; 2]) -> Vec<PathChange> {
    let mut changes = BTreeMap::new();
    for (side, summary) in summaries.into_iter().enumerate() {
        for function in &summary.functions {
            let (object, name) = &names[side][function.index];
            for FunctionPath { row, file, .. } in function.paths.iter().flatten() {
                let blocks = if row.lines.is_empty() { &row.blocks[..] } else { &[] };
                let change =
                    changes.entry((object, name, &row.lines, blocks)).or_insert_with(|| PathChange {
                        function: name.clone(),
                        object: object.clone(),
                        file: file.clone(),
                        lines: row.lines.clone(),
                        blocks: blocks.into(),
                        old: 0,
                        new: 0,
                    });
                let count = if side == 0 { &mut change.old } else { &mut change.new };
                *count = count.saturating_add(row.at_least);
            }
        }
    }
    let mut changes: Vec<_> = changes.into_values().collect();
    changes.sort_by_key(|change| std::cmp::Reverse((change.old.abs_diff(change.new), change.new)));
    changes
}

/// The object and name by which each function of each run is compared. Names that are made up from
/// addresses mean nothing in another build, so those functions go together.
pub fn shared_names(runs: [&Run; 2]) -> [Vec<(String, String)>; 2] {
    let objects = shared_object_names(runs);
    [0, 1].map(|side| {
        let is_shared = |object: &file::Object| {
            runs[1 - side].objects.iter().any(|other| other.identity == object.identity)
        };
        let is_shared: Vec<bool> = runs[side].objects.iter().map(is_shared).collect();
        let name = |function: &CountedFunction| {
            let name = if function.is_named() || is_shared[function.object] {
                &function.name
            } else {
                "(without symbols)"
            };
            (objects[side][function.object].clone(), name.to_string())
        };
        runs[side].functions.iter().map(name).collect()
    })
}

/// A name for each object of each run, which is the same for two builds of one thing: the two programs,
/// one file under two names, or two versions of a library. The new side's name is kept.
pub fn shared_object_names([old, new]: [&Run; 2]) -> [Vec<String>; 2] {
    let programs = [old, new].map(|run| run.processes[0].program);
    let stem = |name: &str| name.split(".so").next().unwrap_or(name).to_string();
    let is_gone = |name: &str| new.objects.iter().all(|other| other.name() != name);
    let is_fresh = |name: &str| old.objects.iter().all(|other| other.name() != name);
    let rename = |(at, object): (usize, &file::Object)| {
        let program = programs[1].filter(|_| programs[0] == Some(at)).map(|program| &new.objects[program]);
        let fresh = || new.objects.iter().filter(|other| is_gone(object.name()) && is_fresh(other.name()));
        let twin = program
            .or_else(|| fresh().find(|other| other.identity == object.identity))
            .or_else(|| fresh().find(|other| stem(other.name()) == stem(object.name())))
            .or_else(|| fresh().find(|other| share_functions([old, new], at, other)));
        twin.unwrap_or(object).name().to_string()
    };
    [
        old.objects.iter().enumerate().map(rename).collect(),
        new.objects.iter().map(|each| each.name().into()).collect(),
    ]
}

/// Whether most functions that ran in one object are named as in the other, as in `libold.so` and `libnew.so`.
fn share_functions([old, new]: [&Run; 2], object: usize, other: &file::Object) -> bool {
    let in_new = new.functions.iter().filter(|function| new.objects[function.object] == *other);
    let known: std::collections::HashSet<&str> = in_new.map(|function| function.name.as_str()).collect();
    let own =
        || old.functions.iter().filter(|function| function.object == object && !function.is_boilerplate());
    2 * own().filter(|function| known.contains(function.name.as_str())).count() > own().count()
}
