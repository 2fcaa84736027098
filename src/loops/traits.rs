//! What a loop's body is made of: the facts from which causes are drawn.

use super::Code;

/// Counts are for one trip along the representative path. A reader fills what it knows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traits {
    /// Why the compiler would not pipeline the loop.
    pub disqualifications: Vec<String>,
    /// The II and the compiler's reason, for each schedule that it tried and gave up.
    pub failed_schedules: Vec<(u32, String)>,
    /// The compiler's own advice.
    pub advice: Vec<String>,
    /// The name that the author of linear assembly gave the loop.
    pub label: Option<String>,
    pub instructions: u32,
    pub calls: Vec<Call>,
    pub placement: Option<Placement>,
    /// Present where the loop was read from machine code.
    pub code: Option<Box<Code>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    /// `None` for a call through a pointer.
    pub callee: Option<String>,
}

/// Where the loop's code lies, when that is final.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub address: u64,
    pub bytes: u64,
    /// The boundary that the loop crosses to its cost, in words.
    pub penalty: Option<String>,
    /// The compiler flag that avoids the penalty.
    pub remedy: Option<String>,
}

impl super::Loop {
    /// The compiler's reasons for leaving the loop without a pipeline.
    pub fn why_unpipelined(&self) -> String {
        if self.traits.failed_schedules.is_empty() {
            return self.traits.disqualifications.join("; ");
        }
        self.failed_attempts()
    }

    /// Each reason for giving up a schedule, with the range of II in which it came up.
    pub fn failed_attempts(&self) -> String {
        let mut reasons: Vec<(&str, u32, u32)> = Vec::new();
        for (ii, reason) in &self.traits.failed_schedules {
            match reasons.iter_mut().find(|known| known.0 == reason) {
                Some(known) => *known = (reason, known.1.min(*ii), known.2.max(*ii)),
                None => reasons.push((reason, *ii, *ii)),
            }
        }
        let describe = |(reason, first, last)| match first == last {
            true => format!("{reason} at ii {first}"),
            false => format!("{reason} at ii {first} to {last}"),
        };
        reasons.into_iter().map(describe).collect::<Vec<_>>().join("; ")
    }
}
