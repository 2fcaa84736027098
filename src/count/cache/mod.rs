//! The code cache of one address space: what is translated, where it lies, and how it is linked.
//!
//! Threads keep running while it changes. New code is written before anything leads to it, and old
//! code is changed only by single stores: aiming a link, or replacing a first instruction with a jump.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod hot;
mod invalidate;
mod locate;
mod tally;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use self::hot::Past;
use self::invalidate::Dependent;
pub use self::locate::Place;
pub use self::tally::Tally;
use super::kernel::Shared;
use super::record::{Location, Origin};
use super::translate::layout::{MOST_BLOCKS, MOST_EDGES, cache};
use super::translate::{
    Assembler, Budget, Counter, JMP, Link, Plan, Position, Source, Style, TranslatedBlock, discover,
};

pub struct Cache {
    pub memory: Shared,
    pub style: Style,
    /// The system calls that trap, each with the low byte of a third argument.
    pub watched: Vec<(u16, u8)>,
    /// The offset at which the next code goes.
    end: u32,
    /// These three are sorted by their offsets, since code is only ever appended.
    blocks: Vec<Translated>,
    edge_stubs: Vec<EdgeStub>,
    stubs: Vec<(u32, Position)>,
    edges: Vec<Edge>,
    /// The sites and targets that have a live edge stub.
    dispatched: FxHashSet<(u32, u64)>,
    /// Those of the blocks that are in trees.
    plans: FxHashMap<u32, Plan>,
    past: Past,
    batches: Vec<Batch>,
    /// The original bytes of all blocks.
    originals: Vec<u8>,
    entries: FxHashMap<u64, Entry>,
    /// Links to addresses that have no translation yet.
    waiting: FxHashMap<u64, Waiting>,
    /// Each link that has waited, and the one before it for the same address. They are numbered from 1.
    links: Vec<(u32, Option<NonZeroU32>)>,
    /// By page.
    dependents: BTreeMap<u64, Vec<Dependent>>,
    dead_blocks: usize,
}

struct Translated {
    block: TranslatedBlock,
    code: u32,
    /// Its offset in `Cache::originals`.
    original: u32,
}

/// Blocks that were translated together. They lead into each other without links, so they also
/// die together.
struct Batch {
    blocks: Range<u32>,
    origin: Origin,
    live: bool,
}

/// The way into the translation of an address.
struct Entry {
    /// Its first translation. That forwards to the latest, and those in between forward to it.
    door: u32,
    /// The latest.
    block: u32,
    live: bool,
}

/// Makes old code lead to a cache offset.
enum Change {
    Piece(u32, u32),
    Link(u32, u32),
}

struct Waiting {
    stub: u32,
    /// The latest of its links, in `Cache::links`.
    link: Option<NonZeroU32>,
}

/// From an indirect branch.
struct Edge {
    site: u32,
    target: u64,
    location: Location,
}

struct EdgeStub {
    code: u32,
    edge: u32,
    /// The next stub in its chain.
    next: u32,
}

impl Cache {
    /// `memory` must be all zero.
    pub fn new(memory: Shared, style: Style, watched: Vec<(u16, u8)>) -> Cache {
        let mut code = Assembler::new(memory.address, 0, style);
        code.routines();
        memory.write(0, &code.code);
        for &(number, argument) in &watched {
            memory.store(cache::WATCHED + (u32::from(number) << 8) + u32::from(argument), 1_u8);
        }
        Cache {
            memory,
            style,
            watched,
            end: code.here(),
            blocks: Vec::new(),
            edge_stubs: Vec::new(),
            edges: Vec::new(),
            dispatched: FxHashSet::default(),
            plans: FxHashMap::default(),
            past: Past::default(),
            stubs: Vec::new(),
            batches: Vec::new(),
            originals: Vec::new(),
            entries: FxHashMap::default(),
            waiting: FxHashMap::default(),
            links: Vec::new(),
            dependents: BTreeMap::new(),
            dead_blocks: 0,
        }
    }

    /// The program's address for a cache offset.
    pub fn address(&self, offset: u32) -> u64 {
        self.memory.address + u64::from(offset)
    }

