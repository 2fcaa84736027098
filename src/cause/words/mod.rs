//! The one place where a cause becomes a compiler engineer's words.

mod code;
mod phrases;
mod risk;
mod run;
mod shape;
mod stated;

use std::fmt::{self, Display};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::facts::Cause;

impl Cause {
    /// For a table's cell. A dependency chain can run to pages, so its links are left out if they are long.
    pub fn brief(&self) -> String {
        const WIDEST: usize = 200;
        Some(self.said(true))
            .filter(|whole| whole.chars().count() <= WIDEST)
            .unwrap_or_else(|| self.said(false))
    }

    /// Whether its figures come from a run.
    pub fn is_counted(&self) -> bool {
        match self {
            Cause::Run(_) => true,
            Cause::LedTo(_, cause) | Cause::OfInnerLoop(_, cause) => cause.is_counted(),
            _ => false,
        }
    }

    fn said(&self, with_links: bool) -> String {
        match self {
            Cause::Code(cause) => code::say(cause, with_links),
            Cause::Risk(cause) => risk::say(cause),
            Cause::Shape(cause) => shape::say(cause),
            Cause::Stated(cause) => stated::say(cause),
            Cause::Run(cause) => run::say(cause),
            Cause::LedTo(first, then) => format!("{first}, and {}", then.said(with_links)),
            Cause::OfInnerLoop(line, cause) => {
                format!("its inner loop at line {line}: {}", cause.said(with_links))
            }
        }
    }
}

impl Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.said(true))
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Cause", 2)?;
        fields.serialize_field("kind", &self.kind())?;
        fields.serialize_field("text", &self.to_string())?;
        fields.end()
    }
}
