//! Self time by source loop: samples, joined to the loops of the programs as built.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::outlined::Outlined;
use super::placement::{self, Suspect};
use super::samples::{Design, Hit, Pair, Run, Site};
use super::shares::{self, Change};
use super::{Outcome, Subject};
use crate::compare::{self, Row};
use crate::loops::{Build, Loop};
use crate::native;

/// A source loop, as the new side has it if it does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Source {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
    /// `FILE:LINE`, or an address where there is no debug information.
    pub label: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoopTime {
    #[serde(flatten)]
    pub source: Source,
    /// Without the time of inner loops and calls that both sides have.
    #[serde(flatten)]
    pub change: Change,
}

/// Fills in the outcome's loops, and those of them whose placement explains a difference.
pub fn add(outcome: &mut Outcome, subjects: &[Subject; 2]) -> Result<()> {
    let pairs = &outcome.samples;
    let Some(as_built) = Design::as_built(pairs, outcome.standard).filter(|_| !outcome.functions.is_empty())
    else {
        return Ok(());
    };
    // A function that was hot on one side only must be read on both, for its loops to pair.
    let hot: BTreeSet<&str> = outcome.functions.iter().map(|function| &*function.name).collect();
    let read = |files: Vec<PathBuf>| {
        native::read_chosen(&files, &native::Options::default(), &|_, function| hot.contains(&*function.name))
    };
    let files = own_files(pairs, subjects)?;
    if files.iter().any(Vec::is_empty) {
        return Ok(());
    }
    let [old, new] = files.map(read);
    let (old, new) = (old?, new?);
    let rows = compare::compare(&old, &new, &compare::Options::default()).rows;
    let mut maps = [Map::new(&old), Map::new(&new)];
    let sources = group(&rows, &mut maps);
    join_one_sided(&mut maps);

    let over_layouts = Design::over_layouts(pairs, outcome.standard);
    let outlined = Outlined::find(over_layouts.as_ref().unwrap_or(&as_built));
    let parts = |side: usize, run: &Run| -> Vec<(usize, f64)> {
        let part = |(site, seconds)| Some((maps[side].source_of(maps[side].innermost(site)?)?, seconds));
        outlined.charges(run).filter_map(part).collect()
    };
    let times = shares::compare(over_layouts.as_ref().unwrap_or(&as_built), outcome.standard, parts);
    let time = |(source, change): (usize, Change)| LoopTime { source: sources[source].clone(), change };
    outcome.loops = times.into_iter().map(time).collect();

    let suspect = |(source, change): (usize, Change)| {
        let [old, new] = [0, 1].map(|side| maps[side].hottest(source, &as_built, side));
        let moves = |side: usize| {
            Some(maps[side].hits(source, over_layouts.as_ref()?, side).any(|(_, hit)| hit.site.moved))
        };
        let pinned = moves(0) == Some(false) && moves(1) == Some(false);
        Some(Suspect { source: sources[source].clone(), as_built: change, loops: [old?, new?], pinned })
    };
    let changed = shares::compare(&as_built, outcome.standard, parts);
    let suspects = changed.into_iter().filter(|(_, change)| change.verdict.is_change()).filter_map(suspect);
    outcome.placement = suspects.filter_map(|suspect| placement::examine(suspect, outcome)).collect();
    Ok(())
}

/// The sampled files of each side, without the libraries that both share.
fn own_files(pairs: &[Pair], subjects: &[Subject; 2]) -> Result<[Vec<PathBuf>; 2]> {
    let files = [0, 1].map(|side| {
        let hits = pairs.iter().flat_map(|pair| &pair.runs.each()[side].hits);
        hits.filter_map(|hit| Some(&*hit.site.place.as_ref()?.0)).collect::<BTreeSet<&Path>>()
    });
    let mut own = [Vec::new(), Vec::new()];
    for side in 0..2 {
        let program = subjects[side].program.canonicalize()?;
        let is_own = |file: &&&Path| **file == program || !files[1 - side].contains(*file);
        own[side] = files[side].iter().filter(is_own).map(PathBuf::from).collect();
    }
    Ok(own)
}

