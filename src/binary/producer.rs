//! Which compiler made an object, and with which options.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Producer {
    /// Such as `gcc 12.2.0`.
    pub compiler: Option<String>,
    /// GCC records them along with debug information, and Clang under `-grecord-command-line`.
    pub options: Vec<String>,
}

impl Producer {
    /// Reads a `DW_AT_producer` attribute or an entry of `.comment`.
    pub(super) fn parse(line: &str) -> Producer {
        let version = |rest: &str| {
            let word = rest.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))?;
            Some(word.trim_end_matches(')').to_owned())
        };
        let named = |name: &str, rest: &str| Some(format!("{name} {}", version(rest)?));
        let compiler = if let Some((_, rest)) = line.split_once("rustc version ") {
            named("rustc", rest)
        } else if let Some(rest) = line.strip_prefix("Apple clang version ") {
            named("apple-clang", rest)
        } else if let Some(rest) = line.strip_prefix("Microsoft (R) Optimizing Compiler ") {
            named("msvc", rest)
        } else if let Some((_, rest)) = line.split_once("clang version ") {
            named("clang", rest)
        } else if let Some(rest) = line.strip_prefix("GCC: ") {
            named("gcc", rest.split_once(") ").map_or(rest, |(_, after_vendor)| after_vendor))
        } else if let Some(rest) = line.strip_prefix("GNU ").filter(|rest| !rest.starts_with("AS ")) {
            named("gcc", rest)
        } else {
            None
        };
        let options = line.split_whitespace().skip_while(|word| !word.starts_with('-'));
        // Where gfortran wrote its modules is no part of the code.
        let options = options.scan(false, |follows, word| {
            Some((!std::mem::replace(follows, word == "-J") && !word.starts_with("-J")).then_some(word))
        });
        let options = options.flatten();
        Producer { compiler, options: options.map(String::from).collect() }
    }

    /// Reads a list of such lines, each ended by a zero.
    pub(super) fn from_comment(comment: &[u8]) -> Producer {
        let all = comment.split(|byte| *byte == 0).map(|line| Producer::parse(&super::text(line)));
        // The C library's start-up files come first, and bring a GCC into every program.
        all.filter(|producer| producer.compiler.is_some())
            .max_by_key(|producer| producer.compiler.as_ref().is_some_and(|name| !name.starts_with("gcc")))
            .unwrap_or_default()
    }
}