    /// The cache offset of an address, if it is in the cache.
    pub fn offset(&self, address: u64) -> Option<u32> {
        self.memory.range().contains(&address).then(|| (address - self.memory.address) as u32)
    }

    /// The offset of the translation of `address`, if it has a valid one.
    pub fn entry(&self, address: u64) -> Option<u32> {
        self.entries
            .get(&address)
            .filter(|entry| entry.live)
            .map(|entry| self.blocks[entry.block as usize].code)
    }

    /// Whether it is nearly full or mostly dead, so that a fresh cache should take over.
    pub fn is_spent(&self) -> bool {
        const MARGIN: usize = 1 << 12;
        const TOLERATED_DEAD_BLOCKS: usize = 1 << 16;
        // The rest is for the stubs that invalidating everything takes.
        self.end > cache::CODE_SIZE / 2
            || self.blocks.len() + MARGIN > MOST_BLOCKS as usize
            || self.edges.len() + MARGIN > MOST_EDGES as usize
            || self.dead_blocks > TOLERATED_DEAD_BLOCKS.max(self.blocks.len() / 2)
    }

    /// Translates the code at `address`, if that is possible, and some that it leads to.
    pub fn translate(&mut self, address: u64, mut source: Source, origin: Origin, budget: Budget) {
        let found =
            discover(&mut source, address, self.style, budget, |address| self.entry(address).is_some());
        let (mut code, first) = (self.assembler(), self.block_count());
        self.add_batch(&mut code, found, &mut source, origin);
        let changes = self.enter(first);
        self.append(code);
        self.apply(changes);
    }

    fn add_batch(
        &mut self,
        code: &mut Assembler,
        blocks: Vec<TranslatedBlock>,
        source: &mut Source,
        origin: Origin,
    ) {
        let (first, pages) = (self.block_count(), source.take_used());
        if blocks.is_empty() {
            return;
        }
        for (index, block) in (first..).zip(blocks) {
            let start = if block.counter == Counter::Derived { code.here() } else { code.start_piece() };
            let bytes = &source.bytes_from(block.address)[..block.length.into()];
            self.blocks.push(Translated { block, code: start, original: self.originals.len() as u32 });
            self.originals.extend_from_slice(bytes);
            code.block(index, &block, bytes, self.plans.get(&index));
        }
        for page in pages {
            self.add_dependent(page, Dependent::Batch(self.batches.len() as u32));
        }
        self.batches.push(Batch { blocks: first..self.block_count(), origin, live: true });
    }

    /// Makes entries of the blocks from `first` on. Gives the changes to make once they are written.
    fn enter(&mut self, first: u32) -> Vec<Change> {
        let mut changes = Vec::new();
        for (index, new) in
            (first..).zip(&self.blocks[first as usize..]).filter(|(_, new)| !new.block.private)
        {
            let entry = self.entries.entry(new.block.address).or_insert(Entry {
                door: new.code,
                block: index,
                live: true,
            });
            if entry.block != index {
                let former = self.blocks[entry.block as usize].code;
                changes.push(Change::Piece(entry.door, new.code));
                changes.extend((former != entry.door).then_some(Change::Piece(former, entry.door)));
                (entry.block, entry.live) = (index, true);
            } else if let Some(waiting) = self.waiting.remove(&new.block.address) {
                let link =
                    |number: Option<NonZeroU32>| number.map(|number| self.links[number.get() as usize - 1]);
                let links = std::iter::successors(link(waiting.link), |&(_, before)| link(before));
                changes.extend(links.map(|(at, _)| Change::Link(at, new.code)));
            }
        }
        changes
    }

    fn apply(&self, changes: Vec<Change>) {
        for change in changes {
            match change {
                Change::Piece(piece, target) => self.redirect(piece, target),
                Change::Link(link, target) => self.memory.store(link, target.wrapping_sub(link + 4)),
            }
        }
    }

