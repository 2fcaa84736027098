//! The report of `passes blame`.

use crate::passes::blame::{
    Blame, Crossing, Culprit, FlagChange, Hotspot, Measure, Proof, Remedy, Scope, Stage, TrialTime,
};
use crate::passes::diff;
use crate::report::document::{Cell, Column, Document, Extent, Item, Table};
use crate::report::format::{eii, outcome, shortened};

/// Enough of a listing for most readers. A page, the JSON and the bundle have it all.
const LINES_SHOWN: usize = 60;
const LONGEST_LINE: usize = 200;

pub fn blame(blame: &Blame, extent: Extent) -> Document {
    let mut document = Document::new("cyclediff passes blame", extent);
    document.push(Item::Terms(vec![("Old", blame.old.command.clone()), ("New", blame.new.command.clone())]));
    situation(&mut document, blame);
    document.section().lines(0, conclusions(blame));
    exhibits(&mut document, blame);
    document.notes(&blame.notes);
    document
}

fn situation(document: &mut Document, blame: &Blame) {
    if let Some(Hotspot { scope, file, line, function, old, new, verdict, causes, .. }) = &blame.hotspot {
        let (old, new, cpu) =
            (eii(old.as_ref()), eii(new.as_ref()), blame.cpu.as_deref().unwrap_or("the default CPU"));
        if *scope == Scope::Function {
            document.headline(format!("Function: {function}, at {file}:{line}"));
        } else {
            document.headline(format!("Loop: {file}:{line} in {function}"));
            document.lines(1, [format!("EII {old} → {new}, estimated for {cpu}: {}", outcome(*verdict))]);
        }
        document.lines(1, causes.iter().map(ToString::to_string));
    }
    document.lines(0, blame.measure.as_ref().map(|measure| {
        match measure {
            Measure::Cost { ratio } => {
                format!("The static model judged each trial. It makes the new code {ratio:.2}× as costly.")
            }
            Measure::Time { ratio, .. } => {
                format!("Each trial was timed. The new build takes {ratio:.2}× as long.")
            }
            Measure::Placement => {
                "The loop has the same instructions, and now spans one more cache line. The static model sees \
                 no cost in that, so what follows is what moved it.\nTo learn whether that slows it, give --bench."
                    .into()
            }
            Measure::Code => {
                "The static model cannot show this code to be slower, so what follows is what changed its \
                          code.\nTo learn whether that slows it, give --bench."
                    .into()
            }
        }
    }));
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

fn time(TrialTime { part, ratio, interval, program_ratio, over_layouts }: &TrialTime) -> String {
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

fn change(change: &FlagChange) -> String {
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
        Proof::Removal => format!("Pass: {name}. Without it, {what} comes back."),
        Proof::Missing => {
            let effect = culprit.timed.as_ref().map_or("its code is like the new side's".into(), time);
            let switch = culprit.switch.as_deref().unwrap_or_default();
            return vec![
                format!("Pass: {name}, whose work the new build lacks."),
                format!("  With {switch} on the old side, {effect}."),
            ];
        }
        Proof::Parting => {
            format!(
                "Pass: {name}. The two sides' code parts here, but no pass was found whose removal brings {what} back."
            )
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
    lines.extend(elsewhere.map(|pass| format!("  The two sides' code parts after {pass}.")));
    lines
}

/// The evidence for the conclusions.
pub fn exhibits(document: &mut Document, blame: &Blame) {
    if !blame.answer.crossings.is_empty() {
        document.titled("The stages, crossed").table(crossings(&blame.answer.crossings));
    }
    let most = document.extent.rows(LINES_SHOWN);
    for (title, listing) in listings(blame, most) {
        let lines: Vec<_> =
            listing.lines().map(|line| shortened(line, document.extent.rows(LONGEST_LINE))).collect();
        document.titled(title).code(lines[..most.min(lines.len())].join("\n"));
        if lines.len() > most {
            document.lines(1, [format!("… {} more lines, which --bundle keeps", lines.len() - most)]);
        }
    }
}

/// Each with its title. A diff stands for two that have more than `most_lines`.
fn listings(blame: &Blame, most_lines: usize) -> Vec<(String, String)> {
    let mut exhibits = Vec::new();
    let culprit = blame.answer.culprit.as_ref().filter(|culprit| culprit.runs > 0);
    if let Some(Culprit { name, run, runs, before, after, old_side_after, finding, .. }) = culprit {
        let side = if *finding == Proof::Missing { "old" } else { "new" };
        let pass = if *runs > 1 { format!("{name} (run {run} of {runs})") } else { name.clone() };
        if after == before {
            exhibits.push((
                format!("The loop, which {pass} leaves alone in the {side} compiler"),
                before.clone(),
            ));
        } else if before.lines().count() > most_lines {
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
        [("old", &blame.old), ("new", &blame.new)].into_iter().filter(|_| blame.hotspot.is_some())
    {
        let remarks = if side.remarks.is_empty() { "(none)".into() } else { side.remarks.join("\n") };
        exhibits.push((format!("The {name} compiler's remarks on the loop"), remarks));
    }
    exhibits
}

fn crossings(crossings: &[Crossing]) -> Table {
    let row = |Crossing { frontend, opt, codegen, position }: &Crossing| {
        let share = position.map_or("?".into(), |position| format!("{}%", (position * 100.0).round() + 0.0));
        [frontend, opt, codegen, &share].map(Cell::text).to_vec()
    };
    let [front, opt, back] = ["Front end", "opt", "Code generation"].map(Column::words);
    Table::fixed([front, opt, back, Column::figures("Share of the difference")], crossings.iter().map(row))
}
