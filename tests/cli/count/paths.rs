//! Judges counted paths: by the blocks' own counts, and by Ball and Larus's definition on the single-stepper's trace.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::{BTreeMap, BTreeSet};

use iced_x86::FlowControl;

use super::lab::Lab;
use super::reader::Counts;
use super::stepping::{self, assert_equal};
use crate::support::{have, project};

/// Each execution of a block is in one path, and no path has a block twice.
pub fn assert_complete(counts: &Counts) {
    for (process, paths) in counts.processes.iter().zip(&counts.paths) {
        let mut in_paths = BTreeMap::new();
        for (blocks, count) in paths {
            assert_eq!(BTreeSet::from_iter(blocks).len(), blocks.len(), "{blocks:?}");
            blocks.iter().for_each(|&block| *in_paths.entry(block).or_default() += count);
        }
        assert_equal(&in_paths, &process.executions.iter().map(|each| (each.block, each.count)).collect());
    }
}

#[test]
fn paths_are_those_that_the_single_stepper_walks() {
    for line in
        ["gcc-12 -O0", "gcc-12 -O2 -fno-optimize-sibling-calls", "clang-19 -Os -fno-optimize-sibling-calls"]
    {
        if !have(&["gcc-12", line.split(' ').next().unwrap()]) {
            continue;
        }
        let lab = Lab::new();
        lab.build(&format!("{line} -nostdlib -static \"$SOURCE\""), project("tests/cli/count/paths.c"));
        let Some(trace) = stepping::trace(&lab, &["./a.out"], &["--paths"]) else { return };
        let trace = Vec::from_iter(trace.into_iter().map(|(_, address)| address));
        let counts = lab.counts();
        let instructions = |block: &usize| counts.blocks[*block].instructions();
        let counted = counts.paths[0].iter().map(|(blocks, count)| {
            (Vec::from_iter(blocks.iter().flat_map(instructions).map(|each| each.ip())), *count)
        });
        let all = counts.blocks.iter().flat_map(|block| block.instructions());
        let flows = all
            .filter(|each| each.mnemonic() != iced_x86::Mnemonic::Syscall)
            .map(|each| (each.ip(), each.flow_control()));
        let expected = by_definition(&trace, &flows.collect());
        assert!(expected.len() > 20, "{line}");
        assert_equal(&counted.collect(), &expected);
    }
}

/// Cuts each activation of a function at the edges whose target dominates their source.
fn by_definition(trace: &[u64], flows: &BTreeMap<u64, FlowControl>) -> BTreeMap<Vec<u64>, u64> {
    let (mut open, mut activations) = (vec![Vec::new()], Vec::new());
    for address in trace {
        open.last_mut().unwrap().push(*address);
        match flows.get(address) {
            Some(FlowControl::Call | FlowControl::IndirectCall) => open.push(Vec::new()),
            Some(FlowControl::Return) => activations.extend(open.pop()),
            _ => {}
        }
    }
    activations.extend(open);
    let edges: BTreeSet<(u64, u64)> =
        activations.iter().flat_map(|each| each.windows(2)).map(|pair| (pair[0], pair[1])).collect();
    let entries = BTreeSet::from_iter(activations.iter().map(|each| each[0]));
    let dominates = |header: u64, source: u64| {
        let (mut open, mut reached) = (Vec::from_iter(entries.iter().copied()), BTreeSet::new());
        while let Some(at) = open.pop() {
            if at != header && reached.insert(at) {
                open.extend(edges.range((at, 0)..(at + 1, 0)).map(|edge| edge.1));
            }
        }
        !reached.contains(&source)
    };
    let back_edges = BTreeSet::from_iter(edges.iter().filter(|(from, to)| dominates(*to, *from)));
    let mut paths = BTreeMap::new();
    for path in
        activations.iter().flat_map(|each| each.chunk_by(|&from, &to| !back_edges.contains(&(from, to))))
    {
        *paths.entry(path.to_vec()).or_default() += 1;
    }
    paths
}
