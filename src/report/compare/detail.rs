//! One source loop at length, for a terminal: its reasons, its figures and its annotated code.

use super::annotated::{self, Instruction, KEY, Line, USUAL_LINES};
use super::{View, eiis, incompleteness, label, ratio, remarks, verdict};
use crate::compare::{Comparison, Row};
use crate::loops::Loop;
use crate::report::format::{self, counted, number, shortened};
use crate::report::source::Sources;
use crate::report::table::printable;

const WIDEST_CODE: usize = 58;
const MOST_BOUNDS: usize = 3;
const MOST_OTHERS: usize = 5;

/// The comparison should have been narrowed to one source loop. Its first row is shown, or with `--all` each.
pub fn detail(comparison: &Comparison, view: &View) -> String {
    let [old, new] = [comparison.old, comparison.new].map(format::title);
    let basis = format::basis(comparison.new);
    let mut out =
        format!("old: {}\nnew: {}\nCycles are {}.\n", printable(&old), printable(&new), printable(&basis));
    let mut rows: Vec<&Row> = comparison.rows.iter().collect();
    // The ranking goes by loss, but here the reader wants the copy that runs most.
    let cycles = |row: &Row| row.cost().map_or(0.0, |cost| cost.cycles.old.max(cost.cycles.new));
    rows.sort_by(|a, b| cycles(b).total_cmp(&cycles(a)).then(a.is_covered.cmp(&b.is_covered)));
    let (shown, others) = rows.split_at(if view.all { rows.len() } else { rows.len().min(1) });
    let mut sources = Sources::default();
    out.extend(shown.iter().map(|row| machine_loop(row, &mut sources, view)));
    out += &format!("\n{KEY}\n|, < and > mark what differs in more than registers and addresses.\n");
    if !others.is_empty() {
        out += &format!(
            "\n{} of it; --all shows them, and unfolds the code:\n",
            counted(others.len(), "other machine loop")
        );
        out.extend(others.iter().take(MOST_OTHERS).map(|row| format!("  {}\n", printable(&title(row)))));
    }
    out.extend(incompleteness(comparison).map(|text| format!("{}\n", printable(&text))));
    out
}

fn title(row: &Row) -> String {
    let [old, new] = eiis(row);
    let mut title = format!("{} in {}: {}", label(row), super::function(row, 80), verdict(row.verdict));
    match row.cost().filter(|_| row.ran()) {
        Some(cost) => {
            let [old, new] = [cost.cycles.old, cost.cycles.new].map(|cycles| format::grouped(cycles as u64));
            title += &format!(", {old} to {new} cycles in the run");
        }
        None if row.pair().is_some() => title += &format!(", EII {old} to {new}"),
        None => {}
    }
    title.extend(Some(ratio(row)).filter(|ratio| ratio != "-").map(|ratio| format!(" ({ratio})")));
    title
}

fn machine_loop(row: &Row, sources: &mut Sources, view: &View) -> String {
    let mut out = format!("\n{}\n", printable(&title(row)));
    out.extend(remarks(row).iter().map(|remark| format!("  - {}\n", printable(&shortened(remark, 400)))));
    if row.subject().line.is_some() && sources.of(row).is_none() {
        out += "  - The source is not at hand.\n";
    }
    let lines = annotated::lines(row, sources, if view.all { usize::MAX } else { USUAL_LINES });
    let code = || {
        lines
            .iter()
            .filter_map(|line| if let Line::Code(old, new, _) = line { Some([old, new]) } else { None })
    };
    let cell = |each: &Option<Instruction>| match each {
        Some(Instruction(marks, text)) => {
            format!(" {marks:>2} {}", printable(&shortened(text, WIDEST_CODE)))
        }
        None => String::new(),
    };
    let figures = [("Old", &row.old), ("New", &row.new)].map(|(name, side)| figures(name, side.as_deref()));
    let width = code()
        .map(|[old, _]| cell(old))
        .chain(figures[0].clone())
        .map(|text| text.chars().count())
        .max()
        .unwrap_or(0);
    let beside =
        |old: &str, gutter: char, new: &str| format!("{old:width$} {gutter} {new}").trim_end().to_string();

    out += "\n";
    for at in 0..figures[0].len().max(figures[1].len()) {
        let [old, new] = figures.each_ref().map(|side| side.get(at).map_or("", String::as_str));
        out += &(beside(old, ' ', new) + "\n");
    }
    for line in &lines {
        out += &match line {
            Line::Source(number, text) => {
                format!("\n{}", view.bold(format!("{number}: {}", printable(text.trim())).trim_end()))
            }
            Line::Folded(what) => view.dim(&format!("    … {what}")),
            Line::Code(old, new, true) => view.dim(&beside(&cell(old), ' ', &cell(new))),
            Line::Code(old, new, false) => {
                let is_alone =
                    row.old.iter().chain(&row.new).filter(|side| !side.body.is_empty()).count() < 2;
                let gutter = match (old, new) {
                    _ if is_alone => ' ',
                    (Some(_), Some(_)) => '|',
                    (Some(_), None) => '<',
                    _ => '>',
                };
                beside(&cell(old), gutter, &cell(new))
            }
        };
        out += "\n";
    }
    out
}

fn figures(name: &str, found: Option<&Loop>) -> Vec<String> {
    let Some(found) = found else { return vec![format!("{name}: no such loop")] };
    let mut lines = super::figures(found);
    lines[0] = format!("{name}: {}", lines[0]);
    lines.truncate(1 + MOST_BOUNDS);
    lines[1..].iter_mut().for_each(|line| line.insert_str(0, "  "));
    let bounds = found.bounds.iter().take(MOST_BOUNDS);
    lines.extend(bounds.map(|bound| format!("{:>7}  {}", number(bound.cycles), shortened(&bound.name, 40))));
    lines.extend(found.body.is_empty().then(|| "  (a saved build keeps no code)".into()));
    lines.iter().map(|line| printable(line).into_owned()).collect()
}
