//! The functions whose code outside loops may have got slower, as the rows of a table.

use crate::compare::{Comparison, FunctionChange, Verdict};
use crate::loops::source::file_name;
use crate::report::format::{number, shortened};
use crate::report::table::Align;

pub const TITLE: &str = "Code outside loops, in cycles a call";
pub const COLUMNS: [(&str, Align); 6] = [
    ("Old", Align::Right),
    ("New", Align::Right),
    ("Ratio", Align::Right),
    ("Source", Align::Left),
    ("Function", Align::Left),
    ("Reason", Align::Left),
];

pub fn rows(comparison: &Comparison) -> Vec<[String; 6]> {
    let cells = |change: &FunctionChange| {
        let [old, new] =
            [change.old_cycles, change.new_cycles].map(|cycles| cycles.map_or("-".into(), number));
        let ratio =
            change.ratio.filter(|_| !change.is_unjudged()).map_or("-".into(), |ratio| format!("{ratio:.2}×"));
        let source = change
            .file
            .as_deref()
            .zip(change.line)
            .map_or("-".into(), |(file, line)| format!("{}:{line}", file_name(file)));
        let reason = change.causes.first().map_or("", |cause| &cause.text);
        [old, new, ratio, source, shortened(&change.function, 36), shortened(reason, 160)]
    };
    comparison
        .own_functions()
        .filter(|each| each.verdict == Verdict::Degraded || each.is_unjudged())
        .map(cells)
        .collect()
}
