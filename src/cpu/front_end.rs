//! The front-end bounds. A core fetches from one line a cycle, and a taken branch ends the fetch.

use super::file::Parameter;
use super::price::Priced;
use super::{Limit, Misplacement, Model};
use crate::isa::Flow;
use crate::loops::BoundKind;

const ERRATUM_BOUNDARY: u64 = 32;

/// The bound if every straight run lay at its best address.
pub fn anywhere(model: &Model, code: &[Priced]) -> Limit {
    let cycles = runs(code).map(|run| best_cycles(model, run)).sum();
    let next = |at: usize| code[(at + 1) % code.len()].instruction.address;
    let taken = (0..code.len()).filter(|&at| code[at].instruction.end() != next(at));
    Limit::new(BoundKind::FrontEnd, "taken branches and fetch", cycles, taken.collect())
}

/// Flash memory gives a line of code after so many wait states, however it is prefetched.
pub fn flash(model: &Model, code: &[Priced]) -> Limit {
    let (line_bytes, wait_states) =
        (model.core(Parameter::FlashLineBytes), model.core(Parameter::FlashWaitStates));
    let lines = |run: Straight| ((run.span().1 - run.span().0 + 1) as f64 / line_bytes).ceil();
    let cycles = match line_bytes > 0.0 && wait_states > 0.0 {
        true => runs(code).map(lines).sum::<f64>() * (1.0 + wait_states),
        false => 0.0,
    };
    Limit::new(BoundKind::FrontEnd, "flash wait states", cycles, Vec::new())
}

/// The bound where the code lies, if something about that address is bad.
pub fn in_place(model: &Model, code: &[Priced]) -> Option<(Limit, Misplacement)> {
    let (mut cycles, mut worst, mut most_lost) = (0.0, None, 0.0);
    let buffered = slots(code) <= model.core(Parameter::LoopBufferSlots);
    for run in runs(code).filter(|_| !buffered) {
        let best = best_cycles(model, run);
        let (actual, fault) = erratum_cycles(model, run).or_else(|| line_cycles(model, run)).unzip();
        let lost = actual.map_or(0.0, |actual| (actual - best).max(0.0));
        cycles += best + lost;
        if lost > most_lost {
            (worst, most_lost) = (fault, lost);
        }
    }
    let fault = worst?;
    let (name, address) = match fault {
        Misplacement::CrossesLine { boundary, .. } => ("fetch line crossed", boundary),
        Misplacement::JumpErratum { jump } => ("JCC erratum", jump),
    };
    let there = |each: &Priced| (each.instruction.address..each.instruction.end()).contains(&address);
    Some((Limit::new(BoundKind::Placement, name, cycles, super::positions(code, there)), fault))
}

/// The stretches between taken branches. A trip that is entered in the middle of a stretch has that
/// stretch in two parts, which are joined here.
fn runs<'a>(code: &'a [Priced<'a>]) -> impl Iterator<Item = Straight<'a>> {
    let follows = |a: &Priced, b: &Priced| a.instruction.end() == b.instruction.address;
    let mut parts: Vec<&[Priced]> = code.chunk_by(follows).collect();
    let wraps = parts.len() > 1 && follows(&code[code.len() - 1], &code[0]);
    let mut lead_in = if wraps { parts.pop() } else { None };
    parts.into_iter().map(move |part| Straight([lead_in.take().unwrap_or_default(), part]))
}

#[derive(Clone, Copy)]
struct Straight<'a>([&'a [Priced<'a>]; 2]);

impl<'a> Straight<'a> {
    fn code(self) -> impl DoubleEndedIterator<Item = &'a Priced<'a>> {
        self.0.into_iter().flatten()
    }

    /// The addresses of the first byte and the last.
    fn span(self) -> (u64, u64) {
        let first = self.code().next().map_or(0, |each| each.instruction.address);
        (first, self.code().next_back().map_or(0, |each| each.instruction.end().saturating_sub(1)).max(first))
    }

    fn blocks_touched(self, bytes: u64) -> f64 {
        let (first, last) = self.span();
        (last / bytes - first / bytes + 1) as f64
    }
}

fn slots(code: &[Priced]) -> f64 {
    code.iter().map(|each| each.slots).sum()
}

fn best_cycles(model: &Model, run: Straight) -> f64 {
    let (first, last) = run.span();
    let lines = ((last - first + 1) as f64 / model.core(Parameter::FetchLineBytes)).ceil();
    let fetches = (run.0.map(slots).iter().sum::<f64>() / model.core(Parameter::FetchWidth)).ceil();
    (lines.max(fetches) * model.core(Parameter::FetchLineCycles))
        .max(model.core(Parameter::TakenBranchCycles))
}

fn line_cycles(model: &Model, run: Straight) -> Option<(f64, Misplacement)> {
    let line_bytes = model.core(Parameter::FetchLineBytes) as u64;
    let lines = run.blocks_touched(line_bytes);
    let boundary = (run.span().0 / line_bytes + 1).checked_mul(line_bytes)?;
    Some((lines * model.core(Parameter::FetchLineCycles), Misplacement::CrossesLine { boundary, line_bytes }))
}

/// Under the microcode that mends Intel's JCC erratum, a jump that crosses or ends on a 32-byte
/// boundary is never cached decoded. The decoders then feed its run, and idle a cycle after it.
fn erratum_cycles(model: &Model, run: Straight) -> Option<(f64, Misplacement)> {
    let decoded_bytes = Some(model.core(Parameter::ErratumDecodeBytes) as u64).filter(|&bytes| bytes > 0)?;
    let mut fused_start = None;
    let jump = run.code().find_map(|each| {
        let instruction = each.instruction;
        let start = fused_start.unwrap_or(instruction.address);
        fused_start = each.fused.then_some(instruction.address);
        let touches = start / ERRATUM_BOUNDARY != instruction.end() / ERRATUM_BOUNDARY;
        (touches && !matches!(instruction.flow, Flow::Next | Flow::Stop)).then_some(instruction.address)
    })?;
    Some((run.blocks_touched(decoded_bytes) + 1.0, Misplacement::JumpErratum { jump }))
}
