//! Divides overlapping spans into blocks.
//!
//! Where spans start and end depends on the order in which code was reached. So they are first split
//! at every boundary that any of them has, and the pieces are then joined wherever nothing tells two
//! neighbours apart. The result depends only on what ran.

use std::ops::Range;

use super::objects::Symbols;
use super::{Code, Location};
use crate::count::translate::{Flow, decoder};
use crate::profile::file::{Execution, Executions, StoredBlock, Target};

/// Where the spans went.
pub(super) struct Division {
    /// As in `Pieces`.
    members: Vec<u32>,
    shares: Vec<Range<u32>>,
    pieces: Vec<Piece>,
}

/// Some bytes of a block.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub block: usize,
    pub offset: u32,
    pub length: u32,
}

impl Division {
    pub fn pieces(&self, span: usize) -> impl Iterator<Item = Piece> {
        self.shares[span].clone().map(|member| self.pieces[self.members[member as usize] as usize])
    }
}

/// `processes` holds the parts of each process, by span number. Gives each process's counts by block.
pub(super) fn divide(
    spans: &[Code],
    processes: Vec<Vec<Executions>>,
    symbols: &Symbols,
) -> (Vec<StoredBlock>, Vec<Executions>, Division) {
    let pieces = Pieces::split(spans, symbols);
    let processes: Vec<_> = processes.into_iter().map(|parts| pieces.executions(&parts)).collect();
    let joins = pieces.joins(&processes, symbols);

    let mut blocks = Vec::<StoredBlock>::new();
    let mut placed = Vec::new();
    for (index, &(location, bytes)) in pieces.sorted.iter().enumerate() {
        match blocks.last_mut() {
            Some(block) if joins[index - 1] => block.bytes.extend_from_slice(bytes),
            _ => blocks.push(StoredBlock {
                object: location.object,
                function: symbols.function_at(location),
                address: location.address,
                bytes: bytes.into(),
            }),
        }
        let (block, length) = (blocks.len() - 1, bytes.len() as u32);
        placed.push(Piece { block, offset: blocks[block].bytes.len() as u32 - length, length });
    }
    // A block's last piece has its count and its exits.
    let by_block = |executions: Executions| {
        let last_pieces = executions.iter().filter(|execution| !joins[execution.block]);
        let renumber = |mut execution: Execution| {
            execution.targets.iter_mut().for_each(|target| target.block = placed[target.block].block);
            Execution { block: placed[execution.block].block, ..execution }
        };
        last_pieces.map(renumber).collect()
    };
    let executions = processes.into_iter().map(by_block).collect();
    (blocks, executions, Division { members: pieces.members, shares: pieces.shares, pieces: placed })
}

struct Pieces<'a> {
    spans: &'a [Code],
    sorted: Vec<(Location, &'a [u8])>,
    /// The pieces of all spans in turn, as indices into `sorted`, and each span's share of them.
    members: Vec<u32>,
    shares: Vec<Range<u32>>,
}

fn after(location: Location, length: usize) -> Location {
    Location { address: location.address + length as u64, ..location }
}

impl<'a> Pieces<'a> {
    fn split(spans: &'a [Code], symbols: &Symbols) -> Pieces<'a> {
        let ends = spans.iter().flat_map(|(start, bytes)| [*start, after(*start, bytes.len())]);
        let mut boundaries: Vec<_> = ends.chain(symbols.boundaries()).collect();
        boundaries.sort_unstable();
        boundaries.dedup();

        let (mut all, mut shares) = (Vec::new(), Vec::new());
        for (start, bytes) in spans {
            let first = all.len() as u32;
            let ahead = &boundaries[boundaries.partition_point(|boundary| boundary <= start)..];
            let inner = &ahead[..ahead.iter().take_while(|at| **at < after(*start, bytes.len())).count()];
            let mut from = 0;
            if !inner.is_empty() {
                let offsets = decoder(bytes, 0).into_iter().map(|instruction| instruction.ip() as usize);
                for to in offsets.filter(|offset| inner.contains(&after(*start, *offset))) {
                    all.push((after(*start, from), &bytes[from..to]));
                    from = to;
                }
            }
            if !bytes.is_empty() {
                all.push((after(*start, from), &bytes[from..]));
            }
            shares.push(first..all.len() as u32);
        }
        let mut sorted = all.clone();
        sorted.sort_unstable();
        sorted.dedup();
        let members = all.iter().map(|piece| sorted.partition_point(|other| other < piece) as u32).collect();
        Pieces { spans, sorted, members, shares }
    }

    fn of_span(&self, span: usize) -> impl Iterator<Item = usize> {
        self.shares[span].clone().map(|member| self.members[member as usize] as usize)
    }

    /// One process's counts by piece.
    fn executions(&self, parts: &[Executions]) -> Executions {
        let spans = || parts.iter().flat_map(Executions::iter);
        let mut ran: Vec<_> = spans().flat_map(|span| self.of_span(span.block)).collect();
        ran.sort_unstable();
        // If several versions of the code there ran, the first stands for all.
        let resolve = |target: &Target| {
            let location = self.spans[target.block].0;
            let block = *ran.get(ran.partition_point(|piece| self.sorted[*piece].0 < location))?;
            (self.sorted[block].0 == location).then_some(Target { block, ..*target })
        };
        let split = |span: Execution| {
            let whole = |block| Execution { block, count: span.count, ..Execution::default() };
            let mut pieces: Vec<_> = self.of_span(span.block).map(whole).collect();
            if let Some(last) = pieces.last_mut() {
                (last.taken, last.targets) = (span.taken, span.targets.iter().filter_map(resolve).collect());
            }
            pieces
        };
        spans().flat_map(split).collect()
    }

    /// Whether each piece and the next are one block.
    fn joins(&self, processes: &[Executions], symbols: &Symbols) -> Vec<bool> {
        let mut joins: Vec<_> = (0..self.sorted.len()).map(|index| self.runs_on(index, symbols)).collect();
        for process in processes {
            let counts: Vec<_> = process.iter().map(|execution| (execution.block, execution.count)).collect();
            for (at, &(piece, count)) in counts.iter().enumerate() {
                joins[piece] &= counts.get(at + 1) == Some(&(piece + 1, count));
                if piece > 0 && (at == 0 || counts[at - 1].0 != piece - 1) {
                    joins[piece - 1] = false;
                }
            }
            for target in process.iter().flat_map(|execution| execution.targets).filter(|to| to.block > 0) {
                joins[target.block - 1] = false;
            }
        }
        joins
    }

    /// Whether a piece leads straight into the next, in one function, with no other version of either.
    fn runs_on(&self, index: usize, symbols: &Symbols) -> bool {
        let start = |index: usize| self.sorted.get(index).map(|piece| piece.0);
        let (location, bytes) = self.sorted[index];
        let end = after(location, bytes.len());
        start(index + 1) == Some(end)
            && start(index + 2) != Some(end)
            && start(index.wrapping_sub(1)) != Some(location)
            && decoder(bytes, 0).into_iter().all(|instruction| Flow::of(&instruction) == Flow::Next)
            && symbols.function_at(location) == symbols.function_at(end)
    }
}
