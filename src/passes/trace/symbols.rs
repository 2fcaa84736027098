//! Counts what one run of a pass did to functions and global variables as a whole.

use rustc_hash::FxHashSet;

use super::log::{IrSymbol, Text};
use super::shadow::{Delta, Shadow};
use super::tally::{Example, NOTHING, PassTally};

pub fn sort(shadow: &Shadow, delta: &Delta, tally: &mut PassTally) {
    let mut count = |from: &str, to: &str, name: Text| {
        let name = shadow.text(name);
        tally.count(from, to, (0, 0), || Example {
            function: name.into(),
            line: None,
            text: format!("@{name}"),
        });
    };
    let deleted = delta.gone.values().filter(|gone| gone.is_deleted);
    let deleted: Vec<_> = deleted.filter_map(|gone| shadow.symbols.get(&gone.id)).collect();
    let mut vanished: FxHashSet<_> = deleted.iter().map(|old| old.name).collect();
    for (id, new) in &delta.symbols {
        let kind = kind(new);
        match shadow.symbols.get(id) {
            Some(old) => {
                for change in changes(shadow.text(old.properties), shadow.text(new.properties)) {
                    count(kind, &format!("{kind}, {change}"), new.name);
                }
            }
            None if vanished.remove(&new.name) => count(kind, &format!("{kind}, of another type"), new.name),
            None => count(NOTHING, kind, new.name),
        }
    }
    for old in deleted.iter().filter(|old| vanished.contains(&old.name)) {
        count(kind(old), NOTHING, old.name);
    }
    for &function in &delta.reordered {
        count("function", "function, in another order", function);
    }
}

fn kind(symbol: &IrSymbol) -> &'static str {
    if symbol.is_function { "function" } else { "global variable" }
}

/// Each property gained; failing that, each one lost.
fn changes(old: &str, new: &str) -> Vec<String> {
    let only = |these: &str, those: &str, word: &str| -> Vec<String> {
        let lacking =
            these.split_terminator('\t').filter(|this| !those.split('\t').any(|that| that == *this));
        // Which argument it was would split one shape into many.
        let general = |property: &str| match property.split_once(" on argument") {
            Some((property, _)) => format!("{word} {property} on an argument"),
            None => format!("{word} {property}"),
        };
        lacking.map(general).collect()
    };
    let found =
        [only(new, old, "now"), only(old, new, "no longer")].into_iter().find(|list| !list.is_empty());
    found.unwrap_or_else(|| vec!["with another value or other attributes".into()])
}
