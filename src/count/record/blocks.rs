//! Divides overlapping spans into blocks.
//!
//! Where spans start and end depends on the order in which code was reached. So they are first split
//! at every boundary that any of them has, and the pieces are then joined wherever nothing tells two
//! neighbours apart. The result depends only on what ran.

use std::ops::Range;

use super::objects::Symbols;
use super::{Location, Part, Spans};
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
    pub block: u32,
    pub offset: u32,
    pub length: u32,
}

impl Division {
    pub fn pieces(&self, span: usize) -> impl Iterator<Item = Piece> {
        self.shares[span].clone().map(|member| self.pieces[self.members[member as usize] as usize])
    }
}

/// Gives each process's counts by block.
pub(super) fn divide(
    spans: &Spans,
    processes: Vec<Part>,
    symbols: &Symbols,
) -> (Vec<StoredBlock>, Vec<Executions>, Division) {
    let pieces = Pieces::split(spans, symbols);
    let mut joins = vec![true; pieces.sorted.len()];
    let processes: Vec<_> = processes.into_iter().map(|part| pieces.executions(&part, &mut joins)).collect();

    let mut blocks = Vec::<StoredBlock>::new();
    let mut placed = Vec::with_capacity(joins.len());
    let mut function_at = symbols.in_order();
    for (index, &(location, bytes)) in pieces.sorted.iter().enumerate() {
        let function = function_at(location);
        match blocks.last_mut() {
            Some(block) if joins[index - 1] && block.function == function && pieces.runs_on(index - 1) => {
                block.bytes.extend_from_slice(bytes);
            }
            _ => blocks.push(StoredBlock {
                object: location.object,
                function,
                address: location.address,
                bytes: bytes.into(),
            }),
        }
        let (block, length) = (blocks.len() - 1, bytes.len() as u32);
        placed.push(Piece { block: block as u32, offset: blocks[block].bytes.len() as u32 - length, length });
    }
    // A block's last piece has its count and its exits.
    let is_last = |piece: usize| placed.get(piece + 1).is_none_or(|next| next.offset == 0);
    let by_block = |executions: Executions| {
        let renumber = |mut execution: Execution| {
            execution
                .targets
                .iter_mut()
                .for_each(|target| target.block = placed[target.block].block as usize);
            Execution { block: placed[execution.block].block as usize, ..execution }
        };
        Executions::from_sorted(executions.iter().filter(|execution| is_last(execution.block)).map(renumber))
    };
    let executions = processes.into_iter().map(by_block).collect();
    (blocks, executions, Division { members: pieces.members, shares: pieces.shares, pieces: placed })
}

struct Pieces<'a> {
    sorted: Vec<(Location, &'a [u8])>,
    /// The pieces of all spans in turn, as indices into `sorted`, and each span's share of them.
    members: Vec<u32>,
    shares: Vec<Range<u32>>,
    /// For each span, the pieces that start where it does: one for each version of the code there.
    versions: Vec<Range<u32>>,
}

fn after(location: Location, length: usize) -> Location {
    Location { address: location.address + length as u64, ..location }
}

