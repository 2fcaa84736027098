//! Every timed run, plotted.

use super::figures;
use crate::bench::{Outcome, QUARTERS, SIDES, TimedPair, Verdict};
use crate::report::document::{Axis, Plot, Point, Tone};

pub fn all(outcome: &Outcome) -> Vec<Plot> {
    [as_built(outcome)]
        .into_iter()
        .chain(outcome.over_layouts.is_some().then(|| by_layout(outcome)))
        .collect()
}

fn as_built(outcome: &Outcome) -> Plot {
    let x = Axis { label: "as built".into(), categories: SIDES.map(String::from).into(), ..Axis::default() };
    let column = |pair: &TimedPair, side| pair.conditions.layout.is_none().then_some(side);
    let caption = "Each run, from left to right in the order in which they ran.";
    Plot { caption: caption.into(), ..runs(outcome, x, outcome.as_built.verdict, column) }
}

fn by_layout(outcome: &Outcome) -> Plot {
    let names = |side| figures::paddings().map(move |bytes| format!("{side} +{bytes}"));
    let categories = SIDES.into_iter().flat_map(names).collect();
    let x = Axis { label: "bytes of padding".into(), categories, ..Axis::default() };
    let column = |pair: &TimedPair, side| Some(side * QUARTERS + pair.conditions.layout?.quarter());
    let caption = "The same code at each place in a cache line.";
    Plot { caption: caption.into(), ..runs(outcome, x, outcome.verdict, column) }
}

/// A point for each run that has a `column`.
fn runs(
    outcome: &Outcome,
    x: Axis,
    verdict: Verdict,
    column: impl Fn(&TimedPair, usize) -> Option<usize>,
) -> Plot {
    const COLUMN_WIDTH: f64 = 0.7;
    let (factor, unit) = figures::unit(outcome.sides.old.time.seconds);
    let mut points = Vec::new();
    for (index, pair) in outcome.samples.iter().enumerate() {
        let shift = ((index as f64 + 0.5) / outcome.samples.len() as f64 - 0.5) * COLUMN_WIDTH;
        for (side, run) in pair.runs.each().into_iter().enumerate() {
            points.extend(column(pair, side).map(|column| Point {
                x: column as f64 + shift,
                y: run.seconds * factor,
                tone: [Tone::Neutral, figures::tone(verdict)][side],
                tooltip: format!("{}, pair {}: {}", SIDES[side], index + 1, figures::seconds(run.seconds)),
                ..Point::default()
            }));
        }
    }
    Plot {
        x,
        y: Axis { label: format!("time of a run ({unit})"), ..Axis::default() },
        points,
        ..Plot::default()
    }
}
