//! The loop or function to blame, and how to find it again in each trial.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::Serialize;

use super::trial::Trial;
use crate::bench::LINE_BYTES;
use crate::compare::{Cause, Comparison, Filter, Location, Row, Verdict};
use crate::loops::{Build, FunctionSummary, Loop, Role, source};
use crate::passes::switchboard::Focus;
use crate::project::Project;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Loop,
    /// All of a function's code. Its `old` and `new` loops are `None`.
    Function,
}

#[derive(Clone, Serialize)]
pub struct Hotspot {
    pub scope: Scope,
    pub file: String,
    pub line: u32,
    pub function: String,
    /// The static model's view of the two sides.
    pub verdict: Verdict,
    pub causes: Vec<Cause>,
    #[serde(serialize_with = "crate::schema::optional_loop")]
    pub old: Option<Loop>,
    #[serde(serialize_with = "crate::schema::optional_loop")]
    pub new: Option<Loop>,
    /// The other functions that have a copy of the loop.
    pub other_copies: Vec<String>,
    /// Those in which a pass may have met it or its inner loops, before or after inlining.
    #[serde(skip)]
    pub functions: Vec<String>,
    #[serde(skip)]
    pub ratio: Option<f64>,
    /// The last source line of its body.
    #[serde(skip)]
    pub last_line: u32,
    /// Its instructions on each side.
    #[serde(skip)]
    pub listings: [Vec<String>; 2],
    /// The old loop's position in its build.
    #[serde(skip)]
    old_index: Option<usize>,
}

/// How often each mnemonic occurs.
pub type Mnemonics = BTreeMap<String, u32>;

impl Hotspot {
    /// The loop at `location`, or else the worst: in `function` if it has one that changed.
    pub fn choose(
        comparison: &Comparison,
        location: Option<&Location>,
        filter: &Filter,
        function: Option<&str>,
    ) -> Result<Option<Self>> {
        let mains =
            comparison.rows.iter().filter(|row| row.subject().line.is_some() && filter.keeps_row(row));
        let mut rows: Vec<_> = mains.collect();
        let in_function = |row: &Row| function == Some(&row.subject().function) && is_changed(row);
        rows.sort_by_key(|row| {
            (row.subject().role != Role::Main, !in_function(row), row.is_covered, suspicion(row))
        });
        let Some(location) = location else {
            return Ok(rows
                .into_iter()
                .find(|row| is_changed(row))
                .and_then(|row| Hotspot::new(row, comparison)));
        };
        let is_there = |row: &&&Row| row.old.iter().chain(&row.new).any(|side| location.matches(side));
        if let Some(row) = rows.iter().find(is_there) {
            return Ok(Hotspot::new(row, comparison));
        }
        let in_file = rows.iter().map(|row| row.subject()).filter(|found| location.is_file_of(found));
        let mut lines: Vec<_> = in_file.filter_map(|found| found.line).collect();
        lines.sort_by_key(|line| (line.abs_diff(location.line), *line));
        lines.dedup();
        let nearest: Vec<_> = lines.iter().take(5).map(u32::to_string).collect();
        match &nearest[..] {
            [] => bail!("neither build has a loop in {}; leave out --loop to take the worst", location.file),
            _ => bail!(
                "neither build has a loop at {location}; the nearest lines with one: {}",
                nearest.join(", ")
            ),
        }
    }

    fn new(row: &Row, comparison: &Comparison) -> Option<Self> {
        let subject = row.subject();
        let copies = comparison
            .new
            .loops
            .iter()
            .filter(|found| (&found.file, found.line) == (&subject.file, subject.line));
        let others: BTreeSet<_> =
            copies.map(|found| &found.function).filter(|name| **name != subject.function).collect();
        let nests = row.old.iter().chain(&row.new).flat_map(|side| {
            let is_inside = move |at: &usize| side.build.outwards(*at).any(|outer| outer == side.index);
            (0..side.build.loops.len()).filter(is_inside).map(|at| &side.build.loops[at])
        });
        let functions =
            nests.flat_map(|found| found.inlined.iter().map(|call| &call.callee).chain([&found.function]));
        Some(Hotspot {
            scope: Scope::Loop,
            last_line: last_line(row)?,
            listings: [&row.old, &row.new]
                .map(|side| side.iter().flat_map(|side| &side.body).map(|line| line.text.clone()).collect()),
            functions: BTreeSet::from_iter(functions.cloned()).into_iter().collect(),
            file: subject.file.clone()?,
            line: subject.line?,
            function: subject.function.clone(),
            verdict: row.verdict,
            causes: row.causes.clone(),
            old: row.old.as_deref().cloned(),
            new: row.new.as_deref().cloned(),
            other_copies: others.into_iter().cloned().collect(),
            ratio: row.ratio(),
            old_index: row.old.as_ref().map(|old| old.index),
        })
    }

