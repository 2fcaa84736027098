//! The comparison as a comment on a pull request.

use super::{
    FOLDING_KEY, Folded, changed, difference, eiis, fold, functions, heading, headline, incompleteness,
    label, method, notes, ratio, reason, weighed,
};
use crate::compare::{Comparison, Verdict};
use crate::report::format::{self, counted};
use crate::report::markdown::{code, escape};

/// GitHub refuses a comment of more than 65,536 characters. Counting bytes errs on the safe side.
const MOST_BYTES: usize = 64_000;
/// Room for a table's frame and for saying what was left out.
const RESERVE: usize = 1_000;
const MOST_WEIGHED: usize = 20;
const MOST_FUNCTIONS: usize = 10;
const MOST_NOTES: usize = 5;

pub fn markdown(comparisons: &[Comparison]) -> String {
    let first = &comparisons[0];
    let [old, new] = [first.old, first.new].map(|build| code(&format::title(build), 300));
    let mut out = format!("## cyclediff\n\nOld: {old}\\\nNew: {new}\n");
    out.extend(
        difference(first)
            .into_iter()
            .chain(incompleteness(first))
            .map(|text| format!("\n> **{}**\n", escape(&text))),
    );
    let mut closing: String =
        notes(first).iter().take(MOST_NOTES).map(|note| format!("\nNote: {}\n", escape(note))).collect();
    if notes(first).len() > MOST_NOTES {
        closing += &format!("\nLeft out: {}.\n", counted(notes(first).len() - MOST_NOTES, "more note"));
    }
    let share = MOST_BYTES.saturating_sub(out.len() + closing.len()) / comparisons.len();
    out.extend(comparisons.iter().map(|comparison| section(comparison, share)));
    out + &closing
}

fn section(comparison: &Comparison, most_bytes: usize) -> String {
    let mut out = format!("\n**{}**\n\n{}\n", escape(&headline(comparison)), escape(&method(comparison)));
    if let Some(run) = &comparison.run {
        return out + &weighed_table(weighed::rows(comparison, run, MOST_WEIGHED), most_bytes);
    }
    let (mut left_out, mut has_folded) = (Vec::new(), false);
    for rows in changed(comparison, false).chunk_by(|a, b| heading(a) == heading(b)) {
        let mut lines = String::new();
        let mut count = 0;
        for folded in fold(rows.to_vec()) {
            let line = table_row(&folded);
            if !left_out.is_empty() || out.len() + lines.len() + line.len() + RESERVE > most_bytes {
                break;
            }
            lines += &line;
            count += 1 + folded.others;
            has_folded |= folded.others > 0;
        }
        let title = heading(rows[0]);
        if count > 0 {
            let open =
                if rows[0].verdict == Verdict::Degraded && !rows[0].only_moved() { " open" } else { "" };
            out += &format!(
                "\n<details{open}><summary>{title} ({})</summary>\n\n\
                 | Loop | Function | Old | New | Ratio | Reason |\n|---|---|--:|--:|--:|---|\n{lines}\n</details>\n",
                rows.len()
            );
        }
        if count < rows.len() {
            left_out.push(format!("{} {}", rows.len() - count, title.to_lowercase()));
        }
    }
    let line = |row: [String; 6]| format!("| {} |\n", row.map(|cell| escape(&cell)).join(" | "));
    let lines: String = functions::rows(comparison).into_iter().take(MOST_FUNCTIONS).map(line).collect();
    if !lines.is_empty() && out.len() + lines.len() + RESERVE <= most_bytes {
        let titles = functions::COLUMNS.map(|column| column.0).join(" | ");
        let title = functions::TITLE;
        out += &format!(
            "\n<details><summary>{title}</summary>\n\n| {titles} |\n|--:|--:|--:|---|---|---|\n{lines}\n</details>\n"
        );
    }
    if has_folded {
        out += &format!("\n{FOLDING_KEY}\n");
    }
    if !left_out.is_empty() {
        out += &format!(
            "\nLeft out to fit a comment: {}. `--format html` shows them all.\n",
            left_out.join(", ")
        );
    }
    out
}

/// Where room is short, the reasons go.
fn weighed_table(rows: Vec<[String; 7]>, most_bytes: usize) -> String {
    let most_reason = most_bytes.saturating_sub(RESERVE) / rows.len() / 2;
    let line = |row: [String; 7]| {
        let mut cells = row.map(|cell| escape(&cell));
        cells.iter_mut().filter(|cell| cell.len() > most_reason).for_each(|cell| *cell = "…".into());
        format!("| {} |\n", cells.join(" | "))
    };
    let titles = weighed::COLUMNS.map(|column| column.0).join(" | ");
    format!(
        "\n| {titles} |\n|--:|--:|--:|--:|---|---|---|\n{}",
        rows.into_iter().map(line).collect::<String>()
    )
}

fn table_row(folded: &Folded) -> String {
    let row = folded.row;
    let [old, new] = eiis(row);
    // Within a table, even a code span needs its bars escaped.
    let [place, function] =
        [label(row), super::function(row, 50)].map(|text| code(&text, 80).replace('|', "\\|"));
    let cells = [place, function + &folded.suffix(), old, new, ratio(row), escape(&reason(row))];
    format!("| {} |\n", cells.join(" | "))
}
