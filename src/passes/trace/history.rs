//! One function's history, as a diff for each pass that changed it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

use crate::passes::ir;

#[derive(Serialize)]
pub struct History {
    /// The function's name in the IR.
    pub function: String,
    /// Its text before the first pass.
    pub initial: String,
    pub steps: Vec<HistoryStep>,
    #[serde(skip)]
    latest: String,
}

#[derive(Serialize)]
pub struct HistoryStep {
    pub pass: String,
    /// In the unified format.
    pub diff: String,
}

impl History {
    pub fn new(function: &str, text: &str, numbers: &[u32]) -> Self {
        let initial = steady(text, numbers);
        History { function: function.into(), latest: initial.clone(), initial, steps: Vec::new() }
    }

    /// Takes the function's text after `pass`, which is empty if the pass deleted it.
    pub fn record(&mut self, pass: &str, text: &str, numbers: &[u32]) {
        let text = steady(text, numbers);
        if text != self.latest {
            self.steps.push(HistoryStep { pass: pass.into(), diff: ir::diff(&self.latest, &text) });
            self.latest = text;
        }
    }
}

/// The text with lasting numbers in place of LLVM's, which all shift when one value goes.
fn steady(text: &str, numbers: &[u32]) -> String {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)"[^"\n]*"|%(\d+)\b|^(\d+):"#).expect("a valid pattern"));
    let lasting = |found: regex::Match| numbers.get(found.as_str().parse::<usize>().ok()?);
    let renumber = |found: &Captures| match (found.get(1).and_then(lasting), found.get(2).and_then(lasting)) {
        (Some(value), _) => format!("%{value}"),
        (_, Some(label)) => format!("{label}:"),
        _ => found[0].into(),
    };
    NUMBERED.replace_all(&ir::readable(text), renumber).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renumbering_is_not_a_change() {
        let mut history = History::new("f", "  %0 = add i8 1, 1\n  %1 = add i8 2, 2\n  ret i8 %1\n", &[0, 1]);
        history.record("dce", "  %0 = add i8 2, 2\n  ret i8 %0\n", &[1]);
        let changed: Vec<_> =
            history.steps[0].diff.lines().filter(|line| line.starts_with(['+', '-'])).collect();
        assert_eq!(changed, ["-  %0 = add i8 1, 1"]);
    }
}
