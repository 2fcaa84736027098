//! Finds the file and line of a loop whose block does not state them.

use bstr::ByteSlice;

use super::pipeline_report::PipelineReport;
use super::{contains, leading_number, quoted, text};

/// A source position from a `.dwpsn` directive, a debug tag or an instruction's `|NN|` trailer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Position {
    /// Reads `file "x.c",line 3,column 1` and the older `"x.c",3,1`.
    pub fn from_dwpsn(operands: &str) -> Position {
        let after = operands.rsplit_once("\",").map(|(_, after)| after.trim_start_matches("line"));
        Position { file: quoted(operands).map(String::from), line: after.and_then(leading_number) }
    }
}

/// The file and line in `; |12|` or `; |x.c:12|`.
fn trailer(line: &[u8]) -> Option<(Option<&[u8]>, u32)> {
    let inside = line[line.find_byte(b';')?..].split(|byte| *byte == b'|').nth(1)?;
    let colon = inside.iter().rposition(|byte| *byte == b':');
    let number = &inside[colon.map_or(0, |at| at + 1)..];
    Some((colon.map(|at| &inside[..at]), text(number).parse().ok()?))
}

/// What the code after a block tells of its loop.
#[derive(Default)]
pub struct Clues {
    /// The label that the loop branches back to.
    pub label: Option<String>,
    /// The loop's code has gone by.
    pub closed: bool,
    branched_back: bool,
    branch: Option<Position>,
    smallest: Option<Position>,
    /// The last directive before the block, then those in the loop.
    pub directives: Vec<Position>,
}

impl Clues {
    /// Takes an instruction, or the comment that marks where a branch lands.
    pub fn code(&mut self, line: &[u8]) {
        let Some(label) = self.label.as_deref().map(str::as_bytes) else { return };
        let mut words = line.split(|byte| b" \t,{}|".contains(byte));
        let branches_back = contains(line, label) && words.any(|word| word == label);
        self.branched_back |= branches_back;
        self.closed = self.branched_back && contains(line, b"OCCURS");
        let Some((file, number)) = trailer(line) else { return };
        let position = || Some(Position { file: file.map(|file| text(file).into()), line: Some(number) });
        if branches_back {
            self.branch = position();
        }
        if self.smallest.as_ref().is_none_or(|old| Some(number) < old.line) {
            self.smallest = position();
        }
    }

    /// The loop's position by the most trusted clues, and whether its line is a guess.
    pub fn resolve(&self, block: &PipelineReport, tag: Option<&Position>) -> (Position, bool) {
        let firm = block.line.or(tag.and_then(|tag| tag.line)).or(block.advised_line);
        let trailer = self.branch.as_ref().or(self.smallest.as_ref());
        let line = firm.or_else(|| trailer.or(self.directives.first())?.line);
        // Code inlined into the loop brings other files' directives; the loop's own is near its line.
        let distance = |at: &&Position| at.line.zip(line).map_or(u32::MAX, |(a, b)| a.abs_diff(b));
        let nearest = trailer.into_iter().chain(&self.directives).filter(|at| at.file.is_some());
        let file = (block.inlined_from.clone())
            .or(block.found_in.clone())
            .or_else(|| tag?.file.clone())
            .or_else(|| nearest.min_by_key(distance)?.file.clone());
        (Position { file, line }, firm.is_none() && line.is_some())
    }
}

/// A `DW_TAG_TI_loop`, which follows its function.
#[derive(Default)]
pub struct Tag {
    pub label: String,
    pub position: Position,
}

impl Tag {
    pub fn attribute(&mut self, line: &str) {
        if line.contains("DW_AT_name(") {
            // The name is `listing:label:depth:time`, and the listing's path may hold colons.
            let label = quoted(line).and_then(|name| name.rsplit(':').nth(2));
            self.label = label.unwrap_or_default().trim_matches('|').into();
        } else if line.contains("begin_file(") {
            self.position.file = quoted(line).map(String::from);
        } else if let Some((_, number)) = line.split_once("begin_line(0x") {
            self.position.line = u32::from_str_radix(number.trim_end_matches(')'), 16).ok();
        }
    }
}
