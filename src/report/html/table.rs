//! A table that the reader can sort and filter. `table.js` brings it to life.

use super::{Element, element};
use crate::report::format::shortened;
use crate::report::table::Align;

const PAGE_ROWS: usize = 100;
const WIDEST_NAME: usize = 44;

pub struct Cell(Element);

impl Cell {
    pub fn text(text: &str) -> Cell {
        Cell(element("td").text(text))
    }

    /// A name that may be very long. The whole of it is in the tooltip, and the filter sees that.
    pub fn name(name: &str) -> Cell {
        let short = shortened(name, WIDEST_NAME);
        let cell = element("td").attr("class", "name").text(&short);
        Cell(if short == name { cell } else { cell.attr("title", name) })
    }

    /// For a right-aligned column, which sorts by `value`.
    pub fn number(shown: &str, value: Option<f64>) -> Cell {
        let cell = element("td").attr("class", "right").text(shown);
        Cell(match value {
            Some(value) => cell.attr("data-value", value.min(f64::from(u32::MAX).powi(2))),
            None => cell,
        })
    }

    pub fn holding(content: Element) -> Cell {
        Cell(element("td").child(content))
    }
}

pub struct Table {
    header: Element,
    rows: Vec<Element>,
    kinds: Vec<String>,
}

impl Table {
    pub fn new(columns: &[(&str, Align)]) -> Table {
        let heading = |(name, align): &(&str, Align)| {
            let heading = element("th").attr("scope", "col").child(element("button").text(name));
            if *align == Align::Right { heading.attr("class", "right") } else { heading }
        };
        Table {
            header: element("tr").children(columns.iter().map(heading)),
            rows: Vec::new(),
            kinds: Vec::new(),
        }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(element("tr"), cells);
    }

    /// A row that `#id` links to, and that a menu of the kinds can pick. A copy is folded under the row that it names.
    pub fn linked_row(
        &mut self,
        id: &str,
        kind: &str,
        copy_of: Option<&str>,
        cells: impl IntoIterator<Item = Cell>,
    ) {
        if !self.kinds.iter().any(|known| known == kind) {
            self.kinds.push(kind.into());
        }
        let row = element("tr").attr("id", id).attr("data-kind", kind);
        self.push(copy_of.into_iter().fold(row, |row, first| row.attr("data-copy-of", first)), cells);
    }

    fn push(&mut self, row: Element, cells: impl IntoIterator<Item = Cell>) {
        let row = row.children(cells.into_iter().map(|cell| cell.0));
        self.rows.push(if self.rows.len() < PAGE_ROWS { row } else { row.attr("hidden", "") });
    }

    pub fn finish(self) -> Element {
        let search = element("input")
            .attr("type", "search")
            .attr("placeholder", "Filter; \"quote\" a whole name")
            .attr("aria-label", "Filter");
        let options = self.kinds.iter().map(|kind| element("option").text(kind));
        let all = element("option").attr("value", "").text("all");
        let menu = element("select").attr("aria-label", "Show").child(all).children(options);
        let controls = element("div").attr("class", "controls").child(search);
        let controls = controls.children((!self.kinds.is_empty()).then_some(menu)).child(element("output"));
        let controls = if self.rows.len() > 2 { controls } else { controls.attr("hidden", "") };
        let table = element("table").child(element("thead").child(self.header));
        let table =
            element("div").attr("class", "scroll").child(table.child(element("tbody").children(self.rows)));
        let more = element("button").attr("class", "more").text("Show more");
        element("div").attr("class", "table").attr("data-page", PAGE_ROWS).children([controls, table, more])
    }
}
