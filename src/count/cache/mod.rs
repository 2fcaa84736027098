//! The code cache of one address space: what is translated, where it lies, and how it is linked.
//!
//! Threads keep running while it changes. New code is written before anything leads to it, and old
//! code is changed only by single stores: aiming a link, or replacing a first instruction with a jump.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod invalidate;
mod locate;
mod tally;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::locate::Place;
pub use self::tally::Tally;
use super::kernel::Shared;
use super::record::{Location, Origin};
use super::translate::layout::{MOST_BLOCKS, MOST_EDGES, cache};
use super::translate::{Assembler, Link, Position, Source, Style, TranslatedBlock, discover};

pub struct Cache {
    pub memory: Shared,
    pub style: Style,
    /// The system calls that trap, each with the low byte of a third argument.
    pub watched: Vec<(u16, u8)>,
    /// The offset at which the next code goes.
    end: u32,
    /// These three are sorted by their offsets, since code is only ever appended.
    blocks: Vec<Translated>,
    edges: Vec<Edge>,
    stubs: Vec<(u32, Position)>,
    batches: Vec<Batch>,
    /// The original bytes of all blocks.
    originals: Vec<u8>,
    entries: FxHashMap<u64, Entry>,
    /// Links to addresses that have no translation yet.
    waiting: FxHashMap<u64, Waiting>,
    /// The mappings on which some translation depends.
    sources: FxHashSet<Range<u64>>,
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
    depends_on: Range<u64>,
    origin: Origin,
    live: bool,
}

/// The way into the translation of an address.
struct Entry {
    /// Its first translation, which all links lead to and which forwards to any later one.
    door: u32,
    /// The latest one.
    block: u32,
    live: bool,
}

struct Waiting {
    stub: u32,
    links: Vec<u32>,
}

struct Edge {
    code: u32,
    site: u32,
    target: u64,
    location: Location,
    /// The next stub in its chain.
    next: u32,
    live: bool,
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
            edges: Vec::new(),
            stubs: Vec::new(),
            batches: Vec::new(),
            originals: Vec::new(),
            entries: FxHashMap::default(),
            waiting: FxHashMap::default(),
            sources: FxHashSet::default(),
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
        self.entries.get(&address).filter(|entry| entry.live).map(|entry| entry.door)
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
    pub fn translate(&mut self, address: u64, mut source: Source, origin: Origin) {
        let found = discover(&mut source, address, self.style, |address| self.entry(address).is_some());
        if found.is_empty() {
            return;
        }
        let mut code = self.assembler();
        let first = self.blocks.len() as u32;
        let mut forwards = Vec::new();
        for (index, block) in (first..).zip(found) {
            let start = code.start_piece();
            let bytes = &source.bytes_from(block.address)[..block.length.into()];
            self.blocks.push(Translated { block, code: start, original: self.originals.len() as u32 });
            self.originals.extend_from_slice(bytes);
            code.block(index, &block, bytes);
            code.marks.clear();
            if !block.private {
                let door = self.entries.get(&block.address).map_or(start, |entry| entry.door);
                self.entries.insert(block.address, Entry { door, block: index, live: true });
                forwards.push((block.address, door, start));
            }
        }
        self.append(code);
        for (address, door, start) in forwards {
            if door != start {
                self.redirect(door, start);
            }
            for link in self.waiting.remove(&address).into_iter().flat_map(|waiting| waiting.links) {
                self.memory.store(link, start.wrapping_sub(link + 4));
            }
        }
        self.sources.insert(source.range);
        let blocks = first..self.blocks.len() as u32;
        self.batches.push(Batch { blocks, depends_on: source.used, origin, live: true });
    }

    /// Lets dispatch find `target` from `site`, unless another thread's miss has seen to that.
    pub fn add_edge(&mut self, site: u32, target: u64, location: Location) {
        let slot = cache::dispatch_slot(site, target);
        let next = self.memory.load(slot) as u32;
        let at =
            |code| self.edges.binary_search_by_key(&code, |edge| edge.code).ok().map(|at| &self.edges[at]);
        if std::iter::successors(at(next), |edge| at(edge.next))
            .any(|edge| edge.live && edge.target == target)
        {
            return;
        }
        let mut code = self.assembler();
        let start = code.start_piece();
        code.edge_stub(self.edges.len() as u32, target, next);
        self.edges.push(Edge { code: start, site, target, location, next, live: true });
        self.append(code);
        self.memory.store(slot, start);
    }

    fn assembler(&self) -> Assembler {
        Assembler::new(self.memory.address, self.end, self.style)
    }

    /// Aims the links of new code, and writes it.
    fn append(&mut self, mut code: Assembler) {
        for link in std::mem::take(&mut code.links) {
            let target = match self.entries.get(&link.target) {
                Some(entry) => entry.door,
                None => self.wait(link, &mut code),
            };
            code.aim(link.at, target);
        }
        for (at, position) in std::mem::take(&mut code.side_exits) {
            self.stubs.push((code.here(), position));
            code.aim(at, code.here());
            code.stub(position);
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
            Waiting { stub, links: Vec::new() }
        });
        waiting.links.push(link.at);
        waiting.stub
    }

    /// Replaces the first instruction of a piece with a jump.
    fn redirect(&self, piece: u32, target: u32) {
        let mut bytes = self.memory.load(piece).to_le_bytes();
        bytes[0] = 0xe9;
        bytes[1..5].copy_from_slice(&target.wrapping_sub(piece + 5).to_le_bytes());
        self.memory.store(piece, u64::from_le_bytes(bytes));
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
