//! A copy of the module, kept up to date from the log, and what one run of a pass did to it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::log::{Gone, IrInstruction, IrSymbol, IrValue, Text, ValueId};

#[derive(Default)]
pub struct Shadow {
    pub texts: Vec<String>,
    pub values: FxHashMap<ValueId, IrValue>,
    /// As they were before the current run.
    pub instructions: FxHashMap<ValueId, IrInstruction>,
    pub symbols: FxHashMap<ValueId, IrSymbol>,
}

/// The records of one run. Ordered, so that the same examples are chosen each time.
#[derive(Default)]
pub struct Delta {
    /// New and changed instructions, as they are now.
    pub instructions: BTreeMap<ValueId, IrInstruction>,
    pub symbols: BTreeMap<ValueId, IrSymbol>,
    pub gone: BTreeMap<ValueId, Gone>,
    /// Functions in which only the order changed.
    pub reordered: Vec<Text>,
    /// Values first seen in this run have this number or a higher one.
    pub first_new: Option<ValueId>,
}

impl Delta {
    pub fn is_deleted(&self, id: ValueId) -> bool {
        self.gone.get(&id).is_some_and(|gone| gone.is_deleted)
    }

    pub fn is_new(&self, id: ValueId) -> bool {
        self.first_new.is_some_and(|first| id >= first)
    }

    /// Whether the function is gone, and not merely rebuilt with another type.
    pub fn deletes_function(&self, shadow: &Shadow, name: &str) -> bool {
        let is_it = |symbol: &IrSymbol| shadow.text(symbol.name) == name;
        let mut deleted = self.gone.values().filter(|gone| gone.is_deleted);
        deleted.any(|gone| shadow.symbols.get(&gone.id).is_some_and(is_it))
            && !self.symbols.values().any(is_it)
    }

    pub fn replacement(&self, id: ValueId) -> Option<ValueId> {
        self.gone.get(&id)?.replacement
    }
}

impl Shadow {
    pub fn text(&self, text: Text) -> &str {
        self.texts.get(text as usize).map_or("", String::as_str)
    }

    pub fn value(&self, id: ValueId) -> IrValue {
        self.values.get(&id).copied().unwrap_or_default()
    }

    pub fn apply(&mut self, delta: Delta) {
        self.instructions.extend(delta.instructions);
        self.symbols.extend(delta.symbols);
        for gone in delta.gone.values().filter(|gone| gone.is_deleted) {
            self.instructions.remove(&gone.id);
            self.symbols.remove(&gone.id);
            self.values.remove(&gone.id);
        }
    }

    /// The names of the functions that have a body.
    pub fn defined_functions(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.instructions.values().map(|instruction| instruction.function).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().map(|name| self.text(name)).collect()
    }
}
