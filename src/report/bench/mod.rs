//! The report of `bench`.

mod figures;
mod plots;
pub(super) mod sentences;
mod tables;

use super::document::{Document, Extent, Item};
use crate::bench::Outcome;

pub fn document(outcome: &Outcome, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff bench", extent);
    let (lead, link) = tables::lead(outcome).unzip();
    document.push(Item::Headline(sentences::answer(outcome) + &lead.unwrap_or_default(), link));
    document.warnings(outcome.advice.clone()).section().sides(sides(outcome));
    measurements(&mut document, outcome);
    for paragraph in sentences::placement(outcome) {
        document.section().lines(0, paragraph);
    }
    if !outcome.proofs.is_empty() {
        document.code(outcome.proofs.join("\n"));
    }
    document.section().lines(0, &outcome.notes).line(sentences::method(outcome));
    document
}

pub(super) fn sides(outcome: &Outcome) -> [String; 2] {
    outcome.sides.each().map(|side| side.name.clone())
}

pub(super) fn measurements(document: &mut Document, outcome: &Outcome) {
    document.plots(|| plots::all(outcome));
    tables::add(document, outcome);
}
