//! Lines up two runs of instructions, as a diff does.

use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::loops::{BodyLine, Usage};

/// A diff takes time with the square of its length. Longer runs are set side by side as they come.
const LONGEST_DIFFED: usize = 2000;

/// An instruction, with those that are like it.
pub struct Copies<'a> {
    shape: String,
    pub all: Vec<&'a BodyLine>,
}

/// An old and a new instruction that stand side by side.
pub struct Aligned<'a> {
    pub sides: [Option<Copies<'a>>; 2],
    /// They differ in no more than registers and addresses.
    pub is_same: bool,
}

impl Copies<'_> {
    /// That of all together.
    pub fn usage(&self) -> Option<Usage> {
        self.all.iter().filter_map(|each| each.usage).reduce(|a, b| Usage {
            count: a.count.saturating_add(b.count),
            cycles: a.cycles + b.cycles,
            mispredictions: a.mispredictions + b.mispredictions,
            l1_misses: a.l1_misses + b.l1_misses,
        })
    }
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

/// When like instructions count as copies of one.
#[derive(Clone, Copy, PartialEq)]
pub enum Folding {
    Never,
    /// If there are few kinds and many of each, as after an inner loop was fully unrolled.
    IfRepetitive,
    Always,
}

fn copies<'a>(code: &[&'a BodyLine], folding: Folding) -> Vec<Copies<'a>> {
    const LEAST_REPEATS: usize = 3;
    let mut found: Vec<Copies> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for &each in code {
        let shape = shape(each);
        let heat = each.usage.map_or(u64::from(each.off_path), |usage| usage.count);
        match *places.entry((shape.clone(), heat, each.is_spill, each.binds)).or_insert(found.len()) {
            at if at < found.len() && folding != Folding::Never => found[at].all.push(each),
            _ => found.push(Copies { shape, all: vec![each] }),
        }
    }
    match folding {
        Folding::IfRepetitive if LEAST_REPEATS * found.len() > code.len() => copies(code, Folding::Never),
        _ => found,
    }
}

pub fn align<'a>(code: &[Vec<&'a BodyLine>; 2], foldings: [Folding; 2]) -> Vec<Aligned<'a>> {
    let sides = [0, 1].map(|side| copies(&code[side], foldings[side]));
    let [old, new] = sides.each_ref().map(|side| side.iter().map(|each| &each.shape).collect::<Vec<_>>());
    let runs = match old.len() + new.len() {
        ..=LONGEST_DIFFED => {
            capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(|each| each.as_tag_tuple()).collect()
        }
        _ => vec![(DiffTag::Replace, 0..old.len(), 0..new.len())],
    };
    let [mut olds, mut news] = sides.map(Vec::into_iter);
    let mut aligned = Vec::new();
    for (tag, old, new) in runs {
        for step in 0..old.len().max(new.len()) {
            let sides = [(step < old.len()).then(|| olds.next()), (step < new.len()).then(|| news.next())]
                .map(Option::flatten);
            let [old, new] = sides.each_ref().map(|side| side.as_ref().map(|each| each.all[0].is_spill));
            aligned.push(Aligned { is_same: tag == DiffTag::Equal && old == new, sides });
        }
    }
    aligned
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
