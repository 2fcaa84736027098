//! Two runs side by side, for a terminal.

use super::text::left_out;
use super::{PATH_CHANGES, WIDEST_NAME, basis, cycles, figures, notes, path_change, ratio, title};
use crate::profile::{Difference, Tally};
use crate::report::format::{grouped, shortened, signed};
use crate::report::table::Align::{Left, Right};
use crate::report::table::{Table, printable};

pub fn difference(difference: &Difference, most: usize) -> String {
    let Difference { old, new, .. } = difference;
    let mut out = format!("old: {}\nnew: {}\n", printable(&title(old)), printable(&title(new)));
    out += &format!("{}\n{}", printable(&basis(new)), notes(old));
    if old.notes != new.notes {
        out += &notes(new);
    }

    let mut totals = Table::new(&[("Total", Left), ("Old", Right), ("New", Right), ("Ratio", Right)]);
    let nothing = Tally::default();
    for (label, [old, new]) in figures(difference.totals.sides().map(|side| side.unwrap_or(&nothing))) {
        totals.row([&label, &old.text, &new.text, &ratio(&old, &new)]);
    }

    let titles = [
        "Change",
        "Old instructions",
        "New instructions",
        "Old calls",
        "New calls",
        "Old cycles",
        "New cycles",
    ];
    let mut functions = Table::new(&Vec::from_iter(
        titles.map(|title| (title, Right)).into_iter().chain([("Function", Left)]),
    ));
    for row in difference.functions.iter().take(most) {
        let both = |cell: fn(&Tally) -> String| row.change.sides().map(|side| side.map_or("-".into(), cell));
        let cells = [
            both(|side| grouped(side.instructions())),
            both(|side| grouped(side.get("calls"))),
            both(|side| cycles(side.cycles)),
        ];
        let name = format!("{} ({})", shortened(&row.name, WIDEST_NAME), row.object);
        functions
            .row([signed(row.change.instructions_added())].into_iter().chain(cells.concat()).chain([name]));
    }
    out += &format!("\n{totals}\n{functions}{}", left_out(difference.functions.len(), most));
    if let Some(paths) = &difference.paths {
        let changed: Vec<_> = paths.iter().filter(|path| path.old != path.new).collect();
        let mut table = Table::new(&PATH_CHANGES);
        changed.iter().take(most).for_each(|path| table.row(path_change(path)));
        out += &match changed.len() {
            0 => "\nEvery path ran as often as before.\n".into(),
            count => format!("\n{table}{}", left_out(count, most)),
        };
    }
    out
}
