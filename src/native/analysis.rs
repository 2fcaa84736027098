//! One function, with its control flow and the source of each instruction.

use super::naming::Name;
use super::reader::Reader;
use super::sites::{SiteId, Sites};
use crate::binary::Function;
use crate::flow::{Entry, Forest, Graph, Step};
use crate::isa::Class;
use crate::loops::Digest;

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

impl Analysis<'_, '_> {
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

    pub fn sites_in(&self, blocks: impl IntoIterator<Item = usize>) -> impl Iterator<Item = SiteId> {
        let code = blocks.into_iter().flat_map(|block| self.graph.blocks[block].span.clone());
        code.filter(|&at| self.graph.instructions[at].class != Class::Nop).filter_map(|at| self.site_of[at])
    }
}

pub fn distinct(items: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut items: Vec<u32> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
