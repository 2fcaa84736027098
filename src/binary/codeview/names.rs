//! The names of inlined functions, which lie among the types.

use std::sync::OnceLock;

use bstr::ByteSlice;
use ms_codeview::types::{Leaf, TypeData, TypeRecord, TypesIter};

use crate::binary::{base_name, text};

const FIRST_INDEX: u32 = 0x1000;

/// An object has both kinds of record in one table.
pub struct Types<'a> {
    types: Table<'a>,
    ids: Table<'a>,
}

struct Table<'a> {
    bytes: &'a [u8],
    records: OnceLock<Vec<TypeRecord<'a>>>,
}

impl<'a> Table<'a> {
    fn get(&self, index: u32) -> Option<TypeData<'a>> {
        let records = self.records.get_or_init(|| TypesIter::new(self.bytes).collect());
        // After a precompiled header's types, which are in another object, the numbers would be wrong.
        records.first().filter(|first| first.kind != Leaf::LF_PRECOMP)?;
        records.get(index.checked_sub(FIRST_INDEX)? as usize)?.parse().ok()
    }
}

impl<'a> Types<'a> {
    pub fn new(types: &'a [u8], ids: &'a [u8]) -> Types<'a> {
        let [types, ids] = [types, ids].map(|bytes| Table { bytes, records: OnceLock::new() });
        Types { types, ids }
    }

    /// With its namespace or class, but without parameters.
    pub fn function_name(&self, id: u32) -> Option<String> {
        let (scope, name) = match self.ids.get(id)? {
            TypeData::FuncId(function) => (self.ids.get(function.fixed.scope.get()), function.name),
            TypeData::MFuncId(method) => (self.types.get(method.fixed.parent_type.get().0), method.name),
            _ => return None,
        };
        Some(match scope.and_then(|scope| scope.name()) {
            Some(scope) => format!("{scope}::{name}"),
            None => name.to_string(),
        })
    }
}

/// Whether `symbol` could be the linker's name for the procedure.
pub fn may_mangle(symbol: &[u8], procedure: &[u8]) -> bool {
    symbol == procedure
        || matches!(symbol, [b'?', ..] | [b'_', b'Z' | b'R', ..])
            && symbol.contains_str(base_name(&text(procedure)))
}
