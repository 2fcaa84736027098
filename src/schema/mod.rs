//! Builds and loops as JSON has them: schema 1, which users keep and scripts read.
//!
//! A field may be added here, with a default for older files. None is ever renamed or removed. A new field of a
//! working type does not compile until it is listed, as saved or as left out.

mod convert;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize, Serializer};

use crate::loops::*;
pub use convert::Convert;
use convert::{records, words};

/// For `serialize_with`, on a report's field.
pub fn optional_loop<S: Serializer>(
    found: &Option<impl Borrow<Loop>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let record: Option<LoopRecord> = found.as_ref().map(|found| found.borrow().clone().convert());
    record.serialize(serializer)
}

impl SourcesRecord {
    fn is_whole(&self) -> bool {
        self.unread.is_empty()
    }
}

words! {
    BasisWord for Basis { Estimated = "estimated", Stated = "stated" }
    RoleWord for Role { Main = "main", Alternative = "alternative", Remainder = "remainder", Peel = "peel" }
    StatusWord for Status { Unknown = "unknown", Ok = "ok", Disqualified = "DQ", Failed = "FAIL" }
    BoundWord for BoundKind {
        Dependency = "dependency", Resource = "resource", Issue = "issue", FrontEnd = "front_end",
        Placement = "placement", InnerLoops = "inner_loops", Calls = "calls", Memory = "memory"
    }
    LeewayWord for LeewayKind {
        Call = "call", Instruction = "instruction", InnerLoop = "inner_loop",
        Branch = "branch", LoopExit = "loop_exit", IndirectJump = "indirect_jump",
        Stride = "stride", NoPrefetch = "no_prefetch", StreamingStores = "streaming_stores",
        CachedStores = "cached_stores"
    }
}

records! {
    BuildRecord for Build {
        name: String,
        compiler: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        target: Option<String>,
        options: Vec<String>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        unit_options: BTreeMap<String, Vec<String>>,
        basis: BasisWord,
        cpu: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        method: Option<MethodRecord>,
        loops: Vec<LoopRecord>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        functions: Vec<FunctionRecord>,
        #[serde(default, skip_serializing_if = "SourcesRecord::is_whole")]
        sources: SourcesRecord,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        flushes_denormals: Option<bool>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ignored: Option<String>,
        flattened: Vec<FlattenedRecord>,
        notes: Vec<String>,
        warnings: Vec<String>,
    } - [mirror]

    MethodRecord for Method { analysis: u32, model: Option<u64>, }

    SourcesRecord for Sources { unread: BTreeSet<String>, } - [read, stale]

    #[serde(default)]
    FlattenedRecord for Flattened { function: String, file: String, line: u32, call: Option<String>, }

    #[serde(default)]
    FunctionRecord for FunctionSummary {
        name: String,
        digest: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
        #[serde(skip_serializing_if = "Not::not")]
        precompiled: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        loops: Option<u64>,
        body: BodyRecord,
    }

    #[serde(default)]
    BodyRecord for Body {
        cycles: (f64, f64),
        instructions: u32,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        callees: Vec<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        left_out: Vec<String>,
    }

    #[serde(default)]
    LoopRecord for Loop {
        file: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        directory: Option<String>,
        line: Option<u32>,
        line_is_guess: bool,
        function: String,
        inlined: Vec<InlinedCallRecord>,
        #[serde(skip_serializing_if = "Not::not")]
        precompiled: bool,
        #[serde(rename = "impl")]
        implementation: u32,
        role: RoleWord,
        status: StatusWord,
        why_unknown: Option<String>,
        ii: Option<f64>,
        unroll: Option<u32>,
        unroll_is_guess: bool,
        eii: Option<f64>,
        ii_range: Option<(f64, f64)>,
        left_out: Vec<String>,
        bounds: Vec<BoundRecord>,
        traits: TraitsRecord,
        origin: OriginRecord,
        parent: Option<usize>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        body: Vec<BodyLineRecord>,
    } - [ranges]

    #[serde(default)]
    InlinedCallRecord for InlinedCall { callee: String, line: u32, }

    BoundRecord for Bound { kind: BoundWord, name: String, #[serde(default)] cycles: f64, }

    #[serde(default)]
    OriginRecord for Origin { path: String, position: u64, }

    #[serde(default)]
    BodyLineRecord for BodyLine {
        address: Option<u64>,
        text: String,
        binds: bool,
        off_path: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        source_line: Option<u32>,
        in_inner_loop: bool,
        is_spill: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        usage: Option<UsageRecord>,
    } - [inlined_line, target, dispatch]

    UsageRecord for Usage { count: u64, cycles: f64, mispredictions: f64, l1_misses: f64, }

    #[serde(default)]
    TraitsRecord for Traits {
        disqualifications: Vec<String>,
        failed_schedules: Vec<(u32, String)>,
        advice: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
        instructions: u32,
        calls: Vec<CallRecord>,
        placement: Option<PlacementRecord>,
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<Box<CodeRecord>>,
    }

    CallRecord for Call { callee: Option<String>, }

    PlacementRecord for Placement { address: u64, bytes: u64, penalty: Option<String>, remedy: Option<String>, }

    #[serde(default)]
    CodeRecord for Code {
        hash: u32,
        digest: Option<u64>,
        function_digest: Option<u64>,
        ii_anywhere: f64,
        paths: u32,
        ways: Vec<WayRecord>,
        is_unswitched: bool,
        jammed: u32,
        trips: Option<u32>,
        is_triangular: bool,
        strides: Vec<u64>,
        vector_bytes: u16,
        mix: MixRecord,
        work: WorkRecord,
        contents: ContentsRecord,
        lines_on_path: Vec<i32>,
        lines_off_path: Vec<i32>,
        inlined_callees: Vec<String>,
        chain: Vec<String>,
        chain_through_memory: bool,
        false_dependency: Option<String>,
        straddle: Option<(String, String)>,
        slowest: Option<(String, f64)>,
        unpriced: Vec<String>,
        inner_trips: Vec<u32>,
        included_cycles: f64,
        inner_cycles: f64,
        inner_loops: u32,
        inner_unroll: u32,
        far_lines: u32,
        maybe_far_lines: u32,
        fits_cache: bool,
    }

    #[serde(default)]
    WayRecord for Way {
        cycles: (f64, f64),
        #[serde(skip_serializing_if = "Vec::is_empty")]
        lines: Vec<i32>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        leeways: Vec<LeewayRecord>,
        #[serde(skip_serializing_if = "Not::not")]
        is_rare: bool,
    }

    #[serde(default)]
    LeewayRecord for Leeway { kind: LeewayWord, name: String, times: f64, least: f64, most: Option<f64>, }

    #[serde(default)]
    MixRecord for Mix {
        loads: u32,
        stores: u32,
        stack_accesses: u32,
        multiplications: u32,
        divisions: u32,
        gathers: u32,
        shuffles: u32,
        conditional_moves: u32,
        branches: u32,
        checks: u32,
    }

    #[serde(default)]
    WorkRecord for Work {
        additions: f64,
        multiplications: f64,
        divisions: f64,
        bytes_loaded: f64,
        bytes_stored: f64,
    }

    #[serde(default)]
    ContentsRecord for Contents {
        callees: Vec<String>,
        callee_digests: Vec<u64>,
        prefetches: u32,
        streaming_stores: u32,
        indirect_jumps: u32,
    }
}
