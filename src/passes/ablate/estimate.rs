//! What each function and loop costs in a variant, by the static model.
//!
//! Without counts there is no telling how often a loop runs. So a function's loops are weighed by how often they
//! are likely to, as in a comparison's ranking, and a function without is judged by the throughput of its instructions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::bench;
use crate::binary::{self, display_name};
use crate::compare::{self, Cause, Row, Verdict};
use crate::cpu::Model;
use crate::isa::Flow;
use crate::loops::{Build, Role};
use crate::native;
use crate::passes::{ir, module};

#[derive(Clone, Serialize)]
pub struct FunctionEffect {
    pub name: String,
    pub verdict: Verdict,
    pub ratio: Option<f64>,
    pub basis: Weighting,
    /// Why there is no ratio.
    pub why_unknown: Option<&'static str>,
    /// Its main loops, unless its code is the same.
    pub loops: Vec<LoopChange>,
    /// With counts: the estimated cycles of a whole run that the variant adds here.
    pub cycles_lost: Option<f64>,
    pub timed: Option<VariantTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir: Option<FunctionIr>,
}

#[derive(Clone, Serialize)]
pub struct VariantTime {
    pub verdict: bench::Verdict,
    pub ratio: f64,
    pub interval: Option<[f64; 2]>,
}

/// What a function's ratio rests on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    Loops,
    /// It has no loops, and each instruction is taken to run once.
    Instructions,
    Counts,
}

impl Weighting {
    pub fn word(self) -> &'static str {
        match self {
            Weighting::Loops => "loops",
            Weighting::Instructions => "instructions",
            Weighting::Counts => "counts",
        }
    }
}

#[derive(Clone, Serialize)]
pub struct LoopChange {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub verdict: Verdict,
    pub ratio: Option<f64>,
    /// With the whole pipeline, and in the variant.
    pub eii_with: Option<f64>,
    pub eii_without: Option<f64>,
    /// With counts.
    pub cycles_lost: Option<f64>,
    pub causes: Vec<Cause>,
}

impl LoopChange {
    pub fn of(row: &Row) -> Self {
        // The lines that stand for a file of IR are made up.
        let file = row.short_file().filter(|file| !module::is_ir(file.as_ref()));
        LoopChange {
            file: file.map(String::from),
            line: file.and(row.subject().line),
            verdict: row.verdict,
            ratio: row.ratio(),
            eii_with: row.old.as_ref().and_then(|found| found.eii),
            eii_without: row.new.as_ref().and_then(|found| found.eii),
            cycles_lost: row.cost().map(|cost| cost.cycles_lost),
            causes: row.causes.clone(),
        }
    }
}

/// A loop that is no longer inlined still costs the function that had it.
pub fn owner<'a>(row: &'a Row) -> &'a str {
    &row.old.as_deref().unwrap_or(row.subject()).function
}

#[derive(Clone, Serialize)]
pub struct FunctionIr {
    pub input: String,
    /// From `--passes`.
    pub before: String,
    /// From `--against`.
    pub after: String,
    pub diff: String,
}

impl FunctionEffect {
    pub fn new(name: &str, verdict: Verdict, ratio: Option<f64>, basis: Weighting) -> Self {
        let (name, loops) = (name.into(), Vec::new());
        FunctionEffect {
            name,
            verdict,
            ratio,
            basis,
            why_unknown: None,
            loops,
            cycles_lost: None,
            timed: None,
            ir: None,
        }
    }

    /// Whether it, or one of its loops, has this verdict.
    pub fn has(&self, verdict: Verdict) -> bool {
        self.verdict == verdict || self.loops.iter().any(|found| found.verdict == verdict)
    }
}

fn judge(ratio: f64, threshold: f64) -> Verdict {
    match ratio {
        _ if ratio > 1.0 + threshold => Verdict::Degraded,
        _ if 1.0 / ratio > 1.0 + threshold => Verdict::Improved,
        _ => Verdict::Same,
    }
}

/// All that the static model sees in one variant.
pub struct VariantCode {
    pub build: Build,
    outlines: BTreeMap<String, StraightCost>,
}

#[derive(Default)]
struct StraightCost {
    cycles: f64,
    callees: BTreeSet<String>,
}

impl VariantCode {
    pub fn new(objects: &[PathBuf], options: &native::Options) -> Result<Self> {
        let mut outlines = BTreeMap::new();
        for path in objects {
            let file = binary::File::open(path)?;
            for object in file.objects() {
                outline(&object?, options, &mut outlines)?;
            }
        }
        Ok(VariantCode { build: native::read(objects, options)?, outlines })
    }

    pub fn unchanged(&self) -> Vec<FunctionEffect> {
        let looping: BTreeSet<_> = self.build.loops.iter().map(|found| &found.function).collect();
        let basis = |name| if looping.contains(name) { Weighting::Loops } else { Weighting::Instructions };
        self.outlines
            .keys()
            .map(|name| FunctionEffect::new(name, Verdict::Same, Some(1.0), basis(name)))
            .collect()
    }

