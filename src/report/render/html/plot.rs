//! Scatter plots, drawn as SVG.

use std::collections::HashMap;

use super::element::{Element, element};
use crate::report::document::{Axis, Plot, Point, Tone};

const WIDTH: f64 = 620.0;
const HEIGHT: f64 = 370.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 16.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = HEIGHT - 42.0;
/// The room at an axis's far end for points that have no finite value.
const OVERFLOW: f64 = 30.0;
const RADII: (f64, f64) = (3.0, 16.0);

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Neutral => "neutral",
        Tone::Better => "better",
        Tone::Worse => "worse",
    }
}

/// Maps values to pixels along an axis.
struct Scale {
    is_logarithmic: bool,
    range: (f64, f64),
    pixels: (f64, f64),
    overflow_pixel: f64,
    ticks: Vec<(f64, String)>,
}

impl Scale {
    fn new(axis: &Axis, values: &[f64], (start, end): (f64, f64)) -> Scale {
        let flatten = |value: f64| if axis.is_logarithmic { value.log2() } else { value };
        let finite = || values.iter().map(|value| flatten(*value)).filter(|value| value.is_finite());
        let (low, high) = finite().reduce(f64::min).zip(finite().reduce(f64::max)).unwrap_or((0.0, 1.0));
        let (range, mut ticks) = match axis.categories.len() {
            0 if axis.is_logarithmic => powers_of_two(low, high),
            0 => round_numbers(low, high),
            count => {
                ((-0.5, count as f64 - 0.5), (0..).map(f64::from).zip(axis.categories.clone()).collect())
            }
        };
        let overflows = values.contains(&f64::INFINITY);
        ticks.extend(overflows.then(|| (f64::INFINITY, axis.overflow.into())));
        let last = if overflows { end - OVERFLOW.copysign(end - start) } else { end };
        Scale {
            is_logarithmic: axis.is_logarithmic,
            range,
            pixels: (start, last),
            overflow_pixel: end,
            ticks,
        }
    }

    fn pixel(&self, value: f64) -> f64 {
        if value == f64::INFINITY {
            return self.overflow_pixel;
        }
        let value = if self.is_logarithmic { value.log2() } else { value };
        let share = ((value - self.range.0) / (self.range.1 - self.range.0)).clamp(0.0, 1.0);
        (10.0 * (self.pixels.0 + share * (self.pixels.1 - self.pixels.0))).round() / 10.0
    }
}

type Ticks = ((f64, f64), Vec<(f64, String)>);

fn powers_of_two(low: f64, high: f64) -> Ticks {
    let (low, high) = ((low - 0.1).floor() as i32, (high + 0.1).ceil() as i32);
    let tick = |power: i32| {
        (
            2_f64.powi(power),
            if power < 0 { format!("1/{}", 2_f64.powi(-power)) } else { 2_f64.powi(power).to_string() },
        )
    };
    ((low.into(), high.into()), (low..=high).step_by((high - low) as usize / 10 + 1).map(tick).collect())
}

fn round_numbers(low: f64, high: f64) -> Ticks {
    let span = (high - low).max(high.abs() / 100.0).max(1e-9);
    let magnitude = 10_f64.powf((span / 6.0).log10().floor());
    let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * magnitude);
    let step = steps.into_iter().find(|step| span / step <= 7.0).unwrap_or(span);
    let (first, last) = ((low / step).floor() as i64, (high / step).floor() as i64 + 1);
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let tick = |index: i64| (index as f64 * step, format!("{:.decimals$}", index as f64 * step));
    ((first as f64 * step, last as f64 * step), (first..=last).map(tick).collect())
}

fn line([x1, y1, x2, y2]: [f64; 4]) -> Element {
    element("line").attr("x1", x1).attr("y1", y1).attr("x2", x2).attr("y2", y2)
}

fn label(x: f64, y: f64, anchor: &str, text: &str) -> Element {
    element("text").attr("x", x).attr("y", y).attr("text-anchor", anchor).text(text)
}

