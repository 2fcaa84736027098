//! Writes a record as a row: the list of its fields' values, in a fixed order.
//!
//! A field that has its default is `0`, and is left off the end. Fields that have no place in the order follow in an
//! object. Below the row's own cells, a long text is a key to the table of names. The key is a hash of the text, so
//! that other rows stay as they are when a name comes or goes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// The order of the fields of a record, or of each in a list, by the field that holds it. Files depend on these.
const RECORDS: [(&str, &str); 7] = [
    ("origin", "path position"),
    ("traits", "instructions code calls"),
    (
        "code",
        "hash digest function_digest paths ways lines_on_path mix work contents lines_off_path strides \
         inlined_callees chain",
    ),
    ("mix", "loads branches stores stack_accesses checks conditional_moves multiplications shuffles"),
    ("work", "bytes_loaded bytes_stored additions multiplications divisions"),
    ("contents", "callees callee_digests indirect_jumps"),
    ("body", "cycles instructions callees left_out"),
];
const LISTS: [(&str, &str); 8] = [
    (
        "loops",
        "function line ii unroll file origin bounds traits ii_range left_out parent inlined line_is_guess \
         directory role",
    ),
    ("functions", "name line file digest body loops"),
    ("flattened", "function line file call"),
    ("bounds", "cycles name kind"),
    ("inlined", "callee line"),
    ("calls", "callee"),
    ("ways", "cycles lines leeways is_rare"),
    ("leeways", "name kind times most least"),
];
/// For these, zero is not the same as none.
const MAY_BE_ZERO: [&str; 3] = ["most", "trips", "line"];
const KEY_MARK: char = '#';
const SHORTEST_KEY: usize = 3;

/// The long texts, by their keys.
#[derive(Default, Serialize, Deserialize)]
pub struct Names(BTreeMap<String, String>);

fn order(orders: &[(&str, &'static str)], key: &str) -> Option<impl Iterator<Item = &'static str>> {
    orders.iter().find(|order| order.0 == key).map(|order| order.1.split(' '))
}

fn fields_of(key: &str) -> impl Iterator<Item = &'static str> {
    order(&RECORDS, key).into_iter().flatten().chain(order(&LISTS, key).into_iter().flatten())
}

impl Names {
    /// `record` is a member of `list`.
    pub fn row(&mut self, list: &str, record: Value) -> Value {
        self.pack(list, record, 0)
    }

    pub fn record(&self, list: &str, row: Value) -> Result<Map<String, Value>> {
        self.unpack_row(list, row, 0)
    }

    fn pack(&mut self, key: &str, value: Value, depth: usize) -> Value {
        match value {
            Value::Object(fields) => {
                let fields = fields.into_iter().map(|(key, field)| {
                    let field = self.pack(&key, field, depth + 1);
                    (key, field)
                });
                as_row(key, fields.filter(|(key, field)| !is_default(key, field)).collect())
            }
            Value::Array(items) => items.into_iter().map(|item| self.pack(key, item, depth + 1)).collect(),
            Value::String(text)
                if depth > 1 && (text.len() > SHORTEST_KEY + 1 || text.starts_with(KEY_MARK)) =>
            {
                format!("{KEY_MARK}{}", self.key(text)).into()
            }
            Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(whole) if whole == f64::from(whole as u32) => (whole as u32).into(),
                _ => number.into(),
            },
            other => other,
        }
    }

    fn key(&mut self, text: String) -> String {
        let hash = base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&text));
        let mut keys = (SHORTEST_KEY..hash.len()).map(|length| &hash[..length]);
        let key = keys.find(|&key| self.0.get(key).is_none_or(|known| *known == text)).unwrap_or(&hash);
        self.0.insert(key.into(), text);
        key.into()
    }

    fn unpack(&self, key: &str, value: Value, depth: usize) -> Result<Value> {
        Ok(match value {
            Value::Array(_) if order(&RECORDS, key).is_some() => self.unpack_row(key, value, depth)?.into(),
            Value::Array(items) => {
                let unpack = |item| match order(&LISTS, key) {
                    Some(_) => self.unpack_row(key, item, depth + 1).map(Value::from),
                    None => self.unpack(key, item, depth + 1),
                };
                items.into_iter().map(unpack).collect::<Result<_>>()?
            }
            Value::String(text) if depth > 1 && text.starts_with(KEY_MARK) => {
                self.0.get(&text[1..]).with_context(|| format!("its names lack {text}"))?.as_str().into()
            }
            other => other,
        })
    }

    fn unpack_row(&self, key: &str, row: Value, depth: usize) -> Result<Map<String, Value>> {
        let Value::Array(mut cells) = row else { bail!("a row of `{key}` is not a list") };
        let mut fields = match cells.pop_if(|last| last.is_object()) {
            Some(Value::Object(rest)) => rest,
            _ => Map::new(),
        };
        fields.extend(fields_of(key).map(String::from).zip(cells).filter(|(_, cell)| *cell != 0));
        let unpack = |(key, field): (String, Value)| {
            let field = self.unpack(&key, field, depth + 1)?;
            Ok((key, field))
        };
        fields.into_iter().map(unpack).collect()
    }
}

fn as_row(key: &str, mut fields: Map<String, Value>) -> Value {
    // A zero that is left in `fields` goes into the object, where it is not taken for a default.
    let mut cell =
        |name: &str| fields.get(name).is_some_and(|field| *field != 0).then(|| fields.remove(name))?;
    let mut cells: Vec<Value> = fields_of(key).map(|name| cell(name).unwrap_or(0.into())).collect();
    while cells.pop_if(|last| *last == 0).is_some() {}
    cells.extend((!fields.is_empty()).then(|| fields.into()));
    cells.into()
}

fn is_default(key: &str, value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Number(_) => *value == 0 && !MAY_BE_ZERO.contains(&key),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn zeros_unknown_fields_and_names_that_look_like_keys_come_back() {
        let leeways = json!([{"name": "#abcd", "most": 0}, {"name": "a function pointer", "times": 1.5}]);
        let record = json!({
            "function": "#abcd", "line": 0, "later": ["a long enough text"],
            "traits": {"calls": [{}], "code": {"trips": 0, "lines_on_path": [0, -1], "ways": [{"leeways": leeways}]}},
        });
        let mut names = Names::default();
        let row = names.row("loops", record.clone());
        assert_eq!(Value::from(names.record("loops", row.clone()).unwrap()), record);
        assert!(Names::default().record("loops", row).is_err());
    }
}
