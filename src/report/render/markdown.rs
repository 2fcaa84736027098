//! A document as a comment on a pull request, in which nothing of the user's is markup.

use super::text::text;
use crate::report::document::{Cell, Document, Item, Table};
use crate::report::format::{capitalized, counted, printable, shortened};

/// GitHub refuses a comment of more than 65,536 characters. Counting bytes errs on the safe side. Prose has
/// room of its own, so that a long table cannot crowd out a warning.
const ROOM_FOR_PROSE: usize = 16_000;
const ROOM_FOR_ROWS: usize = 48_000;
const WIDEST_NAME: usize = 600;
const WIDEST_PROSE: usize = 800;

/// The bytes that are left, and the lines that did not fit.
struct Room {
    bytes: usize,
    left_out: usize,
}

impl Room {
    /// The first of `lines` that fit inside `frame`, which is what stands before and after them.
    fn fill(&mut self, frame: [&str; 2], lines: impl Iterator<Item = String>) -> String {
        let mut out = String::from(frame[0]);
        for line in lines {
            match self.left_out == 0 && out.len() + line.len() + frame[1].len() < self.bytes {
                true => out += &(line + "\n"),
                false => self.left_out += 1,
            }
        }
        let out = if out.len() == frame[0].len() { String::new() } else { out + frame[1] };
        self.bytes -= out.len();
        out
    }
}

pub fn comment(document: &Document) -> String {
    format!("## {}\n{}", escape(&document.title), within(&document.items, [ROOM_FOR_PROSE, ROOM_FOR_ROWS]))
}

/// For a file, which may have any length.
pub fn whole(items: &[Item]) -> String {
    within(items, [usize::MAX; 2])
}

fn within(items: &[Item], bytes: [usize; 2]) -> String {
    let [mut prose, mut rows] = bytes.map(|bytes| Room { bytes, left_out: 0 });
    let is_listed = |item: &Item| matches!(item, Item::Bullet(_) | Item::Line(1.., _));
    let mut out = String::new();
    for (at, item) in items.iter().enumerate() {
        let gap = if at > 0 && is_listed(item) && is_listed(&items[at - 1]) { "" } else { "\n" };
        let mut say = |line: String| prose.fill([gap, ""], [line].into_iter());
        out += &match item {
            Item::Section(None) | Item::Hint(_) | Item::Plots(_) => continue,
            Item::Section(Some(title)) => say(format!("### {}", escape(title))),
            Item::Headline(text, _) => say(format!("**{}**", escape(text))),
            Item::Warning(text) => say(format!("> **{}**", escape(text))),
            Item::Line(0, text) => say(escape(text)),
            Item::Line(depth, text) => {
                say(format!("{}- {}", if *depth > 1 { "  " } else { "" }, escape(text)))
            }
            Item::Bullet(text) => say(format!("- {}", escape(text))),
            Item::Terms(terms) => {
                let terms =
                    terms.iter().map(|(label, name)| format!("{}: {}", capitalized(label), code(name)));
                say(terms.collect::<Vec<_>>().join("\\\n"))
            }
            Item::Code(lines) => fenced(lines, &mut rows),
            Item::Loops(_) => fenced(&text(&items[at..=at], false), &mut rows),
            Item::Table(cells) => table(cells, &mut rows),
        };
    }
    match prose.left_out + rows.left_out {
        0 => out,
        lines => format!(
            "{out}\nLeft out to fit a comment: {}. `--format html` has room.\n",
            counted(lines, "line")
        ),
    }
}

/// The fence is longer than any run of backticks inside it.
fn fenced(text: &str, room: &mut Room) -> String {
    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let lines = text.lines().map(|line| printable(&line.replace('\t', " ")).into_owned());
    room.fill([&format!("\n{fence}text\n"), &format!("{fence}\n")], lines)
}

fn table(table: &Table, room: &mut Room) -> String {
    let order = table.names_first();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |", order.iter().map(|&at| cell(at)).collect::<Vec<_>>().join(" | "))
    };
    let titles = line(&|at| escape(&table.columns[at].title));
    let rules = line(&|at| if table.columns[at].is_figure() { "--:" } else { "---" }.into());
    let row = |cells: &Vec<Cell>| {
        line(&|at| match cells.get(at) {
            // Within a table, even a code span needs its bars escaped.
            Some(cell) if table.columns[at].is_name() => code(&cell.text).replace('|', "\\|"),
            cell => cell.map_or(String::new(), |cell| escape(&cell.text)),
        })
    };
    let rows = table.rows.iter().map(|row| &row.cells).chain(&table.totals);
    room.fill([&format!("\n{titles}\n{rules}\n"), ""], rows.map(row))
}

/// A code span, in which nothing is markup.
fn code(text: &str) -> String {
    let text = shortened(&printable(text), WIDEST_NAME).replace('`', "'").replace('\\', "/");
    if text.is_empty() { text } else { format!("`{text}`") }
}

/// Prose that stays text. A word joiner after `@` and `#` keeps GitHub from linking people and issues.
fn escape(text: &str) -> String {
    let escape = |letter: char| match letter {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '@' | '#' => format!("{letter}&#8288;"),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    shortened(&printable(text), WIDEST_PROSE).chars().map(escape).collect()
}
