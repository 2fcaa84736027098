//! Scatter plots.

use super::table::Tone;

#[derive(Default)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// Sets the point's area, against the largest in the plot.
    pub weight: Option<f64>,
    pub tone: Tone,
    pub tooltip: String,
    /// The id of the row that a click leads to.
    pub target: Option<String>,
}

#[derive(Default)]
pub struct Axis {
    pub label: String,
    pub is_logarithmic: bool,
    /// Names for the values 0, 1, 2 and so on, in place of numbers.
    pub categories: Vec<String>,
    /// What an infinite value stands for. Such points are drawn past the end of the scale.
    pub overflow: &'static str,
}

#[derive(Default)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub points: Vec<Point>,
    /// Gives both axes one range, and draws the line where x equals y.
    pub has_diagonal: bool,
    pub legend: Vec<(Tone, &'static str)>,
    pub caption: String,
}

impl Axis {
    pub fn logarithmic(label: impl Into<String>) -> Axis {
        Axis { label: label.into(), is_logarithmic: true, ..Axis::default() }
    }
}
