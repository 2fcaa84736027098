//! The loops of one build.

use super::csv::{self, cell, optional};
use super::document::{Cell, Column, Document, Extent, Table};
use super::format;
use crate::loops::{Build, Loop};

/// The loops by file, line and implementation, each with its file's short name.
fn in_order(build: &Build) -> Vec<(Option<String>, &Loop)> {
    let mut loops: Vec<_> = build.short_files().into_iter().zip(&build.loops).collect();
    loops.sort_by(|(a, x), (b, y)| (a, x.line).cmp(&(b, y.line)));
    loops
}

pub fn document(build: &Build, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff loops", extent);
    document.headline(format!("{}: {}", format::title(build), format::counted(build.loops.len(), "loop")));
    if !build.loops.is_empty() {
        document.line(format!("Cycles a source iteration (EII) and a trip (II), {}.", format::basis(build)));
        document.section().table(table(build));
    }
    let incomplete = "This list is incomplete: some input could not be read.";
    document.notes(&build.notes).section().warnings((!build.warnings.is_empty()).then(|| incomplete.into()));
    document
}

fn table(build: &Build) -> Table {
    let figures = ["EII", "II", "Unroll"].map(Column::figures);
    let rest = [
        Column::words("Role"),
        Column::names("Loop"),
        Column::names("Function"),
        Column::words("Limited by"),
    ];
    let row = |(file, found): (Option<String>, &Loop)| {
        vec![
            Cell::figure(format::eii(Some(found)), found.eii),
            Cell::figure(format::cost(found, found.ii), found.ii),
            Cell::text(found.unroll.map_or("?".into(), |unroll| unroll.to_string())),
            Cell::text(found.role.word()),
            Cell::text(format::place(file.as_deref(), found)),
            Cell::function(&found.function, 40),
            Cell::text(format::limit(found)),
        ]
    };
    Table::new([&figures[..], &rest].concat(), in_order(build).into_iter().map(row))
}

pub fn csv(build: &Build) -> anyhow::Result<String> {
    let header =
        ["file", "line", "function", "impl", "role", "status", "ii", "unroll", "eii", "limit", "cpu"];
    let row = |(_, found): (_, &Loop)| {
        vec![
            cell(found.file.as_deref().unwrap_or_default()),
            optional(found.line),
            cell(&found.function),
            found.implementation.to_string(),
            found.role.word().into(),
            format::status(found.status).into(),
            optional(found.ii),
            optional(found.unroll),
            optional(found.eii),
            cell(&format::limit(found)),
            cell(build.cpu.as_deref().unwrap_or_default()),
        ]
    };
    csv::table(&header, in_order(build).into_iter().map(row))
}

/// loopdiff's `--csv_dump`, for builds that come oldest first. It quotes the file name and nothing else.
pub fn dump(builds: &[Build]) -> String {
    let mut rows = Vec::new();
    for build in builds {
        rows.extend(in_order(build).into_iter().map(|(file, found)| (file, found, build)));
    }
    rows.sort_by(|(a, x, _), (b, y, _)| (a, x.line, x.implementation).cmp(&(b, y.line, y.implementation)));
    let mut out = String::from("File Name,Line Number,Impl Number,Version,II,Unroll\n");
    for (file, found, build) in rows {
        out += &format!(
            "\"{}\",{},{},{},{},{}\n",
            cell(&file.unwrap_or_default()).replace('"', "\"\""),
            optional(found.line),
            found.implementation,
            build.compiler.as_deref().unwrap_or("unknown"),
            format::cost(found, found.ii),
            optional(found.unroll),
        );
    }
    out
}
