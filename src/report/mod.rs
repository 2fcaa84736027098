//! Presents results. Each command builds one `document`, and `render` lays it out as text, Markdown or HTML.
//! Only the formats for programs, such as CSV and JSON, are written by each command for itself.

mod annotated;
pub mod bench;
pub mod compare;
pub mod cpus;
mod csv;
pub mod document;
pub mod format;
pub mod json;
pub mod loops;
pub mod passes;
pub mod render;
mod source;
pub mod stats;
pub mod why;
