//! The form of a baseline that is made to be committed: schema 2.
//!
//! It is schema 1 with a record to a line, and without what an unrelated edit would change or a reader can
//! supply: addresses, positions in lists, empty values, and names that the record before has too.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::loops::{Bound, BoundKind, Build};

pub const SCHEMA: u32 = 2;
const LISTS: [&str; 3] = ["loops", "functions", "flattened"];
/// Where a record lacks one of these, it has that of the record before.
const REPEATED: [&str; 4] = ["file", "directory", "function", "origin"];

pub fn write(mut build: Build) -> Result<String> {
    for (index, found) in build.loops.iter_mut().enumerate() {
        found.forget_placement();
        found.origin.position = if found.line.is_some() { 0 } else { found.origin.position };
        // Its distance from this loop, in either direction, is kept in the low bit.
        found.parent = found.parent.map(|parent| 2 * parent.abs_diff(index) + usize::from(parent > index));
        found.bounds = telling(std::mem::take(&mut found.bounds));
        (found.eii, found.implementation) = (None, 0);
    }
    let Value::Object(mut all) = serde_json::to_value(&build)? else { unreachable!("a build is a struct") };
    let mut lists = Vec::new();
    for name in LISTS {
        let (Value::Array(records), mut before) =
            (all.remove(name).unwrap_or(Value::Array(Vec::new())), Map::new())
        else {
            continue;
        };
        let mut line = |mut record: Value| {
            let repeated: Vec<_> = REPEATED
                .iter()
                .map(|&key| {
                    (key, record.as_object_mut().and_then(|record| record.remove(key)).unwrap_or_default())
                })
                .collect();
            prune(&mut record);
            for (key, mut value) in repeated {
                prune(&mut value);
                if before.insert(key.into(), value.clone()).unwrap_or_default() != value {
                    record[key] = value;
                }
            }
            format!("\n{record}")
        };
        lists.push(format!(
            "\"{name}\":[{}\n]",
            records.into_iter().map(&mut line).collect::<Vec<_>>().join(",")
        ));
    }
    let heads = all.iter().map(|(key, value)| format!("{}:{value}", Value::from(&**key)));
    let lines: Vec<String> = [format!("\"schema\":{SCHEMA}")].into_iter().chain(heads).chain(lists).collect();
    Ok(format!("{{\n{}\n}}\n", lines.join(",\n")))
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

/// Drops the fields that have their default value.
fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(fields) => fields.retain(|key, field| {
            prune(field);
            match field {
                Value::Null | Value::Bool(false) => false,
                // No most is not a most of zero.
                Value::Number(number) => number.as_f64() != Some(0.0) || key == "most",
                Value::Array(items) => !items.is_empty(),
                Value::Object(fields) => !fields.is_empty() || key == "body",
                Value::String(text) => !text.is_empty(),
                Value::Bool(true) => true,
            }
        }),
        _ => {}
    }
}

pub fn read(mut all: Value) -> Result<Build> {
    for name in LISTS {
        let mut before = Map::new();
        for record in all
            .get_mut(name)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
        {
            for key in REPEATED {
                match (record.get(key), before.get(key)) {
                    (Some(value), _) => _ = before.insert(key.into(), value.clone()),
                    (None, Some(value)) => _ = record.insert(key.into(), value.clone()),
                    (None, None) => {}
                }
            }
        }
    }
    let mut build: Build = serde_json::from_value(all)?;
    for (index, found) in build.loops.iter_mut().enumerate() {
        let place = |code: usize| {
            if code % 2 == 1 { index.saturating_add(code / 2) } else { index.wrapping_sub(code / 2) }
        };
        found.parent = found.parent.map(place);
        found.eii = found.ii.zip(found.unroll).map(|(ii, unroll)| ii / f64::from(unroll));
    }
    build.number_implementations();
    Ok(build)
}
