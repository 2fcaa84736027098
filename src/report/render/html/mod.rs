//! A document as a self-contained page that works offline, in light and dark.

mod code;
mod element;
mod pack;
mod plot;
mod table;

use rayon::prelude::*;

use crate::report::document::{Document, Item, Link, Table, TableRow};
use crate::report::format::capitalized;
use element::{Element, element, escape};

/// The details of this many rows are packed together, and unpacked when one of them is opened.
const PACKED_ROWS: usize = 64;
/// A page with fewer sections needs no list of them.
const LEAST_CONTENTS: usize = 3;

pub fn page(document: &Document) -> String {
    let items = &document.items;
    let mut parts = vec![element("p").class("title").text(&document.title)];
    let answer = items.iter().position(|item| matches!(item, Item::Headline(..)));
    if let Some(Item::Headline(text, link)) = answer.map(|at| &items[at]) {
        parts.push(headline("h1", text, link.as_ref()));
    }
    parts.extend(contents(items));
    let tables = items.iter().filter(|item| matches!(item, Item::Table(table) if !table.is_fixed)).count();
    for (at, item) in items.iter().enumerate().filter(|(at, _)| Some(*at) != answer) {
        parts.extend(match item {
            Item::Section(Some(title)) => {
                Some(element("h2").attr("id", format!("section-{at}")).prose(title))
            }
            Item::Table(table) if !table.is_fixed => {
                Some(table::live(table, tables == 1).children(packs(table)))
            }
            _ => part(item),
        });
    }
    format!(
        include_str!("page.html"),
        title = escape(&document.title),
        style = include_str!("page.css"),
        body = parts.iter().map(|part| format!("{part}\n")).collect::<String>(),
        script = include_str!("page.js"),
    )
}

fn contents(items: &[Item]) -> Option<Element> {
    let links = items.iter().enumerate().filter_map(|(at, item)| match item {
        Item::Section(Some(title)) => Some(element("a").attr("href", format!("#section-{at}")).text(title)),
        _ => None,
    });
    let links: Vec<_> = links.collect();
    (links.len() >= LEAST_CONTENTS).then(|| element("nav").attr("aria-label", "Contents").children(links))
}

fn headline(tag: &'static str, text: &str, link: Option<&Link>) -> Element {
    match link.and_then(|link| Some((link, text.split_once(&link.words)?))) {
        Some((Link { words, id }, (before, after))) => element(tag)
            .prose(before)
            .child(element("a").attr("href", format!("#{id}")).text(words))
            .prose(after),
        None => element(tag).prose(text),
    }
}

/// An item as it stands anywhere, even within a row's details.
fn part(item: &Item) -> Option<Element> {
    Some(match item {
        Item::Section(None) | Item::Hint(_) => return None,
        Item::Section(Some(title)) => element("h3").text(title),
        Item::Headline(text, link) => headline("h3", text, link.as_ref()),
        Item::Warning(text) => element("p").class("warning").prose(text),
        Item::Line(0, text) => element("p").prose(text),
        Item::Line(depth, text) => {
            element("p").class(if *depth > 1 { "under deep" } else { "under" }).prose(text)
        }
        Item::Bullet(text) => element("p").class("bullet").prose(text),
        Item::Terms(terms) => {
            element("dl").children(terms.iter().flat_map(|(label, name)| {
                [element("dt").text(&capitalized(label)), element("dd").text(name)]
            }))
        }
        Item::Code(text) => {
            element("pre").children(text.lines().map(|line| element("div").text(&line.replace('\t', " "))))
        }
        Item::Table(rows) => table::fixed(rows),
        Item::Plots(plots) => element("div")
            .class(if plots.len() > 1 { "columns" } else { "aside" })
            .children(plots.iter().map(plot::figure)),
        Item::Loops(loops) => code::side_by_side(loops),
    })
}

/// The details of a table's rows.
fn packs(table: &Table) -> Vec<Element> {
    // No markup has a line break, as `Element` spells them out.
    let line = |row: &&TableRow| {
        row.details.iter().filter_map(part).map(|part| part.to_string()).collect::<String>() + "\n"
    };
    let rows: Vec<&TableRow> = table.rows.iter().filter(|row| !row.details.is_empty()).collect();
    rows.par_chunks(PACKED_ROWS)
        .map(|rows| pack::pack(rows.iter().map(line)).attr("data-rows", PACKED_ROWS))
        .collect()
}
