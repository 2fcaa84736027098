//! Reads the assembly listings of TI's C6000 and C7000 compilers.
//!
//! The compiler prints a comment block before each innermost loop (`block`). Most blocks do not say
//! where their loop is, so the code and debug tags that follow are searched for clues (`position`).
//! Clues can come as late as the end of the function, so loops are finished a function at a time.

mod ending;
mod header;
mod pipeline_report;
mod position;
mod reader;
mod roles;
mod scan;
#[cfg(test)]
mod tests;

use std::io::Read;

use crate::loops::Loop;
pub use header::{Compiler, Target};

/// What one file holds.
#[derive(Debug, Default, PartialEq)]
pub struct Listing {
    pub path: String,
    /// `None` without a banner, as in assembly that a person wrote.
    pub compiler: Option<Compiler>,
    pub options: Vec<String>,
    pub loops: Vec<Loop>,
    pub warnings: Vec<String>,
}

/// Reads a listing as a stream, so its size does not matter. With `bodies`, each loop keeps its block.
pub fn read(path: &str, source: impl Read, bodies: bool) -> std::io::Result<Listing> {
    let mut reader = reader::Reader::new(path, bodies);
    scan::feed(&mut reader, source)?;
    Ok(reader.finish())
}

/// Whether a file that starts with `head` is object code for a C6000 or C7000.
pub fn is_object(head: &[u8]) -> bool {
    const ELF_MACHINES: [u8; 2] = [140, 145];
    match head {
        [0x7f, b'E', b'L', b'F', ..] => match head.get(18..20) {
            Some([machine, 0] | [0, machine]) => ELF_MACHINES.contains(machine),
            _ => false,
        },
        // TI's second COFF version, with the C6000's target number.
        [0xc2, 0, ..] | [0, 0xc2, ..] => matches!(head.get(20..22), Some([0x99, 0] | [0, 0x99])),
        _ => false,
    }
}

/// The decimal number that `text` starts with, after any blanks.
fn leading_number(text: &str) -> Option<u32> {
    let text = text.trim_start();
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

/// Whether a line holds a word. On so short a text, a general search spends its time preparing.
fn contains(line: &[u8], word: &[u8]) -> bool {
    word.first().is_some_and(|&first| memchr::memchr_iter(first, line).any(|at| line[at..].starts_with(word)))
}

/// The text between the first and the last quotation mark.
fn quoted(text: &str) -> Option<&str> {
    Some(text.split_once('"')?.1.rsplit_once('"')?.0)
}
