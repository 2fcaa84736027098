//! The form of a baseline that is made to be committed: schema 2.
//!
//! It is schema 1 with a row to a line, and without what an unrelated edit would change or a reader can supply:
//! addresses, positions in lists, and what the row before has too.

use anyhow::Result;
use serde_json::{Map, Value};

use super::rows::Names;
use crate::binary::base_name;
use crate::loops::{Bound, BoundKind, Build};
use crate::schema::{BuildRecord, Convert};

pub const SCHEMA: u32 = 2;
const LISTS: [&str; 3] = ["loops", "functions", "flattened"];
/// Where one of these is as in the row before, it is written as `DITTO`.
const REPEATED: [&str; 4] = ["/file", "/directory", "/origin", "/traits/code/function_digest"];
const DITTO: Value = Value::Bool(true);
/// A loop that lacks one of these fields has this value.
const USUAL: [(&str, &str); 2] = [("role", "main"), ("status", "ok")];

pub fn write(mut build: Build) -> Result<String> {
    reduce(&mut build);
    let record: BuildRecord = build.convert();
    let Value::Object(mut all) = serde_json::to_value(record)? else { unreachable!("a build is a struct") };
    let (mut names, mut lists) = (Names::default(), Vec::new());
    for list in LISTS {
        let mut before = REPEATED.map(|_| Value::Null);
        let mut row = |mut record: Value| {
            for (pointer, before) in REPEATED.iter().zip(&mut before) {
                match record.pointer_mut(pointer).filter(|value| !value.is_null()) {
                    Some(value) if value == before => *value = DITTO,
                    Some(value) => *before = value.clone(),
                    None => {}
                }
            }
            for (key, usual) in USUAL {
                record.get_mut(key).filter(|value| *value == usual).map(Value::take);
            }
            format!("\n{}", names.row(list, record))
        };
        let records: Vec<Value> = all.remove(list).map_or(Ok(Vec::new()), serde_json::from_value)?;
        let rows: Vec<_> = records.into_iter().map(&mut row).collect();
        lists.push(format!("\"{list}\":[{}\n]", rows.join(",")));
    }
    let field = |(key, value): (String, Value)| format!("\"{key}\":{value:#}");
    let mut lines = vec![field(("schema".into(), SCHEMA.into()))];
    lines.extend(all.into_iter().map(field).chain(lists));
    lines.push(field(("names".into(), serde_json::to_value(names)?)).replace("\n  ", "\n"));
    Ok(format!("{{\n{}\n}}\n", lines.join(",\n")))
}

pub fn read(mut all: Map<String, Value>) -> Result<Build> {
    let names: Names = serde_json::from_value(all.remove("names").unwrap_or_default())?;
    for list in LISTS {
        let mut before = REPEATED.map(|_| Value::Null);
        for record in all.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            let mut fields = names.record(list, record.take())?;
            for (key, usual) in USUAL {
                fields.entry(key).or_insert(usual.into());
            }
            *record = fields.into();
            for (pointer, before) in REPEATED.iter().zip(&mut before) {
                match record.pointer_mut(pointer) {
                    Some(value) if *value == DITTO => *value = before.clone(),
                    Some(value) => *before = value.clone(),
                    None => {}
                }
            }
        }
    }
    let mut build = serde_json::from_value::<BuildRecord>(all.into())?.convert();
    restore(&mut build);
    Ok(build)
}

/// Clears what depends on addresses, what no comparison reads, and what `restore` works out.
fn reduce(build: &mut Build) {
    for (index, found) in build.loops.iter_mut().enumerate() {
        found.forget_placement();
        found.origin.position = if found.line.is_some() { 0 } else { found.origin.position };
        // Its distance from this loop, with the direction in the low bit.
        found.parent = found.parent.map(|parent| 2 * parent.abs_diff(index) + usize::from(parent > index));
        found.bounds = telling(std::mem::take(&mut found.bounds));
        (found.eii, found.implementation) = (None, 0);
        let Some(code) = &mut found.traits.code else { continue };
        // The range depends on where each path lies, but the ways do not.
        let of_ways = code.ways.iter().map(|way| way.cycles).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        found.ii_range = found.ii_range.and(of_ways);
        code.ii_anywhere = if found.ii.is_some() { 0.0 } else { code.ii_anywhere };
        code.inlined_callees = code.inlined_callees.iter().map(|name| base_name(name).into()).collect();
        code.inlined_callees.sort();
        code.inlined_callees.dedup();
    }
}

fn restore(build: &mut Build) {
    for (index, found) in build.loops.iter_mut().enumerate() {
        let place = |code: usize| {
            if code % 2 == 1 { index.saturating_add(code / 2) } else { index.wrapping_sub(code / 2) }
        };
        found.parent = found.parent.map(place);
        found.eii = found.ii.zip(found.unroll).map(|(ii, unroll)| ii / f64::from(unroll));
        if let Some((code, ii)) = found.traits.code.as_mut().zip(found.ii) {
            code.ii_anywhere = ii;
        }
    }
    build.number_implementations();
}

/// The bounds that a comparison reads: the largest, the dependency chain, and the largest on throughput.
fn telling(bounds: Vec<Bound>) -> Vec<Bound> {
    let first = |kinds: &[BoundKind]| bounds.iter().position(|bound| kinds.contains(&bound.kind));
    let kept = [Some(0), first(&[BoundKind::Dependency]), first(&[BoundKind::Resource, BoundKind::Issue])];
    bounds
        .into_iter()
        .enumerate()
        .filter(|(at, _)| kept.contains(&Some(*at)))
        .map(|(_, bound)| bound)
        .collect()
}
