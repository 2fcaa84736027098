//! The report of `passes blame`, as text and as the files of a bug report.

use super::{Page, outcome};
use crate::loops::Loop;
use crate::passes::blame::{
    Blame, Change, Crossing, Culprit, Finding, Measure, Remedy, Side, Stage, Target, Timed,
};
use crate::passes::diff;
use crate::report::format::{eii, shortened};
use crate::report::table::Align::{Left, Right};
use crate::report::table::Table;

/// The text shows no more of a listing; the JSON and the bundle have it all.
const LINES_SHOWN: usize = 60;
const LONGEST_LINE: usize = 200;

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

/// A titled listing.
type Exhibit = (String, String);

pub fn blame(blame: &Blame) -> String {
    let mut page = Page::default();
    situation(blame).iter().for_each(|line| page.line(line));
    page.heading(conclusions(blame).join("\n"));
    for (title, listing) in exhibits(blame, true) {
        page.heading(format!("{title}:"));
        listing.lines().take(LINES_SHOWN).for_each(|line| page.indented(2, shortened(line, LONGEST_LINE)));
        if let more @ 1.. = listing.lines().count().saturating_sub(LINES_SHOWN) {
            page.indented(2, format!("… {more} more lines, which --bundle keeps"));
        }
    }
    page.notes(&blame.notes);
    page.0
}

