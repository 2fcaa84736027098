//! Retires translations whose original has changed.
//!
//! The first instruction of each dead block becomes a jump to a stub that traps; where a block has no counter to
//! overwrite, the branch before it does. So no thread needs to be stopped: wherever it is, it leaves dead code before it
//! takes another turn.

use std::ops::Range;

use super::Cache;
use crate::count::translate::layout::PAGE;
use crate::count::translate::{Counter, Position, Turn};

/// What must die when a page changes.
#[derive(Clone, Copy)]
pub(super) enum Dependent {
    Batch(u32),
    /// Another object may come to lie at its target, and must not inherit its count.
    EdgeStub(u32),
}

fn pages(range: &Range<u64>) -> Range<u64> {
    range.start / PAGE * PAGE..range.end
}

impl Cache {
    pub fn depends_on(&self, range: &Range<u64>) -> bool {
        self.dependents.range(pages(range)).next().is_some()
    }

    pub(super) fn add_dependent(&mut self, address: u64, dependent: Dependent) {
        self.dependents.entry(address / PAGE * PAGE).or_default().push(dependent);
    }

    /// For a change to the mappings in `range`.
    pub fn invalidate(&mut self, range: &Range<u64>) {
        let dead: Vec<_> =
            self.dependents.extract_if(pages(range), |_, _| true).flat_map(|(_, dead)| dead).collect();
        for dependent in dead {
            match dependent {
                Dependent::Batch(batch) => self.retire(batch as usize),
                Dependent::EdgeStub(stub) => {
                    let stub = &self.edge_stubs[stub as usize];
                    let edge = &self.edges[stub.edge as usize];
                    self.dispatched.remove(&(edge.site, edge.target));
                    self.redirect(stub.code, stub.next);
                }
            }
        }
    }

    /// For a block that found its bytes changed.
    pub fn invalidate_block(&mut self, block: u32) {
        self.retire(self.batch_of(block));
    }

    fn retire(&mut self, batch: usize) {
        if !std::mem::take(&mut self.batches[batch].live) {
            return;
        }
        let blocks = self.batches[batch].blocks.clone();
        let mut doomed = Vec::new();
        for index in blocks.clone() {
            let translated = &self.blocks[index as usize];
            let entry = self.entries.get_mut(&translated.block.address).filter(|_| !translated.block.private);
            // One that was superseded only leads to its successor.
            let is_superseded = entry.is_some_and(|entry| {
                entry.live &= entry.block != index;
                entry.block != index
            });
            if !is_superseded && translated.block.counter != Counter::Derived {
                doomed.push((translated.code, Position::Starting { block: index }));
            }
            doomed.extend(self.fork(index));
        }
        let first_stub = self.stubs.len();
        let mut code = self.assembler();
        for &(_, position) in &doomed {
            self.stubs.push((code.here(), position));
            code.stub(position);
        }
        self.append(code);
        for ((at, _), (stub, _)) in doomed.into_iter().zip(&self.stubs[first_stub..]) {
            self.redirect(at, *stub);
        }
        self.dead_blocks += blocks.len();
    }

    /// The branch of a block, if one of its ways leads to a block without a counter.
    fn fork(&self, block: u32) -> Option<(u32, Position)> {
        let Turn::Branch { other: Some(_), .. } = self.plans.get(&block)?.turn else { return None };
        self.block_marks(block).iter().rev().find_map(|mark| match mark.position {
            Position::Inside { offset, .. } => Some((mark.at, Position::Retired { block, offset })),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::count::kernel::Shared;
    use crate::count::record::{Location, Origin};
    use crate::count::translate::layout::cache;
    use crate::count::translate::{Budget, Pages, Source, Style};

    fn cache() -> Cache {
        let file = tempfile::tempfile().unwrap();
        file.set_len(cache::SIZE.into()).unwrap();
        Cache::new(
            Shared::new(&Rc::new(file), 0..cache::SIZE.into(), 1 << 40).unwrap(),
            Style::default(),
            Vec::new(),
        )
    }

    /// Has site 1 call a `ret` at the start of a page. Gives the number of stubs that dispatch may then pass.
    fn call(cache: &mut Cache, page: u64) -> usize {
        let (read, start) = (|_| vec![0xc3], Location { object: 0, address: page });
        let source = Source::new(&read, page..page + PAGE, false, &Pages::default());
        cache.translate(page, source, Origin { range: page..page + PAGE, start }, Budget::STOPPED);
        let head = cache.add_edge(1, page, start);
        let stub = |code| cache.edge_stubs.iter().find(|stub| stub.code == code);
        std::iter::successors(stub(head), |each| stub(each.next)).count()
    }

    #[test]
    fn a_rewrite_does_not_pay_for_those_before_it() {
        let mut cache = cache();
        for _ in 0..100 {
            assert_eq!(call(&mut cache, PAGE), 1);
            assert_eq!(cache.dependents[&PAGE].len(), 2);
            cache.invalidate(&(PAGE..2 * PAGE));
            assert_eq!(cache.entry(PAGE), None);
        }
    }

    #[test]
    fn functions_at_the_starts_of_many_pages_share_few_chains() {
        let mut cache = cache();
        assert!((1..=512).all(|page| call(&mut cache, page * PAGE) <= 3));
    }
}
