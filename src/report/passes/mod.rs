//! The reports of `passes`.

mod ablate;
mod blame;
mod bundle;
mod trace;

pub use ablate::ablate;
pub use blame::{blame, conclusions, exhibits};
pub use bundle::{BUNDLE_FILES, bundle, is_bundle_summary, with_timings};
pub use trace::trace;
