//! The issue bound: a core takes in only so many slots' worth of instructions in a cycle.

use super::file::Parameter;
use super::price::Priced;
use super::{Limit, Model};
use crate::loops::BoundKind;

/// Whole slots repeat within as many trips as a cycle has slots. Fractions of one may never.
const MOST_TRIPS: usize = 16;

/// The bound on a loop. Some cores reach their full width only with instructions that need no port.
pub fn limit(model: &Model, code: &[Priced]) -> Limit {
    with_loss(model, code, model.core(Parameter::IssueLoss))
}

pub fn with_loss(model: &Model, code: &[Priced], loss: f64) -> Limit {
    let cycles = at_full_width(model, code) * (1.0 + loss);
    Limit::new(BoundKind::Issue, "issue width", cycles, (0..code.len()).collect())
}

pub fn at_full_width(model: &Model, code: &[Priced]) -> f64 {
    let width = model.core(Parameter::IssueWidth);
    let slots = code.iter().map(|each| each.slots);
    let is_whole = model.core(Parameter::IssuesWholeInstructions) > 0.0;
    let taken = if is_whole { with_gaps(slots, width) } else { slots.sum() };
    taken / width
}

/// The slots that a trip uses up in the steady state, if an instruction that does not fit into what is
/// left of a cycle waits for the next.
fn with_gaps(slots: impl Iterator<Item = f64> + Clone, width: f64) -> f64 {
    let issue = |used: f64, slots: f64| {
        let room = width - used % width;
        used + slots + if slots.min(width) > room { room } else { 0.0 }
    };
    let mut starts = vec![0.0];
    loop {
        let end = slots.clone().fold(starts[starts.len() - 1], issue);
        let repeated = starts.iter().position(|start| start % width == end % width);
        if let Some(first) = repeated.or((starts.len() == MOST_TRIPS).then_some(0)) {
            return (end - starts[first]) / (starts.len() - first) as f64;
        }
        starts.push(end);
    }
}

#[cfg(test)]
mod tests {
    use super::with_gaps;

    #[test]
    fn only_an_instruction_that_does_not_fit_leaves_a_gap() {
        let cases: [(&[f64], f64); 5] = [
            (&[1.0; 4], 4.0),
            (&[2.0, 1.0], 3.0),
            (&[2.0], 3.0),
            (&[2.0, 1.0, 1.0, 1.0], 6.0),
            (&[4.0, 1.0], 6.0),
        ];
        for (slots, expected) in cases {
            assert_eq!(with_gaps(slots.iter().copied(), 3.0), expected, "{slots:?}");
        }
    }
}
