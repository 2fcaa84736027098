//! A document for a terminal. Nothing of the user's can drive the terminal, and adding items only adds text.

use crate::report::document::{Cell, CodeLine, Heading, Item, Quoted, SideBySide, Table};
use crate::report::format::{printable, shortened};

const WIDEST_CODE: usize = 48;
const MOST_BARS: usize = 3;

#[derive(Clone, Copy)]
enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
}

type Styled = (Style, String);

pub fn text(items: &[Item], is_styled: bool) -> String {
    let (mut out, mut needs_gap) = (String::new(), false);
    for item in items {
        needs_gap |= matches!(item, Item::Section(_));
        for (style, line) in lines(item) {
            if std::mem::take(&mut needs_gap) && !out.is_empty() {
                out.push('\n');
            }
            let line = printable(line.trim_end_matches(' '));
            out += &match style {
                Style::Bold | Style::Dim if is_styled => format!("\x1b[{}m{line}\x1b[0m\n", style as u8),
                _ => format!("{line}\n"),
            };
        }
    }
    out
}

fn lines(item: &Item) -> Vec<Styled> {
    let plain = |line: String| (Style::Plain, line);
    match item {
        Item::Section(None) | Item::Plots(_) => Vec::new(),
        Item::Section(Some(text)) | Item::Headline(text, _) | Item::Warning(text) => {
            vec![(Style::Bold, text.clone())]
        }
        Item::Line(depth, text) => vec![plain("  ".repeat(*depth) + text)],
        Item::Bullet(text) => vec![plain(format!("  - {text}"))],
        Item::Hint(text) => vec![plain(text.clone())],
        Item::Terms(terms) => terms.iter().map(|(label, name)| plain(format!("{label}: {name}"))).collect(),
        Item::Code(text) => {
            text.lines().map(|line| plain(format!("  {}", line.replace('\t', " ")))).collect()
        }
        Item::Table(rows) => table(rows).into_iter().map(plain).collect(),
        Item::Loops(loops) => side_by_side(loops),
    }
}

fn table(table: &Table) -> Vec<String> {
    let titles: Vec<_> = table.columns.iter().map(|column| printable(&column.title)).collect();
    let cells = table.rows.iter().map(|row| &row.cells).chain(&table.totals);
    let cells = cells.map(|cells| cells.iter().map(|Cell { text, .. }| printable(text)).collect());
    let titles = Some(titles).filter(|titles| titles.iter().any(|title| !title.is_empty()));
    let rows: Vec<Vec<_>> = titles.into_iter().chain(cells).collect();
    let widest =
        |at: usize| rows.iter().filter_map(|row| Some(row.get(at)?.chars().count())).max().unwrap_or(0);
    // Padding after the last column would only be trimmed again.
    let is_padded = |at: usize| at + 1 < table.columns.len() || table.columns[at].is_figure();
    let widths: Vec<usize> =
        (0..table.columns.len()).map(|at| if is_padded(at) { widest(at) } else { 0 }).collect();
    let line = |row: &Vec<_>| {
        let mut line = String::new();
        for ((cell, width), column) in row.iter().zip(&widths).zip(&table.columns) {
            let cell: &str = std::borrow::Cow::as_ref(cell);
            let padding = " ".repeat(width.saturating_sub(cell.chars().count()));
            line.extend(if column.is_figure() { [&padding, cell, "  "] } else { [cell, &padding, "  "] });
        }
        line
    };
    rows.iter().map(line).collect()
}

fn side_by_side(loops: &SideBySide) -> Vec<Styled> {
    let quoted = |each: &Option<Quoted>| match each {
        Some(each @ Quoted { figures, marks, text, .. }) => {
            format!("{figures} {marks:>2} {}{}", shortened(&printable(text), WIDEST_CODE), each.suffix())
        }
        None => String::new(),
    };
    let [old, new] = loops.headings.each_ref().map(heading);
    let code = loops.lines.iter().filter_map(|line| match line {
        CodeLine::Code { sides, .. } => Some(quoted(&sides[0])),
        _ => None,
    });
    let width = code.chain(old.clone()).map(|text| text.chars().count()).max().unwrap_or(0);
    let beside = |old: &str, gutter: char, new: &str| format!("{old:width$} {gutter} {new}");

    let mut lines = Vec::new();
    for at in 0..old.len().max(new.len()) {
        let [old, new] = [&old, &new].map(|side| side.get(at).map_or("", String::as_str));
        lines.push((Style::Plain, beside(old, ' ', new)));
    }
    for line in &loops.lines {
        match line {
            CodeLine::Source { number, text, cost } => {
                let cost = cost.as_ref().map_or(String::new(), |cost| format!("   [{cost}]"));
                lines.extend([
                    (Style::Plain, String::new()),
                    (Style::Bold, format!("{number}: {text}{cost}")),
                ]);
            }
            CodeLine::Inlined { number, text } => lines.push((Style::Bold, format!("  ↳ {number}: {text}"))),
            CodeLine::Folded(what) => lines.push((Style::Dim, format!("    … {what}"))),
            CodeLine::Code { sides, is_same } => {
                let gutter = match sides {
                    _ if *is_same => ' ',
                    [Some(_), Some(_)] => '|',
                    [Some(_), None] => '<',
                    [None, _] => '>',
                };
                let is_muted =
                    *is_same && sides.iter().all(|side| side.as_ref().is_some_and(|each| !each.stands_out));
                let style = if is_muted { Style::Dim } else { Style::Plain };
                lines.push((style, beside(&quoted(&sides[0]), gutter, &quoted(&sides[1]))));
            }
        }
    }
    lines
}

fn heading(heading: &Heading) -> Vec<String> {
    let lines = heading.lines.iter().enumerate().map(|(at, line)| "  ".repeat(at.min(1)) + &printable(line));
    let bars = heading.bars.iter().take(MOST_BARS);
    lines
        .chain(bars.map(|bar| format!("{:>7}  {}", bar.figure, shortened(&printable(&bar.name), 40))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::document::{Column, Document};

    #[test]
    fn columns_line_up_escapes_stay_text_and_empty_sections_leave_no_gap() {
        let table = Table::new(
            [Column::names("Name"), Column::figures("EII")],
            [vec![Cell::text("\x1b[2J"), Cell::count(1)]],
        );
        let mut document = Document::default();
        document.section().line("a\nb").section().section().table(table).section();
        assert_eq!(text(&document.items, false), "a\\nb\n\nName       EII\n\\u{1b}[2J    1\n");
    }
}