    /// Lets dispatch find `target` from `site`, unless another thread's miss has seen to that. Gives the start of its chain.
    pub fn add_edge(&mut self, site: u32, target: u64, location: Location) -> u32 {
        let slot = cache::dispatch_slot(site, target);
        let mut next = self.memory.load(slot) as u32;
        if !self.dispatched.insert((site, target)) {
            return next;
        }
        // Dead stubs are left out, or code that is rewritten again and again would make the chain ever longer.
        while self.memory.load(next) as u8 == JMP {
            next = self.edge_stubs[self.edge_stubs.partition_point(|stub| stub.code < next)].next;
        }
        let (edge, mut code) = (self.number_edge(site, target, location), self.assembler());
        let start = code.start_piece();
        code.edge_stub(edge, target, next);
        self.add_dependent(target, Dependent::EdgeStub(self.edge_stubs.len() as u32));
        self.edge_stubs.push(EdgeStub { code: start, edge, next });
        self.append(code);
        self.memory.store(slot, start);
        start
    }

    fn number_edge(&mut self, site: u32, target: u64, location: Location) -> u32 {
        self.edges.push(Edge { site, target, location });
        self.edges.len() as u32 - 1
    }

    fn assembler(&self) -> Assembler {
        Assembler::new(self.memory.address, self.end, self.style)
    }

    /// Aims the links of new code, and writes it.
    fn append(&mut self, mut code: Assembler) {
        for link in std::mem::take(&mut code.links) {
            let target = match self.entries.get(&link.target) {
                Some(entry) => self.blocks[entry.block as usize].code,
                None => self.wait(link, &mut code),
            };
            code.aim(link.at, target);
        }
        for (at, block) in std::mem::take(&mut code.forks) {
            code.aim(at, self.blocks[block as usize].code);
        }
        for exits in std::mem::take(&mut code.side_exits).chunk_by(|a, b| a.1 == b.1) {
            self.stubs.push((code.here(), exits[0].1));
            exits.iter().for_each(|&(at, _)| code.aim(at, code.here()));
            code.stub(exits[0].1);
        }
        self.memory.write(code.start, &code.code);
        self.end = code.here();
    }

    /// The stub that a link leads to until its target is translated.
    fn wait(&mut self, link: Link, code: &mut Assembler) -> u32 {
        let waiting = self.waiting.entry(link.target).or_insert_with(|| {
            let stub = code.here();
            self.stubs.push((stub, Position::At(link.target)));
            code.stub(Position::At(link.target));
            Waiting { stub, link: None }
        });
        self.links.push((link.at, waiting.link));
        waiting.link = NonZeroU32::new(self.links.len() as u32);
        waiting.stub
    }

    /// Replaces the first instruction of a piece with a jump.
    fn redirect(&self, piece: u32, target: u32) {
        // The store must lie in one cache line, as the jump does.
        let word = piece.min(piece / 64 * 64 + 56);
        let mut bytes = self.memory.load(word).to_le_bytes();
        let jump = &mut bytes[(piece - word) as usize..];
        jump[0] = JMP;
        jump[1..5].copy_from_slice(&target.wrapping_sub(piece + 5).to_le_bytes());
        self.memory.store(word, u64::from_le_bytes(bytes));
    }

    pub fn block_count(&self) -> u32 {
        self.blocks.len() as u32
    }

    /// Where a block came from, and its bytes there.
    pub fn source(&self, block: u32) -> (Location, &[u8]) {
        let address = self.blocks[block as usize].block.address;
        (self.batches[self.batch_of(block)].origin.locate(address), self.original(block))
    }

    /// The bytes of a block, and of the private ones that it may run on into.
    pub fn stretch_bytes(&self, block: u32) -> u32 {
        let blocks = &self.blocks[block as usize..];
        let stretch = 1 + blocks[1..].iter().take_while(|each| each.block.private).count();
        blocks[..stretch].iter().map(|each| u32::from(each.block.length)).sum()
    }

    fn original(&self, block: u32) -> &[u8] {
        let Translated { block, original, .. } = &self.blocks[block as usize];
        &self.originals[*original as usize..][..block.length.into()]
    }

    fn batch_of(&self, block: u32) -> usize {
        self.batches.partition_point(|batch| batch.blocks.end <= block)
    }
}
