//! A unit's functions and the calls inlined into them, as a table from address to innermost scope.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::Position;
use super::{Code, Reader, UnitRef, Units, live_ranges};
use crate::binary::{display_name, last_from, text};

/// Deeper inline stacks are cut short, which bounds the cost of a look-up.
const MAX_DEPTH: usize = 256;

/// A function, or one inlined call.
pub struct Scope {
    parent: Option<u32>,
    /// For an inlined call, where it stands in the parent.
    pub call: Option<Position>,
    /// An index into `Scopes::names`.
    name: u32,
}

#[derive(Default)]
pub struct Scopes {
    scopes: Vec<Scope>,
    /// From each address on, the innermost scope.
    innermost: Vec<(u64, Option<u32>)>,
    /// An entry that leads to each name. Few are ever asked for, and demangling is slow.
    names: Vec<(UnitOffset, OnceLock<Arc<str>>)>,
    pub never_returning: FxHashSet<String>,
}

impl Scopes {
    pub fn read(source: Entries, code: &Code) -> Result<Scopes> {
        let mut table = Scopes::default();
        let mut innermost = BTreeMap::new();
        let mut names_by_origin = FxHashMap::default();
        // The depths of the enclosing entries, with their scopes if they have code.
        let mut open: Vec<(isize, Option<u32>)> = Vec::new();
        let mut entries = source.unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            let parent = open.last().and_then(|(_, scope)| *scope);
            let is_inlined = match abbreviation.tag() {
                gimli::DW_TAG_subprogram => false,
                gimli::DW_TAG_inlined_subroutine if parent.is_some() && open.len() < MAX_DEPTH => true,
                _ => {
                    entries.skip_attributes(abbreviation.attributes())?;
                    continue;
                }
            };
            let mut attributes = Vec::new();
            entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
            let entry = DebuggingInformationEntry::new(abbreviation.tag(), false, attributes, offset);
            if entry.has_attr(gimli::DW_AT_noreturn) {
                table.never_returning.extend(source.name(offset));
            }
            let ranges = live_ranges(source.unit.die_ranges(&entry)?, code)?;
            // A function that the linker has folded into an earlier one is described twice.
            let is_taken = |range: &Range<u64>| scope_at(&innermost, range.start).is_some();
            if !is_inlined && ranges.first().is_none_or(is_taken) {
                open.push((depth, None));
                continue;
            }

            let scope = table.scopes.len() as u32;
            let mut new_name = || {
                table.names.push((offset, OnceLock::new()));
                table.names.len() as u32 - 1
            };
            let name = match entry.attr_value(gimli::DW_AT_abstract_origin) {
                Some(AttributeValue::UnitRef(origin)) if is_inlined => {
                    *names_by_origin.entry(origin).or_insert_with(new_name)
                }
                _ => new_name(),
            };
            let call = is_inlined.then(|| call_position(&entry));
            table.scopes.push(Scope { parent: parent.filter(|_| is_inlined), call, name });
            open.push((depth, Some(scope)));
            for range in ranges {
                paint(&mut innermost, range, scope);
            }
        }
        table.innermost = innermost.into_iter().collect();
        Ok(table)
    }

    /// Innermost first.
    pub fn stack_at(&self, address: u64) -> impl Iterator<Item = &Scope> {
        let get = |index: Option<u32>| Some(&self.scopes[index? as usize]);
        let innermost =
            last_from(&self.innermost, address, |(start, _)| *start).and_then(|(_, scope)| *scope);
        std::iter::successors(get(innermost), move |scope| get(scope.parent))
    }

    pub fn name(&self, scope: &Scope, read: impl FnOnce(UnitOffset) -> String) -> Arc<str> {
        let (entry, name) = &self.names[scope.name as usize];
        name.get_or_init(|| read(*entry).into()).clone()
    }
}

fn call_position(entry: &DebuggingInformationEntry<Reader>) -> Position {
    let number =
        |name| entry.attr(name).and_then(|attribute| attribute.udata_value()).map(|number| number as u32);
    Position {
        file: number(gimli::DW_AT_call_file).unwrap_or(u32::MAX),
        line: number(gimli::DW_AT_call_line).unwrap_or(0),
        column: number(gimli::DW_AT_call_column).unwrap_or(0),
    }
}

fn scope_at(innermost: &BTreeMap<u64, Option<u32>>, address: u64) -> Option<u32> {
    *innermost.range(..=address).next_back()?.1
}

/// Gives `range` to `scope`. Children come after their parents, so the innermost ends up on top.
fn paint(innermost: &mut BTreeMap<u64, Option<u32>>, range: Range<u64>, scope: u32) {
    let after = scope_at(innermost, range.end);
    innermost.extract_if(range.clone(), |_, _| true).for_each(drop);
    innermost.extend([(range.start, Some(scope)), (range.end, after)]);
}

/// A unit, and the files into which its entries may refer.
#[derive(Clone, Copy)]
pub struct Entries<'u, 'a> {
    pub unit: UnitRef<'u, 'a>,
    pub file: &'u Units<'a>,
    pub supplement: Option<&'u Units<'a>>,
}

impl Entries<'_, '_> {
    /// The display name of the function that an entry describes, or is an instance of.
    pub fn name(mut self, mut offset: UnitOffset) -> Option<String> {
        let mut plain_name = None;
        // An instance refers to a definition and that to a declaration; only corrupt chains are long.
        for _ in 0..8 {
            let Ok(entry) = self.unit.entry(offset) else { break };
            let string = |name| self.unit.attr_string(entry.attr_value(name)?).ok();
            if let Some(symbol) =
                string(gimli::DW_AT_linkage_name).or_else(|| string(gimli::DW_AT_MIPS_linkage_name))
            {
                return Some(display_name(&text(symbol.slice())));
            }
            plain_name = plain_name.or_else(|| string(gimli::DW_AT_name));
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            let reference = origin.or_else(|| entry.attr_value(gimli::DW_AT_specification));
            let Some(next) = reference.and_then(|reference| self.follow(reference)) else { break };
            (self, offset) = next;
        }
        plain_name.map(|name| display_name(&text(name.slice())))
    }

    fn follow(self, reference: AttributeValue<Reader>) -> Option<(Self, UnitOffset)> {
        let (file, offset) = match reference {
            AttributeValue::UnitRef(offset) => return Some((self, offset)),
            AttributeValue::DebugInfoRef(offset) => (self.file, offset),
            AttributeValue::DebugInfoRefSup(offset) => (self.supplement?, offset),
            _ => return None,
        };
        let after = file.units.partition_point(|unit| unit.header.offset().0 <= offset.0);
        let unit = file.get(after.checked_sub(1)?);
        Some((Entries { unit, file, ..self }, offset.to_unit_offset(&unit.header)?))
    }
}
