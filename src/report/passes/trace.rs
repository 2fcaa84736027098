//! The report of `passes trace`.

use crate::passes::trace::{History, NO_SHAPE, Pass, SampledRoutine, Trace};
use crate::report::document::{Cell, Column, Document, Extent, Table};

const FUNCTIONS_SHOWN: usize = 3;
const ROUTINES_SHOWN: usize = 30;

/// `top` limits each pass's rewrites.
pub fn trace(trace: &Trace, top: usize, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff passes trace", extent);
    document.headline(format!("{} on {}, with LLVM {}", trace.pipeline, trace.input, trace.llvm));
    document.line(format!(
        "{} instructions became {}, in {} of the passes' own processor time.",
        trace.instructions_before,
        trace.instructions_after,
        time(trace.seconds)
    ));
    match &trace.history {
        Some(history) => self::history(&mut document, history),
        None => {
            document.section().table(passes(trace));
            let all = trace.passes.iter().chain([&trace.managers]);
            all.filter(|pass| pass.changes > 0).for_each(|pass| rewrites(&mut document, pass, top));
        }
    }
    if let Some(routines) = &trace.profile {
        profile(&mut document, routines);
    }
    document.notes(&trace.notes);
    document
}

fn time(seconds: f64) -> String {
    if seconds >= 1.0 { format!("{seconds:.2} s") } else { format!("{:.2} ms", seconds * 1e3) }
}

fn passes(trace: &Trace) -> Table {
    let count = |count: u64| Cell::text(count.to_string());
    let row = |pass: &Pass| {
        let functions = pass.functions.iter().take(FUNCTIONS_SHOWN);
        let functions: Vec<_> =
            functions.map(|function| format!("{} {}", function.name, time(function.seconds))).collect();
        vec![
            Cell::text(&pass.name),
            count(pass.runs),
            count(pass.changed),
            Cell::figure(time(pass.seconds), pass.seconds),
            Cell::share(pass.share),
            count(pass.added),
            count(pass.removed),
            Cell::text(functions.join(", ")),
        ]
    };
    let figures = ["Runs", "Changed", "Time", "Share", "Added", "Removed"].map(Column::figures);
    let columns = [&[Column::names("Pass")][..], &figures, &[Column::words("Most time on")]].concat();
    let mut table = Table::new(columns, trace.passes.iter().map(row));
    let Pass { name, added, removed, .. } = &trace.managers;
    if added + removed > 0 {
        table
            .totals
            .push([name, "", "", "", "", &added.to_string(), &removed.to_string()].map(Cell::text).into());
    }
    table
}

fn rewrites(document: &mut Document, pass: &Pass, top: usize) {
    document.titled(format!("{}: changes {}", pass.name, pass.changes));
    let (shapeless, shaped): (Vec<_>, Vec<_>) =
        pass.rewrites.iter().partition(|rewrite| rewrite.from == NO_SHAPE);
    let (shown, rest) = shaped.split_at(top.min(shaped.len()));
    let mut lines = Vec::new();
    for rewrite in shown {
        lines.push(format!("{:>6}  {}  →  {}", rewrite.count, rewrite.from, rewrite.to));
        let example = &rewrite.example;
        let place = match (example.function.as_str(), example.line) {
            ("", _) => String::new(),
            (function, Some(line)) => format!(" in {function}, line {line}"),
            (function, None) => format!(" in {function}"),
        };
        let text = format!("e.g.{place}: {}", example.text);
        lines.extend(text.lines().map(|line| format!("{:10}{line}", "")));
    }
    if !rest.is_empty() {
        let count: u64 = rest.iter().map(|rewrite| rewrite.count).sum();
        lines.push(format!("{count:>6}  of other shapes ({}; --top shows more)", rest.len()));
    }
    for rewrite in shapeless {
        lines.push(format!("{:>6}  new instructions that fit no shape", rewrite.count));
    }
    document.code(lines.join("\n"));
}

fn profile(document: &mut Document, routines: &[SampledRoutine]) {
    let row = |routine: &SampledRoutine| {
        vec![
            Cell::figure(time(routine.seconds), routine.seconds),
            Cell::share(routine.share),
            Cell::text(&routine.name),
        ]
    };
    let columns = [Column::figures("Time"), Column::figures("Share"), Column::names("Routine")];
    document
        .titled("The hottest routines of opt, sampled")
        .line("A name in brackets is code without a symbol.");
    document.table(Table::new(columns, routines.iter().take(ROUTINES_SHOWN).map(row)));
}

fn history(document: &mut Document, history: &History) {
    document.titled(format!("{} at the start", history.function));
    document.code(&history.initial);
    for step in &history.steps {
        document.titled(format!("After {}", step.pass));
        document.code(&step.diff);
    }
    if history.steps.is_empty() {
        document.section().line("No pass changed it.");
    }
}
