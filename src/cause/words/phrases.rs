//! Pieces that the sentences share.

use crate::cause::facts::Stride;
use crate::cause::shift::Shift;
use crate::loops::wording::{grouped, shortened};

pub fn either<'a>(condition: bool, yes: &'a str, no: &'a str) -> &'a str {
    if condition { yes } else { no }
}

pub fn side(is_new: bool) -> &'static str {
    either(is_new, "new", "old")
}

pub fn now(is_new: bool) -> &'static str {
    either(is_new, "now", "no longer")
}

/// A figure between two pieces of text, or nothing if it did not change.
pub fn around(before: &str, shift: Option<Shift>, after: &str) -> String {
    shift.map_or(String::new(), |shift| format!("{before}{shift}{after}"))
}

/// `from 1 to 2`
pub fn from_to(shift: Shift) -> String {
    format!("from {}", shift.shown().join(" to "))
}

/// `rose from 1 to 2`
pub fn moved(shift: Shift) -> String {
    format!("{} {}", either(shift.rose(), "rose", "fell"), from_to(shift))
}

/// The first few items, in prose.
pub fn list(items: &[impl ToString]) -> String {
    const MOST: usize = 3;
    let shown: Vec<String> = items.iter().take(MOST).map(|item| shortened(&item.to_string(), 50)).collect();
    match items.len().saturating_sub(MOST) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn stride(Stride { is_new, bytes, is_interchanged }: &Stride) -> String {
    let [old, new] = bytes
        .map(|bytes| bytes.map_or("a run-time step".into(), |bytes| format!("{} bytes", grouped(bytes))));
    let steps = if old == new { String::new() } else { format!(": {old} → {new} a trip") };
    let order = either(*is_interchanged, ", as the loops are interchanged in one build only", "");
    format!("the stride {} leaves the cache line{order}{steps}", now(*is_new))
}
