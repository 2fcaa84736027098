//! Compares counts with the trace of `stepper.c`, instruction for instruction and edge for edge.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::collections::BTreeMap;
use std::fmt::Debug;

use iced_x86::{FlowControl, Mnemonic};

use super::lab::{COUNT, Lab, text};
use crate::support::{project, skip};

/// Where the stack and the heap lie decides which paths the string routines take. An empty
/// environment saves most of the steps before `main`. Counting declines `rseq`, so neither run asks.
const FIXED_ADDRESSES: [&str; 5] = ["setarch", "-R", "env", "-i", "GLIBC_TUNABLES=glibc.pthread.rseq=0"];

/// Counts the command with these flags, and gives the object and address of each step that it takes natively.
pub fn trace(lab: &Lab, command: &[&str], flags: &[&str]) -> Option<Vec<(String, u64)>> {
    if !lab.run(&[&FIXED_ADDRESSES, &["/bin/true"]]).status.success() {
        skip("leave to turn address randomisation off");
        return None;
    }
    lab.build("gcc-12 \"$SOURCE\" -o stepper", project("tests/cli/count/stepper.c"));
    let stepped = lab.run(&[&FIXED_ADDRESSES, &["./stepper", "trace"], command]);
    assert!(stepped.status.success(), "{stepped:?}");
    let counted = lab.run(&[&FIXED_ADDRESSES, &COUNT[..2], flags, &COUNT[2..], command]);
    assert_eq!(text(&counted.stdout), text(&stepped.stdout));
    let trace = std::fs::read_to_string(lab.path("trace")).unwrap();
    let steps = trace.lines().map(|line| line.split_once(' ').unwrap());
    Some(steps.map(|(address, object)| (object.into(), u64::from_str_radix(address, 16).unwrap())).collect())
}

pub fn assert_agrees(lab: &Lab, command: &[&str], flags: &[&str]) {
    let Some(steps) = trace(lab, command, flags) else { return };
    let counts = lab.counts();
    let (mut instructions, mut edges) = (BTreeMap::new(), BTreeMap::new());
    let mut branches = std::collections::HashSet::new();
    for (block, run) in counts.executions() {
        let (object, decoded) = (counts.objects[block.object].as_str(), block.instructions());
        for instruction in &decoded {
            *instructions.entry((object, instruction.ip())).or_default() += run.count;
        }
        let last = decoded.last().unwrap();
        let from = (object, last.ip());
        for &(target, count) in &run.targets {
            let target = &counts.blocks[target];
            *edges.entry((from, (counts.objects[target.object].as_str(), target.address))).or_default() +=
                count;
        }
        match last.flow_control() {
            FlowControl::Next | FlowControl::Return => continue,
            _ if last.mnemonic() == Mnemonic::Syscall => continue,
            FlowControl::ConditionalBranch if run.taken < run.count => {
                *edges.entry((from, (object, last.next_ip()))).or_default() += run.count - run.taken;
            }
            _ => {}
        }
        branches.insert(from);
    }

    let steps = Vec::from_iter(steps.iter().map(|(object, address)| (object.as_str(), *address)));
    println!("{} steps", steps.len());
    assert_equal(&instructions, &tally(steps.iter().copied()));
    let pairs = steps.array_windows().map(|&[from, to]| (from, to));
    assert_equal(&edges, &tally(pairs.filter(|(from, _)| branches.contains(from))));
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, u64> {
    let mut tally = BTreeMap::new();
    keys.for_each(|key| *tally.entry(key).or_default() += 1);
    tally
}

/// Shows only the first few differences.
pub fn assert_equal<K: Ord + Debug>(counted: &BTreeMap<K, u64>, expected: &BTreeMap<K, u64>) {
    let sides = counted.keys().chain(expected.keys()).map(|key| (key, counted.get(key), expected.get(key)));
    let differences: Vec<_> = sides.filter(|(_, counted, expected)| counted != expected).take(12).collect();
    assert!(differences.is_empty(), "place, counted, expected: {differences:x?}");
}
