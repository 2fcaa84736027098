//! Where the loops of a source file are.
//!
//! Debug information has no record of loops: `while (1)` leaves no instruction at all, and a loop
//! that was unrolled away leaves no trace that it was one. So where the source is at hand, it is
//! read just far enough to match its brackets and find its loop keywords.

mod braces;
mod fortran;

use std::ops::RangeInclusive;
use std::path::Path;

/// A line and a column, both from 1.
pub type Point = (u32, u32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// From `for`, `while` or `loop` to the end of its condition. That is the tail of C's `do`.
    pub header: RangeInclusive<Point>,
    whole: RangeInclusive<Point>,
    pub parent: Option<usize>,
}

pub struct Outline {
    /// In order.
    pub loops: Vec<Statement>,
    /// With blanks for its comments.
    text: Vec<u8>,
    line_starts: Vec<usize>,
    /// Fortran compilers give the column at which a statement ends.
    has_token_columns: bool,
}

impl Outline {
    pub fn parse(text: Vec<u8>, path: &Path) -> Outline {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_fixed_form = matches!(&*extension, "f" | "for" | "ftn" | "f77");
        let is_fortran = is_fixed_form || matches!(&*extension, "f90" | "f95" | "f03" | "f08" | "f18");
        let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &text).map(|at| at + 1)).collect();
        let mut outline = Outline { loops: Vec::new(), text, line_starts, has_token_columns: !is_fortran };
        match is_fortran {
            true => fortran::read(&mut outline, is_fixed_form),
            false => braces::read(&mut outline, extension == "rs"),
        }
        outline
    }

    fn add(&mut self, header: RangeInclusive<Point>, whole: RangeInclusive<Point>) {
        let parent = self.innermost(*whole.start());
        self.loops.push(Statement { header, whole, parent });
    }

    /// The innermost loop around a point. Column zero stands for the whole line.
    pub fn innermost(&self, (line, column): Point) -> Option<usize> {
        let latest = (line, if column == 0 { u32::MAX } else { column });
        let before = self.loops.partition_point(|each| *each.whole.start() <= latest).checked_sub(1);
        std::iter::successors(before, |&at| self.loops[at].parent)
            .find(|&at| (line, column) <= *self.loops[at].whole.end())
    }

    /// Whether a compiler could give this point to an instruction.
    pub fn has_code_at(&self, (line, column): Point) -> bool {
        let Some(&start) = (line as usize).checked_sub(1).and_then(|at| self.line_starts.get(at)) else {
            return false;
        };
        let end = self.line_starts.get(line as usize).map_or(self.text.len(), |next| next - 1);
        let (line, column) = (&self.text[start..end], column as usize);
        if column == 0 || !self.has_token_columns {
            return !line.trim_ascii().is_empty() && column <= line.len() + 1;
        }
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let before = column.checked_sub(2).and_then(|at| line.get(at));
        let starts_token =
            |byte: &u8| !(byte.is_ascii_whitespace() || in_word(byte) && before.is_some_and(in_word));
        // rustc gives a return the column after its function's end.
        line.get(column - 1).is_some_and(starts_token) || before.is_some_and(|byte| b"})".contains(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each loop's own line, and its first and last.
    fn lines(text: &str, file: &str) -> Vec<(u32, u32, u32)> {
        let outline = Outline::parse(text.into(), Path::new(file));
        outline
            .loops
            .iter()
            .map(|each| (each.header.start().0, each.whole.start().0, each.whole.end().0))
            .collect()
    }

    #[test]
    fn c_loops_are_found_past_comments_macros_and_conditionals() {
        let text = r#"#define EACH(i) for (i = 0; \
                         i < 4; i++) /* for (
            ever */
        void f(int n) { // while (1) {
            for (;;)
                if (n == '}') g("for (;;) {");
                else while (n--) h();
            do { g(); } while (0);
            do {
        #ifdef A
                if (n) {
        #else
                if (!n) {
        #endif
                }
            } while (n);
        }"#;
        assert_eq!(lines(text, "x.c"), [(5, 5, 7), (7, 7, 7), (16, 9, 16)]);
        assert_eq!(lines(&text.replace('\n', "\r\n"), "x.c"), lines(text, "x.c"));
    }

    #[test]
    fn rust_loops_are_told_from_impls() {
        let text =
            "impl<'a> A for B<'a> {\n fn f() {\n for P { x } in v.map(|p| { p }) {\n loop {\n }\n }\n }\n}";
        assert_eq!(lines(text, "x.rs"), [(3, 3, 6), (4, 4, 5)]);
    }

    #[test]
    fn fortran_loops_end_by_keyword_or_by_label() {
        let free =
            "rows: DO j = 1, n ! do not\n  do while (x)\n done = 1\n  enddo\n ! do\nend do rows\ndo\nend do";
        assert_eq!(lines(free, "x.f90"), [(1, 1, 6), (2, 2, 4), (7, 7, 8)]);
        let fixed = "      DO 10 J = 1,N\nC     DO 5\n      DO 10 I = 1,N\n   10 CONTINUE\n      DOT = 1";
        assert_eq!(lines(fixed, "x.f"), [(1, 1, 4), (3, 3, 4)]);
    }

    #[test]
    fn code_starts_at_tokens_but_not_in_words_blanks_or_comments() {
        let outline = Outline::parse("sum += a; /* b */\n\n".into(), Path::new("x.c"));
        let found = [(1, 1), (1, 5), (1, 0), (1, 2), (1, 4), (1, 14), (2, 0), (9, 1)]
            .map(|at| outline.has_code_at(at));
        assert_eq!(found, [true, true, true, false, false, false, false, false]);
    }

    #[test]
    fn a_point_belongs_to_the_innermost_loop_around_it() {
        let outline = Outline::parse("for (;;) { a; for (;;) b; c; }\nd;".into(), Path::new("x.c"));
        let found = [(1, 12), (1, 24), (1, 27), (2, 1)].map(|point| outline.innermost(point));
        assert_eq!(found, [Some(0), Some(1), Some(0), None]);
    }
}
