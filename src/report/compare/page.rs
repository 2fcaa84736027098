//! The comparison as a web page. `page.js` draws a loop's details when it is opened.

use std::collections::HashMap;

use base64::Engine;
use rayon::prelude::*;
use serde::Serialize;

use super::annotated::{self, KEY, Line, USUAL_LINES};
use super::{ByCpu, eiis, headline, incompleteness, label, method, notes, ratio, reason, remarks, weighed};
use crate::compare::{Comparison, Row, Verdict};
use crate::loops::{Loop, Status};
use crate::report::format;
use crate::report::html::{Axis, Cell, Element, Page, Plot, Point, Table, Tone, element};
use crate::report::source::Sources;
use crate::report::table::Align;

/// The details of this many rows are packed together, and unpacked when one of them is opened.
const PACKED_ROWS: usize = 64;

#[derive(Serialize)]
struct Details {
    function: String,
    remarks: Vec<String>,
    lines: Vec<Line>,
    sides: [Option<Side>; 2],
}

#[derive(Serialize)]
struct Side {
    figures: Vec<String>,
    /// Each bound's name, its cycles an iteration, and its cycles a trip in words.
    bounds: Vec<(String, f64, String)>,
    has_code: bool,
}

/// The first CPU's comparison. Further CPUs each add a column.
pub fn html(comparisons: &[Comparison]) -> anyhow::Result<String> {
    let comparison = &comparisons[0];
    let title = format!("cyclediff: {} against {}", comparison.old.name, comparison.new.name);
    let mut page = Page::new(&title, &headline(comparison));
    super::difference(comparison)
        .into_iter()
        .chain(incompleteness(comparison))
        .for_each(|text| page.warning(&text));
    let ids = ids(comparison);
    page.push(element("div").attr("class", "columns").children([plot(comparison, &ids), about(comparisons)]));
    page.push(table(comparisons, &ids).finish());
    if let Some(run) = &comparison.run {
        page.heading("Code outside loops, and unchanged libraries");
        page.push(weighed::function_table(run).finish());
    }
    let functions = super::functions::rows(comparison);
    if !functions.is_empty() {
        let mut table = Table::new(&super::functions::COLUMNS);
        functions.into_iter().for_each(|cells| table.row(cells.map(|cell| Cell::text(&cell))));
        page.heading(super::functions::TITLE);
        page.push(table.finish());
    }

    let mut sources = Sources::default();
    let details = shown(comparison).map(|row| Details {
        function: row.subject().function.clone(),
        remarks: remarks(row),
        lines: annotated::lines(row, &mut sources, 2 * USUAL_LINES),
        sides: [&row.old, &row.new].map(|found| found.as_deref().map(side)),
    });
    let details: Vec<Details> = details.collect();
    let packs: Vec<String> = details.par_chunks(PACKED_ROWS).map(packed).collect::<anyhow::Result<_>>()?;
    page.data("details", &serde_json::json!({"size": PACKED_ROWS, "key": KEY, "packs": packs}))?;
    page.script(include_str!("page.js"));
    Ok(page.finish())
}

/// Disassembly is most of a page, and shrinks to a tenth.
fn packed(details: &[Details]) -> anyhow::Result<String> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut packer, &serde_json::to_vec(details)?)?;
    Ok(base64::prelude::BASE64_STANDARD.encode(packer.finish()?))
}

/// Loops that never ran are only counted, in the method's sentence.
fn shown<'c, 'a>(comparison: &'c Comparison<'a>) -> impl Iterator<Item = &'c Row<'a>> {
    comparison.rows.iter().filter(|row| row.ran())
}

/// A link for each row, which names its place and so outlasts a change of rank.
fn ids(comparison: &Comparison) -> Vec<String> {
    let mut uses = HashMap::new();
    let id = |row: &Row| {
        let name = format!("loop-{}-{}", super::place(row), row.subject().implementation);
        let id = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        match *uses.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => id,
            count => format!("{id}_{count}"),
        }
    };
    shown(comparison).map(id).collect()
}

fn tone(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Degraded => Tone::Worse,
        Verdict::Improved => Tone::Better,
        _ => Tone::Neutral,
    }
}

/// A loop that is not pipelined costs more than any that is.
fn cost(found: &Loop) -> Option<f64> {
    found.eii.or(matches!(found.status, Status::Disqualified | Status::Failed).then_some(f64::INFINITY))
}

