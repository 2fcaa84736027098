//! The report of `passes ablate`.

use crate::compare::Verdict;
use crate::passes::ablate::{Ablation, Effect, FunctionEffect, LoopChange, Variant, VariantTime};
use crate::report::document::{Cell, Column, Document, Extent, Table};
use crate::report::format::{counted, number, outcome, shortened};

const LONGEST_NAME: usize = 60;

/// `top` limits each variant's functions.
pub fn ablate(ablation: &Ablation, top: usize, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff passes ablate", extent);
    let (pipeline, inputs) = (&ablation.pipeline, ablation.inputs.join(" "));
    document.headline(format!("{pipeline} on {inputs}, with LLVM {}", ablation.llvm));
    let ratio = match &ablation.against {
        Some(other) => format!("the cost with {other} over that with {pipeline}"),
        None => "the cost without the pass over that with it".into(),
    };
    let cpu = ablation.cpu.as_deref().unwrap_or("the default CPU");
    document.line(format!("Ratios are {ratio}; unless timed, they are estimated for {cpu}."));
    let differing = || ablation.passes.iter().filter(|variant| variant.effect != Effect::Identical);
    match ablation.against {
        Some(_) if differing().next().is_none() => {
            _ = document.section().line("Both give the same machine code.")
        }
        Some(_) => {}
        None => overview(&mut document, ablation),
    }
    for variant in differing().filter(|variant| variant.same_as.is_none()) {
        details(&mut document, ablation, variant, top);
    }
    for function in ablation.passes.iter().flat_map(|variant| &variant.functions) {
        if let Some(ir) = function.ir.as_ref().filter(|ir| !ir.diff.is_empty()) {
            document.titled(format!("{}: IR with {pipeline}", function.name));
            document.code(if ir.before.is_empty() { "(none)" } else { &ir.before });
            document.titled(format!(
                "{}: IR with {}",
                function.name,
                ablation.against.as_deref().unwrap_or_default()
            ));
            document.code(if ir.after.is_empty() { "(none)" } else { &ir.after });
        }
    }
    document.notes(&ablation.notes);
    document
}

fn overview(document: &mut Document, ablation: &Ablation) {
    let counts = ["Functions slower", "faster", "unknown"].map(Column::figures);
    let columns =
        [&[Column::names("Without"), Column::words("Effect")][..], &counts, &[Column::words("")]].concat();
    let differing: Vec<_> =
        ablation.passes.iter().filter(|variant| variant.effect != Effect::Identical).collect();
    let row = |variant: &&Variant| -> Vec<Cell> {
        let count = |verdict| {
            variant.functions.iter().filter(|function| function.verdict == verdict).count().to_string()
        };
        let twin = variant.same_as.as_ref().map(|other| format!("same code as without {other}"));
        let remarks: Vec<_> = whole_run(variant).into_iter().chain(twin).collect();
        let counts = [Verdict::Degraded, Verdict::Improved, Verdict::Unknown].map(count);
        let named = [variant.name.clone(), effect(variant.effect).into()];
        named.into_iter().chain(counts).chain([remarks.join("; ")]).map(Cell::text).collect()
    };
    if !differing.is_empty() {
        document.section().table(Table::new(columns, differing.iter().map(row)));
    }
    for (effect, heading) in
        [(Effect::Faster, "Removal helps"), (Effect::Identical, "Removal changes nothing")]
    {
        let variants = ablation.passes.iter().filter(|variant| variant.effect == effect);
        let names: Vec<_> = variants.map(|variant| variant.name.as_str()).collect();
        document
            .section()
            .line(format!("{heading}: {}", if names.is_empty() { "none".into() } else { names.join(", ") }));
    }
}

fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::OutputDiffers => "output differs",
        Effect::Slower => "slower",
        Effect::Mixed => "mixed",
        Effect::Faster => "faster",
        Effect::Unknown => "unknown",
        Effect::Same => "same cost",
        Effect::Identical => "same code",
        Effect::Failed => "failed",
    }
}

fn whole_run(variant: &Variant) -> Vec<String> {
    let counted = variant.counted_ratio.map(|ratio| format!("{ratio:.2}× by counts"));
    counted.into_iter().chain(variant.timed.as_ref().map(timed)).collect()
}

fn timed(timed: &VariantTime) -> String {
    let interval = timed.interval.map(|[low, high]| format!("{low:.2} to {high:.2}, ")).unwrap_or_default();
    format!("{:.2}× timed ({interval}{})", timed.ratio, timed.verdict.word())
}

fn details(document: &mut Document, ablation: &Ablation, variant: &Variant, top: usize) {
    let is_notable = |function: &&FunctionEffect| {
        function.verdict != Verdict::Same
            || function.loops.iter().any(|found| found.verdict != Verdict::Same)
            || function.timed.as_ref().is_some_and(|timed| timed.verdict.is_change())
    };
    let is_against = ablation.against.is_some();
    let notable: Vec<_> =
        variant.functions.iter().filter(|function| is_against || is_notable(function)).collect();
    if notable.is_empty() && variant.problem.is_none() {
        return;
    }
    let findings: Vec<_> = [effect(variant.effect).into()].into_iter().chain(whole_run(variant)).collect();
    document.titled(format!("{}: {}", ablation.label(variant), findings.join("; ")));
    document.lines(1, &variant.problem);
    for function in notable.iter().take(top) {
        document.lines(1, [function_line(function)]);
        let changed = function.loops.iter().filter(|found| found.verdict != Verdict::Same);
        document.lines(2, changed.map(loop_line));
    }
    if notable.len() > top {
        document
            .lines(1, [format!("and {} (--top shows more)", counted(notable.len() - top, "other function"))]);
    }
}

fn function_line(function: &FunctionEffect) -> String {
    let estimate = match (function.ratio, function.why_unknown) {
        (Some(ratio), _) => format!("{ratio:.2}× by its {}", function.basis.word()),
        (None, why) => why.unwrap_or("unknown").into(),
    };
    let cycles = function.cycles_lost.map(|cycles| format!("{cycles:+.0} cycles"));
    let parts: Vec<_> =
        [estimate].into_iter().chain(cycles).chain(function.timed.as_ref().map(timed)).collect();
    format!("{}: {}", shortened(&function.name, LONGEST_NAME), parts.join("; "))
}

fn loop_line(found: &LoopChange) -> String {
    let place = match (&found.file, found.line) {
        (Some(file), Some(line)) => format!("loop at {file}:{line}"),
        _ => "loop".into(),
    };
    let [with, without] = [found.eii_with, found.eii_without].map(|eii| eii.map_or("-".into(), number));
    let cause = found.causes.first().map(|cause| format!(": {cause}")).unwrap_or_default();
    format!("{place}, EII {with} → {without}, {}{cause}", outcome(found.verdict))
}
