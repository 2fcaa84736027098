//! Lays a document out for a terminal, a comment or a browser.

mod html;
pub mod markdown;
pub mod text;

use super::document::Document;

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Text,
    Markdown,
    Html,
}

/// `is_styled` lets text be bold or dim.
pub fn render(document: &Document, medium: Medium, is_styled: bool) -> String {
    match medium {
        Medium::Text => text::text(&document.items, is_styled),
        Medium::Markdown => markdown::comment(document),
        Medium::Html => html::page(document),
    }
}
