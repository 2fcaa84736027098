//! Cuts preprocessed C down to one function and the declarations that it needs.
//!
//! This goes by tokens and does not parse C, so whoever uses the result must check it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

/// One declaration or definition at the top level.
#[derive(Default)]
struct Declaration<'a> {
    /// From the end of the one before.
    text: &'a str,
    declares: Vec<&'a str>,
    uses: Vec<&'a str>,
}

/// Words that say nothing of which declaration is meant, separated by spaces.
const KEYWORDS: &str = "asm auto char const double enum extern float inline int long register restrict short signed static \
    struct typedef typeof union unsigned void volatile _Alignas _Atomic _Bool _Complex _Float16 _Noreturn _Static_assert \
    _Thread_local __asm __asm__ __attribute __attribute__ __extension__ __inline __inline__ __int128 __restrict __signed__ \
    __thread __typeof __typeof__";

/// Pragmas stay, and so do the positions that line markers give.
pub fn needed_by(function: &str, source: &str) -> String {
    let declarations = declarations(source);
    let mut homes = HashMap::<&str, Vec<usize>>::new();
    for (at, declaration) in declarations.iter().enumerate() {
        declaration.declares.iter().for_each(|name| homes.entry(name).or_default().push(at));
    }
    let (mut is_needed, mut names) = (vec![false; declarations.len()], vec![function]);
    while let Some(name) = names.pop() {
        for at in homes.remove(name).unwrap_or_default() {
            is_needed[at] = true;
            names.extend(&declarations[at].uses);
        }
    }
    let blank =
        |line: &str| if line.starts_with('#') { line.to_string() } else { line.matches('\n').collect() };
    let text = |(declaration, is_needed): (&Declaration, bool)| match is_needed {
        true => declaration.text.to_string(),
        false => declaration.text.split_inclusive('\n').map(blank).collect(),
    };
    declarations.iter().zip(is_needed).map(text).collect::<String>() + "\n"
}

/// Without line markers and empty lines, for people to read.
pub fn tidied(source: &str) -> String {
    let lines = source.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# "));
    lines.map(|line| format!("{line}\n")).collect()
}

fn declarations(source: &str) -> Vec<Declaration<'_>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$]+|\S"#).expect("a valid pattern")
    });
    let tokens: Vec<_> = TOKEN.find_iter(source).filter(|token| !token.as_str().starts_with('#')).collect();
    let word = |at: usize| tokens.get(at).map_or("", |token| token.as_str());
    let keywords: Vec<_> = KEYWORDS.split_whitespace().collect();
    let (mut done, mut current, mut start) = (Vec::new(), Declaration::default(), 0);
    // For each open bracket, whether the names inside it are declared for the whole file.
    let mut open: Vec<bool> = Vec::new();
    let (mut is_body, mut has_value, mut after_parameters, mut is_attribute) = (false, false, false, false);
    for (at, token) in tokens.iter().enumerate() {
        let back = |steps: usize| word(at.wrapping_sub(steps));
        match token.as_str() {
            "(" => {
                is_attribute =
                    if open.is_empty() { back(1).starts_with("__attribute") } else { is_attribute };
                open.push(open.is_empty() && word(at + 1) == "*");
            }
            "[" => open.push(false),
            "{" => {
                is_body |= open.is_empty() && after_parameters && !has_value;
                open.push(!is_body && (back(1) == "enum" || back(2) == "enum"));
            }
            ")" | "]" | "}" => _ = open.pop(),
            "=" => has_value |= open.is_empty(),
            name if name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !keywords.contains(&name) =>
            {
                let next = word(at + 1);
                let is_tag = !is_body && next == "{";
                // A type is followed by what it is the type of.
                let is_last = ["(", ")", "[", "=", ",", ";", "}"].contains(&next) || next.starts_with("__a");
                let is_type = next == "(" && word(at + 2) == "*";
                if is_tag
                    || is_last && !is_type && back(1) != "=" && open.last().is_none_or(|declares| *declares)
                {
                    current.declares.push(name);
                }
                current.uses.push(name);
            }
            _ => {}
        }
        if open.is_empty() {
            after_parameters = token.as_str() == ")" && !is_attribute;
            if token.as_str() == ";" || token.as_str() == "}" && is_body {
                done.push(Declaration { text: &source[start..token.end()], ..std::mem::take(&mut current) });
                (start, is_body, has_value) = (token.end(), false, false);
            }
        }
    }
    done
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_function_needs_stays_and_keeps_its_line() {
        let lines = [
            ("typedef unsigned long size;", true),
            ("typedef size (*hook)(int wanted);", false),
            ("enum { ONE = 1, TWO };", true),
            ("struct __attribute__((packed)) box { size count; } spare;", true),
            ("static size helper(struct box *);", true),
            ("const char *text = \"}; wanted\";", false),
            ("size other(size count) { return helper(0); }", false),
            ("size wanted(struct box *box) { return helper(box) + TWO; }", true),
            ("static size helper(struct box *box) { return box->count; }", true),
        ];
        let source = lines.map(|(line, _)| line).join("\n");
        let kept = lines.map(|(line, is_kept)| if is_kept { line } else { "" }).join("\n");
        assert_eq!(needed_by("wanted", &source), kept + "\n");
    }
}
