//! Paths through loops and functions, in words.

use crate::profile::{FunctionPath, PathRow, Summary};
use crate::report::document::Cell;
use crate::report::format::grouped;

pub fn path_trips(path: &PathRow) -> Cell {
    let (least, most) = (grouped(path.at_least), grouped(path.at_most));
    Cell::figure(if least == most { least } else { format!("{least} to {most}") }, path.at_least as f64)
}

pub fn path_route(path: &PathRow) -> String {
    let mut route = elided(path.blocks.iter().map(|address| format!("{address:#x}")).collect());
    if path.leaves {
        route += " and out";
    }
    if !path.lines.is_empty() {
        route += &format!(" (lines {})", elided(path.lines.iter().map(u32::to_string).collect()));
    }
    route
}

/// Each with its function, and those that ran the most instructions first.
pub fn hot_paths(summary: &Summary) -> Vec<(&str, &FunctionPath)> {
    let functions = summary.functions.iter();
    let mut paths: Vec<_> = functions
        .flat_map(|function| function.paths.iter().flatten().map(|path| (&*function.name, path)))
        .collect();
    paths.sort_by_key(|(_, path)| std::cmp::Reverse(path.instructions));
    paths
}

/// A path by its source lines, such as `sort.c:12-14, 17`, or else by its blocks.
pub fn route(file: Option<&str>, lines: &[u32], blocks: &[u64]) -> String {
    let Some(file) = file.filter(|_| !lines.is_empty()) else {
        return elided(blocks.iter().map(|address| format!("{address:#x}")).collect());
    };
    let stretches = lines.chunk_by(|a, b| a + 1 == *b).map(|stretch| match stretch {
        [first, .., last] => format!("{first}-{last}"),
        _ => stretch[0].to_string(),
    });
    format!("{}:{}", file.rsplit('/').next().unwrap_or(file), stretches.collect::<Vec<_>>().join(", "))
}

pub fn function_route(path: &FunctionPath) -> String {
    route(path.file.as_deref(), &path.row.lines, &path.row.blocks)
        + if path.row.leaves { " and out" } else { "" }
}

/// A list, without its middle if it is long.
fn elided(mut words: Vec<String>) -> String {
    const AT_EACH_END: usize = 3;
    if words.len() > 2 * AT_EACH_END + 1 {
        words.splice(AT_EACH_END..words.len() - AT_EACH_END, ["…".into()]);
    }
    words.join(" ")
}
