//! The `do` loops of Fortran, line by line.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Outline;

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let opening = r"(?:\w+\s*:\s*)?(?<do>do)(?:\s+(?<until>\d+)\b.*|\s+[a-z].*|\s*)";
    Regex::new(&format!(r"(?i-u)^\s*(?<label>\d+)?\s*(?:{opening}$|(?<end>end\s*do)\b)?"))
        .expect("the pattern is valid")
});

/// Adds the loops to `outline`, and blanks out its comments.
pub fn read(outline: &mut Outline, is_fixed_form: bool) {
    // Each loop's first line, its last, and the label that ends it.
    let mut loops: Vec<(u32, u32, Option<Vec<u8>>)> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (number, line) in (1..).zip(outline.text.split_mut(|&byte| byte == b'\n')) {
        let comment = match line.first() {
            Some(b'c' | b'C' | b'*') if is_fixed_form => Some(0),
            _ => line.iter().position(|&byte| byte == b'!'),
        };
        comment.into_iter().for_each(|start| line[start..].fill(b' '));
        let Some(parts) = STATEMENT.captures(line) else { continue };
        let part = |name| parts.name(name).map(|found| found.as_bytes().to_vec());
        let label = part("label");
        let mut is_ended = false;
        while let Some(at) = open.pop_if(|at| label.is_some() && loops[*at].2 == label) {
            (loops[at].1, is_ended) = (number, true);
        }
        if part("do").is_some() {
            open.push(loops.len());
            loops.push((number, number, part("until")));
        } else if let Some(at) = open.pop_if(|_| !is_ended && part("end").is_some()) {
            loops[at].1 = number;
        }
    }
    for (first, last, _) in loops {
        outline.add((first, 1)..=(first, u32::MAX), (first, 1)..=(last, u32::MAX));
    }
}
