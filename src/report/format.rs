//! Figures and names, worded alike in every report.

use std::borrow::Cow;

use crate::compare::Verdict;
pub use crate::loops::wording::{grouped, short_name, shortened, signed};
use crate::loops::{Basis, Build, Loop, Status};

/// Spells out control characters, so that a user's text cannot drive the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}

/// `19`, `18.50` or `-0.50`. What two decimals would round to nothing gets more.
pub fn number(value: f64) -> String {
    match value {
        _ if (value - value.round()).abs() < 1e-9 => format!("{}", value.round() + 0.0),
        _ if value.abs() < 0.005 => format!("{value:.4}"),
        _ => format!("{value:.2}"),
    }
}

/// `5%` for 0.05, and `2.5%` for 0.025.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).round() / 10.0 + 0.0)
}

/// `1 loop` or `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1.25×`.
pub fn times(ratio: f64) -> String {
    format!("{ratio:.2}×")
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Disqualified => "DQ",
        Status::Failed => "FAIL",
        Status::Unknown => "unknown",
    }
}

/// What became of a loop.
pub fn outcome(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Degraded => "slower",
        Verdict::Improved => "faster",
        Verdict::Same => "the same",
        Verdict::OnlyOld => "gone",
        Verdict::OnlyNew => "new",
        Verdict::Unknown => "not comparable",
    }
}

/// `1.2M`, in at most four characters.
pub fn compact(count: f64) -> String {
    let power = (0..6).find(|&power| count < 999.5 * 1000_f64.powi(power)).unwrap_or(6);
    let value = count / 1000_f64.powi(power);
    let places = usize::from(power > 0 && value < 9.95);
    format!("{value:.places$}{}", ["", "k", "M", "G", "T", "P", "E"][power as usize])
}

/// One of a loop's costs: a number, `≥` and a number for a lower bound, `DQ`, `FAIL` or `?`.
pub fn cost(found: &Loop, cycles: Option<f64>) -> String {
    match (cycles, found.status) {
        (Some(cycles), _) if found.left_out.is_empty() => number(cycles),
        (Some(cycles), _) => format!("≥{}", number(cycles)),
        (None, Status::Disqualified | Status::Failed) => status(found.status).into(),
        (None, _) => "?".into(),
    }
}

/// A loop's EII, or `-` where there is no loop.
pub fn eii(found: Option<&Loop>) -> String {
    found.map_or("-".into(), |found| cost(found, found.eii))
}

/// `util.c:12`, or the loop's address where there is no debug information.
pub fn place(file: Option<&str>, found: &Loop) -> String {
    match (file, found.line) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.into(),
        (None, _) => format!("{:#x}", found.origin.position),
    }
}

/// What keeps a loop from being faster.
pub fn limit(found: &Loop) -> String {
    let binding = found.bounds.first();
    let mut text = match (found.status, binding) {
        (Status::Disqualified | Status::Failed, _) => return found.why_unpipelined(),
        (_, Some(bound)) if !found.traits.failed_schedules.is_empty() && found.ii > Some(bound.cycles) => {
            format!("scheduling ({})", found.failed_attempts())
        }
        (_, Some(bound)) if found.traits.code.is_none() && found.ii > Some(bound.cycles.max(1.0)) => {
            format!("scheduling (the bound is {})", number(bound.cycles))
        }
        (_, Some(bound)) => bound.name.clone(),
        (_, None) => String::new(),
    };
    let left_out = (!found.left_out.is_empty()).then(|| format!("leaves out {}", found.left_out.join(", ")));
    for remark in left_out.iter().chain(&found.why_unknown) {
        text += if text.is_empty() { "" } else { "; " };
        text += remark;
    }
    text
}

/// A build's name, with its compiler.
pub fn title(build: &Build) -> String {
    let compiler: Vec<&str> = build.target.iter().chain(&build.compiler).map(String::as_str).collect();
    if compiler.is_empty() { build.name.clone() } else { format!("{} ({})", build.name, compiler.join(" ")) }
}

/// Where a build's figures come from.
pub fn basis(build: &Build) -> String {
    match (build.basis, &build.cpu) {
        (Basis::Stated, _) => "as the compiler states them".into(),
        (Basis::Estimated, Some(cpu)) => format!("estimated for {cpu}"),
        (Basis::Estimated, None) => "estimated".into(),
    }
}

/// Such as "simulated for znver3, in windows that hold 3% of the run".
pub fn simulated(cpu: &str, share: f64) -> String {
    match share {
        0.9995.. => format!("simulated for {cpu}, over the whole run"),
        _ => format!("simulated for {cpu}, in windows that hold {} of the run", percent(share)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_whole_or_have_two_decimals() {
        assert_eq!(
            [19.0, 18.5, -0.5, -2.0, 1.0 / 3.0, -0.0].map(number),
            ["19", "18.50", "-0.50", "-2", "0.33", "0"]
        );
    }

    #[test]
    fn long_names_keep_both_ends() {
        assert_eq!(shortened("αβγδεζηθικ", 6), "αβγ…ικ");
    }
}
