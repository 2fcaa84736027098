//! The loops that ran: their entries, trips and hottest paths.

use std::collections::BTreeMap;

use serde::Serialize;

use super::paths::Path;
use super::source::{Position, Source};
use super::{CountedFunction, Estimate, Tally};
use crate::flow::Step;
use crate::isa::Instruction;
use crate::loops::{InlinedCall, Loop, Role};

const PATHS_REPORTED: usize = 5;

/// One machine loop. What comes from the binary is `None` without it.
#[derive(Serialize)]
pub struct LoopRow {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
    pub object: String,
    /// The link address of its header.
    pub address: u64,
    /// That of the loop around it.
    pub parent_address: Option<u64>,
    pub role: Option<Role>,
    pub unroll: Option<u32>,
    pub entries: u64,
    pub trips: u64,
    pub average_trips: Option<f64>,
    /// Source iterations: `trips` times `unroll`.
    pub iterations: Option<u64>,
    /// Its part of what all versions of its source loop did in this function.
    pub share_of_iterations: Option<f64>,
    pub share_of_instructions: Option<f64>,
    pub paths: Vec<PathRow>,
    /// Without its inner loops.
    #[serde(flatten)]
    pub tally: Tally,
    /// The instructions that each source line ran in it, most first.
    #[serde(skip)]
    pub lines: Vec<(Position, u64)>,
}

#[derive(Serialize)]
pub struct PathRow {
    pub at_least: u64,
    pub at_most: u64,
    /// Whether every trip along it was the last of its entry.
    pub leaves: bool,
    /// The address of each block. An inner loop appears as its header.
    pub blocks: Vec<u64>,
    /// The lines on it, in order, where the loop's own file has them.
    pub lines: Vec<u32>,
}

/// A function's loops. `tallies` go with `estimate.loops`.
pub(super) fn rows(
    function: &CountedFunction,
    object: &str,
    estimate: &Estimate,
    source: &Source,
    tallies: Vec<Tally>,
) -> Vec<LoopRow> {
    let mut versions: BTreeMap<(&str, u32, &[InlinedCall]), Vec<usize>> = BTreeMap::new();
    let mut rows = Vec::new();
    for ((counted, node), tally) in estimate.loops.iter().zip(&estimate.forest.loops).zip(tallies) {
        let known = source.loop_at(counted.address);
        if let Some(Loop { file: Some(file), line: Some(line), inlined, .. }) = known {
            versions.entry((file, *line, inlined)).or_default().push(rows.len());
        }
        // The blocks that ran can form a loop that the whole function's graph heads elsewhere.
        let near = || estimate.code[node.header].iter().find_map(|each| source.line(each.address));
        let (file, line) = match known {
            Some(known) => (known.file.clone(), known.line),
            None => near().map(|(file, line)| (file.to_string(), line)).unzip(),
        };
        let unroll = known.and_then(|known| known.unroll);
        let mut lines = Lines::new(file.clone(), estimate, source);
        let paths =
            counted.paths.iter().take(if function.paths.is_some() { usize::MAX } else { PATHS_REPORTED });
        rows.push(LoopRow {
            paths: paths.map(|path| path_row(path, function, estimate, &mut lines)).collect(),
            file,
            line,
            function: function.name.clone(),
            object: object.into(),
            address: counted.address,
            parent_address: node.parent.map(|parent| estimate.loops[parent].address),
            role: known.map(|known| known.role),
            unroll,
            entries: counted.entries,
            trips: counted.trips,
            average_trips: (counted.entries > 0).then(|| counted.trips as f64 / counted.entries as f64),
            iterations: unroll.map(|unroll| counted.trips.saturating_mul(unroll.into())),
            share_of_iterations: None,
            share_of_instructions: None,
            tally,
            lines: Vec::new(),
        });
    }
    versions.values().for_each(|versions| share_out(&mut rows, versions));
    rows
}

/// A path through a function, from its entry or a loop's header to a back edge or its way out.
#[derive(Serialize)]
pub struct FunctionPath {
    #[serde(flatten)]
    pub row: PathRow,
    /// The file that has its `lines`.
    pub file: Option<String>,
    pub instructions: u64,
}

/// All of a function's paths, hottest first, if they were counted.
pub(super) fn function_paths(
    function: &CountedFunction,
    estimate: &Estimate,
    source: &Source,
) -> Option<Vec<FunctionPath>> {
    let paths = function.paths.as_ref()?;
    let file = source.positions(function.address).last().map(|(file, _)| file.to_string());
    let mut lines = Lines::new(file.clone(), estimate, source);
    let row = |path: &super::file::Path| FunctionPath {
        row: PathRow {
            at_least: path.count,
            at_most: path.count,
            leaves: path.blocks.last().is_some_and(|&last| function.blocks[last].next.is_empty()),
            blocks: path.blocks.iter().map(|&block| function.blocks[block].address).collect(),
            lines: lines.along(path.blocks.iter().copied()),
        },
        file: file.clone(),
        instructions: path
            .count
            .saturating_mul(path.blocks.iter().map(|&block| estimate.code[block].len() as u64).sum()),
    };
    Some(paths.iter().map(row).collect())
}

/// The lines of one file that gave each block's instructions, or that called what did.
struct Lines<'a, 's> {
    file: Option<String>,
    estimate: &'a Estimate,
    source: &'a Source<'s>,
    known: BTreeMap<usize, Vec<u32>>,
}

impl<'a, 's> Lines<'a, 's> {
    fn new(file: Option<String>, estimate: &'a Estimate, source: &'a Source<'s>) -> Self {
        Lines { file, estimate, source, known: BTreeMap::new() }
    }

    fn along(&mut self, blocks: impl Iterator<Item = usize>) -> Vec<u32> {
        let Some(file) = &self.file else { return Vec::new() };
        let line = |each: &Instruction| {
            self.source.positions(each.address).find(|position| position.0.ends_with(file))
        };
        let mut lines = Vec::new();
        for block in blocks {
            let of_block =
                || self.estimate.code[block].iter().filter_map(line).map(|position| position.1).collect();
            lines.extend(self.known.entry(block).or_insert_with(of_block).iter().filter(|&&line| line > 0));
        }
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

fn path_row(path: &Path, function: &CountedFunction, estimate: &Estimate, lines: &mut Lines) -> PathRow {
    let block = |step: &Step| match *step {
        Step::Block(block) => block,
        Step::Inner(inner) => estimate.forest.loops[inner].header,
    };
    let blocks = path.steps.iter().map(|step| function.blocks[block(step)].address).collect();
    PathRow {
        at_least: path.at_least,
        at_most: path.at_most,
        leaves: path.repeating == 0.0,
        blocks,
        lines: lines.along(path.steps.iter().map(block)),
    }
}

fn share_out(rows: &mut [LoopRow], versions: &[usize]) {
    let iterations: Option<f64> = versions.iter().map(|&at| Some(rows[at].iterations? as f64)).sum();
    let instructions: f64 = versions.iter().map(|&at| rows[at].tally.instructions() as f64).sum();
    for &at in versions {
        let row = &mut rows[at];
        row.share_of_iterations =
            row.iterations.zip(iterations).filter(|(_, all)| *all > 0.0).map(|(own, all)| own as f64 / all);
        row.share_of_instructions = Some(row.tally.instructions() as f64 / instructions);
    }
}
