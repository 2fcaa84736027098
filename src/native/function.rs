//! The steps from an object's functions to their loops.

use rayon::prelude::*;

use super::analysis::{Analysis, distinct};
use super::naming::{self, Votes};
use super::reader::{Found, Reader, Reading};
use super::sites::Sites;
use super::sources::Outlines;
use super::{Choice, callees, describe, digest, fallbacks, family, flattened, nests, trip};
use crate::binary::{DebugInfo, Frame, Function, Object, Producer};
use crate::flow::{Evaluator, Forest, Graph, may_loop};
use crate::isa::{Class, Flow};
use crate::loops::{self};

/// About half a million instructions.
const LARGEST_FUNCTION: u64 = 2 << 20;

impl Reader<'_> {
    /// In parallel.
    pub fn read(self, chosen: &Choice) -> Reading {
        let functions = self.object.functions.par_iter().filter(|function| chosen(self.object, function));
        let mut functions: Vec<Found> = functions.filter_map(|each| read(&self, each)).collect();
        let mut warnings = self.warnings;
        warnings.extend(functions.iter_mut().filter_map(|found| found.warning.take()));
        warnings.extend(self.debug.iter().flat_map(DebugInfo::problems));
        let producer = self.object.producer(self.debug.as_ref());
        let flushes_denormals = flushes_denormals(self.object, &producer);
        Reading { producer, flushes_denormals, functions, warnings, ..Reading::empty(self.object) }
    }
}

/// `None` if the function has nothing to report.
fn read(reader: &Reader, function: &Function) -> Option<Found> {
    let bytes = function.bytes();
    let found = Found { symbol: function.symbol.clone(), bytes, ..Found::default() };
    if bytes > LARGEST_FUNCTION {
        let (object, name, limit) = (&reader.object.name, &function.name, LARGEST_FUNCTION >> 20);
        let warning =
            format!("{object}: {name} has more than {limit} MiB of code, so its loops are left out");
        return Some(Found { warning: Some(warning), ..found });
    }
    // With debug information, even straight code may tell where a source loop went.
    if reader.debug.is_none() && !reader.options.functions && !may_loop(reader.isa, reader, &function.ranges)
    {
        return None;
    }
    let mut graph = Graph::build(reader.isa, reader, &function.ranges)?;
    fallbacks::cut(reader, &mut graph);
    let frames = |graph: &Graph| -> Vec<Vec<Frame>> {
        let addresses = graph.instructions.iter().map(|each| each.address);
        addresses
            .map(|address| reader.debug.as_ref().map_or(Vec::new(), |debug| debug.frames(address)))
            .collect()
    };
    let stacks = frames(&graph);
    let checksum = |file: &str| reader.debug.as_ref()?.checksum(function.ranges[0].start, file);
    let (outlines, sources) =
        reader.texts.outlines(stacks.iter().flatten(), checksum, &reader.options.unread);
    let mut analysis = Analysis::new(reader, function, graph, &stacks, &outlines);
    let shared_headers = nests::shared_headers(&analysis);
    if !shared_headers.is_empty() {
        analysis.graph.add_landings(&shared_headers);
        let stacks = frames(&analysis.graph);
        analysis = Analysis::new(reader, function, analysis.graph, &stacks, &outlines);
    }
    analysis.digest = digest::of(analysis.graph.instructions.iter(), &function.ranges);
    let mut evaluator = Evaluator::new(reader.isa, reader.object.target.abi);
    analysis.entries = evaluator.entries(&analysis.graph, &analysis.forest);
    let costs = trip::cost_all(&analysis, &mut evaluator);
    let places = family::places(&analysis, &costs);
    let loops = describe::loops(&analysis, &costs, &places);
    Some(Found {
        digest: analysis.digest,
        function: reader.options.functions.then(|| analysis.summary(&loops)),
        sources: if loops.is_empty() { Default::default() } else { sources },
        loops,
        flattened: flattened::find(&analysis, &places),
        ..found
    })
}

impl<'a, 'o> Analysis<'a, 'o> {
    /// `stacks` has the inline stack of each instruction.
    fn new(
        reader: &'a Reader<'o>,
        function: &'a Function,
        graph: Graph,
        stacks: &[Vec<Frame>],
        outlines: &'a Outlines,
    ) -> Self {
        let forest = Forest::of(&graph);
        let mut sites = Sites::new(outlines);
        let site_of = stacks.iter().map(|stack| sites.add(stack)).collect();
        let (names, entries, digest) = Default::default();
        let mut analysis =
            Analysis { reader, function, graph, forest, sites, site_of, names, entries, digest };
        for index in 0..analysis.forest.loops.len() {
            let votes = analysis.votes(index);
            analysis.names.push(naming::name(&mut analysis.sites, votes));
            nests::tell_apart(&mut analysis, index);
        }
        analysis
    }

    fn summary(&self, loops: &[loops::Loop]) -> loops::FunctionSummary {
        let Analysis { reader, graph, forest, sites, .. } = self;
        let outermost = self.site_of[graph.blocks[graph.entry].span.start..]
            .iter()
            .flatten()
            .filter_map(|&site| sites.stack(site).last());
        let frame = outermost.map(|site| &sites[site].frame).find(|frame| frame.line != 0);
        loops::FunctionSummary {
            name: self.function.name.clone(),
            digest: self.digest,
            file: frame.map(|frame| frame.file.to_string()),
            line: frame.map(|frame| frame.line),
            precompiled: false,
            loops: (!loops.is_empty()).then(|| {
                digest::combined(Vec::from_iter(loops.iter().map(|each| each.code().map(|code| code.hash))))
            }),
            body: callees::body(reader, graph, forest),
        }
    }

    fn votes(&self, index: usize) -> Votes {
        let (graph, node) = (&self.graph, &self.forest.loops[index]);
        let works = |&at: &usize| graph.instructions[at].class != Class::Nop;
        let steers = |&block: &usize| {
            let closes = graph.blocks[block].successors.contains(&node.header);
            let leaves = graph.may_leave(block)
                || self.exit_from(index, block).is_some_and(|to| graph.abort_from(to).is_none());
            matches!(graph.instructions[graph.last(block)].flow, Flow::Branch(..)) && (closes || leaves)
        };
        let own = || self.forest.own_blocks(index);
        let steering = distinct(own().filter(steers).filter_map(|block| self.site_of[graph.last(block)]));
        let body = own().flat_map(|block| graph.blocks[block].span.clone()).filter(works);
        let around = self.forest.around(node.header).skip(1);
        Votes {
            body: body.filter_map(|at| self.site_of[at]).collect(),
            steering,
            has_inner_loops: own().count() < node.blocks.len(),
            inner: distinct(self.sites_in(
                node.blocks.iter().copied().filter(|&block| self.forest.innermost[block] != Some(index)),
            )),
            has_vectors: own().flat_map(|block| graph.code(block)).any(|each| each.vector.is_some()),
            taken: around.filter_map(|outer| Some(self.names[outer]?.site)).collect(),
        }
    }
}

/// Compilers link a routine that does so when asked for fast mathematics.
fn flushes_denormals(object: &Object, producer: &Producer) -> Option<bool> {
    let is_fast =
        |option: &String| matches!(&**option, "-Ofast" | "-ffast-math" | "-funsafe-math-optimizations");
    let is_named = |name: &str| object.functions.iter().any(|function| function.name == name);
    match object.linked {
        true => is_named("main").then(|| is_named("set_fast_math")).filter(|_| is_named("frame_dummy")),
        false => (!producer.options.is_empty()).then(|| producer.options.iter().any(is_fast)),
    }
}
