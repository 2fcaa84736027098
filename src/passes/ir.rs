//! LLVM IR as text.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::blocks;
use crate::binary::display_name;

/// IR without debug information, comments, and the numbers of metadata and attribute groups.
pub fn readable(text: &str) -> String {
    static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(,? !dbg|, !DIAssignID)? (![0-9]+|<0x[0-9a-f]+>|<badref>)| #-?[0-9]+\b| +; preds = .*|,? debug-(location|instr-number) .*")
            .expect("a valid pattern")
    });
    let is_debug = |line: &str| {
        line.trim_start().starts_with("#dbg_") || line.contains("@llvm.dbg.") || line.contains(" DBG_")
    };
    let is_kept = |line: &&str| {
        !line.is_empty()
            && !is_debug(line)
            && (!line.starts_with(';') || line.starts_with("; Function Attrs"))
    };
    text.lines().filter(is_kept).map(|line| CLUTTER.replace_all(line, "").into_owned() + "\n").collect()
}

/// Numbers the unnamed values in order of appearance, so that a change elsewhere in the function does not show.
pub fn renumbered(text: &str) -> String {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)(%|^)(\d+)(:|\b)").expect("a valid pattern"));
    let mut numbers = HashMap::new();
    let replace = |found: &regex::Captures| {
        let next = numbers.len();
        format!("{}{}{}", &found[1], numbers.entry(found[2].to_string()).or_insert(next), &found[3])
    };
    NUMBER.replace_all(text, replace).into_owned()
}

/// The hunks of a unified diff.
pub fn diff(before: &str, after: &str) -> String {
    // Past the time-out the diff is still right, but may be longer than need be.
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(before, after);
    diff.unified_diff().context_radius(2).to_string()
}

/// How many functions are marked `optnone`, in a module that `opt` printed.
pub fn count_optnone(module: &str) -> usize {
    module.lines().filter(|line| line.starts_with("; Function Attrs:") && line.contains(" optnone")).count()
}

/// Each function that a module defines: its symbol and its text.
pub fn functions(module: &str) -> impl Iterator<Item = (&str, &str)> {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^define [^@\n]*@(?:"([^"]*)"|([^(\n]+))\("#).expect("a valid pattern")
    });
    DEFINITION.captures_iter(module).filter_map(|found| {
        let text = &module[found.get(0)?.start()..];
        Some((found.get(1).or(found.get(2))?.as_str(), &text[..text.find("\n}")? + 2]))
    })
}

/// Gives all the instructions of each loop the location of its header's first, as if it stood on one line.
pub fn one_line_a_loop(module: &str) -> String {
    static LOCATION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r", !dbg !\d+").expect("a valid pattern"));
    let relocate = |(block, header): (&str, Option<&str>)| match header.and_then(|text| LOCATION.find(text)) {
        Some(location) => LOCATION.replace_all(block, location.as_str()).into_owned(),
        None => block.into(),
    };
    let piece = |text: &str| match text.find("\ndefine ") {
        Some(start) => {
            let blocks = blocks::with_headers(&text[start..]).into_iter().map(relocate);
            text[..start].to_string() + &blocks.collect::<String>()
        }
        None => text.into(),
    };
    module.split("\n}\n").map(piece).collect::<Vec<_>>().join("\n}\n")
}

/// The text of the function that reports call `name`.
pub fn function<'a>(module: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    functions(module).find(|(symbol, _)| display_name(symbol) == name)
}

/// The loops of a source line, in the function `name` or else in any other, since it may not be
/// inlined yet. Where they are gone, the whole function stands in for them.
pub fn source_loop(module: &str, name: &str, line: u32) -> Option<String> {
    let marks = loop_marks(module, line);
    let is_latch =
        |block: &str, _: &str| marks.iter().any(|mark| block.split([',', '\n']).any(|part| part == mark));
    let own = function(module, name);
    let mut candidates = own.into_iter().chain(functions(module)).filter(|(_, text)| is_latch(text, ""));
    let found = candidates.find_map(|(_, text)| blocks::loops(text, is_latch));
    Some(readable(found.as_deref().or(own.map(|own| own.1))?))
}

/// The attachments, such as ` !llvm.loop !7`, of the loops that start on a line.
fn loop_marks(module: &str, line: u32) -> Vec<String> {
    let nodes =
        || module.lines().filter(|text| text.starts_with('!')).filter_map(|text| text.split_once(" = "));
    let place = format!("!DILocation(line: {line},");
    let places: HashSet<_> = nodes().filter(|(_, body)| body.contains(&place)).map(|node| node.0).collect();
    let starts_there = |body: &str| {
        body.starts_with("distinct !{")
            && body.split([',', '}']).nth(1).is_some_and(|start| places.contains(start.trim()))
    };
    nodes().filter(|(_, body)| starts_there(body)).map(|(node, _)| format!(" !llvm.loop {node}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "\
define void @f(i1 %c) #0 !dbg !9 {
entry:
  br label %outer
outer:                ; preds = %entry
  br label %inner
inner:
  br i1 %c, label %inner, label %latch, !dbg !2, !llvm.loop !1
latch:
  br i1 %c, label %outer, label %done, !llvm.loop !11
done:
  ret void
}
!1 = distinct !{!1, !2}
!2 = !DILocation(line: 4, column: 1, scope: !9)
!11 = distinct !{!11, !12, !2}
!12 = !DILocation(line: 3, column: 1, scope: !9)
";

    #[test]
    fn renumbering_hides_a_shift_and_keeps_labels_with_their_uses() {
        assert_eq!(
            renumbered("7:\n  %9 = add %x1, %8\n  br label %7\n"),
            "0:\n  %1 = add %x1, %2\n  br label %0\n"
        );
    }

    #[test]
    fn a_line_picks_its_own_loop() {
        let labels = |line| {
            source_loop(MODULE, "f", line).unwrap().lines().filter(|l| l.ends_with(':')).collect::<String>()
        };
        assert_eq!(labels(4), "inner:");
        assert_eq!(labels(3), "outer:inner:latch:");
        assert_eq!(labels(9), "entry:outer:inner:latch:done:");
    }
}
