//! The envelope that every JSON document shares.

use std::io::Write;

use serde::Serialize;

/// Fields may be added under one schema number, but never renamed or removed.
pub const SCHEMA: u32 = 1;

/// Serialises `body`, which must be a struct or a map, with `schema` as its first field.
pub fn write<T: Serialize>(out: &mut impl Write, body: &T) -> std::io::Result<()> {
    #[derive(Serialize)]
    struct Envelope<'a, T> {
        schema: u32,
        #[serde(flatten)]
        body: &'a T,
    }
    serde_json::to_writer_pretty(&mut *out, &Envelope { schema: SCHEMA, body })?;
    out.write_all(b"\n")
}

pub fn document<T: Serialize>(body: &T) -> anyhow::Result<String> {
    let mut text = Vec::new();
    write(&mut text, body)?;
    Ok(String::from_utf8(text)?)
}
