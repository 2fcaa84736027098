//! Joins a counts file's blocks into a graph for each function.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::file::{self, Counts, Execution};
use super::function::{ARCHITECTURE, CountedBlock, CountedFunction, NO_FUNCTION};
use super::simulated;
use crate::binary::display_name;
use crate::isa::Flow;
use crate::simulate::Sampled;

/// The sum of all processes, whose executions it takes.
pub fn functions(counts: &mut Counts) -> Vec<CountedFunction> {
    let packed: Vec<_> =
        counts.processes.iter_mut().map(|each| std::mem::take(&mut each.executions)).collect();
    let executions = Execution::sum(packed.iter().flat_map(|each| each.iter()).filter(|each| each.count > 0));
    let mut owners: BTreeMap<_, Vec<&Execution>> = BTreeMap::new();
    let owner = |execution: &Execution| {
        (counts.blocks[execution.block].object, counts.blocks[execution.block].function)
    };
    for own in executions.chunk_by(|a, b| owner(a) == owner(b)) {
        owners.entry(owner(&own[0])).or_default().extend(own);
    }
    let mut function_of = vec![None; counts.blocks.len()];
    for (function, executions) in owners.values().enumerate() {
        executions.iter().for_each(|execution| function_of[execution.block] = Some(function));
    }
    let mut sampled = FxHashMap::<usize, Sampled>::default();
    for (block, own) in counts.sections.simulation.iter().flat_map(|all| all.processes.iter().flatten()) {
        sampled.entry(*block).or_default().add(own);
    }
    let mut paths = vec![BTreeMap::<&[usize], u64>::new(); owners.len()];
    for path in counts.sections.paths.iter().flatten().flatten() {
        for blocks in path.blocks.chunk_by(|&a, &b| function_of[a] == function_of[b]) {
            let Some(function) = function_of[blocks[0]] else { continue };
            let count = paths[function].entry(blocks).or_default();
            *count = count.saturating_add(path.count);
        }
    }
    let simulated_for = counts.sections.simulation.as_ref().map(|simulation| simulation.cpu.as_str().into());
    let reader = Reader { counts, function_of, sampled, simulated_for };
    let owners: Vec<_> = owners.into_values().zip(paths).collect();
    owners.par_iter().map(|(executions, paths)| reader.function(executions, paths)).collect()
}

struct Reader<'a> {
    counts: &'a Counts,
    /// For each of the file's blocks that ran, a position in `Run::functions`.
    function_of: Vec<Option<usize>>,
    sampled: FxHashMap<usize, Sampled>,
    simulated_for: Option<Arc<str>>,
}

impl Reader<'_> {
    fn function(&self, executions: &[&Execution], paths: &BTreeMap<&[usize], u64>) -> CountedFunction {
        let recorded: Vec<&file::StoredBlock> =
            executions.iter().map(|each| &self.counts.blocks[each.block]).collect();
        let known = recorded[0].function.map(|function| &self.counts.functions[function]);
        let symbol = known.map_or(NO_FUNCTION, |function| &function.symbol);
        let entry = known.and_then(|function| function.ranges.first()).map(|range| range.start);
        let mut function = CountedFunction {
            object: recorded[0].object,
            symbol: symbol.into(),
            name: symbol
                .strip_suffix("@plt")
                .map_or_else(|| display_name(symbol), |to| display_name(to) + "@plt"),
            address: entry.unwrap_or(recorded[0].address),
            blocks: Vec::new(),
            simulated_for: self.simulated_for.clone(),
            paths: None,
        };

        let endings: Vec<Flow> =
            recorded.iter().map(|block| scan(block).last().map_or(Flow::Stop, |last| last.1)).collect();
        let mut targets: Vec<u64> = endings.iter().filter_map(|&flow| branch_target(flow)).collect();
        targets.sort_unstable();
        let mut pieces = Vec::new();
        for (block, execution) in recorded.iter().zip(executions) {
            let first = function.blocks.len();
            split(block, execution.count, &targets, &mut function.blocks);
            pieces.push((first, function.blocks.len() - 1));
            if let Some(sampled) = self.sampled.get(&execution.block) {
                simulated::share_out(sampled, &mut function.blocks[first..]);
            }
        }
        let pieces_of =
            |block| executions.binary_search_by_key(&block, |each| each.block).ok().map(|at| pieces[at]);
        for ((execution, &flow), &(_, last)) in executions.iter().zip(&endings).zip(&pieces) {
            let own = |block| pieces_of(block).map(|(first, _)| first);
            self.link(&mut function.blocks, last, execution, flow, own);
        }
        settle_entries(&mut function, &pieces, &endings);
        function.paths = self.counts.sections.paths.is_some().then(|| {
            let own = |(blocks, &count): (&&[usize], &u64)| {
                let pieces = blocks.iter().filter_map(|&block| pieces_of(block));
                file::Path { blocks: pieces.flat_map(|(first, last)| first..=last).collect(), count }
            };
            let mut paths: Vec<_> = paths.iter().map(own).collect();
            paths.sort_by_key(|path| std::cmp::Reverse(path.count));
            paths
        });
        function
    }

    /// Gives a block its edges. `own` finds a block of the file among `blocks`.
    fn link(
        &self,
        blocks: &mut [CountedBlock],
        from: usize,
        execution: &Execution,
        flow: Flow,
        own: impl Fn(usize) -> Option<usize>,
    ) {
        let is_call = matches!(flow, Flow::Call(_) | Flow::IndirectCall);
        let (mut next, mut callees) = (Vec::new(), Vec::new());
        for target in &execution.targets {
            match own(target.block).filter(|_| !is_call) {
                Some(to) => next.push((to, target.count)),
                None => callees.extend(self.function_of[target.block].map(|callee| (callee, target.count))),
            }
        }
        let at = |address| blocks.binary_search_by_key(&address, |block| block.address).ok();
        if execution.taken == 0 {
            next.extend(branch_target(flow).and_then(at).map(|to| (to, 0)));
        }
        if is_call || matches!(flow, Flow::Next | Flow::Branch(..)) {
            next.extend(
                at(blocks[from].end()).map(|to| (to, execution.count.saturating_sub(execution.taken))),
            );
        }
        let block = &mut blocks[from];
        (block.next, block.callees, block.taken) = (next, callees, execution.taken.min(execution.count));
    }
}

