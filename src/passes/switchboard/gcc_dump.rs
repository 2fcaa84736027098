//! Reads GCC's dumps, of GIMPLE with `-lineno` and of RTL.

use std::sync::LazyLock;

use regex::Regex;

use super::Focus;
use crate::loops::source;

/// A statement or a label on one line, without its position.
struct Statement {
    text: String,
    is_in_focus: bool,
}

/// The part of a dump on the function that reports call `name`.
pub fn function_in<'a>(dump: &'a str, name: &str) -> Option<&'a str> {
    let is_it = |text: &&str| {
        let symbol =
            text.lines().next().and_then(|head| head.split(", funcdef_no").next()?.rsplit_once(" ("));
        symbol.is_some_and(|(_, symbol)| crate::binary::display_name(symbol) == name)
    };
    dump.split(";; Function ").filter(is_it).last()
}

/// The blocks from the first to the last that has code from the lines in focus.
pub fn code_in(dump: &str, focus: &Focus) -> Option<String> {
    focus.functions.iter().find_map(|name| {
        let statements = statements(function_in(dump, name)?, focus);
        let is_label = |each: &Statement| each.text.starts_with("<bb ");
        let blocks: Vec<_> =
            statements.chunk_by(|_, next| !is_label(next)).filter(|block| is_label(&block[0])).collect();
        let has_focus = |block: &&[Statement]| !focus.is_loop || block.iter().any(|each| each.is_in_focus);
        let kept = &blocks[blocks.iter().position(has_focus)?..=blocks.iter().rposition(has_focus)?];
        let line = |each: &Statement| format!("{}{}\n", if is_label(each) { "" } else { "  " }, each.text);
        Some(kept.iter().copied().flatten().map(line).collect())
    })
}

/// A pass's own log comes first in its dump, and is left out.
fn statements(function: &str, focus: &Focus) -> Vec<Statement> {
    static FIRST_INSN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\([\w/:]+ \d+ 0 ").expect("a valid pattern"));
    static POSITION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"\[([^\[\]]+):(\d+):\d+(?: discrim \d+)?\] ?| "([^"]+)":(\d+)(?::\d+)?(?: discrim \d+)?"#,
        )
        .expect("a valid pattern")
    });
    static FREQUENCY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" \[(?:(?:local )?count: \w+|[\d.]+%|INV)\]").expect("a valid pattern"));
    let texts: Vec<String> = match (FIRST_INSN.find_iter(function).last(), function.rfind("\n{\n")) {
        (Some(first), _) => function[first.start() + 1..].split("\n(").filter_map(insn).collect(),
        (None, Some(start)) => {
            let lines = function[start..].lines().take_while(|line| *line != "}").map(str::trim);
            lines.filter(|line| !line.is_empty() && !line.contains("# DEBUG")).map(String::from).collect()
        }
        (None, None) => Vec::new(),
    };
    let is_in_focus = |found: regex::Captures| {
        let (_, [file, line]) = found.extract();
        source::file_name(file) == focus.file && line.parse().is_ok_and(|line| focus.lines.contains(&line))
    };
    let statement = |text: &String| Statement {
        is_in_focus: POSITION.captures_iter(text).any(is_in_focus),
        text: FREQUENCY.replace_all(&POSITION.replace_all(text, ""), "").into(),
    };
    texts.iter().map(statement).collect()
}

/// An instruction of RTL without its numbers and notes, or a block's label. `text` lacks its first bracket.
fn insn(text: &str) -> Option<String> {
    if let Some((_, block)) = text.split_once("[bb ").filter(|_| text.starts_with("note")) {
        return Some(format!("<bb {}>:", block.split(']').next()?));
    }
    let (kind, rest) = text.split_once('(')?;
    let pattern = rest.split("\n     (").next()?.split("\n\n").next()?;
    ["insn", "jump_insn", "call_insn"]
        .iter()
        .any(|start| kind.starts_with(start))
        .then(|| format!("({}", pattern.split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// The operations of what [`code_in`] gives.
pub fn operations(code: &str) -> Vec<String> {
    static RTL_CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\(([a-z_]+)[/a-z]*(:V)?").expect("a valid pattern"));
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^vect|^if|[\w.]+ \(|\b[A-Z_]{3,}\b|\*\w| (?:[-+*/%&|^?]|r?<<|r?>>) ")
            .expect("a valid pattern")
    });
    let operation = |line: &str| -> String {
        if line.starts_with("(set") || line.starts_with("(parallel") || line.starts_with("(call") {
            let codes =
                RTL_CODE.find_iter(line).map(|code| code.as_str().split('/').next().unwrap_or_default());
            let is_operand = |code: &&str| {
                ["(set", "(reg", "(subreg", "(const", "(clobber", "(parallel"]
                    .iter()
                    .any(|start| code.starts_with(start))
            };
            codes.filter(|code| !is_operand(code)).collect()
        } else {
            // Versions spell an access to memory in several ways.
            let words = OPERATOR.find_iter(line).map(|word| word.as_str());
            words.map(|word| if word.starts_with('*') { "MEM" } else { word }).collect()
        }
    };
    let statements =
        code.lines().filter_map(|line| line.strip_prefix("  ")).filter(|line| !line.starts_with('#'));
    statements.map(operation).filter(|operation| !operation.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn focus() -> Focus {
        Focus { functions: vec!["f".into()], file: "a.c".into(), lines: 3..=4, is_loop: true }
    }

    #[test]
    fn gimple_is_cut_to_the_blocks_of_the_loop() {
        let dump = ";; Function f (f, funcdef_no=0)\n\nint f ()\n{\n  int s;\n\n  <bb 2> [local count: 9]:\n  \
            [src/a.c:2:1] s_1 = 0;\n\n  <bb 3> [local count: 90]:\n  # i_2 = PHI <0(2), i_3(3)>\n  \
            [src/a.c:4:5] _4 = [src/a.c:4:7] *p_7;\n  [src/a.c:3:9] i_3 = i_2 + 1;\n\n  <bb 4> [local count: 9]:\n  \
            [src/a.c:6:1] return s_1;\n\n}\n";
        let code = code_in(dump, &focus()).unwrap();
        assert_eq!(code, "<bb 3>:\n  # i_2 = PHI <0(2), i_3(3)>\n  _4 = *p_7;\n  i_3 = i_2 + 1;\n");
        assert_eq!(operations(&code), ["MEM", " + "]);
    }

    #[test]
    fn rtl_loses_its_numbers_and_notes() {
        let dump = ";; Function f (f, funcdef_no=0)\n\n(note 1 0 5 NOTE_INSN_DELETED)\n\
            (note 5 1 6 3 [bb 3] NOTE_INSN_BASIC_BLOCK)\n(insn 6 5 0 3 (set (reg:SI 82)\n        (plus:SI (reg:SI 82)\n            \
            (const_int 1 [0x1]))) \"a.c\":3:9 discrim 1 -1\n     (nil))\n";
        let code = code_in(dump, &focus()).unwrap();
        assert_eq!(code, "<bb 3>:\n  (set (reg:SI 82) (plus:SI (reg:SI 82) (const_int 1 [0x1]))) -1\n");
        assert_eq!(operations(&code), ["(plus"]);
    }
}
