//! Tables. `page.js` lets the reader sort, filter and open the rows of a live one.

use super::element::{Element, element};
use super::pack::pack;
use super::plot::class;
use crate::report::document::{Cell, Table, TableRow, Tone};

const PAGE_ROWS: usize = 100;
/// A page of several tables shows less of each at first, so that the next is in reach.
const FIRST_ROWS: usize = 25;

pub fn fixed(table: &Table) -> Element {
    element("div").class("fixed").child(grid(table, |title| element("span").text(title), usize::MAX))
}

pub fn live(table: &Table, is_alone: bool) -> Element {
    let search = element("input").attr("type", "search").attr("aria-label", "Filter");
    let search = search.attr("placeholder", "Filter; \"quote\" a whole name");
    let mut kinds: Vec<&str> = Vec::new();
    for kind in table.rows.iter().filter_map(|row| row.kind.as_deref()) {
        kinds.extend((!kinds.contains(&kind)).then_some(kind));
    }
    let all = element("option").attr("value", "").text("all");
    let options = kinds.iter().map(|kind| element("option").text(kind));
    let menu = element("select").attr("aria-label", "Show").child(all).children(options);
    let controls = element("div").class("controls").child(search);
    let controls = controls.children((!kinds.is_empty()).then_some(menu)).child(element("output"));
    let controls = if table.rows.len() > 2 { controls } else { controls.attr("hidden", "") };
    let shown = if is_alone { PAGE_ROWS } else { FIRST_ROWS };
    let rows = element("div").class("live").child(grid(table, |title| element("button").text(title), shown));
    let more = element("button").class("more").text("Show more");
    element("div").class("table").attr("data-page", shown).children([controls, rows, more])
}

/// The rows after the first `shown` are packed, and hidden.
fn grid(table: &Table, title: impl Fn(&str) -> Element, shown: usize) -> Element {
    let order = table.names_first();
    let titles = order.iter().map(|&at| &table.columns[at]).map(|column| {
        let heading = element("th").attr("scope", "col").child(title(&column.title));
        if column.is_figure() { heading.class("right") } else { heading }
    });
    let cells = |cells: &[Cell], link: Option<&String>| -> Vec<Element> {
        let blank = Cell::default();
        let of_column =
            |&at: &usize| cell(table, at, cells.get(at).unwrap_or(&blank), link.filter(|_| at == order[0]));
        order.iter().map(of_column).collect()
    };
    let row = |(rank, row): (usize, &TableRow)| {
        let hidden = (rank >= shown).then(String::new);
        let attributes =
            [("id", &row.id), ("data-kind", &row.kind), ("data-copy-of", &row.copy_of), ("hidden", &hidden)];
        let given = attributes.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let link = row.id.as_ref().filter(|_| !row.details.is_empty());
        given
            .fold(element("tr"), |row, (name, value)| row.attr(name, value))
            .children(cells(&row.cells, link))
    };
    let has_titles = table.columns.iter().any(|column| !column.title.is_empty());
    let totals = table.totals.iter().map(|row| element("tr").children(cells(row, None)));
    let rest = table.rows.iter().enumerate().skip(shown).map(|each| row(each).to_string());
    let rest = (table.rows.len() > shown).then(|| pack(rest));
    element("table")
        .children(has_titles.then(|| element("thead").child(element("tr").children(titles))))
        .child(element("tbody").children(table.rows.iter().enumerate().take(shown).map(row)).children(rest))
        .child(element("tfoot").children(totals))
}

fn cell(table: &Table, column: usize, cell: &Cell, link: Option<&String>) -> Element {
    let column = &table.columns[column];
    let mut made = match cell.tone {
        Tone::Neutral if column.is_figure() => element("td").class("right"),
        tone if column.is_figure() => element("td").class(&format!("right {}", class(tone))),
        _ if column.is_name() => element("td").class("name"),
        Tone::Neutral => element("td"),
        tone => element("td").class(class(tone)),
    };
    // A plain number sorts by its text.
    if let Some(value) = cell.value.filter(|value| cell.text.parse() != Ok(*value)) {
        made = made.attr("data-value", value.min(f64::from(u32::MAX).powi(2)) as f32);
    }
    if let Some(whole) = &cell.whole {
        made = made.attr("title", whole);
    }
    match link {
        Some(id) => made.child(element("a").attr("href", format!("#{id}")).text(&cell.text)),
        None if column.is_name() => made.text(&cell.text),
        None => made.prose(&cell.text),
    }
}