/// The address and flow of each instruction.
fn scan(block: &file::StoredBlock) -> impl Iterator<Item = (u64, Flow)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let address = block.address.wrapping_add(offset as u64);
        let (length, flow) = ARCHITECTURE.isa().scan(&block.bytes[offset..], address)?;
        offset += usize::from(length);
        Some((address, flow))
    })
}

fn branch_target(flow: Flow) -> Option<u64> {
    match flow {
        Flow::Branch(target, _) => Some(target),
        _ => None,
    }
}

/// Cuts a block where a branch could have entered it. Otherwise a loop that never made a second trip
/// would have no header.
fn split(block: &file::StoredBlock, count: u64, targets: &[u64], into: &mut Vec<CountedBlock>) {
    let offset = |address: u64| address.wrapping_sub(block.address) as usize;
    let later = &targets[targets.partition_point(|&target| target <= block.address)..];
    let mut cuts = vec![0];
    if later.first().is_some_and(|&target| offset(target) < block.bytes.len()) {
        let starts = scan(block).map(|(address, _)| address);
        cuts.extend(starts.filter(|address| later.binary_search(address).is_ok()).map(offset));
    }
    cuts.push(block.bytes.len());
    for cut in cuts.windows(2) {
        let (address, bytes) =
            (block.address.wrapping_add(cut[0] as u64), block.bytes[cut[0]..cut[1]].into());
        let next = if cut[1] < block.bytes.len() { vec![(into.len() + 1, count)] } else { Vec::new() };
        into.push(CountedBlock { address, bytes, count, next, ..CountedBlock::default() });
    }
}

/// Settles the two flows that are not recorded. A call returned as often as the block after it ran
/// for no other reason, and the function was called as often as its entry did.
fn settle_entries(function: &mut CountedFunction, pieces: &[(usize, usize)], endings: &[Flow]) {
    let blocks = &mut function.blocks;
    let mut inflow = vec![0_u64; blocks.len()];
    for &(to, count) in blocks.iter().flat_map(|block| &block.next) {
        inflow[to] = inflow[to].saturating_add(count);
    }
    for (&(_, last), flow) in pieces.iter().zip(endings) {
        if let (Flow::Call(_) | Flow::IndirectCall, &[(to, calls)]) = (flow, &blocks[last].next[..]) {
            let returns = calls.saturating_sub(inflow[to].saturating_sub(blocks[to].count));
            inflow[to] -= calls - returns;
            // Whatever follows a call that never came back is no successor of it.
            blocks[last].next = Vec::from_iter((returns > 0).then_some((to, returns)));
        }
    }
    let has_many_entries = function.symbol == NO_FUNCTION;
    for (block, inflow) in blocks.iter_mut().zip(inflow) {
        if block.address == function.address || has_many_entries {
            block.calls = block.count.saturating_sub(inflow);
        }
    }
}
