//! The comparison as SARIF 2.1.0, which code-scanning services put on the lines of a pull request.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::headline::incompleteness;
use super::rows::{eiis, ratio};
use crate::compare::{Comparison, Row, Verdict};
use crate::loops::source;

/// The id, the level and the description of each kind of finding.
const RULES: [(&str, &str, &str); 3] = [
    ("slower-loop", "warning", "A loop got slower"),
    ("unjudged-loop", "note", "A loop changed, and may have got slower"),
    ("dearer-function", "note", "A function's code outside loops got dearer"),
];
/// GitHub shows no more than this many results of a run.
const MOST_RESULTS: usize = 5000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// One run for each CPU model. Files below `root` are named from there.
pub fn sarif(comparisons: &[Comparison], root: &Path) -> anyhow::Result<String> {
    let root = source::normalize(&root.to_string_lossy());
    let runs: Vec<Value> = comparisons.iter().map(|comparison| run(comparison, &root)).collect();
    let schema = "https://json.schemastore.org/sarif-2.1.0.json";
    Ok(serde_json::to_string_pretty(&json!({"$schema": schema, "version": "2.1.0", "runs": runs}))? + "\n")
}

fn run(comparison: &Comparison, root: &str) -> Value {
    let rule_of = |row: &Row| match row.verdict {
        _ if row.only_moved() || !row.ran() => None,
        Verdict::Degraded => Some(0),
        // A loop that is gone has no line to stand on.
        _ => (comparison.run.is_none() && row.new.is_some() && row.may_be_slower_than(comparison.threshold))
            .then_some(1),
    };
    let mut seen = BTreeSet::new();
    let loops = comparison.own_rows().filter_map(|row| {
        let (rule, found) = (rule_of(row)?, row.subject());
        let [old, new] = eiis(row);
        let change = match row.cost() {
            Some(_) => format!("{} in the run", ratio(row)),
            None => format!("{old} → {new} cycles an iteration ({})", ratio(row)),
        };
        let mut result = result(
            rule,
            &format!("{change}: {}", row.reason()),
            found.owner(),
            (found.source_path(), found.line),
            root,
        );
        if let Some(reason) = &row.accepted {
            result["suppressions"] = json!([{"kind": "external", "justification": reason}]);
        }
        // The copies of one source loop share its line.
        seen.insert((found.source_path(), found.line, found.line.is_none().then_some(found.origin.position)))
            .then_some(result)
    });
    let functions = comparison.own_functions().filter(|each| each.verdict == Verdict::Degraded).map(|each| {
        let reason = each.causes.first().map(|cause| cause.brief()).unwrap_or_default();
        result(
            2,
            &format!("{} got dearer: {reason}", each.function),
            &each.function,
            (each.file.clone(), each.line),
            root,
        )
    });
    let rules = RULES.map(|(id, level, text)| json!({"id": id, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}));
    let notifications: Vec<Value> =
        incompleteness(comparison).into_iter().map(|text| json!({"message": message(&text)})).collect();
    json!({
        "tool": {"driver": {"name": "cyclediff", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "automationDetails": {"id": format!("cyclediff/{}/", comparison.new.cpu.as_deref().unwrap_or("stated"))},
        "invocations": [{"executionSuccessful": comparison.is_complete(), "toolExecutionNotifications": notifications}],
        "results": loops.chain(functions).take(MOST_RESULTS).collect::<Vec<_>>(),
    })
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")})
}

fn result(
    rule: usize,
    text: &str,
    function: &str,
    (file, line): (Option<String>, Option<u32>),
    root: &str,
) -> Value {
    let mut location = json!({"logicalLocations": [{"name": function, "kind": "function"}]});
    if let Some((file, line)) = file.zip(line.filter(|&line| line > 0)) {
        let relative = file.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(&file);
        let encoded = utf8_percent_encode(relative.trim_start_matches('/'), ESCAPED);
        let artifact = match relative.starts_with('/') || relative.as_bytes().get(1) == Some(&b':') {
            true => json!({"uri": format!("file:///{encoded}")}),
            false => json!({"uri": encoded.to_string(), "uriBaseId": "%SRCROOT%"}),
        };
        location["physicalLocation"] = json!({"artifactLocation": artifact, "region": {"startLine": line}});
    }
    json!({"ruleId": RULES[rule].0, "ruleIndex": rule, "level": RULES[rule].1, "message": message(text), "locations": [location]})
}
