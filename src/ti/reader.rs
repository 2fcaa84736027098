//! Sorts a listing's lines by kind and gathers them into loops.
//!
//! Lines stay bytes until their first characters show that they are needed.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::ending::Ending;
use super::header::Header;
use super::pipeline_report::PipelineReport;
use super::position::{Clues, Position, Tag};
use super::roles::{self, Approach, Sibling};
use super::{Listing, contains, text};
use crate::loops::{Loop, Origin, Status};

/// A loop of the current function, whose position may still turn up.
struct Pending {
    block: PipelineReport,
    clues: Clues,
    approach: Approach,
}

#[derive(Default)]
pub struct Reader {
    listing: Listing,
    bodies: bool,
    line_number: u64,
    header: Header,
    function: Option<String>,
    block: Option<PipelineReport>,
    pending: Vec<Pending>,
    tags: Vec<Tag>,
    in_loop_tag: bool,
    approach: Approach,
    last_dwpsn: Vec<u8>,
    /// The line of the last row of stars, such as stands above a function's name.
    stars: u64,
    in_conflict: bool,
    first_conflict: Option<u64>,
    ending: Ending,
}

impl Reader {
    pub fn new(path: &str, bodies: bool) -> Reader {
        Reader { listing: Listing { path: path.into(), ..Listing::default() }, bodies, ..Reader::default() }
    }

    /// Whether only a line with one of `scan`'s landmarks can tell it anything.
    pub fn is_idle(&self) -> bool {
        let is_past_header = self.function.is_some() || self.header.directory.is_some();
        let is_in_loop = self.block.is_some() || self.pending.last().is_some_and(|last| !last.clues.closed);
        is_past_header
            && !(is_in_loop || self.in_loop_tag || self.is_after_stars() || self.ending.is_in_box())
    }

    /// One blank line may lie between, as after a second conversion of line ends.
    fn is_after_stars(&self) -> bool {
        self.line_number <= self.stars + 2
    }

    pub fn skip(&mut self, lines: usize) {
        self.line_number += lines as u64;
    }

    pub fn has_just_opened_block(&self) -> bool {
        self.block.as_ref().is_some_and(|block| block.start == self.line_number)
    }

    /// Takes the operands of the last `.dwpsn` so far.
    pub fn position(&mut self, operands: &[u8]) {
        operands.clone_into(&mut self.last_dwpsn);
    }

    pub fn line(&mut self, line: &[u8]) {
        self.line_number += 1;
        let Some(first) = line.first() else { return };
        if matches!(first, b'<' | b'=' | b'>' | b'|') && self.conflict_marker(line) {
            return;
        }
        if self.function.is_none() && self.block.is_none() {
            self.header.line(&text(line));
        }
        if let Some(comment) = line.strip_prefix(b";*") {
            return self.comment(comment.trim_ascii_end());
        }
        let code = line.trim_ascii_start();
        if code.is_empty() {
            return;
        }
        if let Some(block) = self.block.take() {
            self.warn(block.start, "this pipeline report breaks off; its loop is left out");
        }
        match code[0] {
            b'.' => self.directive(code),
            b';' => self.remark(code),
            _ if code.len() < line.len() || matches!(line, [b'|', b'|', b' ' | b'\t' | b'[', ..]) => {
                self.ending.instruction();
                self.code(code);
            }
            _ => self.label(line.trim_ascii_end()),
        }
    }

    fn conflict_marker(&mut self, line: &[u8]) -> bool {
        match line.first_chunk() {
            Some(b"<<<<<<<") => self.in_conflict = true,
            Some(b">>>>>>>") => self.in_conflict = false,
            Some(b"=======" | b"|||||||") => return true,
            _ => return false,
        }
        self.first_conflict.get_or_insert(self.line_number);
        true
    }

    fn comment(&mut self, comment: &[u8]) {
        self.ending.comment(comment);
        let after_stars = self.is_after_stars();
        if comment.starts_with(b"****") {
            self.stars = self.line_number;
        }
        if comment.trim_ascii_start() == b"SOFTWARE PIPELINE INFORMATION" {
            if let Some(block) = self.block.replace(PipelineReport::new(self.line_number, self.in_conflict)) {
                self.warn(block.start, "this pipeline report breaks off; its loop is left out");
            }
        } else if let Some(block) = self.block.take_if(|_| comment.starts_with(b"----")) {
            self.end_block(block);
        } else if let Some(block) = &mut self.block {
            if self.in_conflict {
                block.disputed_line(&text(comment));
            } else {
                block.line(&text(comment), self.bodies);
            }
        } else if after_stars && let Some(name) = comment.strip_prefix(b" FUNCTION NAME:") {
            self.end_function();
            self.ending.function();
            self.function = Some(text(name.strip_suffix(b"*").unwrap_or(name).trim_ascii()).into());
        }
    }

    fn end_block(&mut self, block: PipelineReport) {
        if block.disputed {
            return self.warn(block.start, "a merge conflict covers this loop's figures; it is left out");
        }
        if block.status().is_none() {
            return self.warn(block.start, "this pipeline report gives no outcome; its loop is left out");
        }
        let mut clues = Clues::default();
        clues.closed = block.line.is_some() && block.found_in.is_some();
        if !clues.closed && !self.last_dwpsn.is_empty() {
            clues.directives.push(Position::from_dwpsn(&text(&self.last_dwpsn)));
        }
        self.pending.push(Pending { block, clues, approach: std::mem::take(&mut self.approach) });
    }

