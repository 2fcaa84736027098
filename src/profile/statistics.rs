//! Every statistic, as a function of one instruction and its counts.
//!
//! To add one, add an entry to `STATISTICS`, `SIMULATED` or `BREAKDOWNS`. It is then summed by object, function,
//! loop and line, and appears in every format.

use serde::Serialize;

use crate::isa::Flow;
use crate::isa::x86::{Accesses, Flops, Precision, Work};
use crate::simulate::Events;

/// One instruction, and what the run did with it.
pub struct Executed {
    pub work: Work,
    pub count: u64,
    /// How often it branched, if it is a conditional branch.
    pub taken: u64,
    /// How often its function was called, if it is the function's first.
    pub calls: u64,
    /// The instructions in its block, if it is the block's first.
    pub block_length: Option<u32>,
    /// `None` unless the run was simulated.
    pub events: Option<Events>,
}

pub struct Statistic {
    /// The JSON field and the CSV column.
    pub name: &'static str,
    pub of: fn(&Executed) -> u64,
}

pub const STATISTICS: &[Statistic] = &[
    Statistic { name: "calls", of: |each| each.calls },
    Statistic { name: "instructions", of: |each| each.count },
    Statistic { name: "blocks", of: |each| each.when(each.block_length.is_some()) },
    Statistic { name: "branches", of: |each| each.when(matches!(each.work.flow, Flow::Branch(..))) },
    Statistic { name: "branches_taken", of: |each| each.taken },
    Statistic { name: "jumps", of: |each| each.when(matches!(each.work.flow, Flow::Jump(_))) },
    Statistic { name: "indirect_jumps", of: |each| each.when(each.work.flow == Flow::IndirectJump) },
    Statistic { name: "direct_calls", of: |each| each.when(matches!(each.work.flow, Flow::Call(_))) },
    Statistic { name: "indirect_calls", of: |each| each.when(each.work.flow == Flow::IndirectCall) },
    Statistic { name: "flops", of: |each| each.flops(|_| true) },
    Statistic { name: "flops_scalar", of: |each| each.flops(|flops| flops.lanes == 1) },
    Statistic { name: "flops_vector", of: |each| each.flops(|flops| flops.lanes > 1) },
    Statistic { name: "flops_half", of: |each| each.flops(|flops| flops.precision == Precision::Half) },
    Statistic { name: "flops_single", of: |each| each.flops(|flops| flops.precision == Precision::Single) },
    Statistic { name: "flops_double", of: |each| each.flops(|flops| flops.precision == Precision::Double) },
    Statistic { name: "flops_x87", of: |each| each.flops(|flops| flops.precision == Precision::X87) },
    Statistic { name: "loads", of: |each| each.times(each.work.loads.count) },
    Statistic { name: "stores", of: |each| each.times(each.work.stores.count) },
    Statistic { name: "bytes_loaded", of: |each| each.bytes(each.work.loads) },
    Statistic { name: "bytes_stored", of: |each| each.bytes(each.work.stores) },
    Statistic { name: "rep_instructions", of: |each| each.when(each.work.repeated) },
    Statistic { name: "masked_instructions", of: |each| each.when(each.work.masked) },
];

/// Those that only a simulated run has.
pub const SIMULATED: &[Statistic] = &[
    Statistic { name: "mispredictions", of: |each| each.mispredictions(|_| true) },
    Statistic {
        name: "branch_mispredictions",
        of: |each| each.mispredictions(|flow| matches!(flow, Flow::Branch(..))),
    },
    Statistic {
        name: "indirect_mispredictions",
        of: |each| each.mispredictions(|flow| matches!(flow, Flow::IndirectJump | Flow::IndirectCall)),
    },
    Statistic { name: "return_mispredictions", of: |each| each.mispredictions(|flow| flow == Flow::Return) },
    Statistic { name: "l1_misses", of: |each| each.event(|events| events.misses[0]) },
    Statistic { name: "l2_misses", of: |each| each.event(|events| events.misses[1]) },
    Statistic { name: "cache_misses", of: |each| each.event(|events| events.misses[2]) },
    Statistic { name: "prefetched_lines", of: |each| each.event(|events| events.prefetched_lines) },
    Statistic { name: "failed_forwards", of: |each| each.event(|events| events.failed_forwards) },
    Statistic { name: "rep_bytes", of: |each| each.event(|events| events.repeated_bytes) },
];

/// A statistic that is split into bins.
pub struct Breakdown {
    pub name: &'static str,
    /// The instruction's bin, and what it adds there.
    pub of: fn(&Executed) -> Option<(Bin, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Bin {
    Name(&'static str),
    Size(u32),
}

pub const BREAKDOWNS: &[Breakdown] = &[
    Breakdown { name: "flops_by_kind", of: flops_by_kind },
    Breakdown { name: "loads_by_width", of: |each| each.by_width(each.work.loads) },
    Breakdown { name: "stores_by_width", of: |each| each.by_width(each.work.stores) },
    Breakdown { name: "blocks_by_length", of: |each| Some((Bin::Size(each.block_length?), each.count)) },
    Breakdown { name: "extensions", of: |each| Some((Bin::Name(each.work.extension), each.count)) },
    Breakdown { name: "opcodes", of: |each| Some((Bin::Name(each.work.mnemonic), each.count)) },
];

/// A quotient of statistics: the first, over the sum of the others.
pub struct Ratio {
    pub name: &'static str,
    pub of: &'static str,
    pub over: &'static [&'static str],
}

pub const RATIOS: &[Ratio] = &[
    Ratio { name: "mean_block_length", of: "instructions", over: &["blocks"] },
    Ratio { name: "loads_per_store", of: "loads", over: &["stores"] },
    Ratio { name: "flops_per_byte", of: "flops", over: &["bytes_loaded", "bytes_stored"] },
];

fn flops_by_kind(each: &Executed) -> Option<(Bin, u64)> {
    let flops = each.work.flops?;
    let [scalar, vector] = match flops.precision {
        Precision::Half => ["half_scalar", "half_vector"],
        Precision::Single => ["single_scalar", "single_vector"],
        Precision::Double => ["double_scalar", "double_vector"],
        Precision::X87 => ["x87"; 2],
    };
    Some((Bin::Name(if flops.lanes == 1 { scalar } else { vector }), each.flops(|_| true)))
}

impl Executed {
    fn times(&self, factor: impl Into<u64>) -> u64 {
        self.count.saturating_mul(factor.into())
    }

    fn when(&self, holds: bool) -> u64 {
        self.times(holds)
    }

    fn mispredictions(&self, wanted: fn(Flow) -> bool) -> u64 {
        if wanted(self.work.flow) { self.event(|events| events.mispredictions) } else { 0 }
    }

    fn event(&self, of: fn(&Events) -> f64) -> u64 {
        self.events.as_ref().map_or(0, |events| of(events).round() as u64)
    }

    fn flops(&self, wanted: fn(&Flops) -> bool) -> u64 {
        self.times(self.work.flops.filter(wanted).map_or(0, |flops| flops.lanes * flops.per_lane))
    }

    fn bytes(&self, accesses: Accesses) -> u64 {
        self.times(u32::from(accesses.count) * u32::from(accesses.bytes))
    }

    fn by_width(&self, accesses: Accesses) -> Option<(Bin, u64)> {
        // The size of a saved processor state depends on the host.
        let bin = if accesses.bytes == 0 { Bin::Name("other") } else { Bin::Size(accesses.bytes.into()) };
        (accesses.count > 0).then(|| (bin, self.times(accesses.count)))
    }
}
