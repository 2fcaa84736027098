//! A pair of loops side by side, under the source lines that they come from.
//!
//! Compilers order instructions as they like, so two listings in address order seldom line up. Grouped by
//! source line they do, and what is left to differ is what matters. An interpreter is the exception; see `dispatch`.

mod align;
pub mod dispatch;
mod fold;
mod groups;
mod writer;

use super::document::{Bar, Document, Heading};
use super::format::{self, number, shortened};
use crate::loops::{Loop, Role};
use align::Folding;
use fold::Group;
use writer::Writer;

/// With the figures above them, about two screens.
pub const USUAL_LINES: usize = 70;
const MOST_LEFT_OUT: usize = 3;

/// Adds about `most` lines of code, and their key. `source` is empty if the file is not at hand.
pub fn add(document: &mut Document, sides: [Option<&Loop>; 2], source: &[String], most: usize) {
    let bodies = sides.map(|side| side.iter().flat_map(|found| &found.body).collect::<Vec<_>>());
    if bodies.iter().any(|body| body.len() > most && dispatch::is_unweighed(body)) {
        return dispatch::jumps(document, bodies, source);
    }
    let foldings = sides.map(|side| match side.filter(|found| found.code().is_some()) {
        Some(found) if found.unroll > Some(1) => Folding::Always,
        Some(found) if found.body.len() > USUAL_LINES => Folding::IfRepetitive,
        _ => Folding::Never,
    });
    let group = |((number, inlined), code)| Group { number, inlined, code: align::align(&code, foldings) };
    let groups: Vec<_> = groups::by_line(sides).into_iter().map(group).collect();
    let writer = Writer::new(&bodies, source).marking(sides);
    let mut lines = writer.lines(&groups, &fold::choose(&groups, most));
    // A compiler's report has no lines, so the loop's own stands above it.
    if let Some(own) = sides[1].or(sides[0]).and_then(|found| found.line)
        && !source.is_empty()
        && groups.iter().all(|group| group.number.is_none())
    {
        lines.insert(0, writer.source_line(own, None));
    }
    writer.add(document, [heading("Old", sides[0]), heading("New", sides[1])], lines);
}

fn heading(name: &str, found: Option<&Loop>) -> Heading {
    let Some(found) = found else {
        return Heading { lines: vec![format!("{name}: no such loop")], bars: Vec::new() };
    };
    let unroll = found.unroll.map_or("?".into(), |unroll| unroll.to_string());
    let [ii, eii] = [found.ii, found.eii].map(|cycles| format::cost(found, cycles));
    let role = if found.role == Role::Main { String::new() } else { format!(" ({})", found.role.word()) };
    let mut lines = vec![format!("{name}{role}: II {ii}, unroll {unroll}, EII {eii}")];
    lines.extend(
        found.ii_range.map(|(low, high)| format!("II is {} to {} over its paths", number(low), number(high))),
    );
    lines.extend(
        found.left_out.iter().take(MOST_LEFT_OUT).map(|what| format!("leaves out {}", shortened(what, 44))),
    );
    lines.extend(found.body.is_empty().then(|| "a saved build keeps no code".into()));
    // Bars are to scale for one iteration, so that unrolling does not mislead the eye.
    let bars = found.bounds.iter().map(|bound| Bar {
        name: bound.name.clone(),
        figure: number(bound.cycles),
        length: bound.cycles / f64::from(found.unroll.unwrap_or(1)),
    });
    Heading { lines, bars: bars.collect() }
}
