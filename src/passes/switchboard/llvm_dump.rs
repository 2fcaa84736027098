//! Reads what LLVM prints for `-print-after-all`: IR, and then machine IR.

use std::sync::LazyLock;

use regex::Regex;

use super::{Dump, Stage};
use crate::passes::{blocks, ir};

/// The loops after each pass: those whose header `is_wanted`, or else all, or else the whole function.
pub fn dumps(printed: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Dump> {
    // Only the code generator's passes have a short name, in brackets.
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^.*\*\*\* IR Dump After (?:(.*) \(([\w-]+)\)|(\S+) on .*) \*\*\*:?")
            .expect("a valid pattern")
    });
    let mut dumps: Vec<Dump> = Vec::new();
    for (heading, text) in HEADING.captures_iter(printed).zip(HEADING.split(printed).skip(1)) {
        // A loop pass prints a fragment for each loop. The next whole function shows what it did.
        if text.contains("; Preheader:") || text.contains("; Loop:") || !text.contains(['{', '#']) {
            continue;
        }
        let (stage, pass) = match heading.get(1).map(|title| title.as_str().split_once(' ')) {
            None => (Stage::Opt, heading[3].into()),
            // LLVM 14 calls it `amdgpu-isel` on every target.
            Some(Some((target, rest))) if rest.contains("Instruction Selection") => {
                (Stage::Codegen, format!("{target}-isel").to_lowercase())
            }
            Some(_) => (Stage::Codegen, heading[2].to_lowercase()),
        };
        let text = text.split("# End machine code").next().unwrap_or(text).trim_end();
        let loops =
            blocks::loops(text, |_, header| is_wanted(header)).or_else(|| blocks::loops(text, |_, _| true));
        let code = ir::readable(loops.as_deref().unwrap_or(text));
        let dump =
            |pass: &str| Dump { pass: pass.into(), stage, operations: operations(&code), code: code.clone() };
        if pass != "loop-simplify" && dumps.last().is_some_and(|last| last.pass == "loop-simplify") {
            dumps.push(dump("loop-reduce"));
        }
        dumps.push(dump(&pass));
    }
    dumps
}

/// The opcodes in IR or machine IR.
pub fn operations(text: &str) -> Vec<String> {
    /// They become no machine code, and versions differ in how many they need.
    const FREE: [&str; 7] =
        ["bitcast", "COPY", "SUBREG_TO_REG", "INSERT_SUBREG", "IMPLICIT_DEF", "KILL", "PHI"];
    let opcode = |line: &str| {
        let mut words = line.split_once(" = ").map_or(line, |(_, operation)| operation).split_whitespace();
        let in_machine_ir = words.clone().find(|word| word.starts_with(|c: char| c.is_ascii_uppercase()));
        let opcode =
            in_machine_ir.or(words.next()).filter(|word| !word.ends_with(':') && !FREE.contains(word))?;
        // Versions choose an immediate's width, as in `ADD64ri8`, at different times.
        Some(opcode.trim_end_matches(|c: char| c.is_ascii_digit()).to_string())
    };
    text.lines().filter(|line| line.contains("  ") && !line.ends_with(':')).filter_map(opcode).collect()
}