    /// All of the function `name`, if the new side compiled it from a known source.
    pub fn of_function(comparison: &Comparison, sides: &[Trial; 2], name: &str) -> Option<Self> {
        let function = named(comparison.new, name).filter(|function| !function.precompiled)?;
        let change = comparison.functions.iter().find(|change| change.function == name);
        let code = sides.each_ref().map(|side| side.machine_code(name));
        Some(Hotspot {
            scope: Scope::Function,
            file: function.file.clone()?,
            line: function.line?,
            function: name.into(),
            verdict: change.map_or(Verdict::Unknown, |change| change.verdict),
            causes: change.map(|change| change.causes.clone()).unwrap_or_default(),
            old: None,
            new: None,
            other_copies: Vec::new(),
            functions: Vec::new(),
            ratio: change.and_then(|change| change.ratio),
            last_line: code[1].last_line,
            listings: code.map(|code| code.instructions.clone()),
            old_index: None,
        })
    }

    pub fn focus(&self) -> Focus {
        let others = self.functions.iter().filter(|name| **name != self.function);
        Focus {
            functions: [&self.function].into_iter().chain(others).cloned().collect(),
            file: source::file_name(&self.file).into(),
            lines: self.line..=self.last_line,
            is_loop: self.scope == Scope::Loop,
        }
    }

    pub fn sides(&self) -> impl Iterator<Item = &Loop> {
        self.old.iter().chain(&self.new)
    }

    fn row_in<'c>(&self, comparison: &'c Comparison) -> Option<&'c Row<'c>> {
        comparison
            .rows
            .iter()
            .find(|row| row.old.as_ref().is_some_and(|old| Some(old.index) == self.old_index))
    }

    /// Whether a trial differs from the old build for the reason that the new one chiefly does.
    pub fn has_chief_cause_in(&self, comparison: &Comparison) -> bool {
        let of_function = comparison
            .functions
            .iter()
            .filter(|change| self.scope == Scope::Function && change.function == self.function);
        let of_loop = self.row_in(comparison).into_iter().flat_map(|row| &row.causes);
        let mut causes = of_loop.chain(of_function.flat_map(|change| &change.causes));
        self.causes.first().is_none_or(|chief| causes.any(|cause| cause.kind() == chief.kind()))
    }

    /// Its cost in a trial over that in the old build, where the model can tell.
    pub fn ratio_in(&self, comparison: &Comparison) -> Option<f64> {
        if self.scope == Scope::Function {
            let cycles = |build| Some(named(build, &self.function)?.body.cycles.1);
            return Some(cycles(comparison.new)? / cycles(comparison.old)?).filter(|ratio| ratio.is_normal());
        }
        let row = self.row_in(comparison)?;
        match row.verdict {
            Verdict::Degraded | Verdict::Improved => row.ratio(),
            Verdict::Same => Some(1.0),
            _ => None,
        }
    }

    /// An outer loop's cost leaves out its inner loops, so it can look cured when they got far worse.
    pub fn has_slower_inner_loop(&self, comparison: &Comparison) -> bool {
        const FAR_WORSE: f64 = 1.5;
        let is_inner = |old: &Loop| {
            let mut outer = old.parent.into_iter().flat_map(|parent| comparison.old.outwards(parent));
            old.role == Role::Main && outer.any(|at| Some(at) == self.old_index)
        };
        comparison.rows.iter().any(|row| {
            row.pair().is_some_and(|(old, new)| {
                let is_slower = row.verdict == Verdict::Degraded && row.ratio() > Some(FAR_WORSE);
                is_inner(old) && (is_slower || old.traits.calls.is_empty() && !new.traits.calls.is_empty())
            })
        })
    }

    fn main_loops<'b>(&self, build: &'b Build) -> impl Iterator<Item = &'b Loop> {
        build.loops.iter().filter(|found| {
            let same = |side: &Loop| {
                (&side.function, &side.file, side.line) == (&found.function, &found.file, found.line)
            };
            found.role == Role::Main && self.sides().any(same)
        })
    }

    /// Its instructions in a trial: for a loop, those of the main versions. Empty if it has none there.
    pub fn mnemonics(&self, trial: &Trial) -> Mnemonics {
        let mnemonic = |text: &String| text.split_whitespace().next().map(String::from);
        match self.scope {
            Scope::Loop => {
                let lines = self.main_loops(&trial.build).flat_map(|found| &found.body);
                count(lines.filter_map(|line| mnemonic(&line.text)))
            }
            Scope::Function => {
                count(trial.machine_code(&self.function).instructions.iter().filter_map(mnemonic))
            }
        }
    }

    pub fn cache_lines(&self, build: &Build) -> u64 {
        self.main_loops(build).map(cache_lines).sum()
    }

    /// The units of a side's project that make it.
    pub fn homes(&self, project: &Project, side: usize) -> Vec<usize> {
        let own = [&self.old, &self.new][side].as_ref().or(self.sides().next());
        let file = own.and_then(Loop::source_path).unwrap_or_else(|| self.file.clone());
        project.homes(own.map_or(&self.function, |own| &own.function), file.as_ref())
    }
}

