//! Lets a source loop's main version speak for the others.
//!
//! A remainder runs a few iterations, and an alternative only if a run-time check for aliasing, stride or
//! count fails. Ordinary input takes the main loop, so that is judged, and the rest are only told of.

use std::collections::{HashMap, HashSet};

use super::{Cause, LoopRef, Row, Verdict};
use crate::cause::{CauseKind, Risk, Shift};
use crate::loops::Role;

/// Its own role or, in a main loop, that of a loop around it. Either version of an unswitched loop may be the usual one.
fn minor_role(side: &LoopRef) -> Option<Role> {
    let outwards = side.build.outwards(side.index).map(|at| &side.build.loops[at]);
    let mut roles =
        outwards.filter(|found| found.code().is_some_and(|code| !code.is_unswitched)).map(|found| found.role);
    roles.find(|&role| role != Role::Main)
}

pub fn settle(rows: &mut [Row]) {
    cover_minor_versions(rows);
    cover_outer_loops(rows);
}

/// Where an inner loop got slower or faster, that outweighs the code around it.
fn cover_outer_loops(rows: &mut [Row]) {
    let has_verdict =
        |row: &&Row| matches!(row.verdict, Verdict::Degraded | Verdict::Improved) && !row.only_moved();
    let inner = rows.iter().filter(has_verdict).filter_map(|row| row.new.as_ref());
    let around: HashSet<usize> = inner.flat_map(|side| side.build.outwards(side.index).skip(1)).collect();
    for row in rows.iter_mut().filter(|row| row.new.as_ref().is_some_and(|side| around.contains(&side.index)))
    {
        let has_inner_loops = row.pair().is_some_and(|(old, new)| {
            [old, new].iter().all(|side| side.code().is_some_and(|code| code.inner_loops > 0))
        });
        let is_theirs = |cause: &Cause| {
            cause.kind() == CauseKind::InnerLoops
                || has_inner_loops && matches!(cause.kind(), CauseKind::LowerBound | CauseKind::Paths)
        };
        row.is_covered |= row.causes.first().is_some_and(is_theirs);
    }
}

fn cover_minor_versions(rows: &mut [Row]) {
    // A pair is minor only if it is so on both sides.
    let role_of =
        |row: &Row| row.old.iter().chain(&row.new).map(minor_role).reduce(|old, new| old.and(new)).flatten();
    let roles: Vec<Option<Role>> = rows.iter().map(role_of).collect();
    let mut mains = HashMap::new();
    for at in (0..rows.len()).filter(|&at| roles[at].is_none()) {
        let main = mains.entry(rows[at].group).or_insert(at);
        if rows[*main].is_covered || rows[*main].pair().is_none() {
            *main = at;
        }
    }
    for (at, role) in roles.into_iter().enumerate().filter_map(|(at, role)| Some((at, role?))) {
        let row = &mut rows[at];
        row.is_covered = true;
        let (Verdict::Degraded | Verdict::Improved, Some((old, new))) = (row.verdict, row.eiis()) else {
            continue;
        };
        if row.only_moved() {
            (row.verdict, row.causes) = (Verdict::Same, Vec::new());
            continue;
        }
        let told = |is_own_row| {
            Shift::of(old, new).map(|cycles| Risk::MinorVersion { role, is_own_row, cycles }.into())
        };
        let ratio = new / old;
        (row.verdict, row.ratio_range) = (Verdict::Unknown, Some((ratio.min(1.0), ratio.max(1.0))));
        row.causes.splice(0..0, told(true));
        match mains.get(&row.group) {
            Some(&main) => rows[main].causes.extend(told(false)),
            None => row.is_covered = false,
        }
    }
}
