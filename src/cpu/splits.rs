//! Vector loads that span two cache lines, and so go through their ports twice.
//!
//! The code seldom says where an array starts. But of loads that differ only in their displacement,
//! as `a[i]` and `a[i + 1]` do, not all can be aligned. The most that can be are taken to be.

use std::collections::BTreeMap;

use super::Model;
use super::file::Parameter;
use crate::isa::Instruction;

const NARROWEST_VECTOR: u16 = 16;

/// The place of each load that cannot be aligned, and the share of its trips in which it spans two lines.
pub fn shares(model: &Model, instructions: &[&Instruction]) -> Vec<(usize, f64)> {
    let line = model.core(Parameter::SplitLoadBytes);
    // The loads from each array, by how far they are from being aligned with its start.
    let mut arrays: BTreeMap<_, BTreeMap<i64, Vec<usize>>> = BTreeMap::new();
    for (at, instruction) in instructions.iter().enumerate().filter(|_| line > 0.0) {
        let Some(load) = instruction.memory.filter(|access| access.loads && access.base.is_some()) else {
            continue;
        };
        if load.bytes >= NARROWEST_VECTOR {
            let offsets = arrays.entry((load.base, load.index, load.bytes)).or_default();
            offsets.entry(load.displacement.rem_euclid(load.bytes.into())).or_default().push(at);
        }
    }
    let mut shares = Vec::new();
    for ((.., bytes), offsets) in arrays {
        let mut groups = Vec::from_iter(offsets.into_values());
        groups.sort_by_key(Vec::len);
        groups.pop();
        shares.extend(groups.into_iter().flatten().map(|at| (at, (f64::from(bytes) / line).min(1.0))));
    }
    shares
}
