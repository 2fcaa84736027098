//! The envelope that every JSON document shares.

use serde::Serialize;

/// Fields may be added under one schema number, but never renamed or removed.
pub const SCHEMA: u32 = 1;

/// Serialises `body`, which must be a struct or a map, with `schema` as its first field.
pub fn document<T: Serialize>(body: &T) -> anyhow::Result<String> {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    Ok(serde_json::to_string_pretty(&Envelope { schema: SCHEMA, body })? + "\n")
}
