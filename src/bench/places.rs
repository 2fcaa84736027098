//! The loops that a report names: where each is in the source, its time, and its address.

use serde::Serialize;

use super::layout::LINE_BYTES;
use super::shares::TimeChange;
use crate::compare::Row;
use crate::loops::Both;
use crate::loops::Loop;

/// A source loop, as the new side has it if it does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LoopPlace {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
    /// `FILE:LINE`, or an address where there is no debug information.
    pub label: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoopTime {
    #[serde(flatten)]
    pub source: LoopPlace,
    /// Without the time of inner loops and calls that both sides have alike.
    #[serde(flatten)]
    pub change: TimeChange,
}

impl LoopPlace {
    pub(super) fn of(row: &Row) -> LoopPlace {
        let subject = row.subject();
        let label = match row.short_file().zip(subject.line) {
            Some((file, line)) => format!("{file}:{line}"),
            None => format!("{:#x}", subject.origin.position),
        };
        LoopPlace {
            file: subject.file.clone(),
            line: subject.line,
            function: subject.function.clone(),
            label,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Moved {
    #[serde(flatten)]
    pub source: LoopPlace,
    /// The loop's own time as built, new over old.
    pub ratio: f64,
    pub seconds_lost: f64,
    pub same_instructions: bool,
    #[serde(flatten)]
    pub extents: Both<CodeRange>,
    /// A boundary that the slower side's loop crosses, and the other's does not.
    pub boundary: Option<Boundary>,
    /// Layouts were tried and none moved it within its cache line.
    pub pinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CodeRange {
    pub address: u64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Boundary {
    pub bytes: u64,
    pub address: u64,
}

impl CodeRange {
    pub(super) fn of(machine_loop: &Loop) -> Option<CodeRange> {
        let placement = machine_loop.traits.placement.as_ref()?;
        Some(CodeRange { address: placement.address, bytes: placement.bytes })
    }

    pub fn line_offset(&self) -> u64 {
        self.address % LINE_BYTES as u64
    }

    pub(super) fn last(&self) -> u64 {
        self.address + self.bytes.saturating_sub(1)
    }

    pub(super) fn crossings(&self, boundary: u64) -> u64 {
        self.last() / boundary - self.address / boundary
    }
}
