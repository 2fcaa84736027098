//! Presents results as text, CSV, JSON, Markdown and HTML.

pub mod bench;
pub mod compare;
pub mod cpus;
pub mod csv;
pub mod format;
pub mod html;
pub mod json;
pub mod loops;
pub mod markdown;
pub mod passes;
pub mod source;
pub mod stats;
pub mod table;
pub mod why;
