//! The differences between two lists of flags, and the lists that lie between them.

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::toolchain::Flag;

/// One setting, as each side has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FlagChange {
    pub old: Option<String>,
    pub new: Option<String>,
    /// The level or compiler version that implies it, if neither line spells it.
    pub implied_by: Option<String>,
    /// How the report names it: as written on the side that has it.
    #[serde(skip)]
    pub name: String,
}

pub struct Differences {
    /// Both lists merged, in order.
    slots: Vec<MergedFlag>,
    pub changes: Vec<FlagChange>,
}

enum MergedFlag {
    Both(Flag),
    /// With the position of its change.
    Old(Flag, usize),
    New(Flag, usize),
}

impl Differences {
    pub fn between(old: &[Flag], new: &[Flag]) -> Self {
        let mut found = Differences { slots: Vec::new(), changes: Vec::new() };
        let mut settings = Vec::new();
        for step in capture_diff_slices(Algorithm::Myers, old, new) {
            let (tag, old_range, new_range) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                found.slots.extend(old[old_range].iter().cloned().map(MergedFlag::Both));
                continue;
            }
            old[old_range].iter().for_each(|flag| found.add(flag, false, &mut settings));
            new[new_range].iter().for_each(|flag| found.add(flag, true, &mut settings));
        }
        found
    }

    /// Two flags for one setting, such as `-O2` and `-O3`, make one change.
    fn add(&mut self, flag: &Flag, is_new: bool, settings: &mut Vec<String>) {
        let (setting, text) = (flag.setting(), flag.to_string());
        let is_open = |change: &FlagChange| if is_new { change.new.is_none() } else { change.old.is_none() };
        let open = (0..settings.len()).find(|&at| settings[at] == setting && is_open(&self.changes[at]));
        let at = open.unwrap_or_else(|| {
            settings.push(setting);
            self.changes.push(FlagChange { old: None, new: None, implied_by: None, name: text.clone() });
            settings.len() - 1
        });
        let change = &mut self.changes[at];
        if is_new {
            (change.name, change.new) = (text.clone(), Some(text));
            self.slots.push(MergedFlag::New(flag.clone(), at));
        } else {
            change.old = Some(text);
            self.slots.push(MergedFlag::Old(flag.clone(), at));
        }
    }

    /// The old flags with some of the changes made.
    pub fn applying(&self, chosen: &[usize]) -> Vec<String> {
        let kept = self.slots.iter().filter_map(|slot| match slot {
            MergedFlag::Both(flag) => Some(flag),
            MergedFlag::Old(flag, at) => (!chosen.contains(at)).then_some(flag),
            MergedFlag::New(flag, at) => chosen.contains(at).then_some(flag),
        });
        kept.flat_map(|flag| &flag.0).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::{Family, flags};

    fn between(old: &str, new: &str) -> Differences {
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        Differences::between(&flags::parse(&words(old), Family::Gcc), &flags::parse(&words(new), Family::Gcc))
    }

    #[test]
    fn flags_for_one_setting_pair_up() {
        let found = between("-O2 -g -mllvm -a=1 -mllvm -b -fno-x", "-O3 -g -fx -mllvm -a=2");
        let mut names: Vec<_> = found.changes.iter().map(|change| change.name.as_str()).collect();
        names.sort_unstable();
        assert_eq!(names, ["-O3", "-fx", "-mllvm -a=2", "-mllvm -b"]);
    }

    #[test]
    fn no_changes_give_the_old_list_and_all_give_the_new() {
        let (old, new) = ("-fa -O2 -D X -fb", "-fb -O3 -fa -D Y");
        let found = between(old, new);
        assert_eq!(found.applying(&[]).join(" "), old);
        assert_eq!(found.applying(&(0..found.changes.len()).collect::<Vec<_>>()).join(" "), new);
    }
}
