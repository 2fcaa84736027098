//! The one maker of markup. It escapes all text, so no name can become a tag.

use std::fmt::{self, Display};

use crate::report::format::printable;

pub struct Element {
    tag: &'static str,
    attributes: String,
    content: String,
}

pub fn element(tag: &'static str) -> Element {
    Element { tag, attributes: String::new(), content: String::new() }
}

impl Element {
    pub fn attr(mut self, name: &'static str, value: impl Display) -> Element {
        self.attributes += &format!(" {name}=\"{}\"", escape(&value.to_string()));
        self
    }

    pub fn text(mut self, text: &str) -> Element {
        self.content += &escape(text);
        self
    }

    pub fn class(self, name: &str) -> Element {
        self.attr("class", name)
    }

    /// Text in which what stands between backticks is code.
    pub fn prose(self, text: &str) -> Element {
        if text.matches('`').count() % 2 == 1 {
            return self.text(text);
        }
        text.split('`').enumerate().fold(self, |all, (at, part)| match at % 2 {
            0 => all.text(part),
            _ => all.child(element("code").text(part)),
        })
    }

    pub fn child(self, child: Element) -> Element {
        self.children([child])
    }

    pub fn children(mut self, children: impl IntoIterator<Item = Element>) -> Element {
        self.content.extend(children.into_iter().map(|child| child.to_string()));
        self
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Element { tag, attributes, content } = self;
        match *tag {
            // The next cell or row ends these, and a large page has a hundred thousand.
            "input" | "td" => write!(out, "<{tag}{attributes}>{content}"),
            _ => write!(out, "<{tag}{attributes}>{content}</{tag}>"),
        }
    }
}

pub fn escape(text: &str) -> String {
    let text = printable(text);
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
