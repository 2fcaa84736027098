//! What became of a loop that only one build has.

use rustc_hash::FxHashMap;

use crate::cause::{Cause, ShapeChange};
use crate::loops::source::file_name;
use crate::loops::{Body, Build, Flattened, Loop, Role};

/// How many lines below its head a copying, filling or searching loop may end.
const LONGEST_IDIOM: u32 = 8;

/// What a build has in place of machine loops.
pub struct Traces<'a> {
    /// The source loops that it has none for, by the name of their file.
    flattened: FxHashMap<&'a str, Vec<&'a Flattened>>,
    /// The functions that have none at all.
    bodies: FxHashMap<&'a str, &'a Body>,
}

impl<'a> Traces<'a> {
    pub fn of(build: &'a Build) -> Traces<'a> {
        let mut flattened: FxHashMap<&str, Vec<&Flattened>> = FxHashMap::default();
        build
            .flattened
            .iter()
            .for_each(|each| flattened.entry(file_name(&each.file)).or_default().push(each));
        flattened.values_mut().for_each(|traces| traces.sort_by_key(|trace| trace.line));
        let bodies = build
            .functions
            .iter()
            .filter(|each| each.loops.is_none())
            .map(|each| (&*each.name, &each.body))
            .collect();
        Traces { flattened, bodies }
    }

    pub fn body_of(&self, function: &str) -> Option<&'a Body> {
        self.bodies.get(function).copied()
    }

    /// The library routine that does work of a loop from the other build.
    pub fn routine_for(&self, found: &Loop) -> Option<&'a str> {
        let in_function = || self.body_of(&found.function).filter(|_| found.line.is_none())?.callees.first();
        let routine = self.find(found).and_then(|trace| trace.call.as_ref()).or_else(in_function)?;
        let is_own = found.traits.calls.iter().any(|call| call.callee.as_ref() == Some(routine));
        crate::cpu::routine(routine)
            .is_some_and(|known| known.cycles_a_byte > 0.0 && !is_own)
            .then_some(routine)
    }

    /// `lone` is from the other build: the old one if `is_old`.
    pub fn explain(&self, lone: &Loop, is_old: bool) -> Option<Cause> {
        let code = lone.code()?;
        let is_new = !is_old;
        let iterations = code.trips.zip(lone.unroll).map(|(trips, unroll)| trips.saturating_mul(unroll));
        let trace = self.find(lone).filter(|_| lone.role == Role::Main);
        if let Some(routine) = self.routine_for(lone).filter(|_| lone.role == Role::Main) {
            let is_length_known = code.trips.is_some();
            return Some(
                ShapeChange::LibraryCall { is_new, routine: routine.into(), is_length_known }.into(),
            );
        }
        let change = match trace {
            Some(_) => ShapeChange::Unrolled { is_new, iterations },
            None if lone.role != Role::Main => ShapeChange::LoneVersion { is_new, role: lone.role },
            None => ShapeChange::LoneLoop { is_new, iterations },
        };
        Some(change.into())
    }

    /// The trace at the loop's own line or, for a call, within its body.
    fn find(&self, lone: &Loop) -> Option<&'a Flattened> {
        let (code, line) = (lone.code()?, lone.line?);
        let length =
            code.lines_on_path.iter().chain(&code.lines_off_path).max().map_or(0, |&last| last.max(0) as u32);
        // A routine replaces only a short, plain loop. In any other, the call is just part of the body.
        let is_plain = length <= LONGEST_IDIOM && code.inner_unroll == 0 && lone.ii.is_some();
        let length = if is_plain { length } else { 0 };
        let traces = self.flattened.get(file_name(lone.file.as_ref()?))?;
        let near = traces[traces.partition_point(|trace| trace.line < line)..].iter().copied();
        let fitting = near.take_while(|trace| trace.line <= line.saturating_add(length));
        let fitting = fitting
            .filter(|trace| trace.line == line || trace.call.is_some() && trace.function == lone.function);
        fitting.min_by_key(|trace| (trace.function != lone.function, trace.call.is_none()))
    }
}
