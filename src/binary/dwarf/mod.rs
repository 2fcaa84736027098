//! Source positions and inline stacks, from DWARF.
//!
//! These are asked for at every instruction of every loop, from many threads. So each compilation
//! unit is turned, on first use, into two sorted tables (line rows and inlined scopes), and a
//! look-up is three binary searches. The same pass notes the functions that never return, which the
//! `addr2line` crate does not give.

mod lines;
mod scopes;
pub mod sections;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use gimli::{EndianSlice, LittleEndian};
use rayon::prelude::*;

use super::debug::{Frame, Problems, Source};
use super::image::{Content, Image};
use super::{last_from, text};
use lines::Lines;
use scopes::Scopes;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub type Dwarf<'a> = gimli::Dwarf<Reader<'a>>;
type DwarfUnit<'a> = gimli::Unit<Reader<'a>>;
pub type UnitRef<'u, 'a> = gimli::UnitRef<'u, Reader<'a>>;
/// Finds the half of a unit that `-gsplit-dwarf` has put elsewhere. `None` if the unit is whole.
pub type SplitFinder<'a> = Box<dyn Fn(UnitRef<'_, 'a>) -> Result<Option<Units<'a>>> + Send + Sync + 'a>;

/// The ranges that hold code, sorted. DWARF also describes functions that the linker has dropped.
pub struct Code(Vec<Range<u64>>);

impl Code {
    pub fn of(image: &Image) -> Code {
        Code(image.holding(Content::Code).map(|section| section.range()).collect())
    }

    /// Linkers move a dropped function to address 0 or 1, where firmware has its vector table.
    fn starts_at(&self, address: u64) -> bool {
        address > 1
            && last_from(&self.0, address, |range| range.start).is_some_and(|range| address < range.end)
    }
}

/// One file's DWARF, with its units sorted by offset.
pub struct Units<'a> {
    dwarf: Arc<Dwarf<'a>>,
    units: Vec<DwarfUnit<'a>>,
}

impl<'a> Units<'a> {
    fn new(dwarf: Arc<Dwarf<'a>>) -> Result<Units<'a>> {
        let headers = dwarf.units().collect::<Result<Vec<_>, _>>()?;
        let units: Vec<_> = headers.into_par_iter().map(|header| dwarf.unit(header)).collect();
        Ok(Units { units: units.into_iter().collect::<Result<_, _>>()?, dwarf })
    }

    /// The unit of `dwarf` that is the other half of `skeleton`.
    pub fn split_half(dwarf: Dwarf<'a>, skeleton: UnitRef<'_, 'a>) -> Option<Units<'a>> {
        let units = dwarf.units().map_while(Result::ok).filter_map(|header| dwarf.unit(header).ok());
        let mut unit = units.into_iter().find(|unit| unit.dwo_id == skeleton.dwo_id)?;
        unit.copy_relocated_attributes(&skeleton);
        Some(Units { dwarf: Arc::new(dwarf), units: vec![unit] })
    }

    fn get(&self, position: usize) -> UnitRef<'_, 'a> {
        self.units[position].unit_ref(&self.dwarf)
    }
}

/// What is read of a unit on first use.
#[derive(Default)]
struct Tables<'a> {
    lines: OnceLock<Lines>,
    /// The unit's other half, from a `.dwo` or `.dwp` file.
    split: OnceLock<Option<Units<'a>>>,
    scopes: OnceLock<Scopes>,
}

pub struct DwarfSource<'a> {
    code: Code,
    main: Units<'a>,
    /// What `dwz` has moved to a file that several programs share.
    supplement: Option<Units<'a>>,
    find_split: Option<SplitFinder<'a>>,
    /// The code of each unit, sorted and disjoint.
    ranges: Vec<(Range<u64>, usize)>,
    tables: Vec<Tables<'a>>,
    problems: Problems,
}