    /// The loop whose code is going by.
    fn open_loop(&mut self) -> Option<&mut Pending> {
        self.pending.last_mut().filter(|pending| !pending.clues.closed)
    }

    fn code(&mut self, line: &[u8]) {
        if let Some(pending) = self.open_loop() {
            pending.clues.code(line);
        }
    }

    fn remark(&mut self, line: &[u8]) {
        if line.starts_with(b"; Peeled loop iterations") {
            self.approach.peeled = true;
        } else if matches!(line, [b';', b' ', b'A'..=b'Z', ..]) && contains(line, b"OCCURS") {
            self.approach.jump |= line.starts_with(b"; BRANCH OCCURS {") || line.starts_with(b"; RETURN ");
            self.ending.branch(line.starts_with(b"; BRANCHCC"));
            self.code(line);
        }
    }

    fn directive(&mut self, line: &[u8]) {
        if let Some(operands) = line.strip_prefix(b".dwpsn") {
            if let Some(pending) = self.open_loop().filter(|pending| pending.clues.label.is_some()) {
                pending.clues.directives.push(Position::from_dwpsn(&text(operands)));
            }
        } else if line.starts_with(b".dwendtag") {
            self.in_loop_tag = false;
        } else if line.starts_with(b".compiler_opts") {
            self.ending.options();
        } else if self.function.is_none() && contains(line, b"_producer(") {
            self.ending.debug_information();
        } else if self.in_loop_tag
            && let Some(tag) = self.tags.last_mut()
        {
            tag.attribute(&text(line.trim_ascii_end()));
        }
    }

    fn label(&mut self, line: &[u8]) {
        // A function can end in a call that never returns.
        if contains(line, b"; CALL OCCURS") {
            self.ending.branch(false);
        }
        if self.function.is_none() && line.ends_with(b"DW_TAG_compile_unit") {
            self.ending.debug_information();
        }
        self.in_loop_tag = line.ends_with(b"DW_TAG_TI_loop") || line.ends_with(b"DW_TAG_loop");
        if self.in_loop_tag {
            self.tags.push(Tag::default());
        }
        let Some(pending) = self.open_loop().filter(|pending| pending.clues.label.is_none()) else { return };
        let Some((name, rest)) = line.find_byte(b':').map(|at| line.split_at(at)) else { return };
        let name = name.trim_with(|c| c == '|');
        if name.starts_with(b"$C$SW") {
            // Version 8.1 reports on `switch` statements as if they were loops.
            self.pending.pop();
        } else if pending.block.status() == Some(Status::Ok) {
            pending.clues.label = contains(rest, b"PIPED LOOP KERNEL").then(|| text(name).into());
        } else if !contains(name, b"DW$") {
            pending.clues.label = Some(text(name).into());
        }
    }

    fn end_function(&mut self) {
        let tags: HashMap<_, _> = self.tags.drain(..).map(|tag| (tag.label, tag.position)).collect();
        let pending = std::mem::take(&mut self.pending);
        let mut loops: Vec<_> = pending.into_iter().map(|one| self.finish_loop(one, &tags)).collect();
        roles::assign(&mut loops);
        self.listing.loops.extend(loops.into_iter().map(|sibling| sibling.found));
        self.approach = Approach::default();
    }

    fn finish_loop(&self, pending: Pending, tags: &HashMap<String, Position>) -> Sibling {
        let Pending { block, clues, approach } = pending;
        let tag = clues.label.as_ref().and_then(|label| tags.get(label));
        let (position, line_is_guess) = clues.resolve(&block, tag);
        let own_name = || self.listing.path.rsplit(['/', '\\']).next().map(String::from);
        let max_trips = block.max_trips;
        let found = Loop {
            file: position.file.or_else(|| self.header.unit.clone()).or_else(own_name),
            directory: self.header.directory.clone(),
            line: position.line,
            line_is_guess,
            function: self.function.clone().unwrap_or_default(),
            origin: Origin { path: self.listing.path.clone(), position: block.start },
            ..block.into_loop()
        };
        Sibling { found, approach, max_trips }
    }

    fn warn(&mut self, line: u64, message: &str) {
        self.listing.warnings.push(format!("{}:{line}: {message}", self.listing.path));
    }

    pub fn finish(mut self) -> Listing {
        if let Some(line) = self.first_conflict {
            self.warn(line, "merge conflict markers start here; resolve the conflict or build again");
        }
        if let Some(block) = self.block.take() {
            self.warn(block.start, "the listing is truncated in this pipeline report; its loop is left out");
        } else if let Some(place) = self.ending.cut().or(self.header.in_parameters.then_some("in its header"))
        {
            self.warn(self.line_number, &format!("the listing is truncated {place}; build it again"));
        }
        self.end_function();
        self.listing.loops.shrink_to_fit();
        Listing { compiler: self.header.compiler, options: self.header.options, ..self.listing }
    }
}
