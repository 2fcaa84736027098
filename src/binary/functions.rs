//! Divides the code into functions, from symbols and, where they are missing, the unwind tables.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::image::{Content, Image};
use super::loader::{Loaded, Start};
use super::{cold, last_from};

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// As the symbol table has it. Of several for one address, the most public.
    pub symbol: String,
    /// See `display_name`.
    pub name: String,
    /// Its instructions: the range that it is entered by, then any others, such as `.cold` parts.
    /// Ranges are never empty, and no two in an object overlap.
    pub ranges: Vec<Range<u64>>,
    /// False if there is no symbol, so that the name is made up from the address.
    pub named: bool,
}

impl Function {
    /// Of all its parts together.
    pub fn bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }
}

/// Makes a name of a symbol.
pub type Naming = fn(&str) -> String;

/// Uses up the symbols of `loaded`.
pub fn find(loaded: &mut Loaded, naming: Naming) -> Vec<Function> {
    loaded.data_marks.sort_by_key(|&(address, is_data)| (address, !is_data));
    let mut starts = std::mem::take(&mut loaded.symbols);
    let Loaded { image, unwound, data_marks, .. } = &*loaded;
    starts.extend(unwound.iter().filter(|range| !range.is_empty()).map(|range| Start {
        address: range.start,
        size: range.end - range.start,
        symbol: "".into(),
        file: 0,
        rank: u8::MAX,
    }));
    starts.retain(|start| image.code_at(start.address).is_some());
    if !loaded.linked {
        add_bare_sections(&mut starts, image);
    }
    starts.sort_by(|a, b| {
        let key = |start: &Start| (start.address, start.rank, start.symbol.len());
        key(a).cmp(&key(b)).then_with(|| a.symbol.cmp(&b.symbol))
    });

    let parts = parts(&starts, image);
    let mut ranges: Vec<_> = parts.iter().map(|(_, range)| without(range, data_marks)).collect();
    let position = |address| parts.binary_search_by_key(&address, |(start, _)| start.address).ok();
    let is_unnamed = |address| position(address).is_some_and(|at| parts[at].0.symbol.is_empty());
    let unnamed = cold::parts(unwound, image, loaded.target.architecture.isa(), is_unnamed);
    let unnamed = unnamed.into_iter().filter_map(|(cold, owner)| position(cold).zip(position(owner)));
    for (cold, owner) in cold_parts(&starts, &parts).into_iter().chain(unnamed) {
        let moved = std::mem::take(&mut ranges[cold]);
        ranges[owner].extend(moved);
    }
    (parts.par_iter().zip(ranges))
        .filter(|(_, ranges)| !ranges.is_empty())
        .map(|((start, _), ranges)| {
            let named = !start.symbol.is_empty();
            let symbol = if named { start.symbol.to_string() } else { format!("sub_{:x}", start.address) };
            Function { name: naming(&symbol), symbol, ranges, named }
        })
        .collect()
}

/// Makes a function of each code section that has none, as in a bare snippet of assembly.
fn add_bare_sections<'a>(starts: &mut Vec<Start<'a>>, image: &Image) {
    let taken: rustc_hash::FxHashSet<_> =
        starts.iter().filter_map(|start| Some(image.code_at(start.address)?.address)).collect();
    let bare = image.holding(Content::Code).filter(|section| !taken.contains(&section.address));
    starts.extend(bare.map(|section| Start {
        address: section.address,
        size: 0,
        symbol: section.name.to_string().into(),
        file: 0,
        rank: 0,
    }));
}

/// Merges aliases, and gives each start the code up to its size, the next start or its section's end.
fn parts<'s, 'a>(starts: &'s [Start<'a>], image: &Image) -> Vec<(&'s Start<'a>, Range<u64>)> {
    let mut parts: Vec<(&Start, Range<u64>)> = Vec::new();
    let mut sized_until = 0;
    for aliases in starts.chunk_by(|a, b| a.address == b.address) {
        let start = &aliases[0];
        let Some(section) = image.code_at(start.address) else { continue };
        let size = aliases.iter().map(|alias| alias.size).find(|size| *size > 0);
        let is_label = size.is_none() || start.symbol.is_empty();
        if is_label && start.address < sized_until {
            continue;
        }
        let end = start.address.saturating_add(size.unwrap_or(u64::MAX)).min(section.range().end);
        sized_until = if size.is_some() { end } else { 0 };
        if let Some((_, before)) = parts.last_mut() {
            before.end = before.end.min(start.address);
        }
        parts.push((start, start.address..end));
    }
    parts
}

/// Pairs the position in `parts` of each `f.cold` or `f.cold.1` with that of its `f`.
fn cold_parts(starts: &[Start], parts: &[(&Start, Range<u64>)]) -> Vec<(usize, usize)> {
    let owner_name = |symbol: &'_ str| {
        let (owner, rest) = symbol.rsplit_once(".cold")?;
        let is_number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
        (rest.is_empty() || rest.strip_prefix('.').is_some_and(is_number)).then_some(owner.len())
    };
    let mut candidates: FxHashMap<&str, Vec<&Start>> = (parts.iter())
        .filter_map(|(start, _)| Some((&start.symbol[..owner_name(&start.symbol)?], Vec::new())))
        .collect();
    for start in starts.iter().filter(|start| owner_name(&start.symbol).is_none()) {
        if let Some(candidates) = candidates.get_mut(&*start.symbol) {
            candidates.push(start);
        }
    }
    let owner = |cold: &Start| {
        let candidates = &candidates[&cold.symbol[..owner_name(&cold.symbol)?]];
        // A static function is listed under the same file; all others come after the last file.
        let owner = candidates.iter().max_by_key(|start| (start.file == cold.file, start.file))?;
        let position = parts.binary_search_by_key(&owner.address, |(start, _)| start.address).ok()?;
        owner_name(&parts[position].0.symbol).is_none().then_some(position)
    };
    parts.iter().enumerate().filter_map(|(position, (start, _))| Some((position, owner(start)?))).collect()
}

/// The pieces of a function's range that are not data. Its first instruction is code in any case.
fn without(range: &Range<u64>, marks: &[(u64, bool)]) -> Vec<Range<u64>> {
    let inside = marks[marks.partition_point(|mark| mark.0 <= range.start)..].iter();
    let mut pieces = Vec::new();
    let mut code_from = Some(range.start);
    for &(address, is_data) in inside.take_while(|mark| mark.0 < range.end) {
        if is_data {
            pieces.extend(code_from.take().map(|start| start..address));
        } else {
            code_from.get_or_insert(address);
        }
    }
    pieces.extend(code_from.map(|start| start..range.end));
    pieces
}

/// Finds the function that holds an address.
pub struct Index(Vec<(Range<u64>, usize)>);

impl Index {
    pub fn new(functions: &[Function]) -> Index {
        let mut ranges: Vec<_> = (functions.iter().enumerate())
            .flat_map(|(position, function)| {
                function.ranges.iter().map(move |range| (range.clone(), position))
            })
            .collect();
        ranges.sort_by_key(|(range, _)| range.start);
        Index(ranges)
    }

    pub fn position(&self, address: u64) -> Option<usize> {
        let (range, position) = last_from(&self.0, address, |(range, _)| range.start)?;
        range.contains(&address).then_some(*position)
    }
}
