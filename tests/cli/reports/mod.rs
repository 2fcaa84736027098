//! What people share and what CI runs: pages, comments, the gate, baselines and the manual.

mod annotated;
mod baseline;
pub mod browser;
mod formats;
mod gate;
mod manual;
mod markdown;
mod page;
#[cfg(target_os = "linux")]
pub mod recipes;
mod sarif;
mod unjudged;
