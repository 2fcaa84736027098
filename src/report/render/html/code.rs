//! Two loops side by side, as a grid of two columns.

use super::element::{Element, element};
use crate::report::document::{Bar, CodeLine, Heading, Quoted, SideBySide};

pub fn side_by_side(loops: &SideBySide) -> Element {
    let bars = loops.headings.iter().flat_map(|heading| &heading.bars);
    let longest = bars.map(|bar| bar.length).fold(f64::MIN_POSITIVE, f64::max);
    let headings = loops.headings.iter().map(|each| heading(each, longest));
    let lines = loops.lines.iter().flat_map(|line| match line {
        CodeLine::Source { number, text, cost } => {
            let cost = cost.iter().map(|cost| element("small").text(cost));
            vec![element("h4").text(&format!("{number}: {text}")).children(cost)]
        }
        CodeLine::Inlined { number, text } => vec![element("h5").text(&format!("↳ {number}: {text}"))],
        CodeLine::Folded(what) => vec![element("p").text(&format!("… {what}"))],
        CodeLine::Code { sides: [old, new], is_same } => {
            vec![quoted("old", old.as_ref(), *is_same), quoted("new", new.as_ref(), *is_same)]
        }
    });
    element("div")
        .child(element("div").class("columns").children(headings))
        .children((!loops.lines.is_empty()).then(|| element("div").class("annotated").children(lines)))
}

fn heading(heading: &Heading, longest: f64) -> Element {
    let bar = |Bar { name, figure, length }: &Bar| {
        let bar =
            element("div").class("bar").attr("style", format!("width:{:.0}%", 100.0 * length / longest));
        [element("span").text(name), element("div").child(bar), element("span").text(figure)]
    };
    let bars = element("div").class("bars").children(heading.bars.iter().flat_map(bar));
    element("div").children([element("h3").prose(&heading.lines.join("; ")), bars])
}

fn quoted(side: &str, quoted: Option<&Quoted>, is_same: bool) -> Element {
    let Some(each @ Quoted { figures, marks, text, stands_out, .. }) = quoted else { return element("div") };
    let text = &format!("{text}{}", each.suffix());
    let made = element("div").class(&format!("{side}{}", if is_same { " same" } else { "" }));
    let made = made
        .children((!figures.is_empty()).then(|| element("i").text(figures)))
        .child(element("b").text(marks));
    if *stands_out { made.child(element("mark").text(text)) } else { made.text(text) }
}