fn plot(comparison: &Comparison, ids: &[String]) -> Element {
    let point = |(row, id): (&Row, &String)| {
        let ([x, y], [from, to]) = match &row.weight {
            Some(weight) => weight.cycles_an_iteration().map(|costs| (costs, costs.map(format::number)))?,
            // Figures that cannot be compared would be a misleading point.
            None if row.verdict == Verdict::Unknown => return None,
            None => ([cost(row.old.as_ref()?)?, cost(row.new.as_ref()?)?], eiis(row)),
        };
        let function = format::shortened(&row.subject().function, 60);
        Some(Point {
            x,
            y,
            weight: row.cost().map(|cost| cost.cycles.old.max(cost.cycles.new)),
            tone: tone(row.verdict),
            tooltip: format!("{} in {function}: {from} to {to}", label(row)),
            target: Some(id.clone()),
        })
    };
    let axis = |side: &str| Axis {
        label: format!("{side} cycles an iteration"),
        is_logarithmic: true,
        overflow: "no II",
        ..Axis::default()
    };
    let (sizes, rest) = match comparison.run {
        Some(_) => (" Area shows cycles in the run.", "same or unknown"),
        None => ("", "same"),
    };
    Plot {
        x: axis("old"),
        y: axis("new"),
        points: shown(comparison).zip(ids).filter_map(point).collect(),
        has_diagonal: true,
        legend: [(Tone::Worse, "degraded"), (Tone::Better, "improved"), (Tone::Neutral, rest)]
            .map(|(tone, name)| (tone, name.into()))
            .into(),
        caption: format!("Above the line is slower.{sizes}"),
    }
    .finish()
}

fn about(comparisons: &[Comparison]) -> Element {
    let comparison = &comparisons[0];
    let others =
        comparisons[1..].iter().map(|other| (other.new.cpu.clone().unwrap_or_default(), headline(other)));
    let sides = [("Old", comparison.old), ("New", comparison.new)]
        .map(|(side, build)| (side.into(), format::title(build)));
    let terms = sides
        .into_iter()
        .chain(others)
        .flat_map(|(term, text)| [element("dt").text(&term), element("dd").text(&text)]);
    let notes = notes(comparison)
        .into_iter()
        .map(|note| element("p").attr("class", "faint").text(&format!("Note: {note}")));
    element("div")
        .children([element("dl").children(terms), element("p").text(&method(comparison))])
        .children(notes)
}

fn table(comparisons: &[Comparison], ids: &[String]) -> Table {
    let (comparison, by_cpu) = (&comparisons[0], ByCpu::new(comparisons));
    let mut columns = vec![("Loop", Align::Left), ("Function", Align::Left), ("Verdict", Align::Left)];
    let numbers = if comparison.run.is_some() { &weighed::PAGE_FIGURES[..] } else { &["Old", "New"] };
    let numbers = numbers.iter().copied().chain(["Ratio"]);
    columns
        .extend(numbers.chain(by_cpu.0.iter().skip(1).map(|(cpu, _)| *cpu)).map(|name| (name, Align::Right)));
    columns.push(("Reason", Align::Left));

    let mut table = Table::new(&columns);
    let mut first_copies: HashMap<_, &String> = HashMap::new();
    for (row, id) in shown(comparison).zip(ids) {
        let kind = super::heading(row).to_lowercase();
        let link = element("a").attr("href", format!("#{id}")).attr("aria-expanded", false).text(&label(row));
        let word = element("span").text(&kind);
        let word = if tone(row.verdict) == Tone::Neutral {
            word
        } else {
            word.attr("class", tone(row.verdict).class())
        };
        let mut cells =
            vec![Cell::holding(link), Cell::name(&super::function(row, 200)), Cell::holding(word)];
        match row.cost().zip(comparison.run.as_ref()) {
            Some((cost, run)) => cells.extend(weighed::page_figures(cost, run)),
            None => cells.extend(
                [row.old.as_deref(), row.new.as_deref()]
                    .map(|side| Cell::number(&format::eii(side), side.and_then(cost))),
            ),
        }
        cells.push(ratio_cell(Some(row)));
        cells.extend(by_cpu.of(row).skip(1).map(|(_, other)| ratio_cell(other)));
        cells.push(Cell::text(&reason(row)));
        let source_loop = (row.short_file(), row.subject().line, row.subject().role, kind.clone());
        let first = *first_copies.entry(source_loop).or_insert(id);
        table.linked_row(
            id,
            &kind,
            Some(&**first).filter(|first| *first != id && row.subject().line.is_some()),
            cells,
        );
    }
    table
}

fn ratio_cell(row: Option<&Row>) -> Cell {
    let of_costs = || row.and_then(Row::pair).and_then(|(old, new)| Some(cost(new)? / cost(old)?));
    // A row without a verdict must not sort among those that have one.
    let is_judged = row.is_some_and(|row| row.weight.is_some() || row.verdict != Verdict::Unknown);
    let value = row.and_then(Row::ratio).or_else(of_costs).filter(|_| is_judged);
    Cell::number(&row.map_or("-".into(), ratio), value.filter(|ratio| !ratio.is_nan()))
}

fn side(found: &Loop) -> Side {
    let unroll = f64::from(found.unroll.unwrap_or(1));
    let bounds = found
        .bounds
        .iter()
        .map(|bound| (bound.name.clone(), bound.cycles / unroll, format::number(bound.cycles)));
    Side { figures: super::figures(found), bounds: bounds.collect(), has_code: !found.body.is_empty() }
}
