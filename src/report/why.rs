//! The report of `why`. Its text only grows as the answer does, so that it can be printed stage by stage.

use super::annotated::{self, USUAL_LINES};
use super::bench::{self, sentences};
use super::document::{Document, Extent};
use super::format::percent;
use super::passes::{conclusions, exhibits};
use super::source::SourceFiles;
use crate::bench::Verdict;
use crate::investigation::{Finding, Why};

const MOST_CAUSES: usize = 3;

/// All that is known so far, without the notes. A page has the evidence too.
pub fn findings(why: &Why, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff why", extent);
    headline(&mut document, why);
    document.section().sides(bench::sides(&why.timing));
    let mut sources = SourceFiles::default();
    for (at, finding) in why.findings.iter().enumerate() {
        document.titled(format!("{}. {}", at + 1, title(finding))).lines(1, details(finding));
        if document.is_page() && finding.loops.iter().any(Option::is_some) {
            let source = finding.source_file.as_ref().map_or(&[][..], |path| sources.lines(path));
            annotated::add(&mut document, finding.loops.each_ref().map(Option::as_ref), source, USUAL_LINES);
        }
    }
    document
}

pub fn document(why: &Why, extent: Extent) -> Document {
    let mut document = findings(why, extent);
    if document.is_page() {
        bench::measurements(document.titled("Timings"), &why.timing);
    }
    document.section().lines(0, notes(why));
    if let Some(blame) =
        why.findings.first().and_then(|first| first.blame.as_ref()).filter(|_| document.is_page())
    {
        exhibits(&mut document, blame);
    }
    document
}

fn headline(document: &mut Document, why: &Why) {
    let luck = match (why.verdict, &why.timing.over_layouts) {
        (Verdict::Slower, Some(_)) => " It is not placement luck.",
        (Verdict::Slower, None) => " Only one layout was timed, so it may be placement luck.",
        _ => "",
    };
    // `bench` advises on the budget for timing, which is only a part of ours.
    let advice = match why.verdict {
        Verdict::Inconclusive => {
            Some("Raise --budget, give the program more work, or use a quieter machine.".into())
        }
        _ => why.timing.advice.clone(),
    };
    document.headline(sentences::answer(&why.timing) + luck).warnings(advice);
}

fn title(finding: &Finding) -> String {
    let Finding { label, function, share, ratio, .. } = finding;
    let place = if label == function { label.clone() } else { format!("{label} in {function}") };
    let part = if *share >= 0.9 { "nearly all".into() } else { percent((share * 20.0).round() / 20.0) };
    let own = ratio.map_or("; the old side spends no time there".into(), |ratio| {
        format!(", and takes {ratio:.2} times as long")
    });
    format!("{place} accounts for {part} of it{own}.")
}

fn details(finding: &Finding) -> Vec<String> {
    let mut lines: Vec<_> =
        finding.causes.iter().take(MOST_CAUSES).map(|cause| format!("Cause: {cause}")).collect();
    if lines.is_empty() {
        lines.push("Neither its code nor the counted runs show why.".into());
    } else if !finding.model_agrees {
        lines.push(
            "The model does not find it slower, so the clock may have seen another cause than these.".into(),
        );
    }
    lines.extend(finding.blame.iter().flat_map(conclusions));
    lines
}

fn notes(why: &Why) -> Vec<String> {
    let of_blame = why.findings.iter().flat_map(|finding| &finding.blame).flat_map(|blame| &blame.notes);
    of_blame.chain(&why.notes).cloned().chain([sentences::method(&why.timing)]).collect()
}
