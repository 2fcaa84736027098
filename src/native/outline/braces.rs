//! The loops of C, C++ and Rust, from their brackets and keywords.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Outline, Point};

/// Of statements within statements that have no braces.
const DEEPEST_NEST: u32 = 64;

/// Adds the loops to `outline`, and blanks out its comments.
pub fn read(outline: &mut Outline, is_rust: bool) {
    let text = outline.text.clone();
    let parser = Parser::new(&text, &outline.line_starts);
    let mut tails = Vec::new();
    for at in 0..parser.tokens.len() {
        let found = if is_rust { parser.rust_loop(at) } else { parser.c_loop(at, &mut tails) };
        if let Some((header, end)) = found {
            let point = |at: usize| parser.tokens[at].point;
            outline.add(point(*header.start())..=point(*header.end()), point(at)..=point(end));
        }
    }
    parser.comments.into_iter().for_each(|comment| outline.text[comment].fill(b' '));
}

struct Token<'a> {
    text: &'a [u8],
    point: Point,
    /// For an opening bracket, the position of the one that closes it.
    closer: Option<usize>,
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    comments: Vec<std::ops::Range<usize>>,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"//[^\n]*|/\*(?s:.*?)\*/";
    let literal = r#""(?s:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'"#;
    let directive = r"(?m:^)[ \t]*#[ \t]*[a-z](?:/\*(?s:.*?)\*/|\\\r?\n|[^\n])*";
    Regex::new(&format!(r"(?-u){comment}|{literal}|{directive}|\w+|[(){{}};]")).expect("the pattern is valid")
});

impl<'a> Parser<'a> {
    fn new(text: &'a [u8], line_starts: &[usize]) -> Parser<'a> {
        let mut comments = Vec::new();
        let mut tokens: Vec<Token> = Vec::new();
        let mut open = Vec::new();
        // For each `#if`: the brackets open before it, and whether its later branches are skipped.
        // They are when the first left a bracket open or closed, as they would do so again.
        let mut conditionals: Vec<(usize, bool)> = Vec::new();
        for found in TOKEN.find_iter(text) {
            let text = found.as_bytes().trim_ascii_start();
            if let Some(directive) = text.strip_prefix(b"#").map(<[u8]>::trim_ascii_start) {
                match (directive, conditionals.last_mut()) {
                    ([b'i', b'f', ..], _) => conditionals.push((open.len(), false)),
                    ([b'e', b'l', ..], Some((depth, skipped))) => *skipped |= *depth != open.len(),
                    ([b'e', b'n', ..], _) => drop(conditionals.pop()),
                    _ => {}
                }
            } else if text.starts_with(b"/") {
                comments.push(found.range());
            } else if !conditionals.iter().any(|&(_, skipped)| skipped) {
                match text {
                    b"(" | b"{" => open.push(tokens.len()),
                    b")" | b"}" => {
                        let closer = Some(tokens.len());
                        open.pop().into_iter().for_each(|opener: usize| tokens[opener].closer = closer);
                    }
                    _ => {}
                }
                let line = line_starts.partition_point(|&start| start <= found.start());
                let column = found.start() - line_starts[line - 1] + 1;
                tokens.push(Token { text, point: (line as u32, column as u32), closer: None });
            }
        }
        Parser { tokens, comments }
    }

    fn text(&self, at: usize) -> &[u8] {
        self.tokens.get(at).map_or(&[], |token| token.text)
    }

    /// The closing parenthesis of the condition after the keyword at `at`.
    fn condition_end(&self, at: usize) -> Option<usize> {
        let opener = (at + 1..at + 3).find(|&at| self.text(at) != b"constexpr")?;
        self.tokens.get(opener).filter(|token| token.text == b"(")?.closer
    }

    /// The header and the last token of a loop that starts at `at`.
    fn c_loop(&self, at: usize, tails: &mut Vec<usize>) -> Option<(RangeInclusive<usize>, usize)> {
        match self.text(at) {
            b"while" if tails.pop_if(|tail| *tail == at).is_some() => None,
            b"for" | b"while" => Some((at..=self.condition_end(at)?, self.statement_end(at, DEEPEST_NEST)?)),
            b"do" => {
                let tail = self.statement_end(at + 1, DEEPEST_NEST)? + 1;
                let end = self.condition_end(tail).filter(|_| self.text(tail) == b"while")?;
                tails.push(tail);
                let runs_once = end == tail + 3 && matches!(self.text(tail + 2), b"0" | b"false");
                (!runs_once).then_some((tail..=end, end))
            }
            _ => None,
        }
    }

    fn statement_end(&self, mut at: usize, depth: u32) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        loop {
            match self.text(at) {
                b"for" | b"while" | b"switch" => {
                    return self.statement_end(self.condition_end(at)? + 1, depth);
                }
                b"do" => return Some(self.condition_end(self.statement_end(at + 1, depth)? + 1)? + 1),
                b"if" => {
                    let end = self.statement_end(self.condition_end(at)? + 1, depth)?;
                    if self.text(end + 1) != b"else" {
                        return Some(end);
                    }
                    at = end + 2;
                }
                b"{" => return self.tokens[at].closer,
                _ => return self.at_this_level(at).find(|&at| matches!(self.text(at), b";" | b"}")),
            }
        }
    }

    fn rust_loop(&self, at: usize) -> Option<(RangeInclusive<usize>, usize)> {
        if !matches!(self.text(at), b"for" | b"while" | b"loop") {
            return None;
        }
        // `impl Trait for Type` has no `in`.
        let mut rest = self.at_this_level(at).take_while(|&at| !matches!(self.text(at), b";" | b"}"));
        if self.text(at) == b"for" {
            rest.by_ref().take_while(|&at| self.text(at) != b"fn").find(|&at| self.text(at) == b"in")?;
        }
        let body = rest.find(|&at| self.text(at) == b"{")?;
        Some((at..=body, self.tokens[body].closer?))
    }

    /// The tokens from `at` on, without what brackets enclose.
    fn at_this_level(&self, at: usize) -> impl Iterator<Item = usize> {
        const LONGEST_STATEMENT: usize = 1000;
        std::iter::successors(Some(at), |&at| Some(self.tokens.get(at)?.closer.unwrap_or(at) + 1))
            .take_while(|&at| at < self.tokens.len())
            .take(LONGEST_STATEMENT)
    }
}