/// Each file's name and text.
pub fn bundle(blame: &Blame) -> Vec<(String, String)> {
    let mut files = vec![("commands.txt".to_string(), commands(blame))];
    let loops = blame.target.as_ref().map_or([None; 2], |target| [target.old.as_ref(), target.new.as_ref()]);
    let mut bodies = Vec::new();
    for ((name, side), found) in [("old", &blame.old), ("new", &blame.new)].into_iter().zip(loops) {
        files.extend(side.files.iter().map(|(ending, text)| (format!("{name}{ending}"), text.clone())));
        files.push((format!("{name}-loop.s"), body(found)));
        bodies.push((format!("The {name} loop"), body(found)));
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
    let mut sections = vec![
        ("The loop".to_string(), situation(blame).join("\n")),
        ("What is at fault".into(), conclusions(blame).join("\n")),
        ("Commands and versions".into(), commands(blame)),
    ];
    sections.extend(bodies.into_iter().chain(exhibits(blame, false)));
    sections.extend(blame.notes.iter().map(|note| ("Note".into(), note.clone())));
    sections.push(("Files".into(), names.join("\n")));
    files.push(("summary.md".into(), markdown(&sections)));
    files
}

/// A bundle, or none, with a report in Markdown at the start of its summary, and the timings behind that.
pub fn with_timings(
    files: Option<Vec<(String, String)>>,
    report: &str,
    timings: String,
) -> Vec<(String, String)> {
    let mut files = files.unwrap_or_else(|| vec![("summary.md".into(), markdown(&[]))]);
    for (_, summary) in files.iter_mut().filter(|(_, text)| is_bundle_summary(text)) {
        summary.insert_str(SUMMARY_TITLE.len(), &format!("\n\n{}", report.trim_end()));
    }
    files.push(("timings.json".into(), timings));
    files
}

pub fn is_bundle_summary(text: &str) -> bool {
    text.starts_with(SUMMARY_TITLE)
}

/// All that comes from the user's code stands inside fences, where it is only text.
fn markdown(sections: &[Exhibit]) -> String {
    let mut page = Page::default();
    page.line(SUMMARY_TITLE);
    for (title, listing) in sections {
        let longest_run = listing.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        page.heading(format!("## {title}"));
        page.heading(format!("{fence}text\n{}\n{fence}", listing.trim_end()));
    }
    page.0
}

fn commands(blame: &Blame) -> String {
    let side = |name, side: &Side| format!("# {name}: {}\n{}\n", side.version, side.unit_command);
    side("old", &blame.old) + &side("new", &blame.new)
}

fn body(found: Option<&Loop>) -> String {
    match found {
        Some(found) => found.body.iter().map(|line| format!("{}\n", line.text)).collect(),
        None => "# This build has no such loop.\n".into(),
    }
}

fn situation(blame: &Blame) -> Vec<String> {
    let mut lines = vec![format!("Old: {}", blame.old.command), format!("New: {}", blame.new.command)];
    if let Some(Target { file, line, function, old, new, verdict, causes, .. }) = &blame.target {
        let (old, new, cpu) =
            (eii(old.as_ref()), eii(new.as_ref()), blame.cpu.as_deref().unwrap_or("the default CPU"));
        lines.push(format!("Loop: {file}:{line} in {function}"));
        lines.push(format!("  EII {old} → {new}, estimated for {cpu}: {}", outcome(*verdict)));
        lines.extend(causes.iter().map(|cause| format!("  {}", cause.text)));
    }
    lines.extend(blame.measure.as_ref().map(|measure| {
        match measure {
            Measure::Cost { ratio } => {
                format!("The static model judged each trial. It makes the new loop {ratio:.2}× as costly.")
            }
            Measure::Time { ratio, .. } => {
                format!("Each trial was timed. The new build takes {ratio:.2}× as long.")
            }
            Measure::Placement => {
                "The loop has the same instructions, and now spans one more cache line. The static model sees \
                 no cost in that,\nso what follows is what moved it. To learn whether that slows it, give --bench."
                    .into()
            }
            Measure::Code => {
                "The static model cannot show this loop to be slower, so what follows is what changed its \
                          code.\nTo learn whether that slows it, give --bench."
                    .into()
            }
        }
    }));
    lines
}

pub fn conclusions(blame: &Blame) -> Vec<String> {
    let answer = &blame.answer;
    let mut lines: Vec<_> =
        answer.why_none.iter().cloned().chain(answer.changes.iter().map(change)).collect();
    lines.extend(answer.stage.map(|stage| match stage {
        Stage::Frontend => "Stage: the front end".into(),
        Stage::Opt => "Stage: opt".into(),
        Stage::Codegen => "Stage: code generation".into(),
    }));
    match &answer.culprit {
        Some(found) => lines.extend(culprit(found, answer.remedy.as_ref(), blame.measure.as_ref())),
        None if answer.stage.is_some() => lines.push("Pass: none was found".into()),
        None => {}
    }
    lines.extend(answer.remedy.as_ref().map(|found| remedy(found, blame.measure.as_ref())));
    lines.extend(answer.next_step.as_ref().map(|step| format!("Next: {step}")));
    lines
}

fn remedy(Remedy { add, remove, timed }: &Remedy, measure: Option<&Measure>) -> String {
    let parts = [("with", add), ("without", remove)].into_iter().filter(|(_, flags)| !flags.is_empty());
    let parts: Vec<_> = parts.map(|(word, flags)| format!("{word} {}", flags.join(" "))).collect();
    let effect = timed.as_ref().map_or_else(|| format!("{} comes back", regained(measure)), time);
    format!("Remedy: {}, {effect}.", parts.join(" and "))
}

fn time(Timed { part, ratio, interval, program_ratio, over_layouts }: &Timed) -> String {
    let interval = interval.map(|[low, high]| format!(" ({low:.2} to {high:.2})")).unwrap_or_default();
    let (subject, whole) = match (&part.function, part.line) {
        (None, _) => ("program", String::new()),
        (_, line) => {
            (line.map_or("function", |_| "loop"), format!(", and the program {program_ratio:.2} times"))
        }
    };
    let layouts = if *over_layouts { "" } else { " in one layout" };
    format!("the {subject} takes {ratio:.2} times as long as old{layouts}{interval}{whole}")
}

fn regained(measure: Option<&Measure>) -> &'static str {
    match measure {
        Some(Measure::Code) => "the old code",
        Some(Measure::Placement) => "the old placement",
        _ => "the old cost",
    }
}

