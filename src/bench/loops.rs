//! Self time by source loop: samples, booked to the ledger of the programs as built.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outlined::Outlined;
use super::placement::{self, Suspect};
use super::places::{LoopPlace, LoopTime};
use super::samples::{Design, Hit, SampledSite, TimedPair, TimedRun};
use super::shares::{self, TimeChange};
use super::{Contender, Outcome};
use crate::compare;
use crate::loops::Loop;
use crate::native;
use crate::weigh::{Ledger, LoopMap};

/// Fills in the outcome's loops, and those of them whose placement explains a difference.
pub fn add(outcome: &mut Outcome, contenders: &[Contender; 2]) -> Result<()> {
    let pairs = &outcome.samples;
    let Some(as_built) = Design::as_built(pairs, outcome.standard).filter(|_| !outcome.functions.is_empty())
    else {
        return Ok(());
    };
    // A function that was hot on one side only must be read on both, for its loops to pair.
    let hot: BTreeSet<&str> = outcome.functions.iter().map(|function| &*function.name).collect();
    let read = |files: &Vec<PathBuf>| {
        native::read_chosen(files, &native::Options::default(), &|_, function| hot.contains(&*function.name))
    };
    let files = own_files(pairs, contenders)?;
    if files.iter().any(Vec::is_empty) {
        return Ok(());
    }
    let builds = [read(&files[0])?, read(&files[1])?];
    let comparison = compare::compare(&builds[0], &builds[1], &compare::Options::default());
    let over_layouts = Design::over_layouts(pairs, outcome.standard);
    let design = over_layouts.as_ref().unwrap_or(&as_built);
    let outlined = Outlined::find(design);
    let maps = [0, 1].map(|side| LoopMap::new(&builds[side], |path| position(&files[side], path.as_ref())));
    let mut timed = Timed { ledger: Ledger::open(&comparison), maps, files };
    for (side, run) in design.pairs.iter().flat_map(|pair| pair.runs.each().into_iter().enumerate()) {
        outlined.charges(run).for_each(|(site, seconds)| timed.book(side, site, seconds));
    }
    timed.ledger.join_moved_work();

    let source = |account| {
        let rows = timed.ledger.rows(account).iter().map(|&row| &comparison.rows[row]);
        rows.min_by_key(|row| row.pair().is_none()).map(LoopPlace::of)
    };
    let parts = |side: usize, run: &TimedRun| -> Vec<(usize, f64)> {
        outlined
            .charges(run)
            .filter_map(|(site, seconds)| Some((timed.row_of(side, site)?, seconds)))
            .collect()
    };
    let time = |(account, change)| Some(LoopTime { source: source(account)?, change });
    outcome.loops = shares::compare(design, outcome.standard, parts).into_iter().filter_map(time).collect();
    agree_with_functions(&mut outcome.loops, &outcome.functions);

    let suspect = |(account, change): (usize, TimeChange)| {
        let [old, new] = [0, 1].map(|side| timed.hottest(account, &as_built, side));
        let moves = |side| Some(timed.hits(account, over_layouts.as_ref()?, side).any(|hit| hit.site.moved));
        let pinned = moves(0) == Some(false) && moves(1) == Some(false);
        Some(Suspect { source: source(account)?, as_built: change, loops: [old?, new?], pinned })
    };
    let changed = shares::compare(&as_built, outcome.standard, parts);
    let suspects = changed.into_iter().filter(|(_, change)| change.verdict.is_change()).filter_map(suspect);
    outcome.placement = suspects.filter_map(|suspect| placement::examine(suspect, outcome)).collect();
    Ok(())
}

/// Loops and functions are tested as two families, so equal figures could get two verdicts. A loop that is
/// all of its function's time takes the function's.
fn agree_with_functions(loops: &mut [LoopTime], functions: &[super::FunctionTime]) {
    let is_all = |part: shares::Time, whole: shares::Time| {
        (part.seconds - whole.seconds).abs() <= 0.02 * whole.seconds
    };
    for time in loops.iter_mut() {
        let own =
            functions.iter().find(|function| function.name == time.source.function).map(|own| &own.change);
        if let Some(own) =
            own.filter(|own| is_all(time.change.old, own.old) && is_all(time.change.new, own.new))
        {
            time.change = own.clone();
        }
    }
    loops.sort_by_key(|time| !time.change.verdict.is_change());
}

/// The sampled files of each side, without the libraries that both share.
fn own_files(pairs: &[TimedPair], contenders: &[Contender; 2]) -> Result<[Vec<PathBuf>; 2]> {
    let files = [0, 1].map(|side| {
        let hits = pairs.iter().flat_map(|pair| &pair.runs.each()[side].hits);
        hits.filter_map(|hit| Some(&*hit.site.place.as_ref()?.0)).collect::<BTreeSet<&Path>>()
    });
    let mut own = [Vec::new(), Vec::new()];
    for side in 0..2 {
        let program = contenders[side].program.canonicalize()?;
        let is_own = |file: &&&Path| **file == program || !files[1 - side].contains(*file);
        own[side] = files[side].iter().filter(is_own).map(PathBuf::from).collect();
    }
    Ok(own)
}

fn position(files: &[PathBuf], file: &Path) -> Option<usize> {
    files.iter().position(|each| each.as_os_str() == file.as_os_str())
}

/// A ledger of seconds, and the way into it from a sample.
struct Timed<'a> {
    ledger: Ledger,
    maps: [LoopMap<'a>; 2],
    files: [Vec<PathBuf>; 2],
}

impl<'a> Timed<'a> {
    fn machine_loop(&self, side: usize, site: &SampledSite) -> Option<usize> {
        let (file, address) = site.place.as_ref()?;
        self.maps[side].at(position(&self.files[side], file)?, *address)
    }

    fn book(&mut self, side: usize, site: &SampledSite, seconds: f64) {
        let machine_loop = self.machine_loop(side, site).map(|index| (self.maps[side].build, index));
        self.ledger.book_seconds(side, &site.function, machine_loop, seconds);
    }

    /// The account in whose row a sample's time stands.
    fn row_of(&self, side: usize, site: &SampledSite) -> Option<usize> {
        self.ledger.shown_under(side, &site.function, self.machine_loop(side, site))
    }

    fn hits<'d>(&self, account: usize, design: &Design<'d>, side: usize) -> impl Iterator<Item = &'d Hit> {
        let hits = design.pairs.iter().flat_map(move |&pair| &pair.runs.each()[side].hits);
        hits.filter(move |hit| self.row_of(side, &hit.site) == Some(account))
    }

    fn hottest(&self, account: usize, design: &Design, side: usize) -> Option<&'a Loop> {
        let mut seconds = BTreeMap::<usize, f64>::new();
        for hit in self.hits(account, design, side) {
            self.machine_loop(side, &hit.site)
                .into_iter()
                .for_each(|index| *seconds.entry(index).or_default() += hit.seconds);
        }
        let hottest = seconds.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        hottest.map(|(index, _)| &self.maps[side].build.loops[index])
    }
}
