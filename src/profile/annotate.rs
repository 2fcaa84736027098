//! One function's source and disassembly, with counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;

use super::source::{Position, Source};
use super::summary::executed;
use super::{ARCHITECTURE, Binaries, CountedFunction, Estimate, Heading, Run, Tally};
use crate::binary::base_name;
use crate::cpu::Model;
use crate::isa::Flow;

#[derive(Serialize)]
pub struct Annotated {
    #[serde(flatten)]
    pub heading: Heading,
    /// All of that name, such as clones, with the busiest first.
    pub functions: Vec<Listing>,
}

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    pub object: String,
    pub symbol: String,
    #[serde(flatten)]
    pub tally: Tally,
    pub source: Vec<SourceLine>,
    pub disassembly: Vec<ListedInstruction>,
}

#[derive(Serialize)]
pub struct SourceLine {
    pub file: Arc<str>,
    pub line: u32,
    pub instructions: u64,
    pub estimated_cycles: f64,
    #[serde(flatten)]
    pub events: ListedEvents,
}

#[derive(Serialize)]
pub struct ListedInstruction {
    pub address: u64,
    pub length: u8,
    pub text: String,
    pub count: u64,
    /// For a conditional branch.
    pub taken: Option<u64>,
    pub callees: Vec<Callee>,
    #[serde(flatten)]
    pub events: ListedEvents,
    /// How many loops hold it.
    pub loop_depth: usize,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
}

/// Each is `None` unless the run was simulated.
#[derive(Serialize)]
pub struct ListedEvents {
    pub mispredictions: Option<u64>,
    pub l1_misses: Option<u64>,
    pub l2_misses: Option<u64>,
    pub cache_misses: Option<u64>,
}

impl ListedEvents {
    fn of(tally: &Tally) -> ListedEvents {
        let [mispredictions, l1_misses, l2_misses, cache_misses] =
            ["mispredictions", "l1_misses", "l2_misses", "cache_misses"]
                .map(|name| tally.simulated.map(|_| tally.get(name)));
        ListedEvents { mispredictions, l1_misses, l2_misses, cache_misses }
    }
}

#[derive(Serialize)]
pub struct Callee {
    pub name: String,
    pub calls: u64,
}

/// `name` is a symbol or a demangled name, with or without its scope and parameters.
pub fn annotate(run: &Run, name: &str, model: &Model, binaries: &Binaries) -> Result<Annotated> {
    let chosen = choose(run, name)?;
    let mut heading = Heading::new(run, model);
    let mut functions = Vec::new();
    for own in chosen.chunk_by(|a, b| a.object == b.object) {
        let list = |source: &Source| Vec::from_iter(own.iter().map(|each| listing(run, each, model, source)));
        functions.extend(Source::with(
            binaries,
            (&run.objects[own[0].object], &Default::default()),
            &mut heading.notes,
            list,
        ));
    }
    functions.sort_by_key(|listing| std::cmp::Reverse(listing.tally.instructions()));
    Ok(Annotated { heading, functions })
}

fn choose<'a>(run: &'a Run, name: &str) -> Result<Vec<&'a CountedFunction>> {
    let without_parameters = |function: &CountedFunction| {
        function.name.split_once(name).is_some_and(|(scope, rest)| {
            (scope.is_empty() || scope.ends_with("::")) && (rest.is_empty() || rest.starts_with(['(', '<']))
        }) && base_name(&function.name) == base_name(name)
    };
    let exact = |function: &CountedFunction| function.name == name || function.symbol == name;
    for fits in [&exact as &dyn Fn(&CountedFunction) -> bool, &without_parameters] {
        let chosen: Vec<_> = run.functions.iter().filter(|function| fits(function)).collect();
        if !chosen.is_empty() {
            return Ok(chosen);
        }
    }
    let likeness = |function: &CountedFunction| strsim::jaro_winkler(base_name(&function.name), name);
    let nearest = run.functions.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = nearest.map_or(String::new(), |function| format!("; the nearest name is `{}`", function.name));
    bail!("no function `{name}` ran in {}; if it was inlined, name its caller{hint}", run.name)
}

fn listing(run: &Run, function: &CountedFunction, model: &Model, source: &Source) -> Listing {
    let estimate = Estimate::of(function, model);
    let mut tally = Tally::default();
    let mut lines = BTreeMap::<Position, Tally>::new();
    let mut disassembly = Vec::new();
    for (at, instruction, cycles) in executed(function, &estimate) {
        let (block, work) = (&function.blocks[at], instruction.work);
        let position = source.line(work.address);
        let mut own = Tally::default();
        own.add(&instruction, cycles);
        tally.merge(&own);
        if let Some(position) = position.clone() {
            lines.entry(position).or_default().add(&instruction, cycles);
        }
        let callee =
            |&(callee, calls): &(usize, u64)| Callee { name: run.functions[callee].name.clone(), calls };
        let bytes = &block.bytes[work.address.wrapping_sub(block.address) as usize..];
        let (file, line) = position.unzip();
        disassembly.push(ListedInstruction {
            address: work.address,
            length: work.length,
            text: ARCHITECTURE.isa().text(bytes, work.address, Default::default()),
            count: instruction.count,
            taken: matches!(work.flow, Flow::Branch(..)).then_some(instruction.taken),
            callees: block.callees.iter().filter(|_| work.flow != Flow::Next).map(callee).collect(),
            events: ListedEvents::of(&own),
            loop_depth: estimate.forest.around(at).count(),
            file,
            line,
        });
    }
    Listing {
        name: function.name.clone(),
        object: run.objects[function.object].name().into(),
        symbol: function.symbol.clone(),
        tally,
        source: lines.into_iter().map(source_line).collect(),
        disassembly,
    }
}

fn source_line(((file, line), tally): (Position, Tally)) -> SourceLine {
    SourceLine {
        file,
        line,
        instructions: tally.instructions(),
        estimated_cycles: tally.cycles.round(),
        events: ListedEvents::of(&tally),
    }
}