impl<'a> DwarfSource<'a> {
    pub fn new(dwarf: Dwarf<'a>, code: Code, find_split: Option<SplitFinder<'a>>) -> Result<DwarfSource<'a>> {
        let supplement = dwarf.sup.clone().map(Units::new).transpose()?;
        let main = Units::new(Arc::new(dwarf))?;
        Ok(DwarfSource {
            supplement,
            find_split,
            ranges: unit_ranges(&main, &code)?,
            tables: main.units.iter().map(|_| Tables::default()).collect(),
            code,
            main,
            problems: Problems::default(),
        })
    }

    fn unit_at(&self, address: u64) -> Option<usize> {
        let (range, unit) = last_from(&self.ranges, address, |(range, _)| range.start)?;
        range.contains(&address).then_some(*unit)
    }

    fn lines(&self, unit: usize) -> &Lines {
        self.tables[unit].lines.get_or_init(|| {
            self.problems
                .or_note(Lines::read(self.main.get(unit), &self.code).context("a line table is corrupt"))
        })
    }

    fn scopes(&self, unit: usize) -> &Scopes {
        self.tables[unit].scopes.get_or_init(|| {
            let scopes = Scopes::read(self.entries(unit), &self.code);
            self.problems.or_note(scopes.context("a unit of debug information is corrupt"))
        })
    }

    /// Where the unit's functions are described: in its split half, if it has one.
    fn entries(&self, unit: usize) -> scopes::Entries<'_, 'a> {
        let split = self.tables[unit]
            .split
            .get_or_init(|| self.problems.or_note(self.find_split.as_ref()?(self.main.get(unit))));
        let (file, unit) = split.as_ref().map_or((&self.main, unit), |split| (split, 0));
        scopes::Entries { unit: file.get(unit), file, supplement: self.supplement.as_ref() }
    }
}

impl Source for DwarfSource<'_> {
    fn frames(&self, address: u64, outermost: Option<&str>) -> Vec<Frame> {
        let Some(unit) = self.unit_at(address) else { return Vec::new() };
        let (lines, scopes) = (self.lines(unit), self.scopes(unit));
        let Some(mut position) = lines.position_at(address) else { return Vec::new() };
        let mut frames = Vec::new();
        let mut push = |function, position: lines::Position| {
            let lines::Position { file, line, column } = position;
            frames.push(Frame { function, file: lines.file(file), line, column });
        };
        let mut stack = scopes.stack_at(address).peekable();
        if stack.peek().is_none() {
            push(outermost.unwrap_or_default().into(), position);
        }
        for scope in stack {
            let name = scopes.name(scope, |entry| match outermost.filter(|_| scope.call.is_none()) {
                Some(name) => name.into(),
                None => self.entries(unit).name(entry).unwrap_or_default(),
            });
            push(name, position);
            position = scope.call.unwrap_or(position);
        }
        frames
    }

    fn never_returns(&self, address: u64, callee: &str) -> bool {
        self.unit_at(address).is_some_and(|unit| self.scopes(unit).never_returning.contains(callee))
    }

    fn problems(&self) -> Vec<String> {
        self.problems.list()
    }

    fn producers(&self) -> Vec<(String, u64)> {
        let mut code_bytes = vec![0; self.tables.len()];
        for (range, unit) in &self.ranges {
            code_bytes[*unit] += range.end - range.start;
        }
        let producer = |(unit, bytes)| {
            let unit = self.entries(unit).unit;
            let value = unit.entry(unit.header.root_offset()).ok()?.attr_value(gimli::DW_AT_producer)?;
            Some((text(unit.attr_string(value).ok()?.slice()).into_owned(), bytes))
        };
        code_bytes.into_iter().enumerate().filter(|(_, bytes)| *bytes > 0).filter_map(producer).collect()
    }
}

/// The ranges that `iterator` gives, but for those of functions that the linker has dropped.
fn live_ranges(iterator: gimli::RangeIter<Reader>, code: &Code) -> Result<Vec<Range<u64>>> {
    let mut ranges = Vec::new();
    for range in iterator {
        let gimli::Range { begin, end } = range?;
        ranges.extend((begin < end && code.starts_at(begin)).then_some(begin..end));
    }
    Ok(ranges)
}

fn unit_ranges(file: &Units, code: &Code) -> Result<Vec<(Range<u64>, usize)>> {
    let mut ranges = Vec::new();
    for unit in 0..file.units.len() {
        let live = live_ranges(file.get(unit).unit_ranges()?, code)?;
        ranges.extend(live.into_iter().map(|range| (range, unit)));
    }
    // Several units may claim an inline function of which the linker kept the first copy.
    ranges.sort_by_key(|(range, unit)| (range.start, *unit));
    let mut covered = 0;
    ranges.retain_mut(|(range, _)| {
        range.start = range.start.max(covered);
        covered = covered.max(range.end);
        range.start < range.end
    });
    Ok(ranges)
}
