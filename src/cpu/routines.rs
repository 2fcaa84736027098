//! What the usual routines of libc, libm and the compilers' runtimes cost.
//!
//! Their code is not in the binary, so the figures come from a table. It was timed on an AMD Zen 3
//! with glibc 2.36 and the runtimes of GCC 12, and serves every model of a core that reorders.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

/// Cycles of a call through the PLT, with its return, on ordinary arguments in the first cache.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Routine {
    /// When calls overlap. For a length of zero, if the routine has one.
    pub cycles: f64,
    /// The same, when each call waits for the last one's result.
    pub latency: f64,
    /// 0 if the time does not grow with a length.
    #[serde(default)]
    pub cycles_a_byte: f64,
    /// Which integer argument, from 0, is the length in bytes.
    pub length_argument: Option<usize>,
}

static TABLE: LazyLock<FxHashMap<String, Routine>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/routines.toml")).expect("the table of routines is well formed")
});

/// `name` is a symbol as the linker knows it, without a version; or `rep movs` or `rep stos`.
pub fn routine(name: &str) -> Option<&'static Routine> {
    TABLE.get(name)
}

#[cfg(test)]
mod tests {
    use super::{TABLE, routine};

    #[test]
    fn every_entry_is_a_time_that_a_call_could_take() {
        for (name, each) in TABLE.iter() {
            assert!(each.cycles >= 2.0 && each.latency >= each.cycles, "{name}: {each:?}");
            assert!(each.cycles_a_byte >= 0.0, "{name}: {each:?}");
            assert!(each.length_argument.is_none() || each.cycles_a_byte > 0.0, "{name}: {each:?}");
        }
    }

    #[test]
    fn routines_are_found_by_symbol() {
        assert_eq!(routine("memcpy").unwrap().length_argument, Some(2));
        assert_eq!(routine("strlen").unwrap().length_argument, None);
        assert!(routine("rep movs").unwrap().cycles_a_byte > 0.0);
        assert!(routine("pow").unwrap().cycles > routine("floor").unwrap().cycles);
        assert_eq!(routine("main"), None);
    }
}
