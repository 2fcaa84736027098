//! A function's source and disassembly with counts.

use std::collections::BTreeSet;
use std::path::Path;

use super::tallies::{self, cycles, share};
use crate::profile::{Annotated, ListedEvents, ListedInstruction, Listing};
use crate::report::document::{Cell, Column, Document, Extent, Table};
use crate::report::format::{grouped, shortened};
use crate::report::source::SourceFiles;

const CALLEES_SHOWN: usize = 3;
/// Source lines that did not run are shown this far around those that did.
const CONTEXT_LINES: u32 = 2;
const UNREADABLE: &str = "(the source cannot be read)";

pub fn annotated(annotated: &Annotated, extent: Extent) -> Document {
    let heading = &annotated.heading;
    let mut document = Document::new(format!("cyclediff stats: {}", heading.counts_file), extent);
    document.headline(tallies::title(heading)).line(tallies::basis(heading));
    document.warnings(heading.notes.iter().map(|note| format!("Note: {note}")));
    let mut sources = SourceFiles::default();
    for listing in &annotated.functions {
        let symbol =
            if listing.symbol == listing.name { String::new() } else { format!(" [{}]", listing.symbol) };
        document.titled(format!("{}{symbol} in {}", listing.name, listing.object));
        tallies::totals(document.section(), &listing.tally);
        source(&mut document, listing, &mut sources);
        document.section().table(disassembly(listing));
    }
    document
}

fn source(document: &mut Document, listing: &Listing, sources: &mut SourceFiles) {
    if listing.source.is_empty() {
        document.section().line("There are no source lines: they need the binary that ran, built with -g.");
    }
    for lines in listing.source.chunk_by(|a, b| a.file == b.file) {
        let mut rows = Vec::new();
        let text = sources.lines(Path::new(&*lines[0].file));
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
                rows.push(["", "", "…"].map(Cell::text).to_vec());
            }
            let counts = ran.map(|line| [Cell::count(line.instructions), cycles(line.estimated_cycles)]);
            rows.push(
                [counts.unwrap_or_default(), [Cell::text(number.to_string()), Cell::text(text)]].concat(),
            );
        }
        let figures = ["Instructions", "Est. cycles", "Line"].map(Column::figures);
        document
            .section()
            .table(Table::fixed([&figures[..], &[Column::words(&*lines[0].file)]].concat(), rows));
    }
}

fn disassembly(listing: &Listing) -> Table {
    let mut rows = Vec::new();
    let mut end = None;
    for each in &listing.disassembly {
        if end.is_some_and(|end| end < each.address) {
            rows.push(["0", "…"].map(Cell::text).to_vec());
        }
        end = Some(each.address.wrapping_add(each.length.into()));
        let file = each.file.as_deref().and_then(|file| file.rsplit('/').next());
        let line = file.zip(each.line).map_or(String::new(), |(file, line)| format!("{file}:{line}"));
        let address = format!("{:x}", each.address);
        let texts = [
            grouped(each.count),
            address,
            line,
            "│".repeat(each.loop_depth),
            each.text.clone(),
            remark(each),
        ];
        rows.push(texts.map(Cell::text).to_vec());
    }
    let figures = ["Count", "Address"].map(Column::figures);
    Table::fixed([&figures[..], &["Line", "Loops", "Instruction", ""].map(Column::words)].concat(), rows)
}

fn remark(instruction: &ListedInstruction) -> String {
    let taken = instruction
        .taken
        .map(|taken| format!("taken {} ({})", grouped(taken), share(taken, instruction.count).text));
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
        Some(format!("{what} {} ({})", grouped(count), share(count, instruction.count).text))
    });
    taken.into_iter().chain(events).chain(calls).chain(more).collect::<Vec<_>>().join(" ")
}