pub fn figure(plot: &Plot) -> Element {
    let (mut xs, mut ys): (Vec<f64>, Vec<f64>) = plot.points.iter().map(|point| (point.x, point.y)).unzip();
    if plot.has_diagonal {
        let finite: Vec<f64> = xs.iter().chain(&ys).copied().filter(|value| value.is_finite()).collect();
        xs.extend(&finite);
        ys.extend(&finite);
    }
    let (x, y) = (Scale::new(&plot.x, &xs, (LEFT, RIGHT)), Scale::new(&plot.y, &ys, (BOTTOM, TOP)));
    let description = format!("{} against {}", plot.y.label, plot.x.label);
    let svg = element("svg").attr("viewBox", format!("0 0 {WIDTH} {HEIGHT}"));
    let svg = svg.attr("role", "img").attr("aria-label", description);
    let svg = svg.children(frame(plot, &x, &y)).children(dots(plot, &x, &y));
    let key = |caption: Element, (tone, name): &(Tone, &str)| {
        caption.child(element("span").attr("class", class(*tone)).text("●")).text(name)
    };
    let caption = plot.legend.iter().fold(element("figcaption").text(&plot.caption), key);
    element("figure").children([svg, caption])
}

fn frame(plot: &Plot, x: &Scale, y: &Scale) -> Vec<Element> {
    let mut parts = Vec::new();
    for (at, text) in x.ticks.iter().map(|(value, text)| (x.pixel(*value), text)) {
        parts.extend([line([at, TOP, at, BOTTOM]), label(at, BOTTOM + 16.0, "middle", text)]);
    }
    for (at, text) in y.ticks.iter().map(|(value, text)| (y.pixel(*value), text)) {
        parts.extend([line([LEFT, at, RIGHT, at]), label(LEFT - 6.0, at + 4.0, "end", text)]);
    }
    let diagonal = line([x.pixels.0, y.pixels.0, x.pixels.1, y.pixels.1]).attr("class", "diagonal");
    parts.extend(plot.has_diagonal.then_some(diagonal));
    parts.push(label((LEFT + RIGHT) / 2.0, HEIGHT - 6.0, "middle", &plot.x.label));
    parts.push(label(-(TOP + BOTTOM) / 2.0, 12.0, "middle", &plot.y.label).attr("transform", "rotate(-90)"));
    parts
}

fn dots(plot: &Plot, x: &Scale, y: &Scale) -> Vec<Element> {
    let heaviest = plot.points.iter().filter_map(|point| point.weight).fold(f64::MIN_POSITIVE, f64::max);
    // Thousands of loops can share a pixel. The first of them stands for the rest, and lists them.
    let mut places = HashMap::new();
    let mut spots: Vec<([f64; 3], Vec<&Point>)> = Vec::new();
    let mut points: Vec<&Point> = plot.points.iter().collect();
    points.sort_by(|a, b| {
        a.tone.cmp(&b.tone).then(b.weight.unwrap_or(0.0).total_cmp(&a.weight.unwrap_or(0.0)))
    });
    for point in points {
        let radius =
            point.weight.map_or(RADII.0 + 1.0, |weight| (RADII.1 * (weight / heaviest).sqrt()).max(RADII.0));
        let spot = [x.pixel(point.x), y.pixel(point.y), radius];
        let at = *places.entry((spot.map(|pixels| pixels as i32), point.tone)).or_insert(spots.len());
        spots.extend((at == spots.len()).then(|| (spot, Vec::new())));
        spots[at].1.push(point);
    }
    let dot = |([cx, cy, radius], points): ([f64; 3], Vec<&Point>)| {
        let more = if points.len() > 1 { format!(", and {} more", points.len() - 1) } else { String::new() };
        let dot = element("circle").attr("class", class(points[0].tone)).attr("cx", cx).attr("cy", cy);
        let dot = dot
            .attr("r", format!("{radius:.1}"))
            .child(element("title").text(&(points[0].tooltip.clone() + &more)));
        let targets: Vec<&str> = points.iter().filter_map(|point| point.target.as_deref()).collect();
        match targets.first() {
            // The table serves the keyboard; a stop at every point would bury it.
            Some(id) => element("a")
                .attr("href", format!("#{id}"))
                .attr("tabindex", -1)
                .attr("data-rows", targets.join(" "))
                .child(dot),
            None => dot,
        }
    };
    spots.into_iter().map(dot).collect()
}
