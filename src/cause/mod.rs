//! Why a loop changed, as facts. Other modules find them; only `words` says them.
//!
//! A cause holds a changed figure as a `Shift`, and the figures of one cause all have one basis: each of its
//! families is estimated, stated or counted throughout.

mod facts;
mod kind;
mod shift;
mod words;

pub use facts::*;
pub use kind::CauseKind;
pub use shift::Shift;