fn change(change: &Change) -> String {
    let what = match (&change.old, &change.new) {
        (Some(old), Some(new)) if old == new => format!("{new}, at another place in the line"),
        (Some(old), Some(new)) => format!("{new}, in place of {old}"),
        (Some(old), None) => format!("{old}, which the new build lacks"),
        (None, _) => format!("{}, which only the new build has", change.name),
    };
    let origin = change.implied_by.as_ref().map(|source| format!(" ({source} implies {})", change.name));
    format!("Flag: {what}{}", origin.unwrap_or_default())
}

fn culprit(culprit: &Culprit, remedy: Option<&Remedy>, measure: Option<&Measure>) -> Vec<String> {
    let name = &culprit.name;
    let what = regained(measure);
    let mut lines = vec![match culprit.finding {
        Finding::Removal => format!("Pass: {name}. Without it, {what} comes back."),
        Finding::Missing => {
            let effect = culprit.timed.as_ref().map_or("the loop is like the new one".into(), time);
            let switch = culprit.switch.as_deref().unwrap_or_default();
            return vec![
                format!("Pass: {name}, whose work the new build lacks."),
                format!("  With {switch} on the old side, {effect}."),
            ];
        }
        Finding::Parting => {
            format!("Pass: {name}. No removal brings {what} back; the two histories part after this pass.")
        }
    }];
    let is_remedy = |switch: &&String| remedy.is_some_and(|remedy| remedy.add.join(" ") == **switch);
    lines.extend(
        culprit
            .switch
            .as_ref()
            .filter(|switch| !is_remedy(switch))
            .map(|switch| format!("  To turn it off: {switch}")),
    );
    if !culprit.other_cures.is_empty() {
        lines.push(format!("  So it does without any of: {}", culprit.other_cures.join(", ")));
    }
    let elsewhere = culprit.parted_after.as_ref().filter(|pass| *pass != name);
    lines.extend(elsewhere.map(|pass| format!("  The two histories part after {pass}.")));
    lines
}

/// `is_brief` lets a diff stand for two long listings.
fn exhibits(blame: &Blame, is_brief: bool) -> Vec<Exhibit> {
    let mut exhibits = Vec::new();
    if !blame.answer.crossings.is_empty() {
        exhibits.push(("The stages, crossed".into(), crossings(&blame.answer.crossings).to_string()));
    }
    let culprit = blame.answer.culprit.as_ref().filter(|culprit| culprit.runs > 0);
    if let Some(Culprit { name, run, runs, before, after, old_side_after, finding, .. }) = culprit {
        let side = if *finding == Finding::Missing { "old" } else { "new" };
        let pass = if *runs > 1 { format!("{name} (run {run} of {runs})") } else { name.clone() };
        if after == before {
            exhibits.push((
                format!("The loop, which {pass} leaves alone in the {side} compiler"),
                before.clone(),
            ));
        } else if before.lines().count() > LINES_SHOWN && is_brief {
            exhibits
                .push((format!("What {pass} does to the loop, in the {side} compiler"), diff(before, after)));
        } else {
            exhibits.push((format!("The loop before {pass}, in the {side} compiler"), before.clone()));
            let after = if after.is_empty() { "(no loop is left)" } else { after };
            exhibits.push((format!("The loop after {pass}, in the {side} compiler"), after.into()));
        }
        exhibits.extend(
            old_side_after.clone().map(|text| (format!("The loop after {name}, in the old compiler"), text)),
        );
    }
    for (name, side) in
        [("old", &blame.old), ("new", &blame.new)].into_iter().filter(|_| blame.target.is_some())
    {
        let remarks = if side.remarks.is_empty() { "(none)".into() } else { side.remarks.join("\n") };
        exhibits.push((format!("The {name} compiler's remarks on the loop"), remarks));
    }
    exhibits
}

fn crossings(crossings: &[Crossing]) -> Table {
    let mut table = Table::new(&[
        ("Front end", Left),
        ("opt", Left),
        ("Code generation", Left),
        ("Share of the difference", Right),
    ]);
    for Crossing { frontend, opt, codegen, position } in crossings {
        let share = position.map_or("?".into(), |position| format!("{}%", (position * 100.0).round() + 0.0));
        table.row([frontend, opt, codegen, &share]);
    }
    table
}
