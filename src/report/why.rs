//! The report of `why`. Its text only grows as the answer does, so that it can be printed stage by stage.

use super::bench::sentences;
use super::format::percent;
use super::markdown::escape;
use super::passes::conclusions;
use super::table::printable;
use crate::bench::Verdict;
use crate::investigation::{Finding, Why};

const MOST_CAUSES: usize = 3;

/// All that is known so far, without the notes.
pub fn findings(why: &Why) -> String {
    let mut lines = headline(why);
    for (at, finding) in why.findings.iter().enumerate() {
        lines.extend([String::new(), format!("{}. {}", at + 1, title(finding))]);
        lines.extend(
            details(finding).iter().flat_map(|detail| detail.lines()).map(|line| format!("   {line}")),
        );
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

pub fn text(why: &Why) -> String {
    let notes: String = notes(why)
        .iter()
        .flat_map(|note| note.lines())
        .map(|line| format!("{}\n", printable(line)))
        .collect();
    format!("{}\n{notes}", findings(why))
}

pub fn markdown(why: &Why) -> String {
    let mut parts: Vec<_> = headline(why).iter().map(|line| escape(line)).collect();
    let [old, new] = why.timing.sides.each().map(|side| escape(&side.name));
    parts.push(format!("- Old: {old}\n- New: {new}"));
    for (at, finding) in why.findings.iter().enumerate() {
        let details: String =
            details(finding).iter().map(|detail| format!("\n   - {}", escape(detail.trim()))).collect();
        parts.push(format!("{}. {}{details}", at + 1, escape(&title(finding))));
    }
    parts.extend(notes(why).iter().map(|note| escape(note)));
    parts.join("\n\n") + "\n"
}

fn headline(why: &Why) -> Vec<String> {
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
    [sentences::answer(&why.timing) + luck].into_iter().chain(advice).collect()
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
        finding.causes.iter().take(MOST_CAUSES).map(|cause| format!("Cause: {}", cause.text)).collect();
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