/// Numbers the source loops. Inlined copies count as one loop, since the sides may inline differently.
fn group(rows: &[Row], maps: &mut [Map; 2]) -> Vec<Source> {
    let mut numbers = BTreeMap::new();
    let mut sources = Vec::new();
    for row in rows {
        let subject = row.subject();
        let place = row.short_file().zip(subject.line);
        let number = *numbers.entry(place.ok_or(row.group)).or_insert_with(|| {
            let label = match place {
                Some((file, line)) => format!("{file}:{line}"),
                None => format!("{:#x}", subject.origin.position),
            };
            let (file, function) = (subject.file.clone(), subject.function.clone());
            sources.push(Source { file, line: subject.line, function, label });
            sources.len() - 1
        });
        for (map, machine_loop) in maps.iter_mut().zip([&row.old, &row.new]) {
            if let Some(machine_loop) = machine_loop {
                map.sources.entry(machine_loop.index).or_insert(number);
            }
        }
    }
    sources
}

/// Counts a loop that only one side has with the loop around it, where the other side does that work.
fn join_one_sided(maps: &mut [Map; 2]) {
    let [old, new] = maps.each_ref().map(|map| map.sources.values().copied().collect::<BTreeSet<_>>());
    let on_both = &old & &new;
    for map in maps {
        let joined = |(&index, &own): (&usize, &usize)| {
            let mut sources = map.build.outwards(index).filter_map(|at| map.source_of(at));
            (index, sources.find(|source| on_both.contains(source)).unwrap_or(own))
        };
        map.sources = map.sources.iter().map(joined).collect();
    }
}

/// A range of code, and the position of a loop that has it.
type LoopRange<'a> = (&'a Range<u64>, usize);

/// Finds one side's loops by address.
struct Map<'a> {
    build: &'a Build,
    /// By file and function, innermost loops first.
    ranges: FxHashMap<(&'a Path, &'a str), Vec<LoopRange<'a>>>,
    /// The source loop of each machine loop.
    sources: FxHashMap<usize, usize>,
}

impl<'a> Map<'a> {
    fn new(build: &'a Build) -> Self {
        let mut order: Vec<_> = (0..build.loops.len()).collect();
        order.sort_by_cached_key(|&index| std::cmp::Reverse(build.outwards(index).count()));
        let mut ranges = FxHashMap::<_, Vec<_>>::default();
        for index in order {
            let found = &build.loops[index];
            let list = ranges.entry((Path::new(&found.origin.path), &*found.function)).or_default();
            list.extend(found.ranges.iter().map(|range| (range, index)));
        }
        Map { build, ranges, sources: FxHashMap::default() }
    }

    fn innermost(&self, site: &Site) -> Option<usize> {
        let (file, address) = site.place.as_ref()?;
        let ranges = self.ranges.get(&(&**file, &*site.function))?;
        ranges.iter().find(|(range, _)| range.contains(address)).map(|(_, index)| *index)
    }

    fn source_of(&self, machine_loop: usize) -> Option<usize> {
        self.sources.get(&machine_loop).copied()
    }

    /// The hits in a source loop, each with its machine loop.
    fn hits(&self, source: usize, design: &'a Design, side: usize) -> impl Iterator<Item = (usize, &'a Hit)> {
        let hits = design.pairs.iter().flat_map(move |pair| &pair.runs.each()[side].hits);
        let located = hits.filter_map(|hit| Some((self.innermost(&hit.site)?, hit)));
        located.filter(move |(index, _)| self.source_of(*index) == Some(source))
    }

    fn hottest(&self, source: usize, design: &'a Design, side: usize) -> Option<&'a Loop> {
        let mut seconds = BTreeMap::<usize, f64>::new();
        self.hits(source, design, side)
            .for_each(|(index, hit)| *seconds.entry(index).or_default() += hit.seconds);
        seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| &self.build.loops[index])
    }
}
