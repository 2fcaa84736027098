//! An interpreter's loop, shown by handler.
//!
//! Compilers merge the handlers' like tails and give them any one of their lines, so grouping by line shows losses
//! that are only bookkeeping. A handler's path from one indirect jump to the next is the same work on both sides.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::align::{Folding, align};
use super::writer::Writer;
use crate::compare::weight::Handler;
use crate::loops::BodyLine;
use crate::report::document::{Cell, CodeLine, Column, Document, Heading, Table};
use crate::report::format::{compact, counted, signed};

const MOST_LISTED: usize = 6;

/// Whether it is mostly handlers, and no run tells which of them matter.
pub(super) fn is_unweighed(body: &[&BodyLine]) -> bool {
    let on_path = body.iter().filter(|each| !each.off_path && !each.in_inner_loop).count();
    body.iter().any(|each| each.dispatch.is_some() && !each.in_inner_loop && each.usage.is_none())
        && 5 * on_path < body.len()
}

/// The code that chooses the next handler, which is all that every input runs.
pub(super) fn jumps(document: &mut Document, bodies: [Vec<&BodyLine>; 2], source: &[String]) {
    let writer = Writer::new(&bodies, source);
    let blocks = bodies.each_ref().map(|body| {
        let blocks =
            body.chunk_by(|a, b| a.dispatch == b.dispatch).filter(|block| block[0].dispatch.is_some());
        blocks.collect::<Vec<_>>()
    });
    // The others have the end of a handler before the same steps.
    let code = blocks.each_ref().map(|blocks| {
        blocks.iter().min_by_key(|block| block.len()).map_or(Vec::new(), |block| block.to_vec())
    });
    let mut lines: Vec<_> = align(&code, [Folding::Never; 2]).iter().map(|each| writer.code(each)).collect();
    let [old, new] = [0, 1].map(|side| bodies[side].len() - code[side].len());
    lines.push(CodeLine::Folded(format!("{old} → {} in its handlers", counted(new, "instruction"))));
    let what = |side: usize| match blocks[side].len() {
        _ if bodies[side].is_empty() => "no code to show".into(),
        0 => "no indirect jump".into(),
        1 => "its one dispatch".into(),
        count => format!("the shortest of {count} dispatches"),
    };
    writer.add(document, headings([0, 1].map(what)), lines);
    document.line("Which handlers matter depends on the input; --run ranks them and shows their code.");
}

/// A table of the handlers whose cycles changed most.
pub fn ranking(document: &mut Document, handlers: &[Handler], source: &[String]) {
    let rows = handlers.iter().take(MOST_LISTED).map(|handler| {
        let line = label_line(source, handler.line);
        let text = source.get((line as usize).wrapping_sub(1)).map_or("", |text| text.trim());
        let counts = [handler.cycles.old as u64, handler.cycles.new as u64, handler.entries].map(Cell::count);
        let lost = Cell::text(signed(handler.cycles_lost as i128));
        [&[lost][..], &counts, &[Cell::short(&format!("{line}: {text}"), 60)]].concat()
    });
    let figures = ["Cycles lost", "Old cycles", "New cycles", "Entries"].map(Column::figures);
    document.section().table(Table::fixed([&figures[..], &[Column::names("Handler")]].concat(), rows));
}

/// As many of the handlers as fit in `most` lines. `bodies` have each side's instructions, in any order.
pub fn handlers(
    document: &mut Document,
    handlers: &[Handler],
    bodies: [Vec<&BodyLine>; 2],
    source: &[String],
    most: usize,
) {
    let by_address = bodies.map(|body| {
        body.into_iter().filter_map(|each| Some((each.address?, each))).collect::<BTreeMap<_, _>>()
    });
    let writer = Writer::new(&by_address.each_ref().map(|body| body.values().copied().collect()), source);
    let mut lines = Vec::new();
    for handler in handlers.iter().take(MOST_LISTED) {
        let along = |side: usize| {
            let of_block = |block: &Range<u64>| by_address[side].range(block.clone()).map(|(_, &each)| each);
            handler.paths[side].iter().flat_map(of_block).collect()
        };
        let code = align(&[along(0), along(1)], [Folding::Never; 2]);
        if !lines.is_empty() && lines.len() + code.len() > most {
            break;
        }
        let cost = format!("{} → {} cycles", compact(handler.cycles.old), compact(handler.cycles.new));
        lines.push(writer.source_line(label_line(source, handler.line), Some(cost)));
        lines.extend(code.iter().take(most).map(|each| writer.code(each)));
        lines.extend(
            (code.len() > most).then(|| writer.folded("then ", &code[most..].iter().collect::<Vec<_>>())),
        );
    }
    writer.add(document, headings(["each handler's likeliest path"; 2].map(String::from)), lines);
    document.line("Code that several handlers share has the figures of them all.");
}

fn headings([old, new]: [String; 2]) -> [Heading; 2] {
    [format!("Old: {old}"), format!("New: {new}")].map(|line| Heading { lines: vec![line], bars: Vec::new() })
}

/// The line of the `case`, label, match arm or macro that the code at `line` stands under, or else `line`.
fn label_line(source: &[String], line: u32) -> u32 {
    const FARTHEST: usize = 40;
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^\s*(?:(?i:case)\b|\w+:(?:\s|$)|\w+\(\w+\)\s*[:{]\s*(?:/[*/].*)?$|[^=]*=>)")
            .expect("the pattern is valid")
    });
    let above = source.iter().enumerate().take(line as usize).rev().take(FARTHEST);
    above.filter(|(_, text)| LABEL.is_match(text)).map(|(at, _)| at as u32 + 1).next().unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handler_is_named_by_its_label() {
        for label in ["case ADD: {", "op_add:", "vmcase(OP_ADD) {", "Op::Add(n) => {", "TARGET(ADD) { // sum"]
        {
            let source = ["switch (op) {", label, "if (ready) {", "std::swap(a, b);"].map(String::from);
            assert_eq!([1, 2, 4].map(|line| label_line(&source, line)), [1, 2, 2], "{label}");
        }
    }
}