fn named<'b>(build: &'b Build, name: &str) -> Option<&'b FunctionSummary> {
    build.functions.iter().find(|function| function.name == name)
}

fn last_line(row: &Row) -> Option<u32> {
    /// Code from further off was inlined, or is shared with what follows the loop.
    const LONGEST: i32 = 200;
    let codes = row.old.iter().chain(&row.new).filter_map(|side| side.code());
    let distances = codes.flat_map(|code| code.lines_on_path.iter().chain(&code.lines_off_path));
    let furthest = distances.filter(|distance| (0..LONGEST).contains(*distance)).max();
    Some(row.subject().line? + furthest.map_or(0, |far| far.unsigned_abs()))
}

pub fn count(names: impl IntoIterator<Item = impl AsRef<str>>) -> Mnemonics {
    let mut counts = Mnemonics::new();
    names.into_iter().for_each(|name| *counts.entry(name.as_ref().into()).or_default() += 1);
    counts
}

/// The instructions that one has and the other lacks, both ways.
pub fn distance(first: &Mnemonics, second: &Mnemonics) -> f64 {
    let excess = |these: &Mnemonics, those: &Mnemonics| -> u32 {
        these.iter().map(|(name, count)| count.saturating_sub(*those.get(name).unwrap_or(&0))).sum()
    };
    f64::from(excess(first, second) + excess(second, first))
}

/// How many a loop spans. Zero if its address is not known.
fn cache_lines(found: &Loop) -> u64 {
    let line = LINE_BYTES as u64;
    found.traits.placement.as_ref().map_or(0, |place| (place.address % line + place.bytes).div_ceil(line))
}

fn is_changed(row: &Row) -> bool {
    row.verdict != Verdict::Same
        || has_other_code(row)
        || row.pair().is_some_and(|(old, new)| cache_lines(old) < cache_lines(new))
}

fn has_other_code(row: &Row) -> bool {
    let hash = |side: &Loop| side.code().map(|code| code.hash);
    row.pair().is_some_and(|(old, new)| hash(old) != hash(new))
}

/// Lower for a likelier culprit. A loop that looks faster or the same may yet depend on its data.
fn suspicion(row: &Row) -> u64 {
    match row.verdict {
        Verdict::Degraded => 0,
        Verdict::OnlyOld | Verdict::OnlyNew => 1,
        Verdict::Unknown => 2,
        Verdict::Improved => 3,
        Verdict::Same if has_other_code(row) => 4,
        // The shorter its trip, the more a loop feels one more line to fetch.
        Verdict::Same => 5 + u64::from(row.subject().ii.map_or(u32::MAX, |ii| ii as u32)),
    }
}
