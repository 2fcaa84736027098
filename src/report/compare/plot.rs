//! Each loop's new cost against its old.

use super::rows::{cost, eiis, label, tone};
use crate::compare::{Comparison, Row, Verdict};
use crate::report::document::{Axis, Plot, Point, Tone};
use crate::report::format;

pub fn plot(comparison: &Comparison, ids: &[String]) -> Plot {
    let point = |(row, id): (&Row, &String)| {
        let ([x, y], [from, to]) = match &row.weight {
            Some(weight) => weight.cycles_an_iteration().map(|costs| (costs, costs.map(format::number)))?,
            // Figures that cannot be compared would be a misleading point.
            None if row.verdict == Verdict::Unknown => return None,
            None => ([cost(row.old.as_ref()?)?, cost(row.new.as_ref()?)?], eiis(row)),
        };
        let function = format::shortened(&row.subject().function, 60);
        Some(Point {
            x,
            y,
            weight: row.cost().map(|cost| cost.cycles.old.max(cost.cycles.new)),
            tone: tone(row.verdict),
            tooltip: format!("{} in {function}: {from} to {to}", label(row)),
            target: Some(id.clone()),
        })
    };
    let axis =
        |side: &str| Axis { overflow: "no II", ..Axis::logarithmic(format!("{side} cycles an iteration")) };
    let (sizes, rest) = match comparison.run {
        Some(_) => (" Area shows cycles in the run.", "same or unknown"),
        None => ("", "same"),
    };
    Plot {
        x: axis("old"),
        y: axis("new"),
        points: comparison.rows.iter().zip(ids).filter(|(row, _)| row.ran()).filter_map(point).collect(),
        has_diagonal: true,
        legend: vec![(Tone::Worse, "degraded"), (Tone::Better, "improved"), (Tone::Neutral, rest)],
        caption: format!("Above the line is slower.{sizes}"),
    }
}
