//! A function that ran, as a control-flow graph with counts.

use std::sync::Arc;

use super::file;
use super::statistics::Executed;
use crate::flow::Forest;
use crate::isa::x86::{SYSTEM_V, WorkFactory, work};
use crate::isa::{Architecture, Instruction, Target};
use crate::simulate::{Cycles, Events};

/// The only one that can be counted.
pub const ARCHITECTURE: Architecture = Architecture::X86_64;
pub const TARGET: Target =
    Target { architecture: ARCHITECTURE, abi: &SYSTEM_V, pointer_bytes: 8, usual_cpu: None };
/// Stands for an object's code that no symbol or unwind table covers.
pub(super) const NO_FUNCTION: &str = "(unknown)";

#[derive(Clone, Default)]
pub struct CountedFunction {
    /// A position in `Run::objects`.
    pub object: usize,
    pub symbol: String,
    /// Demangled, without clone suffixes.
    pub name: String,
    /// The link address of its entry.
    pub address: u64,
    /// Those that ran, in address order.
    pub blocks: Vec<CountedBlock>,
    /// The CPU model, if the run was simulated.
    pub simulated_for: Option<Arc<str>>,
    /// Its acyclic paths, hottest first, if they were counted.
    pub paths: Option<Vec<file::Path>>,
}

#[derive(Clone, Default)]
pub struct CountedBlock {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub count: u64,
    pub taken: u64,
    /// How often a call of the function began here.
    pub calls: u64,
    /// Blocks of the same function that can follow, and how often each did. A call falls through.
    pub next: Vec<(usize, u64)>,
    /// The functions that it called or jumped to, and how often.
    pub callees: Vec<(usize, u64)>,
    pub simulated: Option<Box<Simulated>>,
}

/// One block's figures from a simulation.
#[derive(Clone, Default)]
pub struct Simulated {
    /// The share of its executions that they cover. The others have no events, and their cycles are estimated.
    pub coverage: f64,
    /// The executions that were really simulated.
    pub samples: u64,
    pub cycles: Cycles,
    /// By the instruction's address.
    pub events: Vec<(u64, Events)>,
}

impl CountedFunction {
    /// Whether it has a symbol.
    pub fn is_named(&self) -> bool {
        let is_made_up = self
            .name
            .strip_prefix("sub_")
            .is_some_and(|hex| u64::from_str_radix(hex, 16) == Ok(self.address));
        !is_made_up && self.name != NO_FUNCTION
    }

    /// Whether its name says nothing of its object: it is made up, a stub's, or the start-up code's.
    pub fn is_boilerplate(&self) -> bool {
        let name = self.name.as_str();
        let starts_up = ["_init", "_fini", "frame_dummy", "__do_global_dtors_aux"].contains(&name);
        starts_up || !self.is_named() || name.ends_with("@plt") || name.ends_with("_tm_clones")
    }

    /// The loops among the blocks that ran. A back edge counts even if it was never taken.
    pub fn forest(&self) -> Forest {
        let count = self.blocks.len();
        let mut successors: Vec<Vec<usize>> =
            self.blocks.iter().map(|block| block.next.iter().map(|edge| edge.0).collect()).collect();
        // No edge leads to a landing pad, so the search starts above all blocks, with the entry.
        let entry = self.blocks.iter().position(|block| block.address == self.address);
        successors.push(entry.into_iter().chain(0..count).collect());
        Forest::find(count + 1, count, |block| &successors[block])
    }
}

impl CountedBlock {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.bytes.len() as u64)
    }

    /// In instructions.
    pub fn length(&self) -> u64 {
        let after =
            |offset: usize| Some(offset + usize::from(ARCHITECTURE.isa().scan(&self.bytes[offset..], 0)?.0));
        std::iter::successors(after(0), |&offset| after(offset)).count() as u64
    }

    pub fn instructions(&self) -> Vec<Instruction> {
        let isa = ARCHITECTURE.isa();
        let at = |offset: usize| isa.decode(&self.bytes[offset..], self.address.wrapping_add(offset as u64));
        let next = |last: &Instruction| at(last.end().wrapping_sub(self.address) as usize);
        std::iter::successors(at(0), next).collect()
    }

    pub fn executed<'a>(
        &'a self,
        factory: &mut WorkFactory,
        is_simulated: bool,
    ) -> impl ExactSizeIterator<Item = Executed> + use<'a> {
        let works = work(&self.bytes, self.address, factory);
        let &CountedBlock { count, taken, calls, .. } = self;
        let length = works.len();
        works.into_iter().enumerate().map(move |(at, work)| Executed {
            events: is_simulated.then(|| self.events_at(work.address)),
            work,
            count,
            taken: if at + 1 == length { taken } else { 0 },
            calls: if at == 0 { calls } else { 0 },
            block_length: (at == 0).then_some(length as u32),
        })
    }

    pub fn events_at(&self, address: u64) -> Events {
        let events = self.simulated.iter().flat_map(|simulated| &simulated.events);
        events.filter(|each| each.0 == address).map(|each| each.1).next().unwrap_or_default()
    }
}
