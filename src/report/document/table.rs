//! The columns and cells of tables.

use crate::report::format::{grouped, short_name, shortened};

#[derive(Clone)]
pub struct Column {
    pub title: String,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Figures,
    Names,
    Words,
}

impl Column {
    pub fn figures(title: impl Into<String>) -> Column {
        Column { title: title.into(), content: Content::Figures }
    }

    /// Names from the user's program, which say what a row is about.
    pub fn names(title: impl Into<String>) -> Column {
        Column { title: title.into(), content: Content::Names }
    }

    pub fn words(title: impl Into<String>) -> Column {
        Column { title: title.into(), content: Content::Words }
    }

    pub fn is_figure(&self) -> bool {
        self.content == Content::Figures
    }

    pub fn is_name(&self) -> bool {
        self.content == Content::Names
    }
}

/// In drawing order, so that what got worse lies on top.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tone {
    #[default]
    Neutral,
    Better,
    Worse,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    /// All of a text that was shortened. A page has it in a tooltip, and its filter sees that.
    pub whole: Option<String>,
    /// What a figure sorts by.
    pub value: Option<f64>,
    pub tone: Tone,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Cell {
        Cell { text: text.into(), ..Cell::default() }
    }

    pub fn short(text: &str, most: usize) -> Cell {
        Cell::text(shortened(text, most)).standing_for(text.into())
    }

    pub fn function(name: &str, most: usize) -> Cell {
        Cell::text(short_name(name, most)).standing_for(name.into())
    }

    pub fn standing_for(self, whole: String) -> Cell {
        Cell { whole: (whole != self.text).then_some(whole), ..self }
    }

    pub fn figure(text: impl Into<String>, value: impl Into<Option<f64>>) -> Cell {
        Cell { value: value.into(), ..Cell::text(text) }
    }

    /// A dash where there is no value.
    pub fn optional(value: Option<f64>, show: impl Fn(f64) -> String) -> Cell {
        Cell::figure(value.map_or("-".into(), show), value)
    }

    pub fn count(count: u64) -> Cell {
        Cell::figure(grouped(count), count as f64)
    }

    /// A part of a whole, as a percentage.
    pub fn share(share: f64) -> Cell {
        Cell::figure(format!("{:.1}%", 100.0 * share), share)
    }
}
