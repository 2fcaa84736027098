//! What a report says, apart from how any format lays it out. All its text is plain: renderers escape it.

mod code;
mod plot;
mod table;

pub use code::{Bar, CodeLine, Heading, Quoted, SideBySide};
pub use plot::{Axis, Plot, Point};
pub use table::{Cell, Column, Tone};

/// A page cannot hold all the functions and lines that a large program runs.
const MOST_ROWS_OF_A_PAGE: usize = 2000;

/// How much the reader asked for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The first rows of each table.
    #[default]
    Top,
    All,
    /// Also the plots, and the details that a row opens to.
    Page,
}

impl Extent {
    /// How many rows to give a table whose first `top` are enough for most readers.
    pub fn rows(self, top: usize) -> usize {
        if self == Extent::Top { top } else { usize::MAX }
    }
}

#[derive(Default)]
pub struct Document {
    pub title: String,
    pub extent: Extent,
    pub items: Vec<Item>,
}

pub enum Item {
    /// Starts a section, which may have a title.
    Section(Option<String>),
    /// The answer. A page puts the first one at its top.
    Headline(String, Option<Link>),
    /// What the reader must know before trusting the rest.
    Warning(String),
    /// Prose, and how many steps it is indented.
    Line(usize, String),
    Bullet(String),
    /// Advice on the command line, for a terminal alone.
    Hint(String),
    /// Labels, each with a name from the user.
    Terms(Vec<(&'static str, String)>),
    /// Lines whose layout matters.
    Code(String),
    Table(Table),
    /// Only a page draws them.
    Plots(Vec<Plot>),
    Loops(SideBySide),
}

/// Words of a headline that lead to a row.
pub struct Link {
    pub words: String,
    pub id: String,
}

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<TableRow>,
    /// Sums, which stay at the end however the rows are sorted.
    pub totals: Vec<Vec<Cell>>,
    /// It is read as a whole, so a page does not offer to sort or filter it.
    pub is_fixed: bool,
}

#[derive(Default)]
pub struct TableRow {
    pub cells: Vec<Cell>,
    /// What links and plots call it.
    pub id: Option<String>,
    /// Its entry in the menu that picks rows.
    pub kind: Option<String>,
    /// The id of the row under which a page folds it.
    pub copy_of: Option<String>,
    /// What it opens to. It needs an id for that.
    pub details: Vec<Item>,
}

impl From<Vec<Cell>> for TableRow {
    fn from(cells: Vec<Cell>) -> TableRow {
        TableRow { cells, ..TableRow::default() }
    }
}

impl Table {
    pub fn new(columns: impl Into<Vec<Column>>, rows: impl IntoIterator<Item: Into<TableRow>>) -> Table {
        Table {
            columns: columns.into(),
            rows: rows.into_iter().map(Into::into).collect(),
            ..Table::default()
        }
    }

    pub fn fixed(columns: impl Into<Vec<Column>>, rows: impl IntoIterator<Item = Vec<Cell>>) -> Table {
        Table { is_fixed: true, ..Table::new(columns, rows) }
    }

    /// The columns' positions with the names first. Only a terminal, which cannot wrap a cell, leaves names last.
    pub fn names_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.columns.len()).collect();
        order.sort_by_key(|&at| !self.columns[at].is_name());
        order
    }
}

impl Document {
    pub fn new(title: impl Into<String>, extent: Extent) -> Document {
        Document { title: title.into(), extent, items: Vec::new() }
    }

    pub fn is_page(&self) -> bool {
        self.extent == Extent::Page
    }

    pub fn push(&mut self, item: Item) -> &mut Self {
        self.items.push(item);
        self
    }

    pub fn section(&mut self) -> &mut Self {
        self.push(Item::Section(None))
    }

    pub fn titled(&mut self, title: impl Into<String>) -> &mut Self {
        self.push(Item::Section(Some(title.into())))
    }

    pub fn headline(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Item::Headline(text.into(), None))
    }

    pub fn sides(&mut self, [old, new]: [String; 2]) -> &mut Self {
        self.push(Item::Terms(vec![("old", old), ("new", new)]))
    }

    pub fn line(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Item::Line(0, text.into()))
    }

    /// Texts that may have several lines. Each two blanks before a line indent it one step past `depth`.
    pub fn lines(&mut self, depth: usize, texts: impl IntoIterator<Item: AsRef<str>>) -> &mut Self {
        for text in texts {
            for line in text.as_ref().lines().map(|line| line.replace('\t', " ")) {
                let words = line.trim_start_matches(' ');
                self.push(Item::Line(depth + (line.len() - words.len()) / 2, words.into()));
            }
        }
        self
    }

    pub fn warnings(&mut self, texts: impl IntoIterator<Item = String>) -> &mut Self {
        self.items.extend(texts.into_iter().map(Item::Warning));
        self
    }

    pub fn notes(&mut self, notes: &[String]) -> &mut Self {
        self.section().lines(0, notes.iter().map(|note| format!("Note: {note}")))
    }

    pub fn code(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Item::Code(text.into()))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Item::Table(table))
    }

    /// A section with the first of some rows, if there are any.
    pub fn ranking(
        &mut self,
        (title, top): (&str, usize),
        columns: impl Into<Vec<Column>>,
        rows: impl ExactSizeIterator<Item: Into<TableRow>>,
    ) -> &mut Self {
        let (count, most) =
            (rows.len(), if self.is_page() { MOST_ROWS_OF_A_PAGE } else { self.extent.rows(top) });
        if count > 0 {
            self.titled(title).table(Table::new(columns, rows.take(most)));
        }
        self.left_out(count.saturating_sub(most))
    }

    pub fn left_out(&mut self, rows: usize) -> &mut Self {
        match rows {
            0 => self,
            _ if self.is_page() => self.line(format!("… and {rows} more, which the JSON has.")),
            _ => self.line(format!("… and {rows} more; --all lists them.")),
        }
    }

    pub fn plots(&mut self, draw: impl FnOnce() -> Vec<Plot>) -> &mut Self {
        if self.is_page() { self.push(Item::Plots(draw())) } else { self }
    }

    /// Passes the prose through `change`, before a renderer escapes it past recognition.
    pub fn reword(&mut self, change: impl Fn(&str) -> String) {
        for item in &mut self.items {
            if let Item::Section(Some(text)) | Item::Headline(text, _) | Item::Line(_, text) = item {
                *text = change(text);
            }
        }
    }
}

/// Gives each row an id that names it, and so outlasts a change of rank.
#[derive(Default)]
pub struct Ids(std::collections::HashMap<String, usize>);

impl Ids {
    pub fn of(&mut self, name: &str) -> String {
        let id = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        match *self.0.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => id,
            count => format!("{id}_{count}"),
        }
    }
}
