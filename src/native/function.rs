//! One function, with its control flow and the source of each instruction.

use super::naming::{self, Name, Votes};
use super::reader::{Found, Reader};
use super::sites::{SiteId, Sites};
use super::sources::Outlines;
use super::{callees, describe, digest, fallbacks, family, flattened, nests, trip};
use crate::binary::{Frame, Function};
use crate::flow::{Entry, Evaluator, Forest, Graph, Step, may_loop};
use crate::isa::{Class, Flow};
use crate::loops::{self, Digest};

/// About half a million instructions.
const LARGEST_FUNCTION: u64 = 2 << 20;

pub struct Analysis<'a, 'o> {
    pub reader: &'a Reader<'o>,
    pub function: &'a Function,
    pub graph: Graph,
    pub forest: Forest,
    pub sites: Sites<'a>,
    /// For each instruction of the graph.
    pub site_of: Vec<Option<SiteId>>,
    /// For each loop of the forest.
    pub names: Vec<Option<Name>>,
    pub entries: Vec<Entry>,
    pub digest: Digest,
}

/// `None` if the function has nothing to report.
pub fn read(reader: &Reader, function: &Function) -> Option<Found> {
    let bytes = function.ranges.iter().map(|range| range.end - range.start).sum();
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
    graph.share_dispatch();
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
        let forest = Forest::find(graph.blocks.len(), graph.entry, |block| &graph.blocks[block].successors);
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
            body: callees::body(reader, graph, forest, callees::DEEPEST_CALL),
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
            has_vectors: own().flat_map(|block| graph.code(block)).any(|each| each.vector.is_some()),
            taken: around.filter_map(|outer| Some(self.names[outer]?.site)).collect(),
        }
    }

    /// Where control goes when it leaves loop `index` from `block`.
    pub fn exit_from(&self, index: usize, block: usize) -> Option<usize> {
        self.graph.blocks[block].successors.iter().copied().find(|&to| !self.forest.contains(index, to))
    }

    pub fn is_exit(&self, index: usize, block: usize) -> bool {
        self.graph.may_leave(block) || self.exit_from(index, block).is_some()
    }

    pub fn blocks_of(&self, step: Step) -> Vec<usize> {
        match step {
            Step::Block(block) => vec![block],
            Step::Inner(inner) => self.forest.loops[inner].blocks.clone(),
        }
    }

    /// Whether the loop is only a shorter way round the source loop that its parent was made from.
    pub fn is_shortcut(&self, index: usize) -> bool {
        let site = |index: usize| self.names[index].map(|name| name.site);
        // A macro or an array statement may hold a whole nest, but one `for` is one loop.
        let is_keyword = site(index).is_some_and(|site| self.sites[site].header.is_some());
        site(index).is_some()
            && self.forest.loops[index].parent.and_then(site) == site(index)
            && (is_keyword || !nests::restarts(self, index))
    }

    /// The distinct lines of these blocks, in the function that holds loop `index`'s source.
    pub fn lines(&self, index: usize, blocks: impl IntoIterator<Item = usize>) -> Vec<u32> {
        let Some(name) = self.names[index] else { return Vec::new() };
        distinct(self.sites_in(blocks).filter_map(|site| self.sites.line_beside(site, name.site)))
    }

    /// The distinct sites of these blocks, where a library's code counts as the user's call to it.
    pub fn users_sites(&self, blocks: impl IntoIterator<Item = usize>) -> Vec<SiteId> {
        let is_users = |&site: &SiteId| !self.sites[site].in_library && self.sites[site].frame.line != 0;
        distinct(self.sites_in(blocks).filter_map(|site| self.sites.stack(site).find(is_users)))
    }

    fn sites_in(&self, blocks: impl IntoIterator<Item = usize>) -> impl Iterator<Item = SiteId> {
        let code = blocks.into_iter().flat_map(|block| self.graph.blocks[block].span.clone());
        code.filter(|&at| self.graph.instructions[at].class != Class::Nop).filter_map(|at| self.site_of[at])
    }
}

fn distinct(items: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut items: Vec<u32> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
