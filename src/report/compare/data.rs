//! The comparison for scripts and spreadsheets. Every row is there.

use serde::Serialize;

use super::by_cpu::ByCpu;
use super::headline::{headline, notes};
use super::rows::verdict;
use crate::compare::weight::{FunctionCost, Weight, WholeRun};
use crate::compare::{Cause, Comparison, FunctionChange, Row, Summary, Verdict};
use crate::loops::{Build, Loop};
use crate::report::csv::{self, cell, optional};
use crate::report::format;
use crate::schema::{self, BasisWord, Convert};

#[derive(Serialize)]
struct Report<'a> {
    old: BuildEntry<'a>,
    new: BuildEntry<'a>,
    basis: BasisWord,
    cpu: Option<&'a str>,
    threshold: f64,
    complete: bool,
    headline: String,
    summary: Summary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    by_cpu: Vec<CpuSummary<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a WholeRun>,
    notes: Vec<String>,
    loops: Vec<Entry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    functions: Vec<&'a FunctionChange>,
}

#[derive(Serialize)]
struct BuildEntry<'a> {
    name: &'a str,
    compiler: Option<&'a str>,
    options: &'a [String],
    warnings: &'a [String],
}

#[derive(Serialize)]
struct CpuSummary<'a> {
    cpu: Option<&'a str>,
    summary: Summary,
}

#[derive(Serialize)]
struct Entry<'a> {
    file: Option<&'a str>,
    line: Option<u32>,
    function: &'a str,
    verdict: Verdict,
    ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ratio_range: Option<(f64, f64)>,
    causes: &'a [Cause],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    covered: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    library: bool,
    uncertain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    why_uncertain: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accepted: Option<&'a str>,
    #[serde(flatten)]
    weight: Option<&'a Weight>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    by_cpu: Vec<CpuVerdict<'a>>,
    #[serde(serialize_with = "schema::optional_loop")]
    old: Option<&'a Loop>,
    #[serde(serialize_with = "schema::optional_loop")]
    new: Option<&'a Loop>,
}

#[derive(Serialize)]
struct CpuVerdict<'a> {
    cpu: &'a str,
    verdict: Verdict,
    ratio: Option<f64>,
    old_eii: Option<f64>,
    new_eii: Option<f64>,
    causes: &'a [Cause],
}

fn side(build: &Build) -> BuildEntry<'_> {
    BuildEntry {
        name: &build.name,
        compiler: build.compiler.as_deref(),
        options: &build.options,
        warnings: &build.warnings,
    }
}

fn entry<'a>(row: &'a Row, by_cpu: &ByCpu<'a, '_>) -> Entry<'a> {
    let for_cpu = |(cpu, row): (&'a str, Option<&'a Row>)| CpuVerdict {
        cpu,
        verdict: row.map_or(Verdict::Unknown, |row| row.verdict),
        ratio: row.and_then(Row::ratio),
        old_eii: row.and_then(|row| row.old.as_ref()?.eii),
        new_eii: row.and_then(|row| row.new.as_ref()?.eii),
        causes: row.map_or(&[], |row| &row.causes),
    };
    let subject = row.subject();
    Entry {
        file: subject.file.as_deref(),
        line: subject.line,
        function: &subject.function,
        verdict: row.verdict,
        ratio: row.ratio(),
        ratio_range: row
            .ratio_range
            .filter(|&(low, high)| row.weight.is_none() && low > 0.0 && high.is_finite()),
        causes: &row.causes,
        covered: row.is_covered && row.weight.is_none(),
        library: subject.is_library(),
        uncertain: row.doubt.is_some(),
        why_uncertain: row.doubt,
        accepted: row.accepted.as_deref(),
        weight: row.weight.as_deref(),
        by_cpu: by_cpu.of(row).map(for_cpu).collect(),
        old: row.old.as_deref(),
        new: row.new.as_deref(),
    }
}

/// The first CPU's comparison, with `by_cpu` where there are more.
pub fn json(comparisons: &[Comparison]) -> impl Serialize {
    let (first, by_cpu) = (&comparisons[0], ByCpu::new(comparisons));
    let summaries =
        comparisons.iter().map(|each| CpuSummary { cpu: each.new.cpu.as_deref(), summary: each.summary() });
    Report {
        old: side(first.old),
        new: side(first.new),
        basis: first.new.basis.convert(),
        cpu: first.new.cpu.as_deref(),
        threshold: first.threshold,
        complete: first.is_complete(),
        headline: headline(first, &[]).0,
        summary: first.summary(),
        by_cpu: summaries.filter(|_| comparisons.len() > 1).collect(),
        run: first.run.as_ref(),
        notes: notes(first),
        loops: first.rows.iter().map(|row| entry(row, &by_cpu)).collect(),
        functions: first.functions.iter().filter(|_| first.run.is_none()).collect(),
    }
}

/// One line for each row and CPU.
pub fn csv(comparisons: &[Comparison]) -> anyhow::Result<String> {
    let header = "file,line,function,impl,role,verdict,ratio,\
                  old_line,old_status,old_ii,old_unroll,old_eii,new_line,new_status,new_ii,new_unroll,new_eii,\
                  uncertain,cycles_lost,cpu,causes";
    let rows = comparisons.iter().flat_map(|each| {
        let functions = each.run.iter().flat_map(|run| &run.functions);
        let loops = each.rows.iter().map(|row| csv_row(row, each.new));
        loops.chain(functions.map(|function| function_row(function, each.new)))
    });
    csv::table(&header.split(',').collect::<Vec<_>>(), rows)
}

/// With counts, code outside loops has rows too, without a role, so that `cycles_lost` adds up.
fn function_row(function: &FunctionCost, build: &Build) -> Vec<String> {
    let FunctionCost { name, cost, .. } = function;
    let mut cells = ["", "", name, "", "", verdict(function.verdict)].map(cell).to_vec();
    cells.push(optional(cost.ratio()));
    cells.extend(<[String; 10]>::default());
    let cpu = cell(build.cpu.as_deref().unwrap_or_default());
    cells.extend(["false".into(), cost.cycles_lost.to_string(), cpu, cell(&function.reason())]);
    cells
}

fn csv_row(row: &Row, build: &Build) -> Vec<String> {
    let subject = row.subject();
    let mut cells = vec![
        cell(subject.file.as_deref().unwrap_or_default()),
        optional(subject.line),
        cell(&subject.function),
        subject.implementation.to_string(),
        subject.role.word().into(),
        verdict(row.verdict).into(),
        optional(row.ratio()),
    ];
    for side in [&row.old, &row.new] {
        let figures = |found: &Loop| {
            let status = format::status(found.status).into();
            [optional(found.line), status, optional(found.ii), optional(found.unroll), optional(found.eii)]
        };
        cells.extend(side.as_deref().map(figures).unwrap_or_default());
    }
    let causes: Vec<String> = row.causes.iter().map(Cause::to_string).collect();
    let cpu = cell(build.cpu.as_deref().unwrap_or_default());
    cells.extend([
        row.doubt.is_some().to_string(),
        optional(row.cost().map(|cost| cost.cycles_lost)),
        cpu,
        cell(&causes.join("; ")),
    ]);
    cells
}
