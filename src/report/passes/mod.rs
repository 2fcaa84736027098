//! The text reports of `passes`.

mod ablate;
mod blame;
mod trace;

pub use ablate::ablate;
pub use blame::{BUNDLE_FILES, blame, bundle, conclusions, is_bundle_summary, with_timings};
pub use trace::trace;

use super::table::printable;
use crate::compare::Verdict;

/// Lines of text, in which nothing of the user's can drive the terminal.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, text: impl AsRef<str>) {
        self.indented(0, text.as_ref());
    }

    /// Starts a section.
    fn heading(&mut self, text: impl AsRef<str>) {
        self.0.push('\n');
        self.line(text);
    }

    fn indented(&mut self, depth: usize, text: impl ToString) {
        for line in text.to_string().lines() {
            self.0 += format!("{:depth$}{}", "", printable(&line.replace('\t', " "))).trim_end();
            self.0.push('\n');
        }
    }

    fn notes(&mut self, notes: &[String]) {
        for note in notes {
            self.heading(format!("Note: {note}"));
        }
    }
}

/// What became of a loop.
fn outcome(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Degraded => "slower",
        Verdict::Improved => "faster",
        Verdict::Same => "the same",
        Verdict::OnlyOld => "gone",
        Verdict::OnlyNew => "new",
        Verdict::Unknown => "not comparable",
    }
}