impl<'a> Pieces<'a> {
    fn split(spans: &'a Spans, symbols: &Symbols) -> Pieces<'a> {
        let mut order: Vec<_> = spans.iter().zip(0_u32..).map(|((start, _), span)| (start, span)).collect();
        order.sort_unstable();
        let span = |number: u32| spans.get(number as usize);
        let mut boundaries = Vec::new();
        for (start, bytes) in order.iter().map(|&(_, number)| span(number)) {
            boundaries.extend((boundaries.last() != Some(&start)).then_some(start));
            boundaries.extend((!bytes.is_empty()).then_some(after(start, bytes.len())));
        }
        boundaries.extend(symbols.boundaries());
        // This sort is the quicker for what is nearly in order.
        boundaries.sort();
        boundaries.dedup();

        let (mut all, mut shares) = (Vec::new(), vec![0..0; order.len()]);
        let mut ahead = &boundaries[..];
        for &(start, number) in &order {
            let (bytes, first) = (span(number).1, all.len() as u32);
            ahead = &ahead[ahead.iter().take_while(|at| **at <= start).count()..];
            let inner = &ahead[..ahead.iter().take_while(|at| **at < after(start, bytes.len())).count()];
            let mut from = 0;
            if !inner.is_empty() {
                let offsets = decoder(bytes, 0).into_iter().map(|instruction| instruction.ip() as usize);
                for to in offsets.filter(|offset| inner.contains(&after(start, *offset))) {
                    all.push((after(start, from), &bytes[from..to]));
                    from = to;
                }
            }
            if !bytes.is_empty() {
                all.push((after(start, from), &bytes[from..]));
            }
            shares[number as usize] = first..all.len() as u32;
        }
        drop(boundaries);

        let mut by_piece = Vec::from_iter(0..all.len() as u32);
        by_piece.sort_by_key(|&member| all[member as usize]);
        let (mut sorted, mut members) = (Vec::new(), vec![0; all.len()]);
        for member in by_piece {
            let piece = all[member as usize];
            sorted.extend((sorted.last() != Some(&piece)).then_some(piece));
            members[member as usize] = sorted.len() as u32 - 1;
        }
        let (mut versions, mut first) = (vec![0..0; order.len()], 0);
        for alike in order.chunk_by(|a, b| a.0 == b.0) {
            first += sorted[first..].iter().take_while(|piece| piece.0 < alike[0].0).count();
            let end = first + sorted[first..].iter().take_while(|piece| piece.0 == alike[0].0).count();
            alike.iter().for_each(|&(_, number)| versions[number as usize] = first as u32..end as u32);
        }
        Pieces { sorted, members, shares, versions }
    }

    /// One process's counts by piece. Clears `joins` for each piece that they tell apart from the next.
    fn executions(&self, part: &Part, joins: &mut [bool]) -> Executions {
        let (mut runs, mut edges) = (Vec::new(), Vec::new());
        for span in part.iter() {
            let share = &self.shares[span.block];
            let (&last, others) = self.members[share.start as usize..share.end as usize]
                .split_last()
                .expect("a span has bytes");
            runs.extend(others.iter().map(|&piece| (piece, span.count, 0)));
            runs.push((last, span.count, span.taken));
            edges.extend(span.targets.iter().map(|target| (last, target.block as u32, target.count)));
        }
        runs.sort_unstable_by_key(|run| run.0);
        runs.dedup_by(|run, sum| {
            let is_same = run.0 == sum.0;
            if is_same {
                *sum = (sum.0, sum.1.saturating_add(run.1), sum.2.saturating_add(run.2));
            }
            is_same
        });
        let ran = Vec::from_iter(runs.iter().map(|run| run.0));
        // If several versions of the code at a target ran, the first stands for all.
        edges.retain_mut(|(_, to, _)| {
            let versions = &self.versions[*to as usize];
            let first = ran.get(ran.partition_point(|&piece| piece < versions.start));
            first.filter(|&&piece| piece < versions.end).inspect(|&&piece| *to = piece).is_some()
        });
        edges.sort_unstable_by_key(|&(from, to, _)| u64::from(from) << 32 | u64::from(to));

        for (at, &(piece, count, _)) in runs.iter().enumerate() {
            joins[piece as usize] &=
                runs.get(at + 1).is_some_and(|next| (next.0, next.1) == (piece + 1, count));
            if piece > 0 && (at == 0 || runs[at - 1].0 != piece - 1) {
                joins[piece as usize - 1] = false;
            }
        }
        edges.iter().filter(|edge| edge.1 > 0).for_each(|edge| joins[edge.1 as usize - 1] = false);

        let mut edges = edges.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        Executions::from_sorted(runs.into_iter().map(|(piece, count, taken)| {
            let own = std::iter::from_fn(|| edges.next_if(|same| same[0].0 == piece));
            let sum = |same: &[(u32, u32, u64)]| same.iter().fold(0, |sum, edge| edge.2.saturating_add(sum));
            let targets = own.map(|same| Target { block: same[0].1 as usize, count: sum(same) }).collect();
            Execution { block: piece as usize, count, taken, targets }
        }))
    }

    /// Whether a piece leads straight into the next, with no other version of either.
    fn runs_on(&self, index: usize) -> bool {
        let start = |index: usize| self.sorted.get(index).map(|piece| piece.0);
        let (location, bytes) = self.sorted[index];
        let end = after(location, bytes.len());
        start(index + 1) == Some(end)
            && start(index + 2) != Some(end)
            && start(index.wrapping_sub(1)) != Some(location)
            && decoder(bytes, 0).into_iter().all(|instruction| Flow::of(&instruction) == Flow::Next)
    }
}