    /// Every function, the most changed first.
    pub fn compare(&self, variant: &VariantCode) -> Vec<FunctionEffect> {
        let comparison = compare::compare(&self.build, &variant.build, &compare::Options::default());
        let mut rows = BTreeMap::<&str, Vec<&Row>>::new();
        for row in comparison.rows.iter().filter(|row| row.subject().role == Role::Main) {
            rows.entry(owner(row)).or_default().push(row);
        }
        let names: BTreeSet<_> = self.outlines.keys().chain(variant.outlines.keys()).collect();
        let function = |name: &String| {
            let rows = rows.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            function(name, [self, variant].map(|side| side.outlines.get(name)), rows, comparison.threshold)
        };
        let mut functions: Vec<_> = names.into_iter().map(function).collect();
        let size = |function: &FunctionEffect| function.ratio.map_or(0.0, |ratio| ratio.ln().abs());
        functions.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(size(b).total_cmp(&size(a))));
        functions
    }
}

fn function(
    name: &str,
    outlines: [Option<&StraightCost>; 2],
    rows: &[&Row],
    threshold: f64,
) -> FunctionEffect {
    let basis = if rows.is_empty() { Weighting::Instructions } else { Weighting::Loops };
    let ratio = match outlines {
        [Some(old), Some(new)] if rows.is_empty() => instructions_ratio(old, new),
        [Some(_), Some(_)] => loops_ratio(rows),
        _ => Err("it is inlined or deleted on one side"),
    };
    let verdict = match (outlines, ratio) {
        ([_, None], _) => Verdict::OnlyOld,
        ([None, _], _) => Verdict::OnlyNew,
        (_, Ok(ratio)) => judge(ratio, threshold),
        (_, Err(_)) => Verdict::Unknown,
    };
    let loops = rows.iter().map(|row| LoopChange::of(row)).collect();
    FunctionEffect {
        why_unknown: ratio.err(),
        loops,
        ..FunctionEffect::new(name, verdict, ratio.ok(), basis)
    }
}

fn instructions_ratio(old: &StraightCost, new: &StraightCost) -> Result<f64, &'static str> {
    if old.callees != new.callees {
        return Err("it calls other functions");
    }
    Some(new.cycles / old.cycles)
        .filter(|ratio| ratio.is_normal())
        .ok_or("its instructions have no cost in the model")
}

fn loops_ratio(rows: &[&Row]) -> Result<f64, &'static str> {
    let (mut old_sum, mut new_sum) = (0.0, 0.0);
    for row in rows.iter().filter(|row| !row.is_covered) {
        let ratio = match (row.verdict, row.ratio()) {
            (Verdict::Degraded | Verdict::Improved, Some(ratio)) => ratio,
            (Verdict::Same, _) => 1.0,
            (Verdict::OnlyOld | Verdict::OnlyNew, _) => return Err("a loop exists on one side only"),
            _ => return Err("a loop could not be compared"),
        };
        let old = row.old.as_ref().ok_or("a loop exists on one side only")?;
        let cycles = old.eii.unwrap_or(0.0) * compare::likely_iterations(old);
        old_sum += cycles;
        new_sum += cycles * ratio;
    }
    Ok(if old_sum > 0.0 { new_sum / old_sum } else { 1.0 })
}

fn outline(
    object: &binary::Object,
    options: &native::Options,
    outlines: &mut BTreeMap<String, StraightCost>,
) -> Result<()> {
    let model = Model::select(options.cpu.as_deref(), object.target.architecture)?;
    let isa = object.target.architecture.isa().with_vector_bytes(model.vector_bytes());
    for function in &object.functions {
        let outline = outlines.entry(function.name.clone()).or_default();
        let mut instructions = Vec::new();
        for range in &function.ranges {
            let mut address = range.start;
            while address < range.end
                && let Some(instruction) =
                    object.bytes_at(address).and_then(|bytes| isa.decode(bytes, address))
            {
                address = instruction.end();
                instructions.push(instruction);
            }
        }
        let targets = instructions.iter().filter_map(|instruction| match instruction.flow {
            Flow::Call(target) | Flow::Jump(target) => Some(target),
            _ => None,
        });
        let outside = targets.filter(|target| !function.ranges.iter().any(|range| range.contains(target)));
        outline.callees.extend(outside.filter_map(|target| object.name_at(target)).map(String::from));
        outline.cycles += model.block_cycles(&instructions.iter().collect::<Vec<_>>());
    }
    Ok(())
}

/// Gives each function its IR in the input and under the two pipelines.
pub fn attach_ir(functions: &mut [FunctionEffect], modules: [String; 3]) {
    let by_name = |module| ir::functions(module).map(|(symbol, text)| (display_name(symbol), text)).collect();
    let texts: [BTreeMap<_, _>; 3] = modules.each_ref().map(|module| by_name(module.as_str()));
    for function in functions {
        let [input, before, after] =
            texts.each_ref().map(|texts| ir::readable(texts.get(&function.name).unwrap_or(&"")));
        function.ir = Some(FunctionIr { diff: ir::diff(&before, &after), input, before, after });
    }
}
