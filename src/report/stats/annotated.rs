//! A function's source and disassembly with counts, for a terminal.

use std::collections::BTreeSet;
use std::path::Path;

use super::text::details;
use super::{basis, cycles, notes, share, title};
use crate::profile::{Annotated, ListedEvents, ListedInstruction, Listing};
use crate::report::format::{grouped, shortened};
use crate::report::source::read_lines;
use crate::report::table::Align::{Left, Right};
use crate::report::table::{Table, printable};

const CALLEES_SHOWN: usize = 3;
/// Source lines that did not run are shown this far around those that did.
const CONTEXT_LINES: u32 = 2;
const UNREADABLE: &str = "(the source cannot be read)";

pub fn annotated(annotated: &Annotated, most: usize) -> String {
    let heading = &annotated.heading;
    let mut out =
        format!("{}\n{}\n{}", printable(&title(heading)), printable(&basis(heading)), notes(heading));
    for listing in &annotated.functions {
        let symbol =
            if listing.symbol == listing.name { String::new() } else { format!(" [{}]", listing.symbol) };
        out += &format!("\n{}\n\n", printable(&format!("{}{symbol} in {}", listing.name, listing.object)));
        out += &format!("{}{}\n{}", details(&listing.tally, most), source(listing), disassembly(listing));
    }
    out
}

fn source(listing: &Listing) -> String {
    if listing.source.is_empty() {
        return "\nThere are no source lines: they need the binary that ran, built with -g.\n".into();
    }
    let mut out = String::new();
    for lines in listing.source.chunk_by(|a, b| a.file == b.file) {
        let columns =
            [("Instructions", Right), ("Est. cycles", Right), ("Line", Right), (&*lines[0].file, Left)];
        let mut table = Table::new(&columns);
        let text = read_lines(Path::new(&*lines[0].file)).unwrap_or_default();
        let around =
            |line: u32| line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES);
        let mut last = None;
        for number in lines.iter().flat_map(|each| around(each.line)).collect::<BTreeSet<_>>() {
            let ran = lines.binary_search_by_key(&number, |each| each.line).ok().map(|at| &lines[at]);
            let Some(text) = text.get(number as usize - 1).map(String::as_str).or(ran.and(Some(UNREADABLE)))
            else {
                continue;
            };
            if last.replace(number).is_some_and(|last| last + 1 != number) {
                table.row(["", "", "…"]);
            }
            let counts = ran.map(|line| [grouped(line.instructions), cycles(line.estimated_cycles)]);
            table.row(counts.unwrap_or_default().into_iter().chain([number.to_string(), text.into()]));
        }
        out += &format!("\n{table}");
    }
    out
}

fn disassembly(listing: &Listing) -> String {
    let columns = [
        ("Count", Right),
        ("Address", Right),
        ("Line", Left),
        ("Loops", Left),
        ("Instruction", Left),
        ("", Left),
    ];
    let mut table = Table::new(&columns);
    let mut end = None;
    for each in &listing.disassembly {
        if end.is_some_and(|end| end < each.address) {
            table.row(["0", "…"]);
        }
        end = Some(each.address.wrapping_add(each.length.into()));
        let file = each.file.as_deref().and_then(|file| file.rsplit('/').next());
        let line = file.zip(each.line).map_or(String::new(), |(file, line)| format!("{file}:{line}"));
        let address = format!("{:x}", each.address);
        table.row([
            grouped(each.count),
            address,
            line,
            "│".repeat(each.loop_depth),
            each.text.clone(),
            remark(each),
        ]);
    }
    table.to_string()
}

fn remark(instruction: &ListedInstruction) -> String {
    let taken = instruction
        .taken
        .map(|taken| format!("taken {} ({})", grouped(taken), share(taken, instruction.count)));
    let mut callees: Vec<_> = instruction.callees.iter().collect();
    callees.sort_by_key(|callee| std::cmp::Reverse(callee.calls));
    let more = (callees.len() > CALLEES_SHOWN).then(|| format!("and {} more", callees.len() - CALLEES_SHOWN));
    let calls = callees.iter().take(CALLEES_SHOWN).map(|callee| match shortened(&callee.name, 50) {
        name if callee.calls == instruction.count => format!("→ {name}"),
        name => format!("→ {name} ({})", grouped(callee.calls)),
    });
    let ListedEvents { mispredictions, l1_misses, cache_misses, .. } = instruction.events;
    let events = [("mispredicted", mispredictions), ("L1 misses", l1_misses), ("cache misses", cache_misses)];
    let events = events.into_iter().filter_map(|(what, count)| {
        let count = count.filter(|&count| count > instruction.count / 1000)?;
        Some(format!("{what} {} ({})", grouped(count), share(count, instruction.count)))
    });
    taken.into_iter().chain(events).chain(calls).chain(more).collect::<Vec<_>>().join(" ")
}
