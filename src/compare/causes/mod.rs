//! Finds why a loop changed.

mod data;
mod machine;
mod options;
mod per_iteration;
mod stated;
mod vanished;

use super::verdict::by_cycles;
use super::{Cause, Row, Verdict};
use crate::cause::{CauseKind, Risk};
use crate::loops::Basis;
pub use data::decider;
pub use options::option_changes;
pub use per_iteration::{PerIteration, inlines};
pub use vanished::Traces;

/// The causes of a row that has its verdict. The one that best explains the cycles comes first.
/// `decider` is what the verdict depends on, if anything.
pub fn explain(row: &Row, decider: Option<Cause>, traces: &[Traces; 2], threshold: f64) -> Vec<Cause> {
    let is_stated = row.old.iter().chain(&row.new).any(|side| side.build.basis == Basis::Stated);
    let mut causes: Vec<Cause> = match (row.old.as_deref(), row.new.as_deref()) {
        _ if is_stated => return stated::explain(row),
        (Some(_), Some(_)) if row.is_unchanged && row.verdict == Verdict::Same => Vec::new(),
        (Some(old), Some(new)) => (PerIteration::of(old).zip(PerIteration::of(new)))
            .map(|(old, new)| {
                // Where the data decide, the usual way's change is still worth naming.
                let is_open = row.verdict == Verdict::Unknown && row.has_ratio;
                let verdict = if is_open { by_cycles(old.eii, new.eii, threshold) } else { row.verdict };
                machine::explain(old, new, verdict, threshold)
            })
            .unwrap_or_default(),
        (Some(old), None) => Vec::from_iter(traces[1].explain(old, true)),
        _ => Vec::from_iter(traces[0].explain(row.subject(), false)),
    };
    if let Some(decider) = decider {
        let same_kind = causes.iter().position(|cause| cause.kind() == decider.kind());
        match (row.verdict, same_kind) {
            (Verdict::Unknown, _) => {
                causes.retain(|cause| cause.kind() != decider.kind() && cause.kind() != CauseKind::Placement);
                causes.insert(0, decider);
            }
            (_, Some(at)) if decider.kind() == CauseKind::Branch => causes[at] = decider,
            (_, Some(_)) => {}
            // A hazard may cost far more than the figures show, so it leads where they have no strong cause.
            (_, None)
                if matches!(
                    decider.kind(),
                    CauseKind::Dispatch
                        | CauseKind::IndirectJump
                        | CauseKind::Prefetch
                        | CauseKind::Recursion
                ) =>
            {
                causes.insert(0, decider)
            }
            (_, None) => causes.push(decider),
        }
    }
    causes
}

/// Names what a compiler did to a row's nest. That leads, unless the data decide or it has led to something worse.
pub fn add_transformation(row: &mut Row, transformation: Cause) {
    match row.causes.first_mut() {
        Some(first)
            if matches!(first.kind(), CauseKind::Spills | CauseKind::Stride | CauseKind::Call)
                && transformation.kind() == CauseKind::Unrolling =>
        {
            *first = Cause::LedTo(transformation.into(), first.clone().into());
        }
        Some(first)
            if first.kind() == CauseKind::Stride
                || transformation.kind() == CauseKind::Nest
                || row.verdict == Verdict::Unknown =>
        {
            row.causes.insert(1, transformation)
        }
        _ => row.causes.insert(0, transformation),
    }
}

/// For a loop that multiplies floating-point numbers, in a program that no longer flushes tiny ones to zero.
pub fn denormals(row: &Row) -> Option<Cause> {
    let (old, new) = row.old.as_ref().zip(row.new.as_ref())?;
    let is_exposed = new.code()?.work.multiplications > 0.0;
    (is_exposed && [old, new].map(|side| side.build.flushes_denormals) == [Some(true), Some(false)])
        .then(|| Risk::Denormals.into())
}
