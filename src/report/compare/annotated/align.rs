//! Lines up two runs of instructions, as a diff does.

use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Instruction, Line};
use crate::loops::BodyLine;

/// A diff takes time with the square of its length. Longer runs are set side by side as they come.
const LONGEST_DIFFED: usize = 2000;

/// Instructions that are alike, with the first.
struct Copies<'a> {
    shape: String,
    all: Vec<&'a BodyLine>,
}

/// The text without what the register allocator and the linker chose. A vector register keeps its width.
fn shape(each: &BodyLine) -> String {
    static CHOICES: LazyLock<Regex> = LazyLock::new(|| {
        let registers = r"%(?<width>[xyz]mm)\d+|%\w+|\b(?<kind>[vqdszp])\d+\b|\b[xw]\d+\b";
        let addresses = r"(?:-?0x[0-9a-f]+)?\([^)]*\)|\[[^\]]*\]| 0x[0-9a-f]+$";
        Regex::new(&format!("{addresses}|{registers}")).expect("the pattern is valid")
    });
    let replacement = |found: &regex::Captures| match found.name("width").or(found.name("kind")) {
        Some(kept) => kept.as_str().to_string(),
        None => if found[0].ends_with([')', ']']) { "memory" } else { "_" }.into(),
    };
    if each.address.is_some() {
        CHOICES.replace_all(&each.text, replacement).into()
    } else {
        each.text.clone()
    }
}

fn copies<'a>(code: &[&'a BodyLine], folds: bool) -> Vec<Copies<'a>> {
    let mut found: Vec<Copies> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for &each in code {
        let shape = shape(each);
        let key = (shape.clone(), each.off_path, each.is_spill, each.binds);
        match *places.entry(key).or_insert(found.len()) {
            at if at < found.len() && folds => found[at].all.push(each),
            _ => found.push(Copies { shape, all: vec![each] }),
        }
    }
    found
}

pub fn side_by_side(code: &[Vec<&BodyLine>; 2], folds_copies: [bool; 2]) -> Vec<Line> {
    let sides = [0, 1].map(|side| copies(&code[side], folds_copies[side]));
    let [old, new] = sides.each_ref().map(|side| side.iter().map(|each| &each.shape).collect::<Vec<_>>());
    let runs = match old.len() + new.len() {
        ..=LONGEST_DIFFED => {
            capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(|each| each.as_tag_tuple()).collect()
        }
        _ => vec![(DiffTag::Replace, 0..old.len(), 0..new.len())],
    };
    let mut lines = Vec::new();
    for (tag, old, new) in runs {
        for step in 0..old.len().max(new.len()) {
            let [old, new] =
                [(0, &old), (1, &new)].map(|(side, run)| run.clone().nth(step).map(|at| &sides[side][at]));
            let is_same = tag == DiffTag::Equal
                && old.map(|each| each.all[0].is_spill) == new.map(|each| each.all[0].is_spill);
            lines.push(Line::Code(old.map(shown), new.map(shown), is_same));
        }
    }
    lines
}

fn shown(copies: &Copies) -> Instruction {
    let first = copies.all[0];
    let marks = [(first.binds, '*'), (first.is_spill, 's'), (first.off_path, '~')];
    let marks = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect();
    let times = if copies.all.len() > 1 { format!(" ×{}", copies.all.len()) } else { String::new() };
    Instruction(marks, format!("{}{times}", first.text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_of(text: &str) -> String {
        shape(&BodyLine { address: Some(0), text: text.into(), ..BodyLine::default() })
    }

    #[test]
    fn registers_and_addresses_do_not_count_but_widths_and_constants_do() {
        let alike = [
            ("add 0x8(%rdi,%rax,4),%ecx", "add (%r9),%r8d"),
            ("jne 0x40", "jne 0x1128"),
            ("ldr x1, [x2, #0x8]", "ldr x7, [x3]"),
        ];
        alike.into_iter().for_each(|(a, b)| assert_eq!(shape_of(a), shape_of(b)));
        let unlike = [
            ("vaddps %ymm0,%ymm1,%ymm1", "vaddps %xmm0,%xmm1,%xmm1"),
            ("add $0x4,%rax", "add $0x10,%rax"),
            ("mov %rax,%rbx", "mov (%rax),%rbx"),
        ];
        unlike.into_iter().for_each(|(a, b)| assert_ne!(shape_of(a), shape_of(b)));
    }
}
