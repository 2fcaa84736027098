//! The list of built-in CPU models.

use serde_json::json;

use super::document::{Cell, Column, Document, Extent, Table};
use crate::cpu::BuiltIn;
use crate::cpu::host::Nearest;

pub fn document(models: &[BuiltIn], host: Option<&Nearest>, extent: Extent) -> Document {
    let row = |model: &BuiltIn| {
        let figures = if model.checked {
            "calibrated, checked against a clock"
        } else {
            "published, not checked against a clock"
        };
        [model.name, model.architecture.isa().name(), model.description, figures].map(Cell::text).to_vec()
    };
    let columns = [
        Column::names("Name"),
        Column::words("Architecture"),
        Column::words("CPU"),
        Column::words("Figures"),
    ];
    let host = match host {
        Some(Nearest { note: Some(note), .. }) => format!("Note: {note}."),
        Some(Nearest { model, .. }) => format!("This host is {}.", model.name),
        None => "There is no model of this host.".into(),
    };
    let mut document = Document::new("cyclediff cpu list", extent);
    document.table(Table::new(columns, models.iter().map(row))).section().headline(host);
    document
}

pub fn data(models: &[BuiltIn], host: Option<&Nearest>) -> serde_json::Value {
    let describe = |model: &BuiltIn| {
        json!({
            "name": model.name,
            "architecture": model.architecture.isa().name(),
            "description": model.description,
            "checked": model.checked,
        })
    };
    json!({
        "cpus": models.iter().map(describe).collect::<Vec<_>>(),
        "host": host.map(|host| json!({ "name": host.model.name, "note": host.note })),
    })
}
