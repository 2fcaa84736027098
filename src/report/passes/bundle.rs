//! The files of a compiler bug report.

use crate::passes::blame::{Blame, Compilation, Hotspot};
use crate::report::document::{Document, Extent};
use crate::report::render::markdown;

/// Every file that a bundle can have.
pub const BUNDLE_FILES: [&str; 16] = [
    "timings.json",
    "summary.md",
    "commands.txt",
    "old-loop.s",
    "new-loop.s",
    "old.ll",
    "new.ll",
    "old-unoptimized.ll",
    "new-unoptimized.ll",
    "old.gimple",
    "new.gimple",
    "old.i",
    "new.i",
    "before-pass.txt",
    "after-pass.txt",
    "pipeline-without-pass.txt",
];
const SUMMARY_TITLE: &str = "# A loop regression, found with cyclediff";

/// Each file's name and text.
pub fn bundle(blame: &Blame) -> Vec<(String, String)> {
    let mut files = vec![("commands.txt".to_string(), commands(blame))];
    let mut summary = super::blame::blame(blame, Extent::All);
    summary.titled("Commands and versions").code(commands(blame));
    for (at, (name, side)) in [("old", &blame.old), ("new", &blame.new)].into_iter().enumerate() {
        let body = body(blame.hotspot.as_ref(), at);
        files.extend(side.files.iter().map(|(ending, text)| (format!("{name}{ending}"), text.clone())));
        files.push((format!("{name}-loop.s"), body.clone()));
        summary.titled(format!("The {name} loop")).code(body);
    }
    if let Some(culprit) = &blame.answer.culprit {
        files.extend([
            ("before-pass.txt".into(), culprit.before.clone()),
            ("after-pass.txt".into(), culprit.after.clone()),
        ]);
        files.extend(
            culprit
                .pipeline_without
                .as_ref()
                .map(|pipeline| ("pipeline-without-pass.txt".into(), format!("{pipeline}\n"))),
        );
    }
    let names: Vec<_> = files.iter().map(|file| file.0.as_str()).collect();
    summary.titled("Files").code(names.join("\n"));
    files.push(("summary.md".into(), format!("{SUMMARY_TITLE}\n{}", markdown::whole(&summary.items))));
    files
}

/// A bundle, or none, with a report at the start of its summary, and the timings behind that.
pub fn with_timings(
    files: Option<Vec<(String, String)>>,
    report: &Document,
    timings: String,
) -> Vec<(String, String)> {
    let mut files = files.unwrap_or_else(|| vec![("summary.md".into(), SUMMARY_TITLE.into())]);
    for (_, summary) in files.iter_mut().filter(|(_, text)| is_bundle_summary(text)) {
        summary.insert_str(SUMMARY_TITLE.len(), &format!("\n{}", markdown::whole(&report.items)));
    }
    files.push(("timings.json".into(), timings));
    files
}

pub fn is_bundle_summary(text: &str) -> bool {
    text.starts_with(SUMMARY_TITLE)
}

fn commands(blame: &Blame) -> String {
    let side = |name, side: &Compilation| format!("# {name}: {}\n{}\n", side.version, side.unit_command);
    side("old", &blame.old) + &side("new", &blame.new)
}

fn body(hotspot: Option<&Hotspot>, side: usize) -> String {
    match hotspot.map(|hotspot| &hotspot.listings[side][..]) {
        None | Some([]) => "# This build has no such loop.\n".into(),
        Some(lines) => lines.iter().map(|line| format!("{line}\n")).collect(),
    }
}
